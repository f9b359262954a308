"""Converts records to bytes and back, for the cache.

A record is a NamedTuple or a dataclass. Its fields may hold numbers, text, bytes, None, `...`,
enum members, tuples, lists, frozensets, dicts and other records. Decoding builds only the
classes that the annotations of the requested record lead to.
"""

import marshal
from collections.abc import Callable, Iterable
from enum import Enum
from functools import cache
from itertools import chain
from operator import attrgetter
from typing import Any, Protocol, TypeVar, get_args, get_type_hints

Record = TypeVar("Record")

_SCALARS = frozenset({str, int, float, bool, type(None), bytes, complex, type(...)})
# Every other value is written as a list: the name of its class, then these constructors' arguments.
_BUILTINS: dict[str, Callable[..., object]] = {
    "tuple": lambda *items: items,
    "list": lambda *items: list(items),
    "frozenset": lambda *items: frozenset(items),
    "dict": lambda *items: dict(zip(items[::2], items[1::2], strict=True)),
}


class RecordCache(Protocol):
    """Keeps one record for each class and name. A record is valid for one key."""

    def get(self, kind: type[Record], name: str, key: str) -> Record | None: ...

    def put(self, record: object, name: str, key: str) -> None: ...


def encode(record: object) -> bytes:
    """Serialize a record. Raises ValueError for one that is nested too deeply."""
    return marshal.dumps(_flatten(record))


def decode(kind: type[Record], data: bytes) -> Record:
    """Rebuild a record of class `kind` from what `encode` returned."""
    constructors = _constructors(kind.__mro__[0])

    def rebuild(items: list[Any]) -> Any:
        for index, item in enumerate(items):
            if type(item) is list:
                items[index] = rebuild(item)
        return constructors[items.pop(0)](*items)

    record: Record = rebuild(marshal.loads(data))
    return record


def _flatten(value: Any) -> list[object]:
    name, items_of = _writer(type(value))  # type: ignore[arg-type]
    made: list[object] = [name]
    for item in items_of(value):
        made.append(item if type(item) in _SCALARS else _flatten(item))
    return made


@cache
def _writer(kind: type) -> tuple[str, Callable[[Any], Iterable[object]]]:
    """Return a class's name, and the function that gives the arguments of its constructor."""
    name = kind.__name__
    if issubclass(kind, tuple | list | frozenset):
        return name, iter
    if names := getattr(kind, "__dataclass_fields__", None):
        read = attrgetter(*names)
        return name, read if len(names) > 1 else lambda value: [read(value)]
    if issubclass(kind, Enum):
        return name, lambda member: [member.value]
    if kind is not dict:
        raise TypeError(f"{name} is not a record")
    return name, lambda mapping: chain.from_iterable(mapping.items())


@cache
def _constructors(root: type) -> dict[str, Callable[..., object]]:
    """Find the record and enum classes that `root` can hold, by name."""
    found = dict(_BUILTINS)
    seen: set[type] = set()
    hints: list[Any] = [root]
    while hints:
        hint = hints.pop()
        hints += get_args(hint)
        if not isinstance(hint, type) or hint in seen:
            continue
        seen.add(hint)
        if issubclass(hint, Enum):
            found[hint.__name__] = hint
        elif hasattr(hint, "__match_args__"):
            found[hint.__name__] = hint if issubclass(hint, tuple) else _by_keyword(hint)
            hints += get_type_hints(hint).values()
    return found


def _by_keyword(kind: Any) -> Callable[..., object]:
    """Make a positional constructor for a dataclass, which may have keyword-only fields."""
    names = tuple(kind.__dataclass_fields__)
    if names[:2] == ("start", "end") and names[2:] == kind.__match_args__:
        # A syntax node. Most records are, and building keywords for each would double the time.
        return lambda start, end, *values: kind(*values, start=start, end=end)
    return lambda *values: kind(**dict(zip(names, values, strict=True)))
