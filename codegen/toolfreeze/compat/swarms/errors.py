"""MCPManager's errors, and the ways in which BaseTool raises those of the runtime."""

from collections.abc import Iterator
from contextlib import contextmanager

from ...runtime.errors import BaseToolError, ToolValidationError


class AgentMCPError(BaseToolError):
    """The root of MCPManager's errors."""


class AgentMCPConnectionError(AgentMCPError):
    """No server could be reached, or the one that has the tool did not answer."""


class AgentMCPToolError(AgentMCPError):
    """A call was not sent: no server has its tool, or its arguments are no JSON object."""


def require(condition: object, message: str) -> None:
    """Refuse a method's argument with a ToolValidationError, unless `condition` holds."""
    if not condition:
        raise ToolValidationError(message)


def require_text(value: object, what: str) -> None:
    require(isinstance(value, str) and value.strip(), f"{what} must be a string that is not blank")


def require_items(value: object, what: str) -> None:
    require(isinstance(value, list) and value, f"{what} must be a list that is not empty")


def require_callable(value: object) -> None:
    require(callable(value), f"a callable is needed, not {type(value).__name__}")


@contextmanager
def raised_as(kind: type[Exception], *caught: type[Exception], start: str = "") -> Iterator[None]:
    """Raise what is `caught` as the `kind` that swarms raises, with `start` before its message."""
    try:
        yield
    except caught as problem:
        raise kind(f"{start}{problem}") from problem
