"""Reads a subclass of a framework's base class of tools as markers and functions."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from types import SimpleNamespace

from .. import frameworks
from ..evaluate.errors import NotStaticError
from ..evaluate.folding import items_of
from ..evaluate.hidden import is_outside
from ..evaluate.names import ExternalSymbol, Names, Symbol
from ..evaluate.scopes import (
    Binding,
    ClassBinding,
    FunctionBinding,
    ParamBinding,
    Placed,
    ProgramPoint,
)
from ..frameworks.interface import ToolClass
from ..frameworks.roles import CarriedOption, Protection, Role, Schema, WholeDefinition
from ..source import nodes
from ..source.nodes import Attribute, Call, Constant, Expr, Keyword, Name
from ..source.walk import callee, dotted, is_none, own_calls, used_names
from .candidates import Candidate, Found, ModuleProblem, Rank
from .definitions import Definitions
from .markers import Keywords, Marker, keywords_of
from .sites import value_of

# An instance that has one of these of its own is only described differently from its class.
_COSMETIC = (CarriedOption("description"), CarriedOption("tags"), "dropped")
# An instance that changes one of these is still described by its class, apart from that one.
_DESCRIPTIVE = (CarriedOption("name"), CarriedOption("description"), "dropped")
_POST_INITS = ("model_post_init", "__post_init__")


def base_of(names: Names, cls: ClassBinding) -> tuple[Symbol, ToolClass] | None:
    """Return the framework's base class of tools that a class derives from, if any."""
    for base in names.bases(cls)[1:]:
        if is_outside(base) and (api := frameworks.find_tool_class(base.dotted)):
            return base, api
    return None


def tools_of(definitions: Definitions, cls: ClassBinding) -> Iterator[Found]:
    """Yield the tools that a class defines, or the reason why source does not show them."""
    names = definitions.names
    if not (found := base_of(names, cls)):
        yield from _extends_finished_tool(names, cls)
        return
    base, api = found
    # Only its users may call such a method, which may make an instance that differs.
    makers = (e for e in cls.inner.definitions if "classmethod" in map(dotted, e.node.decorators))
    for method in makers:
        for point, statement in method.inner.statements:
            for call in own_calls(statement):
                yield from configured_by(names, call, point)
    methods = _methods(names, cls, api.runs)
    if api.unreadable:
        yield from [_unreadable(cls, api.unreadable)] if methods else ()
        return
    read, framework = _ClassKeywords(names, cls, api), frameworks.owner(base.dotted)
    marker = Marker(api.name, api, framework, keywords=read.keywords, inherited=read.varying)
    if api.listed_in:
        yield from _listed_tools(definitions, cls, api.listed_in, marker)
    elif methods and not (api.needs_name and "name" not in read.keywords):
        yield from _candidates(definitions, cls, marker, methods)
    elif methods and read.has_empty_name:
        yield _unreadable(cls, "its name is empty, so each instance must name itself")
    elif "name" in read.keywords and not methods:
        defined = (each for name in api.runs for each in _own_attribute(names, cls, name))
        if not all(map(is_abstract, defined)):
            yield _unreadable(cls, f"its {api.runs[0]} is not a plain method")


def configured_by(names: Names, call: Expr, point: ProgramPoint) -> Iterator[ModuleProblem]:
    """Report a call of a tool class, if it makes an instance that differs from the class."""
    if not (isinstance(call, Call) and (call.args or call.keywords)):
        return
    symbol = names.symbol(call.func, point)
    if isinstance(symbol, ParamBinding) and symbol.name == "cls":
        symbol = names.class_of(symbol)
    if not (isinstance(symbol, ClassBinding) and (found := base_of(names, symbol))):
        return
    _, api = found
    read = _ClassKeywords(names, symbol, api)
    given: Keywords = {k: (arg, point) for k, arg in zip(read.parameters, call.args, strict=False)}
    given |= keywords_of(names, call.keywords, point)
    for key, (value, _) in given.items():
        for keyword in sorted(read.set_from.get(key, {key})) if key and not is_none(value) else ():
            role = api.keywords.get(keyword, "harmless")
            off = role.off if isinstance(role, Protection) else ()
            if role != "harmless" and not (isinstance(value, Constant) and value.value in off):
                rule = "instance-differs" if role in _COSMETIC else "unreadable-tool-class"
                message = f"this {symbol.name} has its own {keyword}, which is not frozen"
                yield ModuleProblem(rule, message, call)


