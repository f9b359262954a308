"""Tells which parameters the app supplies, so that the model never sees them."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from .. import frameworks
from ..model.pythons import STANDARD_MODULES
from ..source import nodes
from ..source.nodes import Attribute, Call, Constant, Expr, Name, Param, Subscript
from ..source.walk import callee, calls, last_name, reachable, subscript_items, walk
from . import hints, scopes, trusted
from .names import Either, ExternalSymbol, MemberSymbol, Names, Symbol
from .scopes import AssignBinding, Binding, FunctionBinding, ParamBinding, Placed, ProgramPoint


class _Members(NamedTuple):
    """The types that an annotation is a union of, through aliases, and its items of `Annotated`."""

    types: list[Symbol]
    metadata: list[Placed]


class Hiding:
    """Judges annotations by their names alone, so a hidden type need not be one we can read."""

    def __init__(self, names: Names, inject: Sequence[str] = ()) -> None:
        self._names = names
        self._by_name = {each for each in inject if "." not in each}
        self._by_type = [each for each in inject if "." in each]

    def is_hidden(self, param: Param, point: ProgramPoint) -> bool:
        """Tell whether a parameter is hidden by its name, its default or its annotation."""
        return (
            param.name in self._by_name
            or self.is_injection(param.default, point)
            or self.hides_type(param.annotation, point)
        )

    def entries_for(self, params: Sequence[Param], point: ProgramPoint) -> Iterator[str]:
        """Yield the entries of `inject` that fit some parameters."""
        yield from (each.name for each in params if each.name in self._by_name)
        for param in params if self._by_type else ():
            for symbol in self._members(param.annotation, point).types:
                yield from self._listed_types(symbol)

    def hides_type(self, annotation: Expr | None, point: ProgramPoint) -> bool:
        """Tell whether an annotation hides the parameter or the field that has it."""
        types, metadata = self._members(annotation, point)
        return any(map(self._is_hidden_type, types)) or any(map(self._is_mark, metadata))

    def is_injection(self, expr: Expr | None, point: ProgramPoint) -> bool:
        """Tell whether a default or an item of `Annotated` may be one such as `Depends(...)`."""
        if expr is None or isinstance(expr, Constant):
            return False
        origins: list[Placed] = reachable([(expr, point)], self._origins)
        symbols = filter(None, (self._names.symbol(*each) for each in origins))
        bases = (each for symbol in symbols for each in self._names.bases(symbol))
        return any(is_outside(each) and frameworks.is_injection(each.dotted) for each in bases)

    def _is_mark(self, metadata: Placed) -> bool:
        dicts = (e for e, _ in reachable([metadata], self._origins) if isinstance(e, nodes.Dict))
        return any(_may_hide(e) for each in dicts for e in each.items) or self.is_injection(
            *metadata
        )

    def _origins(self, placed: Placed) -> Iterable[Placed]:
        """Return the expressions that an expression may have its value from, or be made by."""
        expr, point = placed
        match expr:
            case nodes.IfExp(_, one, other) | nodes.BoolOp(_, one, other):
                return [(one, point), (other, point)]
            case Call(maker, [made, *_]) if last_name(maker) == "partial":
                return [(made, point)]
            case Call(made) | Subscript(made) | nodes.Lambda(_, made):
                return [(made, point)]
            case nodes.Dict(items):
                return [(each.value, point) for each in items]
        match symbol := self._names.symbol(expr, point):
            case AssignBinding():
                return [(symbol.value, symbol.point)]
            case FunctionBinding():
                return symbol.results
            case ParamBinding():
                return _passed_to(symbol)
            case MemberSymbol(Binding() as base, name) if cls := self._names.class_of(base):
                found = self._names.class_attribute(cls, name)
                valued = AssignBinding | scopes.FieldBinding
                return [(each.value, each.point) for each in found if isinstance(each, valued)]
        return []

    def possible_injector(self, default: Expr, point: ProgramPoint) -> str | None:
        """Return the function of another package that makes a default, and so may inject it."""
        expr, where = self._names.expand(default, point)
        symbol = self._names.symbol(expr.func, where) if isinstance(expr, Call) else None
        if not isinstance(symbol, ExternalSymbol) or trusted.knows(symbol.dotted):
            return None
        is_standard = symbol.module.partition(".")[0] in STANDARD_MODULES
        # A module's constant is more likely a setting, unless a framework made it.
        is_suspect = frameworks.owner(symbol.dotted) or (expr is default and not is_standard)
        return symbol.dotted if is_suspect else None

    def class_name(self, annotation: Expr | None, point: ProgramPoint) -> str | None:
        """Return a hidden parameter's class as `module:qualname`, if `bind` can match by it."""
        for symbol in self._members(annotation, point).types:
            if isinstance(symbol, scopes.ClassBinding):
                return symbol.source
            is_plain = trusted.knows(symbol.dotted) or frameworks.is_injection(symbol.dotted)
            if isinstance(symbol, ExternalSymbol) and not is_plain:
                parts = symbol.dotted.split(".")
                return f"{parts[0]}:{parts[-1]}" if parts[0] != "builtins" else None
        return None

    def marker(self, param: Param, point: ProgramPoint) -> str | None:
        """Read `Hidden.marker`. Only the signature counts, which the stale guard covers."""
        marks = [e[0] for e in self._members(param.annotation, point).metadata if self._is_mark(e)]
        if not marks:
            return None if self.is_injection(param.default, point) else ""
        symbol = self._names.symbol(callee(mark := marks[0]), point)
        if not (symbol and is_outside(symbol) and mark in walk(param)):
            return None
        given = [*mark.args, *(e.value for e in mark.keywords)] if isinstance(mark, Call) else []
        words = [e.value for e in given if isinstance(e, Constant) and isinstance(e.value, str)]
        name = symbol.dotted.rpartition(".")[2]
        return ".".join([name, *words]) if len(words) == len(given) else None

    def _is_hidden_type(self, symbol: Symbol) -> bool:
        if isinstance(symbol, Either):
            return all(map(self._is_hidden_type, symbol.options))
        for each in self._names.bases(symbol):
            # A copy of a framework inside the project counts as the framework.
            name = frameworks.VENDORED.sub("", each.dotted)
            is_theirs = is_outside(each) or name != each.dotted
            if is_theirs and (frameworks.is_context(name) or frameworks.is_injection(name)):
                return True
        return any(self._listed_types(symbol))

    def _listed_types(self, symbol: Symbol) -> Iterator[str]:
        """Yield the entries of `inject` that name a class or one of its bases."""
        options = symbol.options if isinstance(symbol, Either) else [symbol]
        bases = (each for option in options for each in self._names.bases(option))
        return (name for each in bases for name in self._by_type if self._names.means(name, each))

    def _members(self, annotation: Expr | None, point: ProgramPoint) -> _Members:
        self._gather(annotation, point, found := _Members([], []))
        return found

    def _gather(self, expr: Expr | None, point: ProgramPoint, found: _Members) -> None:
        parts: Sequence[Expr] = ()
        match expr:
            case Constant(str()):
                parts = [hints.unquoted(expr)]
            case nodes.BinOp("|", left, right):
                parts = left, right
            case Subscript(base):
                parts, name = subscript_items(expr), self._names.canonical(base, point)
                if name == "typing.Annotated":
                    found.metadata.extend((each, point) for each in parts[1:])
                    parts = parts[:1]
                elif name not in ("typing.Optional", "typing.Union"):
                    # `Maybe[Session]` is a Session if the alias is a union of its type variable.
                    known = len(found.types)
                    self._gather(base, point, found)
                    is_generic = any(map(_is_type_variable, found.types[known:]))
                    parts = parts if is_generic or frameworks.is_injection(name) else ()
            case Name() | Attribute() if symbol := self._names.symbol(expr, point):
                aliased = () if symbol in found.types else _aliased(symbol)
                found.types.append(symbol)
                for each in aliased:
                    self._gather(*each, found)
        for part in parts:
            self._gather(part, point, found)


