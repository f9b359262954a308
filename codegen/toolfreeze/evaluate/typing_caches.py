"""Keeps the order of a union's members independent of what was evaluated before."""

import typing


def clear_typing_caches() -> None:
    """Empty the caches of subscripted types in `typing`.

    They treat `A | B` and `B | A` as the same key, so a type built for an earlier tool would decide
    the order in a later tool's schema. `typing` has no public way to clear or bypass them, and
    building our own aliases would not be enough, since pydantic subscripts `Annotated`, `Union` and
    generic models itself.
    """
    for clear in typing._cleanups:  # type: ignore[attr-defined]
        clear()
