"""Report problems in the tools, and output that is out of date. It writes no output."""

import argparse
import os

from . import building, generate


def configure(parser: argparse.ArgumentParser) -> None:
    generate.add_flags(parser)
    parser.set_defaults(check=True, keep_going=False)


def run(arguments: argparse.Namespace) -> int:
    # Compare the output only if it exists, and was made from the sources being checked.
    exists = os.path.isdir(building.settings_of(arguments, writes=False).output)
    compares = bool(arguments.out or arguments.staged or (exists and not arguments.paths))
    return generate.run(arguments, compares=compares)
