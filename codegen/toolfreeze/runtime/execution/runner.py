"""Run the calls of a response, deciding where and when each one runs.

`confirm` and the before and after hooks run on the caller's thread or loop, one call at a time. Of
several calls, each has a copy of the caller's context, which its hooks and its tool share.
"""

from __future__ import annotations

from contextvars import Context, copy_context
from typing import TYPE_CHECKING, Any

from ..errors import ToolExecutionError
from ..part import check_name
from ..providers import Call
from ..results import ToolResult, ToolResults, collect, from_error
from . import lanes
from .batch import Batch
from .job import Job
from .lifecycle import answer, answer_in_turn, finalize, prepare
from .sync_driver import SYNC_DRIVER, complete

if TYPE_CHECKING:
    from collections.abc import Callable, Hashable, Sequence

    from ..hooks import Confirm, OnProgress, Supply
    from ..providers.base import Provider
    from ..registry import Registry
    from ..table import Arguments
    from .async_driver import AsyncDriver

MAX_CALLS = 1000


def call(registry: Registry, name: str, arguments: Arguments, confirm: Confirm | None) -> Any:
    """Implement `Toolset.call`."""
    return _value(complete(answer(_direct(registry, name, arguments, confirm), SYNC_DRIVER)))


async def acall(
    registry: Registry, name: str, arguments: Arguments, confirm: Confirm | None
) -> Any:
    """Implement `Toolset.acall`."""
    job = _direct(registry, name, arguments, confirm)
    return _value(await answer(job, _async_driver(job.batch)))


def answer_one(job: Job) -> ToolResult:
    """Implement `Toolset.answer`."""
    steps = answer if job.batch.group is None else answer_in_turn
    return complete(steps(job, SYNC_DRIVER))


async def aanswer_one(job: Job) -> ToolResult:
    """Implement `Toolset.aanswer`."""
    steps = answer if job.batch.group is None else answer_in_turn
    job.batch.outlasts_thread = True
    return await steps(job, _async_driver(job.batch))


def single(
    registry: Registry,
    name: str,
    arguments: Arguments,
    *,
    call_id: str | None = None,
    confirm: Confirm | None = None,
    on_progress: OnProgress | None = None,
    max_result_length: int | None = None,
    group: Hashable | None = None,
    shared_part: Callable[[object], object] | None = None,
    cache_scope: Hashable | None = None,
    passthrough: tuple[type[BaseException], ...] = (),
    supply: Supply | None = None,
    from_app: bool = False,
) -> Job:
    """Make the job for one call, from the keywords of `Toolset.answer`."""
    check_name(name)
    batch = Batch(registry, confirm, max_result_length=max_result_length, on_progress=on_progress)
    batch.group = group
    batch.shared_part = shared_part
    batch.cache_scope = cache_scope
    batch.passthrough = tuple(passthrough)
    batch.supply = supply
    batch.from_app = from_app
    return Job(batch, Call(call_id, name, arguments))


def _direct(registry: Registry, name: str, arguments: Arguments, confirm: Confirm | None) -> Job:
    job = single(registry, name, arguments, confirm=confirm, from_app=True)
    job.batch.direct = True
    return job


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


def run(batch: Batch, provider: Provider | None, calls: Sequence[Call]) -> ToolResults:
    """Answer `calls` for a sync caller."""
    if len(calls) > MAX_CALLS:
        return collect(provider, _too_many(batch, calls))
    return collect(provider, run_jobs(batch, [Job(batch, each) for each in calls]))


async def arun(batch: Batch, provider: Provider | None, calls: Sequence[Call]) -> ToolResults:
    """Answer `calls` for an async caller."""
    if len(calls) > MAX_CALLS:
        return collect(provider, _too_many(batch, calls))
    return collect(provider, await arun_jobs(batch, [Job(batch, each) for each in calls]))


def run_jobs(batch: Batch, jobs: list[Job]) -> list[ToolResult]:
    """Take the jobs through every step, for a sync caller."""
    if len(jobs) == 1 and batch.executor is None:
        return [complete(answer(jobs[0], SYNC_DRIVER))]
    results = []
    for together in [[job] for job in jobs] if batch.max_workers == 1 else [jobs]:
        contexts = {job: copy_context() for job in together}
        for job, context in contexts.items():
            context.run(complete, prepare(job, SYNC_DRIVER))
        lanes.execute_all(batch, _runnable(contexts))
        for job, context in contexts.items():
            results.append(context.run(complete, finalize(job, SYNC_DRIVER)))
    return results


async def arun_jobs(batch: Batch, jobs: list[Job]) -> list[ToolResult]:
    """Take the jobs through every step, for an async caller."""
    driver = _async_driver(batch)
    if len(jobs) == 1:
        return [await answer(jobs[0], driver)]
    contexts = {job: copy_context() for job in jobs}
    try:
        if batch.max_workers == 1:
            if batch.executor is None:
                driver.keep_together(jobs)
            return await driver.run_sequentially(answer, contexts)
        await driver.run_sequentially(prepare, contexts)
        runnable = _runnable(contexts)
        for lane in lanes.split(runnable):
            if lane[0].shared:
                driver.keep_together(lane)
        await driver.execute_concurrently(runnable, batch.max_workers)
        return await driver.run_sequentially(finalize, contexts)
    finally:
        driver.close()


def _runnable(jobs: dict[Job, Context]) -> dict[Job, Context]:
    return {job: context for job, context in jobs.items() if job.result is None}


def _async_driver(batch: Batch) -> AsyncDriver:
    from .async_driver import AsyncDriver

    batch.blocked_thread = None
    return AsyncDriver(prefer_async=True)
