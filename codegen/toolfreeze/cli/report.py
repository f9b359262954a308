"""Prints diagnostics in each of the four formats, and diffs."""

import json
import os
import re
import sys
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import TextIO

from ..model.diagnostics import Diagnostic, Location

FORMATS = ("full", "concise", "json", "github")
_ESCAPES = str.maketrans({"%": "%25", "\r": "%0D", "\n": "%0A"})
_IGNORE_ADVICE = "ignore this rule there"


def show(diagnostics: Sequence[Diagnostic], form: str, folder: str) -> None:
    """Print diagnostics, with their paths relative to the working folder."""
    found = [each._replace(location=relocated(each.location, folder)) for each in diagnostics]
    if form == "json":
        print(json.dumps(list(map(_json, found)), indent=2))
    elif found:
        found.sort(key=lambda each: (each.severity != "error", each.is_style))
        line = _concise if form == "concise" else _github
        # An error that refuses several tools is the same line for each.
        print("\n".join(_full(found) if form == "full" else dict.fromkeys(map(line, found))))


def relocated(location: Location, folder: str) -> Location:
    """Make a path that is relative to `folder` relative to the working folder."""
    return location._replace(path=_relative(os.path.join(folder, location.path), os.getcwd()))


@lru_cache
def _relative(path: str, start: str) -> str:
    return os.path.relpath(path, start).replace(os.sep, "/")


def stream_for(form: str) -> TextIO:
    """Choose where messages go. With JSON it is stderr, so that stdout is one document."""
    return sys.stderr if form == "json" else sys.stdout


def advice(code: str, remedy: str) -> str:
    """Spell out how a remedy's rule is ignored in one place, which keeps it on for the rest."""
    return remedy.replace(_IGNORE_ADVICE, f"{_IGNORE_ADVICE} with `# toolfreeze: ignore[{code}]`")


def unified_diff(path: str, old: bytes | None, new: bytes | None, errors: str) -> str:
    """Show a file's change as a patch. `errors` says how to decode what is not UTF-8."""
    import difflib

    name = os.path.relpath(path).replace(os.sep, "/")
    texts = ((data or b"").decode(errors=errors) for data in (old, new))
    before, after = (re.findall(r"[^\n]*\n|[^\n]+", text) for text in texts)
    lines = difflib.unified_diff(before, after, f"a/{name}", f"b/{name}")
    return "\n".join(
        line[:-1] if line[-1] == "\n" else f"{line}\n\\ No newline at end of file" for line in lines
    )


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'' if count == 1 else 's'}"


def tally(diagnostics: Sequence[Diagnostic]) -> str:
    counts = Counter(each.severity for each in diagnostics)
    return ", ".join(counted(count, severity) for severity, count in sorted(counts.items()))


def printable(text: str) -> str:
    """Replace control characters, which could move the cursor or start a line, with spaces."""
    return text if text.isprintable() else "".join(c if c.isprintable() else " " for c in text)


def say(*lines: str) -> None:
    """Print lines that hold the user's text."""
    for line in lines:
        print(printable(line))


def _json(each: Diagnostic) -> dict[str, object]:
    place = dict(zip(("path", "line", "column"), each.location, strict=False))
    what = {"code": each.code, "severity": each.severity, "message": each.message}
    return {**what, **place, "tool": each.tool}


def _concise(each: Diagnostic) -> str:
    return printable(f"{each.location}: {each.severity} {each.code} {each.message}")


def _full(diagnostics: Sequence[Diagnostic]) -> Iterator[str]:
    """Show each serious finding once, with all of its places, and then count the style warnings."""
    findings: dict[tuple[str, str], list[Diagnostic]] = {}
    for each in diagnostics:
        if not each.is_style:
            findings.setdefault((each.code, _gist(each)), []).append(each)
    for first, *others in findings.values():
        yield from _finding(first, others)
    if style := Counter((each.code, each.name) for each in diagnostics if each.is_style):
        yield f"{counted(style.total(), 'style warning')}; add `--format concise` to list them"
        width = len(str(max(style.values())))
        for (code, name), count in sorted(style.items()):
            yield f"  {count:{width}} {code} {name}"
    fixes = Counter(each.fix.is_safe for each in diagnostics if each.fix)
    for is_safe, flags in ((True, "--fix"), (False, "--fix --unsafe-fixes")):
        if count := fixes[is_safe]:
            more = "more " if fixes[True] and not is_safe else ""
            yield f"`toolfreeze check {flags}` can make {counted(count, f'{more}edit')}"


def _function_name(each: Diagnostic) -> str:
    return re.split("[:.]", each.tool or "")[-1]


def _gist(each: Diagnostic) -> str:
    """Return the message without what differs from tool to tool: its name, and any figures."""
    words = re.split(r"(\W+)", re.sub(r"\b\d[\d,]*\b", "", each.message))
    if (name := _function_name(each)) in words:
        words.remove(name)
    return "".join(words)


def _finding(first: Diagnostic, others: Sequence[Diagnostic]) -> Iterator[str]:
    yield _concise(first)
    _, line, column, width, excerpt = first.location
    margin = " " * len(str(line))
    if excerpt:
        yield f"  {line} | {printable(excerpt)}"
        if column <= len(excerpt) + 1:
            yield f"  {margin} | {' ' * (column - 1)}{'^' * max(width, 1)}"
    places: dict[str, list[str]] = {}
    for each in others:
        name, place = _function_name(each), f"line {each.location.line}"
        if name:
            place = name if each.location == first.location else f"{name} ({place})"
        places.setdefault(each.location.path, []).append(place)
    for path, names in places.items():
        yield printable(f"  {margin} = Also in {path}: {', '.join(names)}")
    yield f"  {margin} = {advice(first.code, first.remedy)}\n"


def _github(each: Diagnostic) -> str:
    message = f"{each.message}\n{advice(each.code, each.remedy)}"
    return annotation(each.severity, each.code, message, each.location)


def annotation(level: str, title: str, message: str, location: Location | None) -> str:
    """Write the command that has GitHub Actions show a message, beside a line if there is one."""
    place = ""
    if location:
        path = location.path.translate(_ESCAPES).replace(":", "%3A").replace(",", "%2C")
        place = f"file={path},line={location.line},col={location.column},"
    return f"::{level} {place}title={title}::{message.translate(_ESCAPES)}"
