"""Supply the parameters that LangChain and LangGraph inject into their own tools."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from langchain_core.callbacks import AsyncCallbackManagerForToolRun, CallbackManagerForToolRun
from langchain_core.runnables import ensure_config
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
    """The injected parameters of one tool."""

    def __init__(self, info: ToolInfo) -> None:
        self._info = info
        self._markers = {each.name: getattr(each, "marker", None) for each in info.hidden}

    def bind(self, tools: Toolset, runtime: ToolRuntime[Any, Any], manager: RunManager) -> Toolset:
        """Bind what the framework supplies, unless the app has bound it."""
        values = {}
        for hidden in tools.unbound(self._info.name):
            name = hidden.name
            if self._markers.get(name) is None and (function := self._info.function()):
                self._markers[name] = _marker(function, name)
            is_config = (hidden.kind or "").endswith(":RunnableConfig")
            value = runtime.config if is_config else self._value(name, runtime, manager)
            if value is not _ABSENT:
                values[name] = value
        return tools.bind(**values) if values else tools

    def _value(self, name: str, runtime: ToolRuntime[Any, Any], manager: RunManager) -> object:
        marker, _, field = (self._markers.get(name) or "").partition(".")
        if marker == "InjectedState":
            return _state(runtime.state, field)
        if marker == "InjectedStore":
            return _ABSENT if runtime.store is None else runtime.store
        if marker == "InjectedToolCallId":
            return _ABSENT if runtime.tool_call_id is None else runtime.tool_call_id
        if name == "callbacks":
            return ensure_config().get("callbacks")
        if name == "run_manager":
            if isinstance(manager, CallbackManagerForToolRun) or self._info.is_async:
                return manager
            return manager.get_sync()
        return _ABSENT


def _marker(function: Callable[..., object], name: str) -> str:
    """Read a parameter's marker from its annotation, where the build has not written it down."""
    annotation = annotations_of(function).get(name, Any)
    # A hidden parameter's annotation need not be one that can be evaluated.
    with suppress(Exception):
        annotation = evaluate_loosely(annotation, getattr(function, "__globals__", {}), {})
    for part in parts(annotation):
        for each in _MARKERS:
            if part is each or isinstance(part, each):
                return f"{each.__name__}.{getattr(part, 'field', None) or ''}"
    return ""


def _state(state: object, field: str | None) -> object:
    if isinstance(state, list):
        state = {"messages": state}
    if not field:
        return state
    if isinstance(state, Mapping):
        return state.get(field, _ABSENT)
    return getattr(state, field, _ABSENT)
