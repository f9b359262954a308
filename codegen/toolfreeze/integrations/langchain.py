"""Run frozen tools in LangChain and LangGraph."""

# Annotations are not postponed here, since LangChain would evaluate those of `_run` on every call.
import asyncio
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from functools import lru_cache, partial
from typing import Annotated, Any, Self

from . import require

require("langchain")

from langchain_core.callbacks import CallbackManagerForToolRun
from langchain_core.messages import ToolCall, ToolMessage
from langchain_core.runnables import RunnableConfig, ensure_config
from langchain_core.tools import BaseTool, InjectedToolCallId, ToolException
from langgraph.errors import GraphBubbleUp
from langgraph.prebuilt import InjectedState, InjectedStore, ToolRuntime
from langgraph.runtime import Runtime, get_runtime
from langgraph.types import Command
from pydantic import BaseModel, PrivateAttr

from ..runtime.execution.driver import complete
from ..runtime.progress import ProgressUpdate
from ..runtime.providers.media import PDF, WEB_IMAGES, contents, media_type
from ..runtime.results import ToolResult
from ..runtime.results.declared import evaluate_loosely
from ..runtime.tool_info import ToolInfo
from ..runtime.toolset import Toolset
from ..runtime.type_hints import annotations_of, parts
from .adapter import (
    OPENAI_FORMATS,
    Adapter,
    Bind,
    Errors,
    as_list,
    dict_blocks,
    own_value,
    provider_options,
    reserved_by,
    typed,
)
from .langgraph_approval import Approval, UnsafeNodeError

__all__ = ["adapt"]

_RUNTIME = "toolfreeze_runtime"
_MARKERS = (InjectedState, InjectedStore, InjectedToolCallId)


def adapt(
    tools: Toolset, bind: Bind[ToolRuntime[Any, Any]] | None = None, *, errors: Errors = "raise"
) -> list[BaseTool]:
    """Make the tools for `create_agent`, `ToolNode` or `bind_tools`.

    Args:
        tools: The tools to offer.
        bind: Given each call's ToolRuntime, it returns values by parameter name. Sync or async.
        errors: With "reply", a tool's exception is answered here, and the framework never sees it.
    """
    adapter = Adapter(tools, bind, errors)
    return [LangChainTool.of(adapter, info) for info in adapter.offered(OPENAI_FORMATS, _supplies)]


class _Injected(BaseModel):
    """Asks a ToolNode to add its ToolRuntime to the arguments."""

    toolfreeze_runtime: Annotated[Any, ToolRuntime] = None


# The call in progress, and what a ToolNode added to it. LangChain spreads a call's arguments over
# the keywords of `_run`, where its own `config` and `run_manager` replace any of the same name.
_current: ContextVar[tuple[ToolCall, object]] = ContextVar("toolfreeze_langchain_call")


class LangChainTool(BaseTool):
    """One frozen tool as LangChain sees it."""

    # In one attribute, since pydantic is slow to look each private one up.
    _frozen: tuple[Adapter[ToolRuntime[Any, Any]], ToolInfo] = PrivateAttr()

    @classmethod
    def of(cls, adapter: Adapter[ToolRuntime[Any, Any]], info: ToolInfo) -> Self:
        extras = provider_options(info, *OPENAI_FORMATS, "anthropic")
        # Anthropic checks examples against the schema, and OpenAI's strict one requires every key.
        if (examples := info.options.get("examples")) and not info.strict:
            extras["input_examples"] = examples
        tool = cls(
            name=info.name,
            description=info.description,
            args_schema=info.parameters,
            tags=info.options.get("tags"),
            extras=extras or None,
        )
        tool._frozen = adapter, info
        return tool

    def get_input_schema(self, config: RunnableConfig | None = None) -> type[BaseModel]:
        return _Injected

    def run(self, tool_input: str | dict[str, Any], *args: Any, **options: Any) -> Any:
        with self._calling(tool_input, options.get("tool_call_id")) as arguments:
            return super().run(arguments, *args, **options)

    async def arun(self, tool_input: str | dict[str, Any], *args: Any, **options: Any) -> Any:
        with self._calling(tool_input, options.get("tool_call_id")) as arguments:
            return await super().arun(arguments, *args, **options)

    @contextmanager
    def _calling(self, given: str | dict[str, Any], id: str | None) -> Iterator[dict[str, Any]]:
        """Set the current call, and yield its arguments without the runtime, for the callbacks."""
        if isinstance(given, str):
            raise ToolException(f"{self.name} takes its arguments as a dict, not as text")
        arguments = dict(given)
        runtime = arguments.pop(_RUNTIME, None)
        token = _current.set((ToolCall(name=self.name, args=arguments, id=id), runtime))
        try:
            yield dict(arguments)
        finally:
            _current.reset(token)

    def _run(self, /, config: RunnableConfig, run_manager: Any, **_: object) -> object:
        return complete(self._answer(config, run_manager, blocks=True))

    async def _arun(self, /, config: RunnableConfig, run_manager: Any, **_: object) -> object:
        return await self._answer(config, run_manager, blocks=False)

    async def _answer(self, config: RunnableConfig, manager: Any, *, blocks: bool) -> object:
        """Answer the current call. If it `blocks`, it never suspends and so needs no event loop."""
        (adapter, info), (call, given) = self._frozen, _current.get()
        runtime = _runtime(given, call, config)
        approval = Approval(call, info, runtime, _info_of)
        if blocks or not approval.node.questions:
            approval.take_answer()
        else:
            # An async checkpointer cannot be read from its own loop.
            await asyncio.to_thread(approval.take_answer)
        tools = await adapter.bound(info.name, runtime, blocks=blocks)
        tools = _inject(tools, info, runtime, manager)
        shared_part = partial(_shared_part, runtime)
        options: dict[str, Any] = {
            "call_id": call["id"],
            "confirm": lambda _: (
                approval.decide() if blocks else asyncio.to_thread(approval.decide)
            ),
            "was_asked": approval.was_asked,
            "raises": adapter.raises,
            "on_progress": partial(_write_progress, runtime),
            "group": _step_of(runtime) or manager.parent_run_id or LangChainTool,
            "shared_part": shared_part,
            "reserved": reserved_by(approval.pending_before(), tools, runtime, shared_part),
            "passthrough": (GraphBubbleUp, UnsafeNodeError),
        }
        with approval.running():
            if blocks:
                return _message(call, tools.answer(info.name, call["args"], **options))
            return _message(call, await tools.aanswer(info.name, call["args"], **options))


