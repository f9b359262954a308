"""Parses a function's body when it is first read. Most bodies never are."""

import re
from collections.abc import Iterator
from typing import NamedTuple
from unicodedata import normalize

from .nodes import Body, ClassDef, Definition, FunctionDef
from .text import Span, Text
from .walk import flatten

_NAME = re.compile(r"[^\s\\(\[:]+")


class DeferredBody(NamedTuple):
    source: Text
    span: Span
    # Those of every body in the file.
    spans: frozenset[Span]
    class_name: str

    def may_hold(self, word: str) -> bool:
        code = self.source.text[slice(*self.span)]
        # Python rewrites private names, and some that are not ASCII.
        stem = word.rstrip("_").rpartition("__")[2]
        if stem not in code:
            return not code.isascii() and stem in normalize("NFKC", code)
        return re.search(rf"{re.escape(stem)}(?![^\W_])", normalize("NFKC", code)) is not None

    def parse(self) -> Body:
        """Raises SourceError, if libcst cannot read what Python's own parser could."""
        # Imported here because libcst is slow to import, and many builds never need it.
        from .parse import parse_body

        body = parse_body(self.source, self.span, self.spans, self.class_name)
        defer(body, self.source, self.spans, self.class_name)
        return body


def parsed(body: Body) -> Iterator[Definition]:
    """Yield the definitions whose bodies have been read, or were never put off."""
    for node in flatten(body):
        if isinstance(node, Definition) and node.is_parsed:
            yield node
            yield from parsed(node.body)


def defer(body: Body, source: Text, spans: frozenset[Span], class_name: str = "") -> None:
    """Replace what the parser was given for each of the `spans` with a way to parse it later."""
    for node in flatten(body):
        if not isinstance(node, Definition) or node.deferred:
            continue
        span = (node.body[0].start, node.body[0].end) if node.body else (0, 0)
        if isinstance(node, FunctionDef) and span in spans:
            node.defer(DeferredBody(source, span, spans, class_name))
        else:
            inner = (
                _NAME.match(source.text, node.name_start) if isinstance(node, ClassDef) else None
            )
            defer(node.body, source, spans, normalize("NFKC", inner[0]) if inner else class_name)
