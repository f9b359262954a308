"""Run the calls of a response, deciding where and when each one runs.

Hooks and `confirm` run on the caller's thread or loop, one call at a time. Where there are several
calls, each has a copy of the caller's context, which its hooks and its tool share.
"""

from __future__ import annotations

from collections import deque
from contextvars import Context, copy_context
from typing import TYPE_CHECKING, Any

from ..errors import ToolExecutionError
from ..part import check_name
from ..providers import Call
from ..results import ToolResult, ToolResults, collect, from_error, from_json
from .batch import THREADS, Batch, Job
from .lifecycle import answer, execute, finalize, prepare
from .sync_driver import SYNC_DRIVER, complete

if TYPE_CHECKING:
    from collections.abc import Sequence

    from ..hooks import Confirm
    from ..providers.base import Provider
    from ..registry import Registry
    from ..table import Arguments

MAX_CALLS = 1000


def call(registry: Registry, name: str, arguments: Arguments, confirm: Confirm | None) -> Any:
    """Implement `Toolset.call`."""
    return _value(complete(answer(_direct(registry, name, arguments, confirm), SYNC_DRIVER)))


async def acall(
    registry: Registry, name: str, arguments: Arguments, confirm: Confirm | None
) -> Any:
    """Implement `Toolset.acall`."""
    from .async_driver import AsyncDriver

    driver = AsyncDriver(prefer_async=True)
    try:
        return _value(await answer(_direct(registry, name, arguments, confirm), driver))
    finally:
        driver.close()


def _direct(registry: Registry, name: str, arguments: Arguments, confirm: Confirm | None) -> Job:
    check_name(name)
    batch = Batch(registry, confirm)
    batch.direct = True
    return Job(batch, Call(None, name, arguments))


def _value(result: ToolResult) -> Any:
    if result.error is not None:
        raise result.error
    return result.value


def _too_many(batch: Batch, calls: Sequence[Call]) -> list[ToolResult]:
    """Fail every call of a response that has too many, since each needs an answer."""
    error: Any = batch.registry.catchable(
        ToolExecutionError(
            f"the response has {len(calls)} calls, over the limit of {MAX_CALLS}, and none was run"
        )
    )
    text = from_error(calls[0], error).text
    return [ToolResult(each, None, text, (), error) for each in calls]


def run_response(batch: Batch, response: object) -> ToolResults:
    """Implement `Toolset.run`."""
    from ..providers.detect import read

    return run(batch, *read(response))


async def arun_response(batch: Batch, response: object) -> ToolResults:
    """Implement `Toolset.arun`."""
    from ..providers.detect import read

    return await arun(batch, *read(response))


def run(batch: Batch, provider: Provider | None, calls: Sequence[Call]) -> ToolResults:
    """Answer `calls` for a sync caller."""
    if len(calls) > MAX_CALLS:
        return collect(provider, _too_many(batch, calls))
    if len(calls) == 1 and batch.executor is None:
        return collect(provider, [complete(answer(Job(batch, calls[0]), SYNC_DRIVER))])
    jobs = {Job(batch, each): copy_context() for each in calls}
    sequential = batch.max_workers == 1
    groups = [{job: context} for job, context in jobs.items()] if sequential else [jobs]
    results = []
    for group in groups:
        for job, context in group.items():
            context.run(complete, prepare(job, SYNC_DRIVER))
        _execute_all(batch, _runnable(group))
        for job, context in group.items():
            results.append(context.run(complete, finalize(job, SYNC_DRIVER)))
    return collect(provider, results)


def _execute_all(batch: Batch, jobs: dict[Job, Context]) -> None:
    """Run serial jobs here, async ones on this thread's loop, and the rest on threads."""
    serial = deque(job for job in jobs if job.tool.serial)
    others = [job for job in jobs if not job.tool.serial]
    if batch.executor is None:
        awaited = [job for job in others if job.tool.is_async]
        free = deque(job for job in others if not job.tool.is_async)
    else:
        awaited, free = others, deque()

    def work(queue: deque[Job]) -> None:
        while queue:
            try:
                job = queue.popleft()
            except IndexError:
                return
            try:
                jobs[job].run(complete, execute(job, SYNC_DRIVER))
            except BaseException:
                serial.clear()
                free.clear()
                raise

    # This thread is one of the workers, and takes a free job if it has none of its own.
    count = min(len(free) - (not (serial or awaited)), (batch.max_workers or THREADS) - 1)
    helpers = []
    try:
        if count > 0:
            from .threads import submit

            helpers = [submit(work, free) for _ in range(count)]
        work(serial)
        if awaited:
            from .async_driver import AsyncDriver
            from .loops import wait

            limit = batch.max_workers and batch.max_workers - len(helpers)
            wait(
                AsyncDriver(prefer_async=False).execute_concurrently(
                    {job: jobs[job] for job in awaited}, limit
                )
            )
        work(free)
        for helper in helpers:
            helper.result()
    finally:
        free.clear()


async def arun(batch: Batch, provider: Provider | None, calls: Sequence[Call]) -> ToolResults:
    """Answer `calls` for an async caller."""
    from .async_driver import AsyncDriver

    if len(calls) > MAX_CALLS:
        return collect(provider, _too_many(batch, calls))
    driver = AsyncDriver(prefer_async=True)
    try:
        if len(calls) == 1:
            return collect(provider, [await answer(Job(batch, calls[0]), driver)])
        jobs = {Job(batch, each): copy_context() for each in calls}
        if batch.max_workers == 1:
            return collect(provider, await driver.run_sequentially(answer, jobs))
        await driver.run_sequentially(prepare, jobs)
        await driver.execute_concurrently(_runnable(jobs), batch.max_workers)
        return collect(provider, await driver.run_sequentially(finalize, jobs))
    finally:
        driver.close()


def _runnable(jobs: dict[Job, Context]) -> dict[Job, Context]:
    return {job: context for job, context in jobs.items() if job.result is None}


def resume(batch: Batch, stored: ToolResults | str | bytes) -> ToolResults:
    """Implement `Toolset.resume`."""
    results, calls = _pending_calls(batch, stored)
    return _merge(results, run(batch, None, calls))


async def aresume(batch: Batch, stored: ToolResults | str | bytes) -> ToolResults:
    """Implement `Toolset.aresume`."""
    results, calls = _pending_calls(batch, stored)
    return _merge(results, await arun(batch, None, calls))


def _pending_calls(
    batch: Batch, stored: ToolResults | str | bytes
) -> tuple[ToolResults, list[Call]]:
    if isinstance(stored, str | bytes):
        stored = from_json(stored)
    batch.resuming = True
    return stored, [] if batch.confirm is None else [result.call for result in stored.pending]


def _merge(results: ToolResults, decided: ToolResults) -> ToolResults:
    by_call = {id(result.call): result for result in decided}
    results[:] = [by_call.get(id(result.call), result) for result in results]
    return results
