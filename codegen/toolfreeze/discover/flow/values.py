"""The abstract values that stand for data, for what is not known, and for one of several values."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple, Self, dataclass_transform

from ... import frameworks
from ...frameworks.interface import Framework
from ...source import nodes
from ...source.project_index import Steps
from .conditions import Condition, Conditions, joined
from .records import Argument, Site

_MAX_OPTIONS = 24
_MAX_NESTING = 4
# Where a value is kept: a module, and the steps from that to a global or to a part of one.
Place = tuple[str, Steps]


@dataclass_transform(eq_default=False, field_specifiers=(field,))
@dataclass(eq=False)
class Value:
    """Each kind of value is a dataclass that is equal only to itself."""

    # The expression or the definition that it comes from.
    origin: Site | None = field(default=None, kw_only=True)
    places: tuple[Place, ...] = field(default=(), kw_only=True)

    def __init_subclass__(cls) -> None:
        dataclass(eq=False, repr=False)(cls)

    def placed(self, origin: Site | None) -> Self:
        """Return a copy with another origin. `dataclasses.replace` is several times slower."""
        made = object.__new__(type(self))
        vars(made).update(vars(self), origin=origin)
        return made

    def force(self) -> Value:
        """Work the value out, if that has been put off."""
        return self

    def options(self) -> list[Item]:
        """Return each value that it may be."""
        return [Item(self)]

    def base(self) -> Value:
        """Return the framework's part of an instance, or else the value itself."""
        return self

    def identity(self) -> object:
        """Return something that is equal for it and for a copy that was made on another path."""
        return self

    def split(self) -> tuple[Value, list[str]]:
        """Split `a.b.c` into the value of `a` and the names after it."""
        return self, []

    def maker(self) -> str:
        """Return the dotted name in another package that it comes from, if that is known."""
        return ""

    def truth(self) -> bool | None:
        """Tell whether it is true, or return None if that is decided at run time."""
        return None if isinstance(self, (Unknown, Member, External, Lazy)) else True

    def strings(self) -> frozenset[str] | None:
        """Return the string that it is, or the strings or keys that it holds, if all are known."""
        return None

    def is_framework_object(self) -> bool:
        """Tell whether it is, or holds, a server, an agent, a toolset or a tool."""
        return False

    def is_tracked(self) -> bool:
        """Tell whether it may come to matter: a framework's object, or a possible tool."""
        return self.is_framework_object()

    def as_argument(self, fallback: Site) -> Argument:
        """Describe it so that the stage which evaluates constants can read it."""
        literal = None if isinstance(self, Prose) else _literal(self, 0)
        is_stale = self.origin is None or (isinstance(self, Items) and self.is_changed)
        return Argument(self.origin or fallback, literal or (nodes.Opaque() if is_stale else None))


class Unknown(Value):
    """Is known only at run time. It may be `made_by` a call, which `wraps` its first argument."""

    made_by: str = ""
    wraps: Value | None = None

    def identity(self) -> object:
        return (self.made_by, self.wraps) if type(self) is Unknown else self

    def maker(self) -> str:
        return self.made_by


class Model(Unknown):
    """An instance of one of MCP's data classes, such as `ToolAnnotations`, which is never false."""

    def truth(self) -> bool:
        return True


class Known(Value):
    """A string, a number, a flag or None."""

    value: str | int | float | bool | None

    def truth(self) -> bool:
        return isinstance(self, Prose) or bool(self.value)

    def strings(self) -> frozenset[str]:
        return frozenset([self.value] if isinstance(self.value, str) else [])


class Prose(Known):
    """A string of several words. Until its value is read, an edit to it can change no finding."""

    def __init__(self, text: str, origin: Site, read: set[int]) -> None:
        self.origin, self._text, self._start, self._read = origin, text, origin.start, read

    def __getattr__(self, name: str) -> str:
        if name != "value":
            raise AttributeError(name)
        self._read.add(self._start)
        return self._text


class External(Value):
    """A name in another package."""

    dotted: str

    @property
    def name(self) -> str:
        return self.dotted.rpartition(".")[2]

    @property
    def framework(self) -> Framework | None:
        return frameworks.owner(self.dotted)

    def maker(self) -> str:
        return self.dotted


class Lazy(Value):
    """Another module's name or a call's result, which is not read until it matters."""

    compute: Callable[[], Value]
    is_ready: Callable[[], bool]
    is_result: bool = False

    def force(self) -> Value:
        value = self.compute()
        is_unplaced = isinstance(value, (Unknown, External)) and value.origin is None
        return value.placed(self.origin) if is_unplaced else value


class Member(Value):
    """An attribute that the project does not define, such as a framework's method."""

    owner: Value
    name: str

    def split(self) -> tuple[Value, list[str]]:
        root, path = self.owner.split()
        return root, [*path, self.name]

    def maker(self) -> str:
        return self.owner.maker()


