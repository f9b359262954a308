"""Runs a build again whenever a file that it may read changes, for `generate --watch`."""

import argparse
import contextlib
import gc
import os
import sys
from collections.abc import Callable, Iterator
from importlib import import_module

from .. import settings as configuration
from ..build.cache import Cache
from ..model import facts
from ..settings import MissingRootError, Settings, UsageError
from ..source.checkout import is_environment, is_skipped
from . import building

# An editor's save is several events. A build starts once there has been none for this long.
_QUIET_MS = 10
# The watcher says nothing when it starts, so its first timeout is the sign that it is ready.
_TIMEOUT_MS = 100
# A build imports these only when a source has changed, which would slow the first save.
_PRELOADED = ("..build.assemble", "..discover.flow.schedule", "..source.parse", "black")


class _Inputs:
    """The settings file, the recorded facts, and every module below the roots and sources.

    `files` has the state of each, and `folders` is where to watch for a change.
    """

    def __init__(self, arguments: argparse.Namespace) -> None:
        config = os.path.abspath(arguments.config or configuration.nearest() or "pyproject.toml")
        try:
            settings = building.settings_of(arguments, writes=False)
        except UsageError as problem:
            # Nothing can be built until the settings are corrected, or a missing root is made.
            folder = os.path.realpath(os.path.dirname(config))
            missing = (problem.root,) if isinstance(problem, MissingRootError) else ()
            settings = Settings(folder, os.path.join(folder, "generated"), (folder, *missing))
        self.folders: set[str] = set()
        self.files: dict[str, tuple[int, int, int]] = {}
        self._walked = {os.path.realpath(settings.output)}
        self._add_file(config)
        self._add_tree(os.path.join(settings.folder, facts.FOLDER), ".json")
        for top in (*settings.roots, *map(_before_wildcard, settings.sources)):
            if os.path.isfile(top):
                self._add_file(top)
            else:
                self._add_tree(top, ".py")

    def may_include(self, path: str) -> bool:
        is_known = path in self.files or path in self.folders
        return is_known or path.endswith((".py", ".json", ".toml")) or os.path.isdir(path)

    def _add_tree(self, top: str, suffix: str) -> None:
        self._add_folder(top)
        for folder, folders, names in os.walk(top, followlinks=True):
            real = os.path.realpath(folder)
            if real in self._walked or (folder != top and is_environment(names, folders)):
                folders.clear()
                continue
            self._walked.add(real)
            self.folders.add(real)
            folders[:] = [name for name in folders if not is_skipped(name)]
            for name in names:
                if name.endswith(suffix) and not is_skipped(name):
                    self._add_file(os.path.join(real, name), has_folder=True)

    def _add_file(self, path: str, *, has_folder: bool = False) -> None:
        if not has_folder or os.path.islink(path):
            self._add_folder(os.path.dirname(path))
            path = os.path.realpath(path)
            self._add_folder(os.path.dirname(path))
        with contextlib.suppress(OSError):
            status = os.stat(path)
            self.files[path] = status.st_mtime_ns, status.st_size, status.st_ino

    def _add_folder(self, folder: str) -> None:
        """Watch a folder or, until it exists, the nearest one above it."""
        while not os.path.isdir(folder):
            folder = os.path.dirname(folder)
        self.folders.add(os.path.realpath(folder))


def watch(arguments: argparse.Namespace, build: Callable[[], object]) -> None:
    """Call `build` now and after each change, until the user interrupts."""
    built = None
    for inputs, is_touched in _changes(arguments):
        if built == inputs.files and not is_touched:
            continue
        try:
            build()
        except UsageError as problem:
            print(f"toolfreeze: error: {problem}", file=sys.stderr)
        sys.stdout.flush()
        if built is None:
            _warm_up()
            print("watching for changes; press Ctrl-C to stop", file=sys.stderr)
        built = inputs.files
        # Now, while nobody is waiting, and not in the next build.
        gc.collect()


def _warm_up() -> None:
    Cache.decoded = {}
    for name in _PRELOADED:
        import_module(name, __package__)
    # The libraries' objects stay alive, so no collection needs to visit them.
    gc.collect()
    gc.freeze()


def _changes(arguments: argparse.Namespace) -> Iterator[tuple[_Inputs, bool]]:
    """Yield the inputs whenever they may have changed, and whether an event named one of them."""
    try:
        import watchfiles
    except ImportError:
        raise UsageError(
            "--watch needs watchfiles: install toolfreeze[watch], or run `pip install watchfiles`"
        ) from None

    inputs = _Inputs(arguments)
    while True:
        watched, is_new = inputs.folders, True
        # Folder by folder, since a recursive watch would take in environments and node_modules.
        batches = watchfiles.watch(
            *watched,
            watch_filter=None,
            step=_QUIET_MS,
            rust_timeout=_TIMEOUT_MS,
            yield_on_timeout=True,
            recursive=False,
            ignore_permission_denied=True,
        )
        try:
            for batch in batches:
                paths = {path for _, path in batch}
                if not (is_new or any(map(inputs.may_include, paths))):
                    continue
                inputs, is_new = _Inputs(arguments), False
                # A folder that was deleted and made again has lost its watch.
                deleted = {path for change, path in batch if change == watchfiles.Change.deleted}
                if inputs.folders != watched or deleted & watched:
                    break
                yield inputs, not paths.isdisjoint(inputs.files)
        except FileNotFoundError:
            inputs = _Inputs(arguments)
        except OSError as problem:
            raise UsageError(f"the project cannot be watched: {problem}") from None
        finally:
            batches.close()


def _before_wildcard(source: str) -> str:
    while set(source) & set("*?[") and not os.path.lexists(source):
        source = os.path.dirname(source)
    return source
