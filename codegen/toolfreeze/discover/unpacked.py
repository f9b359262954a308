"""Reads the keys of a TypedDict, or of a dict of types, as if they were parameters."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from ..evaluate.errors import NotStaticError
from ..evaluate.hints import unquoted
from ..evaluate.names import Names
from ..evaluate.scopes import ClassBinding, Placed, ProgramPoint
from ..source import nodes
from ..source.nodes import Call, Constant, Expr, Keyword, Name, Param, Subscript
from ..source.walk import subscript_items
from .arguments import entries_of


class Declared(NamedTuple):
    """A parameter, and the point at which its annotation and default are evaluated."""

    node: Param
    point: ProgramPoint
    # The TypedDict or dict of types that it is a key of.
    types: Placed | None = None


def unpacked_type(names: Names, param: Param, point: ProgramPoint) -> Placed | None:
    """Return the `Options` of `**kwargs: Unpack[Options]`."""
    match unquoted(param.annotation):
        case Subscript(base, inner) if (
            param.kind == "**" and names.canonical(base, point) == "typing.Unpack"
        ):
            return unquoted(inner), point
    return None


def keys_of(names: Names, expr: Expr, point: ProgramPoint) -> list[Declared]:
    """Return a parameter for each key. Raises NotStaticError if source does not show them all."""
    symbol = names.symbol(expr, point)
    if isinstance(symbol, ClassBinding):
        return list({each.node.name: each for each in _class_keys(names, symbol)}.values())
    expr, point = names.expand(expr, point)
    is_total = True
    match expr:
        case Call(maker, [_, fields], keywords) if (
            names.canonical(maker, point) == "typing.TypedDict"
        ):
            expr, is_total = fields, _is_total(keywords)
    entries = entries_of(names, expr, point)
    if entries is None or None in entries:
        raise NotStaticError("its parameters are not the keys of a TypedDict of the project")
    return [_key(names, name, *placed, is_total) for name, placed in entries.items() if name]


def _class_keys(names: Names, cls: ClassBinding) -> Iterator[Declared]:
    if not cls.node.bases or cls.node.type_params:
        raise NotStaticError(f"{cls.name} is not a plain TypedDict")
    for base in cls.node.bases:
        if names.canonical(base, cls.point) != "typing.TypedDict":
            yield from keys_of(names, base, cls.point)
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
        case "typing.Required":
            return _unqualified(names, first, point, True)
        case "typing.NotRequired":
            return _unqualified(names, first, point, False)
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
