"""Which statements bind which names in a module, class or function, and under what conditions."""

from __future__ import annotations

import sys
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal, NamedTuple, TypeAlias, TypeVar

from ..model.record import Record
from ..source import nodes
from ..source.harmless import MUTATORS
from ..source.imports import File
from ..source.nodes import Attribute, Body, Call, Expr, Name, Statement, Subscript
from ..source.walk import blocks, callee, flatten, last_name, walrus_names

_T = TypeVar("_T")
END = sys.maxsize
_NO_FILE = File("", "")
# Any other context manager may end its block early, as `suppress` does.
_NEVER_SWALLOW = {"catch_warnings", "closing", "nullcontext", "open", "TemporaryDirectory"}


class Guard(NamedTuple):
    """One arm of a statement that may or may not run.

    For `try`, arm 0 is its body. So is that of a `with` that may swallow an exception.
    `loop` also covers a loop's `else` and the cases of a `match`.
    """

    kind: Literal["if", "try", "loop"]
    start: ProgramPoint
    arm: int
    tests: tuple[Expr, ...] = ()


@dataclass(eq=False, repr=False, slots=True)
class ProgramPoint:
    """A point in a scope: after `at` statements, inside `guards`."""

    scope: Scope
    at: int = END
    guards: tuple[Guard, ...] = ()
    # The variables of a comprehension or call that is being evaluated.
    local: dict[str, Any] = field(default_factory=dict)

    def having(self, values: dict[str, Any]) -> ProgramPoint:
        """Return this point with more local variables."""
        return ProgramPoint(self.scope, self.at, self.guards, self.local | values)


# An expression, and the point at which its names are looked up.
Placed: TypeAlias = tuple[Expr, ProgramPoint]


class Binding(Record):
    """One statement's binding of one name. Each kind of statement has a subclass."""

    name: str
    point: ProgramPoint

    @property
    def qualname(self) -> str:
        return self.point.scope.prefix + self.name

    @property
    def module(self) -> str:
        return self.point.scope.module

    @property
    def dotted(self) -> str:
        return f"{self.module}.{self.qualname}"

    @property
    def source(self) -> str:
        return f"{self.module}:{self.qualname}"


class ImportBinding(Binding):
    """`import origin`, or `from origin import attribute`. `origin` is an absolute name."""

    origin: str
    attribute: str | None = None


class AssignBinding(Binding):
    value: Expr


class FieldBinding(Binding):
    """`name: annotation = value` in a class body."""

    value: Expr


class DefinitionBinding(Binding):
    node: nodes.Definition

    @cached_property
    def header(self) -> ProgramPoint:
        """The point where annotations and bases are evaluated, which sees the type parameters."""
        return with_type_params(self.point, self.node.type_params)

    @cached_property
    def inner(self) -> Scope:
        """The scope of the body."""
        kind: ScopeKind = "function" if isinstance(self, FunctionBinding) else "class"
        return Scope(self.module, kind, self.node.body, outer=self.header, owner=self)


class FunctionBinding(DefinitionBinding):
    node: nodes.FunctionDef

    @property
    def results(self) -> list[Placed]:
        """The value of each of its `return` statements."""
        return [
            (statement.value or nodes.Constant(None), point)
            for point, statement in self.inner.statements
            if isinstance(statement, nodes.Return)
        ]


class ClassBinding(DefinitionBinding):
    node: nodes.ClassDef


class TypeStatementBinding(Binding):
    node: nodes.TypeStatement


class TypeParamBinding(Binding):
    node: nodes.TypeParam


class ParamBinding(Binding):
    node: nodes.Param


class LoopBinding(Binding):
    node: nodes.For


class UnknownBinding(Binding):
    """A name that is deleted, or bound to a value that is known only at run time."""


class MutationBinding(Binding):
    """A change in place to the value that a name already has."""


def with_type_params(point: ProgramPoint, params: tuple[nodes.TypeParam, ...]) -> ProgramPoint:
    """Return a point inside `point` at which the type parameters are bound."""
    if not params:
        return point
    scope = Scope(point.scope.module, "types", (), outer=point)
    for param in params:
        scope.bind(TypeParamBinding(param.name, ProgramPoint(scope, 0), param))
    return ProgramPoint(scope)


ScopeKind = Literal["module", "class", "function", "types"]


