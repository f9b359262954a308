"""Reads a subclass of a framework's base class of tools as markers and functions."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from .. import frameworks
from ..evaluate.errors import NotStaticError
from ..evaluate.folding import items_of
from ..evaluate.hidden import is_outside
from ..evaluate.names import ExternalSymbol, Names, Symbol
from ..evaluate.scopes import ClassBinding, FunctionBinding, ParamBinding, ProgramPoint
from ..frameworks.interface import ToolClass
from ..frameworks.roles import CarriedOption, Protection
from ..source import nodes
from ..source.nodes import Call, Constant, Expr
from ..source.walk import dotted, is_none, own_calls
from .arguments import Keywords, keywords_of
from .candidates import Candidate, Found, ModuleProblem, Rank
from .class_keywords import ClassKeywords, own_attribute
from .definitions import Definitions
from .markers import Marker

# An instance that has one of these of its own is only described differently from its class.
_COSMETIC = (CarriedOption("description"), CarriedOption("tags"), "dropped")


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
    read, framework = ClassKeywords(names, cls, api), frameworks.owner(base.dotted)
    marker = Marker(api.name, api, framework, keywords=read.keywords, inherited=read.varying)
    if api.listed_in:
        yield from _listed_tools(definitions, cls, api.listed_in, marker)
    elif methods and not (api.needs_name and "name" not in read.keywords):
        yield from _candidates(definitions, cls, marker, methods)
    elif methods and read.has_empty_name:
        yield _unreadable(cls, "its name is empty, so each instance must name itself")
    elif "name" in read.keywords and not methods:
        defined = (each for name in api.runs for each in own_attribute(names, cls, name))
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
    read = ClassKeywords(names, symbol, api)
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
    inits = own_attribute(names, cls, "__init__")
    scopes = (each.inner for each in inits if isinstance(each, FunctionBinding))
    if any(attribute in scope.attributes.get("self", {}) for scope in scopes):
        yield _unreadable(cls, f"each instance sets its own {attribute}")
        return
    for binding in own_attribute(names, cls, attribute)[-1:]:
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
        for method in own_attribute(names, cls, name)[-1:]
        if isinstance(method, FunctionBinding) and not is_abstract(method)
    ]
    # An async-only tool may still have to define the sync method, which then only raises.
    return [each for each in methods if not only_raises(each)] or methods


def is_abstract(method: object) -> bool:
    decorators = method.node.decorators if isinstance(method, FunctionBinding) else ()
    return any("abstract" in (dotted(each) or "") for each in decorators)


def only_raises(method: FunctionBinding) -> bool:
    return [type(statement) for statement in method.node.body] == [nodes.Raise]
