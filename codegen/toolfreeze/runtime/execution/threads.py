"""Worker threads for sync tools.

The standard pool does not fit. A tool that outlives its timeout would hold one of its places for
good and keep the process from exiting, and tools that call tools could fill it and deadlock. So
these threads are daemons, made when none is idle, and gone after a while without work.
"""

from __future__ import annotations

import os
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from contextvars import copy_context
from functools import partial
from queue import SimpleQueue
from threading import Lock, Thread
from typing import Any

_IDLE_SECONDS = 30
_Work = Callable[[], None]


class _Pool:
    """Threads that take work from one queue.

    While there is work in the queue, one thread is waking up to take it, and wakes the next before
    it starts. So a few threads do a burst of quick calls, which costs less than one for each. Work
    waits for other work to end only when the system has no more threads to give.
    """

    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        self._lock = Lock()
        self._queue: deque[_Work] = deque()
        # Each idle thread waits on a lock of its own. The newest is woken, so the rest time out.
        self._idle: list[Lock] = []
        self._is_waking = False

    def start(self, work: _Work) -> None:
        with self._lock:
            self._wake_one()
            self._queue.append(work)

    def _wake_one(self) -> None:
        if self._is_waking:
            return
        if self._idle:
            self._idle.pop().release()
        else:
            Thread(target=self._serve, name="toolfreeze", daemon=True).start()
        self._is_waking = True

    def _serve(self) -> None:
        wake_up = Lock()
        wake_up.acquire()
        while True:
            with self._lock:
                self._is_waking = False
            while self._run_next(wake_up):
                pass
            if not wake_up.acquire(timeout=_IDLE_SECONDS):
                with self._lock:
                    if wake_up in self._idle:
                        return self._idle.remove(wake_up)
                # It was woken just as its time ran out.
                wake_up.acquire(blocking=False)

    def _run_next(self, wake_up: Lock) -> bool:
        """Run one piece of work. If there is none, join the idle threads and return False."""
        with self._lock:
            if not self._queue:
                self._idle.append(wake_up)
                return False
            work = self._queue.popleft()
            if self._queue:
                # If the system has no more threads to give, those that exist do the rest.
                with suppress(RuntimeError):
                    self._wake_one()
        work()
        return True


_pool = _Pool()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_pool.reset)


def submit(function: Callable[..., Any], /, *arguments: Any) -> Future[Any]:
    """Start a call on another thread at once, with the caller's context variables."""
    return _hand_over(_pool.start, function, arguments)


class Worker:
    """One thread of the pool, which runs what it is given in order until it is released."""

    def __init__(self) -> None:
        self._queue: SimpleQueue[_Work | None] = SimpleQueue()
        _pool.start(self._serve)

    def submit(self, function: Callable[..., Any], /, *arguments: Any) -> Future[Any]:
        """Queue a call, to be made with the caller's context variables."""
        return _hand_over(self._queue.put, function, arguments)

    def release(self) -> None:
        """Return the thread to the pool once its queued work is done."""
        self._queue.put(None)

    def _serve(self) -> None:
        while work := self._queue.get():
            work()


def _hand_over(
    start: Callable[[_Work], None], function: Callable[..., Any], arguments: tuple[Any, ...]
) -> Future[Any]:
    future: Future[Any] = Future()
    start(partial(_settle, future, partial(copy_context().run, function, *arguments)))
    return future


def _settle(future: Future[Any], function: Callable[[], Any]) -> None:
    if future.set_running_or_notify_cancel():
        try:
            future.set_result(function())
        except BaseException as problem:
            future.set_exception(problem)
