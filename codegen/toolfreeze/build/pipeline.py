"""Runs a build: from settings to files and diagnostics. It writes nothing but the cache."""

import json
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from types import ModuleType
from typing import Any, NamedTuple

from ..emit import output
from ..model.diagnostics import Diagnostic
from ..model.hashing import digest
from ..model.trace import Question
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


class _Stamp(NamedTuple):
    """The last build, with a digest in place of each file, and what it depends on."""

    build: Build
    dependencies: dict[Question, object]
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
    remove_from_project(settings.folder)
    disk_cache = Cache(settings.folder if cache else None)
    modules = Modules(settings.roots, tracked, disk_cache)
    modules.progress = progress
    settings = settings._replace(facts=fact_files.load(settings, modules))
    with collector_paused(), _pydantic_plugins_disabled():
        return on_large_stack(lambda: _build(settings, modules, disk_cache, workers))


@contextmanager
def _pydantic_plugins_disabled() -> Iterator[None]:
    """Keep pydantic from importing plugins, which only observe validation and are slow to find.

    Its loader is slow to import even so, so a stand-in takes its private name meanwhile.
    """
    variable = "PYDANTIC_DISABLE_PLUGINS"
    if variable in os.environ:
        yield
        return
    os.environ[variable] = "__all__"
    loader = ModuleType("pydantic.plugin._loader")
    vars(loader)["get_plugins"] = tuple
    is_replaced = sys.modules.setdefault(loader.__name__, loader) is loader
    try:
        yield
    finally:
        os.environ.pop(variable, None)
        if is_replaced:
            del sys.modules[loader.__name__]


def _build(settings: Settings, modules: Modules, cache: Cache, workers: int) -> Build:
    tracing = Tracing(settings, modules, cache, source_files(settings, modules))

    def key() -> str:
        chosen = [(file, modules.fingerprint(file)) for file in tracing.chosen()]
        return digest(repr((settings, chosen, tracing.trace.digest)).encode())

    stamp, index = cache.get(_Stamp, settings.output, key()), modules.index.fingerprint
    if stamp and (result := _read_unchanged(stamp, settings, modules)):
        updated = stamp._replace(index_fingerprint=index)
    else:
        result, dependencies = _freeze(settings, modules, cache, tracing, workers)
        digests = {path: digest(data).encode() for path, data in result.files.items()}
        updated = _Stamp(result._replace(files=digests), dependencies, index)
        cache.trim()
    if cache.is_kept and updated != stamp:
        modules.save_searches([*updated.dependencies, *tracing.trace.dependencies])
        cache.put(updated, settings.output, key())
    if modules.settled != modules.known:
        cache.put(modules.settled, "fingerprints", "")
    return result


def _freeze(
    settings: Settings, modules: Modules, cache: Cache, tracing: Tracing, workers: int
) -> tuple[Build, dict[Question, object]]:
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
    dependencies = {each: modules.answer(each) for each in list(modules.consulted)}
    for each in built:
        dependencies |= each.outcome.dependencies
    return result, dependencies


def source_files(settings: Settings, modules: Modules) -> list[File]:
    """List the sources, and the modules of the `functions` setting. Raises UsageError."""
    files = find.sources(settings, modules) if settings.sources or not settings.functions else []
    for name in sorted({each.partition(":")[0] for each in settings.functions}):
        if not (file := modules.find(name)):
            problem = f"the project has no module {name}: correct the name, or set `roots`"
            raise UsageError(f"[tool.toolfreeze] functions: {problem}")
        files.append(file)
    return list(dict.fromkeys(files))


def _read_unchanged(stamp: _Stamp, settings: Settings, modules: Modules) -> Build | None:
    """Read the last build back from the output folder, if nothing has changed since."""
    is_same = stamp.index_fingerprint == modules.index.fingerprint
    if not modules.hold(stamp.dependencies, is_index_unchanged=is_same):
        return None
    files = {}
    for path, expected in stamp.build.files.items():
        data = output.read(settings.output, path)
        if data is None or digest(data).encode() != expected:
            return None
        files[path] = data
    return stamp.build._replace(files=files, is_read_back=True)
