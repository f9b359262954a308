"""Picks out the parts of a statement that the search for declarations follows."""

from collections.abc import Iterator
from functools import lru_cache

from .. import frameworks
from ..discover import sites
from ..evaluate.names import External, Names
from ..evaluate.scopes import FunctionBinding, ProgramPoint
from ..frameworks.interface import Container
from ..frameworks.roles import Role
from ..source import nodes
from ..source.nodes import Expr, Node
from ..source.walk import children, last_name, unsubscripted, walk

_NO_CONTAINER = Container(name="")
# These are cached, since each of thousands of tools may ask about the same list or server.
placed_at = lru_cache(maxsize=32)(sites.expression_at)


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


def argument_roles(
    names: Names, call: nodes.Call, point: ProgramPoint
) -> Iterator[tuple[str, Expr, Role]]:
    """Yield each argument's position or keyword, its value and its role for a server or agent."""
    function = unsubscripted(call.func)
    is_name = isinstance(function, nodes.Name | nodes.Attribute)
    symbol = names.symbol(function, point) if is_name else None
    api = _container(symbol.dotted) if isinstance(symbol, External) else _NO_CONTAINER
    is_unpacked = any(isinstance(each, nodes.Starred) for each in call.args)
    keywords = dict(enumerate(() if is_unpacked else api.positional))
    for position, value in enumerate(call.args):
        role = "tools" if api.is_variadic else api.keywords.get(keywords.get(position, ""))
        yield str(position), value, role or "unknown"
    for each in call.keywords:
        yield each.name or "", each.value, api.keywords.get(each.name or "", "unknown")


@lru_cache(maxsize=256)
def _container(dotted: str) -> Container:
    framework = frameworks.owner(dotted)
    api = framework and frameworks.find_api(dotted, framework)
    return api if isinstance(api, Container) else _NO_CONTAINER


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
