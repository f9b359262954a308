"""Compare two versions of the tools, and fail on a change that is unsafe or breaks callers."""

import argparse
import sys

from .. import settings as configuration
from ..schema.diff.changes import compare
from ..settings import UsageError
from . import report, versions
from .diff_report import FORMATS, DiffReport


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--against",
        required=True,
        metavar="OLD",
        help="a git ref, REF:PATH, a folder, a tools.json or a saved tools/list reply",
    )
    parser.add_argument("--to", metavar="NEW", help="the same; by default, today's source")
    parser.add_argument(
        "--allow",
        action="append",
        default=[],
        metavar="TOOL",
        help="accept this tool's breaking and unsafe changes; may be repeated",
    )
    parser.add_argument("--format", choices=FORMATS, default="text")


def run(arguments: argparse.Namespace) -> int:
    settings = configuration.load(arguments.config)
    old = versions.read(arguments.against, settings, is_old=True)
    new = versions.read(arguments.to, settings, is_old=False)
    if not any(each.tools or each.servers or each.declared or each.problems for each in (old, new)):
        raise UsageError("neither version has a tool: `toolfreeze init` says how to mark them")
    if new.accepted is None:
        new = new._replace(accepted=settings.accepted_changes)
    changes = compare(old.closed(), new.closed(), arguments.allow)
    accepted = {name for each in changes if each.reason for name in (each.tool, each.renamed_to)}
    warnings = [
        f"--allow {name}: no tool of that name breaks"
        for name in arguments.allow
        if name not in accepted
    ]
    warnings += [
        f"the {label} version is not read in full: {each.location}: {each.code} {each.message}"
        for label, side in (("old", old), ("new", new))
        for each in side.problems
        if each.severity != "error"
    ]
    warnings += [f"clients refuse this: {e.location}: {e.code} {e.message}" for e in new.refusals]
    if arguments.format != "markdown":
        for each in warnings:
            print(report.printable(f"warning: {each}"), file=sys.stderr)
    print(FORMATS[arguments.format](DiffReport(changes, old, new, warnings, settings.folder)))
    return int(any(each.fails for each in changes))
