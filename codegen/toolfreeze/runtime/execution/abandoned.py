"""Bound the threads that timeouts leave behind, since Python cannot stop a thread."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING, Any

from ..errors import ToolExecutionError

if TYPE_CHECKING:
    from concurrent.futures import Future

    from ..bound_tool import BoundTool

MAX_PER_TOOL = 64
MAX_IN_ALL = 256

# The table and the name of the tool that each thread is running.
_threads: dict[Future[Any], tuple[object, str]] = {}
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_threads.clear)


def add(tool: BoundTool, thread: Future[Any]) -> None:
    """Count a thread against its tool until it ends."""
    _threads[thread] = tool.part.table, tool.own_name
    thread.add_done_callback(lambda done: _threads.pop(done, None))


def check(name: str, tool: BoundTool) -> None:
    """Refuse to start a tool that has left too many threads. One that has left none always runs."""
    running = list(_threads.copy().values())
    count = running.count((tool.part.table, tool.own_name))
    if count >= MAX_PER_TOOL or (count and len(running) >= MAX_IN_ALL):
        raise ToolExecutionError(
            f"{name} did not run: {count} earlier calls to it timed out and are still running"
        )