def _candidates(
    definitions: Definitions, cls: ClassBinding, marker: Marker, methods: list[FunctionBinding]
) -> list[Candidate]:
    """Make a candidate of a method that a tool class offers, and of its async variant."""
    made, variant = definitions.candidate(methods[0], Rank.MARKED), next(iter(methods[1:]), None)
    return definitions.unwrapped(replace(made, registrar=marker, owner=cls, async_variant=variant))


def _unreadable(cls: ClassBinding, reason: str) -> ModuleProblem:
    message = f"{cls.name} is not frozen: {reason}"
    return ModuleProblem("unreadable-tool-class", message, cls.node.bases[0])


def _extends_finished_tool(names: Names, cls: ClassBinding) -> Iterator[ModuleProblem]:
    """Report a class that makes a tool of its own from a ready-made one."""
    defined = cls.inner.bindings.keys()
    for base in names.bases(cls)[1:]:
        framework = frameworks.owner(base.dotted) if isinstance(base, ExternalSymbol) else None
        if not (framework and framework.tool_classes and "tool" in base.dotted.lower()):
            continue
        marks = {name for each in framework.tool_classes for name in (*each.runs, each.listed_in)}
        if marks & defined or {"name", "description"} <= defined:
            reason = f"it inherits from {base.dotted}, whose source is not in the project"
            yield _unreadable(cls, reason)
            return


def _listed_tools(
    definitions: Definitions, cls: ClassBinding, attribute: str, marker: Marker
) -> Iterator[Found]:
    """Yield the methods that an attribute names, alone or in pairs of a sync and an async one."""
    names = definitions.names
    inits = _own_attribute(names, cls, "__init__")
    scopes = (each.inner for each in inits if isinstance(each, FunctionBinding))
    if any(attribute in scope.attributes.get("self", {}) for scope in scopes):
        yield _unreadable(cls, f"each instance sets its own {attribute}")
        return
    for binding in _own_attribute(names, cls, attribute)[-1:]:
        value, point = names.expand(getattr(binding, "value", nodes.Opaque()), binding.point)
        try:
            items = items_of(names.evaluate(value, point))
        except NotStaticError:
            items = [None]
        for item in items:
            listed = tuple(map(str, item if isinstance(item, tuple) else [item]))
            if not (methods := _methods(names, cls, listed)):
                yield _unreadable(cls, f"an item of {attribute} does not name a plain method")
                continue
            keywords = marker.keywords | {"name": (Constant(listed[0]), point)}
            yield from _candidates(definitions, cls, replace(marker, keywords=keywords), methods)


def _methods(names: Names, cls: ClassBinding, runs: tuple[str, ...]) -> list[FunctionBinding]:
    """Return the method that is a tool, and then its async variant if it has one."""
    methods = [
        method
        for name in runs
        for method in _own_attribute(names, cls, name)[-1:]
        if isinstance(method, FunctionBinding) and not is_abstract(method)
    ]
    # An async-only tool may still have to define the sync method, which then only raises.
    return [each for each in methods if not only_raises(each)] or methods


def is_abstract(method: object) -> bool:
    decorators = method.node.decorators if isinstance(method, FunctionBinding) else ()
    return any("abstract" in (dotted(each) or "") for each in decorators)


def only_raises(method: FunctionBinding) -> bool:
    return [type(statement) for statement in method.node.body] == [nodes.Raise]


def _own_attribute(names: Names, cls: ClassBinding, name: str) -> list[Binding]:
    """Return the bindings of a class's attribute, unless the framework's own class has them."""
    found = names.class_attribute(cls, name)
    return [each for each in found if not is_outside(each.point.scope.owner or each)]


class _ClassKeywords:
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
            bindings = _own_attribute(self._names, cls, attribute)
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
        # `branches` remembers the outcome of each test, and a subclass has other values. So copy.
        guards = tuple(
            each._replace(start=each.start.having(values), tests=tuple(map(replace, each.tests)))
            for each in point.guards
            if each.kind == "if"
        )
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
