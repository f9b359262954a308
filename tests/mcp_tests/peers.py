"""Servers written with the official SDK and with FastMCP, for our client to talk to.

As a script: `peers.py KIND stdio`, or `peers.py KIND http|sse DESCRIPTOR` on a listening socket.
"""

import asyncio
import contextlib
import itertools
import os
import socket
import sys
import threading
import time
from pathlib import Path

import uvicorn
from pydantic import BaseModel
from starlette.datastructures import Headers
from starlette.responses import PlainTextResponse

PICTURE = b"\x89PNG\r\n\x1a\n" + bytes(range(256)) * 6000


class Point(BaseModel):
    x: int
    y: int


def build(kind):
    if kind == "fastmcp":
        from fastmcp import FastMCP
        from fastmcp.exceptions import ToolError
        from fastmcp.utilities.types import Image

        server = FastMCP("peer", list_page_size=3)
    else:
        from mcp.server.mcpserver import Image, MCPServer
        from mcp.server.mcpserver.exceptions import ToolError

        server = MCPServer("peer", log_level="CRITICAL")
    counter = itertools.count(1)

    @server.tool(annotations={"readOnlyHint": True})
    def add(a: int, b: int = 10) -> int:
        """Add two numbers."""
        return a + b

    @server.tool()
    def mirror(point: Point) -> Point:
        """Swap the coordinates."""
        return Point(x=point.y, y=point.x)

    @server.tool()
    def count() -> int:
        """How many times this process has been asked."""
        return next(counter)

    @server.tool()
    def fail(message: str) -> str:
        """Fail with a message."""
        raise ToolError(message)

    @server.tool()
    def picture() -> Image:
        """A picture of more than a megabyte."""
        return Image(data=PICTURE, format="png")

    @server.tool()
    def pid() -> int:
        """The server's process id."""
        return os.getpid()

    @server.tool()
    async def wait(log: str, seconds: float) -> str:
        """Note the call in a file, and then take a while."""
        with Path(log).open("a") as file:
            file.write("ran\n")
        await asyncio.sleep(seconds)
        return "done"

    return server


def app(kind, transport="http"):
    server = build(kind)
    if kind == "fastmcp":
        return server.http_app(transport=transport)
    return server.sse_app() if transport == "sse" else server.streamable_http_app()


def guarded(inner, check):
    """`inner`, behind `check(scope, headers)`, which may answer in its place."""

    async def outer(scope, receive, send):
        response = check(scope, Headers(scope=scope)) if scope["type"] == "http" else None
        await (response or inner)(scope, receive, send)

    return outer


def handshake_only(inner):
    """`inner` as a server from before 2026 would be, which knows nothing of that revision."""

    def check(scope, headers):
        if headers.get("mcp-protocol-version", "") >= "2026":
            return PlainTextResponse("unsupported protocol version", 400)

    return guarded(inner, check)


def listener():
    sock = socket.create_server(("127.0.0.1", 0))
    sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return sock


def origin(sock):
    return f"http://127.0.0.1:{sock.getsockname()[1]}"


def until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.01)


def running(pid):
    try:
        os.kill(pid, 0)
    except ProcessLookupError:
        return False
    return True


def _uvicorn(application):
    config = uvicorn.Config(application, log_config=None, ws="none", timeout_graceful_shutdown=1)
    return uvicorn.Server(config)


@contextlib.contextmanager
def serving(application, sock=None):
    """Runs an ASGI app on loopback, in a thread, and gives its origin."""
    sock, server = sock or listener(), _uvicorn(application)
    thread = threading.Thread(target=server.run, args=([sock],), daemon=True)
    thread.start()
    try:
        until(lambda: server.started)
        yield origin(sock)
    finally:
        server.should_exit = True
        thread.join()


if __name__ == "__main__":
    kind, transport, *descriptor = sys.argv[1:]
    if transport != "stdio":
        _uvicorn(app(kind, transport)).run([socket.socket(fileno=int(descriptor[0]))])
    elif kind == "fastmcp":
        build(kind).run(show_banner=False, log_level="CRITICAL")
    else:
        build(kind).run()
