"""Worker threads for sync tools.

The standard pool does not fit. A tool that outlives its timeout would hold one of its places for
good and keep the process from exiting, and tools that call tools could fill it and deadlock. So
these threads are daemons, made when none is idle, and gone after a while without work.
"""

import os
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from contextvars import copy_context
from functools import partial
from queue import Empty, SimpleQueue
from threading import Thread
from typing import Any

_IDLE_SECONDS = 30
# The newest is taken first, so that the rest time out.
_idle: list["Worker"] = []
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_idle.clear)


class Worker:
    """A thread that runs what it is given, in order."""

    def __init__(self) -> None:
        self._queue: SimpleQueue[Callable[[], None]] = SimpleQueue()
        Thread(target=self._serve, name="toolfreeze", daemon=True).start()

    def submit(self, function: Callable[..., Any], /, *arguments: Any) -> Future[Any]:
        """Queue a call, to be made with the caller's context variables."""
        future: Future[Any] = Future()
        self._queue.put(partial(_settle, future, partial(copy_context().run, function, *arguments)))
        return future

    def release(self) -> None:
        """Let others take the thread once its queued work is done."""
        self._queue.put(partial(_idle.append, self))

    def _serve(self) -> None:
        while True:
            try:
                self._queue.get(timeout=_IDLE_SECONDS)()
            except Empty:
                # Unless someone has taken it meanwhile.
                with suppress(ValueError):
                    return _idle.remove(self)


def take() -> Worker:
    """Return a thread that is the caller's alone until it is released."""
    try:
        return _idle.pop()
    except IndexError:
        return Worker()


def submit(function: Callable[..., Any], /, *arguments: Any) -> Future[Any]:
    """Start a call on another thread at once, with the caller's context variables."""
    worker = take()
    future = worker.submit(function, *arguments)
    worker.release()
    return future


def _settle(future: Future[Any], function: Callable[[], Any]) -> None:
    if future.set_running_or_notify_cancel():
        try:
            future.set_result(function())
        except BaseException as problem:
            future.set_exception(problem)
