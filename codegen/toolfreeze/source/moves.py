"""Tells whether an edit touches only parts of a file that went unread, and where the rest moved."""

import ast
import re
from collections.abc import Callable, Collection
from functools import lru_cache
from typing import Any, NamedTuple
from unicodedata import normalize

from ..model.hashing import digest
from .outline import DEFINITIONS, FUNCTIONS, python_parse, span, undocumented
from .text import Span, Text

# Picks, from a function's code, the words that matter.
Words = Callable[[str], object]
_KEYWORD = re.compile(r"(?:async\s+)?(?:def|class)\s+")


class Moves(NamedTuple):
    """The new offsets at which the nodes of a file start and end, by their old ones."""

    starts: dict[int, int]
    ends: dict[int, int]


def moves(old: Text, new: Text, read: Collection[int], words: Words) -> Moves | None:
    """Compare two versions of a file. Return None if they differ in a part that was read.

    Comments, layout and docstrings may differ. So may a function's body and annotations, and a
    string of several words, unless its offset is in `read`. A function must keep its `words`.
    """
    comparison = _VersionPair(old, new, read, words)
    after, before = python_parse(new.text), python_parse(old.text)
    try:
        return comparison.moves if before and comparison.is_same(before, after) else None
    except RecursionError:
        return None


def may_hold(code: str, word: str) -> bool:
    """Return False only if no name or string in some code is this word.

    For `^word`, an attribute does not count.
    """
    word, is_variable = word.removeprefix("^"), word.startswith("^")
    # Python rewrites private names, and some that are not ASCII.
    stem = word.rstrip("_").rpartition("__")[2]
    if stem not in code:
        return not code.isascii() and stem in normalize("NFKC", code)
    text = re.escape(stem)
    end = rf"\b(?<![\w.]{text})" if is_variable and stem == word != "import" else r"(?![^\W_])"
    return re.search(text + end, normalize("NFKC", code)) is not None


@lru_cache(maxsize=1024)
def digest_read(text: str, bodies: tuple[Span, ...], read: bytes, sought: tuple[str, ...]) -> str:
    """Hash a file. Of a body that `read` has a 0 for, take only which words `sought` it holds."""
    kept: list[object] = []
    done = 0
    for (start, end), is_read in zip(bodies, read, strict=False):
        if start >= done and not is_read:
            kept += text[done:start], [each for each in sought if may_hold(text[start:end], each)]
            done = end
    return digest(repr((kept, text[done:])).encode())


def is_prose(value: object) -> bool:
    """Whether a value is a string that cannot be the name of anything."""
    return isinstance(value, str) and " " in value


class _VersionPair:
    def __init__(self, old: Text, new: Text, read: Collection[int], words: Words) -> None:
        self.moves = Moves({}, {})
        self._old, self._new, self._read, self._words = old, new, read, words

    def is_same(self, old: Any, new: Any) -> bool:
        if type(old) is not type(new):
            return False
        if isinstance(old, list):
            return len(old) == len(new) and all(map(self.is_same, old, new))
        if not isinstance(old, ast.AST):
            return bool(old == new)
        if not hasattr(old, "lineno"):
            return self.is_same(_parts(old), _parts(new))
        (start, end), (new_start, new_end) = span(self._old, old), span(self._new, new)
        self.moves.starts[start], self.moves.ends[end] = new_start, new_end
        match old:
            case ast.JoinedStr():
                # Before Python 3.12, the positions inside an f-string are not reliable.
                return self._old.text[start:end] == self._new.text[new_start:new_end]
            case ast.FunctionDef(name) | ast.AsyncFunctionDef(name) | ast.ClassDef(name):
                at, new_at = _name_offset(self._old, old), _name_offset(self._new, new)
                self.moves.starts[at], self.moves.ends[at + len(name)] = new_at, new_at + len(name)
            case ast.Attribute(attr=name):
                self.moves.starts[end - len(name)] = new_end - len(name)
            case ast.Constant(text) if is_prose(text) and start not in self._read:
                return is_prose(new.value)
        if isinstance(old, FUNCTIONS) and start not in self._read:
            before, after = self._old.text[start:end], self._new.text[new_start:new_end]
            if before != after and self._words(before) != self._words(after):
                return False
            return self.is_same(_run_by_def(old), _run_by_def(new))
        return self.is_same(_parts(old), _parts(new))


def _name_offset(source: Text, node: Any) -> int:
    start = source.offset(node.lineno, node.col_offset)
    keyword = _KEYWORD.match(source.text, start)
    return keyword.end() if keyword else start


def _parts(node: ast.AST) -> list[object]:
    fields = dict(ast.iter_fields(node))
    if isinstance(node, DEFINITIONS):
        fields["body"] = undocumented(node)
    return list(fields.values())


def _run_by_def(node: Any) -> list[object]:
    """Return the parts of a function that may have an effect when it is only defined."""
    args = node.args
    positional = reversed([*args.posonlyargs, *args.args])
    pairs = [*zip(positional, reversed(args.defaults), strict=False)]
    pairs += zip(args.kwonlyargs, args.kw_defaults, strict=True)
    computed = [[p.arg, each] for p, each in pairs if not isinstance(each, ast.Constant | None)]
    return [node.name, node.decorator_list, computed]
