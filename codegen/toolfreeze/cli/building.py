"""Shared by the commands that read source: their flags, and running a build with progress."""

import argparse
import atexit
import gc
import os
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager

from .. import settings as configuration
from ..build.pipeline import Build, Progress, build
from ..settings import Settings, UsageError
from .report import printable

_QUIET_SECONDS = 2.0
_REFRESH_SECONDS = 0.1
_MAX_WIDTH = 79

# Python's last collection would take apart every library that a build has imported, for nothing.
atexit.register(gc.freeze)


def add_flags(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("paths", nargs="*", metavar="PATH", help="overrides `sources`")
    parser.add_argument("--out", metavar="DIR", help="overrides `output`")
    parser.add_argument("--public", action="store_true", help="take every public function too")
    parser.add_argument("--tracked", action="store_true", help="read only the files that git knows")
    parser.add_argument("--no-cache", action="store_true", help="neither read nor write the cache")


def settings_of(arguments: argparse.Namespace, *, writes: bool) -> Settings:
    settings = configuration.load(arguments.config)
    if arguments.paths:
        if writes and settings.sources and not arguments.out:
            raise UsageError(
                "`sources` is set, so PATH needs --out as well: otherwise the tools of the other "
                "sources would be removed from the output"
            )
        from ..checks.project import UNUSED_OPTIONS

        # The other entries of `options` may be for sources that are not being read.
        ignore = (*settings.ignore, UNUSED_OPTIONS.code)
        settings = settings._replace(
            sources=tuple(map(os.path.abspath, arguments.paths)), ignore=ignore
        )
    if arguments.out:
        settings = settings._replace(output=os.path.abspath(arguments.out))
    return settings._replace(discover="public") if arguments.public else settings


def run_build(settings: Settings, arguments: argparse.Namespace) -> Build:
    tracked = None
    if arguments.tracked:
        from ..source import git

        tracked = git.tracked(settings.folder)
    return build_with_progress(settings, tracked, cache=not arguments.no_cache)


def build_with_progress(
    settings: Settings, tracked: frozenset[str] | None = None, *, cache: bool = True
) -> Build:
    cores = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
    with progress() as show:
        return build(settings, tracked=tracked, cache=cache, workers=cores, progress=show)


@contextmanager
def progress() -> Iterator[Progress | None]:
    """Give a function that keeps one line of a terminal up to date, once the block is slow."""
    due, is_shown = time.monotonic() + _QUIET_SECONDS, False

    def show(text: str) -> None:
        nonlocal due, is_shown
        if time.monotonic() > due:
            due, is_shown = time.monotonic() + _REFRESH_SECONDS, True
            print(f"\r\x1b[K{printable(text)[:_MAX_WIDTH]}", end="", file=sys.stderr, flush=True)

    try:
        yield show if sys.stderr.isatty() else None
    finally:
        if is_shown:
            print("\r\x1b[K", end="", file=sys.stderr, flush=True)
