"""The project's import graph, read from the text so that no file need be parsed for it.

It may show an import that is only in a string or a comment, which costs time but changes no result.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from ... import frameworks
from ...source.errors import SourceError
from ...source.imports import imports_in, with_packages
from ...source.modules import File, Modules
from .conditions import Conditions, is_exhaustive

_MAX_PATHS = 8
_FACTORY_NAMES = [each.name.rpartition(".")[2] for each in frameworks.GENERIC_FACTORIES]
# A factory that is a method, or any but our own `tool`.
_FACTORY = re.compile(rf"(?:(?<!toolfreeze)\.|\b(?!tool\b))(?:{'|'.join(_FACTORY_NAMES)})\b")


class ImportGraph:
    """Which of the project's modules import which."""

    def __init__(self, modules: Modules, sources: Iterable[File]) -> None:
        self._modules = modules
        self._texts: dict[str, str] = {}
        self._imports: dict[str, set[str]] = {}
        self._importers: dict[str, set[str]] = {}
        names = {each.module for each in (*sources, *modules.mentioning("import"))}
        for file in filter(None, map(modules.find, sorted(names - {""}))):
            imported = set(self._read(file))
            self._imports[file.module] = {each for name in imported for each in with_packages(name)}
            for name in imported:
                self._importers.setdefault(name, set()).add(file.module)

    def text(self, module: str) -> str:
        return self._texts.get(module, "")

    def importers(self, module: str) -> list[str]:
        return sorted(self._importers.get(module, ()))

    def guards(self) -> set[str]:
        """Return the modules that import a hook or middleware, which may apply to every tool."""
        return {
            module
            for name, importers in self._importers.items()
            if (framework := frameworks.owner(name))
            and framework.wrappers.get(name.rpartition(".")[2]) == "protection"
            for module in importers
        }

    def may_use_framework(self, sources: Iterable[str]) -> bool:
        """Tell whether a source, or a module that imports lead to or from it, may use one."""
        start = set(sources)
        below = _reachable(start, lambda module: self._imports.get(module, ()))
        return any(map(self._uses_framework, below | _reachable(start, self.importers)))

    def _uses_framework(self, module: str) -> bool:
        owners = map(frameworks.owner, self._imports.get(module, ()))
        if any(each not in (None, frameworks.TOOLFREEZE) for each in owners):
            return True
        text = self.text(module)
        return any(name in text for name in _FACTORY_NAMES) and bool(_FACTORY.search(text))

    def _read(self, file: File) -> Iterator[str]:
        try:
            text = self._texts[file.module] = self._modules.text(file).text
        except SourceError:
            return
        for module, name in imports_in(file, text):
            yield from (module, f"{module}.{name}") if name.isidentifier() else (module,)


def _reachable(start: set[str], neighbours: Callable[[str], Iterable[str]]) -> set[str]:
    found, waiting = set(start), list(start)
    while waiting:
        new = set(neighbours(waiting.pop())) - found
        found |= new
        waiting += new
    return found


class ImportEdge(NamedTuple):
    """An import of `module` that runs, under `conditions`, while `importer` is imported."""

    importer: str
    module: str
    conditions: Conditions


def import_conditions(edges: Iterable[ImportEdge]) -> dict[str, Conditions]:
    """Return the fewest conditions under which each module is imported."""
    outgoing: dict[str, list[ImportEdge]] = {}
    for edge in dict.fromkeys(edges):
        outgoing.setdefault(edge.importer, []).append(edge)

    def imported_by(module: str) -> list[str]:
        return [each.module for each in outgoing.get(module, ())]

    conditional = [each for found in outgoing.values() for each in found if each.conditions]
    behind = _reachable({each.module for each in conditional}, imported_by)
    paths: dict[str, list[Conditions]] = {}
    # A module that makes a conditional import is an entry point too, if only a cycle leads to it.
    for start in [sorted(outgoing.keys() - behind), *([each.importer] for each in conditional)]:
        waiting: list[tuple[str, Conditions]] = [(each, ()) for each in start if each not in paths]
        while waiting:
            module, conditions = waiting.pop()
            known = paths.setdefault(module, [])
            if (len(known) > _MAX_PATHS and conditions) or any(
                set(e) <= set(conditions) for e in known
            ):
                continue
            known.append(conditions)
            waiting += [(e.module, (*conditions, *e.conditions)) for e in outgoing.get(module, ())]
    return {
        name: () if is_exhaustive(found) else min(found, key=len) for name, found in paths.items()
    }
