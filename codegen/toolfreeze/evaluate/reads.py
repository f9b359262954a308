"""Records which bindings an evaluation read, also where it reused an earlier result."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from .scopes import Binding


@dataclass(eq=False)
class ReadSet:
    """The bindings that one piece of work read itself, and the read sets of its parts."""

    own: dict[Binding, None] = field(default_factory=dict)
    parts: dict[ReadSet, None] = field(default_factory=dict)

    def bindings(self) -> set[Binding]:
        """Return every binding that was read, directly or not."""
        seen, waiting = {self}, [self]
        while waiting:
            new = waiting.pop().parts.keys() - seen
            seen |= new
            waiting += new
        return {binding for each in seen for binding in each.own}


class Reads:
    """Keeps the read set of the work in progress."""

    def __init__(self) -> None:
        self.current = ReadSet()
        # The functions whose bodies may have been evaluated, and not only their declarations.
        self.evaluated_functions: set[Binding] = set()
        self._by_key: dict[object, ReadSet] = {}

    def add(self, *bindings: Binding) -> None:
        self.current.own.update(dict.fromkeys(bindings))

    @contextmanager
    def recording(self, key: object = None) -> Iterator[ReadSet]:
        """Record what the block reads. That also counts as read by the work around it.

        Blocks with the same `key` share a read set. So a block that looks up a memoized result
        counts as reading what the block that computed it read.
        """
        inner = ReadSet() if key is None else self._by_key.setdefault(key, ReadSet())
        outer, self.current = self.current, inner
        outer.parts[inner] = None
        try:
            yield inner
        finally:
            self.current = outer

    def link(self, key: object) -> None:
        """Count all that is ever recorded under `key` as read by the work in progress."""
        self.current.parts[self._by_key.setdefault(key, ReadSet())] = None
