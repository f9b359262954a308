"""Cache the results of cacheable tools, and run identical calls in progress once."""

import gc
import os
import sys
from collections import OrderedDict
from collections.abc import Hashable
from concurrent.futures import Future
from copy import deepcopy
from math import inf
from threading import RLock, get_ident
from time import monotonic
from types import BuiltinFunctionType, FunctionType, ModuleType
from typing import Any, NamedTuple

from ..results.objects import is_failure
from .batch import Batch
from .cache_keys import Identity, context, definition, hashable_copy, thread_locals
from .driver import Driver
from .job import Job
from .masking import own_packages
from .turns import signal

MAX_ENTRIES = 1024
MAX_BYTES = 64 * 1024 * 1024
_MISS = object()
# A copy shares these with the rest of the program.
_NOT_COPIED = (type, ModuleType, FunctionType, BuiltinFunctionType)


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
        self.lock = RLock()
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
    mine = _Running(job.batch, get_ident(), signal())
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
        variables = context(is_scoped=scope is not None)
        of_thread = thread_locals(own_packages(job.batch.registry))
        inputs = hashable_copy((job.validated, tool.bindings, variables, of_thread), on_death)
        table = Identity(tool.view.table, on_death)
    except Exception:
        # Besides NoKeyError: data that holds itself, or a proxy that is outside its request.
        return None
    return table, tool.own_name, definition(tool.output, on_death), scope, inputs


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
