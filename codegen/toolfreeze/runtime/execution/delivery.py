"""Deliver a call's progress to `on_progress`: in order, while the tool runs, and never after."""

from collections import deque
from collections.abc import Awaitable, Callable
from threading import RLock, get_ident
from typing import Any

from ..logs import only_watching
from ..progress import ProgressUpdate
from .driver import SYNC_DRIVER, complete


class Delivery:
    """For a sync caller: runs the callback on the thread that reports."""

    def __init__(self, callback: Callable[[ProgressUpdate], Any]) -> None:
        self._callback = callback
        self._lock = RLock()
        self._closed = False

    def send(self, update: ProgressUpdate) -> None:
        """Deliver one update. Any thread may call this."""
        with self._lock, only_watching(update.name, update.call_id, "on_progress"):
            if not self._closed:
                complete(SYNC_DRIVER.resolve(self._callback(update)))

    async def flush(self) -> None:
        """Wait for the updates that have been sent, and take no more."""

    def close(self) -> None:
        """Drop what has not been delivered, and what a tool that has timed out may yet send."""
        self._closed = True


class LoopDelivery(Delivery):
    """For an async caller: runs the callback on its loop, and never makes the tool wait."""

    def __init__(self, callback: Callable[[ProgressUpdate], Any]) -> None:
        import asyncio

        super().__init__(callback)
        self._loop, self._loop_thread = asyncio.get_running_loop(), get_ident()
        self._queue: deque[ProgressUpdate] = deque()
        self._task: asyncio.Task[None] | None = None

    def send(self, update: ProgressUpdate) -> None:
        if self._closed:
            return
        self._queue.append(update)
        if get_ident() == self._loop_thread:
            self._deliver()
        elif not self._loop.is_closed():
            self._loop.call_soon_threadsafe(self._deliver)

    async def flush(self) -> None:
        self._closed = True
        self._deliver()
        while self._task is not None:
            await self._task

    def close(self) -> None:
        self._closed = True
        self._queue.clear()
        if self._task is not None:
            self._task.cancel()

    def _deliver(self) -> None:
        while self._queue and self._task is None:
            update = self._queue.popleft()
            with only_watching(update.name, update.call_id, "on_progress"):
                if hasattr(type(pending := self._callback(update)), "__await__"):
                    self._task = self._loop.create_task(self._continue_after(pending, update))

    async def _continue_after(self, pending: Awaitable[object], update: ProgressUpdate) -> None:
        with only_watching(update.name, update.call_id, "on_progress"):
            await pending
        self._task = None
        self._deliver()
