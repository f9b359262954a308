"""A source file as text: its limits, its `# toolfreeze:` comments, and where things are in it.

libcst takes three times as long to give positions as to parse, and crashes on an expression that
is too deep. So these questions go to a copy of the text with strings and comments blanked out.
"""

import re
from bisect import bisect_right
from functools import cached_property
from importlib.util import decode_source
from itertools import accumulate, islice
from typing import NamedTuple

MAX_BYTES = 2 * 1024 * 1024
MAX_BRACKETS = 100
MAX_CHAIN = 1000

_STRING_OR_COMMENT = re.compile(
    r"""\#[^\n]*
    | \"\"\"(?:[^"\\]++|\\.|"(?!""))*+\"\"\" | '''(?:[^'\\]++|\\.|'(?!''))*+'''
    | "(?:[^"\\\n]++|\\.)*+" | '(?:[^'\\\n]++|\\.)*+'
    """,
    re.VERBOSE | re.DOTALL,
)
_LINK = re.compile(r"""[][(){},;\n]|\\\n|[-+*/%@&|^~.<>"]|\b(?:not|and|or|if|lambda|await)\b""")
_BRANCH = re.compile(r"^([ \t]*)(el)?if\b", re.MULTILINE)
_DEFINITION = re.compile(r"^[ \t\f]*(?:(?:async[ \t]+)?def|class)[ \t]+(\w+)", re.MULTILINE)
_PRAGMA = re.compile(r"#\s*toolfreeze:\s*(?:(skip)\b|ignore\[([^]]*)\])")


class SourceError(Exception):
    """A file that cannot be read as Python. `too_large` means that it is past a limit."""

    def __init__(self, message: str, line: int = 1, column: int = 1, too_large: bool = False):
        super().__init__(message)
        self.line = line
        self.column = column
        self.too_large = too_large


class Position(NamedTuple):
    line: int
    column: int
    width: int


