"""Parses a function's body when it is first read. Most bodies never are."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from unicodedata import normalize

from .moves import may_hold
from .nodes import Body, ClassDef, Definition, FunctionDef
from .text import Span, Text
from .walk import flatten

_NAME = re.compile(r"[^\s\\(\[:]+")


@dataclass(eq=False)
class DeferredBody:
    source: Text
    span: Span
    # Those of every body in the file.
    spans: frozenset[Span]
    class_name: str
    sought: set[str] = field(default_factory=set)
    is_read: bool = False

    def may_hold(self, word: str) -> bool:
        self.sought.add(word)
        return may_hold(self.source.text[slice(*self.span)], word)

    def parse(self) -> Body:
        """Raises SourceError, if libcst cannot read what Python's own parser could."""
        # Imported here because libcst is slow to import, and many builds never need it.
        from .parse import parse_body

        self.is_read = True
        body = parse_body(self.source, self.span, self.spans, self.class_name)
        defer(body, self.source, self.spans, self.class_name)
        return body


def parsed(body: Body) -> Iterator[Definition]:
    """Yield the definitions whose bodies have been read, or were never put off."""
    for node in flatten(body):
        if isinstance(node, Definition) and node.is_parsed:
            yield node
            yield from parsed(node.body)


def usage(body: Body) -> tuple[set[Span], set[str]]:
    """Return the spans of the bodies that are still put off, and the words sought in any body."""
    unread: set[Span] = set()
    sought: set[str] = set()
    for block in (waiting := [body]):
        for node in (each for each in flatten(block) if isinstance(each, Definition)):
            if node.is_parsed:
                waiting.append(node.body)
            if isinstance(node.deferred, DeferredBody):
                sought |= node.deferred.sought
                unread.update(() if node.deferred.is_read else [node.deferred.span])
    return unread, sought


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
