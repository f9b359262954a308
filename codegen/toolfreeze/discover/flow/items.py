"""Operations on lists, tuples, sets and dicts."""

from collections.abc import Sequence

from ...source import nodes
from ...source.project_index import VALUE
from . import constants, members
from .conditions import Condition, without
from .frames import ByKeyword, Frame, Invocation
from .holders import HeldTool
from .objects import Class
from .values import (
    Choice,
    External,
    Item,
    Items,
    Known,
    Lazy,
    Member,
    Unknown,
    Value,
    choice,
    distinct,
)

# A longer collection is not gone through item by item, unless it may hold tools.
_MAX_PLAIN_ITEMS = 200
_MAX_ITEMS = 20_000
# Past this many steps, the same goes for a short one, in code that names no framework.
_PATIENT_STEPS = 10_000


def contents(frame: Frame, value: Value) -> Items:
    """Return what a value holds, as one collection whichever of its options it turns out to be."""
    if isinstance(value := value.force(), Items):
        return value
    made = Items([], frame.tracer.conditions)
    for option, conditions, _ in value.options():
        # It is a list in some frameworks and a dict in others, so a loop must get the tools.
        table = members.table_in(inner := option.force())
        if isinstance(inner := view(frame, table, "values") if table else inner, Items):
            made.items += [e._replace(conditions=conditions + e.conditions) for e in inner.items]
            made.is_dict |= inner.is_dict
            made.unread += inner.unread
        elif not (isinstance(inner, Known) and inner.value is None):
            made.unread += (inner,)
    return made


def _element_of(value: Value) -> Value:
    if isinstance(value, Member) and isinstance(value.split()[0], HeldTool):
        return value
    return Unknown(value.made_by if isinstance(value, Unknown) else "")


def iterate(frame: Frame, value: Value, at: nodes.Node) -> list[Item]:
    """Return what a loop over a value gets. An unknown item stands for all that are not known."""
    # A call that has waited is made only for code that may do something with tools.
    is_skipped = isinstance(value, Lazy) and value.is_result and not frame.tracer.is_near_tools()
    held = contents(frame, Unknown() if is_skipped else value)
    other = [Item(_element_of(value), (Condition(frame.site(at)),))]
    is_hurried = frame.tracer.steps > _PATIENT_STEPS and not frame.tracer.is_near_tools()
    if len(held.items) > (1 if is_hurried else _MAX_PLAIN_ITEMS) and not held.is_tracked():
        return other
    found = [Item(e.key or e.value, e.conditions) for e in held.items] + other * bool(held.unread)
    # One pass does for all the optional items of which nothing is known.
    blank = [each for each in found if each.conditions and _is_blank(each.value)][1:]
    return distinct([each for each in found if each not in blank])


def _is_blank(value: Value) -> bool:
    return type(value) is Unknown and not (value.made_by or value.wraps)


def some_of(frame: Frame, value: Value, at: nodes.Node) -> Items:
    """Return a copy of a collection from which any item may be missing."""
    held = contents(frame, value)
    kept = [each.only_if(Condition(frame.site(at))) for each in held.items]
    return Items(kept, frame.tracer.conditions, held.is_dict, held.unread)


def view(frame: Frame, source: Items, kind: str) -> Items:
    """Return a collection's `values`, `keys`, `items` or `copy`."""
    found = []
    for value, conditions, key in source.items:
        if kind == "items":
            value = Items([Item(key or Unknown()), Item(value)])
        elif kind == "keys":
            value = key or Unknown()
        found.append(Item(value, conditions, key if kind == "copy" else None))
    return Items(found, frame.tracer.conditions, source.is_dict and kind == "copy", source.unread)


def extend(frame: Frame, target: Items, value: Value) -> None:
    """Add all that `value` holds to a collection."""
    added, conditions = contents(frame, value), without(frame.tracer.conditions, target.conditions)
    length = len(target.items) + len(added.items)
    if length > _MAX_ITEMS or (length > _MAX_PLAIN_ITEMS and not added.is_tracked()):
        added = Items([], unread=(*added.unread, Unknown()))
    frame.tracer.step(len(added.items))
    target.unread = (*target.unread, *added.unread)[-_MAX_PLAIN_ITEMS:]
    for item, own, key in list(added.items):
        if not target.is_dict:
            key, item = None, key or item
        elif key is None:
            key, item = unpack(item, [nodes.Opaque(), nodes.Opaque()])
        target.put(Item(item, conditions + own, key))


def update(target: Items, call: Invocation) -> Items:
    """Add a call's arguments to a collection, as `dict.update` does."""
    for each in call.args:
        extend(call.frame, target, each)
    conditions = without(call.tracer.conditions, target.conditions)
    for key, value in call.keywords.items() if target.is_dict else ():
        target.put(Item(value, conditions, Known(key) if key else Unknown()))
    return target


