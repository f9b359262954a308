"""Worker threads for sync tools.

The standard pool does not fit. A tool that outlives its timeout would hold one of its places for
good and keep the process from exiting, and tools that call tools could fill it and deadlock. So
these threads are daemons, made when none is idle, and gone after a while without work.
"""

import os
from collections.abc import Callable
from concurrent.futures import Future
from contextvars import copy_context
from functools import partial
from queue import Empty, SimpleQueue
from threading import Thread
from typing import Any

_IDLE_SECONDS = 30


class Worker:
    """One thread, which runs what it is given in order until it is released."""

    def __init__(self) -> None:
        self._queue: SimpleQueue[Callable[[], None]] = SimpleQueue()
        Thread(target=self._serve, name="toolfreeze", daemon=True).start()

    def submit(self, function: Callable[..., Any], /, *arguments: Any) -> Future[Any]:
        """Queue a call, to be made with the caller's context variables."""
        future: Future[Any] = Future()
        self._queue.put(partial(_settle, future, partial(copy_context().run, function, *arguments)))
        return future

    def release(self) -> None:
        """Return the thread to the pool once its queued work is done."""
        self._queue.put(partial(_idle.__setitem__, self, True))

    def _serve(self) -> None:
        while True:
            try:
                self._queue.get(timeout=_IDLE_SECONDS)()
            except Empty:
                # Whoever takes a worker out of `_idle` owns it, and that step is atomic.
                if _idle.pop(self, False):
                    return


_idle: dict[Worker, bool] = {}
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_idle.clear)


def lease() -> Worker:
    """Take a thread for exclusive use. The caller must release it."""
    try:
        return _idle.popitem()[0]
    except KeyError:
        return Worker()


def submit(function: Callable[..., Any], /, *arguments: Any) -> Future[Any]:
    """Start a call on another thread at once, with the caller's context variables."""
    worker = lease()
    future = worker.submit(function, *arguments)
    worker.release()
    return future


def _settle(future: Future[Any], function: Callable[[], Any]) -> None:
    if future.set_running_or_notify_cancel():
        try:
            future.set_result(function())
        except BaseException as problem:
            future.set_exception(problem)
