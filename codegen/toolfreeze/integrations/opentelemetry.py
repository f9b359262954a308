"""Trace tool calls with OpenTelemetry, by the GenAI conventions for `execute_tool` spans."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager

from opentelemetry.trace import Span, SpanKind, StatusCode, TracerProvider, get_tracer

from ..runtime.failures import MAX_NAME_SHOWN, describe, is_ours, unwrap
from ..runtime.hooks import ToolCall
from ..runtime.results import ToolResult, signals

__all__ = ["Tracing"]

_OPERATION = "execute_tool"


class Tracing:
    """An around hook that gives each call a span: `tools.with_hooks(around=Tracing())`.

    Arguments and results may be secret, so neither is recorded.

    Args:
        tracer_provider: Makes the spans, in place of the global provider.
    """

    def __init__(self, tracer_provider: TracerProvider | None = None) -> None:
        self._tracer = get_tracer("toolfreeze", tracer_provider=tracer_provider)

    @contextmanager
    def __call__(self, call: ToolCall) -> Iterator[None]:
        with self._span(call.name, call.id) as span:
            try:
                yield
            except Exception as problem:
                _note_failure(span, problem)
                raise

    def refused(self, result: ToolResult) -> None:
        """Record a call that did not run: one that is unknown, invalid, denied or pending."""
        with self._span(result.name, result.call_id) as span:
            span.set_attribute("toolfreeze.outcome", "pending" if result.pending else "refused")
            if result.error is not None and not result.pending:
                _note_failure(span, unwrap(result.error))

    def _span(self, name: str, call_id: str | None) -> AbstractContextManager[Span]:
        # An unknown name is the model's own text, of any length.
        name = name[:MAX_NAME_SHOWN]
        attributes = {
            "gen_ai.operation.name": _OPERATION,
            "gen_ai.tool.name": name,
            "gen_ai.tool.type": "function",
            **({} if call_id is None else {"gen_ai.tool.call.id": call_id}),
        }
        return self._tracer.start_as_current_span(
            f"{_OPERATION} {name}",
            kind=SpanKind.INTERNAL,
            attributes=attributes,
            record_exception=False,
            set_status_on_exception=False,
        )


def _note_failure(span: Span, problem: BaseException) -> None:
    if signals.classify(problem) in ("approval", "control"):
        span.set_attribute("toolfreeze.outcome", "interrupted")
        return
    kind = type(problem)
    is_short = kind.__module__ == "builtins" or is_ours(problem)
    span.set_attribute(
        "error.type", kind.__name__ if is_short else f"{kind.__module__}.{kind.__qualname__}"
    )
    span.set_status(StatusCode.ERROR, describe(problem))
    if not is_ours(problem):
        span.record_exception(problem)
