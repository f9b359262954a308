"""Finds a project's tools, and the settings that fit its layout. It imports none of its code."""

import os
import re
import sys
from collections import Counter
from collections.abc import Collection
from functools import cache, cached_property
from pathlib import Path
from typing import Any, NamedTuple

from ..build import findings
from ..build.cache import Cache
from ..build.interpreter_limits import collector_paused
from ..build.pipeline import Progress
from ..build.servers import Servers
from ..build.tracing import Tracing
from ..build.workers import freeze_all
from ..checks.protections import ABOUT_CALLS
from ..checks.registration import HANDWRITTEN_LISTING, UNFOLLOWED_REGISTRATION, UNLISTED_DECORATOR
from ..checks.rule import Rule
from ..emit import output
from ..frameworks import VENDORED
from ..model import atomic_io
from ..model.diagnostics import Diagnostic
from ..model.header import is_generated
from ..model.outcomes import ModuleOutcome
from ..settings import Settings
from ..source import find
from ..source.checkout import Checkout
from ..source.imports import imports_in
from ..source.modules import File, Modules

_EXCLUDED = (
    *("**/tests", "**/test", "**/test_*.py", "**/*_test.py", "**/conftest.py"),
    *("**/_vendor", "**/_vendored"),
)
# Skipped only at the top level: inside a package these are ordinary names.
_NOT_SOURCES = ("benchmarks", "build", "dist", "doc", "docs", "env", "example", "examples", "venv")
# The packages that show that a project talks to each provider.
_CLIENTS = {
    "openai": ("openai", "agents", "langchain_openai", "litellm"),
    "openai-responses": ("openai", "agents"),
    "anthropic": ("anthropic", "langchain_anthropic"),
    "gemini": ("google.genai", "google.adk", "google.generativeai", "langchain_google_genai"),
    "bedrock": ("langchain_aws", "strands"),
    "ollama": ("ollama", "langchain_ollama"),
    "mcp": ("mcp", "fastmcp", "claude_agent_sdk"),
}
_WORKSPACE = re.compile(rb"^\[tool\.\w+\.workspace\b", re.MULTILINE)
_BACKEND = re.compile(rb"^build-backend\s*=\s*.(?!setuptools)\w", re.MULTILINE)


class Survey(NamedTuple):
    """`values` are the settings to add, and are empty if there is no tool."""

    values: dict[str, Any]
    # The registrations that could not be traced to a function.
    unfollowed: list[Diagnostic]
    # The protections that frozen calls would lose.
    protections: list[Diagnostic]


def whole_project(
    settings: Settings, configured: Collection[str], known: frozenset[str] | None = None
) -> tuple[Settings, dict[str, Any]]:
    """Make settings whose sources are all the project's code. Return the values chosen, too."""
    folder = Path(settings.folder)
    skipped = (str(folder / name) for name in (*_EXCLUDED, *_NOT_SOURCES))
    wide = settings._replace(
        sources=(settings.folder,), exclude=(*settings.exclude, *skipped), output=os.devnull
    )
    layout = _Layout(folder, find.sources(wide, Checkout(wide.roots, known)))
    paths = [Path(each.path) for each in layout.files]
    roots = set(map(Path, settings.roots))
    if "roots" not in configured:
        roots = {folder, *(layout.root(each.parent) for each in paths)}

    chosen: dict[str, Any] = {}
    if "providers" not in configured and (providers := layout.providers(roots)):
        chosen["providers"] = providers
    # Nothing else is known to run a function that has no marker, or that has ours.
    is_ours = settings.discover == "public" or settings.functions or layout.importers("toolfreeze")
    if "dispatch" not in configured and not is_ours:
        chosen["dispatch"] = False
    sources = tuple(map(str, paths))
    return wide._replace(sources=sources, roots=_names(roots), **chosen), chosen


