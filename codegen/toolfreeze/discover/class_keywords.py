"""Reads the name, the schema and the options that a tool class gives itself."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from types import SimpleNamespace

from ..evaluate.hidden import is_outside
from ..evaluate.names import Names
from ..evaluate.scopes import Binding, ClassBinding, FunctionBinding, Placed, ProgramPoint
from ..frameworks.interface import ToolClass
from ..frameworks.roles import CarriedOption, Role, Schema, WholeDefinition
from ..source import nodes
from ..source.nodes import Attribute, Call, Constant, Expr, Keyword, Name
from ..source.walk import callee, is_none, used_names
from .arguments import Keywords, keywords_of
from .sites import value_of

# An instance that changes one of these is still described by its class, apart from that one.
_DESCRIPTIVE = (CarriedOption("name"), CarriedOption("description"), "dropped")
_POST_INITS = ("model_post_init", "__post_init__")


def own_attribute(names: Names, cls: ClassBinding, name: str) -> list[Binding]:
    """Return the bindings of a class's attribute, unless the framework's own class has them."""
    found = names.class_attribute(cls, name)
    return [each for each in found if not is_outside(each.point.scope.owner or each)]


class ClassKeywords:
    """The keywords of an instance that is made with the defaults of `__init__`.

    They are read in Python's order: class attributes, each `__init__` from the base on, properties.

    Attributes:
        varying: The keywords that other arguments to `__init__` would change.
        parameters: The parameters of `__init__`, after `self`.
        set_from: For each of those, the keywords that depend on it.
    """

    def __init__(self, names: Names, cls: ClassBinding, api: ToolClass) -> None:
        self.keywords: Keywords = {}
        self.varying: dict[str, tuple[Role, Placed]] = {}
        self.parameters = list(api.positional)
        self.set_from: dict[str, set[str]] = defaultdict(set)
        self._names, self._api = names, api
        properties = self._read_attributes(cls)
        scopes = [e.inner for e in reversed(names.project_classes(cls)) if not is_outside(e)]
        finals = (each for scope in scopes for each in names.final(scope, "__init__"))
        inits = [each for each in finals if isinstance(each, FunctionBinding)]
        for init in inits:
            self._read_init(init, calls_base=init is inits[0], is_last=init is inits[-1])
        read = {*inits, *(method for _, method in properties)}
        for each in (each for scope in scopes for each in scope.definitions if each not in read):
            if isinstance(each, FunctionBinding):
                self._read_other_method(each)
        for key, method in properties:
            self._read_property(key, method)
        self._resolve_definitions(cls)
        name = self.keywords.get("name")
        match names.expand(*name)[0] if name else None:
            case Constant("" | None):
                del self.keywords["name"]
        self.has_empty_name = name is not None and "name" not in self.keywords

    def _read_attributes(self, cls: ClassBinding) -> list[tuple[str, FunctionBinding]]:
        """Read the class attributes, and return the properties."""
        api, properties = self._api, []
        for attribute in (*api.keywords, *api.stored):
            key = api.stored.get(attribute, attribute)
            bindings = own_attribute(self._names, cls, attribute)
            match bindings:
                case [FunctionBinding() as method] if api.keywords[key] != "bypassed-method":
                    properties.append((key, method))
                case [only] if value := value_of(only):
                    if default := self._default(value, only.point):
                        self.keywords[key] = default, only.point
                case [*_, last]:
                    self.keywords[key] = Name(attribute), ProgramPoint(last.point.scope)
        return properties

    def _default(self, value: Expr, point: ProgramPoint) -> Expr | None:
        """Return the default of a pydantic `Field(...)`, or else the value itself."""
        maker = self._names.canonical(callee(value), point)
        if not (isinstance(value, Call) and re.fullmatch(r"pydantic\.(.*\.)?Field", maker)):
            return value
        given = {each.name: each.value for each in value.keywords}
        match given.get("default_factory"):
            case nodes.Lambda(_, body):
                return body
            case None:
                default = value.args[0] if value.args else given.get("default")
                return None if isinstance(default, nodes.EllipsisLiteral) else default
            case factory:
                return Call(factory)

    def _read_init(self, init: FunctionBinding, calls_base: bool, is_last: bool) -> None:
        params = init.node.params[1:]
        # A subclass's `__init__` may pass anything to an earlier one.
        defaults: dict[str, object] = {}
        if is_last:
            self.parameters = [each.name for each in params if "*" not in each.kind]
            defaults = {p.name: p.default.value for p in params if isinstance(p.default, Constant)}
        for key, (value, point) in self._set_by(init, calls_base):
            role = self._api.keywords.get(key or "")
            tests = [test for guard in point.guards for test in guard.tests]
            used = used_names(value, *tests) & {each.name for each in params}
            for parameter in used if key and is_last else ():
                self.set_from[parameter].add(key or "")
            is_conditional = any(guard.kind == "if" for guard in point.guards)
            if not (key and (role in _DESCRIPTIVE or isinstance(role, Schema))):
                self.keywords[key] = nodes.Opaque() if is_conditional else value, point
                continue
            runs = self._runs_with(point, defaults)
            if used or is_conditional:
                self.varying[key] = "varies", (value, point)
            if runs:
                self.keywords[key] = value, point.having(defaults) if used else point
            elif runs is None and not (key == "description" and key in self.keywords):
                self.keywords[key] = nodes.Opaque(), point

    def _read_other_method(self, method: FunctionBinding) -> None:
        """Read what a validator, `model_post_init` or any other method assigns to `self`."""
        if method.name in _POST_INITS:
            self._read_init(method, calls_base=False, is_last=False)
            return
        # Source does not show whether such a method runs before the tool is offered.
        for key, (value, point) in self._set_by(method, calls_base=False):
            role = self._api.keywords.get(key or "")
            if key and role in (CarriedOption("description"), "dropped"):
                self.varying[key] = "varies", (value, point)
            elif role != "harmless":
                self.keywords[key] = nodes.Opaque(), point

    def _runs_with(self, point: ProgramPoint, values: dict[str, object]) -> bool | None:
        """Tell whether the `if` statements around a point let it run, given some variables."""
        ifs = (each for each in point.guards if each.kind == "if")
        guards = tuple(each._replace(start=each.start.having(values)) for each in ifs)
        return self._names.branches.runs(replace(point, guards=guards))

    def _read_property(self, key: str, method: FunctionBinding) -> None:
        self.keywords.update(self._set_by(method, calls_base=False))
        match method.results:
            case [(Attribute(Name("self"), attribute), _)] if attribute in self._api.stored:
                pass
            case [value]:
                self.keywords[key] = value
            case _:
                self.keywords[key] = nodes.Opaque(), ProgramPoint(method.inner)

    def _set_by(
        self, method: FunctionBinding, calls_base: bool
    ) -> Iterator[tuple[str | None, Placed]]:
        """Yield what a method assigns to `self` or passes to `super().__init__`.

        Positional arguments count only with `calls_base`, since no other order is known.
        """
        api = self._api
        for point, statement in method.inner.statements:
            match statement:
                case nodes.ExprStatement(Call(Attribute(Call(Name("super")), "__init__")) as call):
                    args = [each for each in call.args if not isinstance(each, nodes.Starred)]
                    passed = [*map(Keyword, api.positional, args if calls_base else ())]
                    given = keywords_of(self._names, (*passed, *call.keywords), point)
                    for key, (value, where) in given.items():
                        if key in (None, *api.keywords) and not is_none(value):
                            yield key, (value, where)
                case nodes.Assign([Attribute(Name("self"), name)], value) | nodes.AnnAssign(
                    Attribute(Name("self"), name), _, value
                ) if value and (name in api.keywords or name in api.stored):
                    yield api.stored.get(name, name), (value, point)

    def _resolve_definitions(self, cls: ClassBinding) -> None:
        keywords, roles = self.keywords, self._api.keywords
        for key in [key for key in keywords if isinstance(roles.get(key or ""), WholeDefinition)]:
            # It moves to the end, so that the name and description inside it take precedence.
            expr, point = self._names.expand(*keywords.pop(key))
            keywords[key] = expr, point.having({"self": self._instance(cls)})

    def _instance(self, cls: ClassBinding) -> SimpleNamespace:
        """Return what stands for `self`: its name and description, where they are literals."""
        made = SimpleNamespace()
        for key, default in (("name", cls.name), ("description", None)):
            value, _ = self._names.expand(*self.keywords.get(key, (Constant(default), cls.point)))
            if isinstance(value, Constant):
                setattr(made, key, value.value)
        return made
