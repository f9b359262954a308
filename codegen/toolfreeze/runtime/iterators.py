"""Read a tool's iterator to its end, up to a limit."""

from __future__ import annotations

from contextvars import ContextVar
from itertools import islice

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any

MAX_ITEMS = 1_000_000
# While it is set, each iterator that `drain_once` has read, and its items, by the iterator's id.
DRAINED: ContextVar[dict[int, tuple[object, list[Any]]] | None] = ContextVar(
    "drained", default=None
)


def drain(items: Iterator[Any]) -> list[Any]:
    """Collect `items` into a list. Raises OverflowError past the limit."""
    found = list(islice(items, MAX_ITEMS + 1))
    check_count(found)
    return found


def drain_once(items: Iterator[Any]) -> list[Any]:
    """Like `drain`, but repeatable while DRAINED is set: a serializer may make several passes."""
    drained = DRAINED.get()
    if drained is None:
        return drain(items)
    if id(items) not in drained:
        drained[id(items)] = items, drain(items)
    return drained[id(items)][1]


def check_count(found: list[Any]) -> None:
    """Raise OverflowError if a generator has yielded too many items."""
    if len(found) > MAX_ITEMS:
        raise OverflowError(f"the tool yielded more than the limit of {MAX_ITEMS:,} items")