class Text:
    """The text of one source file, with `\\n` for every line ending."""

    def __init__(self, text: str) -> None:
        self.text = text

    @classmethod
    def decode(cls, data: bytes) -> "Text":
        """Reads bytes as Python does."""
        if len(data) > MAX_BYTES:
            raise SourceError("the file is over the limit of 2 MiB", too_large=True)
        try:
            text = decode_source(data)
        except (SyntaxError, ValueError, LookupError) as problem:
            line = data.count(b"\n", 0, getattr(problem, "start", 0)) + 1
            raise SourceError(
                f"wrong encoding: save the file as UTF-8, or declare its coding ({problem})", line
            ) from None
        if "\0" in text:
            raise SourceError("wrong encoding: the file holds NUL bytes, as UTF-16 would")
        return cls(text)

    @cached_property
    def code(self) -> str:
        """The text at the same offsets, with each string a lone `"` and no comments."""
        return _STRING_OR_COMMENT.sub(
            lambda found: ("" if found[0][0] == "#" else '"').ljust(len(found[0])), self.text
        )

    def check_depth(self) -> None:
        """Refuses nesting and chains that are past the limits."""
        self._check_chains(self.code, 0)
        for found in _STRING_OR_COMMENT.finditer(self.text):
            prefix = self.text[max(found.start() - 2, 0) : found.start()].lower()
            if found[0][0] != "#" and len(found[0]) > MAX_BRACKETS and {"f", "t"} & set(prefix):
                fields = found[0].replace("{{", "  ")
                for field in re.finditer(r"\{[^}]*", fields):
                    self._check_chains(Text(field[0]).code, found.start() + field.start())
        branches: dict[str, int] = {}
        for found in _BRANCH.finditer(self.code):
            branches[found[1]] = branches.get(found[1], 0) + 1 if found[2] else 1
            if branches[found[1]] > MAX_CHAIN:
                raise self._too_deep(f"an if has over {MAX_CHAIN} branches", found.end(1))

    def _check_chains(self, code: str, offset: int) -> None:
        outer: list[int] = []
        length = 0
        for found in _LINK.finditer(code):
            link = found[0]
            if link in "([{":
                outer.append(length)
            elif link in ")]}":
                length = outer.pop() + 1 if outer else 0
            elif link in ",;" or (link == "\n" and not outer):
                length = outer[-1] if outer else 0
            elif link[-1] != "\n":
                length += 1
            if len(outer) > MAX_BRACKETS:
                why = f"brackets are nested over {MAX_BRACKETS} deep"
                raise self._too_deep(why, offset + found.start())
            if length > MAX_CHAIN:
                why = f"an expression chains over {MAX_CHAIN} terms"
                raise self._too_deep(why, offset + found.start())

    def _too_deep(self, why: str, offset: int) -> SourceError:
        line, column, _ = self._position(offset, 1)
        return SourceError(f"{why}, which is past the limit", line, column, too_large=True)

    @cached_property
    def _definitions(self) -> dict[str, list[int]]:
        offsets: dict[str, list[int]] = {}
        for found in _DEFINITION.finditer(self.code):
            offsets.setdefault(found[1], []).append(found.start(1))
        return offsets

    def _offset(self, name: str, nth: int) -> int:
        offsets = self._definitions.get(name, [0])
        return offsets[min(nth, len(offsets) - 1)]

    @cached_property
    def _line_starts(self) -> list[int]:
        return [0, *accumulate(len(line) + 1 for line in self.lines)]

    def _position(self, offset: int, width: int) -> Position:
        line = max(bisect_right(self._line_starts, offset), 1)
        return Position(line, offset - self._line_starts[line - 1] + 1, width)

    def _signature(self, offset: int) -> tuple[dict[str, int], int]:
        """Where each parameter of the definition at `offset` is, and where its header ends."""
        params: dict[str, int] = {}
        depth, expecting = 0, False
        for found in re.compile(r"[][(){},:]|\w+").finditer(self.code, offset):
            token = found[0]
            depth += (token in "([{") - (token in ")]}")
            if token == ":" and depth == 0:
                return params, found.start()
            if expecting and token.isidentifier():
                params.setdefault(token, found.start())
            expecting = depth == 1 and token in "(,"
        return params, offset

    def locate(self, name: str, nth: int, param: str | None = None) -> Position:
        """Where a definition's name is, or one of its parameters."""
        offset = self._offset(name, nth)
        if param is not None and param in (params := self._signature(offset)[0]):
            return self._position(params[param], len(param))
        return self._position(offset, len(name))

    def search(self, pattern: str, name: str | None, nth: int, *, skip: int) -> Position:
        """Where the code matches `pattern` from a definition on, past `skip` other matches."""
        start = self._offset(name, nth) if name else 0
        *_, found = None, *islice(re.compile(pattern).finditer(self.code, start), skip + 1)
        return self._position(*(found.start(), len(found[0])) if found else (start, 1))

    @cached_property
    def lines(self) -> list[str]:
        return self.text.split("\n")

    @cached_property
    def _pragmas(self) -> dict[int, set[str]]:
        pragmas: dict[int, set[str]] = {}
        if "toolfreeze:" in self.text:
            for found in _STRING_OR_COMMENT.finditer(self.text):
                for skip, codes in _PRAGMA.findall(found[0]) if found[0][0] == "#" else ():
                    line = self._position(found.start(), 1).line
                    pragmas.setdefault(line, set()).update(re.findall(r"\w+", skip or codes))
        return pragmas

    def pragmas_at(self, line: int) -> set[str]:
        """The codes ignored on a line, or by a comment on the line above; and `skip`."""
        above = line - 1 in self._pragmas and self.lines[line - 2].lstrip().startswith("#")
        return self._pragmas.get(line, set()) | (self._pragmas[line - 1] if above else set())

    def pragmas_of(self, name: str, nth: int) -> set[str]:
        """Those of a whole definition: on its decorators, and its header's first or last line."""
        if not self._pragmas:
            return set()
        offset = self._offset(name, nth)
        found = self.pragmas_at(self._position(self._signature(offset)[1], 1).line)
        start = self.code.rfind("\n", 0, offset) + 1
        while True:
            found |= self.pragmas_at(self._position(start, 1).line)
            start = self._statement_before(start)
            if start < 0 or not self.code[start:offset].lstrip().startswith("@"):
                return found
            found |= self.pragmas_at(self._position(self.code.find("\n", start), 1).line)

    def _statement_before(self, end: int) -> int:
        """Where the logical line that comes before the offset `end` starts, or -1."""
        depth = 0
        while end > 0:
            start = self.code.rfind("\n", 0, end - 1) + 1
            line = self.code[start:end]
            depth += sum(map(line.count, ")]}")) - sum(map(line.count, "([{"))
            if depth <= 0 and line.strip():
                return start
            end = start
        return -1
