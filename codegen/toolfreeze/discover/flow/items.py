"""Operations on lists, tuples, sets and dicts."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from ...source import nodes
from . import members
from .conditions import Condition, without
from .records import Site
from .value_operations import choice, force, is_tracked, options_of
from .values import (
    Arguments,
    Choice,
    Class,
    Constant,
    External,
    Item,
    Items,
    Lazy,
    Member,
    Unknown,
    Value,
)

if TYPE_CHECKING:
    from .tracer import Tracer

# A longer collection is not gone through item by item, unless it may hold tools.
_MAX_PLAIN_ITEMS = 200
_MAX_ITEMS = 20_000


def contents(tracer: Tracer, value: Value) -> Items:
    """Return what a value holds, as one collection whichever of its options it turns out to be."""
    value = force(value)
    if isinstance(value, Items):
        return value
    made = Items([], tracer.conditions)
    for option in options_of(value):
        inner = force(option.value)
        if table := members.table_in(tracer, inner):
            # It is a list in some frameworks and a dict in others, so a loop must get the tools.
            inner = view(tracer, table, "values")
        if isinstance(inner, Items):
            made.items += [
                each._replace(conditions=option.conditions + each.conditions)
                for each in inner.items
            ]
            made.is_dict |= inner.is_dict
            made.unread += inner.unread
        elif not (isinstance(inner, Constant) and inner.value is None):
            made.unread += (inner,)
    return made


def _element_of(value: Value) -> Unknown:
    return Unknown(value.made_by if isinstance(value, Unknown) else None)


def iterate(tracer: Tracer, value: Value, site: Site) -> list[Item]:
    """Return what a loop over a value gets. An unknown item stands for all that are not known."""
    if isinstance(value, Lazy) and value.is_result and not tracer.is_near_tools():
        value = Unknown()
    held = contents(tracer, value)
    found = [Item(each.key or each.value, each.conditions) for each in held.items]
    if len(found) > _MAX_PLAIN_ITEMS and not is_tracked(held):
        return [Item(Unknown(), (Condition(site),))]
    return [*found, Item(_element_of(value), (Condition(site),))] if held.is_open else found


def some_of(tracer: Tracer, value: Value, site: Site) -> Items:
    """Return a copy of a collection from which any item may be missing."""
    held = contents(tracer, value)
    kept = [each.only_if(Condition(site)) for each in held.items]
    return Items(kept, tracer.conditions, held.is_dict, held.unread)


def put(target: Items, item: Item) -> None:
    """Add an item. In a dict it takes the place of any with the same key, where it is present."""
    if isinstance(item.key, Constant):
        others = []
        for each in target.items:
            if not _has_key(each, item.key):
                others.append(each)
            elif item.conditions:
                others.append(each.only_if(item.conditions[-1].opposite))
        target.items = others
    target.items.append(item)


def _has_key(item: Item, key: Constant) -> bool:
    return isinstance(item.key, Constant) and item.key.value == key.value


def extend(tracer: Tracer, target: Items, value: Value, site: Site) -> None:
    """Add all that `value` holds to a collection."""
    added, conditions = contents(tracer, value), without(tracer.conditions, target.conditions)
    length = len(target.items) + len(added.items)
    is_too_long = length > _MAX_ITEMS or (length > _MAX_PLAIN_ITEMS and not is_tracked(added))
    tracer.steps += 0 if is_too_long else len(added.items)
    target.unread = (*target.unread, *added.unread, *[Unknown()] * is_too_long)[-_MAX_PLAIN_ITEMS:]
    for each in [] if is_too_long else list(added.items):
        key, item = each.key, each.value
        if not target.is_dict:
            key, item = None, key or item
        elif key is None:
            key, item = unpack(item, [nodes.Opaque(), nodes.Opaque()])
        put(target, Item(item, conditions + each.conditions, key))


def unpack(value: Value, targets: Sequence[nodes.Expr]) -> list[Value]:
    """Return the value of each target of `a, *b = value`."""
    if isinstance(value, Choice):
        rows = [(unpack(each.value, targets), each.conditions) for each in value.options]
        return [choice(Item(row[i], when) for row, when in rows) for i in range(len(targets))]
    if isinstance(value, Items) and not value.is_open and len(value.items) >= len(targets) - 1:
        parts = [each.key or each.value for each in value.items]
        for index, target in enumerate(targets):
            if isinstance(target, nodes.Starred):
                end = len(parts) - len(targets) + index + 1
                parts[index:end] = [Items(value.items[index:end])]
        if len(parts) == len(targets):
            return parts
    return [Unknown() for _ in targets]


def as_keywords(value: Value) -> dict[str | None, Value]:
    """Spread a `**mapping`."""
    found: dict[str | None, list[Item]] = {}
    for option in options_of(force(value)):
        mapping = option.value
        if isinstance(mapping, Constant):
            continue
        if not isinstance(mapping, Items) or mapping.is_open:
            found[None] = [Item(Unknown())]
        for each in mapping.items if isinstance(mapping, Items) else ():
            key = str(each.key.value) if isinstance(each.key, Constant) else None
            found.setdefault(key, []).append(Item(each.value, option.conditions + each.conditions))
    return {
        key: Choice(options) if any(each.conditions for each in options) else options[-1].value
        for key, options in found.items()
    }


def subscript(tracer: Tracer, value: Value, index: Value, site: Site) -> Value:
    if isinstance(value, Lazy) and not value.is_result:
        return Lazy(lambda: subscript(tracer, force(value), index, site), value.is_ready)
    if isinstance(value, External | Class):
        # A generic class with its type arguments.
        return value
    if isinstance(value, Unknown | Lazy | Constant):
        return _element_of(value)
    if isinstance(value, Member):
        if (table := members.table_in(tracer, value)) is None:
            return value
        value = table if isinstance(index, Constant) and isinstance(index.value, str) else value
    held = contents(tracer, value)
    if isinstance(index, Constant) and held.is_dict:
        found = [each for each in held.items if _has_key(each, index)]
        if len(found) == 1 and not (found[0].conditions or held.is_open):
            return found[0].value
        found += [each for each in held.items if not isinstance(each.key, Constant)]
        return choice([*found, Item(Unknown())])
    is_fixed = not (held.is_open or any(each.conditions for each in held.items))
    if isinstance(index, Constant) and isinstance(index.value, int) and is_fixed:
        return next((each.value for each in held.items[index.value :][:1]), Unknown())
    # An index may be a slice, so the result is one of the items or a list of some.
    some = some_of(tracer, held, site)
    others = [Item(Unknown())] if held.is_open else []
    return choice([*some.items, *([] if held.is_dict else [Item(some)]), *others])


def call_method(tracer: Tracer, target: Items, name: str, given: Arguments, site: Site) -> Value:
    """Run a method of a collection."""
    args, conditions = given.args, without(tracer.conditions, target.conditions)
    match name, args:
        case "values" | "keys" | "items" | "copy", _:
            return view(tracer, target, name)
        case "get" | "pop", [Constant() as key, *default] if target.is_dict:
            is_absent = not target.is_open and all(
                isinstance(each.key, Constant) and not _has_key(each, key) for each in target.items
            )
            missing = default[0] if default else Constant(None)
            result = missing if is_absent else subscript(tracer, target, key, site)
        case "get" | "pop", _:
            found = subscript(tracer, target, Unknown(), site)
            result = choice([Item(found), Item(args[1] if args[1:] else Constant(None))])
        case "setdefault", [Constant() as key, _] if any(_has_key(e, key) for e in target.items):
            return subscript(tracer, target, key, site)
        case "setdefault", [_, result]:
            pass
        case "union", [other]:
            made = view(tracer, target, "copy")
            extend(tracer, made, other, site)
            return made
        case _:
            result = Unknown()
    if tracer.is_unreachable or name in ("get", "index", "count", "sort", "reverse"):
        return result
    target.is_changed = True
    tracer.graph.events += any(map(is_tracked, given.values()))
    before = list(target.items) if target.given_to else []
    match name, args:
        case ("append" | "add" | "appendleft", [item]) | ("insert", [_, item]):
            target.items.append(Item(item, conditions))
        case "__setitem__" | "setdefault", [index, item] if target.is_dict:
            put(target, Item(item, conditions, index))
        case "__setitem__", [_, item]:
            target.items = [*some_of(tracer, target, site).items, Item(item, conditions)]
        case "extend" | "update", _:
            for each in args:
                extend(tracer, target, each, site)
            for keyword, item in given.keywords.items():
                put(target, Item(item, conditions, Constant(keyword) if keyword else Unknown()))
        case _:
            _remove(target, next(iter(args), Unknown()), Condition(site), bool(conditions))
    for holder, at in target.given_to:
        members.follow_change(tracer, holder, before, target.items, site, at)
    return result


def _remove(target: Items, which: Value, condition: Condition, is_conditional: bool) -> None:
    """Take an item out. If it cannot be told which, any item may be gone."""

    def is_meant(item: Item) -> bool:
        return item.value is which or (isinstance(which, Constant) and _has_key(item, which))

    is_known = any(map(is_meant, target.items)) or (target.is_dict and isinstance(which, Constant))
    target.items = [
        each.only_if(condition) if is_meant(each) or not is_known else each
        for each in target.items
        if is_conditional or not is_meant(each)
    ]


def view(tracer: Tracer, source: Items, kind: str) -> Items:
    """Return a collection's `values`, `keys`, `items` or `copy`."""
    found = []
    for value, conditions, key in source.items:
        if kind == "items":
            value = Items([Item(key or Unknown()), Item(value)])
        elif kind == "keys":
            value = key or Unknown()
        found.append(Item(value, conditions, key if kind == "copy" else None))
    return Items(found, tracer.conditions, source.is_dict and kind == "copy", source.unread)