def is_outside(symbol: Symbol) -> bool:
    """Tell whether a symbol is another package's. A framework's is, even to its own tools."""
    if isinstance(symbol, ExternalSymbol) or symbol.dotted.startswith("toolfreeze."):
        return True
    return frameworks.is_own_source(symbol.dotted)


def _may_hide(item: nodes.DictItem) -> bool:
    """Tell whether an entry of a dict in `Annotated` may keep the parameter from the model."""
    is_shown = isinstance(item.value, Constant) and item.value.value
    key = item.key.value if isinstance(item.key, Constant) else None
    return key in frameworks.VISIBILITY_KEYS and not is_shown


def _is_type_variable(symbol: Symbol) -> bool:
    if isinstance(symbol, AssignBinding):
        return last_name(callee(symbol.value)).endswith("TypeVar")
    return isinstance(symbol, scopes.TypeParamBinding)


def _aliased(binding: Symbol) -> list[Placed]:
    """Return the types that an alias, a NewType or a bounded type variable stands for."""
    match binding:
        case AssignBinding(value=Call(maker, args, keywords)):
            if last_name(maker).endswith(("TypeAliasType", "NewType", "TypeVar")):
                bounds = (each.value for each in keywords if each.name == "bound")
                return [(each, binding.point) for each in (*args[1:], *bounds)]
        case AssignBinding(value=value):
            return [(value, binding.point)]
        case scopes.TypeParamBinding(node=param) if param.bound:
            return [(param.bound, binding.point)]
        case scopes.TypeStatementBinding(node=statement):
            return [
                (statement.value, scopes.with_type_params(binding.point, statement.type_params))
            ]
    return []


def _passed_to(param: ParamBinding) -> Iterator[Placed]:
    """Yield a parameter's default, and what its own module passes to it."""
    function = param.point.scope.owner
    assert isinstance(function, FunctionBinding)
    if param.node.default:
        yield param.node.default, function.point
    position = function.node.params.index(param.node) - (function.point.scope.kind == "class")
    for scope in function.point.scope.top.nested():
        for point, statement in scope.statements:
            for call in calls(statement):
                if last_name(call.func) == function.name:
                    yield from ((each, point) for each in call.args[position : position + 1])
                    yield from ((k.value, point) for k in call.keywords if k.name == param.name)
