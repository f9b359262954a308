"""Recognises a marker, as a decorator or as a call, and gathers its arguments."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase
from typing import TypeAlias

from .. import frameworks
from ..source.summary import Expr, callee, dotted
from .names import Either, External, Member, Names, Symbol
from .scopes import Binding, Place

Placed: TypeAlias = tuple[Expr, Place]


@dataclass(frozen=True)
class Marker:
    """`name` is the marker's last name, or "" for one that a `decorators` pattern matched.

    `keywords` holds None under a `**spread` that cannot be read. `receiver` holds the keywords
    with which the server, agent or toolset that it belongs to was made.
    """

    name: str
    written: str
    symbol: Symbol | None
    framework: str | None
    args: tuple[Placed, ...] = ()
    keywords: dict[str | None, Placed] = field(default_factory=dict)
    receiver: dict[str | None, Placed] = field(default_factory=dict)

    @property
    def returns_object(self) -> bool:
        """Whether the function's name may be left holding something other than a function."""
        if self.framework in ("toolfreeze", "swarms", "reactive_agents", "baf", "fastmcp"):
            return False
        return not isinstance(self.symbol, Member) and not self._is_method

    @property
    def _is_method(self) -> bool:
        return isinstance(self.symbol, Binding) and self.symbol.place.scope.kind == "class"


class Markers:
    def __init__(self, names: Names, patterns: Sequence[str]) -> None:
        self._names = names
        self._patterns = patterns

    def decorator(self, expr: Expr, place: Place, depth: int = 0) -> Marker | None:
        """The marker that `expr` is: bare, called with its options, or a name for either."""
        head = callee(expr)
        written = dotted(head)
        symbol = self._names.symbol(head, place)
        if (
            symbol is not None
            and symbol.dotted == "functools.partial"
            and expr[0] == "call"
            and expr[2]
        ):
            inner = self.decorator(expr[2][0], place, depth)
            return inner and self._called(inner, ["call", None, expr[2][1:], expr[3]], place)
        marker = None
        if (
            isinstance(symbol, Binding)
            and symbol.kind == "assign"
            and symbol.node[0] == "call"
            and depth < 4
        ):
            marker = self.decorator(symbol.node, symbol.place, depth + 1)
        marker = marker or (self.named(written, symbol, frameworks.MARKERS) if written else None)
        return marker and (self._called(marker, expr, place) if expr[0] == "call" else marker)

    def named(self, written: str, symbol: Symbol | None, known: frozenset[str]) -> Marker | None:
        """The marker that has a `known` name or fits a pattern, as written or as resolved."""
        options = symbol.options if isinstance(symbol, Either) else (symbol,) if symbol else ()
        spellings = [*(each.dotted for each in options), written]
        name = next((last for s in spellings if (last := s.rpartition(".")[2]) in known), "")
        listed = any(fnmatchcase(each, pattern) for each in spellings for pattern in self._patterns)
        if not (name or listed):
            return None
        framework, receiver = self.owner(options[0]) if options else (None, {})
        return Marker(name, written, symbol, framework, receiver=receiver)

    def registrar(self, call: Expr, place: Place) -> Marker | None:
        """The marker that a call is, if it is of the kind that takes a function as an argument."""
        head = call[1]
        if head[0] == "call":
            inner = self.decorator(head, place)
            return (
                inner and replace(inner, args=((call[2][0], place), *inner.args))
                if call[2]
                else None
            )
        written = dotted(head)
        if written is None:
            return None
        symbol = self._names.symbol(head, place)
        if isinstance(symbol, Binding) and symbol.kind in ("param", "loop", "unknown"):
            return None
        if frameworks.NOT_TOOLS.search(symbol.dotted if symbol else written):
            return None
        known = frameworks.MARKERS | frameworks.REGISTRARS
        if symbol is not None and (framework := self.owner(symbol)[0]):
            known = frameworks.CALLED | ({frameworks.REGISTER} if framework == "swarms" else set())
        if isinstance(symbol, Binding) and symbol.kind == "assign":
            # Only a name for a marker counts. One that holds a finished tool is being run.
            marker = self.decorator(head, place)
            if marker is None or (marker.args and marker.args[0][0][0] != "const"):
                return None
            called = self._called(replace(marker, args=()), call, place)
            return replace(called, args=(*called.args, *marker.args))
        marker = self.named(written, symbol, known)
        return marker and self._called(marker, call, place)

    def may_be_helper(self, written: str) -> bool:
        """Whether a call's last name is reason enough to look up what it calls."""
        last = written.rpartition(".")[2]
        return bool(re.fullmatch(frameworks.HELPER, last)) or any(
            fnmatchcase(last, pattern.rpartition(".")[2]) for pattern in self._patterns
        )

    def _called(self, marker: Marker, call: Expr, place: Place) -> Marker:
        args = (*marker.args, *((arg, place) for arg in call[2]))
        return replace(marker, args=args, keywords=marker.keywords | self.keywords(call[3], place))

    def keywords(self, pairs: list[Expr], place: Place) -> dict[str | None, Placed]:
        found: dict[str | None, Placed] = {}
        for name, value in pairs:
            spread = None if name else self.entries(value, place)
            found |= {name: (value, place)} if spread is None else spread
        return found

    def entries(self, expr: Expr, place: Place) -> dict[str | None, Placed] | None:
        """The entries of a dict display or the keywords of a class, none of them evaluated."""
        expr, place = self._names.expand(expr, place)
        match expr:
            case ["dict", pairs] if all(key is None or key[0] == "const" for key, _ in pairs):
                return self.keywords([[key and key[1], value] for key, value in pairs], place)
            case ["call", head, [], pairs] if isinstance(self._names.symbol(head, place), External):
                return self.keywords(pairs, place)
        return None

    def owner(self, symbol: Symbol) -> tuple[str | None, dict[str | None, Placed]]:
        """The framework that a marker comes from, and the keywords that made its receiver."""
        if not isinstance(symbol, Member):
            is_outside = isinstance(symbol, External) or symbol.dotted.startswith("toolfreeze.")
            return frameworks.origin(symbol.dotted) if is_outside else None, {}
        base = symbol.base
        if not isinstance(base, Binding):
            return None, {}
        cls: Symbol | None = self._names.class_of(base)
        keywords = {}
        if base.kind == "assign" and base.node[0] == "call":
            made = base.node[1][1] if base.node[1][0] == "index" else base.node[1]
            cls = self._names.symbol(made, base.place)
            keywords = self.keywords(base.node[3], base.place)
        ancestors = self._names.bases(cls) if isinstance(cls, Binding) else [cls]
        origins = (
            frameworks.origin(each.dotted) for each in ancestors if isinstance(each, External)
        )
        return next(filter(None, origins), None), keywords
