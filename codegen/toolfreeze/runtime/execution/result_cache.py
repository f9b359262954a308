"""Cache the results of cacheable tools."""

from collections import OrderedDict
from collections.abc import Hashable
from copy import deepcopy
from dataclasses import is_dataclass
from math import inf
from threading import Lock
from time import monotonic
from typing import Any

from ..bound_tool import BoundTool

MAX_ENTRIES = 1024
MISS = object()
# The classes of these modules are values: two that are equal and print alike are the same.
_VALUE_MODULES = frozenset(
    {
        "datetime",
        "decimal",
        "fractions",
        "ipaddress",
        "pathlib",
        "pydantic",
        "pydantic_core",
        "uuid",
    }
)

# Shared by every Toolset, so that one bound afresh for each request still finds its results.
_entries: OrderedDict[Hashable, tuple[float, Any]] = OrderedDict()
_lock = Lock()


def key(tool: BoundTool, validated: object) -> Hashable | None:
    """Build a call's cache key, or return None if its inputs cannot be compared."""
    try:
        return tool.part.table, tool.own_name, _snapshot(validated), _snapshot(tool.bindings)
    except RecursionError:
        return None


def get(key: Hashable) -> Any:
    """A copy of the result under `key`, or MISS."""
    with _lock:
        expiry, value = _entries.get(key, (-inf, None))
        if expiry <= monotonic():
            _entries.pop(key, None)
            return MISS
        _entries.move_to_end(key)
    return deepcopy(value)


def put(key: Hashable, value: object, ttl: float | None) -> None:
    """Store a copy of `value`, so that no caller can change what the next one gets."""
    try:
        kept = deepcopy(value)
    except Exception:
        return  # A lock or an open file, say: it cannot be handed out twice.
    with _lock:
        _entries[key] = inf if ttl is None else monotonic() + ttl, kept
        if len(_entries) > MAX_ENTRIES:
            _entries.popitem(last=False)


class _Identity:
    """Compares an object by identity. It holds the object, so that its id is not reused."""

    __slots__ = ("value",)

    def __init__(self, value: object) -> None:
        self.value = value

    def __hash__(self) -> int:
        return id(self.value)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Identity) and other.value is self.value


def _snapshot(value: Any) -> Hashable:
    """Make a hashable copy of data, with types so that 1 is not True. Others go by identity."""
    kind: Any = type(value)
    if value is None or kind in (str, int, bool, bytes):
        return kind, value
    if kind in (float, complex, bytearray):
        return kind, repr(value)
    if isinstance(value, dict):
        state: Any = [*value.items()]
    elif isinstance(value, list | tuple):
        state = value
    elif kind in (set, frozenset):
        return kind, frozenset(map(_snapshot, value))
    elif is_dataclass(value) and not isinstance(value, type):
        state = ()
    elif hasattr(kind, "__pydantic_fields_set__"):
        return kind, _snapshot(value.__getstate__())
    elif kind.__module__.partition(".")[0] in _VALUE_MODULES and isinstance(value, Hashable):
        return kind, value, repr(value)
    else:
        return _Identity(value)
    # All that is in `__dict__` or in slots: a subclass may have more than its items or fields.
    attributes = None if kind in (dict, list, tuple) else object.__getstate__(value)
    return kind, _snapshot(attributes), *map(_snapshot, state)
