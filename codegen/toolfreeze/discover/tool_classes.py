"""Reads a subclass of a framework's base class of tools as a marker and a function."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import fields
from typing import Any

from .. import frameworks
from ..evaluate.names import Names, Symbol
from ..evaluate.scopes import ClassBinding, FieldBinding, FunctionBinding, ProgramPoint
from ..frameworks.interface import ToolClass
from ..frameworks.roles import Definition
from ..source import nodes
from ..source.nodes import Attribute, Call, Constant, Keyword, Name
from ..source.walk import dotted, is_none
from .arguments import Keywords, Placed, is_super_init, keywords_of, returned_by
from .markers import Marker


def base_of(names: Names, cls: ClassBinding) -> tuple[Symbol, ToolClass] | None:
    """Return the framework's base class of tools that a class derives from, if any."""
    for base in names.bases(cls)[1:]:
        if api := frameworks.find_tool_class(base.dotted):
            return base, api
    return None


def methods_of(names: Names, cls: ClassBinding) -> list[FunctionBinding]:
    """Return the method that is a class's tool, and then its async variant if it has one."""
    found = base_of(names, cls)
    if found is None:
        return []
    _, api = found
    methods = [
        method
        for name in api.methods
        for method in names.class_attribute(cls, name)[-1:]
        if isinstance(method, FunctionBinding)
        and not any("abstract" in (dotted(each) or "") for each in method.node.decorators)
    ]
    # An async-only tool may still have to define the sync method, which then only raises.
    return [each for each in methods if not _only_raises(each)] or methods


def marker_of(names: Names, cls: ClassBinding) -> Marker | None:
    """Return what a tool class says of itself, as the keywords of a marker."""
    found = base_of(names, cls)
    if found is None:
        return None
    base, api = found
    keywords = _keywords(names, cls, api)
    if api.needs_name and "name" not in keywords:
        return None
    for key in [key for key in keywords if isinstance(api.keywords.get(key or ""), Definition)]:
        # It moves to the end, so that the name and description inside it take precedence.
        expr, point = names.expand(*keywords.pop(key))
        keywords[key] = _substitute_self(expr, _own_constants(names, cls, keywords)), point
    return Marker(api.name, api, frameworks.owner(base.dotted), keywords=keywords)


def _only_raises(method: FunctionBinding) -> bool:
    return [type(statement) for statement in method.node.body] == [nodes.Raise]


def _keywords(names: Names, cls: ClassBinding, api: ToolClass) -> Keywords:
    """Read in Python's order: class attributes, each `__init__` from the base on, properties."""
    keywords: Keywords = {}
    properties: list[tuple[str, FunctionBinding]] = []
    for attribute in (*api.attributes, *api.stored):
        key = api.stored.get(attribute, attribute)
        for each in names.class_attribute(cls, attribute):
            if isinstance(each, FunctionBinding):
                properties.append((key, each))
            elif isinstance(each, FieldBinding):
                keywords[key] = each.value, each.point
            else:
                keywords[key] = Name(attribute), ProgramPoint(each.point.scope)
    inits = [
        init
        for each in reversed(names.project_classes(cls))
        for init in names.final(each.inner, "__init__")
        if isinstance(init, FunctionBinding)
    ]
    for init in inits:
        keywords.update(_set_by(names, init, api, calls_base=init is inits[0]))
    for key, method in properties:
        keywords.update(_set_by(names, method, api, calls_base=False))
        match returned_by(method):
            case [(Attribute(Name("self"), attribute), _)] if attribute in api.stored:
                pass
            case [value]:
                keywords[key] = value
            case _:
                keywords[key] = nodes.Opaque(), ProgramPoint(method.inner)
    return keywords


def _set_by(
    names: Names, method: FunctionBinding, api: ToolClass, calls_base: bool
) -> Iterator[tuple[str | None, Placed]]:
    """Yield what a method assigns to `self` or passes to `super().__init__`.

    Positional arguments count only with `calls_base`, since no other order is known.
    """
    for point, statement in method.inner.statements:
        match statement:
            case nodes.ExprStatement(Call() as call) if is_super_init(call):
                passed = [*map(Keyword, api.init, call.args if calls_base else ()), *call.keywords]
                for key, (value, where) in keywords_of(names, passed, point).items():
                    if key in (None, *api.init) and not is_none(value):
                        yield key, (value, where)
            case nodes.Assign([Attribute(Name("self"), name)], value) if (
                name in api.init or name in api.stored
            ):
                yield api.stored.get(name, name), (value, point)


def _own_constants(names: Names, cls: ClassBinding, keywords: Keywords) -> dict[str, Constant]:
    """Return the values of `self.name` and `self.description`, where they are literals."""
    constants = {}
    for key, default in (("name", cls.name), ("description", None)):
        value, _ = names.expand(*keywords.get(key, (Constant(default), cls.point)))
        if isinstance(value, Constant):
            constants[key] = value
    return constants


def _substitute_self(node: Any, constants: Mapping[str, Constant]) -> Any:
    """Return a copy of a node, or of any field of one, with `self.<key>` replaced."""
    match node:
        case Attribute(Name("self"), name) if name in constants:
            return constants[name]
        case nodes.Node():
            values = {each.name: getattr(node, each.name) for each in fields(node)}
            return type(node)(**{k: _substitute_self(v, constants) for k, v in values.items()})
        case tuple():
            return tuple(_substitute_self(each, constants) for each in node)
    return node
