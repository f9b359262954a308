"""The driver for sync callers, which waits by blocking."""

from __future__ import annotations

import time
from typing import TYPE_CHECKING, Any, TypeVar

from . import blocking

if TYPE_CHECKING:
    from collections.abc import Awaitable, Callable, Coroutine
    from concurrent.futures import Future

    from .driver import Driver
    from .job import Job

_T = TypeVar("_T")


class SyncDriver:
    """Blocks wherever it has to wait, so its coroutines never suspend."""

    has_loop = False

    async def resolve(self, value: Any) -> Any:
        if not hasattr(type(value), "__await__"):
            return value
        from .loops import wait

        return wait(value)

    async def sleep(self, seconds: float) -> None:
        time.sleep(seconds)

    async def wait(self, future: Future[Any]) -> Any:
        return future.result()

    async def on_loop(self, steps: Callable[[Driver], Awaitable[None]]) -> None:
        from .async_driver import AsyncDriver

        await self.resolve(steps(AsyncDriver()))

    async def apart(
        self, steps: Callable[[Driver], Coroutine[Any, Any, None]], overdue: Future[None]
    ) -> Future[None]:
        from concurrent.futures import FIRST_COMPLETED, wait

        from .threads import submit

        ended = submit(complete, steps(self))
        wait([ended, overdue], return_when=FIRST_COMPLETED)
        if not overdue.done():
            ended.result()
        return ended

    async def attempt(self, job: Job) -> Any:
        return blocking.attempt(job)


SYNC_DRIVER = SyncDriver()


def complete(steps: Coroutine[Any, Any, _T]) -> _T:
    """Run a coroutine that uses the sync driver, and return its value."""
    try:
        steps.send(None)
    except StopIteration as stop:
        value: _T = stop.value
        return value
    raise AssertionError("a blocking step was suspended")
