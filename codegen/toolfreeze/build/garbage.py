"""Keeps the cycle collector from scanning, again and again, what a build keeps alive."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager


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
