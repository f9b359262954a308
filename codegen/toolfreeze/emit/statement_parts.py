"""Picks out the parts of a statement that the search for declarations follows."""

from functools import lru_cache

from ..evaluate.names import Names
from ..evaluate.scopes import FunctionBinding, ProgramPoint
from ..source import nodes
from ..source.nodes import Expr, Node
from ..source.walk import children, last_name, walk


# Both results are cached, since each tool in a list of thousands asks about the same list.
@lru_cache(maxsize=32)
def split_functions(
    names: Names, display: nodes.List | nodes.Tuple, point: ProgramPoint
) -> tuple[list[Expr], dict[FunctionBinding, Expr]]:
    """Split the items of a list into those that name no function, and those that do."""
    others, functions = [], {}
    for item in display.items:
        is_name = isinstance(item, nodes.Name | nodes.Attribute)
        if is_name and isinstance(symbol := names.symbol(item, point), FunctionBinding):
            functions[symbol] = item
        else:
            others.append(item)
    return others, functions


@lru_cache(maxsize=32)
def names_passed(statement: nodes.Statement) -> frozenset[str]:
    """Return the names, attributes and keywords in a statement, less those that it calls."""
    targets = statement.targets if isinstance(statement, nodes.Assign) else ()
    inside = list(walk(*targets, *expressions(statement)))
    called = {each.func for each in inside if isinstance(each, nodes.Call)}
    return frozenset(
        (each.name or "" if isinstance(each, nodes.Keyword) else last_name(each))
        for each in inside
        if isinstance(each, nodes.Name | nodes.Attribute | nodes.Keyword) and each not in called
    ) - {"", "self"}


def expressions(statement: nodes.Statement) -> list[Node]:
    """Return the expressions that a statement itself reads, without those of its blocks."""
    match statement:
        case nodes.Definition():
            return []
        case nodes.If(branches):
            return [branch.test for branch in branches]
        case nodes.Assign(_, value):
            return [value]
        case nodes.AnnAssign(_, annotation, default):
            return [annotation, *([default] if default else [])]
        case nodes.For(_, iterable):
            return [iterable]
    blocks = (nodes.Statement, nodes.Handler, nodes.Case)
    return [each for each in children(statement) if not isinstance(each, blocks)]
