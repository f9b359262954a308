"""Shared by the commands that read source: their flags, and running a build with progress."""

import argparse
import atexit
import gc
import os
import sys
import time

from .. import settings as configuration
from ..build.pipeline import Build, Progress, build
from ..settings import Settings, UsageError

_QUIET_SECONDS = 1.0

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
    cores = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
    progress = _progress(time.monotonic()) if sys.stderr.isatty() else None
    return build(
        settings, tracked=tracked, cache=not arguments.no_cache, workers=cores, progress=progress
    )


def _progress(start: float) -> Progress:
    def show(done: int, total: int) -> None:
        if time.monotonic() - start > _QUIET_SECONDS:
            line = f"reading {done} of {total} modules" if done < total else ""
            print(f"\r\x1b[K{line}", end="", file=sys.stderr, flush=True)

    return show
