"""Call one tool, and print what a model would be told."""

import argparse
import sys

from .. import settings as configuration
from ..runtime.failures import describe
from ..runtime.toolset import adopt
from .loading import load_toolset


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("name", metavar="NAME")
    parser.add_argument(
        "json", nargs="?", default="", metavar="JSON", help="its arguments; - reads stdin"
    )
    parser.add_argument("--toolset", metavar="MODULE:ATTR", help="a Toolset that the app has bound")
    parser.add_argument("--yes", action="store_true", help="confirm a tool that requires it")


def run(arguments: argparse.Namespace) -> int:
    toolset = load_toolset(configuration.load(arguments.config), arguments.toolset)
    text = arguments.json
    if text == "-":
        text = sys.stdin.buffer.read().decode("utf-8-sig", "surrogateescape")
    confirm = (lambda call: True) if arguments.yes else None
    result = adopt(toolset).answer(
        arguments.name, text, call_id="call", confirm=confirm, from_app=True
    )
    if result.pending:
        print(
            f"{arguments.name} requires confirmation, and did not run: pass --yes", file=sys.stderr
        )
    else:
        print(result.text, file=sys.stdout if result.ok else sys.stderr)
        if result.error and (cause := describe(result.error)) not in result.text:
            print(f"not shown to a model: {cause}", file=sys.stderr)
    return int(not result.ok)
