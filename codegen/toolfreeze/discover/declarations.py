"""Finds the declarations that some code depends on, as selectors for `runtime.stale.checksums`.

It follows names, and not values. So it also covers what could have mattered but did not, such as a
type that is not readable today, and each scope in which a name was looked for and not found.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from operator import attrgetter
from typing import NamedTuple, TypeVarTuple

from .. import frameworks
from ..evaluate.interpreter import Interpreter
from ..evaluate.names import ExternalSymbol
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
from ..frameworks.interface import Container
from ..frameworks.roles import Role
from ..runtime.stale.checksums import BODY, FIELDS, OPTIONAL, ORDER, USES
from ..source import nodes
from ..source.nodes import Expr, Node
from ..source.walk import children, last_name, reachable, unsubscripted
from .sites import expressions, inits_of, statement_at

_Args = TypeVarTuple("_Args")
_DOTTED_NAME = re.compile(r"[^\W\d]\w*(?:\.\w+)*")
_MUTABLE = (nodes.Call, nodes.List, nodes.Dict, nodes.Set, nodes.Comprehension)
# These limits end the search through a name that is defined in terms of itself.
_MAX_ATTRIBUTES = 8
_MAX_CALLS = 3
# Methods that shape a class's schema or members, although no text names them.
_SHAPING_METHODS = ("__get_pydantic", "__pydantic_init_subclass__", "_generate_next_value_")
# Those that may also shape a value which is recorded from an instance.
_IMPLICIT_METHODS = (
    *_SHAPING_METHODS,
    *("__getattr__", "__getitem__", "__new__", "__init__", "__post_init__", "model_post_init"),
)


class Use(NamedTuple):
    """What a declaration does with a value.

    Attributes:
        attributes: The chain of attributes that it reads.
        calls: How often the result is then called: once for `@mark`, and twice for `@mark(...)`.
        identifies: Whether it matters only which object it is, as for a hidden parameter's class.
        is_shallow: Whether the search stops at each class, and each function that the build has not
            run. What an agent is made from would otherwise lead to the whole application.
    """

    attributes: tuple[str, ...] = ()
    calls: int = 0
    identifies: bool = False
    is_shallow: bool = False

    @property
    def plain(self) -> Use:
        """The use of what this value is made from."""
        return Use((), 0, self.identifies, self.is_shallow)


READ = Use()
SHALLOW = Use(is_shallow=True)


@dataclass(eq=False, slots=True)
class _Step:
    """What one step of the search selects, as pairs of module and selector, and leads to."""

    selectors: set[tuple[str, str]] = field(default_factory=set)
    following: list[_Step] = field(default_factory=list)


class DeclarationSearch:
    """Follows names. Each step is taken once, however many tools lead to it.

    With `is_recorded`, it is for a value that `record` took from the running code. That depends on
    more methods, and is not outdated by each statement that passes a variable on.
    """

    def __init__(self, interpreter: Interpreter, *, is_recorded: bool = False) -> None:
        self.names = interpreter.names
        self._is_recorded = is_recorded
        # What the build has run so far depends on the other tools, and a fact must not.
        self._called = set() if is_recorded else interpreter.called
        self._steps: dict[object, _Step] = {}
        self._waiting: list[tuple[_Step, Callable[..., None], tuple[object, ...]]] = []
        self._step = _Step()

    def selectors(self, start: Callable[[*_Args], None], *args: *_Args) -> dict[str, set[str]]:
        """Call one of this search's methods, and return all that it leads to, by module."""
        self._step = first = _Step()
        start(*args)
        while self._waiting:
            self._step, method, arguments = self._waiting.pop()
            try:
                method(*arguments)
            except BaseException:
                # The next tool must not take an unfinished step for done.
                self._steps, self._waiting = {}, []
                raise
        steps = reachable([first], attrgetter("following"))
        found = set[tuple[str, str]]().union(*(each.selectors for each in steps))
        by_module: dict[str, set[str]] = {}
        for module, selector in found:
            by_module.setdefault(module, set()).add(selector)
        return by_module

    def then(self, method: Callable[[*_Args], None], *args: *_Args) -> None:
        """Lead to another step."""
        step = self._steps.get(key := (method, args))
        if step is None:
            step = self._steps[key] = _Step()
            self._waiting.append((step, method, args))
        self._step.following.append(step)

    def select(self, scope: Scope, name: str, extent: str = "") -> None:
        if scope.kind != "types":
            path = scope.prefix.replace("<locals>.", "") + name
            selector = f"{path}:{extent}".rstrip(":")
            selectors = self._step.selectors
            selectors.add((scope.module, selector))
            # The nodes have a private name as Python mangles it, and the text as it is written.
            for cls in scope.prefix.split(".") if "__" in path else ():
                selectors.add((scope.module, selector.replace(f"_{cls.lstrip('_')}__", "__")))

    def surroundings(self, point: ProgramPoint) -> None:
        """Select the conditions and the definitions that a point is inside."""
        self._conditions(point)
        if owner := point.scope.owner:
            self.select(owner.point.scope, owner.name)
            self.surroundings(owner.point)

    def _conditions(self, point: ProgramPoint) -> None:
        for guard in point.guards:
            for test in guard.tests[: guard.arm + 1]:
                self.then(self.follow, test, guard.start, SHALLOW)

    def arguments(self, call: nodes.Call, point: ProgramPoint) -> Iterator[tuple[Expr, Role]]:
        """Yield a call's arguments and their roles, and skip the harmless ones, as a prompt is."""
        symbol = self._symbol(function := unsubscripted(call.func), point)
        api = _container(symbol.dotted if isinstance(symbol, ExternalSymbol) else "")
        is_unpacked = any(isinstance(each, nodes.Starred) for each in call.args)
        keywords = dict(enumerate(() if is_unpacked else api.positional))
        slots: list[tuple[int | str, Expr]] = [*enumerate(call.args)]
        for slot, value in slots + [(each.name or "", each.value) for each in call.keywords]:
            role = api.keywords.get(slot if isinstance(slot, str) else keywords.get(slot, ""))
            if api.is_variadic and isinstance(slot, int):
                role = "tools"
            if role == "harmless":
                self._step.selectors.add((point.scope.module, f"{last_name(function)}({slot})"))
            else:
                yield value, role or "unknown"

    def statement(self, point: ProgramPoint, use: Use = READ) -> None:
        for each in expressions(statement_at(point)):
            self.follow(each, point, use)

    def attributes(self, scope: Scope, name: str, use: Use = READ) -> None:
        for value, point in scope.attributes.get(name, {}).values():
            self.follow(value, point, use)

    def follow(self, node: Node | None, point: ProgramPoint, use: Use = READ) -> None:
        """Queue each name in an expression."""
        plain = use.plain
        match node:
            case nodes.Name(name):
                self._look_up(name, point.scope, use)
            case nodes.Attribute(base, name):
                attributes = (name, *use.attributes)[:_MAX_ATTRIBUTES]
                self.follow(base, point, use._replace(attributes=attributes))
            case nodes.Constant(str(text)):
                self._quoted(text, point, plain)
            case nodes.Call(function):
                calls = 1 if use.attributes else min(use.calls + 1, _MAX_CALLS)
                self.follow(function, point, plain._replace(calls=calls))
                cls = use.attributes and self._symbol(function, point)
                if isinstance(cls, ClassBinding):
                    self._member(cls, use)
                for each, _ in self.arguments(node, point):
                    self.follow(each, point, plain)
            case nodes.IfExp(test, chosen, other):
                for each, its_use in ((test, plain), (chosen, use), (other, use)):
                    self.follow(each, point, its_use)
            case nodes.List() | nodes.Tuple():
                # The other functions in a list of tools have no bearing on this one.
                for item in node.items:
                    if not self._is_only_named(self._symbol(item, point)):
                        self.follow(item, point, plain)
            case Node():
                for child in children(node):
                    self.follow(child, point, plain)

    def _symbol(self, expr: Expr, point: ProgramPoint) -> object:
        is_name = isinstance(expr, nodes.Name | nodes.Attribute)
        return self.names.symbol(expr, point) if is_name else None

    def _is_only_named(self, symbol: object) -> bool:
        """Whether a symbol is a function that the build has not run."""
        return isinstance(symbol, FunctionBinding) and symbol not in self._called

    def _quoted(self, text: str, point: ProgramPoint, use: Use) -> None:
        """Follow the names in a string that may be a quoted annotation."""
        if "[" in text or "|" in text or " " not in text.strip():
            for head, *attributes in (each.split(".") for each in _DOTTED_NAME.findall(text)):
                symbol = self._symbol(nodes.Name(head), point)
                if symbol and not self._is_only_named(symbol):
                    self._look_up(head, point.scope, use._replace(attributes=tuple(attributes)))

    def _look_up(self, name: str, scope: Scope, use: Use) -> None:
        """Queue a name in each scope that Python would look in."""
        self.then(self.name_in, scope, name, use)
        while scope.outer and not (scope.kind == "function" and name in scope.bindings):
            scope = scope.outer.scope
            self.then(self.name_in, scope, name, use)

    def name_in(self, scope: Scope, name: str, use: Use) -> None:
        if name == "self" and use.attributes:
            # What a method does with its instance's other attributes has no bearing on this one.
            for binding in scope.bindings.get(name, ()):
                self.select(scope, use.attributes[0], USES)
                self._binding(binding, use)
            return
        self.select(scope, name)
        for binding in scope.bindings.get(name, ()):
            self._conditions(binding.point)
            self._binding(binding, use)
            is_shared = not (use.identifies or self._is_recorded)
            if is_shared and isinstance(binding, AssignBinding | ImportBinding):
                held = self._symbol(nodes.Name(name), ProgramPoint(scope))
                if isinstance(held, AssignBinding) and isinstance(held.value, _MUTABLE):
                    self.select(scope, name, USES)
        if not use.identifies:
            self.attributes(scope, name, use.plain)
        for star in scope.star_imports:
            self._in_module(star.origin, use._replace(attributes=(name, *use.attributes)))
            self.then(self._exported, star.origin, name)
        if scope.star_imports and self.names.is_ambiguous(scope, name):
            self.select(scope, name, ORDER)

    def _exported(self, module: str, name: str) -> None:
        """Select what decides whether a star import takes a name from a module."""
        if scope := self._scope(module):
            match scope.bindings.get("__all__", []):
                case [AssignBinding(value=nodes.List(items) | nodes.Tuple(items)) as listed] if all(
                    isinstance(each, nodes.Constant) for each in items
                ):
                    self.select(scope, "__all__", name)
                    self._conditions(listed.point)
                case _:
                    self.then(self.name_in, scope, "__all__", READ)

    def _scope(self, module: str) -> Scope | None:
        # Our own runtime is a library, even in a project whose roots hold it. And nothing was read
        # from a module that does not parse.
        is_ours = module.startswith("toolfreeze.runtime.")
        return None if is_ours else next(self.names.scopes([module]), None)

    def _binding(self, binding: Binding, use: Use) -> None:
        point = binding.point
        match binding:
            case ImportBinding(origin=origin, attribute=attribute):
                attributes = (attribute, *use.attributes) if attribute else use.attributes
                self._in_module(origin, use._replace(attributes=attributes[:_MAX_ATTRIBUTES]))
                is_tried = any(each.kind == "try" for each in point.guards)
                if is_tried and point.scope.kind == "module" and self.names.modules.has(origin):
                    self._step.selectors.add((binding.module, OPTIONAL))
            case ClassBinding():
                self._class(binding, use)
            case FunctionBinding():
                self._function(binding, use)
            case ParamBinding():
                self._parameter(binding, use)
            case AssignBinding(value=value):
                self.follow(value, point, use)
            case MutationBinding():
                pass
            case _ if point.scope.kind == "types":
                self.follow(getattr(binding, "node", None), point)
            case _:
                self.statement(point, use.plain)

    def _in_module(self, module: str, use: Use) -> None:
        if not use.attributes:
            return
        name, rest = use.attributes[0], use._replace(attributes=use.attributes[1:])
        if scope := self._scope(module):
            self.then(self.name_in, scope, name, rest)
        if rest.attributes and self.names.modules.has(f"{module}.{name}"):
            self._in_module(f"{module}.{name}", rest)

    def _parameter(self, param: ParamBinding, use: Use) -> None:
        function = param.point.scope.owner
        if function:
            self.select(function.point.scope, function.name)
            self.follow(param.node.annotation, function.header, Use(identifies=True))
            self.follow(param.node.default, function.point, use)
        if use.attributes and (cls := self.names.class_of(param)):
            self._member(cls, use)

    def _class(self, cls: ClassBinding, use: Use) -> None:
        node = cls.node
        if use.attributes:
            self._member(cls, use)
            # A constant of a plain class does not depend on the others, as an enum's member may.
            if not (node.bases or node.decorators) and use.attributes[0] in cls.inner.bindings:
                return
        for each in (*node.bases, *node.keywords, *node.type_params):
            self.follow(each, cls.header, use._replace(attributes=()))
        if use.is_shallow and not use.identifies:
            self.select(cls.point.scope, cls.name, FIELDS)
        if use.identifies or use.is_shallow:
            return
        if use.calls:
            for init in inits_of(cls):
                self.select(init.inner, "super")
        if use.calls > 1:
            self._member(cls, Use(("__call__",), use.calls - 1))
        self.then(self._fields, cls)

    def _fields(self, cls: ClassBinding) -> None:
        self.select(cls.point.scope, cls.name, FIELDS)
        self._decorators(cls)
        for point, _ in cls.inner.statements:
            self.statement(point)
        implicit = _IMPLICIT_METHODS if self._is_recorded else _SHAPING_METHODS
        for member in cls.inner.definitions:
            if isinstance(member, ClassBinding):
                self._class(member, READ)
            elif isinstance(member, FunctionBinding):
                if member.node.decorators:
                    self._decorators(member, calls=0)
                    self.follow(member.node.returns, member.header)
                if member.name.startswith(implicit):
                    self.then(self._body, member, 1)

    def _decorators(self, definition: DefinitionBinding, calls: int = 1) -> None:
        for each in definition.node.decorators:
            self.follow(each, definition.point, Use(calls=calls))

    def _member(self, cls: ClassBinding, use: Use) -> None:
        """Follow an attribute of a class or of its instance, which a method may have set."""
        name, rest = use.attributes[0], use._replace(attributes=use.attributes[1:])
        for each in self.names.project_classes(cls):
            self.then(self.name_in, each.inner, name, rest)
            for method in inits_of(each):
                if assigned := method.inner.attributes.get("self", {}).get(name):
                    self.select(method.inner, name, USES)
                    self.then(self.follow, *assigned, rest)

    def _function(self, function: FunctionBinding, use: Use) -> None:
        """Select the body of a function that runs while the declaration does."""
        is_property = any(last_name(each).endswith("property") for each in function.node.decorators)
        is_called = is_property or (use.calls and not use.attributes)
        if use.identifies:
            return
        if function in self._called or (is_called and not use.is_shallow):
            self.then(self._body, function, max(use.calls, 1))
        elif is_called:
            self.select(function.point.scope, function.name, BODY)

    def _body(self, function: FunctionBinding, calls: int) -> None:
        self.select(function.point.scope, function.name, BODY)
        for point, statement in function.inner.statements:
            is_result = isinstance(statement, nodes.Return)
            self.statement(point, Use(calls=calls - 1) if is_result else READ)
        for inner in function.inner.definitions:
            self._decorators(inner)


@lru_cache(maxsize=256)
def _container(dotted: str) -> Container:
    framework = frameworks.owner(dotted)
    api = framework and frameworks.find_api(dotted, framework)
    return api if isinstance(api, Container) else Container("")
