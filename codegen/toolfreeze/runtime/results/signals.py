"""Classify the exceptions that frameworks give a meaning to, without importing the frameworks."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Literal, TypeAlias

    Signal: TypeAlias = Literal["retry", "approval", "control", "public"]

# By top-level package and class name. The nearest class in an exception's MRO decides.
_SIGNALS: dict[tuple[str, str], Signal | None] = {
    ("pydantic_ai", "ModelRetry"): "retry",
    ("pydantic_ai", "ApprovalRequired"): "approval",
    ("pydantic_ai", "CallDeferred"): "control",
    ("pydantic_ai", "RunCancelled"): "control",
    ("pydantic_ai", "RunTimedOut"): None,
    ("pydantic_ai", "SkipToolExecution"): "control",
    ("pydantic_ai", "ToolFailed"): "public",
    ("langchain_core", "ToolException"): "public",
    ("langgraph", "GraphBubbleUp"): "control",
    ("strands", "InterruptException"): "control",
    ("agents", "InputGuardrailTripwireTriggered"): "control",
    ("agents", "OutputGuardrailTripwireTriggered"): "control",
    ("agents", "ToolInputGuardrailTripwireTriggered"): "control",
    ("agents", "ToolOutputGuardrailTripwireTriggered"): "control",
    ("fastmcp", "FastMCPError"): "public",
    ("mcp", "ToolError"): "public",
    ("mcp", "ResourceError"): "public",
    ("mcp", "UnexpectedToolError"): None,
    ("mcp", "UnexpectedResourceError"): None,
    ("mcp", "UrlElicitationRequiredError"): "control",
}


def classify(problem: BaseException | None) -> Signal | None:
    """Say what a tool's exception means in its framework, or None for an ordinary failure.

    Returns:
        "retry" if its message asks the model to try again, "approval" if the call needs approval,
        "control" if it is for the framework's own loop and not for the model, and "public" if it
        is a failure whose message was written for the model.
    """
    keys = (class_key(cls) for cls in type(problem).__mro__)
    return next((_SIGNALS[key] for key in keys if key in _SIGNALS), None)


def class_key(cls: type) -> tuple[str, str]:
    """Identify a class by its top-level package and name, which outlast moves between modules."""
    return str(cls.__module__).partition(".")[0], cls.__name__
