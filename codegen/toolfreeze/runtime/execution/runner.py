"""Run the calls of a response, deciding where and when each one runs.

`confirm` and the before and after hooks run on the caller's thread or loop, one call at a time. Of
several calls, each has a copy of the caller's context, which its hooks and its tool share. With
`on_result`, a call is finalized as soon as it ends, and so on the thread where it ended.
"""

from __future__ import annotations

from collections import deque
from contextlib import suppress
from contextvars import Context, copy_context
from itertools import groupby
from typing import TYPE_CHECKING, Any

from ..errors import ToolExecutionError
from ..providers import Call, ModelTurn
from ..results import ToolResult, ToolResults, collect, from_error
from ..table_view import check_name
from .batch import THREADS, Batch
from .driver import SYNC_DRIVER, Driver, complete
from .job import Job
from .lifecycle import answer, answer_in_turn, execute, finalize, finalize_started, prepare, tell
from .overlap import objects_of, overlaps

if TYPE_CHECKING:
    from collections.abc import Iterable, Sequence

    from ..hooks import Confirm, OnProgress
    from ..registry import Registry
    from ..table import Arguments
    from .async_driver import AsyncDriver, Step

MAX_CALLS = 1000
# The keywords of `Toolset.answer` that are attributes of its Batch.
_SETTINGS = frozenset(
    {"cache_scope", "from_app", "group", "raises", "reserved", "shared_part", "supply", "was_asked"}
)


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
    return complete(answer_in_turn(job, SYNC_DRIVER))


async def aanswer_one(job: Job) -> ToolResult:
    """Implement `Toolset.aanswer`."""
    job.batch.outlasts_thread = True
    return await answer_in_turn(job, _async_driver(job.batch))


def single(
    registry: Registry,
    name: str,
    arguments: Arguments,
    *,
    call_id: str | None = None,
    confirm: Confirm | None = None,
    on_progress: OnProgress | None = None,
    max_result_length: int | None = None,
    passthrough: Iterable[type[BaseException]] = (),
    **settings: Any,
) -> Job:
    """Make the job for one call, from the keywords of `Toolset.answer`."""
    check_name(name)
    batch = Batch(registry, confirm, max_result_length=max_result_length, on_progress=on_progress)
    batch.passthrough = tuple(passthrough)
    for key, value in settings.items():
        if key not in _SETTINGS:
            raise TypeError(f"answer() got an unexpected keyword argument {key!r}")
        if value is not None:
            setattr(batch, key, value)
    return Job(batch, Call(call_id, name, arguments))


def _direct(registry: Registry, name: str, arguments: Arguments, confirm: Confirm | None) -> Job:
    job = single(registry, name, arguments, confirm=confirm, from_app=True)
    job.batch.direct = True
    return job


def _value(result: ToolResult) -> Any:
    if result.error is not None:
        raise result.error
    return result.value


async def _too_many(batch: Batch, calls: Sequence[Call], driver: Driver) -> list[ToolResult]:
    """Fail every call of a response that has too many, since each needs an answer."""
    error: Any = batch.registry.catchable(
        ToolExecutionError(
            f"the response has {len(calls)} calls, over the limit of {MAX_CALLS}, and none was run"
        )
    )
    text = from_error(calls[0], error).text
    results = [ToolResult(each, None, text, (), error) for each in calls]
    if batch.on_result is not None:
        for result in results:
            await tell(batch.on_result, result, driver)
    return results


def run(batch: Batch, turn: ModelTurn) -> ToolResults:
    """Answer a turn's calls for a sync caller."""
    if len(calls := turn.calls) > MAX_CALLS:
        return collect(turn, complete(_too_many(batch, calls, SYNC_DRIVER)))
    return collect(turn, run_jobs(batch, [Job(batch, each) for each in calls]))


async def arun(batch: Batch, turn: ModelTurn) -> ToolResults:
    """Answer a turn's calls for an async caller."""
    if len(calls := turn.calls) > MAX_CALLS:
        return collect(turn, await _too_many(batch, calls, _async_driver(batch)))
    return collect(turn, await arun_jobs(batch, [Job(batch, each) for each in calls]))


