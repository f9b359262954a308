"""The state of a call while it runs, and what the calls of one response share."""

from __future__ import annotations

import json
from _thread import get_ident
from collections.abc import Callable, Hashable, Mapping, Set
from os import urandom
from typing import TYPE_CHECKING, Any, TypedDict

from ..bindings import BoundTool
from ..errors import BaseToolError, ToolExecutionError
from ..failures import failure, is_ours, timed_out, unwrap
from ..hooks import ToolCall
from ..providers.wire import Call, Pause
from ..registry import Registry
from ..results import ToolResult, from_error, from_value, signals
from ..results.declared import return_type
from ..results.result import add_note, cut
from .arguments import Defaults, ValidatedCall, json_form
from .invocation import is_unfinished
from .masking import mask

if TYPE_CHECKING:
    from asyncio import Task
    from concurrent.futures import Executor, Future

    from ..hooks import After, Around, Claim, Confirm, OnProgress, OnResult, Supply

# How many of one response's sync tools run at once, unless `max_workers` is given.
THREADS = 32
_MAX_SUGGESTIONS = 5


class _CallOptions(TypedDict, total=False):
    confirm: Confirm | None
    max_result_length: int | None
    on_progress: OnProgress | None


class RunOptions(_CallOptions, total=False):
    """The keywords of `Toolset.run`."""

    parallel: bool
    max_workers: int | None
    executor: Executor | None
    on_result: OnResult | None


class AnswerOptions(_CallOptions, total=False):
    """The keywords of `Toolset.answer`."""

    call_id: str | None
    group: Hashable | None
    shared_part: Callable[[object], object] | None
    reserved: dict[int, Any] | None
    cache_scope: Hashable | None
    passthrough: tuple[type[BaseException], ...]
    supply: Supply | None
    from_app: bool
    raises: bool
    was_asked: bool


RUN_OPTIONS = RunOptions.__optional_keys__ | {"thread_safe"}
ANSWER_OPTIONS = AnswerOptions.__optional_keys__


class Batch:
    """What the calls of one response share. Each option of `run` and `answer` is an attribute."""

    confirm: Confirm | None = None
    max_result_length: int | None = None
    max_workers: int | None = None
    executor: Executor | None = None
    on_progress: OnProgress | None = None
    on_result: OnResult | None = None
    group: Hashable | None = None
    shared_part: Callable[[object], object] | None = None
    cache_scope: Hashable | None = None
    passthrough: tuple[type[BaseException], ...] = ()
    supply: Supply | None = None
    claim: Claim | None = None
    from_app = raises = was_asked = False
    # Whether every tool counts as `thread_safe`, for an interface that promises to overlap all.
    thread_safe = False
    # Whether a cancelled call waits for its sync tool, whose objects the caller is about to close.
    outlasts_thread = False
    # Whether the caller wants only the value, which then needs no text form.
    direct = False
    _misses = 0

    def __init__(
        self, registry: Registry, options: Mapping[str, Any], known: Set[str], is_async: bool
    ) -> None:
        self.registry = registry
        # The thread that is blocked until the batch ends. An async caller has none.
        self.blocked_thread = None if is_async else get_ident()
        # The objects that pending calls take, by id, each with the name of such a call.
        self.reserved: dict[int, tuple[str, object]] = {}
        for name, value in options.items():
            if name not in known:
                raise TypeError(f"got an unexpected keyword argument {name!r}")
            if value is not None:
                setattr(self, name, _checked(name, value))
        if not options.get("parallel", True):
            self.max_workers = 1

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


def _checked(name: str, value: Any) -> object:
    if name in ("max_workers", "max_result_length") and not (isinstance(value, int) and value > 0):
        raise ValueError(f"{name} must be a whole number of at least 1, not {value!r}")
    if name in ("on_progress", "on_result") and not callable(value):
        raise TypeError(f"{name} must be a function, not {type(value).__name__}")
    if name == "executor":
        from concurrent.futures import Executor

        if not isinstance(value, Executor):
            raise TypeError(
                f"executor must be a concurrent.futures.Executor, not {type(value).__name__}"
                " (a Dask client gives one from `get_executor()`)"
            )
    return tuple(value) if name == "passthrough" else value


class Job(ValidatedCall):
    """One call in progress. Once `result` is set, the tool must not run."""

    # The tool's options, which are known even if it does not load.
    options: Mapping[str, Any]
    seconds: float | None = None
    around: tuple[Around, ...] = ()
    # The after hooks that have yet to be given the result.
    after: tuple[After, ...] = ()
    hooks_entered = 0
    # Whether an earlier call of the response has the same id.
    repeats_id = False
    # The defaults that `confirm` was shown.
    defaults: Defaults | None = None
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
        asks = "requires_confirmation" in self.tool.policies
        values = self.with_own_defaults() if asks else self.filled()
        return ToolCall(self.call.own_id or self.call.id, self.name, values, self.tool.options)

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
        defaults = self.defaults if self.defaults is not None else self.unsent()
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
        self.result = from_error(self.call, self.batch.registry.catchable(error), pending=pending)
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
            result.error = self.batch.registry.catchable(result.error)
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
            # The model's own turn still holds the arguments that it sent.
            sent = json.dumps(json_form(self.sent), ensure_ascii=False)
            add_note(self.result, f"[The approver edited this call. It ran with {sent}]")
        return self.result

    def timeout_error(self) -> BaseToolError:
        return timed_out(self.name, self.options["timeout"])

    def interruption_error(self) -> BaseToolError:
        """Build the error for a call that started, and whose outcome is not known."""
        return ToolExecutionError(f"{self.name} was interrupted, and may have taken effect")
