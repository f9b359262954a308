"""Decide which calls overlap, and keep an object from the next call while a thread still uses it.

A call overlaps others if its tool is `thread_safe`, or if the tool is async or `read_only` and
takes no mutable bound value. All the other calls are serial: one at a time, in order.
"""

from __future__ import annotations

import os
from collections.abc import Iterable
from enum import Enum
from types import FunctionType
from typing import TYPE_CHECKING, Any

from ..errors import ToolExecutionError
from .job import Job

if TYPE_CHECKING:
    from asyncio import Task
    from concurrent.futures import Future

# Python cannot stop a thread, so those that timeouts leave behind are bounded.
MAX_PER_TOOL = 64
MAX_IN_ALL = 256

# The classes of these modules are values: two that are equal and print alike are the same.
VALUE_MODULES = frozenset(
    {"datetime", "decimal", "fractions", "ipaddress", "pathlib", "uuid", "zoneinfo"}
)
# These exist to be shared. Two calls that talk through a queue must not wait for each other.
_SYNCHRONIZED_MODULES = frozenset(
    {"_queue", "_thread", "asyncio.locks", "asyncio.queues", "logging", "queue", "re", "threading"}
)
_IMMUTABLE = (str, int, float, complex, bytes, type(None), Enum)


def mutable(values: Iterable[Any]) -> dict[int, object]:
    """Return by id those of `values` that may change, judged by their types alone."""
    found: dict[int, object] = {}
    for value in values:
        # Not `isinstance`, which a proxy would answer for some other object.
        kind = type(value)
        module = str(kind.__module__)
        if issubclass(kind, tuple | frozenset):
            found |= mutable(value)
        elif not (
            issubclass(kind, _IMMUTABLE)
            or module.partition(".")[0] in VALUE_MODULES
            or (module in _SYNCHRONIZED_MODULES and kind.__name__ != "_local")
            or (kind is FunctionType and value.__closure__ is None)
        ):
            found[id(value)] = value
    return found


def objects_of(job: Job) -> dict[int, object]:
    """Return by id the mutable bound values that a loaded call needs to itself."""
    values, part = job.tool.bindings.values(), job.batch.shared_part
    return {} if _is_thread_safe(job) else mutable(map(part, values) if part else values)


def _is_thread_safe(job: Job) -> bool:
    return job.batch.thread_safe or job.tool.options.get("thread_safe", False)


def overlaps(job: Job) -> bool:
    """Whether a loaded call may run beside any other."""
    is_declared = job.is_async or job.tool.options.get("read_only", False)
    return _is_thread_safe(job) or (is_declared and not objects_of(job))


# The threads that run on after their calls were answered or cancelled.
_abandoned: dict[Future[Any] | Task[Any], tuple[object, str, dict[int, object]]] = {}
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_abandoned.clear)


def abandon(job: Job, thread: Future[Any] | Task[Any], *, is_tool: bool = True) -> None:
    """Leave a call's objects to the future of its tool or of its hooks, if that has not ended."""
    if thread.done():
        return
    tool = (job.tool.view.table, job.tool.own_name) if is_tool else None
    _abandoned[thread] = tool, job.name, objects_of(job)
    thread.add_done_callback(lambda done: _abandoned.pop(done, None))


def check_free(job: Job) -> None:
    """Refuse a call whose object is still in use, or whose tool has left too many threads."""
    if not _abandoned:
        return
    running = [each for thread, each in _abandoned.copy().items() if not thread.done()]
    objects = objects_of(job)
    for _, name, used in running:
        if objects.keys() & used.keys():
            raise ToolExecutionError(
                f"{job.name} did not run: an earlier call to {name} timed out or was cancelled, "
                "and is still using an object that both are bound to"
            )
    count = [tool for tool, _, _ in running].count((job.tool.view.table, job.tool.own_name))
    if "timeout" in job.tool.options and (
        count >= MAX_PER_TOOL or (count and len(running) >= MAX_IN_ALL)
    ):
        raise ToolExecutionError(
            f"{job.name} did not run: {count} earlier calls to it timed out and are still running"
        )
