"""Reads what a tool's decorators do to its signature, its name and its docstring."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from ..evaluate.names import Either, MemberSymbol, Names, Symbol, same_thing
from ..evaluate.scopes import (
    AssignBinding,
    DefinitionBinding,
    FunctionBinding,
    ParamBinding,
    ProgramPoint,
    Scope,
)
from ..source import nodes
from ..source.nodes import Assign, Attribute, Call, Constant, Expr, Name, Statement, Subscript
from ..source.walk import callee, calls, dotted, last_name, own_calls, walk
from .arguments import returned_by
from .candidates import Candidate, Decorator

Binder = Literal["method", "staticmethod", "classmethod"]

_SIGNATURE = ("__signature__", "__annotations__")
_BINDERS: dict[str, Binder] = {
    "builtins.staticmethod": "staticmethod",
    "builtins.classmethod": "classmethod",
}
_MAX_CALLS_DEEP = 4


@dataclass(frozen=True)
class Wrapper:
    """A function that a project's decorator returns, and one of its calls of the tool.

    Attributes:
        passes: The keywords that it passes to the tool on every call.
    """

    node: nodes.FunctionDef
    passes: tuple[str, ...]

    @property
    def takes_only_args(self) -> bool:
        """Whether its only parameter is `*args`."""
        return [param.kind for param in self.node.params] == ["*"]


@dataclass(frozen=True)
class DecoratorFacts:
    """What the source and the `wrappers` setting say of one decorator.

    Attributes:
        supplies: The parameters that `wrappers` lists for it, or None if it is not listed.
        sets_signature: Whether it, being unlisted, changes `__signature__` or `__annotations__`.
        wrappers: What it returns, if it is an unlisted function of the project.
        above_marker: A marker below it that gives it an object in place of the function.
    """

    name: str
    supplies: Sequence[str] | None = None
    sets_signature: bool = False
    wrappers: tuple[Wrapper, ...] = ()
    above_marker: str | None = None


class Decorators:
    """Reads the source of the project's decorators."""

    def __init__(self, names: Names, wrappers: Mapping[str, Sequence[str]]) -> None:
        self._names = names
        self._listed = wrappers
        self._sets_signature_cache: dict[DefinitionBinding, bool] = {}

    def facts(self, candidate: Candidate) -> tuple[DecoratorFacts, ...]:
        """Describe each of a candidate's decorators, outermost first."""
        decorators = candidate.decorators
        return tuple(
            self._facts(each, decorators[index + 1 :]) for index, each in enumerate(decorators)
        )

    def assigned_signature(self, candidate: Candidate) -> DecoratorFacts | None:
        """Describe an assignment to the function's own signature, which acts as a decorator."""
        if not any(map(candidate.assigned, _SIGNATURE)):
            return None
        supplies = self._supplies(candidate.function, None)
        return DecoratorFacts(candidate.function.dotted, supplies, supplies is None)

    def setter(self, candidate: Candidate, attribute: str) -> str | None:
        """Return a decorator of the project, below any marker, that changes `attribute`."""
        for expr, point, marker in reversed(candidate.decorators):
            if marker:
                break
            symbol = self._names.symbol(callee(expr), point)
            if isinstance(symbol, FunctionBinding):
                assigned = (each for s in _scopes(symbol.inner) for each in s.attributes.values())
                values = (each[attribute] for each in assigned if attribute in each)
                if not all(self._is_copy(*value, (attribute,)) for value in values):
                    return symbol.dotted
        return None

    def binder(self, candidate: Candidate) -> Binder | None:
        """Return the kind of method that the function is, if it is one."""
        for expr, point, _ in candidate.decorators:
            symbol = self._names.symbol(expr, point)
            if symbol and symbol.dotted in _BINDERS:
                return _BINDERS[symbol.dotted]
        return "method" if candidate.function.point.scope.kind == "class" else None

    def _facts(self, decorator: Decorator, below: Sequence[Decorator]) -> DecoratorFacts:
        expr, point = self._names.expand(decorator.expr, decorator.point)
        written, symbol = dotted(callee(expr)), self._names.symbol(callee(expr), point)
        name = symbol.dotted if symbol else written or "a decorator"
        facts = DecoratorFacts(name)
        if not decorator.marker and name not in _BINDERS:
            markers = (each.marker for each in below if each.marker and each.marker.api)
            above = next((each.written for each in markers if each.returns_object), None)
            facts = replace(facts, above_marker=above)
        if (supplies := self._supplies(symbol, written)) is not None:
            return replace(facts, supplies=supplies)
        if symbol and self._sets_signature(symbol):
            return replace(facts, sets_signature=True)
        if isinstance(symbol, FunctionBinding) and not decorator.marker:
            return replace(facts, wrappers=tuple(_wrappers(symbol, isinstance(expr, Call))))
        return facts

    def _supplies(self, symbol: Symbol | None, written: str | None) -> Sequence[str] | None:
        for name, parameters in self._listed.items():
            if name == written or (
                symbol
                and name.rpartition(".")[2] == symbol.dotted.rpartition(".")[2]
                and (name == symbol.dotted or same_thing(self._names.named(name), symbol))
            ):
                return parameters
        return None

    def _sets_signature(self, symbol: Symbol, depth: int = 0) -> bool:
        if isinstance(symbol, Either):
            return any(self._sets_signature(option, depth) for option in symbol.options)
        if isinstance(symbol, AssignBinding) and depth < _MAX_CALLS_DEEP:
            called = self._names.symbol(callee(symbol.value), symbol.point)
            return called is not None and self._sets_signature(called, depth + 1)
        if not isinstance(symbol, DefinitionBinding):
            return False
        cache = self._sets_signature_cache
        if symbol not in cache:
            # The provisional answer ends any recursion.
            cache[symbol] = False
            cache[symbol] = any(self._scope_sets(each, depth) for each in _scopes(symbol.inner))
        return cache[symbol]

    def _scope_sets(self, scope: Scope, depth: int) -> bool:
        if scope.kind == "class" and "__signature__" in scope.bindings:
            return True
        for point, statement in scope.statements:
            if self._statement_sets(statement, point):
                return True
            for call in own_calls(statement) if depth < _MAX_CALLS_DEEP else ():
                is_returned = isinstance(statement, nodes.Return) and statement.value is call
                if is_returned or self._may_pass_function(call, point):
                    called = self._names.symbol(callee(call.func), point)
                    if called and self._sets_signature(called, depth + 1):
                        return True
        return False

    def _may_pass_function(self, call: Call, point: ProgramPoint) -> bool:
        """Tell whether a call may be given the tool or its wrapper, and so could change it."""
        args = (*call.args, *(each.value for each in call.keywords))
        symbols = (self._names.symbol(arg, point) for arg in args if isinstance(arg, Name))
        return any(isinstance(s, ParamBinding | FunctionBinding | AssignBinding) for s in symbols)

    def _statement_sets(self, statement: Statement, point: ProgramPoint) -> bool:
        match statement:
            case Assign(targets, value) if any(map(_is_signature, targets)):
                return not self._is_copy(value, point, _SIGNATURE)
            case nodes.AnnAssign(target) | nodes.AugAssign(target) | nodes.Delete(target) if (
                _is_signature(target)
            ):
                return True
        for call in own_calls(statement):
            match call:
                case Call(Name("setattr"), [_, Constant(name), value]) if name in _SIGNATURE:
                    return not self._is_copy(value, point, _SIGNATURE)
                case Call(Attribute(target, "pop" | "update" | "clear" | "setdefault")) if (
                    _is_signature(target)
                ):
                    return True
        return False

    def _is_copy(self, value: Expr, point: ProgramPoint, attributes: Sequence[str]) -> bool:
        """Tell whether a value is one of another function's `attributes`, unchanged."""
        if isinstance(member := self._names.symbol(value, point), MemberSymbol):
            return member.name in attributes
        value, point = self._names.expand(value, point)
        match value:
            case Attribute(_, name) | Call(Name("getattr"), [_, Constant(str(name)), *_]):
                return name in attributes
            case (
                nodes.BoolOp("or", inner)
                | Call(Attribute(inner, "copy"))
                | Call(Name("dict"), [inner], [])
                | nodes.Dict([nodes.DictItem(None, inner)])
            ):
                # A name here may be the very one that is being assigned.
                return not isinstance(inner, Name) and self._is_copy(inner, point, attributes)
            case Call(function, [Name()], []):
                return last_name(function) in ("signature", "getdoc")
        return False