def survey(
    settings: Settings,
    configured: Collection[str],
    known: frozenset[str] | None,
    progress: Progress | None,
) -> Survey:
    """Choose the settings that are not yet `configured`. With `known`, read only those files."""
    wide, chosen = whole_project(settings, configured, known)
    folder, roots = Path(settings.folder), set(map(Path, wide.roots))
    counts = Counter[Path]()
    outcomes, diagnostics = _read(wide, progress)

    def breaking(*rules: Rule) -> list[Diagnostic]:
        return [each for each in diagnostics if any(each.code == rule.code for rule in rules)]

    # The build has seen these hand their functions to a framework, which goes on calling them.
    markers = sorted({each.message.split()[0] for each in breaking(UNLISTED_DECORATOR)})
    if markers and "decorators" not in configured and not wide.dispatch:
        chosen["decorators"] = markers
        outcomes, diagnostics = _read(wide._replace(decorators=tuple(markers)), progress)
    # `toolfreeze record` can find the tools of such a module, provided that it is a source.
    unread = breaking(UNFOLLOWED_REGISTRATION, HANDWRITTEN_LISTING)
    recordable = Counter(folder / each.location.path for each in unread)
    for file, outcome in outcomes.items():
        is_unread = any(each.severity == "error" for each in outcome.diagnostics)
        if count := len(outcome.tools) + recordable[file] + is_unread:
            counts[_package(file, _root_of(file, roots))] += count

    values = _values(settings._replace(**chosen), configured, counts, roots) if counts else {}
    lost = [each for each in diagnostics if each.code in ABOUT_CALLS and wide.dispatch]
    return Survey(values and values | chosen, unread, lost)


def _package(file: Path, root: Path) -> Path:
    """Return a file's top package. Other projects may share a namespace package above that."""
    below = [each for each in reversed(file.parents) if root in each.parents]
    regular = (each for each in below if (each / "__init__.py").exists())
    return next(regular, below[0] if below else file)


def _values(
    settings: Settings, configured: Collection[str], counts: Counter[Path], roots: set[Path]
) -> dict[str, Any]:
    folder = Path(settings.folder)
    # Take the whole package, so that a tool in a new module is not missed.
    sources = sorted({next(p for p in (e, *e.parents) if p.parent in roots) for e in counts})

    def relative(path: Path) -> str:
        return Path(os.path.relpath(path, folder)).as_posix()

    found: dict[str, Any] = {"sources": list(map(relative, sources))}
    out = Path(settings.output)
    if "output" not in configured:
        ((home, count),) = counts.most_common(1)
        # Inside the main package, the output is importable and shipped wherever the tools are. But
        # there it must be excluded, and init does not edit an `exclude` that the user wrote.
        is_inside = home.is_dir() and 2 * count > counts.total() and "exclude" not in configured
        if is_inside and settings.dispatch:
            out = _unused_output_path(home, "generated")
        else:
            # A contract alone is not shipped.
            parent = _root_of(home, roots) if settings.dispatch else folder
            out = _unused_output_path(parent, _top_level_name(folder, home))
        found["output"] = relative(out)
    exclude = [relative(out)] if any(each in out.parents for each in sources) else []
    exclude += (each for each in _EXCLUDED if any(any(path.glob(each)) for path in sources))
    if exclude and "exclude" not in configured:
        found["exclude"] = exclude
    needed = {folder, *(source.parent for source in sources), *({folder / "src"} & roots)}
    if "roots" not in configured and _names(needed) != settings.roots:
        found["roots"] = [relative(root) for root in sorted(needed, reverse=True)]
    return found


def _root_of(path: Path, roots: set[Path]) -> Path:
    return next(each for each in path.parents if each in roots)


def _top_level_name(folder: Path, home: Path) -> str:
    """Name an output that is in no package."""
    own, *outer = (
        atomic_io.read(str(each / "pyproject.toml")) or b"" for each in (folder, *folder.parents)
    )
    # The members of a workspace are installed side by side.
    is_member = any(map(_WORKSPACE.search, outer))
    name = re.sub(r"^\d|\W", "_", f"{folder.name}_generated") if is_member else "generated"
    # setuptools refuses a flat layout with a second package, unless that is private.
    is_flat = home.is_dir() and home.parent == folder
    is_discovered = is_flat and b"[project]" in own and not _BACKEND.search(own)
    return f"_{name}" if is_discovered else name


def _names(paths: set[Path]) -> tuple[str, ...]:
    return tuple(map(str, sorted(paths, reverse=True)))


