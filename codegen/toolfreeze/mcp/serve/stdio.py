"""Serve over this process's standard streams."""

import asyncio
import os
import sys
from contextlib import suppress
from typing import NamedTuple, TextIO, cast

import anyio
from mcp import stdio_server

from ...runtime.toolset import Toolset
from ..front.jsonrpc import read_lines
from ..front.process import in_background
from . import ServerInfo
from .handlers import ToolServer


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
