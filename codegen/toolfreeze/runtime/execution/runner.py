"""Implement the Toolset's ways of calling, and decide where and when each call runs.

Each is one coroutine for sync and async callers, which differ in the driver that they give it.

`confirm` and the before and after hooks run on the caller's thread or loop, one call at a time. Of
several calls, each has a copy of the caller's context, which its hooks and its tool share. With
`on_result`, a call is finalized as soon as it ends, and so on the thread where it ended.
"""

from collections import deque
from collections.abc import Mapping
from contextlib import suppress
from contextvars import copy_context
from itertools import groupby
from typing import Any

from ..errors import ToolExecutionError
from ..providers import Call, ModelTurn
from ..registry import Registry
from ..results import ToolResult, ToolResults, collect, from_error, from_json
from ..table_view import check_name
from . import lifecycle
from .driver import SYNC_DRIVER, Driver, Jobs, complete
from .job import ANSWER_OPTIONS, RUN_OPTIONS, THREADS, Batch, Job
from .overlap import objects_of, overlaps

MAX_CALLS = 1000
Keywords = Mapping[str, Any]


async def call(driver: Driver, registry: Registry, name: str, sent: Any, confirm: Any) -> Any:
    check_name(name)
    batch = Batch(registry, {"confirm": confirm}, RUN_OPTIONS, driver.has_loop)
    batch.direct = batch.from_app = True
    result = await lifecycle.answer(Job(batch, Call(None, name, sent)), driver)
    if result.error is not None:
        raise result.error
    return result.value


async def answer(
    driver: Driver, registry: Registry, name: str, sent: Any, options: Keywords
) -> ToolResult:
    """A serial call waits for the earlier ones of its group."""
    check_name(name)
    batch = Batch(registry, options, ANSWER_OPTIONS, driver.has_loop)
    batch.outlasts_thread = driver.has_loop
    job = Job(batch, Call(options.get("call_id"), name, sent))
    job.load()
    if batch.group is None or job.result is not None or overlaps(job):
        return await lifecycle.answer(job, driver)
    from .turns import Turn

    # The turn covers the hooks and `confirm` too, since they may use what the tools use.
    with Turn(batch.group) as turn:
        await driver.wait(turn.ready)
        try:
            return await lifecycle.answer(job, driver)
        finally:
            # A cancelled sync tool runs on. One with a timeout may never end.
            turn.until = None if "timeout" in job.options else job.thread


async def run(
    driver: Driver, registry: Registry, turn: ModelTurn, options: Keywords
) -> ToolResults:
    batch, calls = Batch(registry, options, RUN_OPTIONS, driver.has_loop), turn.calls
    if len(calls) <= MAX_CALLS:
        return collect(turn, await _answer_all(driver, batch, [Job(batch, each) for each in calls]))
    # Even so, each call needs an answer.
    reason = f"the response has {len(calls)} calls, over the limit of {MAX_CALLS}, and none was run"
    error = registry.catchable(ToolExecutionError(reason))
    text = from_error(calls[0], error).text
    results = [ToolResult(each, None, text, error) for each in calls]
    for result in results:
        await lifecycle.tell(batch, result, driver)
    return collect(turn, results)


async def resume(
    driver: Driver, registry: Registry, stored: ToolResults | str | bytes, options: Keywords
) -> ToolResults:
    """Even if it is interrupted, it stores how far each call got."""
    from .turns import Turn

    batch = Batch(registry, options, RUN_OPTIONS | {"claim"}, driver.has_loop)
    results = from_json(stored) if isinstance(stored, str | bytes) else stored
    # After any other resume of this object, its calls are no longer pending.
    with Turn((__name__, id(results))) as turn:
        if not (driver.has_loop or turn.ready.done()):
            from .loops import is_running

            # The other resume may be on this very loop, which waiting would stop.
            if is_running():
                raise ToolExecutionError("these results are being resumed: await `aresume` here")
        await driver.wait(turn.ready)
        jobs = {
            index: Job(batch, result.call, result.call.pause)
            for index, result in enumerate(results)
            if result.pending and batch.confirm is not None
        }
        try:
            await _answer_all(driver, batch, list(jobs.values()))
        finally:
            for index, job in jobs.items():
                if job.started and not job.finished:
                    # An after hook that has not run may have been there to redact the value.
                    job.fail(job.interruption_error())
                    job.final_result()
                if job.result is not None and (job.started or job.finished):
                    results[index] = job.result
    return results


