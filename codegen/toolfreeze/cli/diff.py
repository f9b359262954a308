"""Compare today's tools with an earlier tools.json, and fail on a change that breaks callers."""

import argparse
import json
import os
import subprocess
import sys
from collections.abc import Collection, Iterable
from contextlib import redirect_stdout
from dataclasses import asdict
from itertools import groupby
from pathlib import Path

from .. import settings as configuration
from ..runtime.errors import FunctionSchemaError
from ..schema.cost import tokens
from ..schema.diff.contract import KINDS, Change, Record, compare, read_records
from ..settings import Settings, UsageError
from . import building, report


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--against",
        required=True,
        metavar="REF|FILE",
        help="a git ref that holds the generated package, REF:PATH, or a tools.json",
    )
    parser.add_argument(
        "--allow",
        action="append",
        default=[],
        metavar="TOOL",
        help="accept this tool's breaking changes; may be repeated",
    )
    parser.add_argument("--format", choices=("text", "json"), default="text")
    parser.set_defaults(tracked=False, no_cache=False)


def run(arguments: argparse.Namespace) -> int:
    settings = configuration.load(arguments.config)
    try:
        old = read_records(*_baseline(arguments.against, settings))
    except FunctionSchemaError as problem:
        raise UsageError(str(problem)) from None
    today = building.run_build(settings, arguments)
    if today.failed:
        errors = [each for each in today.diagnostics if each.severity == "error"]
        with redirect_stdout(sys.stderr):
            report.show(errors, "concise", settings.folder)
            print("the tools have errors, so nothing was compared")
        return 1
    new = today.records()
    changes = compare(old, new)
    broken = {change.tool for change in changes if change.kind == "breaking"}
    allowed = set(arguments.allow)
    for name in sorted(allowed - broken):
        print(f"warning: --allow {name}: no tool of that name breaks", file=sys.stderr)
    show = _as_json if arguments.format == "json" else _as_text
    print(show(changes, allowed & broken, _costs(old), _costs(new)))
    return 1 if broken - allowed else 0


def _costs(records: Iterable[Record]) -> dict[str, int]:
    return {record["name"]: tokens(record) for record in records}


def _baseline(against: str, settings: Settings) -> tuple[bytes, str]:
    """Read the earlier tools.json, and return it with a name for messages."""
    if os.path.exists(against) and not os.path.isdir(against):
        try:
            return Path(against).read_bytes(), against
        except OSError as problem:
            raise UsageError(f"cannot read {against}: {problem.strerror}") from None

    # A hook's settings hold for the top of the work tree, which the project may be below.
    env = {k: v for k, v in os.environ.items() if k not in ("GIT_DIR", "GIT_WORK_TREE")}

    def git(*words: str) -> subprocess.CompletedProcess[bytes]:
        try:
            command = ["git", *words]
            return subprocess.run(command, cwd=settings.folder, env=env, capture_output=True)
        except OSError as problem:
            raise UsageError(f"{against} is not a file, and git cannot be run: {problem}") from None

    shallow = git("rev-parse", "--is-shallow-repository")
    if shallow.returncode:
        reason = shallow.stderr.decode(errors="replace").strip()
        raise UsageError(f"{against} is not a file, and git cannot look it up: {reason}")
    ref, _, path = against.partition(":")
    found = git("rev-parse", "--verify", "--quiet", "--end-of-options", f"{ref}^{{commit}}")
    if found.returncode:
        message = f"{against} is neither a file nor a commit that git knows"
        if shallow.stdout.strip() == b"true":
            message += (
                ". This is a shallow clone, which lacks older commits and often other branches: "
                "run `git fetch --unshallow origin '+refs/heads/*:refs/remotes/origin/*'`, "
                "or set `fetch-depth: 0` in GitHub Actions"
            )
        raise UsageError(message)
    if not path:
        output = Path(os.path.relpath(settings.output, settings.folder))
        path = f"./{(output / 'tools.json').as_posix()}"
    stored = git("cat-file", "blob", f"{found.stdout.decode().strip()}:{path}")
    if stored.returncode:
        raise UsageError(
            f"{ref} has no {path.removeprefix('./')}: commit the generated package first, "
            f"or, if it has moved, use --against {ref}:OLD/PATH/tools.json"
        )
    return stored.stdout, f"{path.removeprefix('./')} at {ref}"


def _as_text(
    changes: list[Change], allowed: Collection[str], before: dict[str, int], after: dict[str, int]
) -> str:
    lines = []
    for name, group in groupby(changes, lambda change: change.tool):
        growth = after.get(name, 0) - before.get(name, 0)
        remarks = [f"{growth:+} tokens"] * bool(growth) + ["allowed to break"] * (name in allowed)
        lines.append(f"{name} ({', '.join(remarks)})" if remarks else name)
        for change in group:
            place = f"{change.place}: " if change.place else ""
            lines.append(f"  {change.kind:<10}  {place}{change.message}")
    counts = ", ".join(f"{sum(each.kind == kind for each in changes)} {kind}" for kind in KINDS)
    old, new = sum(before.values()), sum(after.values())
    cost = f"about {new:,} tokens" + (f", was {old:,} ({new - old:+,})" if new != old else "")
    lines += ["", f"{counts}; {cost}"] if changes else [f"no changes; {cost}"]
    return "\n".join(map(report.printable, lines))


def _as_json(
    changes: list[Change], allowed: Collection[str], before: dict[str, int], after: dict[str, int]
) -> str:
    costs = {
        name: {"before": before.get(name, 0), "after": after.get(name, 0)}
        for name in sorted(before | after)
        if before.get(name) != after.get(name)
    }
    document = {
        "changes": [
            {**asdict(each), "allowed": each.kind == "breaking" and each.tool in allowed}
            for each in changes
        ],
        "tokens": {"before": sum(before.values()), "after": sum(after.values()), "tools": costs},
    }
    return json.dumps(document, indent=2)
