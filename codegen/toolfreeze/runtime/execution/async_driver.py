"""The driver for async callers, which waits on their event loop."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Coroutine
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import nullcontext
from contextvars import Context, copy_context
from functools import partial
from typing import Any
from weakref import WeakValueDictionary

from ..failures import failure
from . import threads
from .deadlines import cancel_requests, finish_in_time
from .driver import Driver, Jobs, Step
from .invocation import is_unfinished, start
from .job import THREADS, Job
from .loops import take_variables
from .overlap import abandon, objects_of

# How many sync tools run at once for one event loop, which for a server is all of its clients. A
# tool that calls tools uses another loop, so it never waits for the place that it holds.
LOOP_THREADS = 256
_places: WeakValueDictionary[asyncio.AbstractEventLoop, asyncio.Semaphore] = WeakValueDictionary()


class Interrupted(Exception):
    """Carries a KeyboardInterrupt to the caller. Raised in a task, it would stop the loop."""


class AsyncDriver(Driver):
    """Awaits async tools, and runs sync ones on threads: all on one, if `has_one_thread`."""

    has_loop = True

    def __init__(self, *, has_one_thread: bool = False) -> None:
        self._has_one_thread = has_one_thread
        self._worker: threads.Worker | None = None

    async def resolve(self, value: Any) -> Any:
        return await value if hasattr(type(value), "__await__") else value

    async def sleep(self, seconds: float) -> None:
        await asyncio.sleep(seconds)

    async def wait(self, future: Future[Any]) -> Any:
        return future.result() if future.done() else await asyncio.wrap_future(future)

    async def in_order(self, step: Step, jobs: Jobs) -> None:
        # Their sync tools have one thread, since one may leave the next an object tied to it.
        driver = AsyncDriver(has_one_thread=True)
        try:
            for job, context in jobs.items():
                await _as_tasks({step(job, driver): context})
        finally:
            driver._release()

    async def apart(self, step: Step, job: Job, overdue: Future[None]) -> asyncio.Task[Any]:
        ended = asyncio.create_task(_carrying_interrupt(step(job, self)))
        try:
            either = [ended, asyncio.wrap_future(overdue)]
            await asyncio.wait(either, return_when=asyncio.FIRST_COMPLETED)
        except asyncio.CancelledError:
            if not overdue.done():
                ended.cancel()
                await asyncio.wait([ended])
            raise
        if not overdue.done():
            try:
                ended.result()
            except Interrupted as interrupt:
                raise interrupt.args[0] from None
        return ended

    async def attempt(self, job: Job) -> Any:
        tool = job.tool
        if _runs_in_executor_process(job):
            from . import processes

            return processes.receive(job.name, await _outcome(job, processes.send(job)))
        if job.is_async:
            began = time.monotonic()
            value = start(job.name, tool.ainvoke or tool.invoke, job.validated)
        else:
            async with _place_for(job):
                value, began = await self._start_on_thread(job)
        return await finish_in_time(job, value, began) if is_unfinished(value) else value

    def _release(self) -> None:
        """Give up the one thread. A later tool gets another."""
        if self._worker is not None:
            self._worker.release()
            self._worker = None

    async def _start_on_thread(self, job: Job) -> tuple[Any, float]:
        """Return a sync tool's value and its start time. Time in a queue does not count."""
        timeout = job.options.get("timeout")
        context = copy_context()
        work = partial(context.run, partial(start, job.name, job.tool.invoke, job.validated))
        loop = asyncio.get_running_loop()
        started = asyncio.Event()

        def signal_and_run() -> Any:
            loop.call_soon_threadsafe(started.set)
            return work()

        job.thread = thread = self._submit(job, work if timeout is None else signal_and_run)
        outcome = asyncio.wrap_future(thread)
        try:
            if timeout is not None:
                # An executor may drop the work before it starts.
                outcome.add_done_callback(lambda _: started.set())
                await started.wait()
            began = time.monotonic()
            async with asyncio.timeout(timeout):
                return await _outcome(job, outcome), began
        except TimeoutError:
            self._release()
        except asyncio.CancelledError:
            await _outlast(job, thread)
            raise
        finally:
            take_variables(context)
            outcome.cancel()
            abandon(job, thread)
        raise job.timeout_error()

    def _submit(self, job: Job, work: Callable[[], Any]) -> Future[Any]:
        executor = job.batch.executor
        if self._has_one_thread and (executor is None or objects_of(job)):
            self._worker = self._worker or threads.take()
            return self._worker.submit(work)
        if isinstance(executor, ThreadPoolExecutor):
            return executor.submit(work)
        return threads.submit(work)


def _place_for(job: Job) -> asyncio.Semaphore | nullcontext[None]:
    """Return what limits a job's threads. An app that asks for more has set its own limit."""
    if job.batch.executor or (job.batch.max_workers or 0) > LOOP_THREADS:
        return nullcontext()
    return _places.setdefault(asyncio.get_running_loop(), asyncio.Semaphore(LOOP_THREADS))


async def together(step: Step, serial: Jobs, overlapping: Jobs, limit: int | None) -> None:
    """Apply `step` to the serial jobs in order, and beside them to the others: `limit` at once."""
    slots = asyncio.Semaphore(limit) if limit else nullcontext()
    thread = nullcontext() if limit else asyncio.Semaphore(THREADS)

    async def limited(job: Job, driver: Driver) -> None:
        is_threaded = job.result is None and not (job.is_async or job.batch.executor)
        async with thread if is_threaded else nullcontext(), slots:
            await step(job, driver)

    others = [(limited(job, AsyncDriver()), context) for job, context in overlapping.items()]
    await _as_tasks(dict([(AsyncDriver().in_order(limited, serial), copy_context()), *others]))


async def _carrying_interrupt(steps: Awaitable[object]) -> None:
    try:
        await steps
    except KeyboardInterrupt as interrupt:
        raise Interrupted(interrupt) from None


async def _as_tasks(work: dict[Coroutine[Any, Any, object], Context]) -> None:
    try:
        async with asyncio.TaskGroup() as group:
            for steps, context in work.items():
                group.create_task(_carrying_interrupt(steps), context=context)
    except* Interrupted as caught:
        interrupt = caught.exceptions[0].args[0]
    else:
        return
    finally:
        # A task that is cancelled before it starts never awaits its steps.
        for steps in work:
            steps.close()
    raise interrupt


async def _outlast(job: Job, thread: Future[Any]) -> None:
    """Wait for a cancelled sync tool, if its objects are about to be rolled back or closed."""
    if thread.cancel() or not (job.around or job.batch.outlasts_thread):
        return
    ended = asyncio.wrap_future(thread)
    try:
        await asyncio.wait([ended], timeout=job.options.get("timeout"))
    finally:
        # Nobody reads the outcome, and asyncio would log an exception that was not retrieved.
        if not ended.cancel() and not ended.cancelled():
            ended.exception()


def _runs_in_executor_process(job: Job) -> bool:
    """Whether `job` goes to an executor whose workers may be other processes."""
    executor = job.batch.executor
    return (
        executor is not None
        and not isinstance(executor, ThreadPoolExecutor)
        and job.tool.view.portable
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
