"""Finds the declarations that a tool was frozen from.

It follows names, and not values. So it also covers what could have mattered but did not, such as a
type that is not readable today, and each scope in which a name was looked for and not found.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from ..discover.candidates import Candidate
from ..discover.flow.records import Site
from ..evaluate.errors import NotStaticError
from ..evaluate.interpreter import Interpreter
from ..evaluate.scopes import (
    AssignBinding,
    Binding,
    ClassBinding,
    DefinitionBinding,
    FunctionBinding,
    ImportBinding,
    MutationBinding,
    ParamBinding,
    ProgramPoint,
    Scope,
)
from ..frameworks.interface import ToolClass
from ..frameworks.roles import Role
from ..runtime.stale.checksums import BODY, FIELDS, USES
from ..source import nodes
from ..source.nodes import Expr, Node
from ..source.walk import children, last_name, unsubscripted, walk
from .statement_parts import (
    argument_roles,
    expressions,
    names_passed,
    placed_at,
    split_functions,
)

_DOTTED_NAME = re.compile(r"[^\W\d]\w*(?:\.\w+)*")
_MUTABLE = (nodes.Call, nodes.List, nodes.Dict, nodes.Set, nodes.Comprehension)
# These limits end the search through a name that is defined in terms of itself.
_MAX_ATTRIBUTES = 8
_MAX_CALLS = 3
_TOOL_ROLES = ("tools", "tools-by-name", "toolsets")


class _Use(NamedTuple):
    """What a declaration does with a value.

    Attributes:
        attributes: The chain of attributes that it reads.
        calls: How often the result is then called: once for `@mark`, and twice for `@mark(...)`.
        identifies: Whether it matters only which object it is, as for a hidden parameter's class.
    """

    attributes: tuple[str, ...] = ()
    calls: int = 0
    identifies: bool = False


_READ = _Use()


def selectors_of(
    interpreter: Interpreter, candidate: Candidate, hidden: Iterable[str]
) -> dict[str, set[str]]:
    """Return the selectors of a tool's declarations, by module."""
    search = _Search(interpreter)
    search.run(candidate, set(hidden))
    return search.selectors


