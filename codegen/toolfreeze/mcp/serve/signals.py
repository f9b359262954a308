"""Run a server as this process's work, and close its lifespan before a signal ends the process."""

import asyncio
import signal
from collections.abc import Awaitable, Callable

from ...runtime.toolset import Toolset
from .lifespan import open_toolset

_SIGNALS = [getattr(signal, n) for n in ("SIGTERM", "SIGINT", "SIGHUP") if hasattr(signal, n)]
# Seconds that a lifespan which is still opening is given after a signal, before it is cancelled.
_OPENING_GRACE = 1.0


def serve_until_signal(
    source: object, serve: Callable[[Toolset, asyncio.Event], Awaitable[None]]
) -> int:
    """Open a `ToolsetSource`, await `serve(toolset, stop)`, and return the exit status.

    A signal sets `stop`. Nothing is raised at the lifespan's `yield`, so the code after it runs
    even without a `finally`. A second signal ends the process at once.
    """
    status = 0

    async def main() -> None:
        loop, stop = asyncio.get_running_loop(), asyncio.Event()
        task, is_open = asyncio.current_task(), False

        def on_signal(number: int, frame: object) -> None:
            nonlocal status
            status = 128 + number
            restore_defaults()
            loop.call_soon_threadsafe(stop.set)
            loop.call_soon_threadsafe(loop.call_later, _OPENING_GRACE, cancel_opening)

        def cancel_opening() -> None:
            if task and not is_open:
                task.cancel()

        def restore_defaults() -> None:
            for number in handled:
                signal.signal(number, signal.SIG_DFL)

        # One that is ignored, as SIGHUP is under nohup, stays so.
        handled = [each for each in _SIGNALS if signal.getsignal(each) != signal.SIG_IGN]
        for number in handled:
            signal.signal(number, on_signal)
        try:
            async with open_toolset(source) as toolset:
                is_open = True
                await serve(toolset, stop)
        except asyncio.CancelledError:
            if not status:
                raise
        finally:
            restore_defaults()

    asyncio.run(main())
    return status
