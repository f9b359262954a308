"""The conditions under which a statement runs, a value is held or a module is imported."""

from __future__ import annotations

import heapq
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple, TypeAlias

from ...source.walk import reachable
from .records import Site

# What the condition is: a test, another block that may not run, or what follows an early exit.
ConditionKind = Literal["if", "block", "return", "continue", "break"]
_MAX_PATHS = 32
_MAX_CONDITIONS = 12
_MAX_IMPORT_PATHS = 8


@dataclass(frozen=True, order=True, slots=True)
class Condition:
    """One outcome of a test that is decided at run time. `depth` is that of the call stack."""

    site: Site
    holds: bool = True
    kind: ConditionKind = field(default="block", compare=False)
    depth: int = field(default=0, compare=False)

    @property
    def opposite(self) -> Condition:
        return Condition(self.site, not self.holds)


Conditions: TypeAlias = tuple[Condition, ...]


def joined(first: Conditions, second: Conditions) -> Conditions:
    """Join conditions. Past a limit, one that is never known to hold stands for the rest."""
    both = first + second
    if len(both) <= _MAX_CONDITIONS:
        return both
    return (*both[: _MAX_CONDITIONS - 1], Condition(Site(both[0].site.module, 0, 0)))


def without(conditions: Conditions, given: Conditions) -> Conditions:
    """Return the conditions that remain once `given` are known to hold."""
    # Nearly always, `given` is how they start.
    rest = conditions[len(given) :] if conditions[: len(given)] == given else conditions
    known = {(each.site, each.holds) for each in given} if rest else ()
    return tuple(each for each in rest if (each.site, each.holds) not in known) if known else rest


def is_exhaustive(paths: Sequence[Conditions]) -> bool:
    """Tell whether the conditions of one of the paths hold however the tests come out."""
    if not all(paths):
        return True
    if not 1 < len(paths) <= _MAX_PATHS:
        return False
    first = paths[0][0]
    # Where no path needs the other outcome, those that need this one are of no help.
    outcomes = [first.opposite, *[first] * any(first.opposite in path for path in paths)]
    return all(
        is_exhaustive([without(path, (taken,)) for path in paths if taken.opposite not in path])
        for taken in outcomes
    )


class ImportEdge(NamedTuple):
    """An import of `module` that runs, under `conditions`, while `importer` is imported."""

    importer: str
    module: str
    conditions: Conditions


def import_conditions(edges: Iterable[ImportEdge], wanted: set[str]) -> list[dict[str, Conditions]]:
    """For each entry point, return the fewest conditions under which it imports each module.

    Only the imports that lead to the `wanted` modules are looked at.
    """
    incoming, outgoing = (defaultdict[str, list[ImportEdge]](list) for _ in range(2))
    importers = defaultdict[str, set[str]](set)
    for edge in edges:
        incoming[edge.module].append(edge)
    near = reachable(wanted, lambda module: (each.importer for each in incoming[module]))
    for edge in (each for module in sorted(near) for each in incoming[module]):
        outgoing[edge.importer].append(edge)
        # A module's import of its own package does not start that package.
        if not f"{edge.importer}.".startswith(f"{edge.module}."):
            importers[edge.module].add(edge.importer)
    conditional = {e.importer for found in outgoing.values() for e in found if e.conditions}
    before = reachable(conditional, lambda module: importers.get(module, ()))
    programs = [_imported_from(each, outgoing) for each in sorted(set(before) - importers.keys())]
    # A module that makes a conditional import is an entry point too, if only a cycle leads to it.
    for module in sorted(conditional):
        if not any(module in each for each in programs):
            programs.append(_imported_from(module, outgoing))
    return programs


def _imported_from(start: str, outgoing: dict[str, list[ImportEdge]]) -> dict[str, Conditions]:
    paths: dict[str, list[Conditions]] = {}
    # Shortest first, so that a module which is imported plainly is visited once.
    waiting: list[tuple[int, str, Conditions]] = [(0, start, ())]
    while waiting:
        _, module, conditions = heapq.heappop(waiting)
        known = paths.setdefault(module, [])
        if len(known) > _MAX_IMPORT_PATHS or any(not without(e, conditions) for e in known):
            continue
        known.append(conditions)
        for edge in outgoing.get(module, ()):
            path = conditions + edge.conditions
            heapq.heappush(waiting, (len(path), edge.module, path))
    return {name: () if is_exhaustive(found) else found[0] for name, found in paths.items()}
