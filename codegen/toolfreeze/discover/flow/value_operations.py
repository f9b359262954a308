"""Merges abstract values, and answers questions about them."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from ...frameworks.roles import CarriedOption, Protection, Role
from ...source import nodes
from .records import Argument, Site
from .values import (
    BoundMethod,
    Choice,
    Constant,
    External,
    FactoryCall,
    Function,
    Holder,
    Instance,
    Item,
    Items,
    Lazy,
    Member,
    Partial,
    Plugin,
    Prose,
    Tool,
    Unknown,
    Value,
)

_MAX_OPTIONS = 24
_MAX_NESTING = 4
_COLLECTIONS = (Items, Choice)


def force(value: Value) -> Value:
    """Read the module that a value comes from, if that has been put off."""
    if not isinstance(value, Lazy):
        return value
    computed = value.compute()
    if isinstance(computed, Unknown | External) and computed.origin is None:
        return replace(computed, origin=value.origin)
    return computed


def options_of(value: Value) -> list[Item]:
    """Return each value that `value` may be."""
    return value.options if isinstance(value, Choice) else [Item(value)]


def choice(options: Iterable[Item]) -> Value:
    """Merge the values that one expression may have."""
    flat = [
        Item(inner.value, (*outer.conditions, *inner.conditions))
        for outer in options
        for inner in options_of(outer.value)
    ]
    if not flat:
        return Unknown()
    first = flat[0].value
    if all(_is_same(first, each.value) for each in flat):
        return first
    kept = [each for each in flat if not isinstance(each.value, Unknown | Constant)]
    if not kept:
        return Unknown()
    if len(kept) > _MAX_OPTIONS:
        kept = list({each.value: each for each in kept}.values())
        kept = [each for each in kept if is_tracked(each.value)] or [Item(Unknown())]
    plain = [each for each in flat if isinstance(each.value, Unknown | Constant)]
    return Choice(kept + plain[:_MAX_OPTIONS])


def _is_same(one: Value, other: Value) -> bool:
    if isinstance(one, Constant) and isinstance(other, Constant):
        return repr(one.value) == repr(other.value)
    if isinstance(one, External) and isinstance(other, External):
        return one.dotted == other.dotted
    return one is other


def leaves(*values: Value) -> Iterator[Value]:
    """Yield the values inside any collections and choices. Each of those is opened once."""
    seen: set[Value] = set()
    waiting = list(reversed(values))
    while waiting:
        current = waiting.pop()
        if not isinstance(current, _COLLECTIONS):
            yield current
        elif current not in seen:
            seen.add(current)
            parts = current.items if isinstance(current, Items) else current.options
            waiting += [each.value for each in reversed(parts)]


def is_framework_object(value: Value) -> bool:
    """Tell whether a value is, or holds, a server, an agent, a toolset or a tool."""
    for each in leaves(value):
        if isinstance(each, Instance):
            parts = map(base_of, leaves(*each.attributes.values()))
            if each.base or not {Holder, Tool}.isdisjoint(map(type, parts)):
                return True
        elif isinstance(each, Holder | Tool | Plugin | FactoryCall):
            return True
    return False


def is_tracked(value: Value) -> bool:
    """Tell whether a value may come to matter: a framework's object, or a possible tool."""
    if isinstance(value, Unknown | Constant | External):
        return False
    return is_framework_object(value) or any(
        each.node.name != "<lambda>"
        if isinstance(each, Function)
        else isinstance(each, BoundMethod | Partial)
        for each in leaves(value)
    )


def base_of(value: Value) -> Value:
    """Return the framework's part of an instance, or else the value itself."""
    return value.base if isinstance(value, Instance) and value.base else value


def split_member(value: Value) -> tuple[Value, list[str]]:
    """Split `a.b.c` into the value of `a` and the names after it."""
    path: list[str] = []
    while isinstance(value, Member):
        path.insert(0, value.name)
        value = value.owner
    return value, path


def framework_objects(*values: Value) -> list[Holder | Tool]:
    """Return the servers, agents, toolsets and tool objects that the values are or hold."""
    found = (base_of(each) for value in values for each in leaves(value))
    return [
        each
        for each in found
        if isinstance(each, Holder) or (isinstance(each, Tool) and each.is_object)
    ]


def truth(value: Value) -> bool | None:
    """Tell whether a value is true, or return None if that is decided at run time."""
    match value:
        case Prose():
            return True
        case Constant(constant):
            return bool(constant)
        case Items(items):
            if any(not each.conditions for each in items):
                return True
            return None if items or value.is_open else False
        case Choice(options):
            answers = {truth(each.value) for each in options}
            return answers.pop() if len(answers) == 1 else None
        case Unknown() | Member() | External() | Lazy():
            return None
    return True


def protects(role: Role, value: Value) -> bool:
    """Tell whether a keyword may guard a tool. An approval counts, where it is not carried over."""
    if role == CarriedOption("requires_confirmation"):
        role = Protection()
    if not isinstance(role, Protection):
        return False
    if isinstance(value, Constant) and (value.value is None or value.value is True):
        return value.value is True and True not in role.off
    return not (False in role.off and truth(value) is False)


def strings_in(value: Value) -> frozenset[str] | None:
    """Return the string that a value is, or the strings or keys that it holds, if all are known."""
    if isinstance(value, Constant):
        return frozenset([value.value] if isinstance(value.value, str) else [])
    if not isinstance(value, Items) or value.is_open:
        return None
    parts = [each.key or each.value for each in value.items]
    found = [each.value for each in parts if isinstance(each, Constant)]
    return frozenset(map(str, found)) if len(found) == len(parts) else None


def as_argument(value: Value, fallback: Site) -> Argument:
    """Describe a value so that the stage which evaluates constants can read it."""
    literal = None if isinstance(value, Prose) else _literal(value, 0)
    is_stale = isinstance(value, Items) and value.is_changed
    if literal is None and (value.origin is None or is_stale):
        literal = nodes.Opaque()
    return Argument(value.origin or fallback, literal)


def _literal(value: Value, depth: int) -> nodes.Expr | None:
    if isinstance(value, Constant):
        return nodes.Constant(value.value)
    if not isinstance(value, Items) or value.is_open or depth > _MAX_NESTING:
        return None
    pairs = []
    for each in value.items:
        key = _literal(each.key, depth) if each.key else None
        inner = _literal(each.value, depth + 1)
        if each.conditions or inner is None or (value.is_dict and key is None):
            return None
        pairs.append(nodes.DictItem(key, inner))
    if value.is_dict:
        return nodes.Dict(tuple(pairs))
    return nodes.List(tuple(each.value for each in pairs))
