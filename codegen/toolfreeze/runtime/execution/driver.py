"""The interface between the steps of a call and its sync or async caller."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Protocol

if TYPE_CHECKING:
    from asyncio import Task
    from collections.abc import Awaitable, Callable, Coroutine
    from concurrent.futures import Future

    from .job import Job


class Driver(Protocol):
    """Does the waiting for the steps of a call."""

    # Whether the steps run on an event loop.
    has_loop: bool

    async def resolve(self, value: object) -> Any:
        """Return what a hook returned, awaiting it if necessary."""

    async def sleep(self, seconds: float) -> None:
        """Pause between attempts."""

    async def wait(self, future: Future[Any]) -> Any:
        """Wait for another call, and return the future's result."""

    async def on_loop(self, steps: Callable[[Driver], Awaitable[None]]) -> None:
        """Run `steps` in one task, with a driver that has a loop."""

    async def apart(
        self, steps: Callable[[Driver], Coroutine[Any, Any, None]], overdue: Future[None]
    ) -> Future[None] | Task[None]:
        """Start `steps` in a thread or a task, and wait until they end or `overdue` is done."""

    async def attempt(self, job: Job) -> Any:
        """Run the tool once, within its timeout."""