@dataclass(eq=False, repr=False)
class Scope:
    """A module, class or function, with the names that it binds."""

    module: str
    kind: ScopeKind
    body: Body
    outer: ProgramPoint | None = None
    owner: DefinitionBinding | None = None
    # Of a module's scope.
    file: File = _NO_FILE
    bindings: dict[str, list[Binding]] = field(default_factory=dict)
    definitions: list[DefinitionBinding] = field(default_factory=list)
    star_imports: list[ImportBinding] = field(default_factory=list)
    # By name, then attribute: the last value assigned to it, or Opaque if it is changed in place.
    attributes: dict[str, dict[str, Placed]] = field(default_factory=dict)
    # Every statement, those inside branches too, in order.
    statements: list[tuple[ProgramPoint, Statement]] = field(default_factory=list)

    def __post_init__(self) -> None:
        if isinstance(self.owner, FunctionBinding):
            for param in self.owner.node.params:
                self.bind(ParamBinding(param.name, ProgramPoint(self, -1), param))
        self._read(self.body, ())
        if self.kind != "class":
            for name in self.bindings.keys() & set(self._rebound_in(self.body)):
                # It may happen after any of the scope's own bindings.
                pairs = ((each, UnknownBinding(name, each.point)) for each in self.bindings[name])
                self.bindings[name] = [each for pair in pairs for each in pair]

    @property
    def prefix(self) -> str:
        """What the qualified name of each binding in this scope starts with."""
        if self.owner is None:
            return self.outer.scope.prefix if self.outer else ""
        return self.owner.qualname + (".<locals>." if self.kind == "function" else ".")

    @property
    def top(self) -> Scope:
        """The scope of the module."""
        return self.outer.scope.top if self.outer else self

    def nested(self) -> Iterator[Scope]:
        """Yield this scope, and those of the definitions in it at any depth."""
        yield self
        for each in self.definitions:
            yield from each.inner.nested()

    def bind(self, binding: Binding) -> None:
        self.bindings.setdefault(binding.name, []).append(binding)
        if isinstance(binding, DefinitionBinding):
            self.definitions.append(binding)

    def _read(self, body: Body, guards: tuple[Guard, ...]) -> None:
        for statement in body:
            point = ProgramPoint(self, len(self.statements), guards)
            self.statements.append((point, statement))
            self._read_statement(statement, point)

    def _read_statement(self, statement: Statement, point: ProgramPoint) -> None:
        guards = point.guards
        for name in walrus_names(statement):
            self.bind(UnknownBinding(name, point))
        match statement:
            case nodes.Assign(targets, value):
                for target in targets:
                    self._assign(target, value, point)
            case nodes.ExprStatement(Call(Attribute(target, method))) if method in MUTATORS:
                self._mutate(target, point)
            case nodes.FunctionDef(name):
                self.bind(FunctionBinding(name, point, statement))
            case nodes.ClassDef(name):
                self.bind(ClassBinding(name, point, statement))
            case nodes.Import(module, alias):
                top = module.partition(".")[0]
                self.bind(ImportBinding(alias or top, point, module if alias else top))
            case nodes.ImportFrom(module, level, name, alias):
                origin = self.top.file.absolute(module, level)
                if name == "*":
                    self.star_imports.append(ImportBinding(name, point, origin))
                else:
                    self.bind(ImportBinding(alias or name, point, origin, name))
            case nodes.AnnAssign(Name(name), _, default) if default and self.kind == "class":
                self.bind(FieldBinding(name, point, default))
            case nodes.AnnAssign(target, _, assigned) if assigned:
                self._assign(target, assigned, point)
            case nodes.AugAssign(target, operator, value):
                self._assign(target, nodes.BinOp(operator, target, value), point)
            case nodes.TypeStatement(name):
                self.bind(TypeStatementBinding(name, point, statement))
            case nodes.Delete(target):
                self._assign(target, None, point)
            case nodes.If(branches):
                tests = tuple(branch.test for branch in branches)
                for arm, block in enumerate(blocks(statement)):
                    self._read(block, (*guards, Guard("if", point, arm, tests)))
            case nodes.Try(body, handlers, orelse, finalbody):
                for arm, block in enumerate([body + orelse, *(each.body for each in handlers)]):
                    inside = (*guards, Guard("try", point, arm))
                    if arm and (caught := handlers[arm - 1].name):
                        self._bind_unknown([caught], inside)
                    self._read(block, inside)
                self._read(finalbody, guards)
            case nodes.For() | nodes.While() | nodes.Match():
                for arm, block in enumerate(blocks(statement)):
                    inside = (*guards, Guard("loop", point, arm))
                    if arm == 0 and isinstance(statement, nodes.For):
                        self._bind_loop_variables(statement, ProgramPoint(self, point.at, inside))
                    elif isinstance(statement, nodes.Match):
                        # A pattern binds its names even if its guard then fails.
                        maybe = (*guards, Guard("loop", point, len(statement.cases)))
                        self._bind_unknown(statement.cases[arm].captures, maybe)
                    self._read(block, inside)
            case nodes.With(items, body):
                for item in items:
                    if item.target:
                        self._assign(item.target, None, point)
                # In a function, a block that is left early is a failure and not a choice.
                used = {last_name(callee(item.value)) for item in items}
                may_stop = "suppress" in used if self.kind == "function" else used - _NEVER_SWALLOW
                self._read(body, (*guards, Guard("try", point, 0)) if may_stop else guards)

    def _bind_unknown(self, names: Iterable[str], guards: tuple[Guard, ...]) -> None:
        """Bind names just before the next statement."""
        for name in names:
            self.bind(UnknownBinding(name, ProgramPoint(self, len(self.statements) - 1, guards)))

    def _bind_loop_variables(self, loop: nodes.For, point: ProgramPoint) -> None:
        target = loop.target
        for part in target.items if isinstance(target, nodes.Tuple | nodes.List) else [target]:
            if isinstance(part, Name):
                self.bind(LoopBinding(part.id, point, loop))
            else:
                self._assign(part, None, point)

    def _assign(self, target: Expr, value: Expr | None, point: ProgramPoint) -> None:
        """Record an assignment. `value` is None if the source does not show it."""
        match target:
            case Name(name):
                self.bind(
                    AssignBinding(name, point, value) if value else UnknownBinding(name, point)
                )
            case nodes.Tuple(items) | nodes.List(items):
                has_star = any(isinstance(item, nodes.Starred) for item in items)
                whole = nodes.Tuple((nodes.Starred(value),)) if value and not has_star else None
                for index, item in enumerate(items):
                    self._assign(item, whole and Subscript(whole, nodes.Constant(index)), point)
            case nodes.Starred(item):
                self._assign(item, None, point)
            case Attribute(Name(name), attribute):
                self.attributes.setdefault(name, {})[attribute] = value or nodes.Opaque(), point
            case Subscript(holder) | Attribute(holder):
                self._mutate(holder, point)

    def _mutate(self, target: Expr, point: ProgramPoint) -> None:
        while isinstance(target, Subscript):
            target = target.value
        if isinstance(target, Name) and target.id in self.bindings:
            self.bind(MutationBinding(target.id, point))
        elif isinstance(target, Attribute):
            self._assign(target, None, point)

    def _rebound_in(self, body: Body) -> Iterator[str]:
        """Yield the names that inner scopes rebind. Most bodies are left unparsed."""
        is_nonlocal = self.kind != "module"
        for inner in (each for each in flatten(body) if isinstance(each, nodes.Definition)):
            if inner.may_mention("nonlocal" if is_nonlocal else "global"):
                bound = Scope(self.module, "class", inner.body, ProgramPoint(self))
                for _, statement in bound.statements:
                    if isinstance(statement, nodes.Global) and statement.is_nonlocal == is_nonlocal:
                        yield from bound.bindings.keys() & statement.names
                yield from self._rebound_in(inner.body)


def merge_orders(orders: list[list[_T]]) -> list[_T]:
    """Merge the lookup orders of a class's bases by the C3 rule. In a conflict, the first wins."""
    if len(orders) == 1:
        return orders[0]
    merged: list[_T] = []
    lines = [*orders, [order[0] for order in orders]]
    while lines := [line for line in lines if line]:
        heads = (line[0] for line in lines)
        free = (head for head in heads if not any(head in line[1:] for line in lines))
        merged.append(next(free, lines[0][0]))
        lines = [[each for each in line if each != merged[-1]] for line in lines]
    return merged
