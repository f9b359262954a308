"""A registry of functions by name, and the decorator that fills one."""

import json
import logging
import threading
from collections.abc import Callable, Iterable
from datetime import UTC, datetime
from typing import Any, TypeVar, cast

from ...runtime.toolset import Toolset
from ..handles import AnyFunction, Json, functions_in, name_of, wrapper_of

_F = TypeVar("_F", bound=AnyFunction)
_log = logging.getLogger("toolfreeze.compat")


class ToolStorage:
    """Functions by name, with a listing of them and some settings.

    Attributes:
        tools: The registered functions. Those given at the start may be a Toolset.
    """

    def __init__(
        self,
        name: str | None = None,
        description: str | None = None,
        verbose: bool | None = None,
        tools: Iterable[AnyFunction] | Toolset | None = None,
    ) -> None:
        self.name = name
        self.description = description
        self.verbose = verbose
        self.tools: list[AnyFunction] = []
        self._by_name: dict[str, AnyFunction] = {}
        self._listing: list[Json] = []
        self._settings: Json = {}
        self._created = _now()
        self._lock = threading.Lock()
        for function in functions_in(tools or ()):
            self.add_tool(function)

    def add_tool(self, func: AnyFunction) -> None:
        """Register a function. Raises ValueError if the name is taken."""
        if not callable(func):
            raise TypeError(f"a tool must be callable, not {type(func).__name__}")
        name = name_of(func)
        with self._lock:
            if name in self._by_name:
                raise ValueError(f"Tool with name {name} already exists.")
            self._by_name[name] = func
            self.tools.append(func)
            self.add_tool_to_log(name, func.__doc__)
        if self.verbose:
            _log.info("added %r", name)

    def add_many_tools(self, funcs: Iterable[AnyFunction] | Toolset) -> None:
        """Adds each in order. One that is refused is logged, and does not stop the rest."""
        for function in functions_in(funcs):
            try:
                self.add_tool(function)
            except (TypeError, ValueError) as problem:
                _log.error("a tool was not added: %s", problem)

    def get_tool(self, name: str) -> AnyFunction:
        """Return a function by name. Raises ValueError if there is none."""
        if name not in self._by_name:
            raise ValueError(f"No tool found with name: {name}")
        return self._by_name[name]

    def list_tools(self) -> str:
        """The registry and each entry of its listing, as JSON."""
        heading = {"name": self.name, "description": self.description}
        listing = {**heading, "tools": self._listing, "time_created": self._created}
        return json.dumps(listing, indent=4, ensure_ascii=False)

    def set_setting(self, key: str, value: Any) -> None:
        self._settings[key] = value

    def get_setting(self, key: str) -> Any:
        """Return a setting. Raises KeyError if it was never set."""
        return self._settings[key]

    def add_tool_to_log(self, name: str, docs: str | None) -> None:
        """Adds an entry to the listing, and registers nothing."""
        self._listing.append({"name": name, "documentation": docs, "time_created": _now()})

    def add_multiple_tools_to_log(self, names: Iterable[str], docs: Iterable[str | None]) -> None:
        for name, text in zip(names, docs, strict=False):
            self.add_tool_to_log(name, text)


def tool_registry(storage: ToolStorage | None = None) -> Callable[[_F], _F]:
    """A decorator that adds a function to `storage`, and returns a wrapper that logs its calls."""
    if not isinstance(storage, ToolStorage | None):
        raise TypeError("write @tool_registry(storage), with a ToolStorage")

    def register(function: _F) -> _F:
        if storage is not None:
            storage.add_tool(function)

        def call(*args: Any, **kwargs: Any) -> Any:
            _log.debug("calling %r", name_of(function))
            return function(*args, **kwargs)

        return cast(_F, wrapper_of(function, call))

    return register


def _now() -> str:
    return datetime.now(UTC).strftime("%Y-%m-%d %H:%M:%S")