def run_jobs(batch: Batch, jobs: list[Job]) -> list[ToolResult]:
    """Take the jobs through every step, for a sync caller."""
    if len(jobs) == 1 and batch.executor is None:
        return [complete(answer(jobs[0], SYNC_DRIVER))]
    contexts = _contexts(jobs)
    stages = [{job: contexts[job]} for job in jobs] if batch.max_workers == 1 else [contexts]
    try:
        for stage in stages:
            _in_order(prepare, stage)
            _execute_all(batch, *_split(stage))
            _in_order(finalize, stage)
    except BaseException:
        # Another thread may still be inside a job's own context.
        _in_order(finalize_started, {job: contexts[job].copy() for job in jobs})
        raise
    return [job.result for job in jobs if job.result]


async def arun_jobs(batch: Batch, jobs: list[Job]) -> list[ToolResult]:
    """Take the jobs through every step, for an async caller."""
    driver = _async_driver(batch)
    if len(jobs) == 1:
        return [await answer(jobs[0], driver)]
    from .async_driver import in_order, together

    contexts = _contexts(jobs)
    try:
        if batch.max_workers == 1:
            await in_order(answer, contexts)
        else:
            await in_order(prepare, contexts)
            await together(execute, *_split(contexts), batch.max_workers)
            await in_order(finalize, contexts)
    except GeneratorExit:
        raise
    except BaseException:
        await in_order(finalize_started, contexts)
        raise
    return [job.result for job in jobs if job.result]


def _contexts(jobs: list[Job]) -> dict[Job, Context]:
    """Give each of several calls its own context, and note those that repeat an id."""
    seen = set()
    for job in jobs:
        job.repeats_id = job.call.id in seen
        seen.add(job.call.id)
    return {job: copy_context() for job in jobs}


def _split(jobs: dict[Job, Context]) -> tuple[dict[Job, Context], dict[Job, Context]]:
    """Return the serial jobs, among which pending ones keep their place, and the overlapping."""
    overlapping = {job: jobs[job] for job in jobs if job.result is None and overlaps(job)}
    return {job: jobs[job] for job in jobs if job not in overlapping}, overlapping


def _in_order(step: Step, jobs: dict[Job, Context]) -> None:
    for job, context in jobs.items():
        context.run(complete, step(job, SYNC_DRIVER))


def _execute_all(batch: Batch, serial: dict[Job, Context], others: dict[Job, Context]) -> None:
    """Execute the jobs for a sync caller. Only overlapping sync tools leave its thread and loop."""
    awaited = {job: others[job] for job in others if _needs_loop(job)}
    queue = deque(job for job in others if job not in awaited)

    def work() -> None:
        # It ends when the queue is empty, or when an interrupt must stop the other workers too.
        try:
            with suppress(IndexError):
                while job := queue.popleft():
                    _in_order(execute, {job: others[job]})
        finally:
            queue.clear()

    # This thread is one of the workers, and takes a job from the queue if it has none of its own.
    is_busy = bool(awaited) or any(job.result is None for job in serial)
    count = min(len(queue) - (not is_busy), (batch.max_workers or THREADS) - 1)
    helpers = []
    try:
        if count > 0:
            from .threads import submit

            helpers = [submit(work) for _ in range(count)]
        limit = batch.max_workers and batch.max_workers - len(helpers)
        for needs_loop, jobs in groupby(serial, _needs_loop):
            consecutive = {job: serial[job] for job in jobs}
            if needs_loop:
                _execute_on_loop(consecutive, awaited, limit)
                awaited = {}
            else:
                _in_order(execute, consecutive)
        if awaited:
            _execute_on_loop({}, awaited, limit)
        work()
        for helper in helpers:
            helper.result()
    finally:
        queue.clear()


def _needs_loop(job: Job) -> bool:
    # A bound object may be tied to the calling thread, as a sqlite3 connection is.
    return job.result is None and (job.is_async or bool(job.batch.executor and not objects_of(job)))


def _execute_on_loop(
    serial: dict[Job, Context], overlapping: dict[Job, Context], limit: int | None
) -> None:
    from .async_driver import together
    from .loops import wait

    wait(together(execute, serial, overlapping, limit))


def _async_driver(batch: Batch) -> AsyncDriver:
    from .async_driver import AsyncDriver

    batch.blocked_thread = None
    return AsyncDriver()