def unpack(value: Value, targets: Sequence[nodes.Expr]) -> list[Value]:
    """Return the value of each target of `a, *b = value`."""
    if isinstance(value, Choice):
        rows = [(unpack(each.value, targets), each.conditions) for each in value.items]
        return [choice(Item(row[i], when) for row, when in rows) for i in range(len(targets))]
    if isinstance(value, Items) and not value.unread and len(value.items) >= len(targets) - 1:
        parts = [each.key or each.value for each in value.items]
        for index in (i for i, each in enumerate(targets) if isinstance(each, nodes.Starred)):
            end = len(parts) - len(targets) + index + 1
            parts[index:end] = [Items(value.items[index:end])]
        if len(parts) == len(targets):
            return parts
    return [_element_of(value) if isinstance(value, Member) else Unknown() for _ in targets]


def as_keywords(value: Value) -> ByKeyword:
    """Spread a `**mapping`."""
    found: dict[str | None, list[Item]] = {}
    for mapping, conditions, _ in value.force().options():
        if mapping.unread if isinstance(mapping, Items) else not isinstance(mapping, Known):
            found[None] = [Item(Unknown())]
        for each in mapping.items if isinstance(mapping, Items) else ():
            key = str(each.key.value) if isinstance(each.key, Known) else None
            found.setdefault(key, []).append(Item(each.value, conditions + each.conditions))
    return {
        key: Choice(options) if any(each.conditions for each in options) else options[-1].value
        for key, options in found.items()
    }


def subscript(frame: Frame, value: Value, index: Value, at: nodes.Node) -> Value:
    if isinstance(value, Unknown | Lazy | Known):
        return _element_of(value)
    if value.maker() == "sys.modules" and isinstance(index, Known):
        return frame.tracer.import_module(str(index.value))
    table = members.table_in(value)
    if isinstance(value, External | Class | Member) and not table:
        # A generic class with its type arguments, or a part of something that is not known.
        return value
    held = table if table and isinstance(index, Known) and index.strings() else None
    held = held or contents(frame, value)
    if isinstance(index, Known) and held.is_dict:
        found = [each for each in held.items if each.has_key(index)]
        if len(found) == 1 and not (found[0].conditions or held.unread):
            key = index.value if isinstance(index.value, str) else ""
            return constants.part_of(held, VALUE + key, found[0].value)
        found += [each for each in held.items if not isinstance(each.key, Known)]
        return choice([*found, Item(Unknown())])
    if isinstance(index, Known) and isinstance(index.value, int) and held.is_fixed():
        return choice(held.items[index.value :][:1])
    # An index may be a slice, so the result is one of the items or a list of some.
    some = some_of(frame, held, at)
    others = [Item(some)] * (not held.is_dict) + [Item(Unknown())] * bool(held.unread)
    return choice(some.items + others)


def call_method(target: Items, name: str, call: Invocation) -> Value:
    """Run a method of a collection."""
    frame = call.frame
    result: Value = Unknown()
    match name, call.args:
        case "values" | "keys" | "items" | "copy", _:
            return view(frame, target, name)
        case "union", others:
            return update(Items([], call.tracer.conditions), call.given(target, *others))
        case "get" | "pop", [Known() as key, *rest] if target.is_dict:
            may_have = target.strings() is None or any(each.has_key(key) for each in target.items)
            default = rest[0] if rest else Known(None)
            result = subscript(frame, target, key, call.node) if may_have else default
        case "get" | "pop", args:
            found = subscript(frame, target, Unknown(), call.node)
            result = choice([Item(found), Item(args[1] if args[1:] else Known(None))])
        case "setdefault", [index, result]:
            if isinstance(index, Known) and any(each.has_key(index) for each in target.items):
                return subscript(frame, target, index, call.node)
    if not (call.tracer.is_unreachable or name in ("get", "index", "count", "sort", "reverse")):
        before, target.is_changed = list(target.items) if target.watchers else [], True
        _change(target, name, call)
        for each in target.watchers:
            each(before, call.site)
    return result


def _change(target: Items, name: str, call: Invocation) -> None:
    conditions = without(call.tracer.conditions, target.conditions)
    match name, call.args:
        case ("append" | "add" | "appendleft", [item]) | ("insert", [_, item]):
            target.put(Item(item, conditions))
        case "__setitem__" | "setdefault", [index, item] if target.is_dict:
            target.put(Item(item, conditions, index))
        case "__setitem__", [_, item]:
            target.items = [*some_of(call.frame, target, call.node).items, Item(item, conditions)]
        case "extend" | "update", _:
            update(target, call)
        case _:
            # It takes an item out. If it cannot be told which, any item may be gone.
            which = call.first()
            key = which if isinstance(which, Known) else None
            meant = [e for e in target.items if e.value is which or (key and e.has_key(key))]
            is_known = meant or (target.is_dict and key)
            target.items = [
                each.only_if(Condition(call.site)) if each in meant or not is_known else each
                for each in target.items
                if conditions or each not in meant
            ]
