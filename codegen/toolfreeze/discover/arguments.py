"""Reads keywords, the entries of dicts and the keys of TypedDicts, without evaluating them."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import NamedTuple, TypeAlias

from .. import frameworks
from ..evaluate.errors import NotStaticError
from ..evaluate.hints import unquoted
from ..evaluate.names import ExternalSymbol, Names, Symbol
from ..evaluate.scopes import ClassBinding, FunctionBinding, Placed, ProgramPoint
from ..source import nodes
from ..source.nodes import Attribute, Call, Constant, Expr, Keyword, Name, Param, Subscript
from ..source.walk import last_name, own_calls, subscript_items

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
            case nodes.Assign([Name(name) | Subscript(Name(name))]) | nodes.AugAssign(Name(name)):
                added |= {None: (expr, where)} if name == spread else {}
        for call in own_calls(statement):
            match call.func, call.args:
                case Attribute(Name(name), "setdefault"), [item, value] if name == spread:
                    added[str(item.value) if isinstance(item, Constant) else None] = value, where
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


def passed_params(function: FunctionBinding) -> tuple[Param, ...]:
    """Return a function's parameters, without the `self` or `cls` of a method."""
    is_static = "staticmethod" in map(last_name, function.node.decorators)
    return function.node.params[function.point.scope.kind == "class" and not is_static :]


class Declared(NamedTuple):
    """A parameter, and the point at which its annotation and default are evaluated."""

    node: Param
    point: ProgramPoint
    # The TypedDict or dict of types that it is a key of.
    types: Placed | None = None


def declared_by(
    names: Names, param: Param, point: ProgramPoint, types: Placed | None
) -> list[Declared]:
    """Return a parameter, or for `**kwargs` the keys that `types` or its `Unpack[...]` gives."""
    match unquoted(param.annotation):
        case Subscript(base, inner) if not types and param.kind == "**":
            is_unpack = names.canonical(base, point) == "typing.Unpack"
            types = (unquoted(inner), point) if is_unpack else None
    if not (types and param.kind == "**"):
        return [Declared(param, point)]
    return [each._replace(types=types) for each in _keys(names, *types)]


def _keys(names: Names, expr: Expr, point: ProgramPoint) -> list[Declared]:
    """Return a parameter for each key. Raises NotStaticError if source does not show them all."""
    symbol = names.symbol(expr, point)
    if isinstance(symbol, ClassBinding):
        return list({each.node.name: each for each in _class_keys(names, symbol)}.values())
    expr, point = names.expand(expr, point)
    is_total = True
    match expr:
        case Call(maker, [_, fields], given) if names.canonical(maker, point) == "typing.TypedDict":
            expr, is_total = fields, _is_total(given)
    entries = entries_of(names, expr, point)
    if entries is None or None in entries:
        raise NotStaticError("its parameters are not the keys of a TypedDict of the project")
    return [_key(names, name, *placed, is_total) for name, placed in entries.items() if name]


def _class_keys(names: Names, cls: ClassBinding) -> Iterator[Declared]:
    if not cls.node.bases or cls.node.type_params:
        raise NotStaticError(f"{cls.name} is not a plain TypedDict")
    for base in cls.node.bases:
        if names.canonical(base, cls.point) != "typing.TypedDict":
            yield from _keys(names, base, cls.point)
    for statement in cls.node.body:
        match statement:
            case nodes.AnnAssign(Name(name), annotation):
                yield _key(names, name, annotation, cls.point, _is_total(cls.node.keywords))


def _key(names: Names, name: str, hint: Expr, point: ProgramPoint, is_total: bool) -> Declared:
    hint, is_required = _unqualified(names, hint, point, is_total)
    # A key that may be left out is like a parameter whose default cannot be read.
    return Declared(Param(name, "keyword", hint, None if is_required else nodes.Opaque()), point)


def _unqualified(
    names: Names, hint: Expr, point: ProgramPoint, is_required: bool
) -> tuple[Expr, bool]:
    """Take `Required`, `NotRequired` and `ReadOnly` off a hint, and say if its key is required."""
    expr = unquoted(hint)
    if not isinstance(expr, Subscript):
        return hint, is_required
    first, *rest = subscript_items(expr) or (expr.index,)
    match names.canonical(expr.value, point):
        case "typing.Required" | "typing.NotRequired" as qualifier:
            return _unqualified(names, first, point, qualifier == "typing.Required")
        case "typing.ReadOnly":
            return _unqualified(names, first, point, is_required)
        case "typing.Annotated":
            inner, is_required = _unqualified(names, first, point, is_required)
            if inner is not first:
                hint = Subscript(expr.value, nodes.Tuple((inner, *rest)))
    return hint, is_required


def _is_total(keywords: Iterable[Keyword]) -> bool:
    match next((each.value for each in keywords if each.name == "total"), Constant(True)):
        case Constant(value):
            return bool(value)
    raise NotStaticError("the `total` of its TypedDict is not a literal")
