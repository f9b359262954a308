"""The decoded text of a source file, and the line and column of each node in it."""

from __future__ import annotations

from bisect import bisect_right
from functools import cached_property
from importlib.util import decode_source
from itertools import accumulate
from typing import TYPE_CHECKING, NamedTuple

from .errors import EncodingError, SourceError

if TYPE_CHECKING:
    from .nodes import Node

MAX_BYTES = 2 * 1024 * 1024
# The offsets at which some text starts and ends.
Span = tuple[int, int]


class Position(NamedTuple):
    line: int
    column: int
    width: int


class Text:
    """The text of one source file, with `\\n` for every line ending."""

    def __init__(self, text: str) -> None:
        self.text = text

    @classmethod
    def decode(cls, data: bytes) -> Text:
        """Decode a file as Python does. Raises SourceError."""
        if len(data) > MAX_BYTES:
            raise SourceError("the file is over the limit of 2 MiB", too_large=True)
        try:
            text = decode_source(data)
        except (SyntaxError, ValueError, LookupError) as problem:
            line = data.count(b"\n", 0, getattr(problem, "start", 0)) + 1
            advice = f"save the file as UTF-8, or declare its coding ({problem})"
            raise EncodingError(f"wrong encoding: {advice}", line) from None
        if "\0" in text:
            raise SourceError("wrong encoding: the file holds NUL bytes, as UTF-16 would")
        return cls(text)

    @cached_property
    def lines(self) -> list[str]:
        return self.text.split("\n")

    @cached_property
    def _line_starts(self) -> list[int]:
        return [0, *accumulate(len(line) + 1 for line in self.lines)]

    def offset(self, line: int, column: int) -> int:
        """Return the offset of a position as `ast` gives it, with a column in UTF-8 bytes."""
        text = self.lines[line - 1]
        within = column if text.isascii() else len(text.encode()[:column].decode())
        return self._line_starts[line - 1] + within

    def line_of(self, offset: int) -> int:
        return bisect_right(self._line_starts, offset)

    def position_at(self, offset: int, width: int = 1) -> Position:
        """Return the position of an offset. The width is cut at the end of the line."""
        line = self.line_of(offset)
        width = max(min(width, self._line_starts[line] - 1 - offset), 1)
        return Position(line, offset - self._line_starts[line - 1] + 1, width)

    def position(self, node: Node) -> Position:
        """Return what a diagnostic about a node of this file points at.

        That is the name of a definition, a parameter or a called function, or else the whole node.
        """
        # Imported here because a build with nothing to do never needs the node classes.
        from .nodes import Attribute, Call, Definition, Param

        match node:
            case Definition(name):
                return self.position_at(node.name_start, len(name))
            case Param(name):
                return self.position_at(node.start, len(name))
            case Call(Attribute(_, name) as method) if method.end:
                return self.position_at(method.end - len(name), len(name))
            case Call(function):
                return self.position(function)
        return self.position_at(node.start, node.end - node.start)
