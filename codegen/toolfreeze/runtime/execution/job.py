"""The state of one call while it runs."""

from __future__ import annotations

from collections.abc import Mapping
from os import urandom
from typing import TYPE_CHECKING, Any

from ..bound_tool import BoundTool
from ..errors import BaseToolError, ToolExecutionError
from ..failures import failure, is_ours, timed_out, unwrap
from ..hooks import ToolCall
from ..providers.wire import Call, Pause
from ..results import ToolResult, from_error, from_value, signals
from ..results.declared import return_type
from ..results.result import add_note, cut
from . import arguments
from .batch import Batch
from .invocation import is_unfinished
from .masking import mask

if TYPE_CHECKING:
    from asyncio import Task
    from concurrent.futures import Future

    from ..hooks import After, Around


class Job:
    """One call in progress. Once `result` is set, the tool must not run."""

    tool: BoundTool
    # The tool's options, which are known even if it does not load.
    options: Mapping[str, Any]
    validated: Any
    seconds: float | None = None
    around: tuple[Around, ...] = ()
    # The after hooks that have yet to be given the result.
    after: tuple[After, ...] = ()
    hooks_entered = 0
    # Whether an earlier call of the response has the same id.
    repeats_id = False
    # The defaults that `confirm` was shown.
    defaults: arguments.Defaults | None = None
    # What the tool raised in its latest attempt, which a retry might mend.
    raised: BaseException | None = None
    # The latest attempt, if it runs elsewhere. A cancellation does not stop a thread.
    thread: Future[Any] | None = None
    task: Task[Any] | None = None
    # Tells a caller who waits elsewhere that the attempt has timed out, and its thread runs on.
    overdue: Future[None] | None = None

    def __init__(self, batch: Batch, call: Call, pause: Pause | None = None) -> None:
        self.batch = batch
        self.call = call
        self.name = call.name
        # What is validated: the model's arguments, or an approver's.
        self.sent = call.arguments
        self.result: ToolResult | None = None
        # Every call reads these, and a class's attributes are slower to read.
        self.loaded = self.approved = self.is_edited = self.started = self.finished = False
        # What was kept of the call while it was pending, until the call is claimed.
        self.pause = pause
        # The exception that is raised to the caller in place of a result.
        self.passing: BaseException | None = None

    @property
    def is_async(self) -> bool:
        """Whether the tool is awaited. An async caller uses a sync tool's `ainvoke`."""
        return self.tool.is_async or bool(self.tool.ainvoke and self.batch.blocked_thread is None)

    def load(self) -> None:
        """Find the tool and its hooks, or fail the call. A second call does nothing."""
        if self.loaded:
            return
        self.loaded = True
        try:
            if self.call.refusal:
                raise ToolExecutionError(self.call.refusal)
            self.tool = self.batch.load(self.name)
            if self.tool.policies:
                self.tool.check_enforced(self.name)
        except (Exception, SystemExit) as problem:
            self.options, views = self.batch.registry.options(self.name), self.batch.registry.views
            # An unknown tool has the hooks that all views have in common.
            first, *rest = [v for v in views if v.fixed and v.offers(self.name)] or views
            self.around = tuple(h for h in first.around if all(h in v.around for v in rest))
            self.after = tuple(h for h in first.after if all(h in v.after for v in rest))
            self.fail(problem)
        else:
            tool = self.tool
            self.options, self.around, self.after = tool.options, tool.view.around, tool.view.after
            if "requires_confirmation" in tool.policies:
                self._give_id()

    def tool_call(self) -> ToolCall:
        """Describe the validated call for a hook."""
        call, tool = self.call, self.tool
        asks = "requires_confirmation" in tool.policies
        values = (arguments.with_own_defaults if asks else arguments.filled)(self)
        return ToolCall(call.own_id or call.id, self.name, values, tool.options)

    def _give_id(self) -> None:
        """Make an id for a call that has none, or has another call's."""
        if self.call.own_id is None and (self.call.id is None or self.repeats_id):
            self.call.own_id = urandom(12).hex()

    def leave_pending(self, reason: str, *, asks: bool) -> None:
        """End the call as pending. `asks` is whether `confirm` must approve it later."""
        self.fail(ToolExecutionError(f"{self.name} {reason}"), pending=True)
        self._keep(asks=asks)

    def _keep(self, *, asks: bool) -> None:
        self._give_id()
        # An edit goes with its approval, so the call is kept as it was first shown.
        defaults = self.defaults if self.defaults is not None else arguments.defaults_of(self)
        key = self.pause.key if self.pause else urandom(16).hex()
        self.call.pause = Pause(key, asks, defaults)

    def fail(self, problem: BaseException, *, pending: bool = False) -> None:
        """End the call with one of our errors, or with an exception from the app's code."""
        error: Any = problem if is_ours(problem) else failure(self.name, problem)
        cause = unwrap(error)
        if isinstance(cause, self.batch.passthrough):
            self.passing = cause
        elif signals.classify(cause) == "approval" and not self.approved:
            # The tool asks for approval itself. Once it has had that, asking again cannot help.
            pending = True
            self._keep(asks=True)
        error = self.batch.registry.catchable(error)
        self.result = from_error(self.call, error, pending=pending)
        mask(self.result, self.batch.registry, self.options.get("mask_errors"))

    def is_signal(self, error: BaseException) -> bool:
        """Whether the tool raised to steer its caller, as with an interrupt, and did not fail."""
        cause = unwrap(error)
        steers = signals.classify(cause) in ("retry", "approval", "control")
        return steers or isinstance(cause, (SystemExit, *self.batch.passthrough))

    def succeed(self, value: object) -> None:
        """End the call with the tool's value. It fails if a model needs text and there is none."""
        if self.batch.direct and not self.after:
            self.result = ToolResult(self.call, value, "")
            return
        view, own_name = self.tool.view, self.tool.own_name
        attached, instance = view.functions.get(own_name), self.tool.bindings.get("")
        declared = return_type(view.table, own_name, attached, instance)
        result = from_value(self.call, value, declared)
        if result.error is not None and self.batch.direct:
            result = ToolResult(self.call, value, f"<{type(value).__name__}>")
        elif result.error is not None:
            error: Any = self.batch.registry.catchable(result.error)
            result.error = error
            # Reading a lazy value runs the app's code, which may have raised anything.
            mask(result, self.batch.registry, self.options.get("mask_errors"))
        self.result = result

    def interrupt(self) -> None:
        """End a call that was cancelled after it started, with its value if it had one by then."""
        work = self.task or self.thread
        # An around hook has seen the cancellation, and so has undone the work.
        is_kept = not (self.around or self.batch.supply)
        has_value = work and work.done() and not (work.cancelled() or work.exception())
        if work and is_kept and has_value and not is_unfinished(work.result()):
            return self.succeed(work.result())
        self.fail(self.interruption_error())

    def final_result(self) -> ToolResult:
        """Return the result, with its text cut to the lower of its limits and any edit told."""
        assert self.result is not None
        own = self.options.get("max_result_length")
        if own or self.batch.max_result_length:
            cut(self.result, min(filter(None, (own, self.batch.max_result_length))))
        if self.is_edited and self.started and not self.result.pending:
            add_note(self.result, arguments.edit_note(self))
        return self.result

    def timeout_error(self) -> BaseToolError:
        """Build the error for an attempt that passed its timeout."""
        return timed_out(self.name, self.options["timeout"])

    def interruption_error(self) -> BaseToolError:
        """Build the error for a call that started, and whose outcome is not known."""
        return ToolExecutionError(f"{self.name} was interrupted, and may have taken effect")
