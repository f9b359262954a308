"""How a caller with an event loop waits for a hook, a pause and one attempt at a tool."""

from __future__ import annotations

import asyncio
import time
from concurrent.futures import Future, ThreadPoolExecutor
from contextvars import copy_context
from typing import TYPE_CHECKING, Any

from . import threads
from .dispatch import is_unfinished, start
from .drivers import timed_out
from .failures import failure
from .loops import finish

if TYPE_CHECKING:
    from .steps import Job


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

    def is_serial(self, job: Job) -> bool:
        """Whether `job` must take its turn on that thread."""
        return job.plan.serial and not (self._twins and job.plan.twin)

    async def resolve(self, value: Any) -> Any:
        return await value if hasattr(type(value), "__await__") else value

    async def sleep(self, seconds: float) -> None:
        await asyncio.sleep(seconds)

    async def attempt(self, job: Job) -> Any:
        plan = job.plan
        if is_sent_away(job):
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
        validated = job.validated
        started: Future[float] = Future()

        def work() -> Any:
            started.set_result(time.monotonic())
            return start(job.name, job.plan.invoke, validated)

        future = self._submit(job, work)
        if timeout is not None:
            started.set_running_or_notify_cancel()
            # An executor may drop the work before it starts.
            future.add_done_callback(lambda _: started.done() or started.set_result(0))
            try:
                began = await asyncio.wrap_future(started)
                async with asyncio.timeout(began + timeout - time.monotonic()):
                    return await _outcome(job, future), began
            except TimeoutError:
                job.batch.overran(job, future)
                if job.plan.serial:
                    self.close()
                raise timed_out(job) from TimeoutError(f"{job.name} timed out")
            finally:
                future.cancel()
        return await _outcome(job, future), started.result()

    def _submit(self, job: Job, work: Any) -> Future[Any]:
        if job.plan.serial:
            self._worker = self._worker or threads.lease()
            return self._worker.submit(work)
        if isinstance(job.batch.executor, ThreadPoolExecutor):
            return job.batch.executor.submit(copy_context().run, work)
        return threads.submit(work)


def is_sent_away(job: Job) -> bool:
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
    try:
        async with limit:
            value = await finish(value)
    except (KeyboardInterrupt, GeneratorExit):
        raise
    except BaseException as problem:
        _propagate_cancellation(problem)
        error = timed_out(job) if limit.expired() else failure(job.name, problem)
    else:
        # A tool that swallows its cancellation is still late, or still cancelled.
        _propagate_cancellation(None)
        if not limit.expired():
            return value
        error = timed_out(job)
    raise error


async def _outcome(job: Job, future: Future[Any]) -> Any:
    try:
        return await asyncio.wrap_future(future)
    except asyncio.CancelledError as problem:
        _propagate_cancellation(problem)
        raise failure(job.name, problem, "CancelledError: its executor cancelled it") from problem


def _propagate_cancellation(problem: BaseException | None) -> None:
    """Tells the caller's cancellation from a CancelledError that a tool let out."""
    task = asyncio.current_task()
    if task is not None and task.cancelling():
        raise problem if isinstance(problem, asyncio.CancelledError) else asyncio.CancelledError
