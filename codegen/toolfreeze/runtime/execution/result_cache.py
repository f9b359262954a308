"""Cache the results of cacheable tools, and run identical calls in progress once."""

import gc
import os
import sys
import threading
import weakref
from collections import OrderedDict
from collections.abc import Callable, Hashable
from concurrent.futures import Future
from contextvars import ContextVar, copy_context
from copy import deepcopy
from dataclasses import is_dataclass
from enum import Enum
from functools import lru_cache
from itertools import count
from math import inf
from time import monotonic
from types import BuiltinFunctionType, FunctionType, ModuleType
from typing import Any, NamedTuple

from ..results.objects import is_failure
from .driver import Driver
from .job import Batch, Job
from .masking import own_packages
from .overlap import VALUE_MODULES
from .turns import signal

MAX_ENTRIES = 1024
MAX_BYTES = 64 * 1024 * 1024
_MISS = object()
# A copy shares these with the rest of the program.
_NOT_COPIED = (type, ModuleType, FunctionType, BuiltinFunctionType)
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


class _Entry(NamedTuple):
    value: Any
    size: int
    expiry: float
    # It becomes non-empty when an object in the key is collected.
    deaths: list[object]


class _Running(NamedTuple):
    """A call in progress. `ended` gives its error, or None."""

    batch: Batch
    thread: int
    ended: Future[Exception | None]


class _ResultCache:
    """The results used last, within a count and a size."""

    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        """Start empty. After a fork, the lock and the calls in progress belong to lost threads."""
        self.lock = threading.RLock()
        self.running: dict[Hashable, _Running] = {}
        self.entries: OrderedDict[Hashable, _Entry] = OrderedDict()
        self.size = 0
        self.next_sweep = inf

    def get(self, key: Hashable) -> Any:
        """Return the cache's own copy of a result, or _MISS. The caller holds the lock."""
        now = monotonic()
        if self.next_sweep <= now:
            self._sweep(now)
        if key not in self.entries:
            return _MISS
        self.entries.move_to_end(key)
        return self.entries[key].value

    def put(self, key: Hashable, value: object, ttl: float | None, deaths: list[object]) -> None:
        """Store a copy of `value`, so that no caller can change what the next one gets."""
        try:
            kept = deepcopy(value)
        except Exception:
            return  # A lock or an open file, say: it cannot be handed out twice.
        size = _size((key, kept))
        expiry = inf if ttl is None else monotonic() + ttl
        with self.lock:
            if size > MAX_BYTES or key in self.entries:
                return
            self.entries[key] = _Entry(kept, size, expiry, deaths)
            self.size += size
            self.next_sweep = min(self.next_sweep, expiry)
            while len(self.entries) > MAX_ENTRIES or self.size > MAX_BYTES:
                self.size -= self.entries.popitem(last=False)[1].size

    def _sweep(self, now: float) -> None:
        self.next_sweep = inf
        for key, entry in list(self.entries.items()):
            if entry.deaths or entry.expiry <= now:
                self.size -= self.entries.pop(key).size
            else:
                self.next_sweep = min(self.next_sweep, entry.expiry)


# Shared by every Toolset, so that one bound afresh for each request still finds its results.
_cache = _ResultCache()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_cache.reset)


async def through(job: Job, driver: Driver) -> Any:
    """Return the call's cached value, or that of an identical call in progress, or else run it."""
    deaths: list[object] = []
    key = _key(job, deaths)
    if key is None:
        return await driver.attempt(job)
    mine = _Running(job.batch, threading.get_ident(), signal())
    with _cache.lock:
        value = _cache.get(key)
        first = _cache.running.setdefault(key, mine) if value is _MISS else mine
    # A sync caller inside an event loop stops that loop, and so must not wait for a call on it.
    is_stopped = first.thread == job.batch.blocked_thread and first.batch is not job.batch
    if first is not mine and not is_stopped:
        if error := await driver.wait(first.ended):
            raise error
        with _cache.lock:
            value = _cache.get(key)
    if value is not _MISS:
        return deepcopy(value)
    error = None
    try:
        value = await driver.attempt(job)
        if not is_failure(value):
            _cache.put(key, value, job.tool.options.get("cache_ttl"), deaths)
        return value
    except Exception as problem:
        # An exception that steers one caller, such as an interrupt, is not the others' to get.
        error = None if job.is_signal(problem) else problem
        raise
    finally:
        if first is mine:
            with _cache.lock:
                _cache.running.pop(key, None)
            mine.ended.set_result(error)


