"""The three steps of a call: admit it, perform it, and conclude it.

They are written once, as coroutines, over a driver that does the waiting. A sync caller's driver
blocks where it would suspend, so those coroutines need no event loop.
"""

from __future__ import annotations

from collections.abc import Mapping
from time import perf_counter
from typing import TYPE_CHECKING, Any

from .dispatch import plan_of
from .errors import ToolExecutionError
from .failures import debugging, failure, is_ours, log, log_retry, not_found
from .results import ToolCall, ToolResult, refused, returned
from .text import cut

if TYPE_CHECKING:
    from concurrent.futures import Executor, Future

    from .drivers import Driver
    from .plan import Plan
    from .providers import Call
    from .toolset import After, Before, Confirm, Toolset

# How many of one response's sync tools run at once, unless `max_workers` says.
THREADS = 32
_MAX_HINTS = 5
_FIRST_DELAY = 0.1
_MAX_DELAY = 10.0
_IMMUTABLE = (str, int, float, bytes, type(None))


class Batch:
    """What the calls of one response share."""

    def __init__(
        self,
        toolset: Toolset,
        confirm: Confirm | None = None,
        parallel: bool = True,
        max_workers: int | None = None,
        executor: Executor | None = None,
        max_result_length: int | None = None,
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
        self.toolset = toolset
        self.confirm = confirm
        self.max_workers = max_workers if parallel else 1
        self.executor = executor
        self.max_result_length = max_result_length
        # Whether the caller wants the value alone, so that it need not have a text.
        self.direct = False
        # Whether every call waits for confirmation, whatever its tool now says.
        self.resuming = False
        self._misses = 0
        self._overruns: list[tuple[Job, Future[Any]]] = []

    def plan_of(self, name: str) -> Plan:
        """The plan for a call. Only the first few wrong names get a hint, which is slow to find."""
        if self._misses >= _MAX_HINTS and name not in self.toolset:
            raise not_found(name, ())
        try:
            return plan_of(self.toolset, name)
        except Exception:
            self._misses += 1
            raise

    def overran(self, job: Job, future: Future[Any]) -> None:
        """Notes that a sync tool's thread runs on past its timeout."""
        if job.plan.serial:
            self._overruns.append((job, future))

    def holder(self, job: Job) -> str | None:
        """The name of a tool that timed out, and is still using an object that `job` needs."""
        if not (self._overruns and job.plan.serial):
            return None
        needed = {id(each) for each in job.plan.bound.values() if not isinstance(each, _IMMUTABLE)}
        for other, future in self._overruns:
            if not future.done() and needed & set(map(id, other.plan.bound.values())):
                return other.name
        return None


class Job:
    """One call on its way to a result. Once `result` is set, the tool is not to run."""

    __slots__ = ("after", "batch", "call", "name", "plan", "result", "seconds", "validated")

    plan: Plan
    validated: Any

    def __init__(self, batch: Batch, call: Call) -> None:
        self.batch = batch
        self.call = call
        self.name = call.name
        self.after: tuple[After, ...] | None = None
        self.result: ToolResult | None = None
        self.seconds: float | None = None

    def fail(self, problem: BaseException, *, pending: bool = False) -> None:
        """Ends the call with an error of ours, or with an exception from the app's code."""
        error: Any = problem if is_ours(problem) else failure(self.name, problem)
        error = self.batch.toolset._shared(error)
        self.result = refused(self.call, error, pending=pending)


async def answer(job: Job, driver: Driver) -> ToolResult:
    """All three steps."""
    await admit(job, driver)
    await perform(job, driver)
    return await conclude(job, driver)


async def admit(job: Job, driver: Driver) -> None:
    """Finds the tool, validates the arguments, and asks the before hooks and `confirm`."""
    try:
        if job.call.refusal:
            raise ToolExecutionError(job.call.refusal)
        job.plan = job.batch.plan_of(job.name)
        job.after = job.plan.part.after
        await _check(job, driver)
        if job.batch.resuming or job.plan.options.get("requires_confirmation"):
            await _confirm(job, driver)
    except (Exception, SystemExit) as problem:
        job.fail(problem)


async def _check(job: Job, driver: Driver) -> None:
    job.validated = job.plan.validate(job.call.arguments)
    for hook in job.plan.part.before:
        if await _ask(hook, job, driver) is False:
            raise ToolExecutionError(f"the call to {job.name} is not allowed")


async def _ask(judge: Before | Confirm, job: Job, driver: Driver) -> Any:
    """What a before hook or `confirm` says of the call."""
    # An argument model gives its fields.
    arguments = dict(job.validated)
    call = ToolCall(job.call.id, job.name, dict(arguments), job.plan.options)
    said = await driver.resolve(judge(call))
    # A change would skip validation, and a retry or another process would start without it.
    is_edit = judge is job.batch.confirm and isinstance(said, Mapping)
    if not is_edit and call.arguments != arguments:
        raise TypeError(
            "`call.arguments` is not to be changed: `confirm` can return new arguments instead"
        )
    return said


async def _confirm(job: Job, driver: Driver) -> None:
    confirm = job.batch.confirm
    decision = None if confirm is None else await _ask(confirm, job, driver)
    if decision is None:
        hint = ": pass `confirm=`" if job.batch.direct and confirm is None else ""
        error = ToolExecutionError(f"{job.name} needs confirmation, and has not run{hint}")
        job.fail(error, pending=True)
    elif decision is False or isinstance(decision, str):
        reason = f": {decision}" if decision else ""
        raise ToolExecutionError(f"the call to {job.name} was denied{reason}")
    elif isinstance(decision, Mapping):
        job.call.arguments = dict(decision)
        await _check(job, driver)
    elif decision is not True:
        raise TypeError(
            "`confirm` must return True, False, None, a reason to deny, or new arguments, "
            f"not {type(decision).__name__}"
        )


async def perform(job: Job, driver: Driver) -> None:
    """Runs an admitted call under its tool's policies."""
    if job.result is not None:
        return
    began = perf_counter()
    try:
        options = job.plan.options
        if options.get("cacheable", "cache_ttl" in options):
            value = await _cached(job, driver)
        else:
            value = await _retried(job, driver)
    except (Exception, SystemExit) as problem:
        job.fail(problem)
    else:
        # The text is written now, since a later call may change an object that this one returned.
        job.result = _returned(job, value)
    job.seconds = perf_counter() - began


def _returned(job: Job, value: object) -> ToolResult:
    if job.batch.direct and not job.after:
        return ToolResult(job.call, value, "")
    result = returned(job.call, value)
    if result.error is None:
        return result
    if job.batch.direct:
        return ToolResult(job.call, value, f"<{type(value).__name__}>")
    error: Any = job.batch.toolset._shared(result.error)
    return refused(job.call, error, value=value)


async def _cached(job: Job, driver: Driver) -> Any:
    from . import cache

    key = cache.key(job.plan, job.validated)
    value = cache.MISS if key is None else cache.get(key)
    if value is cache.MISS:
        value = await _retried(job, driver)
        if key is not None:
            cache.put(key, value, job.plan.options.get("cache_ttl"))
    return value


async def _retried(job: Job, driver: Driver) -> Any:
    if holder := job.batch.holder(job):
        raise ToolExecutionError(
            f"{job.name} did not run: {holder} timed out, and is still using an object that both "
            "are bound to"
        )
    delay = _FIRST_DELAY
    for _ in range(job.plan.options.get("retries", 0)):
        try:
            return await driver.attempt(job)
        except Exception as error:
            if _is_final(error) or job.batch.holder(job):
                raise
            from random import uniform

            # The jitter keeps calls that failed together from trying again together.
            pause = delay * uniform(1, 1.25)
            log_retry(job.name, job.call.id, error, pause)
        await driver.sleep(pause)
        delay = min(delay * 2, _MAX_DELAY)
        # The attempt that failed may have changed its arguments.
        job.validated = job.plan.validate(job.call.arguments)
    return await driver.attempt(job)


def _is_final(error: Exception) -> bool:
    """Whether the tool refused its arguments, or asked to exit."""
    causes = (error, error.__cause__)
    return any(is_ours(e, "ToolValidationError") or isinstance(e, SystemExit) for e in causes)


async def conclude(job: Job, driver: Driver) -> ToolResult:
    """Shows the result to the after hooks, logs it and caps its length."""
    assert job.result is not None
    for hook in _hooks_of_stray(job) if job.after is None else job.after:
        try:
            replaced = await driver.resolve(hook(job.result))
        except (Exception, SystemExit) as problem:
            # The hook may have been there to redact the value, so that is withheld.
            if not job.result.pending:
                job.fail(problem)
        else:
            if isinstance(replaced, ToolResult) and not job.result.pending:
                job.result = replaced
    result = job.result
    # A direct call raises its error, so that needs no log of its own.
    if not job.batch.direct or debugging():
        log(job.name, job.call.id, result.error, job.seconds)
    if job.batch.max_result_length is not None:
        result.text = cut(result.text, job.batch.max_result_length)
    return result


def _hooks_of_stray(job: Job) -> list[After]:
    """The after hooks for a call that has no plan: its owner's, or those that all parts have."""
    parts = job.batch.toolset._parts
    first, *rest = [part for part in parts if part.fixed and part.offers(job.name)] or parts
    return [hook for hook in first.after if all(hook in part.after for part in rest)]
