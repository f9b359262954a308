"""Serve the tools to MCP clients, over stdio or streamable HTTP."""

import argparse
import asyncio
import logging
import os
import signal
import socket
import sys

from .. import settings as configuration
from ..mcp.asgi import TOKEN_VARIABLE, asgi_app, is_loopback
from ..mcp.errors import require_sdk
from ..runtime.toolset import Toolset
from ..settings import UsageError
from .loading import load_toolset

_HOST, _PORT = "127.0.0.1", 8000
# Seconds that calls under way are given to finish, once the server is told to stop.
_SHUTDOWN_TIMEOUT = 10


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--toolset",
        metavar="MODULE:ATTR",
        help="a Toolset that the app has bound, in place of the generated one",
    )
    parser.add_argument("--http", action="store_true", help="serve at /mcp, in place of stdio")
    parser.add_argument(
        "--host",
        help=f"the address to bind (default {_HOST}); beyond loopback, set {TOKEN_VARIABLE}",
    )
    parser.add_argument("--port", type=int, help=f"the port (default {_PORT}); 0 takes a free one")


def run(arguments: argparse.Namespace) -> int:
    try:
        require_sdk()
    except ImportError as problem:
        raise UsageError(str(problem)) from None
    if arguments.http:
        _serve_http(arguments)
    elif arguments.host is not None or arguments.port is not None:
        raise UsageError("--host and --port need --http")
    else:
        _serve_stdio(arguments)
    return 0


def _load(arguments: argparse.Namespace) -> tuple[Toolset, str]:
    """The tools, and the server's name."""
    settings = configuration.load(arguments.config)
    toolset = load_toolset(settings, arguments.toolset)
    # Shows each failed tool's traceback, unless the app has just set up logging of its own.
    logging.basicConfig()
    return toolset, os.path.basename(settings.folder)


def _serve_stdio(arguments: argparse.Namespace) -> None:
    from ..mcp import stdio

    streams = stdio.claim_streams()
    # A KeyboardInterrupt would wait for the thread that is reading stdin.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    asyncio.run(stdio.serve(*_load(arguments), *streams))


def _serve_http(arguments: argparse.Namespace) -> None:
    import uvicorn

    host = _HOST if arguments.host is None else arguments.host
    port = _PORT if arguments.port is None else arguments.port
    if not (is_loopback(host) or os.environ.get(TOKEN_VARIABLE)):
        raise UsageError(f"{host!r} is not loopback: set {TOKEN_VARIABLE} to a bearer token first")
    toolset, name = _load(arguments)
    family, shown = (socket.AF_INET6, f"[{host}]") if ":" in host else (socket.AF_INET, host)
    try:
        app = asgi_app(toolset, name=name)
        listener = socket.create_server((host, port), family=family)
    except (OSError, OverflowError, ValueError) as problem:
        raise UsageError(f"cannot serve on {shown}:{port}: {problem}") from None
    # Accepted connections inherit this. asyncio sets it only on sockets that it made itself.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    url = f"http://{shown}:{listener.getsockname()[1]}/mcp"
    print(f"serving {len(toolset)} tools at {url}", file=sys.stderr, flush=True)
    config = uvicorn.Config(
        app, log_config=None, ws="none", timeout_graceful_shutdown=_SHUTDOWN_TIMEOUT
    )
    uvicorn.Server(config).run([listener])
