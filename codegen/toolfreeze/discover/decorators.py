"""Reads what a tool's decorators do to its signature, its name and its docstring."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import takewhile
from typing import Literal

from ..evaluate.hidden import is_outside
from ..evaluate.names import Either, MemberSymbol, Names, Symbol
from ..evaluate.scopes import (
    AssignBinding,
    DefinitionBinding,
    FunctionBinding,
    ParamBinding,
    Placed,
    ProgramPoint,
    Scope,
)
from ..model.diagnostics import Problem
from ..source import nodes
from ..source.nodes import Assign, Attribute, Call, Constant, Expr, Name, Statement, Subscript
from ..source.walk import callee, calls, dotted, last_name, own_calls, words
from .candidates import Candidate

Binder = Literal["method", "staticmethod", "classmethod"]

_SIGNATURE = ("__signature__", "__annotations__")
_BINDERS: dict[str, Binder] = {
    "builtins.staticmethod": "staticmethod",
    "builtins.classmethod": "classmethod",
}
_MAX_CALLS_DEEP = 4


@dataclass
class Decoration:
    """What a tool's decorators do to its signature.

    Attributes:
        supplied: The parameters that they supply, as the `wrappers` setting or a listing says.
        sets_signature: Whether one that is not listed changes `__signature__` or `__annotations__`.
    """

    supplied: set[str] = field(default_factory=set)
    sets_signature: bool = False
    problems: list[Problem] = field(default_factory=list)


class Decorators:
    """Reads the source of the project's decorators."""

    def __init__(self, names: Names, wrappers: Mapping[str, Sequence[str]]) -> None:
        self._names, self._listed = names, wrappers
        self._sets_signature_cache: dict[DefinitionBinding, bool] = {}

    def read(self, candidate: Candidate) -> Decoration:
        """Read each of a candidate's decorators, and any assignment to its signature."""
        function, decorators = candidate.function, candidate.decorators
        made = Decoration(set(candidate.listed.get("supplied", ())))
        # This says all that an entry of `wrappers` would.
        is_recorded = "supplied" in candidate.listed
        if any(map(candidate.assigned, _SIGNATURE)):
            if (supplies := self._supplies(function, None)) is not None:
                made.supplied.update(supplies)
            elif not is_recorded:
                made.sets_signature = True
                message = (
                    "its signature is assigned to: list under `wrappers` the parameters that this "
                    f"removes, as {function.dotted!r} = [...]"
                )
                made.problems.append(Problem("signature-rewritten", message))
        for index, (applied, where, marker) in enumerate(decorators):
            expr, point = self._names.expand(applied, where)
            written, symbol = dotted(callee(expr)), self._names.symbol(callee(expr), point)
            name = symbol.dotted if symbol else written or "a decorator"
            if not marker and name not in _BINDERS:
                below = (each.marker for each in decorators[index + 1 :] if each.marker)
                if made_by := next((e for e in below if e.api and e.returns_object), None):
                    message = (
                        f"@{name} is given the object that @{made_by.written} returns, "
                        "not the function, so frozen calls would skip it: move it below"
                    )
                    made.problems.append(Problem("decorator-above-marker", message))
            if (supplies := self._supplies(symbol, written)) is not None:
                made.supplied.update(supplies)
            elif is_recorded or (symbol and is_outside(symbol)):
                pass
            elif symbol and self._sets_signature(symbol):
                made.sets_signature = True
                made.problems.append(_rewrites_signature(name))
            elif isinstance(symbol, FunctionBinding) and not marker:
                for wrapper, call in _wrapped_calls(symbol, isinstance(expr, Call)):
                    made.problems += _wrapper_problems(name, function, wrapper, call)
        return made

    def setter(self, candidate: Candidate, attribute: str) -> str | None:
        """Return a decorator of the project, below any marker, that changes `attribute`."""
        below = takewhile(lambda each: not each.marker, reversed(candidate.decorators))
        return self.first_setter((each[:2] for each in below), attribute)

    def first_setter(self, decorators: Iterable[Placed], *attributes: str) -> str | None:
        """Return the first of some decorators that is the project's, and changes an attribute."""
        for expr, point in decorators:
            symbol = self._names.symbol(callee(expr), point)
            scopes = symbol.inner.nested() if isinstance(symbol, FunctionBinding) else ()
            if symbol and any(self._changes(each, *attributes) for each in scopes):
                return symbol.dotted
        return None

    def binder(self, candidate: Candidate) -> Binder | None:
        """Return the kind of method that the function is, if it is one."""
        for expr, point, _ in candidate.decorators:
            if binder := _BINDERS.get(self._names.canonical(expr, point)):
                return binder
        return "method" if candidate.function.point.scope.kind == "class" else None

    def _supplies(self, symbol: Symbol | None, written: str | None) -> Sequence[str] | None:
        means = self._names.means
        fitting = (e for e in self._listed if e == written or (symbol and means(e, symbol)))
        return self._listed.get(next(fitting, ""))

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
            cache[symbol] = any(self._scope_sets(each, depth) for each in symbol.inner.nested())
        return cache[symbol]

    def _scope_sets(self, scope: Scope, depth: int) -> bool:
        is_declared = scope.kind == "class" and "__signature__" in scope.bindings
        if is_declared or self._changes(scope, *_SIGNATURE):
            return True
        for point, statement in scope.statements if depth < _MAX_CALLS_DEEP else ():
            for call in own_calls(statement):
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

    def _changes(self, scope: Scope, *attributes: str) -> bool:
        """Tell whether a scope changes such an attribute of anything, other than to a copy."""
        return any(
            name in attributes and not self._is_copy(value, point, attributes)
            for point, statement in scope.statements
            for name, value in _attributes_set(statement)
        )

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


