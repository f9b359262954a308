"""Recognises a marker, as a decorator or as a call, and gathers its arguments."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase
from typing import TypeAlias, TypeGuard

from ..evaluate.names import Either, External, Member, Names, Symbol
from ..evaluate.scopes import Binding, ProgramPoint
from ..frameworks import known as frameworks
from ..source.nodes import Expr, callee, dotted

Placed: TypeAlias = tuple[Expr, ProgramPoint]
_Instance: TypeAlias = tuple[Symbol | None, dict[str | None, Placed]]
_MAX_DEPTH = 8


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
    is_conditional: bool = False

    @property
    def returns_object(self) -> bool:
        """Whether the function's name may be left holding something other than a function."""
        if self.framework in ("toolfreeze", "swarms", "reactive_agents", "baf", "fastmcp"):
            return False
        return not isinstance(self.symbol, Member) and not self._is_method

    @property
    def _is_method(self) -> bool:
        return isinstance(self.symbol, Binding) and self.symbol.point.scope.kind == "class"


class Markers:
    def __init__(self, names: Names, patterns: Sequence[str]) -> None:
        self._names = names
        self._patterns = patterns

    def decorator(self, expr: Expr, point: ProgramPoint, depth: int = 0) -> Marker | None:
        """The marker that `expr` is: bare, called with its options, or a name for either."""
        head = callee(expr)
        if head[0] == "choice":
            arms = (self.decorator(arm, point, depth + 1) for arm in head[2:])
            chosen = next(filter(None, arms), None)
            return chosen and replace(chosen, is_conditional=True)
        written = dotted(head)
        symbol = self._names.symbol(head, point)
        if (
            symbol is not None
            and symbol.dotted == "functools.partial"
            and expr[0] == "call"
            and expr[2]
        ):
            inner = self.decorator(expr[2][0], point, depth)
            return inner and self._called(inner, ["call", None, expr[2][1:], expr[3]], point)
        marker = None
        if (
            isinstance(symbol, Binding)
            and symbol.kind == "assign"
            and symbol.node[0] in ("call", "choice")
            and depth < 4
        ):
            marker = self.decorator(symbol.node, symbol.point, depth + 1)
        marker = marker or (self.named(written, symbol, frameworks.MARKERS) if written else None)
        return marker and (self._called(marker, expr, point) if expr[0] == "call" else marker)

    def named(self, written: str, symbol: Symbol | None, known: frozenset[str]) -> Marker | None:
        """The marker that has a `known` name or fits a pattern, as written or as resolved."""
        options = symbol.options if isinstance(symbol, Either) else (symbol,) if symbol else ()
        spellings = [*(each.dotted for each in options), written]
        if symbol and frameworks.origin(symbol.dotted) == "fastmcp":
            known |= {"mcp_tool"}
        name = next((last for s in spellings if (last := s.rpartition(".")[2]) in known), "")
        listed = any(fnmatchcase(each, pattern) for each in spellings for pattern in self._patterns)
        if not (name or listed):
            return None
        framework, receiver = self.owner(options[0]) if options else (None, {})
        return Marker(name, written, symbol, framework, receiver=receiver)

    def registrar(self, call: Expr, point: ProgramPoint) -> Marker | None:
        """The marker that a call is, if it is of the kind that takes a function as an argument."""
        head = call[1]
        if head[0] == "call":
            inner = self.decorator(head, point)
            return (
                inner and replace(inner, args=((call[2][0], point), *inner.args))
                if call[2]
                else None
            )
        if (
            is_super_init(call)
            and point.scope.owner
            and (cls := point.scope.owner.point.scope.owner)
        ):
            bases = (each for each in self._names.bases(cls) if isinstance(each, External))
            base = next((each for each in bases if frameworks.origin(each.dotted)), None)
            marker = self.named(base.dotted, base, frozenset(frameworks.LISTERS)) if base else None
            return marker and self._called(marker, call, point)
        written = dotted(head)
        if written is None:
            return None
        symbol = self._names.symbol(head, point)
        if isinstance(symbol, Binding) and symbol.kind in ("param", "loop", "unknown"):
            return None
        if frameworks.NOT_TOOLS.search(symbol.dotted if symbol else written):
            return None
        known = frameworks.MARKERS | frameworks.REGISTRARS
        if symbol is not None and (framework := self.owner(symbol)[0]):
            known = frameworks.CALLED | ({frameworks.REGISTER} if framework == "swarms" else set())
        if isinstance(symbol, Binding) and symbol.kind == "assign":
            # Only a name for a marker counts. One that holds a finished tool is being run.
            marker = self.decorator(head, point)
            if marker is None or (marker.args and marker.args[0][0][0] != "const"):
                return None
            called = self._called(replace(marker, args=()), call, point)
            return replace(called, args=(*called.args, *marker.args))
        marker = self.named(written, symbol, known)
        return marker and self._called(marker, call, point)

    def framework_of(self, expr: Expr, point: ProgramPoint, depth: int = 0) -> str | None:
        """The framework that a callable belongs to, through a chain such as `a.b().c`."""
        symbol = self._names.symbol(expr, point)
        if symbol and (framework := self.owner(symbol)[0]):
            return framework
        if expr[0] == "attr" and depth < _MAX_DEPTH:
            made, point = self._names.expand(expr[1], point)
            return self.framework_of(made[1], point, depth + 1) if made[0] == "call" else None
        return None

    def may_be_helper(self, written: str) -> bool:
        """Whether a call's last name is reason enough to look up what it calls."""
        last = written.rpartition(".")[2]
        return bool(re.fullmatch(frameworks.HELPER, last)) or any(
            fnmatchcase(last, pattern.rpartition(".")[2]) for pattern in self._patterns
        )

    def _called(self, marker: Marker, call: Expr, point: ProgramPoint) -> Marker:
        args = (*marker.args, *((arg, point) for arg in call[2]))
        return replace(marker, args=args, keywords=marker.keywords | self.keywords(call[3], point))

    def keywords(self, pairs: list[Expr], point: ProgramPoint) -> dict[str | None, Placed]:
        found: dict[str | None, Placed] = {}
        for name, value in pairs:
            spread = None if name else self.entries(value, point)
            found |= {name: (value, point)} if spread is None else spread
        return found

    def entries(self, expr: Expr, point: ProgramPoint) -> dict[str | None, Placed] | None:
        """The entries of a dict display or the keywords of a class, none of them evaluated."""
        expr, point = self._names.expand(expr, point)
        match expr:
            case ["dict", pairs] if all(key is None or key[0] == "const" for key, _ in pairs):
                return self.keywords([[key and key[1], value] for key, value in pairs], point)
            case ["call", head, [], pairs] if isinstance(self._names.symbol(head, point), External):
                return self.keywords(pairs, point)
        return None

    def owner(self, symbol: Symbol) -> tuple[str | None, dict[str | None, Placed]]:
        """The framework that a marker comes from, and the keywords that made its receiver."""
        if not isinstance(symbol, Member):
            is_outside = isinstance(symbol, External) or symbol.dotted.startswith("toolfreeze.")
            return frameworks.origin(symbol.dotted) if is_outside else None, {}
        cls, keywords = self._instance(symbol.base)
        ancestors = self._names.bases(cls) if isinstance(cls, Binding) else [cls]
        for each in ancestors:
            inits = each.inner.bindings.get("__init__", ()) if _is(each, "class") else ()
            for point, statement in (
                s for i in inits if i.kind == "def" for s in i.inner.statements
            ):
                if statement[0] == "expr" and is_super_init(statement[1]):
                    keywords = self.keywords(statement[1][3], point) | keywords
        origins = (
            frameworks.origin(each.dotted) for each in ancestors if isinstance(each, External)
        )
        return next(filter(None, origins), None), keywords

    def _instance(self, symbol: Symbol | None, depth: int = 0) -> _Instance:
        """The class of a variable or an attribute, and the keywords that it was made with."""
        names = self._names
        if isinstance(symbol, Member) and depth < _MAX_DEPTH:
            cls, _ = self._instance(symbol.base, depth + 1)
            for each in names.bases(cls) if _is(cls, "class") else ():
                for method in each.inner.definitions if _is(each, "class") else ():
                    if value := method.inner.attributes.get("self", {}).get(symbol.name):
                        return self._value(*value, depth + 1)
        elif _is(symbol, "assign"):
            return self._value(symbol.node, symbol.point, depth + 1)
        elif isinstance(symbol, Binding):
            hint = symbol.node["annotation"] if symbol.kind == "param" else None
            if hint and symbol.point.scope.outer:
                head = hint[1] if hint[0] == "index" else hint
                return names.symbol(head, symbol.point.scope.outer), {}
            return names.class_of(symbol), {}
        return None, {}

    def _value(self, expr: Expr, point: ProgramPoint, depth: int) -> _Instance:
        if depth > _MAX_DEPTH:
            return None, {}
        if expr[0] != "call":
            return self._instance(self._names.symbol(expr, point), depth + 1)
        made = self._names.symbol(expr[1][1] if expr[1][0] == "index" else expr[1], point)
        if not _is(made, "def"):
            return made, self.keywords(expr[3], point)
        returned = [(s[1], at) for at, s in made.inner.statements if s[0] == "return"]
        return self._value(*returned[-1], depth + 1) if returned else (None, {})


def _is(symbol: Symbol | None, kind: str) -> TypeGuard[Binding]:
    return isinstance(symbol, Binding) and symbol.kind == kind


def is_super_init(expr: Expr) -> bool:
    match expr:
        case ["call", ["attr", ["call", ["name", "super"], *_], "__init__"], *_]:
            return True
    return False
