"""The state of one response's calls while they run."""

from __future__ import annotations

from time import monotonic
from typing import TYPE_CHECKING, Any

from ..errors import ToolExecutionError
from ..failures import failure, is_ours, timed_out, unwrap
from ..hooks import ToolCall
from ..results import ToolResult, from_error, from_value, return_type, signals
from ..results.serialize import truncate
from .masking import hidden_reason
from .policies import check_enforced

if TYPE_CHECKING:
    from collections.abc import Hashable
    from concurrent.futures import Executor, Future

    from ..bound_tool import BoundTool
    from ..errors import BaseToolError
    from ..hooks import After, Around, Confirm, OnProgress
    from ..part import Part
    from ..providers import Call
    from ..registry import Registry
    from .turns import Turn, Turns

# How many of one response's sync tools run at once, unless `max_workers` is given.
THREADS = 32
_MAX_SUGGESTIONS = 5


class Batch:
    """The settings and state that the calls of one response share."""

    # Whether the caller wants only the value, which then needs no text form.
    direct = False
    # Whether the calls are the app's own, which may name a tool that no model is offered.
    from_app = False
    # Whether every call needs confirmation, even if its tool no longer requires it.
    resuming = False
    # The exceptions that are raised to the caller, and do not become a result.
    passthrough: tuple[type[BaseException], ...] = ()
    # Batches with an equal group take turns as the calls of one batch do.
    group: Hashable | None = None
    # Only batches with an equal scope share cached results.
    cache_scope: Hashable | None = None
    # Whether a cancelled call waits for its sync tool, whose objects the caller is about to close.
    outlasts_thread = False

    def __init__(
        self,
        registry: Registry,
        confirm: Confirm | None = None,
        parallel: bool = True,
        max_workers: int | None = None,
        executor: Executor | None = None,
        max_result_length: int | None = None,
        on_progress: OnProgress | None = None,
    ) -> None:
        for name, limit in ("max_workers", max_workers), ("max_result_length", max_result_length):
            if limit is not None and not (isinstance(limit, int) and limit >= 1):
                raise ValueError(f"{name} must be a whole number of at least 1, not {limit!r}")
        if executor is not None:
            from concurrent import futures

            if not isinstance(executor, futures.Executor):
                raise TypeError(
                    f"executor must be a concurrent.futures.Executor, not {type(executor).__name__}"
                    " (a Dask client gives one from `get_executor()`)"
                )
        if on_progress is not None and not callable(on_progress):
            raise TypeError(f"on_progress must be a function, not {type(on_progress).__name__}")
        self.registry = registry
        self.confirm = confirm
        self.max_workers = max_workers if parallel else 1
        self.executor = executor
        self.max_result_length = max_result_length
        self.on_progress = on_progress
        self._began = monotonic()
        self._misses = 0
        self._shared: dict[str, dict[int, object]] = {}
        # Threads that race to make the Turns must end up with the same one, hence a dict.
        self._turns: dict[None, Turns] = {}

    @property
    def turns(self) -> Turns:
        """The queues in which the calls wait for shared objects."""
        if not self._turns:
            from .turns import Turns, of_group

            self._turns.setdefault(None, Turns() if self.group is None else of_group(self.group))
        return self._turns[None]

    def load(self, name: str) -> BoundTool:
        """Load a tool. Suggestions are slow to find, so only the first few bad names get any."""
        registry = self.registry
        suggest = self._misses < _MAX_SUGGESTIONS
        try:
            if not suggest and name not in registry:
                raise registry.not_found(name, suggest=False)
            tool = registry.load(name)
        except Exception:
            self._misses += 1
            if self.from_app or not registry.options(name).get("app_only"):
                raise
        else:
            if self.from_app or not tool.options.get("app_only"):
                return tool
            self._misses += 1
        raise registry.not_found(name, suggest=suggest)

    def shared(self, job: Job) -> dict[int, object]:
        """Return the mutable objects for which `job` takes turns, by id."""
        if not job.tool.bindings or job.tool.options.get("thread_safe"):
            return {}
        if job.name not in self._shared:
            from .sharing import mutable_objects

            self._shared[job.name] = mutable_objects(job.tool.bindings.values())
        return self._shared[job.name]

    def blocked_by(self, job: Job) -> str | None:
        """Name a tool that timed out and is still using an object that `job` needs."""
        return self.turns.blocker(job.shared, self._began) if self._turns else None


class Job:
    """One call in progress. Once `result` is set, the tool must not run."""

    tool: BoundTool
    validated: Any
    result: ToolResult | None = None
    seconds: float | None = None
    around: tuple[Around, ...] = ()
    after: tuple[After, ...] = ()
    hooks_entered = 0
    # How far the call has got.
    loaded = approved = started = finished = False
    # The exception that is raised to the caller in place of a result.
    passing: BaseException | None = None
    # The work of a sync tool on another thread, which a cancellation does not stop.
    thread: Future[Any] | None = None

    def __init__(self, batch: Batch, call: Call) -> None:
        self.batch = batch
        self.call = call
        self.name = call.name

    @property
    def shared(self) -> dict[int, object]:
        """The mutable objects for which the call takes turns, by id."""
        return self.batch.shared(self)

    def load(self) -> None:
        """Find the tool and its hooks, or fail the call. A second call does nothing."""
        if self.loaded:
            return
        self.loaded = True
        try:
            if self.call.refusal:
                raise ToolExecutionError(self.call.refusal)
            self.tool = self.batch.load(self.name)
            check_enforced(self.name, self.tool)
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
        if reason := hidden_reason(error, mask=bool(options.get("mask_errors")), loaded=is_loaded):
            self.result.text = f"ERROR: {self.name} {reason}"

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
        declared = return_type(part.table, own_name, part.functions.get(own_name))
        result = from_value(self.call, value, declared)
        if result.error is not None and self.batch.direct:
            result = ToolResult(self.call, value, f"<{type(value).__name__}>")
        elif result.error is not None:
            error: Any = self.batch.registry.catchable(result.error)
            result.error = error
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
