"""Split source text into statements without a parser, which would be too slow for a first call.

The build and the run time both read source through this module, so they agree on any text. What it
returns decides the stored checksums: a change to that needs a new output format.
"""

from __future__ import annotations

import re
from binascii import crc32
from collections.abc import Collection, Iterable, Iterator
from functools import cached_property

_COMMENT_OR_QUOTE = re.compile("[#'\"]")
_UNINDENTED = re.compile(r"\n(?=\S)")
# A run of anything but white space and ASCII punctuation, or else one character.
_TOKEN = re.compile(r"[^\s!-/:-@\[-^`{-~]+|\S")
_CONTINUING = frozenset({"elif", "else", "except", "finally"})
_COMPOUND = _CONTINUING | {"async", "class", "def", "for", "if", "try", "while", "with"}


class Statement:
    """A simple statement, the first line of a compound one, or a definition.

    Attributes:
        text: Its code. For a definition, that is the decorators and the signature.
        conditions: The first lines of the compound statements around it in its scope.
        name: The name of a definition, or else "".
        is_class: Whether it defines a class.
        block: The code of a definition's body.
    """

    def __init__(self, text: str, conditions: tuple[str, ...]) -> None:
        self.text = text
        self.conditions = conditions
        self.name = ""
        self.is_class = False
        self.block = ""

    @cached_property
    def tokens(self) -> list[str]:
        return _TOKEN.findall(self.text)

    @cached_property
    def body(self) -> list[Statement]:
        """The statements of a definition."""
        return list(_statements(self.block, ()))

    @property
    def docstring(self) -> str:
        first = next(_statements(self.block, ()), None)
        return first.text if first and first.is_string else ""

    @property
    def is_string(self) -> bool:
        """Whether it is nothing but a string, as a docstring is."""
        return '"' in self.text and not self.text.strip('"0123456789rRuU() \t\n')


def statements_of(source: str) -> list[Statement]:
    """Return a module's statements, with those of each `if`, `try` and loop in their place."""
    return list(_statements(f"\n{_mask(source)}", ()))


def one_line(codes: Iterable[str], skipped: Collection[str] = ()) -> str:
    """Join pieces of code on one line, which is the same however a formatter has wrapped them.

    `skipped` names arguments to leave out, as `Agent(instructions)` or by position as `Agent(0)`.
    """
    tokens = (_unwrapped(iter(_TOKEN.findall(code)), "", skipped) for code in codes)
    return " : ".join(map(" ".join, tokens))


def _unwrapped(tokens: Iterator[str], callee: str, skipped: Collection[str]) -> list[str]:
    """Read tokens up to a closing bracket, less trailing commas and parentheses around a value."""
    items: list[list[str]] = [[]]
    before = ""
    for token in tokens:
        if token in ")]}":
            break
        if token == ",":
            items.append([])
        elif token in "([{":
            inner = _unwrapped(tokens, before + token, skipped)
            items[-1].append(" ".join([token, *inner, ")"]))
            # `Agent[Deps](...)` calls `Agent`.
            token = before if token == "[" else ")"
        else:
            items[-1].append(token)
        before = token
    # Only in a tuple of one item does the trailing comma mean anything.
    is_bare = callee.endswith("(") and not (callee[:-1].isidentifier() or callee == ")(")
    if not items[-1] and not (len(items) == 2 and (is_bare or not callee)):
        items.pop()
    kept = []
    for position, item in enumerate(items):
        is_keyword = item[1:2] == ["="] and item[2:3] != ["="]
        if f"{callee}{item[0] if is_keyword else position})" in skipped:
            continue
        follows = item[-2:-1] in (["="], [":"]) or item[-3:-1] == ["-", ">"]
        if follows and item[-1].startswith("( ") and item[-1] != "( )" and not callee:
            item[-1] = item[-1][2:-2]
        kept.append(" ".join(item))
    return [" , ".join(kept)] if kept else []


def _mask(source: str) -> str:
    """Remove the comments, and replace what each string holds with its checksum."""
    pieces, at = [], 0
    source += "\n"
    while found := _COMMENT_OR_QUOTE.search(source, at):
        start = found.start()
        pieces.append(source[at:start])
        if found[0] == "#":
            at = source.index("\n", start)
        else:
            at, width = _string_end(source, start)
            content = source[start + width : at - width].encode(errors="surrogatepass")
            pieces.append(f'"{crc32(content)}"')
    code = "".join([*pieces, source[at:]]).replace("\\\n", " ").replace("\f", "")
    if code.isascii():
        return code
    from unicodedata import normalize

    return normalize("NFKC", code)