class Item(NamedTuple):
    """A value that is there under `conditions`. In a dict it has a key."""

    value: Value
    conditions: Conditions = ()
    key: Value | None = None

    def only_if(self, *conditions: Condition) -> Item:
        return Item(self.value, joined(self.conditions, conditions), self.key)

    def has_key(self, key: Known) -> bool:
        return isinstance(self.key, Known) and self.key.value == key.value


class _Several(Value):
    items: list[Item]

    def is_framework_object(self) -> bool:
        return any(each.is_framework_object() for each in leaves(self))

    def is_tracked(self) -> bool:
        return any(each.is_tracked() for each in leaves(self))


class Choice(_Several):
    """One of several values."""

    def options(self) -> list[Item]:
        return self.items

    def identity(self) -> object:
        return frozenset(each.value.identity() for each in self.items)

    def truth(self) -> bool | None:
        answers = {each.value.truth() for each in self.items}
        return answers.pop() if len(answers) == 1 else None


class Items(_Several):
    """A list, tuple, set or dict. It also holds what is in `unread`, which cannot be listed."""

    conditions: Conditions = ()
    is_dict: bool = False
    unread: tuple[Value, ...] = ()
    is_changed: bool = False
    # Each is told of a change and the items before it. A framework may keep a list, and no copy.
    watchers: list[Callable[[list[Item], Site], None]] = field(default_factory=list)

    def truth(self) -> bool | None:
        if any(not each.conditions for each in self.items):
            return True
        return None if self.items or self.unread else False

    def strings(self) -> frozenset[str] | None:
        parts = [each.key or each.value for each in self.items]
        found = [str(each.value) for each in parts if isinstance(each, Known)]
        return frozenset(found) if len(found) == len(parts) and not self.unread else None

    def is_fixed(self) -> bool:
        """Tell whether it has the same items on every run."""
        return not (self.unread or any(each.conditions for each in self.items))

    def put(self, item: Item) -> None:
        """Add an item. In a dict it replaces any with the same key, where it is present."""
        if isinstance(key := item.key, Known):
            absent = [each.opposite for each in item.conditions[-1:]]
            kept = (each for each in self.items if absent or not each.has_key(key))
            self.items = [each.only_if(*absent) if each.has_key(key) else each for each in kept]
        self.items.append(item)


def choice(options: Iterable[Item]) -> Value:
    """Merge the values that one expression may have."""
    flat = [
        Item(inner.value, joined(outer.conditions, inner.conditions))
        for outer in options
        for inner in outer.value.options()
    ]
    if flat and all(_is_same(flat[0].value, each.value) for each in flat):
        return flat[0].value
    kept = [each for each in flat if not isinstance(each.value, (Unknown, Known))]
    if len(kept) > _MAX_OPTIONS:
        kept = [each for each in distinct(kept) if each.value.is_tracked()] or [Item(Unknown())]
    plain = [each for each in flat if isinstance(each.value, (Unknown, Known))]
    return Choice(kept + plain[:_MAX_OPTIONS]) if kept else Unknown()


def distinct(items: list[Item]) -> list[Item]:
    """Keep one of the optional items that are copies of each other, if there are many items."""
    if len(items) <= _MAX_OPTIONS:
        return items
    keyed = ((e.value.identity() if e.conditions else i, e) for i, e in enumerate(items))
    return list(dict(keyed).values())


def _is_same(one: Value, other: Value) -> bool:
    if isinstance(one, Known) and isinstance(other, Known):
        return repr(one.value) == repr(other.value)
    return one is other or (type(one) is type(other) is External and one.maker() == other.maker())


def leaves(*values: Value) -> Iterator[Value]:
    """Yield the values inside any collections and choices. Each of those is opened once."""
    seen: set[Value] = set()
    waiting = list(reversed(values))
    while waiting:
        if not isinstance(current := waiting.pop(), _Several):
            yield current
        elif current not in seen:
            seen.add(current)
            waiting += [each.value for each in reversed(current.items)]


def parts_of(value: Value) -> list[Value]:
    """Return the leaves of a value, and an unknown one if it may hold more."""
    is_open = any(isinstance(e.value, Items) and e.value.unread for e in value.options())
    return [*leaves(value), *[Unknown()] * is_open]


def _literal(value: Value | None, depth: int) -> nodes.Expr | None:
    if isinstance(value, Known):
        return nodes.Constant(value.value)
    if not (isinstance(value, Items) and value.is_fixed()) or depth > _MAX_NESTING:
        return None
    pairs = []
    for each in value.items:
        key, inner = _literal(each.key, depth), _literal(each.value, depth + 1)
        if inner is None or (value.is_dict and key is None):
            return None
        pairs.append(nodes.DictItem(key, inner))
    return nodes.Dict(tuple(pairs)) if value.is_dict else nodes.List(tuple(e.value for e in pairs))
