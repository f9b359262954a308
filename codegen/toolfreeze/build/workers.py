"""Gets each source module's result: from the cache, or by freezing it, on every core if need be."""

import gc
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import NamedTuple

from ..emit import render
from ..model.outcomes import Result
from ..settings import Settings
from ..source import skim
from ..source.modules import File, Modules
from ..source.text import SourceError
from .cache import Store, digest

# Below this much source, starting processes costs more than it saves.
_PARALLEL_BYTES = 60_000


class Done(NamedTuple):
    """`rendered` is the dispatch module and its JSON, where they were made in this run."""

    file: File
    result: Result
    rendered: tuple[bytes, bytes] | None = None


class _Job(NamedTuple):
    settings: Settings
    modules: Modules
    store: Store

    def key(self, file: File) -> str:
        # Which files are sources has no bearing on any one of them.
        settings = self.settings._replace(sources=(), exclude=(), output="")
        return digest(repr((settings, file, self.modules.fingerprint(file))).encode())

    def run(self, file: File) -> Done:
        from .freeze import freeze

        result = freeze(self.settings, self.modules, file)
        rendered = None
        if plans := [each["frozen"]["plan"] for each in result["outcomes"] if each["frozen"]]:
            rendered = render.dispatch(file.module, plans, self.settings.standalone)
            result["digests"] = [digest(data) for data in rendered]
        self.store.put("results", file.path, self.key(file), result)
        return Done(file, result, rendered)


def freeze_all(
    settings: Settings,
    modules: Modules,
    store: Store,
    files: list[File],
    workers: int,
    progress: Callable[[int, int], None] | None,
) -> list[Done]:
    """In the order of `files`, less those that plainly hold no tool."""
    job = _Job(settings, modules, store)
    done: dict[File, Done] = {}
    sizes: dict[File, int] = {}
    with _few_collections():
        for file in files:
            try:
                if settings.discover == "marked" and not skim.may_hold_tools(
                    modules.text(file), settings.decorators
                ):
                    continue
                size = len(modules.data(file))
            except SourceError:
                size = 0
            finally:
                modules.release(file)
            result = store.get("results", file.path, job.key(file))
            if result is not None and modules.are_in(result["states"]):
                done[file] = Done(file, result)
            else:
                sizes[file] = size
        workers = min(workers, len(sizes), 1 + sum(sizes.values()) // _PARALLEL_BYTES)
        waiting = sorted(sizes, key=lambda file: -sizes[file])
        finished = _in_processes(job, waiting, workers) if workers > 1 else map(job.run, waiting)
        for count, each in enumerate(finished, 1):
            done[each.file] = each
            if progress:
                progress(count, len(waiting))
    return [done[file] for file in files if file in done]


@contextmanager
def _few_collections() -> Iterator[None]:
    """Nearly all that a build allocates stays alive, so the usual collections find nothing."""
    thresholds = gc.get_threshold()
    gc.set_threshold(200_000, 20, 20)
    try:
        yield
    finally:
        gc.set_threshold(*thresholds)


_jobs: list[_Job] = []


def _start(job: _Job) -> None:
    import os
    import threading
    from multiprocessing import parent_process

    def leave_with_parent() -> None:
        parent = parent_process()
        if parent is not None:
            parent.join()
            os._exit(1)

    # A worker whose parent was killed would otherwise wait for work for ever.
    threading.Thread(target=leave_with_parent, daemon=True).start()
    _jobs.append(job)


def _run(file: File) -> Done:
    return _jobs[-1].run(file)


def _in_processes(job: _Job, files: list[File], workers: int) -> Iterator[Done]:
    import multiprocessing
    from concurrent.futures import ProcessPoolExecutor

    # A forked worker has the parent's imports and what it has read. Elsewhere forking is unsafe.
    context = multiprocessing.get_context("fork" if sys.platform == "linux" else "spawn")
    pool = ProcessPoolExecutor(workers, context, _start, (job,))
    try:
        yield from pool.map(_run, files)
    finally:
        pool.shutdown(cancel_futures=True)
