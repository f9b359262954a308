"""The command line: the only place that prints or exits."""

import argparse
import io
import os
import sys
from importlib import import_module

from ..model.version import VERSION
from ..settings import UsageError

_COMMANDS = {
    "init": "find likely sources, and write the settings and the hook entry",
    "generate": "write the generated package",
    "check": "report problems in the tools, and output that is out of date",
    "list": "show each tool and its cost, and what was left out",
    "explain": "say what a diagnostic's code means",
    "call": "call one tool",
    "verify": "import the tools, and compare their live schemas with the frozen ones",
    "diff": "find the changes that break an earlier contract",
    "serve": "serve the tools over MCP",
}


def main(argv: list[str] | None = None) -> int:
    """Exit 0 is clean, 1 is findings or stale output, and 2 is bad usage or settings."""
    words = sys.argv[1:] if argv is None else argv
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    try:
        return _run(words)
    except UsageError as problem:
        print(f"toolfreeze: error: {problem}", file=sys.stderr)
        return 2
    except SystemExit as stop:
        return stop.code if isinstance(stop.code, int) else 1
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1


def _run(words: list[str]) -> int:
    # Only the chosen command is imported, or even given a parser.
    if not words or words[0] not in _COMMANDS:
        parser = argparse.ArgumentParser(
            "toolfreeze", description="Freeze Python functions into tools for language models."
        )
        parser.add_argument("--version", action="version", version=f"toolfreeze {VERSION}")
        commands = parser.add_subparsers(metavar="COMMAND", required=True)
        for name, summary in _COMMANDS.items():
            commands.add_parser(name, help=summary)
        parser.parse_args(words)
        parser.error("the command comes first")
    command = import_module(f"{__name__}.{words[0]}")
    parser = argparse.ArgumentParser(f"toolfreeze {words[0]}", description=_COMMANDS[words[0]])
    parser.add_argument("--config", metavar="FILE", help="in place of the nearest pyproject.toml")
    command.configure(parser)
    status: int = command.run(parser.parse_intermixed_args(words[1:]))
    return status