async def _answer_all(driver: Driver, batch: Batch, jobs: list[Job]) -> list[ToolResult]:
    if len(jobs) == 1 and (driver.has_loop or batch.executor is None):
        return [await lifecycle.answer(jobs[0], driver)]
    seen = set()
    for job in jobs:
        job.repeats_id = job.call.id in seen
        seen.add(job.call.id)
    contexts, is_serial = {job: copy_context() for job in jobs}, batch.max_workers == 1
    try:
        if is_serial and driver.has_loop:
            await driver.in_order(lifecycle.answer, contexts)
        else:
            for stage in [{job: contexts[job]} for job in jobs] if is_serial else [contexts]:
                await driver.in_order(lifecycle.prepare, stage)
                await _execute(driver, batch, stage)
                await driver.in_order(lifecycle.finalize, stage)
    except GeneratorExit:
        raise
    except BaseException:
        if not driver.has_loop:
            # Another thread may still be inside a job's own context.
            contexts = {job: contexts[job].copy() for job in jobs}
        await driver.in_order(lifecycle.finalize_started, contexts)
        raise
    return [job.result for job in jobs if job.result]


async def _execute(driver: Driver, batch: Batch, jobs: Jobs) -> None:
    """Execute the jobs. For a sync caller, only overlapping sync tools leave its thread."""
    others = {job: jobs[job] for job in jobs if job.result is None and overlaps(job)}
    # The pending calls keep their place among these.
    serial = {job: jobs[job] for job in jobs if job not in others}
    if driver.has_loop:
        return await _on_loop(driver, serial, others, batch.max_workers)
    awaited = {job: others[job] for job in others if _needs_loop(job)}
    queue = deque(job for job in others if job not in awaited)
    helpers: list[Any] = []

    def add_helper(count: int) -> None:
        """Start one of `count` threads. Each starts the next, so quick calls need few of them."""
        if count > 0 and queue:
            from .threads import submit

            # If the system has no more threads to give, those that exist do the rest.
            with suppress(RuntimeError):
                helpers.append(submit(work, count - 1))

    def work(more_helpers: int = 0) -> None:
        add_helper(more_helpers)
        # It ends when the queue is empty, or when an interrupt must stop the other workers too.
        try:
            with suppress(IndexError):
                while job := queue.popleft():
                    others[job].run(complete, lifecycle.execute(job, SYNC_DRIVER))
        finally:
            queue.clear()

    # This thread is one of the workers, and takes a job from the queue if it has none of its own.
    is_busy = bool(awaited) or any(job.result is None for job in serial)
    count = min(len(queue) - (not is_busy), (batch.max_workers or THREADS) - 1)
    try:
        add_helper(count)
        limit = batch.max_workers and batch.max_workers - max(count, 0)
        for needs_loop, group in groupby(serial, _needs_loop):
            consecutive = {job: serial[job] for job in group}
            if needs_loop:
                await _on_loop(driver, consecutive, awaited, limit)
                awaited = {}
            else:
                await driver.in_order(lifecycle.execute, consecutive)
        if awaited:
            await _on_loop(driver, {}, awaited, limit)
        work()
        for helper in helpers:
            helper.result()
    finally:
        queue.clear()


def _needs_loop(job: Job) -> bool:
    # A bound object may be tied to the calling thread, as a sqlite3 connection is.
    return job.result is None and (job.is_async or bool(job.batch.executor and not objects_of(job)))


async def _on_loop(driver: Driver, serial: Jobs, overlapping: Jobs, limit: int | None) -> None:
    from .async_driver import together

    await driver.resolve(together(lifecycle.execute, serial, overlapping, limit))
