"""Converts records to JSON and back, for the cache.

A record is a NamedTuple or a frozen dataclass. Its fields may hold JSON scalars, bytes, complex
numbers, `...`, enum members, tuples, lists, frozensets, dicts and other records. Decoding builds
only the classes that the annotations of the requested record lead to.
"""

import json
from collections.abc import Callable
from enum import Enum
from functools import cache
from typing import Any, Protocol, TypeVar, get_args, get_type_hints

Record = TypeVar("Record")

_SCALARS = frozenset({str, int, float, bool, type(None)})
# Every other value is written as a list: the name of its class, then these constructors' arguments.
_BUILTINS: dict[str, Callable[..., object]] = {
    "tuple": lambda *items: items,
    "list": lambda *items: list(items),
    "frozenset": lambda *items: frozenset(items),
    "dict": lambda *items: dict(zip(items[::2], items[1::2], strict=True)),
    "bytes": bytes.fromhex,
    "complex": complex,
    "ellipsis": lambda: ...,
}


class RecordCache(Protocol):
    """Keeps one record for each class and name. A record is valid for one key."""

    def get(self, kind: type[Record], name: str, key: str) -> Record | None: ...

    def put(self, record: object, name: str, key: str) -> None: ...


def encode(record: object) -> bytes:
    """Serialize a record. Raises ValueError for an integer that is too long to write."""
    # Escaped, two lone surrogates in a row would come back as one character.
    text = json.dumps(_flatten(record), separators=(",", ":"), ensure_ascii=False)
    return text.encode(errors="surrogatepass")


def decode(kind: type[Record], data: bytes) -> Record:
    """Rebuild a record of class `kind` from what `encode` returned."""
    constructors = _constructors(kind.__mro__[0])

    def rebuild(items: list[Any]) -> Any:
        arguments = [rebuild(item) if type(item) is list else item for item in items[1:]]
        return constructors[items[0]](*arguments)

    record: Record = rebuild(json.loads(data))
    return record


def _flatten(value: Any) -> list[object]:
    kind = type(value)
    if isinstance(value, tuple | list | frozenset):
        items = list(value)
    elif hasattr(kind, "__dataclass_fields__"):
        items = [getattr(value, name) for name in kind.__dataclass_fields__]
    elif kind is dict:
        items = [item for pair in value.items() for item in pair]
    elif kind is bytes:
        items = [value.hex()]
    elif kind is complex:
        items = [value.real, value.imag]
    elif isinstance(value, Enum):
        items = [value.value]
    elif value is ...:
        items = []
    else:
        raise TypeError(f"{kind.__name__} is not a record")
    return [kind.__name__, *[item if type(item) in _SCALARS else _flatten(item) for item in items]]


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
    return lambda *values: kind(**dict(zip(names, values, strict=True)))
