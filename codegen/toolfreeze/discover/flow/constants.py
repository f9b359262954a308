"""Tells whether a value that was read from a global is the same on every run.

Most of a project is not followed, and any of it may change a global. So a value remembers where it
was kept, and the search for changes is asked once the value decides something.
"""

from collections.abc import Iterator
from typing import TypeVar

from ...source.project_index import SET, VALUE, Steps
from .frames import Frame
from .objects import Class, Instance
from .values import Items, Known, Place, Unknown, Value

_V = TypeVar("_V", bound=Value)


def kept_at(value: _V, *places: Place) -> _V:
    """Note where a value is kept. An object stays itself, and so has only its first place."""
    if isinstance(value, Known) and places:
        value = value.placed(value.origin)
        value.places += places
    elif isinstance(value, Items | Instance | Class):
        value.places = value.places or places
    return value


def part_of(owner: Value, step: str, value: Value) -> Value:
    """Note that a value is an attribute or an item of another."""
    return kept_at(value, *((module, (*steps, step)) for module, steps in owner.places))


def settled(frame: Frame, value: Value) -> Value:
    """Return a value, or an unknown one if other code may have put another in its place."""
    if not (isinstance(value, Known) and value.places):
        return value
    # A function may test a flag that only it sets, so as to do its work once.
    own = f"{frame.module}:{frame.prefix.replace('.<locals>', '').strip('.')}"
    modules = frame.tracer.modules
    for module, steps in value.places:
        name, found = steps[0], modules.mutations(module, [*_changes(steps)], False)
        is_global = module in modules.matching(name, rf"global [\w, ]*\b{name}\b")
        if (is_global and name not in frame.shared) or any(e.split()[-1] != own for e in found):
            return Unknown()
    return value


def _changes(steps: Steps) -> Iterator[Steps]:
    for index, step in enumerate(steps):
        last = (SET, step.removeprefix(VALUE)) if step.startswith(VALUE) else (SET + step,)
        yield *steps[:index], *last
