"""Runs a build: from settings to files and diagnostics. It writes nothing but the cache."""

import json
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

from ..emit import output
from ..model.diagnostics import Diagnostic
from ..model.hashing import digest
from ..settings import Settings, UsageError
from ..source import find
from ..source.modules import File, Modules
from . import fact_files
from .cache import Cache, remove_from_project
from .interpreter_limits import collector_paused, on_large_stack
from .tracing import Tracing

Progress = Callable[[str], None]


class Build(NamedTuple):
    """The result of a build. `files` is the generated package, with the tools that passed."""

    files: dict[str, bytes]
    diagnostics: list[Diagnostic]
    # The sources of the functions that `# toolfreeze: skip` leaves out.
    skipped: list[str]
    # The source, name, path and line of each other function that was meant as a tool.
    declared: list[tuple[str, str, str, int]]
    tool_count: int
    # Whether `files` was just read from the output folder.
    is_read_back: bool = False

    @property
    def failed(self) -> bool:
        return any(each.severity == "error" for each in self.diagnostics)

    def records(self) -> list[dict[str, Any]]:
        records: list[dict[str, Any]] = json.loads(self.files["tools.json"])["tools"]
        return records


class BuildStamp(NamedTuple):
    """A summary of the last build, enough to tell that it is still current."""

    # The state of each module that was read, and the digest of each output file.
    dependencies: dict[str, str]
    digests: dict[str, str]
    diagnostics: list[Diagnostic]
    skipped: list[str]
    declared: list[tuple[str, str, str, int]]
    tool_count: int
    # While this is the fingerprint of the project's index, no answer from there has changed.
    index_fingerprint: str


def build(
    settings: Settings,
    *,
    tracked: frozenset[str] | None = None,
    cache: bool = True,
    workers: int = 1,
    progress: Progress | None = None,
) -> Build:
    """Build the package in memory, or raise UsageError. With `tracked`, read only those files."""
    with collector_paused(), _pydantic_plugins_disabled():
        return on_large_stack(lambda: _build(settings, tracked, cache, workers, progress))


@contextmanager
def _pydantic_plugins_disabled() -> Iterator[None]:
    """Keep pydantic from importing plugins, which only observe validation and are slow to find."""
    variable = "PYDANTIC_DISABLE_PLUGINS"
    if variable in os.environ:
        yield
        return
    os.environ[variable] = "__all__"
    try:
        yield
    finally:
        os.environ.pop(variable, None)


def _build(
    settings: Settings,
    tracked: frozenset[str] | None,
    cache: bool,
    workers: int,
    progress: Progress | None,
) -> Build:
    settings = settings._replace(facts=fact_files.load(settings, tracked))
    remove_from_project(settings.folder)
    disk_cache = Cache(settings.folder if cache else None)
    modules = Modules(settings.roots, tracked, disk_cache)
    files = source_files(settings, modules)
    modules.progress = progress
    tracing = Tracing(settings, modules, disk_cache, files)

    def key() -> str:
        chosen = [(file, modules.fingerprint(file)) for file in tracing.chosen()]
        return digest(repr((settings, chosen, tracing.trace.digest)).encode())

    stamp = disk_cache.get(BuildStamp, settings.output, key())
    result = stamp and _read_unchanged(stamp, settings, modules)
    if stamp and result:
        updated = stamp._replace(index_fingerprint=modules.index.fingerprint)
    else:
        result, updated = _freeze(settings, modules, disk_cache, tracing, workers)
        disk_cache.trim()
    if cache and updated != stamp:
        # Workers asked the index in processes of their own, so this one asks again to save it.
        modules.are_in({k: v for k, v in updated.dependencies.items() if _is_from_index(k)})
        modules.index.save()
        modules.save_searches()
        disk_cache.put(updated, settings.output, key())
    modules.save_fingerprints()
    return result


def _freeze(
    settings: Settings, modules: Modules, cache: Cache, tracing: Tracing, workers: int
) -> tuple[Build, BuildStamp]:
    # Imported only now, to keep a build with no change quick.
    from ..checks.protections import ABOUT_CALLS
    from ..checks.rules import validate_ignored
    from .assemble import assemble
    from .workers import freeze_all

    validate_ignored(settings.ignore)
    if not settings.dispatch:
        settings = settings._replace(ignore=(*settings.ignore, *ABOUT_CALLS))
    flow = tracing.flow()
    built = freeze_all(settings, modules, cache, tracing.chosen(), flow.facts, workers)
    modules.start_consulting()
    result = Build(*assemble(settings, modules, built, flow))
    dependencies = {name: modules.state(name) for name in sorted(modules.consulted)}
    for each in built:
        dependencies |= each.outcome.dependencies
    digests = {path: digest(data) for path, data in result.files.items()}
    index = modules.index.fingerprint
    found = result.diagnostics, result.skipped, result.declared, result.tool_count
    return result, BuildStamp(dependencies, digests, *found, index)


def source_files(settings: Settings, modules: Modules) -> list[File]:
    """List the sources, and the modules of the `functions` setting. Raises UsageError."""
    has_sources = settings.sources or not settings.functions
    files = find.sources(settings, modules.checkout) if has_sources else []
    return list(dict.fromkeys([*files, *_listed_files(settings, modules)]))


def _listed_files(settings: Settings, modules: Modules) -> Iterator[File]:
    """Yield the modules that the `functions` setting names, which need not be in `sources`."""
    for name in sorted({each.partition(":")[0] for each in settings.functions}):
        file = modules.find(name)
        if file is None:
            problem = f"the project has no module {name}: correct the name, or set `roots`"
            raise UsageError(f"[tool.toolfreeze] functions: {problem}")
        yield file


def _is_from_index(dependency: str) -> bool:
    return dependency.startswith(("matching:", "mutations:"))


def _read_unchanged(stamp: BuildStamp, settings: Settings, modules: Modules) -> Build | None:
    """Read the last build back from the output folder, if nothing has changed since."""
    dependencies = stamp.dependencies
    if stamp.index_fingerprint == modules.index.fingerprint:
        dependencies = {k: state for k, state in dependencies.items() if not _is_from_index(k)}
    if not modules.are_in(dependencies):
        return None
    files = {}
    for path, expected in stamp.digests.items():
        data = output.read(settings.output, path)
        if data is None or digest(data) != expected:
            return None
        files[path] = data
    found = stamp.diagnostics, stamp.skipped, stamp.declared, stamp.tool_count
    return Build(files, *found, is_read_back=True)
