"""Pipes are read and written on threads, since Windows cannot wait on several at once."""

from __future__ import annotations

import os
import select
import sys
from queue import SimpleQueue
from threading import Thread

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable


def in_background(work: Callable[[], None]) -> Thread:
    """Start a thread that does not keep the process alive."""
    thread = Thread(target=work, daemon=True)
    thread.start()
    return thread


def write_all(descriptor: int, data: bytes) -> bool:
    """Write all of the data. Return False if the reader has gone."""
    rest = memoryview(data)
    try:
        while rest:
            rest = rest[os.write(descriptor, rest) :]
    except OSError:
        return False
    return True


def _has_room(descriptor: int, size: int) -> bool:
    """Tell whether writing this many bytes is sure not to block. Windows cannot say."""
    if sys.platform == "win32" or size > select.PIPE_BUF:
        return False
    try:
        return bool(select.select([], [descriptor], [], 0)[1])
    except (OSError, ValueError):
        return False


class PipeWriter:
    """Queues lines for a pipe, so that a peer that is not reading blocks nothing else."""

    def __init__(self) -> None:
        self._lines: SimpleQueue[bytes | None] = SimpleQueue()
        self._descriptor = -1
        # Each count is changed by one thread only. They are equal while the writing thread is idle.
        self._queued = self._written = 0

    @property
    def backlog(self) -> int:
        """The number of lines not yet written."""
        return self._lines.qsize()

    def write(self, line: bytes) -> None:
        """Write a line at once if that cannot block, which saves waking a thread, or queue it."""
        is_idle = self._queued == self._written
        if is_idle and _has_room(self._descriptor, len(line)) and write_all(self._descriptor, line):
            return
        self._queued += 1
        self._lines.put(line)

    def close(self) -> None:
        self._queued += 1
        self._lines.put(None)

    def start(self, descriptor: int, on_end: Callable[[], None]) -> Thread:
        """Start writing. `on_end` is called after the last line, or when the reader has gone."""
        self._descriptor = descriptor

        def work() -> None:
            lines = iter(self._lines.get, None)
            for line in lines:
                if not write_all(descriptor, line):
                    break
                self._written += 1
            on_end()
            for _ in lines:
                pass

        return in_background(work)
