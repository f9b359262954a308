"""Serves over this process's standard streams."""

import os
import sys
from typing import TextIO

import anyio
from mcp import stdio_server

from ..runtime.toolset import Toolset
from .serving import build


class _LineBuffered(anyio.AsyncFile[str]):
    async def flush(self) -> None:
        """Do nothing, which saves the SDK a thread hop: line buffering has sent the message."""


def claim_streams() -> tuple[TextIO, TextIO]:
    """Reserve stdin and stdout for the protocol. Other code reads EOF and prints to stderr.

    The SDK does this only while it serves, which leaves out importing the app, and its exit.
    """
    incoming = os.fdopen(os.dup(0), encoding="utf-8", errors="replace")
    outgoing = os.fdopen(os.dup(1), "w", buffering=1, encoding="utf-8", newline="\n")
    with open(os.devnull) as nothing:
        os.dup2(nothing.fileno(), 0)
    os.dup2(2, 1)
    sys.stdout = sys.stderr
    return incoming, outgoing


async def serve(toolset: Toolset, name: str, incoming: TextIO, outgoing: TextIO) -> None:
    """Serves one client, until it closes its end."""
    server = build(toolset, name)
    async with stdio_server(anyio.wrap_file(incoming), _LineBuffered(outgoing)) as (read, write):
        await server.run(read, write, server.create_initialization_options())
