"""The driver for async callers, which waits on their event loop."""

from __future__ import annotations

import asyncio
import time
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractAsyncContextManager, nullcontext
from contextvars import Context, copy_context
from functools import partial
from typing import TYPE_CHECKING, Any, TypeVar

from ..failures import failure
from . import threads
from .batch import THREADS, Job
from .deadlines import cancel_requests, finish_in_time
from .invocation import is_unfinished, start
from .lifecycle import execute

if TYPE_CHECKING:
    from collections.abc import Awaitable, Callable

    from .driver import Driver

_T = TypeVar("_T")


class AsyncDriver:
    """Runs all its serial tools on one thread. With `prefer_async`, it uses `ainvoke`."""

    def __init__(self, *, prefer_async: bool) -> None:
        self._prefer_async = prefer_async
        self._worker: threads.Worker | None = None

    def close(self) -> None:
        """Release the thread of the serial tools."""
        if self._worker is not None:
            self._worker.release()
            self._worker = None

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
        # A Lock wakes its waiters in the order in which they came, which is call order.
        serial_lock = asyncio.Lock()

        async def work(job: Job) -> None:
            guard: AbstractAsyncContextManager[None] = nullcontext()
            if not (job.tool.is_async or (self._prefer_async and job.tool.ainvoke)):
                guard = serial_lock if job.tool.serial else guard if job.batch.executor else thread
            async with guard, slots:
                await execute(job, self)

        await _as_tasks(work, jobs)

    async def resolve(self, value: Any) -> Any:
        return await value if hasattr(type(value), "__await__") else value

    async def sleep(self, seconds: float) -> None:
        await asyncio.sleep(seconds)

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
            value, began = await self._start_on_thread(job)
        return await finish_in_time(job, value, began) if is_unfinished(value) else value

    async def _start_on_thread(self, job: Job) -> tuple[Any, float]:
        """Return a sync tool's value and its start time. Time in a queue does not count."""
        timeout = job.tool.options.get("timeout")
        work = partial(start, job.name, job.tool.invoke, job.validated)
        if timeout is None:
            return await _outcome(job, self._submit(job, work)), 0
        loop = asyncio.get_running_loop()
        started = asyncio.Event()

        def signal_and_run() -> Any:
            loop.call_soon_threadsafe(started.set)
            return work()

        future = self._submit(job, signal_and_run)
        outcome = asyncio.wrap_future(future)
        # An executor may drop the work before it starts.
        outcome.add_done_callback(lambda _: started.set())
        try:
            await started.wait()
            began = time.monotonic()
            async with asyncio.timeout(timeout):
                return await _outcome(job, outcome), began
        except TimeoutError:
            job.batch.note_timeout(job, future)
            if job.tool.serial:
                self.close()
        finally:
            outcome.cancel()
        raise job.timeout_error()

    def _submit(self, job: Job, work: Callable[[], Any]) -> Future[Any]:
        if job.tool.serial:
            self._worker = self._worker or threads.lease()
            return self._worker.submit(work)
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


def _runs_in_executor_process(job: Job) -> bool:
    """Whether `job` goes to an executor whose workers may be other processes."""
    executor = job.batch.executor
    return (
        executor is not None
        and not isinstance(executor, ThreadPoolExecutor)
        and job.tool.part.portable
        and not job.tool.bindings
    )


async def _outcome(job: Job, future: Future[Any] | asyncio.Future[Any]) -> Any:
    cancellations = cancel_requests()
    try:
        return await asyncio.wrap_future(future)
    except asyncio.CancelledError as problem:
        if cancel_requests() > cancellations:
            raise
        raise failure(job.name, problem, "CancelledError: its executor cancelled it") from problem
