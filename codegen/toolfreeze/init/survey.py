"""Finds a project's tools, and the settings that fit its layout. It imports none of its code."""

import ast
import os
import sys
import warnings
from collections import Counter
from collections.abc import Collection
from pathlib import Path
from typing import NamedTuple

from ..build import findings
from ..build.cache import Cache
from ..build.workers import freeze_all
from ..checks.protections import ABOUT_CALLS
from ..checks.registration import HANDWRITTEN_LISTING, UNFOLLOWED_REGISTRATION
from ..checks.rule import Rule
from ..emit import output
from ..model.diagnostics import Diagnostic
from ..model.header import HEADER
from ..model.outcomes import ModuleOutcome
from ..settings import Settings
from ..source import find
from ..source.errors import SourceError
from ..source.modules import File, Modules

_TESTS = ("**/tests", "**/test", "**/test_*.py", "**/*_test.py", "**/conftest.py")
# Skipped only at the top level: inside a package these are ordinary names.
_NOT_SOURCES = ("benchmarks", "build", "dist", "doc", "docs", "env", "example", "examples", "venv")


class Survey(NamedTuple):
    """`values` are the settings to add, and are empty if there is no tool."""

    values: dict[str, str | list[str]]
    # The registrations that could not be traced to a function.
    unfollowed: list[Diagnostic]
    # The protections that frozen calls would lose.
    protections: list[Diagnostic]


def survey(settings: Settings, configured: Collection[str], known: frozenset[str] | None) -> Survey:
    """Choose the settings that are not yet `configured`. With `known`, read only those files."""
    folder = Path(settings.folder)
    skipped = (str(folder / name) for name in (*_TESTS, *_NOT_SOURCES))
    wide = settings._replace(
        sources=(settings.folder,), exclude=(*settings.exclude, *skipped), output=os.devnull
    )
    imports = _imports(find.sources(wide, known))
    roots = set(map(Path, settings.roots))
    if "roots" not in configured:
        roots = {folder, *(_root(each, folder, imports) for each in {p.parent for p in imports})}

    counts = Counter[Path]()
    outcomes, diagnostics = _read(wide._replace(roots=_names(roots)), list(imports))

    def breaking(*rules: Rule) -> list[Diagnostic]:
        return [each for each in diagnostics if any(each.code == rule.code for rule in rules)]

    # `toolfreeze record` can find the tools of such a module, provided that it is a source.
    recordable = Counter(folder / each.location.path for each in breaking(UNFOLLOWED_REGISTRATION))
    for file, outcome in outcomes.items():
        root = next(each for each in file.parents if each in roots)
        # Take the whole package, so that a tool in a new module is not missed.
        if count := len(outcome.tools) + recordable[file]:
            counts[root / file.relative_to(root).parts[0]] += count

    return Survey(
        _values(settings, configured, counts, roots) if counts else {},
        breaking(UNFOLLOWED_REGISTRATION, HANDWRITTEN_LISTING),
        [each for each in diagnostics if each.code in ABOUT_CALLS and settings.dispatch],
    )


def _values(
    settings: Settings, configured: Collection[str], counts: Counter[Path], roots: set[Path]
) -> dict[str, str | list[str]]:
    folder = Path(settings.folder)
    sources = sorted(counts)

    def relative(path: Path) -> str:
        return Path(os.path.relpath(path, folder)).as_posix()

    found: dict[str, str | list[str]] = {"sources": list(map(relative, sources))}
    out = Path(settings.output)
    if "output" not in configured:
        ((home, count),) = counts.most_common(1)
        # Inside the main package, the output is importable and shipped wherever the tools are. But
        # there it must be excluded, and init does not edit an `exclude` that the user wrote.
        is_inside = home.is_dir() and 2 * count > counts.total() and "exclude" not in configured
        out = _unused_output_path(home if is_inside else home.parent)
        found["output"] = relative(out)
    exclude = [relative(out)] if any(each in out.parents for each in sources) else []
    exclude += [pattern for pattern in _TESTS if any(any(each.glob(pattern)) for each in sources)]
    if exclude and "exclude" not in configured:
        found["exclude"] = exclude
    needed = {folder, *(source.parent for source in sources), *({folder / "src"} & roots)}
    if "roots" not in configured and _names(needed) != settings.roots:
        found["roots"] = [relative(root) for root in sorted(needed, reverse=True)]
    return found


def _names(paths: set[Path]) -> tuple[str, ...]:
    return tuple(map(str, sorted(paths, reverse=True)))


def _imports(files: list[File]) -> dict[Path, set[str]]:
    """Map each hand-written file to the top-level packages that it imports."""
    modules = Modules((), None, Cache(None))
    found = {}
    for file in files:
        try:
            text = modules.text(file)
        except SourceError:
            continue
        if not text.text.startswith(HEADER):
            found[Path(file.path)] = _imported_packages(text.text) - sys.stdlib_module_names
    return found


def _imported_packages(code: str) -> set[str]:
    # This reads every file of the project, and `ast` is several times as quick as libcst.
    try:
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse(code)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return set()
    names = []
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            names += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
            names.append(node.module)
    return {name.partition(".")[0] for name in names}


def _root(start: Path, folder: Path, imports: dict[Path, set[str]]) -> Path:
    """Infer the import root of the files in `start` from how the project imports itself."""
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


def _read(
    settings: Settings, paths: list[Path]
) -> tuple[dict[Path, ModuleOutcome], list[Diagnostic]]:
    cache = Cache(None)
    modules = Modules(settings.roots, None, cache)
    files = [File(find.module_name(str(path), settings.roots), str(path)) for path in paths]
    built = freeze_all(settings, modules, cache, files, 1, None)
    outcomes = {Path(each.file.path): each.outcome for each in built.modules}
    tools = [tool for each in outcomes.values() for tool in each.tools if not tool.is_skipped]
    diagnostics = [each for owner in outcomes.values() for each in owner.diagnostics]
    diagnostics += [each for tool in tools for each in tool.diagnostics]
    diagnostics += [each for each, _ in findings.report(settings, modules, built.findings, tools)]
    return outcomes, diagnostics


def _unused_output_path(parent: Path) -> Path:
    """Choose a name for the output that none of the user's modules has."""
    path = parent / "generated"
    while path.exists() or path.with_suffix(".py").exists():
        if (output.read(str(path), "__init__.py") or b"").startswith(HEADER.encode()):
            break
        path = parent / f"{path.name}_tools"
    return path
