"""Describes edits to a function's source, and applies edits without disturbing a byte around them.

Offsets are those of the syntax nodes: they count characters, with `\\n` for every line ending.
"""

from __future__ import annotations

import io
import re
import tokenize
from collections.abc import Iterable
from typing import NamedTuple

from .errors import SourceError
from .nodes import FunctionDef, SyntaxTree
from .text import Text

_LINE_ENDING = re.compile(r"\r\n?|\n")


class Edit(NamedTuple):
    """Replaces `[start:end]` of a text with `text`."""

    start: int
    end: int
    text: str = ""


class FunctionSource(NamedTuple):
    """A function, with the text and the syntax tree of its file."""

    node: FunctionDef
    text: str
    tree: SyntaxTree


def edited(text: str, edits: Iterable[Edit]) -> str:
    """Apply edits that do not overlap. Insertions at one offset keep their order."""
    parts: list[str] = []
    done = 0
    for edit in sorted(edits, key=lambda edit: edit[:2]):
        parts += [text[done : edit.start], edit.text]
        done = edit.end
    return "".join([*parts, text[done:]])


def edited_bytes(data: bytes, edits: list[Edit]) -> bytes:
    """Apply edits to a file's bytes. A new line ends as its neighbour does. Raises SourceError."""
    text = Text.decode(data).text
    encoding, _ = tokenize.detect_encoding(io.BytesIO(data).readline)
    verbatim = data.decode(encoding)
    # Where each character of `text` is in `verbatim`.
    offsets = [found.start() for found in re.finditer(r"(?s)\r\n|.|\Z", verbatim)]
    endings = _LINE_ENDING.findall(verbatim) or ["\n"]

    def in_verbatim(edit: Edit) -> Edit:
        ending = endings[min(text.count("\n", 0, edit.start), len(endings) - 1)]
        return Edit(offsets[edit.start], offsets[edit.end], edit.text.replace("\n", ending))

    result = edited(verbatim, map(in_verbatim, edits)).encode(encoding, "replace")
    if verbatim.encode(encoding) != data or Text.decode(result).text != edited(text, edits):
        raise SourceError("its encoding or line endings would not survive the edit")
    return result
