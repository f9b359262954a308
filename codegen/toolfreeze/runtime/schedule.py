"""Decides where and when each call of a response runs.

Hooks and `confirm` run on the caller's thread or loop, one call at a time. Where there are several
calls, each has a copy of the caller's context, which its hooks and its tool share.
"""

from __future__ import annotations

from collections import deque
from contextvars import Context, copy_context
from sys import modules
from typing import TYPE_CHECKING, Any

from .dispatch import finish
from .drivers import BLOCKING, complete
from .errors import ToolExecutionError
from .failures import debugging, failure, is_ours, log
from .part import check_name
from .providers import Call, read
from .results import ToolResult, ToolResults, collect, refused, returned
from .steps import THREADS, Batch, Job, admit, answer, conclude, perform
from .toolset import _FINISHED

if TYPE_CHECKING:
    from collections.abc import Sequence
    from concurrent.futures import Executor

    from .table import Arguments
    from .toolset import Confirm, Toolset

__all__ = ["Batch", "acall", "aresume", "arun", "call", "respond", "resume", "run"]

MAX_CALLS = 1000


def call(toolset: Toolset, name: str, arguments: Arguments, confirm: Confirm | None) -> Any:
    """`Toolset.call`."""
    return _value(complete(answer(_direct(toolset, name, arguments, confirm), BLOCKING)))


async def acall(toolset: Toolset, name: str, arguments: Arguments, confirm: Confirm | None) -> Any:
    """`Toolset.acall`."""
    from .async_driver import Awaiting

    driver = Awaiting(twins=True)
    try:
        return _value(await answer(_direct(toolset, name, arguments, confirm), driver))
    finally:
        driver.close()


def _direct(toolset: Toolset, name: str, arguments: Arguments, confirm: Confirm | None) -> Job:
    check_name(name)
    batch = Batch(toolset, confirm)
    batch.direct = True
    return Job(batch, Call(None, name, arguments))


def _value(result: ToolResult) -> Any:
    if result.error is not None:
        raise result.error
    return result.value


def _too_many(batch: Batch, calls: Sequence[Call]) -> list[ToolResult]:
    """A result for each call of a response that is past the limit, since each needs an answer."""
    error: Any = batch.toolset._shared(
        ToolExecutionError(
            f"the response has {len(calls)} calls, over the limit of {MAX_CALLS}, and none was run"
        )
    )
    text = refused(calls[0], error).text
    return [ToolResult(each, None, text, (), error) for each in calls]


def respond(
    toolset: Toolset,
    response: object,
    confirm: Confirm | None,
    parallel: bool,
    max_workers: int | None,
    executor: Executor | None,
    max_result_length: int | None,
) -> ToolResults:
    """`Toolset.run`. The usual response, one call to a plain tool, needs no Job."""
    provider, calls = read(response)
    if not (
        len(calls) == 1
        and (call := calls[0]).refusal is None
        and max_workers is None
        and executor is None
        and max_result_length is None
        and (plan := toolset._plain.get(call.name))
        and not ("logging" in modules and debugging())
    ):
        batch = Batch(toolset, confirm, parallel, max_workers, executor, max_result_length)
        return run(batch, provider, calls)
    entered = False
    try:
        validated = plan.validate(call.arguments)
        entered = True
        value = plan.invoke(validated)
        if type(value) not in _FINISHED:
            value = finish(value)
    except KeyboardInterrupt:
        raise
    except BaseException as problem:
        error: Any = problem if is_ours(problem) and not entered else failure(call.name, problem)
        result = refused(call, error)
    else:
        result = returned(call, value)
    if result.error is not None:
        log(call.name, call.id, result.error, None)
    results = ToolResults((result,))
    results._provider = provider
    return results


def run(batch: Batch, provider: Any, calls: Sequence[Call]) -> ToolResults:
    """Answers `calls` for a sync caller."""
    if len(calls) > MAX_CALLS:
        return collect(provider, _too_many(batch, calls))
    if len(calls) == 1 and batch.executor is None:
        return collect(provider, [complete(answer(Job(batch, calls[0]), BLOCKING))])
    jobs = {Job(batch, each): copy_context() for each in calls}
    in_turn = batch.max_workers == 1
    groups = [{job: context} for job, context in jobs.items()] if in_turn else [jobs]
    results = []
    for group in groups:
        for job, context in group.items():
            context.run(complete, admit(job, BLOCKING))
        _perform(batch, _admitted(group))
        for job, context in group.items():
            results.append(context.run(complete, conclude(job, BLOCKING)))
    return collect(provider, results)


def _perform(batch: Batch, jobs: dict[Job, Context]) -> None:
    """Runs the serial jobs here, the async ones on this thread's loop, and the rest on threads."""
    serial = deque(job for job in jobs if job.plan.serial)
    others = [job for job in jobs if not job.plan.serial]
    if batch.executor is None:
        awaited = [job for job in others if job.plan.is_async]
        free = deque(job for job in others if not job.plan.is_async)
    else:
        awaited, free = others, deque()

    def work(queue: deque[Job]) -> None:
        while queue:
            try:
                job = queue.popleft()
            except IndexError:
                return
            try:
                jobs[job].run(complete, perform(job, BLOCKING))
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
            from .async_driver import Awaiting
            from .loops import wait

            limit = batch.max_workers and batch.max_workers - len(helpers)
            wait(Awaiting(twins=False).together({job: jobs[job] for job in awaited}, limit))
        work(free)
        for helper in helpers:
            helper.result()
    finally:
        free.clear()


async def arun(batch: Batch, provider: Any, calls: Sequence[Call]) -> ToolResults:
    """Answers `calls` for an async caller."""
    from .async_driver import Awaiting

    if len(calls) > MAX_CALLS:
        return collect(provider, _too_many(batch, calls))
    driver = Awaiting(twins=True)
    try:
        if len(calls) == 1:
            return collect(provider, [await answer(Job(batch, calls[0]), driver)])
        jobs = {Job(batch, each): copy_context() for each in calls}
        if batch.max_workers == 1:
            return collect(provider, await driver.in_turn(answer, jobs))
        await driver.in_turn(admit, jobs)
        await driver.together(_admitted(jobs), batch.max_workers)
        return collect(provider, await driver.in_turn(conclude, jobs))
    finally:
        driver.close()


def _admitted(jobs: dict[Job, Context]) -> dict[Job, Context]:
    return {job: context for job, context in jobs.items() if job.result is None}


def resume(batch: Batch, stored: ToolResults | str | bytes) -> ToolResults:
    """`Toolset.resume`."""
    results, calls = _reopen(batch, stored)
    return _merge(results, run(batch, None, calls))


async def aresume(batch: Batch, stored: ToolResults | str | bytes) -> ToolResults:
    """`Toolset.aresume`."""
    results, calls = _reopen(batch, stored)
    return _merge(results, await arun(batch, None, calls))


def _reopen(batch: Batch, stored: ToolResults | str | bytes) -> tuple[ToolResults, list[Call]]:
    if isinstance(stored, str | bytes):
        from .storage import load

        stored = load(stored)
    batch.resuming = True
    return stored, [] if batch.confirm is None else [result.call for result in stored.pending]


def _merge(results: ToolResults, decided: ToolResults) -> ToolResults:
    by_call = {id(result.call): result for result in decided}
    results[:] = [by_call.get(id(result.call), result) for result in results]
    return results
