"""Finds the wrappers that the project's own marker keeps for itself, and frozen calls skip."""

from collections.abc import Iterable, Iterator

from ...source import nodes
from ...source.walk import walk
from . import containers
from .records import Site
from .value_operations import leaves
from .values import Class, Frame, Function, Instance, Partial, Tool, Unknown, Value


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
        classes = (each for each in value.cls.ancestors() if isinstance(each, Class))
        methods = (each.attributes.get("__call__") for each in classes)
        return any(isinstance(each, Function) and len(each.node.body) > 1 for each in methods)
    return isinstance(value, Function) or containers.is_third_party(value)


def _reached(value: Value) -> set[Value]:
    """Return a value and all that a call of it may go on to call."""
    found: set[Value] = set()
    waiting = [value]
    while waiting:
        for each in set(leaves(waiting.pop())) - found:
            found.add(each)
            match each:
                case Function():
                    waiting += _closure(each)
                case Unknown(wraps=Value() as inner) | Tool(function=inner) | Partial(inner):
                    waiting.append(inner)
                case Instance():
                    waiting += each.attributes.values()
    return found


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
    frame: Frame = function.frame
    while frame.outer:
        yield from (frame.variables[name] for name in used & frame.variables.keys())
        used -= frame.variables.keys()
        frame = frame.outer
