"""The driver for async callers, which waits on their event loop."""

from __future__ import annotations

import asyncio
import time
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import nullcontext
from contextvars import Context, copy_context
from functools import partial
from typing import TYPE_CHECKING, Any, TypeVar

from ..failures import failure
from . import abandoned, threads
from .batch import THREADS
from .deadlines import cancel_requests, finish_in_time
from .invocation import is_unfinished, start
from .job import Job
from .lifecycle import execute

if TYPE_CHECKING:
    from collections.abc import Awaitable, Callable

    from .driver import Driver

_T = TypeVar("_T")


class AsyncDriver:
    """Awaits async tools, and runs sync ones on threads. With `prefer_async`, it uses `ainvoke`.

    After `keep_together`, sync tools that share an object run on one thread, until `close`.
    """

    has_loop = True

    def __init__(self, *, prefer_async: bool) -> None:
        self._prefer_async = prefer_async
        # Each lane is known by its first job.
        self._lanes: dict[Job, Job] = {}
        self._workers: dict[Job, threads.Worker] = {}

    def keep_together(self, lane: list[Job]) -> None:
        """Give these jobs one thread, since one may leave the next an object that is tied to it."""
        self._lanes |= dict.fromkeys(lane, lane[0])

    def close(self) -> None:
        """Release the lanes' threads."""
        while self._workers:
            self._workers.popitem()[1].release()

    async def run_sequentially(
        self, step: Callable[[Job, Driver], Awaitable[_T]], jobs: dict[Job, Context]
    ) -> list[_T]:
        """Apply `step` to each job in its own context, one after another."""
        results = []
        for job, context in jobs.items():
            results += await _as_tasks(lambda each: step(each, self), {job: context})
        return results

    async def execute_concurrently(self, jobs: dict[Job, Context], limit: int | None) -> None:
        """Execute the jobs, up to `limit` at once."""
        slots = asyncio.Semaphore(limit) if limit else nullcontext()
        thread = nullcontext() if limit else asyncio.Semaphore(THREADS)
        turns = {job: job.batch.turns.take(job.shared) for job in jobs if job.shared}

        async def work(job: Job) -> None:
            is_async = job.tool.is_async or (self._prefer_async and job.tool.ainvoke)
            if turn := turns.get(job):
                await self.wait(turn.ready)
            async with nullcontext() if is_async or job.batch.executor else thread, slots:
                await execute(job, self)
            # If the job raised, the others are about to be cancelled, and must not start.
            if turn:
                turn.end()

        await _as_tasks(work, jobs)

    async def resolve(self, value: Any) -> Any:
        return await value if hasattr(type(value), "__await__") else value

    async def sleep(self, seconds: float) -> None:
        await asyncio.sleep(seconds)

    async def wait(self, future: Future[Any]) -> Any:
        return future.result() if future.done() else await asyncio.wrap_future(future)

    async def on_loop(self, steps: Callable[[Driver], Awaitable[None]]) -> None:
        await steps(self)

    async def attempt(self, job: Job) -> Any:
        tool = job.tool
        if _runs_in_executor_process(job):
            from . import processes

            return processes.receive(job.name, await _outcome(job, processes.send(job)))
        began = time.monotonic()
        if self._prefer_async and tool.ainvoke:
            value = start(job.name, tool.ainvoke, job.validated)
        elif tool.is_async:
            value = start(job.name, tool.invoke, job.validated)
        else:
            try:
                value, began = await self._start_on_thread(job)
            except asyncio.CancelledError:
                await _outlast_thread(job)
                raise
        return await finish_in_time(job, value, began) if is_unfinished(value) else value

    async def _start_on_thread(self, job: Job) -> tuple[Any, float]:
        """Return a sync tool's value and its start time. Time in a queue does not count."""
        timeout = job.tool.options.get("timeout")
        work = partial(start, job.name, job.tool.invoke, job.validated)
        if timeout is None:
            job.thread = self._submit(job, work)
            return await _outcome(job, job.thread), 0
        abandoned.check(job.name, job.tool)
        loop = asyncio.get_running_loop()
        started = asyncio.Event()

        def signal_and_run() -> Any:
            loop.call_soon_threadsafe(started.set)
            return work()

        job.thread = future = self._submit(job, signal_and_run)
        outcome = asyncio.wrap_future(future)
        # An executor may drop the work before it starts.
        outcome.add_done_callback(lambda _: started.set())
        try:
            await started.wait()
            began = time.monotonic()
            async with asyncio.timeout(timeout):
                return await _outcome(job, outcome), began
        except TimeoutError:
            job.abandon(future)
            if worker := self._workers.pop(self._lanes.get(job, job), None):
                worker.release()
        finally:
            outcome.cancel()
        raise job.timeout_error()

    def _submit(self, job: Job, work: Callable[[], Any]) -> Future[Any]:
        if lane := self._lanes.get(job):
            if lane not in self._workers:
                self._workers[lane] = threads.Worker()
            return self._workers[lane].submit(work)
        if isinstance(job.batch.executor, ThreadPoolExecutor):
            return job.batch.executor.submit(copy_context().run, work)
        return threads.submit(work)


class _Interrupted(Exception):
    """Carries a KeyboardInterrupt to the caller. Raised in a task, it would stop the loop."""


async def _as_tasks(step: Callable[[Job], Awaitable[_T]], jobs: dict[Job, Context]) -> list[_T]:
    async def guarded(job: Job) -> _T:
        try:
            return await step(job)
        except KeyboardInterrupt as interrupt:
            raise _Interrupted(interrupt) from None

    try:
        async with asyncio.TaskGroup() as group:
            tasks = [group.create_task(guarded(job), context=jobs[job]) for job in jobs]
    except* _Interrupted as caught:
        interrupt = caught.exceptions[0].args[0]
    else:
        return [task.result() for task in tasks]
    raise interrupt


async def _outlast_thread(job: Job) -> None:
    """Wait for a cancelled sync tool, if its objects are about to be rolled back or closed."""
    thread = job.thread
    if thread is None or thread.cancel() or not (job.around or job.batch.outlasts_thread):
        return
    ended = asyncio.wrap_future(thread)
    try:
        await asyncio.wait([ended], timeout=job.tool.options.get("timeout"))
    finally:
        # Nobody reads the outcome, and asyncio would log an exception that was not retrieved.
        if not ended.cancel() and not ended.cancelled():
            ended.exception()
    if not thread.done():
        job.abandon(thread)


def _runs_in_executor_process(job: Job) -> bool:
    """Whether `job` goes to an executor whose workers may be other processes."""
    executor = job.batch.executor
    return (
        executor is not None
        and not isinstance(executor, ThreadPoolExecutor)
        and job.tool.part.portable
        and not job.tool.bindings
        and not (job.batch.on_progress and job.tool.progress_parameters)
    )


async def _outcome(job: Job, future: Future[Any] | asyncio.Future[Any]) -> Any:
    cancellations = cancel_requests()
    try:
        return await asyncio.wrap_future(future)
    except asyncio.CancelledError as problem:
        if cancel_requests() > cancellations:
            raise
        raise failure(job.name, problem, "CancelledError: its executor cancelled it") from problem
