"""Applies or previews the fixes for `check --fix`."""

import argparse
import os
import sys

from ..build import fixes
from ..model.diagnostics import Diagnostic
from ..source.edits import decode_verbatim
from ..source.errors import SourceError
from . import building, report


def run(arguments: argparse.Namespace) -> int:
    """Fix each file, or with `--diff` show how. Return 1 if a fix is left unmade."""
    settings = building.settings_of(arguments, writes=False)
    by_path: dict[str, list[Diagnostic]] = {}
    for each in building.run_build(settings, arguments).diagnostics:
        if each.fix and (each.fix.is_safe or arguments.unsafe_fixes):
            path = os.path.realpath(os.path.join(settings.folder, each.location.path))
            by_path.setdefault(path, []).append(each)
    made = []
    for path, diagnostics in sorted(by_path.items()):
        try:
            file = fixes.fix_file(path, diagnostics)
            if arguments.diff:
                report.say(_diff(file), arguments.format)
            else:
                fixes.save(file)
            made.append(len(diagnostics))
        except (SourceError, OSError) as problem:
            reason = problem.strerror if isinstance(problem, OSError) else problem
            shown = report.printable(os.path.relpath(path))
            print(f"toolfreeze: {shown} was not fixed: {reason}", file=sys.stderr)
    edits = f"{report.counted(sum(made), 'edit')} in {report.counted(len(made), 'file')}"
    if arguments.diff:
        # On stderr, so that stdout is a patch.
        print(f"would make {edits}" if made else "nothing to fix", file=sys.stderr)
        return int(bool(by_path))
    if made:
        report.say(
            f"made {edits}; run `toolfreeze generate` to update the output", arguments.format
        )
    return int(len(made) < len(by_path))


def _diff(file: fixes.FixedFile) -> str:
    old, new = (decode_verbatim(data)[0] for data in (file.old, file.new))
    return report.unified_diff(file.path, old, new)
