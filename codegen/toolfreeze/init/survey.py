"""Finds a project's tools, and the settings that fit its layout. It imports none of its code."""

import os
import sys
from collections import Counter
from collections.abc import Collection
from pathlib import Path

from ..emit import output
from ..emit.layout import HEADER
from ..schedule import freeze_all
from ..settings import Settings
from ..source import find, skim
from ..source.modules import File, Modules
from ..source.text import SourceError
from ..store import Store

_TESTS = ("**/tests", "**/test", "**/test_*.py", "**/*_test.py", "**/conftest.py")
# Only at the top: inside a package these are ordinary names.
_ASIDE = ("benchmarks", "build", "dist", "doc", "docs", "env", "example", "examples", "venv")


def survey(
    settings: Settings, given: Collection[str], known: frozenset[str] | None
) -> dict[str, str | list[str]]:
    """The settings to add to those `given`, or none if there is no tool.

    With `known`, only those files count.
    """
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
    for file, count in _tools(wide._replace(roots=_names(roots)), list(imports)).items():
        # A whole package, so that a tool in a new module is not missed.
        root = next(each for each in file.parents if each in roots)
        counts[root / file.relative_to(root).parts[0]] += count
    if not counts:
        return {}
    sources = sorted(counts)

    def relative(path: Path) -> str:
        return Path(os.path.relpath(path, folder)).as_posix()

    found: dict[str, str | list[str]] = {"sources": list(map(relative, sources))}
    out = Path(settings.output)
    if "output" not in given:
        home = max(sources, key=lambda source: counts[source])
        # Inside the package, the output is importable and shipped wherever the tools are. But
        # there it must be excluded, and a list that the user wrote is not ours to add to.
        out = _vacant(home if home.is_dir() and "exclude" not in given else home.parent)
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


def _tools(settings: Settings, paths: list[Path]) -> dict[Path, int]:
    """How many tools each file marks or registers, those with errors too."""
    store = Store(None)
    files = [File(find.module_name(str(path), settings.roots), str(path)) for path in paths]
    done = freeze_all(settings, Modules(settings.roots, None, store), store, files, 1, None)
    return {Path(each.file.path): n for each in done if (n := len(each.result["outcomes"]))}


def _vacant(parent: Path) -> Path:
    """A name for the output that none of the user's modules has."""
    path = parent / "generated"
    while path.exists() or path.with_suffix(".py").exists():
        if (output.read(str(path), "__init__.py") or b"").startswith(HEADER.encode()):
            break
        path = parent / f"{path.name}_tools"
    return path
