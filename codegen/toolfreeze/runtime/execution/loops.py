"""Run awaitables for sync callers.

Each thread keeps one event loop from call to call, because an async client that a tool has used
belongs to the loop it was used on: `asyncio.run` would close it.
"""

import asyncio
import os
import threading
import weakref
from collections.abc import Awaitable
from contextvars import Context, copy_context
from typing import Any

from . import threads

_local = threading.local()
# A forked child shares its parent's selectors. Closing one would break the parent's loop.
_inherited: list[asyncio.AbstractEventLoop] = []


class _Loop:
    """A thread's event loop, closed when the thread ends."""

    def __init__(self) -> None:
        self.pid = os.getpid()
        self.runner = asyncio.Runner(loop_factory=asyncio.new_event_loop)
        weakref.finalize(self, _close, self.runner.get_loop(), self.pid)


def _close(loop: asyncio.AbstractEventLoop, pid: int) -> None:
    if pid != os.getpid():
        _inherited.append(loop)
    elif not loop.is_running():
        loop.close()


def is_running() -> bool:
    """Whether this thread is inside an event loop."""
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        return False
    return True


def wait(awaitable: Awaitable[Any]) -> Any:
    """Block until `awaitable` is done. It runs on this thread, unless a loop is running here."""
    context = copy_context()
    if is_running():
        value, problem = threads.submit(_run, awaitable, context).result()
    else:
        value, problem = _run(awaitable, context)
    take_variables(context)
    if problem is not None:
        raise problem
    return value


def take_variables(context: Context) -> None:
    """Set here what a task has set in its context, so that a call's hooks and tool share it."""
    for variable, latest in context.items():
        variable.set(latest)


def _run(awaitable: Awaitable[Any], context: Context) -> tuple[Any, BaseException | None]:
    loop = getattr(_local, "loop", None)
    if loop is None or loop.pid != os.getpid():
        loop = _local.loop = _Loop()
    try:
        return loop.runner.run(_outcome(awaitable), context=context)
    except BaseException:
        # The loop was interrupted, and its other tasks must not wake up during a later call.
        _local.loop = None
        loop.runner.close()
        raise


async def _outcome(awaitable: Awaitable[Any]) -> tuple[Any, BaseException | None]:
    try:
        return await awaitable, None
    except (Exception, SystemExit) as problem:
        return None, problem
