"""Make the attempts at a call. Each has its own around hooks, and inside them the cache."""

from collections.abc import AsyncIterator, Awaitable, Callable, Coroutine, Sequence
from contextlib import asynccontextmanager, suppress
from copy import copy, deepcopy
from functools import partial
from typing import Any

from ..failures import is_ours, is_timeout, unwrap
from ..hooks import ToolCall
from ..logs import log_retry
from ..progress import Progress
from .driver import Driver
from .job import Job
from .overlap import abandon, check_free

_FIRST_DELAY = 0.1
_MAX_DELAY = 10.0


async def retried(job: Job, driver: Driver, retries: int) -> None:
    """Repeat `attempt` until the tool stops raising, or may not be tried again."""
    delay, validated = _FIRST_DELAY, job.validated
    for _ in range(retries):
        # An attempt may change its arguments, and validating again would draw new defaults.
        with suppress(Exception):
            job.validated = deepcopy(validated)
        await attempt(job, driver)
        job.validated = validated
        if (error := job.raised) is None or _is_final(job, error):
            return
        from random import uniform

        # The jitter keeps calls that failed together from trying again together.
        pause = delay * uniform(1, 1.25)
        log_retry(job.name, job.call.id, error, pause)
        await driver.sleep(pause)
        delay = min(delay * 2, _MAX_DELAY)
        job.result = job.raised = job.task = job.thread = None
    await attempt(job, driver)


def _is_final(job: Job, error: BaseException) -> bool:
    """Whether another attempt could do the work twice, or would be no use."""
    # Only an async tool can be stopped, and even that may have had its effect by then.
    if is_timeout(error) and (job.approved or not job.is_async):
        return True
    causes = (error, error.__cause__)
    return job.is_signal(error) or any(is_ours(each, "ToolValidationError") for each in causes)


def attempt(job: Job, driver: Driver) -> Awaitable[None]:
    """Run the tool once inside its around hooks, and set the job's result."""
    check_free(job)
    if not (job.around or job.batch.supply):
        return _run(job, driver)
    is_unstoppable = "timeout" in job.options and not job.is_async
    return (_enclose_apart if is_unstoppable else _enclose_all)(job, driver)


def _enclose_all(job: Job, driver: Driver) -> Coroutine[Any, Any, None]:
    innermost = (partial(_supplying, job.batch.supply, job),) if job.batch.supply else ()
    return _enclose(job.around + innermost, job, driver)


async def _run(job: Job, driver: Driver) -> None:
    options, listener, delivery = job.options, job.batch.on_progress, None
    if listener is not None and job.tool.progress_parameters:
        from .delivery import Delivery, LoopDelivery

        delivery = (LoopDelivery if driver.has_loop else Delivery)(listener)
        job.tool = job.tool.for_call({}, Progress(delivery.send, job.call.id, job.name))
    job.started = True
    try:
        try:
            if options.get("cacheable", "cache_ttl" in options):
                from . import result_cache

                value = await result_cache.through(job, driver)
            else:
                value = await driver.attempt(job)
        except (Exception, SystemExit) as problem:
            job.fail(problem)
            job.raised = problem
        else:
            # The text is written now, since a later call may change the object that was returned.
            job.succeed(value)
        if delivery:
            await delivery.flush()
    finally:
        if delivery:
            delivery.close()
    if job.overdue and job.thread and not job.thread.done():
        job.overdue.set_result(None)
        with suppress(Exception):
            await driver.wait(job.thread)


async def _enclose_apart(job: Job, driver: Driver) -> None:
    """`_enclose_all` for a sync tool with a timeout, whose thread may outlive the call.

    The caller is answered on time, and the hooks stay open until the thread ends. Otherwise it
    would go on writing to a session that has been rolled back.
    """
    from .turns import signal

    inner = copy(job)
    inner.overdue = overdue = signal()
    try:
        ended = await driver.apart(_enclose_all, inner, overdue)
    finally:
        vars(job).update(vars(inner), overdue=None)
    if overdue.done():
        abandon(job, ended, is_tool=False)
        job.fail(job.timeout_error())
        job.raised = None


async def _enclose(hooks: Sequence[Callable[[ToolCall], Any]], job: Job, driver: Driver) -> None:
    """Run the tool inside `hooks`, of which the first is the outermost.

    A failed result is raised inside each hook. A hook that swallows it does not undo the failure.
    """
    if not hooks:
        return await _run(job, driver)

    async def inside(driver: Driver) -> None:
        await _enclose(hooks[1:], job, driver)
        if (problem := exception_of(job)) is not None:
            raise problem

    try:
        manager = hooks[0](job.tool_call())
        job.hooks_entered += 1
        is_sync, is_async = (hasattr(type(manager), each) for each in ("__enter__", "__aenter__"))
        if is_async and (driver.has_loop or not is_sync):
            from .async_driver import AsyncDriver

            on_loop = driver if driver.has_loop else AsyncDriver()
            await driver.resolve(_async_with(manager, inside, on_loop))
        elif is_sync:
            with manager:
                await inside(driver)
        else:
            raise TypeError(
                f"an around hook must return a context manager, not {type(manager).__name__}"
            )
    except (Exception, SystemExit) as problem:
        if problem is not exception_of(job):
            job.fail(problem)
            # After a failed commit or rollback, nobody knows what a retry would repeat.
            job.raised = None
    except BaseException:
        job.result = None  # It may not have been committed.
        raise


@asynccontextmanager
async def _supplying(supply: Callable[..., Any], job: Job, call: ToolCall) -> AsyncIterator[None]:
    """Keep `supply` open for the attempt, and give the tool what it yields."""
    tool = job.tool
    bound = {name: value for name, value in tool.bindings.items() if name}
    async with supply({**bound, **call.arguments}) as values:
        job.tool = tool.for_call(values)
        try:
            yield
        finally:
            job.tool = tool


async def _async_with(
    manager: Any, inside: Callable[[Driver], Awaitable[None]], driver: Driver
) -> None:
    async with manager:
        await inside(driver)


def exception_of(job: Job) -> Exception | None:
    """Return what a hook sees of a failure: the tool's own exception, where there is one."""
    error = None if job.result is None else job.result.error
    if error is None:
        return None
    cause = unwrap(error)
    # A coroutine cannot raise these as they are.
    stops = isinstance(cause, StopIteration | StopAsyncIteration)
    return cause if isinstance(cause, Exception) and not stops else error
