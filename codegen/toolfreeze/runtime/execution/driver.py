"""Do the waiting for the steps of a call. This driver blocks, and `async_driver` has the other."""

from __future__ import annotations

import time
from typing import TYPE_CHECKING, Any, TypeVar

from .invocation import is_unfinished, start
from .overlap import abandon

if TYPE_CHECKING:
    from asyncio import Task
    from collections.abc import Callable, Coroutine
    from concurrent.futures import Future

    from .job import Job

_T = TypeVar("_T")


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
        """Pause between attempts."""
        time.sleep(seconds)

    async def wait(self, future: Future[Any]) -> Any:
        """Wait for another call, and return the future's result."""
        return future.result()

    async def apart(
        self, steps: Callable[[Driver], Coroutine[Any, Any, None]], overdue: Future[None]
    ) -> Future[None] | Task[None]:
        """Start `steps` in a thread or a task, and wait until they end or `overdue` is done."""
        from concurrent.futures import FIRST_COMPLETED, wait

        from .threads import submit

        ended = submit(complete, steps(self))
        wait([ended, overdue], return_when=FIRST_COMPLETED)
        if not overdue.done():
            ended.result()
        return ended

    async def attempt(self, job: Job) -> Any:
        """Run the tool once. A sync tool runs on this thread, unless it has a timeout."""
        tool = job.tool
        timeout = tool.options.get("timeout")
        began = time.monotonic()
        if timeout is None or tool.is_async:
            value = start(job.name, tool.invoke, job.validated)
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
