"""Reads the arguments of calls and the results of functions as syntax, without evaluating them."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import TypeAlias

from ..evaluate.names import External, Names
from ..evaluate.scopes import DefinitionBinding, ProgramPoint
from ..source import nodes
from ..source.nodes import Attribute, Call, Constant, Expr, Keyword, Name

# An expression, and the point at which its names are looked up.
Placed: TypeAlias = tuple[Expr, ProgramPoint]
# The key None holds a `**mapping` whose keys the source does not show.
Keywords: TypeAlias = dict[str | None, Placed]

_MAX_DEPTH = 20


def keywords_of(names: Names, keywords: Iterable[Keyword], point: ProgramPoint) -> Keywords:
    """Return a call's keywords, with each `**mapping` spread out where it can be read."""
    found: Keywords = {}
    for each in keywords:
        spread = None if each.name else entries_of(names, each.value, point)
        found |= {each.name: (each.value, point)} if spread is None else spread
    return found


def entries_of(names: Names, expr: Expr, point: ProgramPoint) -> Keywords | None:
    """Return the entries of a dict display, or the keywords given to another package's class."""
    expr, point = names.expand(expr, point)
    match expr:
        case nodes.Dict(items):
            keywords = []
            for item in items:
                match item.key:
                    case None:
                        keywords.append(Keyword(None, item.value))
                    case Constant(key):
                        keywords.append(Keyword(str(key), item.value))
                    case _:
                        return None
            return keywords_of(names, keywords, point)
        case Call(function, []) if isinstance(names.symbol(function, point), External):
            return keywords_of(names, expr.keywords, point)
    return None


def elements_of(names: Names, expr: Expr, point: ProgramPoint, depth: int = 0) -> Iterator[Placed]:
    """Yield the items of an iterable. An Opaque node stands for those that cannot be read."""
    expr, point = names.expand(expr, point)
    match expr:
        case nodes.List(items) | nodes.Tuple(items) | nodes.Set(items) if depth < _MAX_DEPTH:
            for item in items:
                if isinstance(item, nodes.Starred):
                    yield from elements_of(names, item.value, point, depth + 1)
                else:
                    yield item, point
        case nodes.BinOp("+", left, right) if depth < _MAX_DEPTH:
            yield from elements_of(names, left, point, depth + 1)
            yield from elements_of(names, right, point, depth + 1)
        case Call(Attribute(mapping, "items" | "values" as view), [], []):
            mapping, point = names.expand(mapping, point)
            if not isinstance(mapping, nodes.Dict):
                yield nodes.Opaque(), point
                return
            for each in mapping.items:
                if each.key is None:
                    yield nodes.Opaque(), point
                else:
                    pair = nodes.Tuple((each.key, each.value))
                    yield each.value if view == "values" else pair, point
        case _:
            yield nodes.Opaque(), point


def returned_by(function: DefinitionBinding) -> list[Placed]:
    """Return the value of each `return` statement of a function."""
    return [
        (statement.value or Constant(None), point)
        for point, statement in function.inner.statements
        if isinstance(statement, nodes.Return)
    ]


def is_super_init(call: Call) -> bool:
    """Tell whether a call is `super().__init__(...)`."""
    match call.func:
        case Attribute(Call(Name("super")), "__init__"):
            return True
    return False
