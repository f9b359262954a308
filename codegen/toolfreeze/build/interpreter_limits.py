"""Sets Python up for a build: deep recursion, and no repeated scans of what it keeps alive."""

import gc
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TypeVar

_T = TypeVar("_T")

# Enough for the deepest source that is within the limits.
_RECURSION_LIMIT = 6000


@contextmanager
def deep_recursion() -> Iterator[None]:
    """Raise Python's limit on recursion for the length of the block."""
    limit = sys.getrecursionlimit()
    sys.setrecursionlimit(max(limit, _RECURSION_LIMIT))
    try:
        yield
    finally:
        sys.setrecursionlimit(limit)


def on_large_stack(run: Callable[[], _T]) -> _T:
    """Call a function with room for its frames.

    Python keeps frames in small blocks, and maps and unmaps one each time that a recursion crosses
    a boundary. A huge frame makes it allocate a large block, whose other half the callees use.
    """
    return run()


on_large_stack.__code__ = on_large_stack.__code__.replace(co_stacksize=2**17)


@contextmanager
def collector_paused() -> Iterator[None]:
    """Turn automatic collection off for the block, which calls `gc.collect(0)` where it pays."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            skip_young_objects()
            gc.enable()


def skip_young_objects() -> None:
    """Move every object to the oldest generation, so that the next collection does not scan it."""
    # Unfreezing would also undo a `gc.freeze()` of the calling program.
    if not gc.get_freeze_count():
        gc.freeze()
        gc.unfreeze()
