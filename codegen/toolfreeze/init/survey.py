"""Finds a project's tools, and the settings that fit its layout. It imports none of its code."""

import os
import sys
from collections import Counter
from collections.abc import Collection
from functools import cache, cached_property
from pathlib import Path
from typing import NamedTuple

from ..build import findings
from ..build.cache import Cache
from ..build.interpreter_limits import collector_paused
from ..build.pipeline import Progress
from ..build.tracing import Tracing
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
from ..source.imports import imports_in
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


def survey(
    settings: Settings,
    configured: Collection[str],
    known: frozenset[str] | None,
    progress: Progress | None,
) -> Survey:
    """Choose the settings that are not yet `configured`. With `known`, read only those files."""
    folder = Path(settings.folder)
    skipped = (str(folder / name) for name in (*_TESTS, *_NOT_SOURCES))
    wide = settings._replace(
        sources=(settings.folder,), exclude=(*settings.exclude, *skipped), output=os.devnull
    )
    layout = _Layout(folder, find.sources(wide, find.Checkout(wide.roots, known)))
    paths = [Path(each.path) for each in layout.files]
    roots = set(map(Path, settings.roots))
    if "roots" not in configured:
        roots = {folder, *(layout.root(each.parent) for each in paths)}

    counts = Counter[Path]()
    outcomes, diagnostics = _read(wide._replace(roots=_names(roots)), paths, progress)

    def breaking(*rules: Rule) -> list[Diagnostic]:
        return [each for each in diagnostics if any(each.code == rule.code for rule in rules)]

    # `toolfreeze record` can find the tools of such a module, provided that it is a source.
    recordable = Counter(folder / each.location.path for each in breaking(UNFOLLOWED_REGISTRATION))
    for file, outcome in outcomes.items():
        root = next(each for each in file.parents if each in roots)
        # Take the whole package, so that a tool in a new module is not missed.
        is_unread = any(each.severity == "error" for each in outcome.diagnostics)
        if count := len(outcome.tools) + recordable[file] + is_unread:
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


class _Layout:
    """Infers import roots from how the project imports itself. Few files need parsing for that."""

    def __init__(self, folder: Path, files: list[File]) -> None:
        self._folder = folder
        self._modules = Modules((), None, Cache(None))
        self.root = cache(self._root)
        self._imported = cache(self._imported_packages)
        # Under a name that no package has, whatever a file imports relatively stays apart.
        unnamed = (File("-." * each.path.count(os.sep), each.path) for each in files)
        readable = filter(self._modules.is_readable, unnamed)
        self.files = [e for e in readable if not self._modules.data(e).startswith(HEADER.encode())]

    def _root(self, start: Path) -> Path:
        """Return the import root of the files in a folder."""
        if start == self._folder or not start.name.isidentifier():
            return start
        is_package = start.name != "src" and (start / "__init__.py").exists()
        if not (is_package or self._is_imported({start.name}, self._folder)):
            children = {child.name.removesuffix(".py") for child in start.iterdir()}
            if start.name == "src" or self._is_imported(children, start):
                return start
        return self.root(start.parent)

    def _is_imported(self, packages: set[str], below: Path) -> bool:
        """Tell whether a file below a folder imports any of some top-level packages."""
        prefix = os.path.join(below, "")
        return any(
            file.path.startswith(prefix) and package in self._imported(file)
            for package in packages - sys.stdlib_module_names
            for file in self._suspects.get(package, ())
        )

    @cached_property
    def _suspects(self) -> dict[str, set[File]]:
        """By top-level package, the files whose text seems to import it."""
        found: dict[str, set[File]] = {}
        for file in self.files:
            text = self._modules.data(file).decode(errors="replace")
            for module, _ in imports_in(file, text):
                found.setdefault(module.partition(".")[0], set()).add(file)
        return found

    def _imported_packages(self, file: File) -> set[str]:
        return {each.module.partition(".")[0] for each in self._modules.outline(file).imports}


def _read(
    settings: Settings, paths: list[Path], progress: Progress | None
) -> tuple[dict[Path, ModuleOutcome], list[Diagnostic]]:
    no_cache = Cache(None)
    modules = Modules(settings.roots, None, no_cache)
    modules.progress = progress
    files = [File(find.module_name(str(path), settings.roots), str(path)) for path in paths]
    with collector_paused():
        tracing = Tracing(settings, modules, no_cache, files)
        facts, found = tracing.flow()
        built = freeze_all(settings, modules, no_cache, tracing.chosen(), facts, 1)
    outcomes = {Path(each.file.path): each.outcome for each in built}
    tools = [tool for each in outcomes.values() for tool in each.tools if not tool.is_skipped]
    diagnostics = [each for owner in outcomes.values() for each in owner.diagnostics]
    diagnostics += [each for tool in tools for each in tool.diagnostics]
    diagnostics += [each for each, _ in findings.report(settings, modules, found, tools)]
    return outcomes, diagnostics


def _unused_output_path(parent: Path) -> Path:
    """Choose a name for the output that none of the user's modules has."""
    path = parent / "generated"
    while path.exists() or path.with_suffix(".py").exists():
        if (output.read(str(path), "__init__.py") or b"").startswith(HEADER.encode()):
            break
        path = parent / f"{path.name}_tools"
    return path
