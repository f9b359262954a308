"""The background event loop that runs every connection, for callers on any thread or loop."""

import asyncio
import os
import threading
from collections.abc import Coroutine
from typing import Any, TypeVar

_T = TypeVar("_T")

# By process, since a fork inherits the loop but not the thread that runs it.
_loops: dict[int, asyncio.AbstractEventLoop] = {}


def run(work: Coroutine[Any, Any, _T]) -> _T:
    """Block until `work` is done. An interrupt cancels it."""
    future = asyncio.run_coroutine_threadsafe(work, loop())
    try:
        return future.result()
    finally:
        future.cancel()


async def arun(work: Coroutine[Any, Any, _T]) -> _T:
    """Await `work` from another loop. Cancelling the caller cancels it."""
    return await asyncio.wrap_future(asyncio.run_coroutine_threadsafe(work, loop()))


def loop() -> asyncio.AbstractEventLoop:
    process = os.getpid()
    if process not in _loops:
        made = asyncio.new_event_loop()
        if _loops.setdefault(process, made) is made:
            threading.Thread(target=made.run_forever, name="toolfreeze-mcp", daemon=True).start()
        else:
            made.close()
    return _loops[process]
