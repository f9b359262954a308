"""Rules out, without libcst, the files that cannot mark or register a tool.

Why that is safe: whatever the search finds rests on a name that ends in a marker's or a helper's
name, fits a `decorators` pattern, or belongs to a framework's package. Names are resolved only
through imports, so that identifier, or the import of that package, is written in the file itself or
in a project module that it imports, directly or not. A file is ruled out only if none of them has
one. Python's own parser reads them, so line continuations and Unicode spellings hide nothing.
Wherever this argument does not hold, the file is searched.
"""

import ast
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

from .. import frameworks
from ..frameworks.interface import matches
from ..source.errors import SourceError
from ..source.modules import File, Modules
from .markers import HELPER_NAME

# Past this many modules, it is quicker to search the file.
_MAX_MODULES = 50
_MARKERS = frameworks.MODULE_SPECS.union(
    each.name.rpartition(".")[2] for each in frameworks.GENERIC_FACTORIES
)
_PACKAGES = [package.partition(".")[0] for each in frameworks.ALL for package in each.packages]


class _Import(NamedTuple):
    """A dotted name that an import reads. If `is_bound`, any attribute of it may be used too."""

    name: str
    is_bound: bool


def may_hold_tools(modules: Modules, file: File, patterns: Sequence[str]) -> bool:
    """Return False only if a search of the file is sure to find nothing."""
    listed = frozenset(each.rpartition(".")[2] for each in patterns)
    # A wildcard can match a name that has no identifier in common with the pattern.
    if not all(each.isidentifier() for each in listed):
        return True
    waiting, seen = [file], {file}
    while waiting:
        current = waiting.pop()
        try:
            imports = _imports_if_plain(modules.data(current), current, _MARKERS | listed)
        except SourceError:
            return True
        if imports is None or len(seen) > _MAX_MODULES:
            return True
        for name, is_bound in imports:
            imported = modules.find(name)
            # A package's attributes include submodules that no import names.
            if is_bound and (imported.is_package if imported else modules.has(name)):
                return True
            if imported and imported not in seen:
                seen.add(imported)
                waiting.append(imported)
    return False


@lru_cache(maxsize=4096)
def _imports_if_plain(data: bytes, file: File, words: frozenset[str]) -> tuple[_Import, ...] | None:
    """Return a file's imports, or None if it names a marker or a framework, or does not parse."""
    try:
        tree = ast.parse(data)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None
    identifiers: set[str] = set()
    imports: list[_Import] = []
    for node in ast.walk(tree):
        if isinstance(node, ast.Name):
            identifiers.add(node.id)
        elif isinstance(node, ast.Attribute):
            identifiers.add(node.attr)
        elif isinstance(node, ast.Import | ast.ImportFrom):
            imports += _read_by(node, file)
    names = [file.module, *(each.name for each in imports)]
    identifiers.update(name.rpartition(".")[2] for name in names)
    if identifiers & words or any(map(HELPER_NAME.fullmatch, identifiers)):
        return None
    if any(matches(top, _PACKAGES) for top in {name.partition(".")[0] for name in names}):
        return None
    return tuple(dict.fromkeys(imports))


def _read_by(statement: ast.Import | ast.ImportFrom, file: File) -> Iterator[_Import]:
    if isinstance(statement, ast.Import):
        for each in statement.names:
            yield _Import(each.name if each.asname else each.name.partition(".")[0], True)
        return
    module = file.absolute(statement.module or "", statement.level)
    for each in statement.names:
        yield _Import(module, each.name == "*")
        if each.name != "*":
            yield _Import(f"{module}.{each.name}", True)
