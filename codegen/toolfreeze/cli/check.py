"""Report problems in the tools, and output that is out of date. It writes no output."""

import argparse
import io
import os
import sys

from ..model.diagnostics import Diagnostic
from ..settings import UsageError
from ..source.errors import SourceError
from . import building, generate, report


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
        status = _fix(arguments)
        if arguments.diff:
            return status
    elif arguments.unsafe_fixes:
        raise UsageError("--unsafe-fixes needs --fix to apply the fixes, or --diff to show them")
    # Compare the output only if it exists, and was made from the sources being checked.
    exists = os.path.isdir(building.settings_of(arguments, writes=False).output)
    compares = bool(arguments.out or arguments.staged or (exists and not arguments.paths))
    return generate.run_once(arguments, compares=compares) or status


def _fix(arguments: argparse.Namespace) -> int:
    """Fix each file, or with `--diff` show how. Return 1 if a fix is left unmade."""
    from ..build import fixes

    settings = building.settings_of(arguments, writes=False)
    fixable = [each for each in building.run_build(settings, arguments).diagnostics if each.fix]
    by_path: dict[str, list[Diagnostic]] = {}
    for each in fixable:
        if arguments.unsafe_fixes or (each.fix and each.fix.is_safe):
            path = os.path.realpath(os.path.join(settings.folder, each.location.path))
            by_path.setdefault(path, []).append(each)
    made, stream = [], report.stream_for(arguments.format)
    if arguments.diff and isinstance(stream, io.TextIOWrapper):
        # A patch applies only if it has the file's own bytes.
        stream.reconfigure(encoding="utf-8", errors="surrogateescape", newline="\n")
    for path, diagnostics in sorted(by_path.items()):
        try:
            old, new = fixes.fix_file(path, diagnostics)
            if arguments.diff:
                print(report.unified_diff(path, old, new, "surrogateescape"), file=stream)
            else:
                fixes.save(path, old, new)
            made.append(len(diagnostics))
        except (SourceError, OSError) as problem:
            reason = problem.strerror if isinstance(problem, OSError) else problem
            shown = report.printable(os.path.relpath(path))
            print(f"toolfreeze: {shown} was not fixed: {reason}", file=sys.stderr)
    edits = f"{report.counted(sum(made), 'edit')} in {report.counted(len(made), 'file')}"
    if arguments.diff:
        # On stderr, so that stdout is a patch.
        condition = " without --unsafe-fixes" if fixable and not by_path else ""
        print(f"would make {edits}" if made else f"nothing to fix{condition}", file=sys.stderr)
        return int(bool(by_path))
    if made:
        print(f"made {edits}; run `toolfreeze generate` to update the output", file=stream)
    return int(len(made) < len(by_path))
