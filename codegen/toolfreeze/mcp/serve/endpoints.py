"""What `toolfreeze serve` runs: the server on this process's stdio or a socket, until a signal."""

import asyncio
import os
import signal
import socket
import sys
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import NamedTuple, TextIO, cast

import anyio
import uvicorn
from mcp import stdio_server

from ...runtime.toolset import Toolset
from ..front.jsonrpc import read_lines
from ..front.process import STOP_SIGNALS, in_background
from . import ServerInfo
from .asgi import TOKEN_VARIABLE, asgi_app, fixed_token, is_loopback
from .handlers import ToolServer, open_toolset

# Seconds that a lifespan which is still opening is given after a signal, before it is cancelled.
_OPENING_GRACE = 1.0
# Seconds that HTTP calls under way are given to finish, once the server is told to stop.
_SHUTDOWN_TIMEOUT = 10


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
        handled = [each for each in STOP_SIGNALS if signal.getsignal(each) != signal.SIG_IGN]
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


class Streams(NamedTuple):
    """The two ends of a connection to one client."""

    incoming: TextIO
    outgoing: TextIO

    async def serve(self, toolset: Toolset, info: ServerInfo, stop: asyncio.Event) -> None:
        """Serve until the client disconnects or `stop` is set."""
        pipes, server = _Pipes(self, stop), ToolServer(toolset, info)
        async with stdio_server(pipes, pipes) as (read, write):
            await server.run(read, write, server.create_initialization_options())


def claim_streams() -> Streams:
    """Reserve stdin and stdout for the protocol. Other code reads EOF and prints to stderr.

    The SDK does this only while it serves, which leaves out importing the app, and its exit.
    """
    incoming = os.fdopen(os.dup(0), encoding="utf-8")
    outgoing = os.fdopen(os.dup(1), "w", buffering=1, encoding="utf-8", newline="\n")
    with open(os.devnull) as nothing:
        os.dup2(nothing.fileno(), 0)
    os.dup2(2, 1)
    sys.stdout = sys.stderr
    return Streams(incoming, outgoing)


class _Pipes(anyio.AsyncFile[str]):
    """Both streams, for the SDK. Its own read cannot be interrupted, and has no limit."""

    def __init__(self, streams: Streams, stop: asyncio.Event) -> None:
        super().__init__(streams.outgoing)
        self._stop = stop
        self._lines = asyncio.Queue[bytes]()
        self._stopping = asyncio.create_task(stop.wait())
        self._stopping.add_done_callback(lambda _: self._lines.put_nowait(b""))
        # The thread keeps the stream, which must not be collected while its buffer is being read.
        in_background(self._pump, streams.incoming, asyncio.get_running_loop())

    async def readline(self) -> str:
        return (await self._lines.get()).decode(errors="replace")

    async def write(self, text: str) -> int:
        try:
            return await super().write(text)
        except OSError:
            # A broken pipe is a disconnect, after which the lifespan closes in the ordinary way.
            self._stop.set()
            return 0

    async def flush(self) -> None:
        """Do nothing, which saves the SDK a thread hop: line buffering has sent the message."""

    def _pump(self, incoming: TextIO, loop: asyncio.AbstractEventLoop) -> None:
        # RuntimeError means that the loop has closed, and so nobody is reading.
        with suppress(RuntimeError):
            with suppress(OSError):
                for line in read_lines(incoming.buffer, self._refuse):
                    loop.call_soon_threadsafe(self._lines.put_nowait, line)
            loop.call_soon_threadsafe(self._lines.put_nowait, b"")

    def _refuse(self, answer: bytes) -> None:
        # The buffer's lock keeps this apart from a line that the SDK is writing.
        buffer = cast(TextIO, self.wrapped).buffer
        buffer.write(answer)
        buffer.flush()


class Listener:
    """A bound socket. Raises ValueError if the address cannot, or must not, be served.

    Attributes:
        url: Where clients reach the server.
    """

    def __init__(self, host: str, port: int) -> None:
        if not (fixed_token(None) or is_loopback(host)):
            raise ValueError(
                f"{host!r} is not loopback: set {TOKEN_VARIABLE} to a bearer token first"
            )
        family, shown = (socket.AF_INET6, f"[{host}]") if ":" in host else (socket.AF_INET, host)
        try:
            self._socket = socket.create_server((host, port), family=family)
        except (OSError, OverflowError, ValueError) as problem:
            raise ValueError(f"cannot serve on {shown}:{port}: {problem}") from None
        # Accepted connections inherit this. asyncio sets it only on sockets that it made itself.
        self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.url = f"http://{shown}:{self._socket.getsockname()[1]}/mcp"

    async def serve(self, toolset: Toolset, info: ServerInfo, stop: asyncio.Event) -> None:
        """Serve until `stop` is set, or uvicorn itself gets a signal."""
        config = uvicorn.Config(
            asgi_app(toolset, **info._asdict()),
            lifespan="on",
            log_config=None,
            ws="none",
            timeout_graceful_shutdown=_SHUTDOWN_TIMEOUT,
        )
        server = uvicorn.Server(config)
        stopping = asyncio.create_task(stop.wait())
        stopping.add_done_callback(lambda _: setattr(server, "should_exit", True))
        await server.serve([self._socket])
