"""The state of one call while it runs."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from ..errors import ToolExecutionError
from ..failures import failure, is_ours, timed_out, unwrap
from ..hooks import ToolCall
from ..results import ToolResult, from_error, from_value, return_type, signals
from ..results.serialize import truncate
from .masking import mask

if TYPE_CHECKING:
    from concurrent.futures import Future

    from ..bound_tool import BoundTool
    from ..errors import BaseToolError
    from ..hooks import After, Around
    from ..part import Part
    from ..providers import Call
    from .batch import Batch
    from .turns import Turn


class Job:
    """One call in progress. Once `result` is set, the tool must not run."""

    tool: BoundTool
    validated: Any

    def __init__(self, batch: Batch, call: Call) -> None:
        self.batch = batch
        self.call = call
        self.name = call.name
        self.result: ToolResult | None = None
        self.seconds: float | None = None
        self.around: tuple[Around, ...] = ()
        self.after: tuple[After, ...] = ()
        self.hooks_entered = 0
        # How far the call has got.
        self.loaded = self.approved = self.started = self.finished = False
        # The exception that is raised to the caller in place of a result.
        self.passing: BaseException | None = None
        # The work of a sync tool on another thread, which a cancellation does not stop.
        self.thread: Future[Any] | None = None

    @property
    def shared(self) -> dict[int, object]:
        """The mutable objects for which the call takes turns, by id."""
        return self.batch.shared(self.name, self.tool)

    def load(self) -> None:
        """Find the tool and its hooks, or fail the call. A second call does nothing."""
        if self.loaded:
            return
        self.loaded = True
        try:
            if self.call.refusal:
                raise ToolExecutionError(self.call.refusal)
            self.tool = self.batch.load(self.name)
            self.tool.check_enforced(self.name)
        except (Exception, SystemExit) as problem:
            first, *rest = self._candidate_parts()
            self.around = tuple(h for h in first.around if all(h in p.around for p in rest))
            self.after = tuple(h for h in first.after if all(h in p.after for p in rest))
            self.fail(problem)
        else:
            self.around, self.after = self.tool.part.around, self.tool.part.after

    def _candidate_parts(self) -> tuple[Part, ...]:
        """The part of a tool that did not load, or else all parts, whose common hooks apply."""
        if hasattr(self, "tool"):
            return (self.tool.part,)
        parts = self.batch.registry.parts
        return tuple(part for part in parts if part.fixed and part.offers(self.name)) or parts

    def tool_call(self) -> ToolCall:
        """Describe the validated call for a hook."""
        # An argument model gives its fields.
        return ToolCall(self.call.id, self.name, dict(self.validated), self.tool.options)

    def fail(self, problem: BaseException, *, pending: bool = False) -> None:
        """End the call with one of our errors, or with an exception from the app's code."""
        error: Any = problem if is_ours(problem) else failure(self.name, problem)
        cause = unwrap(error)
        if isinstance(cause, self.batch.passthrough):
            self.passing = cause
        elif signals.classify(cause) == "approval":
            # The tool asks for approval itself. Once it has had that, asking again cannot help.
            pending = not self.approved
        error = self.batch.registry.catchable(error)
        self.result = from_error(self.call, error, pending=pending)
        is_loaded = hasattr(self, "tool")
        options = self.tool.options if is_loaded else self.batch.registry.options(self.name)
        mask(self.result, self.batch.registry, options.get("mask_errors"))

    def is_signal(self, error: Exception) -> bool:
        """Whether the tool raised to steer its caller, as with an interrupt, and did not fail."""
        cause = unwrap(error)
        steers = signals.classify(cause) in ("retry", "approval", "control")
        return steers or isinstance(cause, (SystemExit, *self.batch.passthrough))

    def succeed(self, value: object) -> None:
        """End the call with the tool's value. It fails if a model needs text and there is none."""
        if self.batch.direct and not self.after:
            self.result = ToolResult(self.call, value, "")
            return
        part, own_name = self.tool.part, self.tool.own_name
        attached, instance = part.functions.get(own_name), self.tool.bindings.get("")
        declared = return_type(part.table, own_name, attached, instance)
        result = from_value(self.call, value, declared)
        if result.error is not None and self.batch.direct:
            result = ToolResult(self.call, value, f"<{type(value).__name__}>")
        elif result.error is not None:
            error: Any = self.batch.registry.catchable(result.error)
            result.error = error
            # Reading a lazy value runs the app's code, which may have raised anything.
            mask(result, self.batch.registry, self.tool.options.get("mask_errors"))
        self.result = result

    def final_result(self) -> ToolResult:
        """Return the result, with its text cut to the batch's limit."""
        assert self.result is not None
        if self.batch.max_result_length is not None:
            self.result.text = truncate(self.result.text, self.batch.max_result_length)
        return self.result

    def timeout_error(self) -> BaseToolError:
        """Build the error for an attempt that passed its timeout."""
        return timed_out(self.name, self.tool.options["timeout"])

    def abandon(self, thread: Future[Any]) -> None:
        """Record that the tool's thread is still running after its timeout."""
        from . import abandoned

        self.thread = None
        abandoned.add(self.tool, thread)
        if self.shared:
            self.batch.turns.note_timeout(self.name, self.shared, thread)

    def end_turn(self, turn: Turn) -> None:
        """End `turn` once the tool is done with its objects. A cancelled sync tool runs on."""
        thread = self.thread
        if thread is None or thread.done():
            return turn.end()
        thread.add_done_callback(lambda _: turn.end())
        if timeout := self.tool.options.get("timeout"):
            from asyncio import get_running_loop

            def give_up() -> None:
                if not thread.done():
                    self.abandon(thread)
                    turn.end()

            get_running_loop().call_later(timeout, give_up)
