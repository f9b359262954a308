"""Report problems in the tools, and output that is out of date. It writes no output."""

import argparse
import os

from ..settings import UsageError
from . import building, generate


def configure(parser: argparse.ArgumentParser) -> None:
    generate.add_flags(parser)
    parser.add_argument(
        "--fix", action="store_true", help="apply the safe fixes; with --diff, only show them"
    )
    parser.add_argument(
        "--unsafe-fixes", action="store_true", help="with --fix, apply those to review as well"
    )
    parser.set_defaults(check=True, keep_going=False)


def run(arguments: argparse.Namespace) -> int:
    status = 0
    if arguments.fix or (arguments.unsafe_fixes and arguments.diff):
        from . import fix

        status = fix.run(arguments)
        if arguments.diff:
            return status
    elif arguments.unsafe_fixes:
        raise UsageError("--unsafe-fixes needs --fix to apply the fixes, or --diff to show them")
    # Compare the output only if it exists, and was made from the sources being checked.
    exists = os.path.isdir(building.settings_of(arguments, writes=False).output)
    compares = bool(arguments.out or arguments.staged or (exists and not arguments.paths))
    return generate.run_once(arguments, compares=compares) or status
