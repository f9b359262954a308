"""Parses a function's body when it is first read. Most bodies never are."""

import re
from collections.abc import Iterator
from typing import NamedTuple
from unicodedata import normalize

from .moves import may_hold
from .nodes import Body, ClassDef, Definition, FunctionDef, SyntaxTree
from .text import Span, Text
from .walk import flatten

_NAME = re.compile(r"[^\s\\(\[:]+")


class DeferredBody(NamedTuple):
    """Notes each use of one body in its file's `tree`."""

    tree: SyntaxTree
    source: Text
    span: Span
    class_name: str

    def may_hold(self, word: str) -> bool:
        self.tree.sought.add(word)
        return may_hold(self.source.text[slice(*self.span)], word)

    def parse(self) -> Body:
        """Raises SourceError, if libcst cannot read what Python's own parser could."""
        # Imported here because libcst is slow to import, and many builds never need it.
        from .parse import parse_body

        self.tree.left_out[self.span] = True
        body = parse_body(self.source, self.span, self.tree.left_out, self.class_name)
        defer(body, self.tree, self.source, self.class_name)
        return body


def parsed(body: Body) -> Iterator[Definition]:
    """Yield the definitions whose bodies have been read, or were never put off."""
    for node in flatten(body):
        if isinstance(node, Definition) and node.is_parsed:
            yield node
            yield from parsed(node.body)


def defer(body: Body, tree: SyntaxTree, source: Text, class_name: str = "") -> None:
    """Replace what the parser was given for each span left out with a way to parse it later."""
    for node in flatten(body):
        if not isinstance(node, Definition) or node.deferred or not node.body:
            continue
        span = node.body[0].start, node.body[0].end
        if isinstance(node, FunctionDef) and span in tree.left_out:
            node.defer(DeferredBody(tree, source, span, class_name))
        else:
            inner = isinstance(node, ClassDef) and _NAME.match(source.text, node.name_start)
            defer(node.body, tree, source, normalize("NFKC", inner[0]) if inner else class_name)
