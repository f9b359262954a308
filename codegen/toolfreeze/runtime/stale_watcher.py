"""Note the state of each module's file as it is imported.

Python keeps no record of this. Without one, source that was edited before its import could not be
told from source that changed under a running process, whose imported code is still sound.
"""

from __future__ import annotations

import os
import sys
from importlib import import_module
from importlib.machinery import PathFinder

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Sequence
    from importlib.machinery import ModuleSpec
    from types import ModuleType

    FileState = tuple[int, int, int] | None

_RUNTIME = __name__.rpartition(".")[0] + "."
_states: dict[str, FileState] = {}


class _Watcher:
    """An import finder that finds nothing. It calls no other hook, so it cannot disturb one."""

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> None:
        if not _is_library(name):
            _note(_file_spec(name, path))


_WATCHER = _Watcher()


def watch_imports() -> None:
    """Note the modules that are imported already, and from now on each new one."""
    if _WATCHER in sys.meta_path:
        return
    # Not first, since code that adds a hook for a while may remove it again by position.
    at = sys.meta_path.index(PathFinder) if PathFinder in sys.meta_path else 0
    sys.meta_path.insert(at, _WATCHER)
    for name in list(sys.modules):
        if not _is_library(name):
            _note(imported_spec(name))
    if script := getattr(sys.modules.get("__main__"), "__file__", None):
        _states[script] = _state(script)


def imported_spec(name: str) -> ModuleSpec | None:
    """Return the spec of a module that has been imported."""
    try:
        # Plain attribute access would load a lazy module.
        spec: ModuleSpec | None = object.__getattribute__(sys.modules[name], "__spec__")
    except (KeyError, AttributeError):
        return None
    return spec


def _file_spec(name: str, path: Sequence[str] | None) -> ModuleSpec | None:
    """Find a module in a folder or a zip, without importing it."""
    try:
        return PathFinder.find_spec(name, path)
    except KeyError:
        # A namespace package cannot be found before its parent is imported.
        return None


def find_spec(name: str) -> ModuleSpec | None:
    """Find the module that an import would, without importing it or its package."""
    package = name.rpartition(".")[0]
    if package:
        parent = imported_spec(package) or find_spec(package)
        path = parent.submodule_search_locations if parent else None
        return None if path is None else _file_spec(name, path)
    # An editable install has a finder of its own.
    finders = (each for each in sys.meta_path if each is not _WATCHER)
    return _file_spec(name, None) or next(
        filter(None, (each.find_spec(name, None) for each in finders)), None
    )


def share_script(names: Iterable[str]) -> None:
    """If one of these modules is the script that is running, make importing it give that script."""
    script = sys.modules.get("__main__")
    path = getattr(script, "__file__", None)
    stem = os.path.splitext(os.path.basename(path or ""))[0]
    for name in names:
        package, _, last = name.rpartition(".")
        if script and path and last == stem and name not in sys.modules:
            spec = find_spec(name)
            if spec and os.path.realpath(spec.origin or "") == os.path.realpath(path):
                sys.modules[name] = script
                if package:
                    setattr(import_module(package), last, script)


def has_changed(spec: ModuleSpec) -> bool:
    """Whether a module's file is known to have changed since it was imported."""
    path = _file_of(spec)
    return path in _states and _states[path] != _state(path)


def _is_library(name: str) -> bool:
    """Whether a module is Python's, pydantic's or this runtime's, and so holds no declaration."""
    package = name.partition(".")[0]
    is_ours = name.startswith(_RUNTIME)
    return is_ours or package in sys.stdlib_module_names or package in ("pydantic", "pydantic_core")


def _note(spec: ModuleSpec | None) -> None:
    if path := _file_of(spec):
        _states[path] = _state(path)


def _file_of(spec: ModuleSpec | None) -> str:
    path = getattr(getattr(spec, "loader", None), "archive", None) or getattr(spec, "origin", None)
    return path if isinstance(path, str) else ""


def _state(path: str) -> FileState:
    try:
        status = os.stat(path)
    except (OSError, ValueError):
        return None
    return status.st_mtime_ns, status.st_size, status.st_ino
