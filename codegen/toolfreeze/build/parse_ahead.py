"""Parses changed files on the other cores while the main process imports the rest of the build.

Importing libcst takes about as long as importing everything else, and a build that finds its
syntax trees in the cache never imports it. The helpers only fill the cache, so whatever they miss
or fail at is parsed later, as usual.
"""

import os
import signal
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress

from ..settings import Settings
from ..source.errors import SourceError
from ..source.modules import File, Modules

# Below this much source, another process costs more than it saves.
PARALLEL_BYTES = 60_000


@contextmanager
def parsing_ahead(
    settings: Settings, modules: Modules, files: list[File], helpers: int
) -> Iterator[None]:
    """Parse files into the cache during the block, in at most `helpers` forked processes."""
    # Elsewhere forking is unsafe. With libcst imported, the block has nothing slow to import.
    if sys.platform != "linux" or "libcst" in sys.modules or not helpers:
        yield
        return
    waiting = [file for file in files if _is_wanted(settings, modules, file)]
    size = sum(len(modules.data(file)) for file in waiting)
    helpers = min(helpers, len(waiting), 1 + size // PARALLEL_BYTES)
    running = []
    try:
        with suppress(OSError):
            for index in range(helpers):
                running.append(_fork(modules, waiting[index::helpers]))
        yield
        if size > PARALLEL_BYTES:
            _parse(modules, reversed(waiting))
    except BaseException:
        for helper in running:
            with suppress(ProcessLookupError):
                os.kill(helper, signal.SIGKILL)
        raise
    finally:
        for helper in running:
            # A process that ignores SIGCHLD has no children to wait for.
            with suppress(ChildProcessError):
                os.waitpid(helper, 0)


def _is_wanted(settings: Settings, modules: Modules, file: File) -> bool:
    """Guess whether the build will have to parse a file. A wrong guess costs only time."""
    try:
        data = modules.data(file)
    except SourceError:
        return False
    may_hold_tools = settings.discover == "public" or b"tool" in data.lower()
    return may_hold_tools and not modules.has_syntax(file)


def _fork(modules: Modules, files: list[File]) -> int:
    if helper := os.fork():
        return helper
    try:
        for file in files:
            _parse(modules, [file])
            modules.release(file)
    finally:
        os._exit(0)


def _parse(modules: Modules, files: Iterable[File]) -> None:
    for file in files:
        # Another process may have got there first. The build itself reports a file's errors.
        if not modules.has_syntax(file):
            with suppress(SourceError):
                modules.syntax(file)
