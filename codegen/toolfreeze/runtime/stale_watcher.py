"""Note the state of each module's file as it is imported.

Python keeps no record of this. Without one, source that was edited before its import could not be
told from source that changed under a running process, whose imported code is still sound.
"""

from __future__ import annotations

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Sequence
    from importlib.machinery import ModuleSpec
    from types import ModuleType

    FileState = tuple[int, int, int] | None

_states: dict[str, FileState] = {}


class _Watcher:
    """An import finder that returns what the finders after it find, unchanged."""

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        later = sys.meta_path[sys.meta_path.index(self) + 1 :] if self in sys.meta_path else []
        spec = first_spec(later, name, path, target)
        _note(spec)
        return spec


_WATCHER = _Watcher()


def watch_imports() -> None:
    """Note the modules that are imported already, and from now on each new one."""
    if _WATCHER in sys.meta_path:
        return
    # After the finders of built-in and frozen modules, which have no file.
    names = [getattr(finder, "__name__", "") for finder in sys.meta_path]
    sys.meta_path.insert(names.index("PathFinder") if "PathFinder" in names else 0, _WATCHER)
    for name in list(sys.modules):
        if name.partition(".")[0] not in sys.stdlib_module_names:
            _note(imported_spec(name))


def imported_spec(name: str) -> ModuleSpec | None:
    """Return the spec of a module that has been imported."""
    try:
        # Plain attribute access would load a lazy module.
        spec: ModuleSpec | None = object.__getattribute__(sys.modules[name], "__spec__")
    except (KeyError, AttributeError):
        return None
    return spec


def first_spec(
    finders: Iterable[object],
    name: str,
    path: Sequence[str] | None,
    target: ModuleType | None = None,
) -> ModuleSpec | None:
    """Ask each finder for a module in turn, as an import does."""
    for finder in finders:
        if not hasattr(finder, "find_spec"):
            # It has the interface that Python 3.12 removed, which only Python itself should call.
            return None
        spec: ModuleSpec | None = finder.find_spec(name, path, target)
        if spec is not None:
            return spec
    return None


def has_changed(spec: ModuleSpec) -> bool:
    """Whether a module's file is known to have changed since it was imported."""
    path = _file_of(spec)
    return path in _states and _states[path] != _state(path)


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
