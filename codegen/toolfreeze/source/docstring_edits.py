"""Makes the edits that rename, remove and add a docstring's parameter entries.

Real docstrings stray from every style, and escapes can hide their layout. So each edit is tried,
and offered only if the docstring then reads as intended: the same prose, and the expected entries.
"""

from __future__ import annotations

import ast
import re
import warnings
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property, lru_cache
from itertools import accumulate

from ..schema import docstrings
from ..schema.docstrings import Section
from .edits import Edit, FunctionSource, edited
from .nodes import SyntaxTree
from .walk import definitions

# One string literal, after the blank lines and comments that follow a function's header.
_LITERAL = re.compile(
    r"""(?:\s|\\\n|\#[^\n]*)*+(?P<literal>[rRuU]?(?P<quote>"{3}|'{3}|"|')"""
    r"(?P<body>(?:\\.|(?!(?P=quote))[^\\])*+)(?P=quote))",
    re.DOTALL,
)
_HEADERS = {"google": ["Args:"], "numpy": ["Parameters", "----------"], "sphinx": []}


class DocstringLiteral:
    """A function's docstring as it is written. Edits have the offsets of the whole file."""

    def __init__(self, function: FunctionSource, literal: re.Match[str]) -> None:
        self._function = function
        self._literal = literal
        self._lines = literal["body"].split("\n")
        lengths = (len(line) + 1 for line in self._lines)
        self._starts = list(accumulate(lengths, initial=literal.start("body")))
        self._parsed = docstrings.parse(function.node.doc)
        self._sections = docstrings.sections(literal["body"])
        self._parameter_sections = [each for each in self._sections if each.lists_parameters]
        self.entries: Mapping[str, str] = self._parsed.parameters

    @classmethod
    def of(cls, function: FunctionSource) -> DocstringLiteral | None:
        """Return the function's docstring, if it is one literal with some text in it."""
        node = function.node
        literal = _LITERAL.fullmatch(function.text, node.header_end, node.doc_end)
        return cls(function, literal) if literal and node.doc and node.doc.strip() else None

    def rename(self, old: str, new: str) -> list[Edit]:
        """Change the name of an entry, and of its Sphinx `:type:` field."""
        expected = {new if name == old else name: text for name, text in self.entries.items()}
        word = re.compile(rf"\b{re.escape(old)}\b")

        def mentions(start: int, end: int) -> list[Edit]:
            found = word.finditer(self._function.text, self._starts[start], self._starts[end] - 1)
            return [Edit(*each.span(), new) for each in found]

        fields = [each for line in self._type_fields(old) for each in mentions(line, line + 1)[:1]]
        attempts = (
            [edit, *fields]
            for section in self._parameter_sections
            for edit in mentions(section.start, section.end)
        )
        return next((edits for edits in attempts if self._reads_as(edits, expected)), [])

    def remove(self, names: Sequence[str]) -> list[Edit]:
        """Remove entries, and the header of a section that is left with none."""
        removable = [name for name in names if self._removal([name])]
        return self._removal(removable) if removable else []

    def add(self, names: Sequence[str]) -> list[Edit]:
        """Add an entry with no description for each parameter, in the order of the signature."""
        if not names:
            return []
        edits = list(self._additions(names) if self._parameter_sections else self._section(names))
        if len(self._literal["quote"]) == 1:
            # Only triple quotes can hold more than one line.
            quotes, (start, end) = self._literal["quote"] * 2, self._literal.span("body")
            edits = [Edit(start, start, quotes), *edits, Edit(end, end, quotes)]
        return edits if self._reads_as(edits, {**self.entries, **dict.fromkeys(names, "")}) else []

    def _reads_as(self, edits: list[Edit], entries: Mapping[str, str]) -> bool:
        start = self._literal.start("literal")
        moved = (Edit(edit.start - start, edit.end - start, edit.text) for edit in edits)
        try:
            with warnings.catch_warnings(action="ignore"):
                parsed = docstrings.parse(ast.literal_eval(edited(self._literal["literal"], moved)))
        except SyntaxError:
            return False
        is_intact = bool(parsed.full) and parsed.prose == self._parsed.prose
        return is_intact and parsed.parameters == entries

    def _entry_line(self, name: str) -> int | None:
        """Find the line that an entry starts on."""
        written = re.escape(name.lstrip("*"))
        listed = re.compile(rf"\s*(?:[-*] +)?[`*\\]*{written}\b")
        field = re.compile(rf"\s*[:@][^:]*\b{written}\s*:")
        lines = (
            line
            for section in self._parameter_sections
            for line in range(section.start + len(_HEADERS[section.style]), section.end)
            if (field if section.style == "sphinx" else listed).match(self._lines[line])
        )
        # A deeper line that starts with the name continues another entry.
        return min(lines, key=self._depth, default=None)

    def _type_fields(self, name: str) -> list[int]:
        field = re.compile(rf"\s*[:@]type\s+{re.escape(name)}\s*:")
        return [each.start for each in self._sections if field.match(self._lines[each.start])]

    def _indent(self, line: int) -> str:
        return _leading_space(self._lines[line]) if line else self._margin

    def _depth(self, line: int) -> int:
        return len(self._indent(line).expandtabs())

    @cached_property
    def _margin(self) -> str:
        """The indentation of a section's header."""
        text = self._function.text
        start = self._literal.start("literal")
        before = text[text.rfind("\n", 0, start) + 1 : start]
        own = _leading_space(before) + "    " * bool(before.strip())
        later = (_leading_space(line) for line in self._lines[1:] if line.strip())
        return min(later, key=len, default=own)

    def _text_lines(self, start: int, end: int) -> list[int]:
        return [line for line in range(start, end) if self._lines[line].strip()]

    def _block(self, first: int) -> range:
        """Return a line and those that continue it."""
        last = first
        for line in self._text_lines(first + 1, len(self._lines)):
            if self._depth(line) <= self._depth(first):
                break
            last = line
        return range(first, last + 1)

    def _removal(self, names: Sequence[str]) -> list[Edit]:
        firsts = [
            line for name in names for line in (self._entry_line(name), *self._type_fields(name))
        ]
        removed = {line for first in firsts if first is not None for line in self._block(first)}
        for section in self._parameter_sections:
            body = self._text_lines(section.start + len(_HEADERS[section.style]), section.end)
            if body and removed.issuperset(body):
                removed.update(range(section.start, body[-1]))
        edits = list(self._deletions(removed))
        expected = {name: text for name, text in self.entries.items() if name not in names}
        return edits if self._reads_as(edits, expected) else []

    def _deletions(self, removed: set[int]) -> Iterator[Edit]:
        """Delete lines, and the blank lines above them that would be left with nothing to part."""
        count = len(self._lines)
        for line in sorted(removed, reverse=True):
            following = next((each for each in range(line, count) if each not in removed), None)
            if following is None or not self._lines[following].strip():
                above = max(self._text_lines(0, line), default=0)
                removed = removed | set(range(above + 1, line))
        for start in sorted(line for line in removed if line - 1 not in removed):
            end = next(line for line in range(start, count + 1) if line not in removed)
            if end < count and start:
                yield Edit(self._starts[start], self._starts[end])
            else:
                # The first and the last line share theirs with the quotes.
                yield Edit(self._starts[start] - bool(start), self._starts[end] - 1)

    def _additions(self, names: Sequence[str]) -> Iterator[Edit]:
        """Add entries to the section that the docstring has."""
        section = self._parameter_sections[0]
        lines = {
            name: line for name in self.entries if (line := self._entry_line(name)) is not None
        }
        if not lines:
            return
        if section.style == "sphinx":
            fields = [
                *lines.values(),
                *(line for name in lines for line in self._type_fields(name)),
            ]
            last = self._block(max(fields))[-1]
        else:
            last = self._text_lines(section.start, section.end)[-1]
        indent = self._indent(min(lines.values()))
        order = [param.name for param in self._function.node.params]
        at_end = []
        for name in names:
            entry = indent + self._entry(section.style, name)
            later = (lines.get(each) for each in order[order.index(name) :])
            if below := next((line for line in later if line and line <= last), None):
                yield Edit(self._starts[below], self._starts[below], f"{entry}\n")
            else:
                at_end.append(entry)
        if at_end:
            yield self._appended(last, at_end)

    def _section(self, names: Sequence[str]) -> Iterator[Edit]:
        """Add a section, above any others."""
        style = self._sections[0].style if self._sections else _usual_style(self._function.tree)
        step = ("\t" if "\t" in self._margin else "    ") if style == "google" else ""
        entries = (step + self._entry(style, name) for name in names)
        lines = [self._margin + line for line in (*_HEADERS[style], *entries)]
        below: Section | None = next((each for each in self._sections if each.start), None)
        if below is None:
            yield self._appended(self._text_lines(0, len(self._lines))[-1], ["", *lines])
        else:
            start, gap = self._starts[below.start], "\n" * (style != "sphinx")
            yield Edit(start, start, "".join(f"{line}\n" for line in lines) + gap)

    def _appended(self, last: int, lines: list[str]) -> Edit:
        """Insert lines below line `last`. Quotes that were on it get a line of their own."""
        closing = [self._margin] if last == len(self._lines) - 1 else []
        end = self._starts[last + 1] - 1
        return Edit(end, end, "".join(f"\n{line}" for line in lines + closing))

    def _entry(self, style: str, name: str) -> str:
        if style != "numpy":
            return f":param {name}:" if style == "sphinx" else f"{name}:"
        hint = next(each.annotation for each in self._function.node.params if each.name == name)
        written = self._function.text[hint.start : hint.end] if hint else ""
        return f"{name} : {written}" if re.fullmatch(r"[\w.|\[\], ]+", written) else name


def _leading_space(line: str) -> str:
    return line.removesuffix(line.lstrip())


@lru_cache(maxsize=1)
def _usual_style(tree: SyntaxTree) -> str:
    """Return the style that most of a file's docstrings have, or else Google's."""
    texts = (node.doc for node in definitions(tree.body) if node.doc)
    styles = Counter(each.style for text in texts for each in docstrings.sections(text)[:1])
    return max(_HEADERS, key=styles.__getitem__)
