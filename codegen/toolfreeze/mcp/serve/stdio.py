"""Serve over this process's standard streams."""

import asyncio
import os
import sys
from contextlib import nullcontext, suppress
from typing import NamedTuple, TextIO

import anyio
from mcp import stdio_server

from ...runtime.toolset import Toolset
from ..front.jsonrpc import read_lines
from ..front.process import in_background
from . import ServerInfo
from .handlers import build_server


class Streams(NamedTuple):
    """The two ends of a connection to one client."""

    incoming: TextIO
    outgoing: TextIO

    async def serve(self, toolset: Toolset, info: ServerInfo, stop: asyncio.Event) -> None:
        """Serve until the client disconnects or `stop` is set."""
        incoming = _Incoming(self)
        stopping = asyncio.create_task(stop.wait())
        stopping.add_done_callback(lambda _: incoming.end())
        server = build_server(lambda: nullcontext(toolset), info)
        async with stdio_server(incoming, _Outgoing(self.outgoing, stop)) as (read, write):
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


class _Incoming(anyio.AsyncFile[str]):
    """Lines that can be ended at will. The SDK's own read cannot be interrupted."""

    def __init__(self, streams: Streams) -> None:
        super().__init__(streams.incoming)
        self._loop = asyncio.get_running_loop()
        self._lines = asyncio.Queue[str]()
        in_background(lambda: self._pump(streams))

    async def readline(self) -> str:
        return await self._lines.get()

    def end(self) -> None:
        self._lines.put_nowait("")

    def _pump(self, streams: Streams) -> None:
        def refuse(answer: bytes) -> None:
            # The buffer's lock keeps this apart from a line that the SDK is writing.
            streams.outgoing.buffer.write(answer)
            streams.outgoing.buffer.flush()

        # RuntimeError means that the loop has closed, and so nobody is reading.
        with suppress(RuntimeError):
            with suppress(OSError):
                for line in read_lines(streams.incoming.buffer, refuse):
                    text = line.decode(errors="replace")
                    self._loop.call_soon_threadsafe(self._lines.put_nowait, text)
            self._loop.call_soon_threadsafe(self.end)


class _Outgoing(anyio.AsyncFile[str]):
    """Takes a broken pipe for a disconnect, so that the lifespan closes in the ordinary way."""

    def __init__(self, stream: TextIO, stop: asyncio.Event) -> None:
        super().__init__(stream)
        self._stop = stop

    async def write(self, text: str) -> int:
        try:
            return await super().write(text)
        except OSError:
            self._stop.set()
            return 0

    async def flush(self) -> None:
        """Do nothing, which saves the SDK a thread hop: line buffering has sent the message."""