def _rewrites_signature(name: str) -> Problem:
    return Problem(
        "signature-rewritten",
        f"@{name} rewrites the signature: list under `wrappers` the parameters "
        f"that it supplies, if any, as {name!r} = [...]",
    )


def _wrapper_problems(
    name: str, tool: FunctionBinding, wrapper: FunctionBinding, call: Call
) -> Iterator[Problem]:
    """Compare a tool's parameters with those of its wrapper, and with that one's call of it."""
    takes, own = ([param.name for param in each.node.params] for each in (tool, wrapper))
    kinds = [param.kind for param in wrapper.node.params]
    if not ("*" in kinds or "**" in kinds or wrapper.node.decorators):
        if own != takes:
            yield _rewrites_signature(name)
    elif kinds == ["*"] and takes:
        message = f"the wrapper of @{name} takes no keywords: add `**kwargs`"
        yield Problem("unreachable-tool", message)
    else:
        for passed in (*(each.name for each in call.keywords), *_added_keywords(wrapper)):
            if passed in takes and passed not in own:
                yield Problem("supplied-parameter", f"@{name} passes {passed} itself", passed)


def _wrapped_calls(
    decorator: FunctionBinding, is_factory: bool
) -> Iterator[tuple[FunctionBinding, Call]]:
    """Yield each function that a decorator returns, with each of its calls of the tool."""
    for scope in list(decorator.inner.nested())[is_factory:]:
        if not (isinstance(scope.owner, FunctionBinding) and scope.owner.node.params):
            continue
        decorated = scope.owner.node.params[0].name
        returned = {expr.id for expr, _ in scope.owner.results if isinstance(expr, Name)}
        for inner in scope.definitions:
            if isinstance(inner, FunctionBinding) and inner.name in returned:
                for call in calls(*inner.node.body):
                    if isinstance(call.func, Name) and call.func.id == decorated:
                        yield inner, call


def _added_keywords(wrapper: FunctionBinding) -> Iterator[str]:
    """Yield each key that a wrapper always sets in its `**kwargs`, unless from its old value."""
    spreads = [param.name for param in wrapper.node.params if param.kind == "**"]
    for point, statement in wrapper.inner.statements:
        match statement:
            case Assign([Subscript(Name(name), Constant(str(key)))], value) if (
                name in spreads and not point.guards and key not in words(value)
            ):
                yield key


def _attributes_set(statement: Statement) -> Iterator[tuple[object, Expr]]:
    """Yield each attribute that a statement sets, with its value. A change in place has Opaque."""
    match statement:
        case Assign(targets, value):
            yield from ((_attribute_of(each), value) for each in targets)
        case nodes.AnnAssign(target) | nodes.AugAssign(target) | nodes.Delete(target):
            yield _attribute_of(target), nodes.Opaque()
    for call in own_calls(statement):
        match call:
            case Call(Name("setattr"), [_, Constant(name), value]):
                yield name, value
            case Call(Attribute(target, "pop" | "update" | "clear" | "setdefault")):
                yield _attribute_of(target), nodes.Opaque()


def _attribute_of(target: Expr) -> str | None:
    while isinstance(target, Subscript):
        target = target.value
    return target.attr if isinstance(target, Attribute) else None
