"""Tells which parameters the app supplies, so that the model never sees them."""

from __future__ import annotations

import re
import sys
from collections.abc import Sequence

from ..evaluate import hints, trusted
from ..evaluate.errors import NotStaticError
from ..evaluate.names import Either, External, Names, Symbol, same_thing
from ..evaluate.scopes import Binding, ProgramPoint, with_type_params
from ..frameworks import known as frameworks
from ..source.nodes import Expr, Param, callee, dotted

_MAX_DEPTH = 30
_MAX_CALLS_DEEP = 4


class Hiding:
    """Judges annotations by their names alone: a hidden type need not be one that we can read."""

    def __init__(self, names: Names, inject: Sequence[str]) -> None:
        self._names = names
        self._by_name = {each for each in inject if "." not in each}
        self._by_type = [each for each in inject if "." in each]

    def is_hidden(self, param: Param, point: ProgramPoint) -> bool:
        return (
            param["name"] in self._by_name
            or self.is_injection(param["default"], point)
            or (param["annotation"] is not None and self._hides(param["annotation"], point, set()))
        )

    def is_injection(self, expr: Expr | None, point: ProgramPoint, depth: int = 0) -> bool:
        """Whether a default or an item of `Annotated` is one such as `Depends(...)`."""
        if expr is None or expr[0] == "const" or depth > _MAX_CALLS_DEEP:
            return False
        expr, point = self._names.expand(expr, point)
        if expr[0] in ("choice", "boolean"):
            return any(self.is_injection(arm, point, depth + 1) for arm in expr[2:])
        symbol = self._names.symbol(callee(expr), point)
        if isinstance(symbol, Binding) and symbol.kind == "def" and expr[0] == "call":
            returned = ((s[1], at) for at, s in symbol.inner.statements if s[0] == "return")
            return any(self.is_injection(*each, depth + 1) for each in returned)
        ancestors = self._names.bases(symbol) if isinstance(symbol, Binding) else [symbol]
        return any(
            each and _is_outside(each) and frameworks.is_injection(each.dotted)
            for each in ancestors
        )

    def unknown_call(self, default: Expr, point: ProgramPoint) -> str | None:
        """Another package's function that makes a default, which may be an injection."""
        expr, where = self._names.expand(default, point)
        symbol = self._names.symbol(expr[1], where) if expr[0] == "call" else None
        if not isinstance(symbol, External) or trusted.knows(symbol.dotted):
            return None
        is_standard = symbol.module.partition(".")[0] in sys.stdlib_module_names
        # A module's constant is more likely a setting, unless a framework made it.
        suspect = frameworks.origin(symbol.dotted) or (expr is default and not is_standard)
        return symbol.dotted if suspect else None

    def kind(self, annotation: Expr | None, point: ProgramPoint) -> str | None:
        """The class of a hidden parameter as `module:qualname`, if instances can be told by it."""
        for expr, where in self._members(annotation, point, set()) if annotation else ():
            symbol = self._names.symbol(expr, where)
            if isinstance(symbol, Binding) and symbol.kind == "class":
                return symbol.source
            if (
                isinstance(symbol, External)
                and not trusted.knows(symbol.dotted)
                and not frameworks.is_injection(symbol.dotted)
            ):
                parts = symbol.dotted.split(".")
                return f"{parts[0]}:{parts[-1]}" if parts[0] != "builtins" else None
        return None

    def _hides(self, annotation: Expr, point: ProgramPoint, seen: set[Symbol]) -> bool:
        for expr, where in self._members(annotation, point, seen):
            if expr[0] == "metadata":
                if self.is_injection(expr[1], where):
                    return True
            elif (symbol := self._names.symbol(expr, where)) and self._is_hidden_type(symbol):
                return True
        return False

    def _is_hidden_type(self, symbol: Symbol) -> bool:
        if isinstance(symbol, Either):
            return all(map(self._is_hidden_type, symbol.options))
        ancestors = self._names.bases(symbol) if isinstance(symbol, Binding) else [symbol]
        for each in ancestors:
            # A framework's context is one in a copy that the project carries, too.
            name = re.sub(r".*\._?vendor(?:ed)?\.", "", each.dotted)
            is_theirs = _is_outside(each) or name != each.dotted
            if is_theirs and (frameworks.is_context(name) or frameworks.is_injection(name)):
                return True
            last = name.rpartition(".")[2]
            listed = (t for t in self._by_type if t.rpartition(".")[2] == last)
            if any(same_thing(self._names.named(t), each) for t in listed):
                return True
        return False

    def _is_variable(self, expr: Expr, point: ProgramPoint) -> bool:
        symbol = self._names.symbol(expr, point)
        return isinstance(symbol, Binding) and (
            symbol.kind == "typevar"
            or (symbol.kind == "assign" and (dotted(callee(symbol.node)) or "").endswith("TypeVar"))
        )

    def _members(
        self, expr: Expr, point: ProgramPoint, seen: set[Symbol]
    ) -> list[tuple[Expr, ProgramPoint]]:
        """The names that a type is a union of, through aliases; and its `Annotated` metadata."""
        parts: list[Expr] = []
        found: list[tuple[Expr, ProgramPoint]] = []
        match expr:
            case ["const", str(text)]:
                try:
                    parts = [hints.parse(text)]
                except NotStaticError:
                    return []
            case ["binary", "|", left, right]:
                parts = [left, right]
            case ["index", base, index]:
                items = index[1] if index[0] == "tuple" else [index]
                symbol = self._names.symbol(base, point)
                name = trusted.canonical(symbol.dotted) if symbol else ""
                if name == "typing.Annotated":
                    parts, found = items[:1], [(["metadata", item], point) for item in items[1:]]
                elif name in ("typing.Optional", "typing.Union"):
                    parts = items
                else:
                    # `Maybe[Session]` is a Session where the alias is a union of its variable.
                    found = self._members(base, point, seen)
                    is_open = any(self._is_variable(*each) for each in found)
                    parts = items if is_open or frameworks.is_injection(name) else []
            case ["name" | "attr", *_]:
                found = [(expr, point)]
                symbol = self._names.symbol(expr, point)
                if isinstance(symbol, Binding) and symbol not in seen and len(seen) < _MAX_DEPTH:
                    seen.add(symbol)
                    if symbol.kind == "assign" and symbol.node[0] == "call":
                        _, maker, args, keywords = symbol.node
                        if (dotted(maker) or "").endswith(("TypeAliasType", "NewType", "TypeVar")):
                            parts = [
                                *args[1:],
                                *(value for key, value in keywords if key == "bound"),
                            ]
                    elif symbol.kind == "typevar":
                        parts = [symbol.node[1]] if symbol.node[1] else []
                    elif symbol.kind in ("assign", "type"):
                        parts = [symbol.node if symbol.kind == "assign" else symbol.node[3]]
                    point = with_type_params(
                        symbol.point, symbol.node[2] if symbol.kind == "type" else []
                    )
        return found + [each for part in parts for each in self._members(part, point, seen)]


def _is_outside(symbol: Symbol) -> bool:
    """Ours count as outside, even for the tools that toolfreeze itself ships."""
    return isinstance(symbol, External) or symbol.dotted.startswith("toolfreeze.")