def _runtime(given: object, call: ToolCall, config: RunnableConfig) -> ToolRuntime[Any, Any]:
    """Return the ToolNode's runtime, or make one without state for a tool that the app invokes."""
    if isinstance(given, ToolRuntime):
        return given
    config = config or ensure_config()  # `run`, unlike `invoke`, may pass None.
    graph: Runtime[Any] = (get_runtime() if config.get("configurable") else None) or Runtime()
    return ToolRuntime(
        state={},
        context=graph.context,
        config=config,
        stream_writer=graph.stream_writer,
        tool_call_id=call["id"],
        store=graph.store,
        execution_info=graph.execution_info,
    )


def _supplies(name: str, package: str, marker: str | None) -> bool:
    """Whether the framework may supply a parameter. None stands for a marker not yet read."""
    return (
        name in ("callbacks", "run_manager")
        or package in ("langchain", "langchain_core", "langgraph")
        or marker is None
        or marker.startswith(tuple(each.__name__ for each in _MARKERS))
    )


def _inject(
    tools: Toolset, info: ToolInfo, runtime: ToolRuntime[Any, Any], manager: Any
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
            values[name] = manager if fits else manager.get_sync()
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


def _step_of(runtime: ToolRuntime[Any, Any]) -> object:
    """All tasks of one step of the outermost graph start from one checkpoint, even if unsaved."""
    root = runtime.config.get("configurable", {}).get("checkpoint_map", {}).get("")
    return root or (runtime.execution_info and runtime.execution_info.checkpoint_id)


def _shared_part(runtime: ToolRuntime[Any, Any], value: object) -> object:
    """Replace the runtime and its config with the app's objects in them."""
    if value is not runtime and value is not runtime.config:
        return value
    settings = runtime.config.get("configurable", {})
    own = [each for key, each in settings.items() if not key.startswith(("__", "checkpoint_"))]
    return (runtime.context, runtime.store, *own) if value is runtime else tuple(own)


def _info_of(tool: BaseTool) -> ToolInfo | None:
    return tool._frozen[1] if isinstance(tool, LangChainTool) else None


def _write_progress(runtime: ToolRuntime[Any, Any], update: ProgressUpdate) -> None:
    event = {"type": "progress", **{name: getattr(update, name) for name in update.__slots__}}
    runtime.stream_writer(event)
    runtime.emit_output_delta(event)


def _message(call: ToolCall, result: ToolResult) -> object:
    if any(isinstance(each, Command) for each in as_list(result.value)):
        return result.value
    value = own_value(result)
    if isinstance(value, ToolMessage) and result.ok and call["id"] is not None:
        # Its blocks may hold URLs and ids, which only LangChain can send.
        update = {"tool_call_id": call["id"], "name": call["name"], "artifact": result.metadata}
        return value.model_copy(update=update)
    text, images, files = contents(result, (*WEB_IMAGES, PDF))
    blocks: list[str | dict[str, Any]] = [
        {"type": "image", "base64": each.base64(), "mime_type": media_type(each)} for each in images
    ]
    for file in files:
        name = {"filename": file.name or "file.pdf"}
        blocks.append({"type": "file", "base64": file.base64(), "mime_type": PDF, "extras": name})
    if blocks and text:
        blocks.insert(0, {"type": "text", "text": text})
    if call["id"] is not None:
        return ToolMessage(
            blocks or dict_blocks(result) or text,
            tool_call_id=call["id"],
            name=call["name"],
            artifact=result.metadata,
            status="success" if result.ok else "error",
        )
    if not result.ok:
        raise ToolException(text)
    return blocks or (typed(result) if text == result.text else text)
