"""Build the key under which a call's result is cached."""

from __future__ import annotations

import sys
import threading
import weakref
from collections.abc import Callable, Hashable
from contextvars import ContextVar, copy_context
from dataclasses import is_dataclass
from enum import Enum
from functools import lru_cache
from itertools import count
from types import BuiltinFunctionType, FunctionType, ModuleType
from typing import Any

from .overlap import VALUE_MODULES

_VALUE_MODULES = VALUE_MODULES | {"pydantic", "pydantic_core"}
# A lock, a logger or a pattern says nothing of who is calling.
_STATELESS_MODULES = ("_thread", "asyncio.locks", "logging", "re", "threading")
_MAX_VALUES = 100_000
# Bits of a class's `__flags__`. One from a `class` statement has only the first.
_HEAP_TYPE, _IMMUTABLE_TYPE = 1 << 9, 1 << 8
# The context variables that are known not to say who is calling: ours, decimal's, anyio's and
# OpenTelemetry's.
_IMPERSONAL = frozenset(
    {"toolfreeze_turns", "decimal_context", "current_async_library_cvar", "current_context"}
    # The dependencies that a FastMCP server shares among all its clients.
    | {"shared_lock", "shared_resolved", "shared_stack"}
)
# These keep the current request in context variables. `cache_scope` stands in for it.
_SERVERS = ("mcp", "fastmcp", "starlette")


class NoKeyError(Exception):
    """An input may hold state that cannot be read, so a result for it is not cached."""


class Identity:
    """Compares an object by identity, without keeping it alive. Once it is gone, nothing is equal.

    Raises:
        NoKeyError: If the object cannot be referred to weakly.
    """

    __slots__ = ("_hash", "_reference")

    def __init__(self, value: object, on_death: Callable[[Any], object]) -> None:
        self._hash = id(value)
        try:
            self._reference = weakref.ref(value, on_death)
        except TypeError:
            raise NoKeyError from None

    def __hash__(self) -> int:
        return self._hash

    def __eq__(self, other: object) -> bool:
        value = self._reference()
        return isinstance(other, Identity) and value is not None and value is other._reference()


def hashable_copy(value: Any, on_death: Callable[[Any], object]) -> Hashable:
    """Make a hashable copy of all that `value` holds, with types so that 1 is not True.

    An object that is not plain data counts by identity too. `on_death` is called when it goes.
    """
    seen: dict[int, object] = {}
    steps = count()

    def copy(value: Any) -> Hashable:
        kind: Any = type(value)
        if next(steps) > _MAX_VALUES:
            raise NoKeyError
        if value is None or kind in (str, int, bool, bytes) or issubclass(kind, Enum):
            return kind, value
        if kind in (float, complex, bytearray):
            return kind, repr(value)
        if kind in (set, frozenset):
            return kind, frozenset(map(copy, value))
        if hasattr(kind, "__pydantic_fields_set__"):
            return kind, copy(value.__getstate__())
        if kind.__module__.partition(".")[0] in _VALUE_MODULES and issubclass(kind, Hashable):
            return kind, value, repr(value)
        if _is_proxy(kind):
            raise NoKeyError
        if issubclass(kind, dict):
            state: Any = [*value.items()]
        elif issubclass(kind, list | tuple):
            state = value
        elif issubclass(kind, str | int | bytes):
            state = value.__getnewargs__()
        elif is_dataclass(kind):
            state = ()
        elif kind.__name__ == "method":
            # Each lookup of a method makes a new object.
            return kind, copy(value.__self__), copy(value.__func__)
        else:
            is_new = id(value) not in seen
            seen[id(value)] = value
            return Identity(value, on_death), copy(_state(value) if is_new else None)
        # All that is in `__dict__` or in slots: a subclass may have more than its items or fields.
        attributes = None if kind in (dict, list, tuple) else object.__getstate__(value)
        return kind, copy(attributes), *map(copy, state)

    return copy(value)


def context(*, is_scoped: bool) -> dict[int, object]:
    """Return the context variables by which a tool may know its user, by the id of each."""
    found = {
        id(variable): value
        for variable, value in copy_context().items()
        if variable.name not in _IMPERSONAL
        and not (is_scoped and _is_of_server(variable.name, value))
    }
    return dict(sorted(found.items()))


def thread_locals(packages: set[str]) -> list[object]:
    """Return what this thread keeps in the thread-locals that are globals of `packages`."""
    return [vars(each) for each in _find_thread_locals(frozenset(packages), len(sys.modules))]


@lru_cache(maxsize=64)
def _find_thread_locals(packages: frozenset[str], module_count: int) -> list[threading.local]:
    """`module_count` has the search made again after an import."""
    return [
        value
        for name, module in sys.modules.copy().items()
        if name.partition(".")[0] in packages
        for value in getattr(module, "__dict__", {}).copy().values()
        if issubclass(type(value), threading.local)
    ]


def _is_of_server(name: str, value: Any) -> bool:
    kind = type(value() if type(value) is weakref.ref else value)
    return name.startswith("fastmcp_") or str(kind.__module__).partition(".")[0] in _SERVERS


def _state(value: Any) -> object:
    """Return what an object holds. Raises NoKeyError if some of that is hidden in C."""
    kind = type(value)
    if kind is FunctionType:
        return [cell.cell_contents for cell in value.__closure__ or ()]
    if kind is BuiltinFunctionType:
        return value.__self__
    if issubclass(kind, type | ModuleType) or kind.__module__ in _STATELESS_MODULES:
        return None
    if any(
        cls.__flags__ & (_HEAP_TYPE | _IMMUTABLE_TYPE) != _HEAP_TYPE for cls in kind.__mro__[:-1]
    ):
        raise NoKeyError
    return object.__getstate__(value)


def definition(source: object, on_death: Callable[[Any], object]) -> Hashable:
    """Identify what `module:qualname` holds now, so that a test's fake has results of its own."""
    if not isinstance(source, str):
        return None
    module, _, qualname = source.partition(":")
    found: object = sys.modules.get(module)
    for name in qualname.split("."):
        # Attribute access would make a new object of a method each time.
        found = getattr(found, "__dict__", {}).get(name)
    try:
        return Identity(found, on_death)
    except NoKeyError:
        return None


def _is_proxy(kind: type) -> bool:
    """Whether one object of this class may stand for another value in each request."""
    forwarding = ("__getattr__", "__getattribute__", "__class__")
    return issubclass(kind, threading.local | ContextVar | weakref.ProxyType) or any(
        # A class written in C lists these as descriptors, whether or not it forwards.
        name in vars(cls) and not type(vars(cls)[name]).__name__.endswith("_descriptor")
        for cls in kind.__mro__
        for name in forwarding
    )
