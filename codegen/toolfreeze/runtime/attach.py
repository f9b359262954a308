"""Match the functions that an app attaches to the tools that were frozen from them."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Set, ValuesView
from types import FunctionType, MethodType
from typing import Any

from .errors import ToolExecutionError, ToolNotFoundError
from .marker import MARK
from .support import function_of
from .table import Table, kept_on, spellings
from .table_view import TableView
from .wrappers import layers, source_of

_MAX_DEPTH = 50
# The attributes that lead from a framework's server, agent or toolset towards its tools.
_ROUTES = (
    *("providers", "_components", "_inner", "server"),  # FastMCP
    *("_tool_manager", "_tools"),  # The MCP SDK
    *("tools", "toolsets", "wrapped"),  # pydantic-ai and OpenAI Agents
    "tools_by_name",  # LangGraph
    *("tool_registry", "registry"),  # Strands
)


def attach(views: Iterable[TableView], handed: Iterable[object]) -> list[TableView]:
    """Return copies of `views`, each holding the given functions that it has tools for."""
    attached = list(views)
    for each in handed:
        members = _members(each)
        tools = [each] if members is None else list(_tools_among(members, {}))
        found = [_match(view, tools) for view in attached]
        if not any(found):
            what = f"anything in this {type(each).__name__}"
            if members is None:
                what = [repr(each), *_sources(function_of(each))][-1]
            raise ToolNotFoundError(
                f"no tool was frozen from {what}: check that it is marked, that its decorators "
                "use functools.wraps, and run `toolfreeze generate`"
            )
        attached = [
            view.changed(functions={**view.functions, **functions}) if functions else view
            for view, functions in zip(attached, found, strict=True)
        ]
    return attached


def _members(holder: object) -> list[object] | None:
    """List what a collection, a server or a toolset holds. Return None for anything else."""
    if isinstance(holder, Mapping):
        return list(holder.values())
    if isinstance(holder, list | tuple | Set | ValuesView | Iterator):
        return list(holder)
    # LangGraph's ToolNode has a function of its own too.
    is_tool = _has_function(holder) and not hasattr(holder, "tools_by_name")
    if is_tool or isinstance(holder, FunctionType | MethodType):
        return None
    held = [member for name in _ROUTES if (member := getattr(holder, name, None)) is not None]
    return held or None


def _has_function(value: object) -> bool:
    """Whether `value` is a framework's tool object."""
    try:
        return function_of(value) is not value
    except ToolExecutionError:
        return False


def _tools_among(
    members: list[object], seen: dict[int, object], depth: int = 0
) -> Iterator[object]:
    """Yield the functions and tool objects among `members`, and among their own members."""
    for member in members if depth < _MAX_DEPTH else ():
        if id(member) in seen:
            continue
        seen[id(member)] = member
        if (inner := _members(member)) is not None:
            yield from _tools_among(inner, seen, depth + 1)
        elif callable(member) or _has_function(member):
            yield member


def _match(view: TableView, tools: list[object]) -> dict[str, Callable[..., Any]]:
    """Find the function of each of the view's tools. A server may also hold others."""
    functions: dict[str, Callable[..., Any]] = {}
    for tool in tools:
        function = function_of(tool)
        declared = getattr(tool, "name", None) or getattr(function, MARK, {}).get("name")
        for name in _names(view, list(_sources(function)), declared):
            if functions.setdefault(name, function) != function:
                raise ToolExecutionError(
                    f"two different functions could be the tool {name}: attach the one you mean"
                )
    return functions


def _sources(function: object) -> Iterator[str]:
    """The `module:qualname` of `function`, then of each function that it wraps."""
    for layer in layers(function, lambda wrapper: getattr(wrapper, "func", None)):
        if qualname := getattr(layer, "__qualname__", None):
            yield f"{layer.__module__}:{qualname}"
        # An app may rename a closure, but its code keeps the name that it has in the source.
        if isinstance(layer, FunctionType):
            yield source_of(layer)


def _names(view: TableView, sources: list[str], declared: object) -> list[str]:
    index = kept_on(view.table, _names_by_source) if view.fixed else _names_by_source(view.table)
    for source in sources:
        if names := index.get(_key(source)):
            # Functions that share a qualname are told apart by the names that they declare.
            return [name for name in names if name == declared] or list(names)
    return []


def _names_by_source(table: Table) -> dict[str, list[str]]:
    index: dict[str, list[str]] = {}
    for name in table.names():
        for source in spellings(table.record(name).get("source") or ""):
            index.setdefault(_key(source), []).append(name)
    return index


def _key(source: str) -> str:
    return source.replace(".<locals>", "")