class _Layout:
    """Infers import roots from how the project imports itself. Few files need parsing for that."""

    def __init__(self, folder: Path, files: list[File]) -> None:
        self._folder = folder
        self._modules = Modules((), None, Cache(None))
        self.root = cache(self._root)
        self.importers = cache(self._importers)
        # Under a name that no package has, whatever a file imports relatively stays apart.
        unnamed = (File("-." * each.path.count(os.sep), each.path) for each in files)
        readable = filter(self._modules.is_readable, unnamed)
        self.files = [each for each in readable if not is_generated(self._modules.data(each))]

    def _root(self, start: Path) -> Path:
        """Return the import root of the files in a folder."""
        if start == self._folder or not start.name.isidentifier():
            return start
        if start.name == "src":
            # One script that imports it as a package does not make it one.
            bare = sum(len(self.importers(each)) for each in _children(start))
            return self.root(start.parent) if len(self.importers("src")) > bare else start
        if not ((start / "__init__.py").exists() or self.importers(start.name)):
            users = ((e, Path(file.path)) for e in _children(start) for file in self.importers(e))
            # A module such as `adapters/mcp.py` imports the library that it is named after.
            if any(path.is_relative_to(start) and path.stem != name for name, path in users):
                return start
        return self.root(start.parent)

    def providers(self, roots: set[Path]) -> list[str]:
        """List the providers whose clients the project imports."""
        own = {name for root in roots for name in _children(root)}
        # Its client is made by name.
        boto = any(b"bedrock-runtime" in self._modules.data(e) for e in self.importers("boto3"))
        return [
            provider
            for provider, packages in _CLIENTS.items()
            if any(self.importers(each) for each in packages if each not in own)
            or (boto and provider == "bedrock")
        ]

    def _importers(self, package: str) -> list[File]:
        """List the files that import a package which is not Python's own."""
        top = package.partition(".")[0]
        return [
            file
            for file in (() if top in sys.stdlib_module_names else self._suspects.get(top, ()))
            if any(
                VENDORED.sub("", f"{each.module}.{each.name}.").startswith(f"{package}.")
                for each in self._modules.outline(file).imports
            )
        ]

    @cached_property
    def _suspects(self) -> dict[str, set[File]]:
        """By top-level package, the files whose text seems to import it."""
        found: dict[str, set[File]] = {}
        for file in self.files:
            text = self._modules.data(file).decode(errors="replace")
            for module, _ in imports_in(file, text):
                found.setdefault(VENDORED.sub("", module).partition(".")[0], set()).add(file)
        return found


def _children(folder: Path) -> set[str]:
    return {child.name.removesuffix(".py") for child in folder.iterdir()}


def _read(
    settings: Settings, progress: Progress | None
) -> tuple[dict[Path, ModuleOutcome], list[Diagnostic]]:
    no_cache = Cache(None)
    modules = Modules(settings.roots, None, no_cache)
    modules.progress = progress
    files = [File(find.module_name(path, settings.roots), path) for path in settings.sources]
    with collector_paused():
        tracing = Tracing(settings, modules, no_cache, files)
        facts, found = tracing.flow()
        built = freeze_all(settings, modules, no_cache, tracing.chosen(), facts, 1)
    outcomes = {Path(each.file.path): each.outcome for each in built}
    tools = [tool for each in outcomes.values() for tool in each.tools if not tool.is_skipped]
    diagnostics = [each for owner in outcomes.values() for each in owner.diagnostics]
    diagnostics += [each for tool in tools for each in tool.diagnostics]
    features = {key: text for each in outcomes.values() for key, text in each.features.items()}
    servers = Servers(settings, facts, tools, features)
    traced = map(servers.with_listed, found)
    diagnostics += [each for each, _ in findings.report(settings, modules, traced, tools, servers)]
    return outcomes, diagnostics


def _unused_output_path(parent: Path, name: str) -> Path:
    """Choose a name for the output that none of the user's modules has."""
    path = parent / name
    while path.exists() or path.with_suffix(".py").exists():
        if is_generated(output.read(str(path), "__init__.py")):
            break
        path = parent / f"{path.name}_tools"
    return path
