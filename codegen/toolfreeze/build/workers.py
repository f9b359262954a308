"""Gets each source module's outcome from the cache, or freezes it, in parallel if that pays."""

import gc
import sys
from collections.abc import Iterator
from typing import Any, NamedTuple

from ..discover.flow.records import FlowFacts
from ..emit import render
from ..model.hashing import digest
from ..model.outcomes import ModuleOutcome
from ..model.trace import Question
from ..settings import Settings
from ..source.modules import File, Modules
from .cache import Cache
from .freeze import freeze
from .interpreter_limits import skip_young_objects

# Below this much source, another process costs more than it saves.
_PARALLEL_BYTES = 60_000


class BuiltModule(NamedTuple):
    """A source module's outcome, with its dispatch module and JSON if this run rendered them."""

    file: File
    outcome: ModuleOutcome
    rendered: tuple[bytes, bytes] | None = None


class _FreezeJob(NamedTuple):
    settings: Settings
    modules: Modules
    cache: Cache
    facts: FlowFacts

    def key(self, file: File) -> str:
        # A module's outcome does not depend on which other files are sources.
        settings = self.settings._replace(sources=(), exclude=(), output="")
        return digest(repr((settings, file, self.modules.fingerprint(file))).encode())

    def cached(self, file: File) -> ModuleOutcome | None:
        """Return a file's outcome from an earlier build, if its inputs are unchanged."""
        outcome = self.cache.get(ModuleOutcome, file.path, self.key(file))
        if outcome is None or not self.modules.hold(outcome.dependencies):
            return None
        facts = self.facts.digest_for(file.module, (each.key for each in outcome.tools))
        return outcome if facts == outcome.facts_digest else None

    def run(self, file: File) -> BuiltModule:
        # The last module's scopes and types are cycles, and are quickest to collect while young.
        gc.collect(0)
        outcome = freeze(self.settings, self.modules, file, self.facts)
        rendered = None
        if outcome.plans and self.settings.dispatch:
            rendered = render.dispatch(file.module, outcome.plans, self.settings.standalone)
            outcome = outcome._replace(digests=tuple(map(digest, rendered)))
        self.cache.put(outcome, file.path, self.key(file))
        return BuiltModule(file, outcome, rendered)


def freeze_all(
    settings: Settings,
    modules: Modules,
    cache: Cache,
    files: list[File],
    facts: FlowFacts,
    workers: int,
) -> list[BuiltModule]:
    """Freeze each file with the facts that the flow analysis found. Return them in order."""
    done: dict[File, BuiltModule] = {}
    sizes: dict[File, int] = {}
    render.keep_templates_in(cache)
    job = _FreezeJob(settings, modules, cache, facts)
    for file in files:
        if outcome := job.cached(file):
            done[file] = BuiltModule(file, outcome)
        else:
            sizes[file] = len(modules.data(file)) if modules.is_readable(file) else 0
    workers = min(workers, len(sizes), 1 + sum(sizes.values()) // _PARALLEL_BYTES)
    waiting = sorted(sizes, key=lambda file: -sizes[file])
    skip_young_objects()
    finished = _in_processes(job, waiting, workers) if workers > 1 else map(job.run, waiting)
    for count, each in enumerate(finished, 1):
        done[each.file] = each
        if modules.progress:
            modules.progress(f"freezing {count} of {len(waiting)} modules")
    return [done[file] for file in files]


_jobs: list[_FreezeJob] = []


def _start(job: _FreezeJob) -> None:
    import os
    import threading
    from multiprocessing import parent_process

    def exit_with_parent() -> None:
        parent = parent_process()
        if parent is not None:
            parent.join()
            os._exit(1)

    # A worker whose parent was killed would otherwise wait for work for ever.
    threading.Thread(target=exit_with_parent, daemon=True).start()
    job.modules.progress = None
    _jobs.append(job)


def _run(file: File) -> tuple[BuiltModule, dict[Question, Any]]:
    """Freeze a file. The searches that it took go back too, for the parent to cache."""
    built, searches = _jobs[-1].run(file), _jobs[-1].modules.searches
    return built, {each: searches[each] for each in built.outcome.dependencies if each in searches}


def _in_processes(job: _FreezeJob, files: list[File], workers: int) -> Iterator[BuiltModule]:
    import multiprocessing
    from concurrent.futures import ProcessPoolExecutor

    # A forked worker has the parent's imports and what it has read. Elsewhere forking is unsafe.
    context = multiprocessing.get_context("fork" if sys.platform == "linux" else "spawn")
    pool = ProcessPoolExecutor(workers, context, _start, (job,))
    try:
        for built, searches in pool.map(_run, files):
            job.modules.searches.update(searches)
            yield built
    finally:
        pool.shutdown(cancel_futures=True)
