"""Import tools, for a first call or in the background, but never for both at once.

Two threads that import one package from different ends can each be handed a module that is only
half initialised. So once `preload` has been called, tools are imported under one lock.
"""

from __future__ import annotations

import os

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator
    from threading import Thread

    from .table import Tool
    from .table_view import TableView

# A call, a fork or an exit waits this long for the import in progress. That import may itself be
# waiting for them, as when a module that it needs calls a tool while it is being imported.
_PATIENCE_SECONDS = 10
# How long `preload` waits for the process to be idle, and over what time it judges that.
_IDLE_WAIT_SECONDS = 2
_IDLE_SAMPLE_SECONDS = 0.02
# What the first `run` or `arun` would import.
_RUNTIME_MODULES = (
    "bound_tool",
    "execution.async_driver",
    "execution.runner",
    "execution.turns",
    "providers.detect",
    "results.writer",
)


class _ImportLock:
    """Lets one thread import at a time. Background threads give way to all others."""

    def __init__(self) -> None:
        import atexit

        self._reset()
        self.closed = False
        atexit.register(self._close)
        if hasattr(os, "register_at_fork"):
            # A child that is forked during an import would keep a half initialised module.
            os.register_at_fork(
                before=self.enter, after_in_parent=self.leave, after_in_child=self._reset
            )

    def _reset(self) -> None:
        import threading

        self._thread_id = threading.get_ident
        self._changed = threading.Condition()
        self._inside: list[int] = []
        self._waiting = 0

    def enter(self) -> None:
        """Wait for the background import in progress. Other callers do not hold this one up."""
        with self._changed:
            self._waiting += 1
            try:
                me = self._thread_id()
                self._changed.wait_for(lambda: set(self._inside) <= {me}, _PATIENCE_SECONDS)
            except BaseException:
                self.leave()
                raise

    def leave(self) -> None:
        with self._changed:
            self._waiting -= 1
            self._changed.notify_all()

    def in_background(self, step: Iterator[None]) -> bool:
        """Take one step once nobody else is importing. Return whether there are more."""
        with self._changed:
            self._changed.wait_for(lambda: not (self._inside or self._waiting))
            if self.closed:
                return False
            self._inside.append(self._thread_id())
        try:
            return next(step, False) is None
        finally:
            with self._changed:
                self._inside.clear()
                self._changed.notify_all()

    def _close(self) -> None:
        # A daemon thread that is stopped inside an extension module's import can crash the process.
        self.closed = True
        self.enter()
        self.leave()


_gates: dict[str, _ImportLock] = {}


def load(view: TableView, own_name: str) -> Tool:
    """Load a tool from its table, which imports its module the first time."""
    function = view.functions.get(own_name)
    gate = _gates.get("gate")
    if gate is None or own_name in view.loaded or not view.fixed:
        return view.table.tool(own_name, function)
    gate.enter()
    try:
        tool = view.table.tool(own_name, function)
    finally:
        gate.leave()
    view.loaded.add(own_name)
    return tool


def preload(views: Iterable[TableView]) -> Thread:
    """Start a thread that loads each tool of `views`."""
    from threading import Thread

    gate = _gates.get("gate") or _gates.setdefault("gate", _ImportLock())
    steps = _load_each(views)

    def work() -> None:
        _wait_until_idle()
        while gate.in_background(steps):
            pass

    thread = Thread(target=work, name="toolfreeze-preload", daemon=True)
    thread.start()
    return thread


def _wait_until_idle() -> None:
    """Wait until the process stops using the CPU, as it does once its request has been sent.

    An import holds the GIL, so one that started sooner would delay that request.
    """
    from time import monotonic, process_time, sleep

    deadline = monotonic() + _IDLE_WAIT_SECONDS
    while monotonic() < deadline:
        used = process_time()
        sleep(_IDLE_SAMPLE_SECONDS)
        if process_time() - used < _IDLE_SAMPLE_SECONDS / 4:
            return


def _load_each(views: Iterable[TableView]) -> Iterator[None]:
    from contextlib import suppress
    from importlib import import_module

    for module in _RUNTIME_MODULES:
        import_module(f"{__package__}.{module}")
        yield None
    for view in views:
        for name in view.names() if view.fixed else ():
            # The first call tries again, and reports the failure.
            with suppress(Exception):
                view.table.tool(name, view.functions.get(name))
                view.loaded.add(name)
            yield None
