"""Serve the tools to MCP clients, over stdio or streamable HTTP.

Over stdio, this process is only a front for the generated tools, and must list them in a few
milliseconds. So all that is slow to import is imported where it is used.
"""

from __future__ import annotations

import argparse
import gc
import os
import sys

from .. import settings as configuration
from ..mcp.errors import require_sdk
from ..mcp.front.loop import run_front
from ..mcp.serve import ServerInfo
from ..mcp.serve.early import FrozenAnswers, frozen_definitions
from ..settings import Settings, UsageError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from asyncio import Event

    from ..mcp.serve.endpoints import Listener
    from ..runtime.toolset import Toolset

_HOST, _PORT = "127.0.0.1", 8000
# Not `-m`, which would let a file in the working folder take the place of any module.
_CHILD = "import sys; sys.path[:] = {!r}; from toolfreeze.cli import main; sys.exit(main())"


def configure(parser: argparse.ArgumentParser) -> None:
    # Without this, argparse lays out the whole usage at every launch.
    parser.usage = "%(prog)s [options]"
    parser.add_argument(
        "--toolset",
        metavar="MODULE:ATTR",
        help="in place of the generated tools: a Toolset, or a context manager that yields one, "
        "or a function that returns either",
    )
    parser.add_argument("--name", help="the server's name (default: that of the project's folder)")
    parser.add_argument("--server-version", default="", metavar="VERSION", help="its version")
    parser.add_argument("--instructions", metavar="TEXT", help="guidance for the model")
    parser.add_argument("--http", action="store_true", help="serve at /mcp, in place of stdio")
    parser.add_argument(
        "--host",
        help=f"the address to bind (default {_HOST}); beyond loopback, set TOOLFREEZE_MCP_TOKEN",
    )
    parser.add_argument("--port", type=int, help=f"the port (default {_PORT}); 0 takes a free one")
    parser.add_argument(
        "--no-front",
        action="store_true",
        help="serve stdio from this one process, as for a debugger; the listing comes later",
    )


def run(arguments: argparse.Namespace) -> int:
    try:
        require_sdk()
    except ImportError as problem:
        raise UsageError(str(problem)) from None
    if not arguments.http and (arguments.host is not None or arguments.port is not None):
        raise UsageError("--host and --port need --http")
    settings = configuration.load(arguments.config)
    if not settings.dispatch and arguments.toolset is None:
        raise UsageError(
            "there is nothing to serve: with `dispatch = false`, the generated package holds only "
            "schemas. Run the tools' own server behind `toolfreeze front -- COMMAND`, or remove "
            "that setting and run `toolfreeze generate`"
        )
    name = arguments.name or os.path.basename(settings.folder)
    info = ServerInfo(name, arguments.server_version, arguments.instructions)
    # What `--toolset` offers is known only once its code has run.
    if not (arguments.http or arguments.no_front or arguments.toolset is not None):
        # The listing is long-lived and has no cycles, so collecting garbage in it only delays it.
        gc.disable()
        definitions = frozen_definitions(settings.output)
        gc.freeze()
        gc.enable()
        if definitions is not None:
            child = [sys.executable, "-c", _CHILD.format(sys.path), *arguments.words, "--no-front"]
            return run_front(child, FrozenAnswers(definitions, info), warn=_warn)
    return _serve(arguments, settings, info)


def _serve(arguments: argparse.Namespace, settings: Settings, info: ServerInfo) -> int:
    """Serve from this process, with the SDK."""
    import logging

    from ..mcp.serve.endpoints import Streams, claim_streams, serve_until_signal
    from ..mcp.serve.handlers import NotAToolsetError
    from ..runtime.failures import is_ours
    from .loading import load_attribute

    endpoint = _listen(arguments) if arguments.http else claim_streams()
    source = load_attribute(settings, arguments.toolset)
    # Shows each failed tool's traceback, unless the app has just set up logging of its own.
    logging.basicConfig()

    async def serve(toolset: Toolset, stop: Event) -> None:
        # Over stdio too, this finds a damaged package before a client is greeted.
        offered = sum(tool.missing is None for tool in toolset.describe("mcp"))
        if not isinstance(endpoint, Streams):
            print(f"serving {offered} tools at {endpoint.url}", file=sys.stderr, flush=True)
        _report_left_behind(settings, toolset)
        await endpoint.serve(toolset, info, stop)

    try:
        return serve_until_signal(source, serve)
    except NotAToolsetError as problem:
        raise UsageError(f"{arguments.toolset}: {problem}") from None
    except Exception as problem:
        if not is_ours(problem):
            raise
        raise UsageError(str(problem)) from None


def _listen(arguments: argparse.Namespace) -> Listener:
    from ..mcp.serve.endpoints import Listener

    host = _HOST if arguments.host is None else arguments.host
    try:
        return Listener(host, _PORT if arguments.port is None else arguments.port)
    except ValueError as problem:
        raise UsageError(str(problem)) from None


def _report_left_behind(settings: Settings, toolset: Toolset) -> None:
    """Name what the tools' own servers have beside tools, as far as tools.json shows it."""
    import json

    from ..model.features import SECTIONS

    try:
        with open(os.path.join(settings.output, "tools.json"), "rb") as stream:
            servers = json.load(stream).get("servers", ())
    except (OSError, ValueError):
        return  # `--toolset` needs no generated package.
    served = {toolset.record(name).get("source") for name in toolset}
    lines = ""
    for server in (each for each in servers if served.intersection(each.get("tools", {}).values())):
        parts = [each[key] for section, key in SECTIONS.items() for each in server.get(section, ())]
        if parts := ["its lifespan", *parts] if "lifespan" in server else parts:
            lines += f"  {server['source']}: {', '.join(parts)}\n"
    if lines:
        _warn(
            f"only the tools are served. These parts of their own server are left behind:\n{lines}"
            "To keep them, run that server behind `toolfreeze front -- COMMAND` instead."
        )


def _warn(text: str) -> None:
    print(f"toolfreeze serve: {text}", file=sys.stderr, flush=True)
