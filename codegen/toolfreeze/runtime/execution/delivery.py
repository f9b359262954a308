"""Deliver a call's progress to `on_progress`: in order, while the tool runs, and never after."""

from __future__ import annotations

from collections import deque
from threading import RLock, get_ident
from typing import TYPE_CHECKING, Any

from ..logs import log_callback_failure

if TYPE_CHECKING:
    import asyncio
    from collections.abc import Awaitable

    from ..hooks import OnProgress
    from ..progress import ProgressUpdate


class BlockingDelivery:
    """For a sync caller: runs the callback on the thread that reports."""

    def __init__(self, callback: OnProgress) -> None:
        self._callback = callback
        self._lock = RLock()
        self._closed = False

    def send(self, update: ProgressUpdate) -> None:
        """Deliver one update."""
        with self._lock:
            if not self._closed and (pending := _start(self._callback, update)):
                from .loops import wait

                wait(_finish(pending, update))

    async def flush(self) -> None:
        """Wait for the updates that have been sent."""

    def close(self) -> None:
        """Drop any later update, such as one from a tool that has timed out."""
        self._closed = True


class LoopDelivery:
    """For an async caller: runs the callback on its loop, and never makes the tool wait."""

    def __init__(self, callback: OnProgress) -> None:
        import asyncio

        self._callback = callback
        self._loop = asyncio.get_running_loop()
        self._loop_thread = get_ident()
        self._queue: deque[ProgressUpdate] = deque()
        self._task: asyncio.Task[None] | None = None
        self._closed = False

    def send(self, update: ProgressUpdate) -> None:
        """Deliver one update. Any thread may call this."""
        if self._closed:
            return
        self._queue.append(update)
        if get_ident() == self._loop_thread:
            self._deliver()
        elif not self._loop.is_closed():
            self._loop.call_soon_threadsafe(self._deliver)

    async def flush(self) -> None:
        """Wait for the updates that have been sent, and take no more."""
        self._closed = True
        self._deliver()
        while self._task is not None:
            await self._task

    def close(self) -> None:
        """Drop what has not been delivered."""
        self._closed = True
        self._queue.clear()
        if self._task is not None:
            self._task.cancel()

    def _deliver(self) -> None:
        while self._queue and self._task is None:
            update = self._queue.popleft()
            if pending := _start(self._callback, update):
                self._task = self._loop.create_task(self._continue_after(pending, update))

    async def _continue_after(self, pending: Awaitable[object], update: ProgressUpdate) -> None:
        await _finish(pending, update)
        self._task = None
        self._deliver()


def _start(callback: OnProgress, update: ProgressUpdate) -> Awaitable[object] | None:
    """Call back, and return what is left to await. A listener's failure is not the tool's."""
    try:
        value: Any = callback(update)
    except Exception as problem:
        log_callback_failure(update.name, update.call_id, "on_progress", problem)
        return None
    return value if hasattr(type(value), "__await__") else None


async def _finish(pending: Awaitable[object], update: ProgressUpdate) -> None:
    try:
        await pending
    except Exception as problem:
        log_callback_failure(update.name, update.call_id, "on_progress", problem)
