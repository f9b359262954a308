"""Supply the parameters that LangChain and LangGraph inject into their own tools."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import lru_cache
from typing import Any, cast

from langchain_core.callbacks import AsyncCallbackManagerForToolRun, CallbackManagerForToolRun
from langchain_core.runnables import ensure_config
from langchain_core.tools import InjectedToolCallId
from langgraph.prebuilt import InjectedState, InjectedStore, ToolRuntime

from ..runtime.results.declared import evaluate_loosely
from ..runtime.tool_info import ToolInfo
from ..runtime.toolset import Toolset
from ..runtime.type_hints import annotations_of, parts

RunManager = CallbackManagerForToolRun | AsyncCallbackManagerForToolRun
_MARKERS = (InjectedState, InjectedStore, InjectedToolCallId)


def supplies(name: str, package: str, marker: str | None) -> bool:
    """Whether the framework may supply a parameter. None stands for a marker not yet read."""
    return (
        name in ("callbacks", "run_manager")
        or package in ("langchain", "langchain_core", "langgraph")
        or marker is None
        or marker.startswith(tuple(each.__name__ for each in _MARKERS))
    )


def inject(
    tools: Toolset, info: ToolInfo, runtime: ToolRuntime[Any, Any], manager: RunManager
) -> Toolset:
    """Bind what the framework supplies, unless the app has bound it."""
    values: dict[str, object] = {}
    for hidden in tools.unbound(info.name):
        name, marker = hidden.name, getattr(hidden, "marker", None)
        if marker is None and (function := info.function()):
            marker = _read_marker(function, name)
        marker, _, field = (marker or "").partition(".")
        if (hidden.kind or "").endswith(":RunnableConfig"):
            values[name] = runtime.config
        elif marker == "InjectedState":
            with suppress(KeyError, AttributeError):
                values[name] = _state(runtime.state, field)
        elif marker == "InjectedStore" and runtime.store is not None:
            values[name] = runtime.store
        elif marker == "InjectedToolCallId" and runtime.tool_call_id is not None:
            values[name] = runtime.tool_call_id
        elif name == "callbacks":
            values[name] = ensure_config().get("callbacks")
        elif name == "run_manager":
            fits = isinstance(manager, CallbackManagerForToolRun) or info.is_async
            values[name] = manager if fits else cast(Any, manager).get_sync()
    return tools.bind(**values) if values else tools


@lru_cache(maxsize=1024)
def _read_marker(function: Callable[..., object], name: str) -> str:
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


def _state(state: object, field: str) -> object:
    state = {"messages": state} if isinstance(state, list) else state
    if not field:
        return state
    return state[field] if isinstance(state, Mapping) else getattr(state, field)
