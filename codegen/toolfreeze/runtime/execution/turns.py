"""A first-come, first-served lock for each group, which works across threads and event loops."""

import os
from collections import deque
from collections.abc import Hashable
from concurrent.futures import Future
from contextvars import ContextVar
from threading import Lock
from typing import Any, Self

_lock = Lock()
_queues: dict[Hashable, deque["Turn"]] = {}
# The turns of the calls around the current one, outermost first.
_enclosing: ContextVar[tuple["Turn", ...]] = ContextVar("toolfreeze_turns", default=())


def _reset() -> None:
    global _lock
    _lock = Lock()
    _queues.clear()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_reset)


class Turn:
    """A place in a group's queue, for a `with` block. Wait for `ready` inside the block.

    Attributes:
        until: Work that outlives the block, and keeps the turn until it is done.
    """

    def __init__(self, group: Hashable) -> None:
        for outer in _enclosing.get():
            # A call made from inside another would wait for it for ever, so it queues apart.
            if outer._group == group and not outer._has_ended:
                group = outer
        self._group: Hashable = group
        self._has_ended: bool = False
        self.ready = signal()
        self.until: Future[Any] | None = None

    def __enter__(self) -> Self:
        with _lock:
            self._queue = _queues.setdefault(self._group, deque())
            self._queue.append(self)
            if len(self._queue) == 1:
                self.ready.set_result(None)
        self._token = _enclosing.set((*_enclosing.get(), self))
        return self

    def __exit__(self, *_: object) -> None:
        if self.until is None:
            self._end()
        else:
            self.until.add_done_callback(lambda _: self._end())
        _enclosing.reset(self._token)

    def _end(self) -> None:
        with _lock:
            self._has_ended = True
            was_first = self._queue[0] is self
            self._queue.remove(self)
            following = self._queue[0] if self._queue else None
            if following is None:
                _queues.pop(self._group, None)
        if was_first and following:
            following.ready.set_result(None)


def signal() -> Future[Any]:
    """Make a future for others to wait on. A waiter that is cancelled does not cancel it."""
    future: Future[Any] = Future()
    future.set_running_or_notify_cancel()
    return future
