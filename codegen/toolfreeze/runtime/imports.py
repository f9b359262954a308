"""Import tools, for a first call or in the background, but never for both at once.

Two threads that import one package from different ends can each be handed a module that is only
half initialised. So a first call waits for the background import, and then holds up the next.
"""

from __future__ import annotations

import os
from _thread import RLock
from functools import cache
from time import monotonic, process_time, sleep

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable
    from threading import Thread
    from typing import Any

    from .table import Arguments, Tool
    from .table_view import TableView

# A call, a fork or an exit waits this long for the import in progress. That import may itself be
# waiting for them, as when a module that it needs calls a tool while it is being imported.
_PATIENCE_SECONDS = 10
# How long `preload` waits for the process to be idle, and over what time it judges that.
_IDLE_WAIT_SECONDS = 2
_SAMPLE_SECONDS = 0.02
# What the first `run` or `arun` would import.
_RUNTIME_MODULES = (
    *("execution.async_driver", "execution.runner", "execution.turns"),
    *("providers.detect", "results.writer"),
)

# Held during each background import. None starts while there is anything in `_pauses`.
_importing = RLock()
_pauses: list[None] = []


def load(view: TableView, name: str) -> tuple[Tool, Callable[[Arguments], Any]]:
    """Import a tool that `view` offers, and return it with its validator as refined there."""
    table, own_name = view.table, name.removeprefix(view.prefix)
    function, refinement = view.functions.get(own_name), view.refinements.get(own_name)
    # Kept in this way since the table may be of another copy of the runtime.
    imported: set[str] = vars(table).setdefault("_imported_names", set())
    if not view.fixed or own_name in imported:
        tool = table.tool(own_name, function)
    else:
        try:
            _pause()
            tool = table.tool(own_name, function)
        finally:
            _go_on()
        imported.add(own_name)
    return tool, refinement.enforce(name, tool.validate) if refinement else tool.validate


def live_function(view: TableView, name: str, instance: object = None) -> Callable[..., Any]:
    """Import a tool's function. The method of a local class is found through `instance`."""
    from pkgutil import resolve_name

    from .support import function_of

    if not view.fixed:
        raise LookupError("a remote server must not name a module for us to import")
    found = getattr(load(view, name)[0], "output", None) or view.record(name)["source"]
    found = view.functions.get(name.removeprefix(view.prefix), found)
    if isinstance(found, str):
        is_local = "<locals>" in found
        found = getattr(instance, found.rpartition(".")[2]) if is_local else resolve_name(found)
    return function_of(found)


def _pause() -> None:
    _pauses.append(None)
    if _importing.acquire(timeout=_PATIENCE_SECONDS):
        _importing.release()


def _go_on() -> None:
    del _pauses[-1:]


def _reset() -> None:
    global _importing
    _importing = RLock()
    _pauses.clear()


@cache
def _pause_for_exit_and_fork() -> None:
    import atexit

    # A daemon thread that is stopped inside an extension module's import can crash the process.
    atexit.register(_pause)
    if hasattr(os, "register_at_fork"):
        # A child that is forked during an import would keep a half initialised module.
        os.register_at_fork(before=_pause, after_in_parent=_go_on, after_in_child=_reset)


def preload(views: Iterable[TableView]) -> Thread:
    """Start a thread that loads each tool of `views`."""
    from threading import Thread

    _pause_for_exit_and_fork()
    thread = Thread(target=_load_all, args=[views], name="toolfreeze-preload", daemon=True)
    thread.start()
    return thread


def _load_all(views: Iterable[TableView]) -> None:
    from contextlib import suppress

    # An import holds the GIL, so it would delay a request. Once that is sent, the process is idle.
    deadline = monotonic() + _IDLE_WAIT_SECONDS
    while monotonic() < deadline:
        used = process_time()
        sleep(_SAMPLE_SECONDS)
        if process_time() - used < _SAMPLE_SECONDS / 4:
            break
    for module in _RUNTIME_MODULES:
        _when_not_paused(__import__, f"{__package__}.{module}")
    for view in views:
        for name in view.names() if view.fixed else ():
            # The first call tries again, and reports the failure.
            with suppress(Exception):
                _when_not_paused(load, view, view.prefix + name)


def _when_not_paused(step: Callable[..., object], *arguments: object) -> None:
    from threading import main_thread

    # The pause for an exit never ends.
    while main_thread().is_alive():
        with _importing:
            if not _pauses:
                step(*arguments)
                return
        sleep(_SAMPLE_SECONDS)
