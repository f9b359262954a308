"""Finds the wrappers that the project's own marker keeps for itself, and frozen calls skip."""

from collections.abc import Iterable, Iterator

from ...source import nodes
from ...source.walk import reachable, walk
from . import escapes
from .holders import HeldTool
from .objects import Function, Instance, Partial
from .records import Site
from .values import Unknown, Value, leaves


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
    return isinstance(value, Function) or escapes.is_third_party(value)


def _reached(value: Value) -> set[Value]:
    """Return a value and all that a call of it may go on to call."""
    return set(reachable(leaves(value), lambda each: leaves(*_kept_by(each))))


def _kept_by(value: Value) -> Iterable[Value]:
    match value:
        case Function(node, frame) if frame.outer:
            # The variables of the enclosing functions that it calls, or passes to a call.
            inside = walk(*node.body, into_definitions=True)
            calls = [each for each in inside if isinstance(each, nodes.Call)]
            parts = (e for c in calls for e in (c.func, *c.args, *(k.value for k in c.keywords)))
            names = {each.id for each in parts if isinstance(each, nodes.Name)}
            names -= {each.name for each in node.params}
            return [frame.owner_of(e).variables[e] for e in names if frame.owner_of(e).outer]
        case Unknown(wraps=Value() as inner) | HeldTool(function=inner) | Partial(inner):
            return [inner]
    return value.attributes.values() if isinstance(value, Instance) else ()
