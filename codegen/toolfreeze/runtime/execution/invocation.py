"""Invoke a tool's function, and run its awaitable or generator to the end.

The fast path imports this module, so it imports nothing slow.
"""

from collections.abc import Callable
from types import AsyncGeneratorType
from typing import Any

from ..failures import failure
from ..iterators import check_count, drain

_COMMON = (str, dict, list)


def start(name: str, invoke: Callable[[Any], Any], validated: Any) -> Any:
    """Run the synchronous part of a tool. Raises only our errors and KeyboardInterrupt."""
    try:
        return drained(invoke(validated))
    except KeyboardInterrupt:
        raise
    except BaseException as problem:
        error = failure(name, problem)
    raise error


def is_unfinished(value: object) -> bool:
    """Whether a tool's value is an awaitable or an async generator."""
    kind = type(value)
    # A failed attribute lookup on a class is slow, so the commonest classes are spared it.
    return kind not in _COMMON and (hasattr(kind, "__await__") or kind is AsyncGeneratorType)


def finish(value: Any) -> Any:
    """Block until a tool's awaitable or generator is done, and return its value."""
    if not is_unfinished(value):
        return drained(value)
    from . import loops

    return loops.wait(afinish(value))


async def afinish(value: Any) -> Any:
    """Await a tool's value, and run any generator to its end."""
    while is_unfinished(value):
        if type(value) is not AsyncGeneratorType:
            value = await value
            continue
        items = []
        try:
            async for item in value:
                items.append(item)
                check_count(items)
        finally:
            await value.aclose()
        return items
    return drained(value)


def drained(value: Any) -> Any:
    """Turn a generator, a `map` or the like into a list. Other values are returned as is.

    Their items are the tool's work, which must be done within its policies and on its thread.
    """
    if type(value) in _COMMON:
        return value
    is_iterator = type(value).__module__ in ("builtins", "itertools") and hasattr(value, "__next__")
    return drain(value) if is_iterator else value
