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
from .edits import Edit, FunctionSource, edited
from .nodes import SyntaxTree
from .walk import definitions

# One string literal, after the blank lines and comments that follow a function's header.
_LITERAL = re.compile(
    r"""(?>(?:\s|\\\n|\#[^\n]*)*)(?P<literal>[rRuU]?(?P<quote>"{3}|'{3}|"|')"""
    r"(?P<body>(?>(?:\\.|(?!(?P=quote))[^\\])*))(?P=quote))",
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
        named = (edit for e in self._parameter_sections for edit in mentions(e.start, e.end))
        return next(filter(None, (self._tried([edit, *fields], expected) for edit in named)), [])

    def remove(self, names: Sequence[str]) -> list[Edit]:
        """Remove entries, and the header of a section that is left with none."""
        removable = [name for name in names if self._removal([name])]
        return self._removal(removable) if removable else []

    def add(self, names: Sequence[str]) -> list[Edit]:
        """Add an entry with no description for each parameter, in the order of the signature."""
        if not names:
            return []
        edits = self._additions(names) if self._parameter_sections else self._section(names)
        if len(self._literal["quote"]) == 1:
            # Only triple quotes can hold more than one line.
            quotes, (start, end) = self._literal["quote"] * 2, self._literal.span("body")
            edits = [Edit(start, start, quotes), *edits, Edit(end, end, quotes)]
        return self._tried(edits, {**self.entries, **dict.fromkeys(names, "")})

    def _tried(self, edits: list[Edit], entries: Mapping[str, str]) -> list[Edit]:
        """Return the edits, or none unless they leave the prose and give these entries."""
        start = self._literal.start("literal")
        moved = (Edit(edit.start - start, edit.end - start, edit.text) for edit in edits)
        try:
            with warnings.catch_warnings(action="ignore"):
                parsed = docstrings.parse(ast.literal_eval(edited(self._literal["literal"], moved)))
        except SyntaxError:
            return []
        is_intact = bool(parsed.full) and parsed.prose == self._parsed.prose
        return edits if is_intact and parsed.parameters == entries else []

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
        firsts = (at for name in names for at in (self._entry_line(name), *self._type_fields(name)))
        removed = {line for first in firsts if first is not None for line in self._block(first)}
        for section in self._parameter_sections:
            body = self._text_lines(section.start + len(_HEADERS[section.style]), section.end)
            if body and removed.issuperset(body):
                removed.update(range(section.start, body[-1]))
        expected = {name: text for name, text in self.entries.items() if name not in names}
        return self._tried(list(self._deletions(removed)), expected)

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

    def _additions(self, names: Sequence[str]) -> list[Edit]:
        """Add entries to the section that the docstring has."""
        section = self._parameter_sections[0]
        lines = {name: at for name in self.entries if (at := self._entry_line(name)) is not None}
        if not lines:
            return []
        last = self._text_lines(section.start, section.end)[-1]
        if section.style == "sphinx":
            typed = (line for name in lines for line in self._type_fields(name))
            last = self._block(max([*lines.values(), *typed]))[-1]
        indent = self._indent(min(lines.values()))
        order = [param.name for param in self._function.node.params]
        above: dict[int, list[str]] = {}
        for name in names:
            later = (lines.get(each) for each in order[order.index(name) :])
            below = next((line for line in later if line and line <= last), last + 1)
            above.setdefault(below, []).append(indent + self._entry(section.style, name))
        return [self._insertion(*each) for each in above.items()]

    def _section(self, names: Sequence[str]) -> list[Edit]:
        """Add a section, above any others."""
        style = self._sections[0].style if self._sections else _usual_style(self._function.tree)
        step = ("\t" if "\t" in self._margin else "    ") if style == "google" else ""
        entries = (step + self._entry(style, name) for name in names)
        lines = [self._margin + line for line in (*_HEADERS[style], *entries)]
        if below := next((each.start for each in self._sections if each.start), None):
            return [self._insertion(below, lines if style == "sphinx" else [*lines, ""])]
        return [self._insertion(self._text_lines(0, len(self._lines))[-1] + 1, ["", *lines])]

    def _insertion(self, below: int, lines: list[str]) -> Edit:
        """Insert lines above line `below`. Past the last, the quotes get a line of their own."""
        start, text = self._starts[below], "".join(f"{line}\n" for line in lines)
        if below == len(self._lines):
            return Edit(start - 1, start - 1, f"\n{text}{self._margin}")
        return Edit(start, start, text)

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
