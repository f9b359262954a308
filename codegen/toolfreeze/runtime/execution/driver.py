"""Do the waiting for the steps of a call. This driver blocks, and `async_driver` has the other."""

from __future__ import annotations

import time
from collections.abc import Callable, Coroutine
from contextvars import Context
from typing import TYPE_CHECKING, Any, TypeVar

from .invocation import is_unfinished, start
from .job import Job
from .overlap import abandon

if TYPE_CHECKING:
    from asyncio import Task
    from concurrent.futures import Future

_T = TypeVar("_T")
Step = Callable[[Job, "Driver"], Coroutine[Any, Any, object]]
Jobs = dict[Job, Context]


class Driver:
    """Blocks wherever it has to wait, so its coroutines never suspend."""

    # Whether the steps run on an event loop.
    has_loop = False

    async def resolve(self, value: Any) -> Any:
        """Return what a hook returned, awaiting it if necessary."""
        if not hasattr(type(value), "__await__"):
            return value
        from .loops import wait

        return wait(value)

    async def sleep(self, seconds: float) -> None:
        time.sleep(seconds)

    async def wait(self, future: Future[Any]) -> Any:
        """Wait for another call, and return the future's result."""
        return future.result()

    async def in_order(self, step: Step, jobs: Jobs) -> None:
        """Apply `step` to each job in its own context, one after another."""
        for job, context in jobs.items():
            context.run(complete, step(job, self))

    async def apart(self, step: Step, job: Job, overdue: Future[None]) -> Future[Any] | Task[Any]:
        """Start `step` in a thread or a task, and wait until it ends or `overdue` is done."""
        from concurrent.futures import FIRST_COMPLETED, wait

        from .threads import submit

        ended = submit(complete, step(job, self))
        wait([ended, overdue], return_when=FIRST_COMPLETED)
        if not overdue.done():
            ended.result()
        return ended

    async def attempt(self, job: Job) -> Any:
        """Run the tool once. A sync tool runs on this thread, unless it has a timeout."""
        timeout, began = job.options.get("timeout"), time.monotonic()
        if timeout is None or job.tool.is_async:
            value = start(job.name, job.tool.invoke, job.validated)
        else:
            value = _start_on_thread(job, timeout)
        if not is_unfinished(value):
            return value
        from .deadlines import finish_in_time

        return await self.resolve(finish_in_time(job, value, began))


SYNC_DRIVER = Driver()


def complete(steps: Coroutine[Any, Any, _T]) -> _T:
    """Run a coroutine that uses the sync driver, and return its value."""
    try:
        steps.send(None)
    except StopIteration as stop:
        value: _T = stop.value
        return value
    raise AssertionError("a blocking step was suspended")


def _start_on_thread(job: Job, timeout: float) -> Any:
    from .threads import submit

    job.thread = thread = submit(start, job.name, job.tool.invoke, job.validated)
    try:
        return thread.result(timeout)
    except TimeoutError:
        pass  # A tool's own TimeoutError has been wrapped by `start`, so this one is ours.
    finally:
        abandon(job, thread)
    raise job.timeout_error()
