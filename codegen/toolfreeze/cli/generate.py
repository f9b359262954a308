"""Write the generated package, or say how it is out of date."""

import argparse
import json
import os
from functools import partial

from ..build.pipeline import Build
from ..emit import output
from ..emit.needs import needs_summary
from ..emit.output import FileChange
from ..model import facts
from ..settings import Settings
from . import building, report

_MAX_NAMED = 8
_INDEX = "dispatch/__init__.json"


def add_flags(parser: argparse.ArgumentParser) -> None:
    building.add_flags(parser)
    parser.add_argument("--diff", action="store_true", help="only show what would change")
    parser.add_argument("--staged", action="store_true", help="fail until the output is staged")
    parser.add_argument("--format", choices=report.FORMATS, default="full")


def configure(parser: argparse.ArgumentParser) -> None:
    add_flags(parser)
    parser.add_argument("--check", action="store_true", help="write nothing, and fail if stale")
    parser.add_argument(
        "--keep-going", action="store_true", help="write the tools that pass, in spite of errors"
    )
    parser.add_argument("--watch", action="store_true", help="generate again after each change")


def run(arguments: argparse.Namespace) -> int:
    if not arguments.watch:
        return run_once(arguments)
    from .watch import watch

    watch(arguments, lambda: run_once(arguments))
    return 0


def run_once(arguments: argparse.Namespace, *, compares: bool = True) -> int:
    settings = building.settings_of(arguments, writes=compares)
    build = building.run_build(settings, arguments)
    report.show(build.diagnostics, arguments.format, settings.folder)
    say = partial(print, file=report.stream_for(arguments.format))
    tally = report.tally(build.diagnostics)
    is_dry = arguments.check or arguments.diff
    if not compares or (build.failed and not arguments.keep_going):
        say(f"{tally or 'no problems'}{'' if is_dry else '; nothing was written'}")
        return int(build.failed)
    changes = output.changes(settings.output, build.files, are_written=build.is_read_back)
    for path, old, new in changes if arguments.diff else ():
        say(report.unified_diff(os.path.join(settings.output, path), old, new, "replace"))
    if not is_dry:
        output.write(settings.output, changes)
    say("; ".join(filter(None, [_summary(build, changes, settings, is_dry), tally])))
    # The build cannot see whether the app supplies these, so it says so only with new output.
    if changes and not is_dry and (needs := needs_summary(build.files)):
        say(needs)
    if build.failed or (is_dry and changes):
        return 1
    if problem := arguments.staged and _git_problem(build, changes, settings):
        say(problem)
    return int(bool(problem))


def _summary(build: Build, changes: list[FileChange], settings: Settings, is_dry: bool) -> str:
    head = f"{os.path.relpath(settings.output)}: {report.counted(build.tool_count, 'tool')}"
    if not changes:
        return f"{head}, up to date"
    # The index is much the quicker to read, but `dispatch = false` writes none.
    index = _INDEX if _INDEX in build.files else "tools.json"
    names = _names(index, build.files[index])
    try:
        before = next((_names(index, c.old) for c in changes if c.path == index), names)
    except (ValueError, TypeError, LookupError):
        before = names
    files = report.counted(len(changes), "file")
    parts = [f"{head}, {files} {'out of date' if is_dry else 'changed'}"]
    for verb, found in (("added", sorted(names - before)), ("removed", sorted(before - names))):
        if found:
            more = f" and {len(found) - _MAX_NAMED} more" if found[_MAX_NAMED:] else ""
            parts.append(f"{verb} {report.printable(', '.join(found[:_MAX_NAMED]))}{more}")
    return "; ".join([*parts, "run `toolfreeze generate`"] if is_dry else parts)


def _names(path: str, data: bytes | None) -> set[str]:
    if not data:
        return set()
    document = json.loads(data)
    return set(document) if path == _INDEX else {tool["name"] for tool in document["tools"]}


def _git_problem(build: Build, changes: list[FileChange], settings: Settings) -> str | None:
    """Say what git lacks of the output. pre-commit does not notice a new file by itself."""
    from ..source import git

    folder, shown = settings.folder, os.path.relpath(settings.output)
    ours = [*build.files, *(change.path for change in changes)]
    paths = {os.path.normpath(os.path.join(settings.output, path)) for path in ours}
    if lacking := paths & git.unstaged(folder, settings.output, with_ignored=True):
        if paths & git.unstaged(folder, settings.output):
            return f"the output is not staged: run `git add {shown}`"
        if len(lacking) < len(build.files):
            return (
                "git ignores part of the output, so a clone could not use it: change the rule "
                f"that `git check-ignore -v {os.path.relpath(min(lacking))}` shows"
            )
    # pre-commit sets this for a push, which leaves behind what is only staged.
    if "PRE_COMMIT_REMOTE_NAME" in os.environ and git.has_uncommitted(folder, settings.output):
        return "the output is not committed: run `git commit`"
    recorded = os.path.join(folder, facts.FOLDER)
    if os.path.isdir(recorded) and git.unstaged(folder, recorded):
        return f"recorded facts are not staged: run `git add {os.path.relpath(recorded)}`"
    return None
