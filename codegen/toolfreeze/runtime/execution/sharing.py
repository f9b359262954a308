"""Find the mutable objects that a call is given, which decide whom it takes turns with."""

from __future__ import annotations

from collections import deque
from contextlib import suppress
from enum import Enum
from functools import lru_cache, partial
from itertools import islice
from threading import Thread, get_ident, local
from types import BuiltinFunctionType, CodeType, FunctionType, MethodType, ModuleType
from typing import TYPE_CHECKING, Any
from weakref import ReferenceType

if TYPE_CHECKING:
    from collections.abc import Iterable

# The classes of these modules are values: two that are equal and print alike are the same.
VALUE_MODULES = frozenset(
    {"datetime", "decimal", "fractions", "ipaddress", "pathlib", "uuid", "zoneinfo"}
)
_IMMUTABLE = (str, int, float, complex, bytes, range, type(None), Enum, type, ModuleType)
# These exist to be shared. Two calls that talk through a queue must not wait for each other.
_SYNCHRONIZED_MODULES = frozenset(
    {"_queue", "_thread", "asyncio.locks", "asyncio.queues", "logging", "queue", "re", "threading"}
)
_CONTAINERS = (list, dict, set, bytearray, deque)
# Bounds on the search: the items read from one container, and the objects looked at in all.
_MAX_ITEMS = 200
_MAX_OBJECTS = 2000
# Bits of a class's `__flags__`. One from a `class` statement has only the first.
_HEAP_TYPE, _IMMUTABLE_TYPE = 1 << 9, 1 << 8


def mutable_objects(values: Iterable[object]) -> dict[int, object]:
    """Return the mutable objects among `values` and those that they hold directly, by id.

    One level down finds the session that two repositories share. Further down, most objects meet
    in some engine or registry, which is made to be shared.
    """
    found = _outermost(values)
    held = (each for holder in found.values() for each in _contents(holder))
    # A weak reference points back to an owner, as from a request's context to its server.
    return found | _outermost(each for each in held if type(each) is not ReferenceType)


def is_movable(values: Iterable[object]) -> bool:
    """Whether any thread may use `values`: they hold only scalars and plain Python objects."""
    queue = deque(values)
    for _ in range(_MAX_OBJECTS):
        if not queue:
            return True
        value: Any = queue.popleft()
        kind = type(value)
        # An object that notes its thread may check it.
        if issubclass(kind, Thread) or (kind is int and value == get_ident()):
            return False
        if _is_safe(kind):
            continue
        if not (kind in (*_CONTAINERS, tuple, frozenset) or _is_pure_python(kind)):
            return False
        if len(held := _contents(value)) >= _MAX_ITEMS:
            return False
        queue += held
    return False


def _is_pure_python(kind: type) -> bool:
    """Whether an instance is no more than its attributes: it has no C base, and is no proxy."""
    return all(
        cls.__flags__ & (_HEAP_TYPE | _IMMUTABLE_TYPE) == _HEAP_TYPE
        and vars(cls).keys().isdisjoint(("__new__", "__getattr__", "__getattribute__"))
        for cls in kind.__mro__[:-1]
    )


def _outermost(values: Iterable[object]) -> dict[int, object]:
    """Find the mutable objects, looking through immutable holders such as tuples and closures."""
    found: dict[int, object] = {}
    seen: dict[int, object] = {}
    queue = deque(islice(values, _MAX_OBJECTS))
    while queue:
        value = queue.popleft()
        if id(value) in seen or _is_safe(type(value)):
            continue
        seen[id(value)] = value
        if len(seen) < _MAX_OBJECTS and _is_frozen(value):
            queue += _contents(value)
        else:
            found[id(value)] = value
    return found


def _is_safe(kind: type) -> bool:
    module = str(kind.__module__)
    return kind is not local and (
        issubclass(kind, _IMMUTABLE)
        or module in _SYNCHRONIZED_MODULES
        or module.partition(".")[0] in VALUE_MODULES
    )


def _is_frozen(value: Any) -> bool:
    # Only the type is asked. A proxy would answer for some other object, or raise.
    kind = type(value)
    if issubclass(kind, tuple | frozenset):
        return len(value) <= _MAX_ITEMS
    if kind is FunctionType:
        return not _assigns_nonlocal(value.__code__)
    config = _class_attribute(kind, "model_config")
    return (
        kind in (MethodType, BuiltinFunctionType, partial)
        or getattr(_class_attribute(kind, "__dataclass_params__"), "frozen", False)
        or (isinstance(config, dict) and config.get("frozen", False))
    )


def _class_attribute(kind: type, name: str) -> object:
    return next((vars(cls)[name] for cls in kind.__mro__ if name in vars(cls)), None)


@lru_cache(maxsize=1024)
def _assigns_nonlocal(code: CodeType) -> bool:
    from dis import get_instructions

    return bool(code.co_freevars) and any(
        each.opname == "STORE_DEREF" and each.argval in code.co_freevars
        for each in get_instructions(code)
    )


def _contents(value: Any) -> list[object]:
    """List what an object holds, without running any of its own code."""
    kind = type(value)
    if kind is FunctionType:
        return _captured(value)
    if kind in (MethodType, BuiltinFunctionType):
        return [value.__self__]
    if kind is partial:
        return [value.func, *value.args, *value.keywords.values()]
    held: list[object] = []
    # Another thread may be changing the object.
    with suppress(RuntimeError):
        base: Any
        for base in (dict, list, tuple, set, frozenset, deque):
            if issubclass(kind, base):
                items = dict.values(value) if base is dict else base.__iter__(value)
                held += islice(items, _MAX_ITEMS)
        held += islice(_attributes(value), _MAX_ITEMS)
    return held


def _attributes(value: object) -> list[object]:
    found: list[object] = []
    for cls in type(value).__mro__:
        for name, slot in vars(cls).items() if "__slots__" in vars(cls) else ():
            # Pydantic keeps its own bookkeeping in slots.
            if type(slot).__name__ == "member_descriptor" and not name.startswith("__"):
                with suppress(AttributeError):
                    found.append(slot.__get__(value))
    with suppress(Exception):
        attributes = object.__getattribute__(value, "__dict__")
        # A SQLAlchemy row loads its attributes through a session, which it does not hold itself.
        if state := attributes.get("_sa_instance_state"):
            found.append(state.session)
        found += attributes.values()
    return found


def _captured(function: FunctionType) -> list[object]:
    cells = function.__closure__ or ()
    # Functions that assign to one variable share the variable itself.
    held: list[object] = list(cells) if _assigns_nonlocal(function.__code__) else []
    for cell in cells:
        with suppress(ValueError):
            held.append(cell.cell_contents)
    return held
