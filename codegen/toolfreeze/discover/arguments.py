"""Reads the keywords of calls and the entries of dicts as syntax, without evaluating them."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TypeAlias

from .. import frameworks
from ..evaluate.names import ExternalSymbol, Names, Symbol
from ..evaluate.scopes import FunctionBinding, Placed, ProgramPoint
from ..source import nodes
from ..source.nodes import Attribute, Call, Constant, Expr, Keyword, Name, Subscript
from ..source.walk import last_name, own_calls

# The key None holds a `**mapping` whose keys the source does not show.
Keywords: TypeAlias = dict[str | None, Placed]


def keywords_of(names: Names, keywords: Iterable[Keyword], point: ProgramPoint) -> Keywords:
    """Return a call's keywords, with each `**mapping` spread out where it can be read."""
    found: Keywords = {}
    for each in keywords:
        spread = None if each.name else _forwarded(names, each.value, point)
        if spread is None and not each.name:
            spread = entries_of(names, each.value, point)
        found |= {each.name: (each.value, point)} if spread is None else spread
    return found


def _forwarded(names: Names, expr: Expr, point: ProgramPoint) -> Keywords | None:
    """Return what an `__init__` adds to its own `**kwargs`, if `expr` is that parameter.

    The keywords that its callers pass are read where the instance is made.
    """
    init = point.scope.owner
    if not (isinstance(init, FunctionBinding) and init.name == "__init__"):
        return None
    spread = next((param.name for param in init.node.params if param.kind == "**"), None)
    if not (isinstance(expr, Name) and expr.id == spread):
        return None
    added: Keywords = {}
    for where, statement in point.scope.statements[: point.at]:
        match statement:
            case nodes.Assign([Subscript(Name(name), Constant(str(key)))], value) if name == spread:
                added[key] = value, where
            case nodes.Assign([Name(name) | Subscript(Name(name))]) | nodes.AugAssign(
                Name(name)
            ) if name == spread:
                added[None] = expr, where
        for call in own_calls(statement):
            match call.func, call.args:
                case Attribute(Name(name), "setdefault"), [key, value] if name == spread:
                    added[str(key.value) if isinstance(key, Constant) else None] = value, where
                case Attribute(Name(name), "update"), mappings if name == spread:
                    spreads = (Keyword(None, each) for each in mappings)
                    added |= keywords_of(names, (*spreads, *call.keywords), where)
    return added


def entries_of(names: Names, expr: Expr, point: ProgramPoint) -> Keywords | None:
    """Return the entries of a dict display, or the keywords given to a framework's class."""
    expr, point = names.expand(expr, point)
    match expr:
        case nodes.Dict(items) if all(isinstance(each.key, Constant | None) for each in items):
            keys = (str(e.key.value) if isinstance(e.key, Constant) else None for e in items)
            return keywords_of(names, map(Keyword, keys, (each.value for each in items)), point)
        case Call(function, []) if _keeps_keywords(names.symbol(function, point)):
            return keywords_of(names, expr.keywords, point)
    return None


def _keeps_keywords(called: Symbol | None) -> bool:
    """Tell whether a call's result holds just its keywords. A function's could hold anything."""
    if not isinstance(called, ExternalSymbol):
        return False
    is_class = called.dotted.rpartition(".")[2][:1].isupper()
    return called.dotted == "builtins.dict" or (is_class and bool(frameworks.owner(called.dotted)))


def passed_params(function: FunctionBinding) -> tuple[nodes.Param, ...]:
    """Return a function's parameters, without the `self` or `cls` of a method."""
    is_static = "staticmethod" in map(last_name, function.node.decorators)
    return function.node.params[function.point.scope.kind == "class" and not is_static :]
