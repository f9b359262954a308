"""Prints diagnostics in each of the four formats."""

import json
import os
from collections import Counter
from collections.abc import Iterator, Sequence

from ..model.diagnostics import Diagnostic

FORMATS = ("full", "concise", "json", "github")
_MAX_REPEATS = 3
_JSON_KEYS = ("code", "severity", "message", "path", "line", "column", "tool")


def show(diagnostics: Sequence[Diagnostic], form: str, folder: str) -> None:
    """Paths are shown from the working folder."""
    paths = {
        path: os.path.relpath(os.path.join(folder, path)) for path in {d.path for d in diagnostics}
    }
    found = [each._replace(path=paths[each.path].replace(os.sep, "/")) for each in diagnostics]
    if form == "json":
        print(
            json.dumps(
                [{key: getattr(each, key) for key in _JSON_KEYS} for each in found], indent=2
            )
        )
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
    """Text that can neither move a terminal's cursor nor start a line of its own."""
    return text if text.isprintable() else "".join(c if c.isprintable() else " " for c in text)


def _concise(each: Diagnostic) -> str:
    return printable(
        f"{each.path}:{each.line}:{each.column}: {each.severity} {each.code} {each.message}"
    )


def _full(diagnostics: Sequence[Diagnostic]) -> Iterator[str]:
    from ..checks.rules import BY_CODE

    seen: Counter[str] = Counter()
    for each in diagnostics:
        seen[each.code] += each.severity == "warning"
        if seen[each.code] > _MAX_REPEATS:
            continue
        yield _concise(each)
        margin = " " * len(str(each.line))
        if each.excerpt:
            yield f"  {each.line} | {printable(each.excerpt)}"
            if each.column <= len(each.excerpt) + 1:
                yield f"  {margin} | {' ' * (each.column - 1)}{'^' * max(each.width, 1)}"
        yield f"  {margin} = {BY_CODE[each.code].remedy}\n"
    for code, count in seen.items():
        if count > _MAX_REPEATS:
            name = BY_CODE[code].name
            yield f"and {count - _MAX_REPEATS} more {code} {name}: see --format concise"


def _github(each: Diagnostic) -> str:
    from ..checks.rules import BY_CODE

    def escaped(text: str, reserved: str = "%\r\n") -> str:
        return "".join(f"%{ord(char):02X}" if char in reserved else char for char in text)

    path, message = (
        escaped(each.path, "%\r\n:,"),
        escaped(f"{each.message}\n{BY_CODE[each.code].remedy}"),
    )
    place = f"file={path},line={each.line},col={each.column}"
    return f"::{each.severity} {place},title={each.code}::{message}"