def _scopes(scope: Scope) -> Iterator[Scope]:
    yield scope
    for each in scope.definitions:
        yield from _scopes(each.inner)


def _wrappers(decorator: FunctionBinding, is_factory: bool) -> Iterator[Wrapper]:
    """Yield each function that a decorator returns, once for each of its calls of the tool."""
    for scope in list(_scopes(decorator.inner))[is_factory:]:
        if not (isinstance(scope.owner, FunctionBinding) and scope.owner.node.params):
            continue
        decorated = scope.owner.node.params[0].name
        returned = {expr.id for expr, _ in returned_by(scope.owner) if isinstance(expr, Name)}
        for inner in scope.definitions:
            if isinstance(inner, FunctionBinding) and inner.name in returned:
                for call in calls(*inner.node.body):
                    if isinstance(call.func, Name) and call.func.id == decorated:
                        passed = (each.name for each in call.keywords if each.name)
                        yield Wrapper(inner.node, (*passed, *_added_keywords(inner)))


def _added_keywords(wrapper: FunctionBinding) -> Iterator[str]:
    """Yield each key that a wrapper always sets in its `**kwargs`, unless from its old value."""
    spreads = [param.name for param in wrapper.node.params if param.kind == "**"]
    for point, statement in wrapper.inner.statements:
        match statement:
            case Assign([Subscript(Name(name), Constant(str(key)))], value) if (
                name in spreads and not point.guards and not _mentions(value, key)
            ):
                yield key


def _mentions(expr: Expr, word: str) -> bool:
    for node in walk(expr):
        match node:
            case Constant(str(name)) | Name(name) | Attribute(_, name) if name == word:
                return True
    return False


def _is_signature(expr: Expr) -> bool:
    while isinstance(expr, Subscript):
        expr = expr.value
    return isinstance(expr, Attribute) and expr.attr in _SIGNATURE
