"""Run a stdio MCP server behind a front that answers its greeting and listings from a recording."""

import argparse
import os
import sys

from ..mcp.front.loop import run_front
from ..mcp.front.recording import Recording
from ..model.atomic_io import user_cache


def configure(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s [-h] [--lazy] -- COMMAND..."
    parser.add_argument(
        "--lazy", action="store_true", help="start the server at the first request that needs it"
    )


def run(arguments: argparse.Namespace) -> int:
    if not arguments.command or not arguments.command[0]:
        from ..settings import UsageError

        raise UsageError("give the server's command after --: toolfreeze front -- python server.py")
    folder = user_cache("front")
    recording = Recording(folder, arguments.command, os.getcwd(), dict(os.environ), _warn)
    return run_front(arguments.command, recording, lazy=arguments.lazy, warn=_warn)


def _warn(text: str) -> None:
    print(f"toolfreeze front: {text}", file=sys.stderr, flush=True)
