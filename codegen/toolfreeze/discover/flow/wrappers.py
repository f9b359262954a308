"""Finds the wrappers that the project's own marker keeps for itself, and frozen calls skip."""

from collections.abc import Iterable, Iterator
from itertools import chain

from ...source import nodes
from ...source.walk import reachable, walk
from . import containers
from .records import Site
from .value_operations import leaves
from .values import Function, Instance, Partial, Tool, Unknown, Value


def lost(
    made: Iterable[tuple[Value, Site, str]], function: Value, result: Value
) -> Iterator[tuple[Site, str]]:
    """Yield the place and name of each value that wraps `function`, and is no part of `result`."""
    kept, wrapped = _reached(result), set(leaves(function))
    for value, site, name in made:
        # A frozen call takes the function out of an object whose class is named for a tool.
        is_kept = value in kept and not (isinstance(value, Instance) and "Tool" in name)
        if not is_kept and _may_guard(value) and not wrapped.isdisjoint(_reached(value)):
            yield site, name


def _may_guard(value: Value) -> bool:
    """Tell whether a value can be called, and may do more than pass the call on."""
    if isinstance(value, Instance):
        return any(len(each.node.body) > 1 for each in value.cls.methods("__call__"))
    return isinstance(value, Function) or containers.is_third_party(value)


def _reached(value: Value) -> set[Value]:
    """Return a value and all that a call of it may go on to call."""
    return set(reachable(leaves(value), lambda each: chain(*map(leaves, _kept_by(each)))))


def _kept_by(value: Value) -> Iterable[Value]:
    match value:
        case Function():
            return _closure(value)
        case Unknown(wraps=Value() as inner) | Tool(function=inner) | Partial(inner):
            return [inner]
    return value.attributes.values() if isinstance(value, Instance) else ()


def _closure(function: Function) -> Iterator[Value]:
    """Yield the variables of the enclosing functions that a function calls, or passes to a call."""
    if function.frame.kind == "module":
        return
    own = {param.name for param in function.node.params}
    used = {
        each.id
        for statement in function.node.body
        for call in walk(statement, into_definitions=True)
        if isinstance(call, nodes.Call)
        for each in (call.func, *call.args, *(keyword.value for keyword in call.keywords))
        if isinstance(each, nodes.Name) and each.id not in own
    }
    for name in used:
        if (frame := function.frame.owner_of(name)).kind != "module":
            yield frame.variables[name]
