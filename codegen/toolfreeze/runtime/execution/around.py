"""Run a call inside its around hooks."""

from __future__ import annotations

from contextlib import asynccontextmanager
from functools import partial
from typing import TYPE_CHECKING, Any

from ..failures import unwrap

if TYPE_CHECKING:
    from collections.abc import AsyncIterator, Awaitable, Callable, Sequence

    from ..hooks import Around, Supply, ToolCall
    from .driver import Driver
    from .job import Job

    Step = Callable[[Job, Driver], Awaitable[None]]


async def enclose(hooks: Sequence[Around], step: Step, job: Job, driver: Driver) -> None:
    """Run `step`, which sets the job's result, inside `hooks`. The first is the outermost.

    A failed result is raised inside each hook. A hook that swallows it does not undo the failure.
    """
    if not hooks:
        return await step(job, driver)

    async def inside(driver: Driver) -> None:
        await enclose(hooks[1:], step, job, driver)
        if (problem := _exception(job)) is not None:
            raise problem

    try:
        manager: Any = hooks[0](job.tool_call())
        job.hooks_entered += 1
        is_sync, is_async = (hasattr(type(manager), each) for each in ("__enter__", "__aenter__"))
        if is_async and (driver.has_loop or not is_sync):
            await driver.on_loop(partial(_async_with, manager, inside))
        elif is_sync:
            with manager:
                await inside(driver)
        else:
            raise TypeError(
                f"an around hook must return a context manager, not {type(manager).__name__}"
            )
    except (Exception, SystemExit) as problem:
        if problem is not _exception(job):
            job.fail(problem)


@asynccontextmanager
async def supplying(supply: Supply, job: Job, call: ToolCall) -> AsyncIterator[None]:
    """Keep `supply` open for the call, and give the tool what it yields."""
    bound = {name: value for name, value in job.tool.bindings.items() if name}
    async with supply({**bound, **call.arguments}) as values:
        job.tool = job.tool.with_bindings(values)
        yield


async def _async_with(
    manager: Any, inside: Callable[[Driver], Awaitable[None]], driver: Driver
) -> None:
    async with manager:
        await inside(driver)


def _exception(job: Job) -> Exception | None:
    """Return what a hook sees of a failure: the tool's own exception, where there is one."""
    error = None if job.result is None else job.result.error
    if error is None:
        return None
    cause = unwrap(error)
    # A coroutine cannot raise these as they are.
    stops = isinstance(cause, StopIteration | StopAsyncIteration)
    return cause if isinstance(cause, Exception) and not stops else error
