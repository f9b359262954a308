"""The conditions under which a statement runs or a value is held."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal, TypeAlias

from .records import Site

# What the condition is: a test, another block that may not run, or what follows an early exit.
ConditionKind = Literal["if", "block", "return", "continue", "break"]
_MAX_PATHS = 32


@dataclass(frozen=True, slots=True)
class Condition:
    """One outcome of a test that is decided at run time. `depth` is that of the call stack."""

    site: Site
    holds: bool = True
    kind: ConditionKind = field(default="block", compare=False)
    depth: int = field(default=0, compare=False)


Conditions: TypeAlias = tuple[Condition, ...]


def without(conditions: Conditions, given: Conditions) -> Conditions:
    """Return the conditions that remain once `given` are known to hold."""
    return tuple(each for each in conditions if each not in given) if given else conditions


def is_exhaustive(paths: Sequence[Conditions]) -> bool:
    """Tell whether the conditions of one of the paths hold however the tests come out."""
    if not all(paths):
        return True
    if not 1 < len(paths) <= _MAX_PATHS:
        return False
    site = paths[0][0].site
    outcomes = Condition(site, True), Condition(site, False)
    if not any(Condition(site, not paths[0][0].holds) in path for path in paths):
        return is_exhaustive([path for path in paths if paths[0][0] not in path])
    return all(
        is_exhaustive([without(path, (taken,)) for path in paths if other not in path])
        for taken, other in (outcomes, outcomes[::-1])
    )
