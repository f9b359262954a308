"""Run a server as this process's work, and close its lifespan before a signal ends the process."""

import asyncio
import signal
from collections.abc import Awaitable, Callable

from ...runtime.toolset import Toolset
from .lifespan import open_toolset

_SIGNALS = [getattr(signal, n) for n in ("SIGTERM", "SIGINT", "SIGHUP") if hasattr(signal, n)]


def serve_until_signal(
    source: object, serve: Callable[[Toolset, asyncio.Event], Awaitable[None]]
) -> int:
    """Open a `ToolsetSource`, await `serve(toolset, stop)`, and return the exit status.

    A signal sets `stop`. Nothing is raised into the lifespan, so the code after its `yield` runs
    even without a `finally`. A second signal ends the process at once.
    """
    status = 0

    async def main() -> None:
        loop, stop = asyncio.get_running_loop(), asyncio.Event()

        def on_signal(number: int, frame: object) -> None:
            nonlocal status
            status = 128 + number
            restore_defaults()
            loop.call_soon_threadsafe(stop.set)

        def restore_defaults() -> None:
            for number in handled:
                signal.signal(number, signal.SIG_DFL)

        # One that is ignored, as SIGHUP is under nohup, stays so.
        handled = [each for each in _SIGNALS if signal.getsignal(each) != signal.SIG_IGN]
        for number in handled:
            signal.signal(number, on_signal)
        try:
            async with open_toolset(source) as toolset:
                await serve(toolset, stop)
        finally:
            restore_defaults()

    asyncio.run(main())
    return status
