"""Awaits things for sync callers.

Each thread keeps one event loop from call to call, because an async client that a tool has used
belongs to the loop it was used on: `asyncio.run` would close it.
"""

import asyncio
import os
import threading
import weakref
from collections.abc import Awaitable
from contextvars import copy_context
from types import AsyncGeneratorType
from typing import Any

from . import threads
from .dispatch import drained, is_unfinished
from .text import check_count

_local = threading.local()
# A forked child shares its parent's selectors, and closing one would deafen the parent.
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
    """Blocks until `awaitable` is done. It runs on this thread, unless a loop already does."""
    if is_running():
        return threads.submit(wait, awaitable).result()
    loop = getattr(_local, "loop", None)
    if loop is None or loop.pid != os.getpid():
        loop = _local.loop = _Loop()
    try:
        value, problem = loop.runner.run(_outcome(awaitable), context=copy_context())
    except BaseException:
        # The loop was interrupted, and its other tasks must not wake up during a later call.
        _local.loop = None
        loop.runner.close()
        raise
    if problem is not None:
        raise problem
    return value


async def _outcome(awaitable: Awaitable[Any]) -> tuple[Any, BaseException | None]:
    try:
        return await awaitable, None
    except (Exception, SystemExit) as problem:
        return None, problem


async def finish(value: Any) -> Any:
    """A tool's value, once it has been awaited and any generator has been run to its end."""
    while is_unfinished(value):
        if type(value) is not AsyncGeneratorType:
            value = await value
            continue
        items = []
        try:
            async for item in value:
                items.append(item)
                check_count(items)
        finally:
            await value.aclose()
        return items
    return drained(value)
