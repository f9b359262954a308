"""Prints diagnostics in each of the four formats."""

import json
import os
from collections import Counter
from collections.abc import Iterator, Sequence

from ..model.diagnostics import Diagnostic

FORMATS = ("full", "concise", "json", "github")
_MAX_REPEATS = 3


def show(diagnostics: Sequence[Diagnostic], form: str, folder: str) -> None:
    """Print diagnostics, with their paths relative to the working folder."""
    paths = {
        path: os.path.relpath(os.path.join(folder, path)).replace(os.sep, "/")
        for path in {each.location.path for each in diagnostics}
    }
    found = [
        each._replace(location=each.location._replace(path=paths[each.location.path]))
        for each in diagnostics
    ]
    if form == "json":
        print(json.dumps(list(map(_json, found)), indent=2))
    elif found:
        lines = (
            _full(found)
            if form == "full"
            else map(_concise if form == "concise" else _github, found)
        )
        print("\n".join(lines))


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'s' * (count != 1)}"


def tally(diagnostics: Sequence[Diagnostic]) -> str:
    counts = Counter(each.severity for each in diagnostics)
    return ", ".join(counted(count, severity) for severity, count in sorted(counts.items()))


def printable(text: str) -> str:
    """Replace control characters, which could move the cursor or start a line, with spaces."""
    return text if text.isprintable() else "".join(c if c.isprintable() else " " for c in text)


def _json(diagnostic: Diagnostic) -> dict[str, object]:
    return {
        "code": diagnostic.code,
        "severity": diagnostic.severity,
        "message": diagnostic.message,
        "path": diagnostic.location.path,
        "line": diagnostic.location.line,
        "column": diagnostic.location.column,
        "tool": diagnostic.tool,
    }


def _concise(each: Diagnostic) -> str:
    return printable(f"{each.location}: {each.severity} {each.code} {each.message}")


def _full(diagnostics: Sequence[Diagnostic]) -> Iterator[str]:
    warnings: Counter[tuple[str, str]] = Counter()
    for each in diagnostics:
        warnings[each.code, each.name] += each.severity == "warning"
        if warnings[each.code, each.name] > _MAX_REPEATS:
            continue
        yield _concise(each)
        _, line, column, width, excerpt = each.location
        margin = " " * len(str(line))
        if excerpt:
            yield f"  {line} | {printable(excerpt)}"
            if column <= len(excerpt) + 1:
                yield f"  {margin} | {' ' * (column - 1)}{'^' * max(width, 1)}"
        yield f"  {margin} = {each.remedy}\n"
    for (code, name), count in warnings.items():
        if count > _MAX_REPEATS:
            yield f"and {count - _MAX_REPEATS} more {code} {name}: see --format concise"


def _github(each: Diagnostic) -> str:
    def escaped(text: str, reserved: str = "%\r\n") -> str:
        return "".join(f"%{ord(char):02X}" if char in reserved else char for char in text)

    path = escaped(each.location.path, "%\r\n:,")
    message = escaped(f"{each.message}\n{each.remedy}")
    place = f"file={path},line={each.location.line},col={each.location.column}"
    return f"::{each.severity} {place},title={each.code}::{message}"
