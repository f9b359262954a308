"""Applies or previews the fixes for `check --fix`."""

import argparse
import io
import os
import sys
from typing import TextIO

from ..build import fixes
from ..model.diagnostics import Diagnostic
from ..source.errors import SourceError
from . import building, report


def run(arguments: argparse.Namespace) -> int:
    """Fix each file, or with `--diff` show how. Return 1 if a fix is left unmade."""
    settings = building.settings_of(arguments, writes=False)
    by_path: dict[str, list[Diagnostic]] = {}
    found = building.run_build(settings, arguments).diagnostics
    for each in found:
        if each.fix and (each.fix.is_safe or arguments.unsafe_fixes):
            path = os.path.realpath(os.path.join(settings.folder, each.location.path))
            by_path.setdefault(path, []).append(each)
    made, stream = [], report.stream_for(arguments.format)
    for path, diagnostics in sorted(by_path.items()):
        try:
            file = fixes.fix_file(path, diagnostics)
            if arguments.diff:
                _show_patch(file, stream)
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
        has_unsafe = not by_path and any(each.fix for each in found)
        nothing = "nothing to fix" + " without --unsafe-fixes" * has_unsafe
        print(f"would make {edits}" if made else nothing, file=sys.stderr)
        return int(bool(by_path))
    if made:
        print(f"made {edits}; run `toolfreeze generate` to update the output", file=stream)
    return int(len(made) < len(by_path))


def _show_patch(file: fixes.FixedFile, stream: TextIO) -> None:
    """Write the file's own bytes, since a patch in another encoding would not apply."""
    old, new = (data.decode(errors="surrogateescape") for data in (file.old, file.new))
    patch = report.unified_diff(file.path, old, new)
    if isinstance(stream, io.TextIOWrapper):
        stream.reconfigure(encoding="utf-8", errors="surrogateescape", newline="\n")
    print(patch, file=stream)
