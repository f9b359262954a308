"""Make calls take turns for the objects that they share, across threads and event loops."""

from __future__ import annotations

import os
from collections import deque
from concurrent.futures import Future
from contextlib import contextmanager
from contextvars import ContextVar
from threading import Lock
from time import monotonic
from typing import TYPE_CHECKING, Any
from weakref import WeakValueDictionary

if TYPE_CHECKING:
    from collections.abc import Collection, Hashable, Iterator


class Turn:
    """A place in the queue of each of some objects. `ready` is done once it heads them all."""

    __slots__ = ("keys", "ready", "turns")

    def __init__(self, turns: Turns, keys: Collection[int]) -> None:
        self.turns = turns
        self.keys = keys
        self.ready = signal()

    def end(self) -> None:
        """Leave the queues, whether or not the turn has come. A second call does nothing."""
        self.turns.remove(self)


class Turns:
    """The queues of one group of calls, by the id of the object that each is for.

    A call joins all its queues in one step, so two calls never wait for each other.
    """

    def __init__(self) -> None:
        self._lock = Lock()
        self._queues: dict[int, deque[Turn]] = {}
        self._timed_out: list[tuple[float, str, Collection[int], Future[Any]]] = []

    def take(self, keys: Collection[int]) -> Turn:
        """Join the queues of the objects that have these ids."""
        turn = Turn(self, keys)
        with self._lock:
            for key in keys:
                self._queues.setdefault(key, deque()).append(turn)
            is_first = self._is_first(turn)
        if is_first:
            turn.ready.set_result(None)
        return turn

    def remove(self, turn: Turn) -> None:
        """Take `turn` out of its queues, and start those that were waiting only for it."""
        promoted: dict[Turn, None] = {}
        with self._lock:
            keys, turn.keys = turn.keys, ()
            for key in keys:
                queue = self._queues[key]
                was_first = queue[0] is turn
                queue.remove(turn)
                if not queue:
                    del self._queues[key]
                elif was_first:
                    promoted[queue[0]] = None
            ready = [each for each in promoted if self._is_first(each)]
        for each in ready:
            each.ready.set_result(None)

    def _is_first(self, turn: Turn) -> bool:
        return all(self._queues[key][0] is turn for key in turn.keys)

    def note_timeout(self, name: str, keys: Collection[int], thread: Future[Any]) -> None:
        """Record that the tool `name` still uses these objects, though its turn is over."""
        with self._lock:
            running = [each for each in self._timed_out if not each[-1].done()]
            self._timed_out = [*running, (monotonic(), name, keys, thread)]

    def blocker(self, keys: Collection[int], since: float) -> str | None:
        """Name a tool that has timed out since that time, and still uses one of these objects."""
        for noted, name, used, thread in self._timed_out:
            if noted >= since and not thread.done() and any(key in used for key in keys):
                return name
        return None


def signal() -> Future[Any]:
    """Make a future for others to wait on. A waiter that is cancelled does not cancel it."""
    future: Future[Any] = Future()
    future.set_running_or_notify_cancel()
    return future


class _Groups:
    """The Turns of each group that has a call in progress."""

    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        self.lock = Lock()
        self.turns: WeakValueDictionary[Hashable, Turns] = WeakValueDictionary()


_groups = _Groups()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_groups.reset)
# The turns that the calls around the current one hold, outermost first.
_held: ContextVar[tuple[Turn, ...]] = ContextVar("toolfreeze_turns", default=())


def of_group(group: Hashable) -> Turns:
    """Return the Turns that calls with an equal `group` share."""
    with _groups.lock:
        turns = _groups.turns.setdefault(group, Turns())
        for outer in _held.get():
            # A call made from inside another would wait for it for ever, so it queues apart.
            if outer.turns is turns and outer.keys:
                turns = _groups.turns.setdefault(outer, Turns())
        return turns


@contextmanager
def holding(turn: Turn) -> Iterator[None]:
    """Mark the calls that are made inside this block as part of `turn`."""
    token = _held.set((*_held.get(), turn))
    try:
        yield
    finally:
        _held.reset(token)
