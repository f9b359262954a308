"""The command line: the only place that prints or exits.

To add a command, give it a line in `_COMMANDS` and a module of the same name, with
`configure(parser)` and `run(arguments) -> int`.
"""

import argparse
import io
import os
import sys
from importlib import import_module

from ..model.version import VERSION

_COMMANDS = {
    "init": "find likely sources, and write the settings and the hook entry",
    "generate": "write the generated package",
    "check": "report problems in the tools, and output that is out of date",
    "list": "show each tool and its cost, and what was left out",
    "explain": "say what a diagnostic's code means",
    "call": "call one tool",
    "verify": "compare the frozen tools with their framework, server or functions",
    "record": "import the project once, and write down what source cannot tell",
    "diff": "find the changes that break an earlier contract",
    "serve": "serve the tools over MCP",
    "front": "run a stdio MCP server behind a front that lists its tools at once",
}


def main(argv: list[str] | None = None) -> int:
    """Exit 0 is clean, 1 is findings or stale output, and 2 is bad usage or settings."""
    words = sys.argv[1:] if argv is None else argv
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    try:
        return _run(words)
    except SystemExit as stop:
        return stop.code if isinstance(stop.code, int) else 1
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    except Exception as problem:
        # Imported late, since loading the settings module would slow the start of `front`.
        from ..settings import UsageError

        if isinstance(problem, ModuleNotFoundError) and _was_raised_by_us(problem):
            # As after an install with `--no-deps`.
            problem = UsageError(
                f"this command needs {problem.name}: install toolfreeze with its dependencies"
            )
        if not isinstance(problem, UsageError):
            raise
        print(f"toolfreeze: error: {problem}", file=sys.stderr)
        return 2


def _was_raised_by_us(problem: Exception) -> bool:
    """Tell our own errors from those of the user's code, which `serve` runs in this process."""
    from traceback import walk_tb

    modules = (frame.f_globals.get("__name__", "") for frame, _ in walk_tb(problem.__traceback__))
    return {each.partition(".")[0] for each in modules} <= {"toolfreeze", *sys.stdlib_module_names}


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
    name, *options = words
    module = import_module(f"{__name__}.{name}")
    parser = argparse.ArgumentParser(
        f"toolfreeze {name}",
        description=_COMMANDS[name],
        # With no width given, argparse imports shutil and three compression libraries to find one.
        formatter_class=lambda prog: argparse.HelpFormatter(prog, width=80),
    )
    if name != "front":
        parser.add_argument(
            "--config", metavar="FILE", help="in place of the nearest pyproject.toml"
        )
    module.configure(parser)
    parser.set_defaults(words=words)
    if name in ("front", "verify"):
        # A server's command. argparse would drop a second `--`, and take its words for our own.
        end = options.index("--") if "--" in options else len(options)
        parser.set_defaults(command=options[end + 1 :])
        del options[end:]
    status: int = module.run(parser.parse_intermixed_args(options))
    return status
