"""Which lines and definitions a `# toolfreeze:` comment applies to."""

import re
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from .nodes import Definition
from .text import Text

_PRAGMA = re.compile(r"#\s*toolfreeze:\s*(?:(skip)\b|ignore\[([^]]*)\])")


def by_line(source: Text, comments: Iterable[slice]) -> dict[int, tuple[str, ...]]:
    """Return the codes that some comments ignore on each line, with `skip` if it is set."""
    found: dict[int, tuple[str, ...]] = {}
    for span in comments:
        for skip, codes in _PRAGMA.findall(comment := source.text[span]):
            first = source.line_of(span.start)
            # A comment on a line of its own also applies to the next line.
            for line in {first, first + (source.lines[first - 1].lstrip() == comment)}:
                found[line] = (*found.get(line, ()), *re.findall(r"\w+", skip or codes))
    return found


class Pragmas(NamedTuple):
    text: Text
    by_line: Mapping[int, tuple[str, ...]]

    def at(self, line: int) -> set[str]:
        return set(self.by_line.get(line, ()))

    def of(self, definition: Definition) -> set[str]:
        """Return those on the first or last line of a definition's header or of a decorator."""
        offsets = [definition.start, definition.name_start, definition.header_end]
        offsets += (at for each in definition.decorators for at in (each.start, each.end))
        return {word for offset in offsets for word in self.at(self.text.line_of(offset))}
