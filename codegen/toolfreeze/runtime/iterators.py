"""Read a tool's iterator to its end, up to a limit."""

from collections.abc import Iterator
from itertools import islice
from typing import Any

MAX_ITEMS = 1_000_000


def drain(items: Iterator[Any]) -> list[Any]:
    """Collect `items` into a list. Raises OverflowError past the limit."""
    found = list(islice(items, MAX_ITEMS + 1))
    check_count(found)
    return found


def check_count(found: list[Any]) -> None:
    """Raise OverflowError if a generator has yielded too many items."""
    if len(found) > MAX_ITEMS:
        raise OverflowError(f"the tool yielded more than the limit of {MAX_ITEMS:,} items")
