"""Supply the parameters that LangChain and LangGraph inject into their own tools."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from langchain_core.callbacks import AsyncCallbackManagerForToolRun, CallbackManagerForToolRun
from langchain_core.runnables import RunnableConfig, ensure_config
from langchain_core.tools import InjectedToolCallId
from langgraph.prebuilt import InjectedState, InjectedStore, ToolRuntime

from ..runtime.results.hints import evaluate_loosely
from ..runtime.type_hints import annotations_of, parts

if TYPE_CHECKING:
    from ..runtime.tool_info import ToolInfo
    from ..runtime.toolset import Toolset

    RunManager = CallbackManagerForToolRun | AsyncCallbackManagerForToolRun

_MARKERS = (InjectedState, InjectedStore, InjectedToolCallId)
_ABSENT = object()


class Injections:
    """The injected parameters of one tool. Their markers are read when a call first needs them."""

    def __init__(self, info: ToolInfo) -> None:
        self._info = info
        self._markers: dict[str, object] = {}

    def bind(self, tools: Toolset, runtime: ToolRuntime[Any, Any], manager: RunManager) -> Toolset:
        """Bind what the framework supplies, unless the app has bound it."""
        values = {}
        for hidden in tools.unbound(self._info.name):
            name = hidden.name
            if name not in self._markers and (function := self._info.function()):
                self._markers[name] = _marker(function, name)
            value = self._value(name, runtime, manager)
            if value is not _ABSENT:
                values[name] = value
        return tools.bind(**values) if values else tools

    def _value(self, name: str, runtime: ToolRuntime[Any, Any], manager: RunManager) -> object:
        marker = self._markers.get(name)
        if marker is RunnableConfig:
            return runtime.config
        if isinstance(marker, InjectedState):
            return _state(runtime.state, marker.field)
        if isinstance(marker, InjectedStore):
            return _ABSENT if runtime.store is None else runtime.store
        if isinstance(marker, InjectedToolCallId):
            return _ABSENT if runtime.tool_call_id is None else runtime.tool_call_id
        if name == "callbacks":
            return ensure_config().get("callbacks")
        if name == "run_manager":
            if isinstance(manager, CallbackManagerForToolRun) or self._info.is_async:
                return manager
            return manager.get_sync()
        return _ABSENT


def _marker(function: Callable[..., object], name: str) -> object:
    """Return the marker in a parameter's annotation, or the class RunnableConfig, or None."""
    annotation = annotations_of(function).get(name, Any)
    # A hidden parameter's annotation need not be one that can be evaluated.
    with suppress(Exception):
        annotation = evaluate_loosely(annotation, getattr(function, "__globals__", {}), {})
    for part in parts(annotation):
        if any(part is each for each in _MARKERS):
            return part()
        if part is RunnableConfig or isinstance(part, _MARKERS):
            return part
    return None


def _state(state: object, field: str | None) -> object:
    if isinstance(state, list):
        state = {"messages": state}
    if not field:
        return state
    if isinstance(state, Mapping):
        return state.get(field, _ABSENT)
    return getattr(state, field, _ABSENT)