class _Search:
    """Follows names from one tool's declaration, and gathers selectors by module."""

    def __init__(self, interpreter: Interpreter) -> None:
        self.selectors: dict[str, set[str]] = {}
        self._names = interpreter.names
        self._called = interpreter.called
        self._seen: set[object] = set()
        self._waiting: list[tuple[Scope, str, _Use]] = []

    def run(self, candidate: Candidate, hidden: set[str]) -> None:
        for function in (candidate.function, candidate.wrapper, candidate.async_variant):
            if function:
                self._tool_function(function, hidden)
        for decorator in candidate.decorators:
            self._follow(decorator.expr, decorator.point, _Use(calls=1))
        if candidate.owner:
            self._owner(candidate.owner, candidate)
        if candidate.variable:
            self._select(*candidate.variable, USES)
            self._attributes(*candidate.variable)
        for point in candidate.read_from:
            self._registration(point, candidate)
        for site in candidate.holders:
            self._holder(site, candidate.function)
        placed = [*candidate.bound.values()]
        for marker in candidate.markers:
            placed += [*marker.args, *marker.keywords.values()]
            placed += [each for _, each in marker.inherited.values()]
        own = (candidate.wrapper or candidate.function).point
        for expr, point in placed:
            self._follow(expr, point)
            if point is not own:
                self._registration(point, candidate)
        while self._waiting:
            self._name_in(*self._waiting.pop())

    def _is_new(self, *key: object) -> bool:
        is_new = key not in self._seen
        self._seen.add(key)
        return is_new

    def _select(self, scope: Scope, name: str, extent: str = "") -> None:
        if scope.kind != "types":
            path = scope.prefix.replace("<locals>.", "") + name
            selector = f"{path}:{extent}".rstrip(":")
            selectors = self.selectors.setdefault(scope.module, set())
            selectors.add(selector)
            # The nodes have a private name as Python mangles it, and the text as it is written.
            for cls in scope.prefix.split(".") if "__" in path else ():
                selectors.add(selector.replace(f"_{cls.lstrip('_')}__", "__"))

    def _tool_function(self, function: FunctionBinding, hidden: set[str]) -> None:
        node = function.node
        self._select(function.point.scope, function.name, USES)
        self._attributes(function.point.scope, function.name)
        self._surroundings(function.point)
        for param in node.params:
            for expr in (param.annotation, param.default):
                self._follow(expr, function.header, _Use(identifies=param.name in hidden))
        for each in (node.returns, *node.type_params):
            self._follow(each, function.header)

    def _owner(self, owner: ClassBinding, candidate: Candidate) -> None:
        """Select the class that a method was found on. Any ancestor may come to override it."""
        registrar = candidate.registrar
        is_tool_class = registrar is not None and isinstance(registrar.api, ToolClass)
        self._surroundings(owner.point)
        self._queue(owner.point.scope, owner.name, _Use(identifies=not is_tool_class))
        for cls in self._names.project_classes(owner):
            # Any method of a tool class may mean something to its framework.
            self._select(cls.point.scope, cls.name, BODY if is_tool_class else "")
            self._select(cls.inner, candidate.function.name)

    def _surroundings(self, point: ProgramPoint) -> None:
        """Select the conditions and the definitions that a point is inside."""
        self._conditions(point)
        while owner := point.scope.owner:
            point = owner.point
            self._select(point.scope, owner.name)
            self._conditions(point)

    def _conditions(self, point: ProgramPoint) -> None:
        for guard in point.guards:
            for test in guard.tests[: guard.arm + 1]:
                self._follow(test, guard.start)

    def _registration(self, point: ProgramPoint, candidate: Candidate) -> None:
        """Select a statement that a registration was read from, by a name that it holds."""
        if not (
            0 <= point.at < len(point.scope.statements) and self._is_new(point.scope, point.at)
        ):
            return
        statement = point.scope.statements[point.at][1]
        self._surroundings(point)
        if isinstance(statement, nodes.Definition):
            self._select(point.scope, statement.name)
            return
        # The function's own name leaves out the statements that register other tools.
        own, passed = candidate.function.name, names_passed(statement)
        for name in [own] if own in passed else passed:
            self._select(point.scope, name, USES)
        for expr in expressions(statement):
            self._follow(expr, point)

    def _holder(self, site: Site, function: FunctionBinding) -> None:
        """Select the statement that makes a server, agent or toolset, which may gain a guard."""
        call, point = placed_at(self._names, site)
        if not isinstance(call, nodes.Call) or point.scope is function.inner:
            return
        # Its other tools have no bearing on this one.
        arguments = self._arguments(call, point)
        for value, role in arguments:
            if role not in _TOOL_ROLES:
                self._follow(value, point)
        match point.scope.statements[point.at][1]:
            case nodes.Assign([nodes.Name(name)]) | nodes.AnnAssign(nodes.Name(name)):
                self._select(point.scope, name, USES if point.scope.kind == "module" else "")
            case _:
                values = (each for value, _ in arguments for each in walk(value))
                if name := next((each.id for each in values if isinstance(each, nodes.Name)), ""):
                    self._select(point.scope, name, USES)

    def _arguments(self, call: nodes.Call, point: ProgramPoint) -> list[tuple[Expr, Role]]:
        """Return a call's arguments and their roles, and skip the harmless ones, as a prompt is."""
        kept: list[tuple[Expr, Role]] = []
        for slot, value, role in argument_roles(self._names, call, point):
            if role == "harmless":
                skipped = f"{last_name(unsubscripted(call.func))}({slot})"
                self.selectors.setdefault(point.scope.module, set()).add(skipped)
            else:
                kept.append((value, role))
        return kept

    def _attributes(self, scope: Scope, name: str) -> None:
        for value, point in scope.attributes.get(name, {}).values():
            self._follow(value, point)

    def _follow(self, node: Node | None, point: ProgramPoint, use: _Use = _READ) -> None:
        """Queue each name in an expression."""
        plain = _Use(identifies=use.identifies)
        match node:
            case nodes.Name(name):
                self._look_up(name, point.scope, use)
            case nodes.Attribute(base, name):
                attributes = (name, *use.attributes)[:_MAX_ATTRIBUTES]
                self._follow(base, point, use._replace(attributes=attributes))
            case nodes.Constant(str(text)):
                self._quoted(text, point, plain)
            case nodes.Call(function):
                calls = 1 if use.attributes else min(use.calls + 1, _MAX_CALLS)
                self._follow(function, point, plain._replace(calls=calls))
                if use.attributes and isinstance(
                    cls := self._symbol(function, point), ClassBinding
                ):
                    self._member(cls, use)
                for each, _ in self._arguments(node, point):
                    self._follow(each, point, plain)
            case nodes.IfExp(test, chosen, other):
                for each, its_use in ((test, plain), (chosen, use), (other, use)):
                    self._follow(each, point, its_use)
            case nodes.List() | nodes.Tuple():
                # The other functions in a list of tools have no bearing on this one.
                others, functions = split_functions(self._names, node, point)
                run = [functions[each] for each in self._called if each in functions]
                for item in (*others, *run):
                    self._follow(item, point, plain)
            case Node():
                for child in children(node):
                    self._follow(child, point, plain)

    def _symbol(self, expr: Expr, point: ProgramPoint) -> object:
        is_name = isinstance(expr, nodes.Name | nodes.Attribute)
        return self._names.symbol(expr, point) if is_name else None

    def _is_only_named(self, symbol: object) -> bool:
        """Whether a symbol is a function that the build has not run."""
        return isinstance(symbol, FunctionBinding) and symbol not in self._called

    def _quoted(self, text: str, point: ProgramPoint, use: _Use) -> None:
        """Follow the names in a string that may be a quoted annotation."""
        if "[" in text or "|" in text or " " not in text.strip():
            for head, *attributes in (each.split(".") for each in _DOTTED_NAME.findall(text)):
                symbol = self._symbol(nodes.Name(head), point)
                if symbol and not self._is_only_named(symbol):
                    self._look_up(head, point.scope, use._replace(attributes=tuple(attributes)))

    def _look_up(self, name: str, scope: Scope, use: _Use) -> None:
        """Queue a name in each scope that Python would look in."""
        self._queue(scope, name, use)
        while scope.outer and not (scope.kind == "function" and name in scope.bindings):
            scope = scope.outer.scope
            self._queue(scope, name, use)

    def _queue(self, scope: Scope, name: str, use: _Use) -> None:
        if self._is_new(scope, name, use):
            self._waiting.append((scope, name, use))

    def _name_in(self, scope: Scope, name: str, use: _Use) -> None:
        if name == "self" and use.attributes:
            # What a method does with its instance's other attributes has no bearing on this one.
            for binding in scope.bindings.get(name, ()):
                self._select(scope, use.attributes[0], USES)
                self._binding(binding, use)
            return
        self._select(scope, name)
        for binding in scope.bindings.get(name, ()):
            self._conditions(binding.point)
            self._binding(binding, use)
            if isinstance(binding, AssignBinding | ImportBinding) and not use.identifies:
                held = self._symbol(nodes.Name(name), ProgramPoint(scope))
                if isinstance(held, AssignBinding) and isinstance(held.value, _MUTABLE):
                    self._select(scope, name, USES)
        if not use.identifies:
            self._attributes(scope, name)
        for star in scope.star_imports:
            self._in_module(star.origin, use._replace(attributes=(name, *use.attributes)))
            self._in_module(star.origin, _Use(("__all__",)))

    def _binding(self, binding: Binding, use: _Use) -> None:
        point = binding.point
        match binding:
            case ImportBinding(origin=origin, attribute=attribute):
                attributes = (attribute, *use.attributes) if attribute else use.attributes
                self._in_module(origin, use._replace(attributes=attributes[:_MAX_ATTRIBUTES]))
            case ClassBinding():
                self._class(binding, use)
            case FunctionBinding():
                self._function(binding, use)
            case ParamBinding():
                self._parameter(binding, use)
            case AssignBinding(value=value):
                self._follow(value, point, use)
            case MutationBinding():
                pass
            case _ if point.scope.kind == "types":
                self._follow(getattr(binding, "node", None), point)
            case _:
                for each in expressions(point.scope.statements[point.at][1]):
                    self._follow(each, point, _Use(identifies=use.identifies))

    def _in_module(self, module: str, use: _Use) -> None:
        # Our own runtime is a library, even in a project whose roots hold it.
        if not use.attributes or module.startswith("toolfreeze.runtime."):
            return
        name, rest = use.attributes[0], use._replace(attributes=use.attributes[1:])
        try:
            scope = self._names.scope(module)
        except NotStaticError:
            # Nothing was read from a module that does not parse.
            return
        if scope:
            self._queue(scope, name, rest)
        if rest.attributes and self._names.modules.has(f"{module}.{name}"):
            self._in_module(f"{module}.{name}", rest)

    def _parameter(self, param: ParamBinding, use: _Use) -> None:
        function = param.point.scope.owner
        if function:
            self._select(function.point.scope, function.name)
            self._follow(param.node.annotation, function.header, _Use(identifies=True))
            self._follow(param.node.default, function.point, use)
        if use.attributes and (cls := self._names.class_of(param)):
            self._member(cls, use)

    def _class(self, cls: ClassBinding, use: _Use) -> None:
        node = cls.node
        if use.attributes:
            self._member(cls, use)
            # A constant of a plain class does not depend on the others, as an enum's member may.
            if not (node.bases or node.decorators) and use.attributes[0] in cls.inner.bindings:
                return
        for each in (*node.bases, *node.keywords, *node.type_params):
            self._follow(each, cls.header, _Use(calls=use.calls, identifies=use.identifies))
        if use.identifies:
            return
        if use.calls:
            for init in _definitions(cls.inner, "__init__"):
                self._select(init.inner, "super")
        if use.calls > 1:
            self._member(cls, _Use(("__call__",), use.calls - 1))
        if self._is_new(cls):
            self._select(cls.point.scope, cls.name, FIELDS)
            self._decorators(cls)
            for point, statement in cls.inner.statements:
                for expr in expressions(statement):
                    self._follow(expr, point)
            for member in cls.inner.definitions:
                if isinstance(member, ClassBinding):
                    self._class(member, _READ)
                elif isinstance(member, FunctionBinding) and member.node.decorators:
                    self._decorators(member, calls=0)
                    self._follow(member.node.returns, member.header)
                elif isinstance(member, FunctionBinding) and member.name == "_generate_next_value_":
                    self._function(member, _Use(calls=1))

    def _decorators(self, definition: DefinitionBinding, calls: int = 1) -> None:
        for each in definition.node.decorators:
            self._follow(each, definition.point, _Use(calls=calls))

    def _member(self, cls: ClassBinding, use: _Use) -> None:
        """Follow an attribute of a class or of its instance, which a method may have set."""
        name, rest = use.attributes[0], use._replace(attributes=use.attributes[1:])
        for each in self._names.project_classes(cls):
            self._queue(each.inner, name, rest)
            for method in _definitions(each.inner, "__init__"):
                assigned = method.inner.attributes.get("self", {}).get(name)
                if assigned and self._is_new(method, name, rest):
                    self._select(method.inner, name, USES)
                    self._follow(*assigned, rest)

    def _function(self, function: FunctionBinding, use: _Use) -> None:
        """Select the body of a function that runs while the declaration does."""
        is_called = use.calls and not use.attributes
        if use.identifies or (not is_called and self._is_only_named(function)):
            return
        self._select(function.point.scope, function.name, BODY)
        for point, statement in function.inner.statements:
            calls = max(use.calls - 1, 0) if isinstance(statement, nodes.Return) else 0
            for each in expressions(statement):
                self._follow(each, point, _Use(calls=calls))
        for inner in function.inner.definitions:
            self._decorators(inner)


def _definitions(scope: Scope, name: str) -> Iterator[FunctionBinding]:
    return (each for each in scope.bindings.get(name, ()) if isinstance(each, FunctionBinding))
