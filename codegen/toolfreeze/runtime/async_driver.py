"""How a caller with an event loop waits for a hook, a pause and one attempt at a tool."""

from __future__ import annotations

import asyncio
import time
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractAsyncContextManager, nullcontext
from contextvars import Context, copy_context
from functools import partial
from typing import TYPE_CHECKING, Any, TypeVar

from . import threads
from .dispatch import is_unfinished, start
from .drivers import timed_out
from .failures import failure
from .loops import finish
from .steps import THREADS, Job, perform

if TYPE_CHECKING:
    from collections.abc import Awaitable, Callable

    from .drivers import Driver

_T = TypeVar("_T")


class Awaiting:
    """The driver for async callers. It keeps one thread for all the serial tools it runs."""

    def __init__(self, *, twins: bool) -> None:
        self._twins = twins
        self._worker: threads.Worker | None = None

    def close(self) -> None:
        """Gives up the thread of the serial tools."""
        if self._worker is not None:
            self._worker.release()
            self._worker = None

    async def in_turn(
        self, step: Callable[[Job, Driver], Awaitable[_T]], jobs: dict[Job, Context]
    ) -> list[_T]:
        """Takes each job through `step`, in its own context, one after another."""
        results = []
        for job, context in jobs.items():
            results += await _as_tasks(lambda each: step(each, self), {job: context})
        return results

    async def together(self, jobs: dict[Job, Context], limit: int | None) -> None:
        """Performs the jobs, up to `limit` at once."""
        places = asyncio.Semaphore(limit) if limit else nullcontext()
        thread = nullcontext() if limit else asyncio.Semaphore(THREADS)
        # A Lock wakes its waiters in the order in which they came, which is call order.
        turn = asyncio.Lock()

        async def work(job: Job) -> None:
            gate: AbstractAsyncContextManager[None] = nullcontext()
            if not (job.plan.is_async or (self._twins and job.plan.twin)):
                gate = turn if job.plan.serial else gate if job.batch.executor else thread
            async with gate, places:
                await perform(job, self)

        await _as_tasks(work, jobs)

    async def resolve(self, value: Any) -> Any:
        return await value if hasattr(type(value), "__await__") else value

    async def sleep(self, seconds: float) -> None:
        await asyncio.sleep(seconds)

    async def attempt(self, job: Job) -> Any:
        plan = job.plan
        if _is_sent_away(job):
            from . import workers

            return workers.receive(job.name, await _outcome(job, workers.send(job)))
        began = time.monotonic()
        if self._twins and plan.twin:
            value = start(job.name, plan.twin, job.validated)
        elif plan.is_async:
            value = start(job.name, plan.invoke, job.validated)
        else:
            value, began = await self._start_elsewhere(job)
        return await finish_in_time(job, value, began) if is_unfinished(value) else value

    async def _start_elsewhere(self, job: Job) -> tuple[Any, float]:
        """What a sync tool returns, and when it began: time in a queue is not held against it."""
        timeout = job.plan.options.get("timeout")
        work = partial(start, job.name, job.plan.invoke, job.validated)
        if timeout is None:
            return await _outcome(job, self._submit(job, work)), 0
        loop = asyncio.get_running_loop()
        started = asyncio.Event()

        def announce() -> Any:
            loop.call_soon_threadsafe(started.set)
            return work()

        future = self._submit(job, announce)
        outcome = asyncio.wrap_future(future)
        # An executor may drop the work before it starts.
        outcome.add_done_callback(lambda _: started.set())
        try:
            await started.wait()
            began = time.monotonic()
            async with asyncio.timeout(timeout):
                return await _outcome(job, outcome), began
        except TimeoutError:
            job.batch.overran(job, future)
            if job.plan.serial:
                self.close()
        finally:
            outcome.cancel()
        raise timed_out(job)

    def _submit(self, job: Job, work: Callable[[], Any]) -> Future[Any]:
        if job.plan.serial:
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


def _is_sent_away(job: Job) -> bool:
    """Whether `job` goes to an executor whose workers may be other processes."""
    executor = job.batch.executor
    return (
        executor is not None
        and not isinstance(executor, ThreadPoolExecutor)
        and job.plan.part.portable
        and not job.plan.bound
    )


async def finish_in_time(job: Job, value: object, began: float) -> Any:
    """Awaits what a tool returned, and cancels it when the attempt's time is up."""
    timeout = job.plan.options.get("timeout")
    limit = asyncio.timeout(None if timeout is None else began + timeout - time.monotonic())
    cancellations = _cancellations()
    problem = None
    try:
        async with limit:
            value = await finish(value)
    except (KeyboardInterrupt, GeneratorExit):
        raise
    except BaseException as raised:
        problem = raised
    # A tool may swallow a cancellation, or let out a CancelledError that is none of its caller's.
    if _cancellations() > cancellations:
        raise problem if isinstance(problem, asyncio.CancelledError) else asyncio.CancelledError
    if limit.expired():
        raise timed_out(job)
    if problem is not None:
        raise failure(job.name, problem)
    return value


async def _outcome(job: Job, future: Future[Any] | asyncio.Future[Any]) -> Any:
    cancellations = _cancellations()
    try:
        return await asyncio.wrap_future(future)
    except asyncio.CancelledError as problem:
        if _cancellations() > cancellations:
            raise
        raise failure(job.name, problem, "CancelledError: its executor cancelled it") from problem


def _cancellations() -> int:
    task = asyncio.current_task()
    return task.cancelling() if task else 0
