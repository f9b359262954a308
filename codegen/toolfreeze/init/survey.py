"""Finds a project's tools, and the settings that fit its layout. It imports none of its code."""

import os
import sys
from collections import Counter
from collections.abc import Collection
from pathlib import Path
from typing import NamedTuple

from ..build.cache import Store
from ..build.workers import Done, freeze_all
from ..emit import output
from ..emit.layout import HEADER
from ..model.diagnostics import Diagnostic
from ..settings import Settings
from ..source import find, skim
from ..source.modules import File, Modules
from ..source.text import SourceError

_UNFOLLOWED = "TF405"
_TESTS = ("**/tests", "**/test", "**/test_*.py", "**/*_test.py", "**/conftest.py")
# Only at the top: inside a package these are ordinary names.
_ASIDE = ("benchmarks", "build", "dist", "doc", "docs", "env", "example", "examples", "venv")


class Survey(NamedTuple):
    """`values` are the settings to add, and are empty if there is no tool."""

    values: dict[str, str | list[str]]
    # Where something is registered that source does not show to be a function.
    unfollowed: list[Diagnostic]


def survey(settings: Settings, given: Collection[str], known: frozenset[str] | None) -> Survey:
    """Fits itself to the settings that are `given`. With `known`, only those files count."""
    folder = Path(settings.folder)
    aside = (str(folder / name) for name in (*_TESTS, *_ASIDE))
    wide = settings._replace(
        sources=(settings.folder,), exclude=(*settings.exclude, *aside), output=os.devnull
    )
    imports = _imports(find.sources(wide, known))
    roots = set(map(Path, settings.roots))
    if "roots" not in given:
        roots = {folder, *(_root(each, folder, imports) for each in {p.parent for p in imports})}

    counts = Counter[Path]()
    unfollowed: list[Diagnostic] = []
    for done in _read(wide._replace(roots=_names(roots)), list(imports)):
        file = Path(done.file.path)
        root = next(each for each in file.parents if each in roots)
        # A whole package, so that a tool in a new module is not missed. Tools with errors count.
        counts.update(root / file.relative_to(root).parts[0] for _ in done.result["outcomes"])
        diagnostics = (Diagnostic(*fields) for fields in done.result["diagnostics"])
        unfollowed += (each for each in diagnostics if each.code == _UNFOLLOWED)
    return Survey(_values(settings, given, counts, roots) if counts else {}, unfollowed)


def _values(
    settings: Settings, given: Collection[str], counts: Counter[Path], roots: set[Path]
) -> dict[str, str | list[str]]:
    folder = Path(settings.folder)
    sources = sorted(counts)

    def relative(path: Path) -> str:
        return Path(os.path.relpath(path, folder)).as_posix()

    found: dict[str, str | list[str]] = {"sources": list(map(relative, sources))}
    out = Path(settings.output)
    if "output" not in given:
        ((home, count),) = counts.most_common(1)
        # Inside the main package, the output is importable and shipped wherever the tools are. But
        # there it must be excluded, and a list that the user wrote is not ours to add to.
        is_inside = home.is_dir() and 2 * count > counts.total() and "exclude" not in given
        out = _vacant(home if is_inside else home.parent)
        found["output"] = relative(out)
    exclude = [relative(out)] if any(each in out.parents for each in sources) else []
    exclude += [pattern for pattern in _TESTS if any(any(each.glob(pattern)) for each in sources)]
    if exclude and "exclude" not in given:
        found["exclude"] = exclude
    needed = {folder, *(source.parent for source in sources), *({folder / "src"} & roots)}
    if "roots" not in given and _names(needed) != settings.roots:
        found["roots"] = [relative(root) for root in sorted(needed, reverse=True)]
    return found


def _names(paths: set[Path]) -> tuple[str, ...]:
    return tuple(map(str, sorted(paths, reverse=True)))


def _imports(files: list[File]) -> dict[Path, set[str]]:
    """The first part of each absolute import, for each file that is the user's own."""
    modules = Modules((), None, Store(None))
    found = {}
    for file in files:
        try:
            text = modules.text(file)
        except SourceError:
            continue
        if not text.text.startswith(HEADER):
            names = (
                each[1]
                for each in skim.outline(text)
                if each[0] == "import" or (each[0] == "from" and not each[2])
            )
            heads = {name.partition(".")[0] for name in names}
            found[Path(file.path)] = heads - sys.stdlib_module_names
    return found


def _root(start: Path, folder: Path, imports: dict[Path, set[str]]) -> Path:
    """Where the files in `start` are imported from, going by how the project imports itself."""
    for parent in (start, *start.parents):
        if parent == folder:
            break
        if not parent.name.isidentifier():
            return parent
        if any(parent.name in names for names in imports.values()):
            continue
        if parent.name == "src":
            return parent
        if not (parent / "__init__.py").exists():
            below = (names for each, names in imports.items() if parent in each.parents)
            children = {child.name.removesuffix(".py") for child in parent.iterdir()}
            if any(names & children for names in below):
                return parent
    return folder


def _read(settings: Settings, paths: list[Path]) -> list[Done]:
    store = Store(None)
    files = [File(find.module_name(str(path), settings.roots), str(path)) for path in paths]
    return freeze_all(settings, Modules(settings.roots, None, store), store, files, 1, None)


def _vacant(parent: Path) -> Path:
    """A name for the output that none of the user's modules has."""
    path = parent / "generated"
    while path.exists() or path.with_suffix(".py").exists():
        if (output.read(str(path), "__init__.py") or b"").startswith(HEADER.encode()):
            break
        path = parent / f"{path.name}_tools"
    return path