def _key(job: Job, deaths: list[object]) -> Hashable | None:
    """Build a call's key, or return None if its inputs cannot be compared."""

    def on_death(_: object) -> None:
        # The collector may run this at any point, so it only asks for a sweep.
        deaths.append(None)
        _cache.next_sweep = -inf

    tool, scope = job.tool, job.batch.cache_scope
    try:
        variables = _context(is_scoped=scope is not None)
        found = _thread_locals(frozenset(own_packages(job.batch.registry)), len(sys.modules))
        of_thread = [vars(each) for each in found]
        inputs = _hashable_copy((job.validated, tool.bindings, variables, of_thread), on_death)
        table = _Identity(tool.view.table, on_death)
    except Exception:
        # Also for what has no weak reference or holds itself, and a proxy outside its request.
        return None
    return table, tool.own_name, _definition(tool.output, on_death), scope, inputs


def _size(value: object) -> int:
    """Estimate the bytes that `value` holds. It stops counting once they cannot be cached."""
    size = 0
    seen: set[int] = set()
    stack = [value]
    while stack and size <= MAX_BYTES:
        each = stack.pop()
        if id(each) not in seen and not issubclass(type(each), _NOT_COPIED):
            seen.add(id(each))
            size += sys.getsizeof(each, 0)
            stack += gc.get_referents(each)
            # The collector does not report a dict's keys if they are all strings.
            stack += each if type(each) is dict else ()
    return size


class _NoKeyError(Exception):
    """An input may hold state that cannot be read, so a result for it is not cached."""


class _Identity:
    """Compares an object by identity, and holds it weakly. Once it is gone, nothing is equal."""

    __slots__ = ("_hash", "_reference")

    def __init__(self, value: object, on_death: Callable[[Any], object]) -> None:
        self._hash = id(value)
        self._reference = weakref.ref(value, on_death)

    def __hash__(self) -> int:
        return self._hash

    def __eq__(self, other: object) -> bool:
        value = self._reference()
        return isinstance(other, _Identity) and value is not None and value is other._reference()


def _hashable_copy(value: Any, on_death: Callable[[Any], object]) -> Hashable:
    """Make a hashable copy of all that `value` holds, with types so that 1 is not True.

    An object that is not plain data counts by identity too. `on_death` is called when it goes.
    """
    seen: dict[int, object] = {}
    steps = count()

    def copy(value: Any) -> Hashable:
        kind: Any = type(value)
        if next(steps) > _MAX_VALUES:
            raise _NoKeyError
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
            raise _NoKeyError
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
            return _Identity(value, on_death), copy(_state(value) if is_new else None)
        # All that is in `__dict__` or in slots: a subclass may have more than its items or fields.
        attributes = None if kind in (dict, list, tuple) else object.__getstate__(value)
        return kind, copy(attributes), *map(copy, state)

    return copy(value)


def _context(*, is_scoped: bool) -> dict[int, object]:
    """Return the context variables by which a tool may know its user, by the id of each."""
    found = {
        id(variable): value
        for variable, value in copy_context().items()
        if variable.name not in _IMPERSONAL
        and not (is_scoped and _is_of_server(variable.name, value))
    }
    return dict(sorted(found.items()))


@lru_cache(maxsize=64)
def _thread_locals(packages: frozenset[str], module_count: int) -> list[threading.local]:
    """Find those that are globals of `packages`. `module_count` renews that after an import."""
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
    """Return what an object holds. Raises _NoKeyError if some of that is hidden in C."""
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
        raise _NoKeyError
    return object.__getstate__(value)


def _definition(source: object, on_death: Callable[[Any], object]) -> Hashable:
    """Identify what `module:qualname` holds now, so that a test's fake has results of its own."""
    if not isinstance(source, str):
        return None
    module, _, qualname = source.partition(":")
    found: object = sys.modules.get(module)
    for name in qualname.split("."):
        # Attribute access would make a new object of a method each time.
        found = getattr(found, "__dict__", {}).get(name)
    try:
        return _Identity(found, on_death)
    except TypeError:
        return None  # It cannot be referred to weakly.


def _is_proxy(kind: type) -> bool:
    """Whether one object of this class may stand for another value in each request."""
    forwarding = ("__getattr__", "__getattribute__", "__class__")
    return issubclass(kind, threading.local | ContextVar | weakref.ProxyType) or any(
        # A class written in C lists these as descriptors, whether or not it forwards.
        name in vars(cls) and not type(vars(cls)[name]).__name__.endswith("_descriptor")
        for cls in kind.__mro__
        for name in forwarding
    )