def _string_end(source: str, start: int) -> tuple[int, int]:
    """Return the offset after the string whose quote is at `start`, and the width of the quote."""
    quote = source[start] * (3 if source.startswith(source[start] * 3, start) else 1)
    at = start + len(quote)
    end = source.find(quote, at)
    text = source[at:end]
    has_open_field = text.count("{") > text.count("}") or text.rfind("{") > text.rfind("}")
    if end >= 0 and not has_open_field and not text.endswith("\\"):
        return end + len(quote), len(quote)
    prefix = _TOKEN.findall(source[max(start - 3, 0) : start + 1].replace(" ", "."))[-2:][0]
    is_formatted = prefix.lower() in ("f", "fr", "rf", "t", "tr", "rt")
    while at < len(source) and not source.startswith(quote, at):
        if source.startswith("{{", at) or (source[at] == "\\" and source[at + 1] != "{"):
            at += 2
        else:
            at = _field_end(source, at) if is_formatted and source[at] == "{" else at + 1
    return at + len(quote), len(quote)


def _field_end(source: str, at: int) -> int:
    """Return the offset after an f-string's field. Since Python 3.12 it may hold any quote."""
    depth, in_spec = 0, False
    while at < len(source):
        character = source[at]
        if character in "'\"" and not (in_spec and depth == 1):
            at = _string_end(source, at)[0]
            continue
        at += 1
        opening, closing = ("{", "}") if in_spec else ("([{", ")]}")
        depth += (character in opening) - (character in closing)
        in_spec = in_spec or (character == ":" and depth == 1)
        if depth == 0:
            break
    return at


def _depth(code: str) -> int:
    """Count the brackets that `code` leaves open."""
    count = code.count
    return count("(") + count("[") + count("{") - count(")") - count("]") - count("}")


def _chunks(block: str) -> Iterator[str]:
    """Yield each of a block's own lines, together with the lines that continue it or it holds."""
    code = block.lstrip()
    indent = block[: len(block) - len(code)].rpartition("\n")[2]
    waiting, depth = [], 0
    for piece in _UNINDENTED.split(code.replace(f"\n{indent}", "\n") if indent else code):
        waiting.append(piece)
        depth += _depth(piece)
        if depth <= 0:
            yield "\n".join(waiting)
            waiting, depth = [], 0


def _header_end(chunk: str) -> int:
    """Find the colon that ends a compound statement's first line. For a simple one, return -1."""
    first = _TOKEN.match(chunk)
    word = first[0] if first else ""
    is_soft = word in ("match", "case") and chunk[len(word) :].lstrip()[:1] not in ":=.,"
    at = depth = 0
    while (word in _COMPOUND or is_soft) and (colon := chunk.find(":", at)) >= 0:
        depth += _depth(chunk[at:colon])
        at = colon + 1
        if depth == 0 and not chunk.startswith("=", at):
            return colon
    return -1


def _statements(block: str, conditions: tuple[str, ...]) -> Iterator[Statement]:
    decorators = ""
    # The `if` and `elif` lines that an `else` depends on, and likewise for `try`.
    arms: tuple[str, ...] = ()
    for chunk in _chunks(block):
        if chunk.startswith("@"):
            decorators += f"{chunk}\n"
            continue
        colon = _header_end(chunk)
        if colon < 0:
            yield from (Statement(text, conditions) for text in chunk.split(";") if text.strip())
        else:
            header = chunk[:colon]
            word, *rest = _TOKEN.findall(header.removeprefix("async").partition("(")[0])
            if word in ("def", "class") and rest:
                definition = Statement(decorators + header, conditions)
                definition.name, definition.is_class = rest[0], word == "class"
                definition.block = chunk[colon + 1 :]
                yield definition
            else:
                arms = (*arms, header) if word in _CONTINUING else (header,)
                yield Statement(header, conditions)
                yield from _statements(chunk[colon + 1 :], (*conditions, *arms))
        decorators = ""
