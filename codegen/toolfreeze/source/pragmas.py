"""Which lines and definitions a `# toolfreeze:` comment applies to."""

from collections.abc import Iterable

from .nodes import Definition, Pragma
from .text import Text


class Pragmas:
    """The pragmas of one file. Each lookup returns the ignored codes, and `skip` if it is set."""

    def __init__(self, pragmas: Iterable[Pragma], text: Text) -> None:
        self._text = text
        self._words: dict[int, set[str]] = {}
        for pragma in pragmas:
            # A comment on a line of its own also applies to the next line.
            for line in range(pragma.line, pragma.line + 1 + pragma.is_own_line):
                self._words.setdefault(line, set()).update(pragma.words)

    def at(self, line: int) -> set[str]:
        """Return the pragmas that apply to a line."""
        return set(self._words.get(line, ()))

    def of(self, definition: Definition) -> set[str]:
        """Return those on the first or last line of a definition's header or of a decorator."""
        if not self._words:
            return set()
        offsets = [definition.start, definition.name_start, definition.header_end]
        for decorator in definition.decorators:
            offsets += decorator.start, decorator.end
        return {word for offset in offsets for word in self.at(self._text.line_of(offset))}
