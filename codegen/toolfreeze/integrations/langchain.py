"""Run frozen tools in LangChain and LangGraph."""

from __future__ import annotations

import inspect
from collections.abc import Hashable
from functools import partial
from typing import TYPE_CHECKING, Annotated, Any, NamedTuple

from langchain_core.callbacks import AsyncCallbackManagerForToolRun, CallbackManagerForToolRun
from langchain_core.messages import ToolCall, ToolMessage
from langchain_core.runnables import RunnableConfig
from langchain_core.tools import BaseTool, ToolException
from langgraph.errors import GraphBubbleUp
from langgraph.prebuilt import ToolRuntime
from langgraph.runtime import Runtime, get_runtime
from langgraph.types import Command
from pydantic import BaseModel, PrivateAttr

from ..runtime.execution.loops import wait
from ..runtime.providers.media import PDF, WEB_IMAGES, contents, media_type
from ..runtime.toolset import Toolset, adopt
from . import langgraph_approval as approval
from .adapter import (
    Bind,
    apply_bound,
    bind_call,
    describe_functions,
    is_valid,
    provider_options,
    with_context,
)
from .langchain_injection import Injections

if TYPE_CHECKING:
    from ..runtime.hooks import AnswerOptions, Decision
    from ..runtime.progress import ProgressUpdate
    from ..runtime.results import ToolResult
    from ..runtime.tool_info import ToolInfo

__all__ = ["adapt"]

_RUNTIME = "toolfreeze_runtime"


def adapt(tools: Toolset, bind: Bind[ToolRuntime[Any, Any]] | None = None) -> list[BaseTool]:
    """Make the tools for `create_agent`, `ToolNode` or `bind_tools`.

    Args:
        tools: The tools to offer.
        bind: Given each call's ToolRuntime, it returns values by parameter name. Sync or async.
    """
    tools = adopt(tools)
    return [LangChainTool.of(tools, info, bind) for info in describe_functions(tools)]


class _Injected(BaseModel):
    """Asks a ToolNode to add its ToolRuntime to the arguments."""

    toolfreeze_runtime: Annotated[Any, ToolRuntime] = None


class _Source(NamedTuple):
    tools: Toolset
    info: ToolInfo
    bind: Bind[ToolRuntime[Any, Any]] | None
    injections: Injections


class LangChainTool(BaseTool):
    """One frozen tool as LangChain sees it."""

    _source: _Source = PrivateAttr()

    @classmethod
    def of(
        cls, tools: Toolset, info: ToolInfo, bind: Bind[ToolRuntime[Any, Any]] | None
    ) -> LangChainTool:
        extras = provider_options(info, "openai", "openai-responses", "anthropic")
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
        tool._source = _Source(tools, info, bind, Injections(info))
        return tool

    def get_input_schema(self, config: RunnableConfig | None = None) -> type[BaseModel]:
        return _Injected

    def _filter_injected_args(self, tool_input: dict[str, Any]) -> dict[str, Any]:
        return {key: value for key, value in tool_input.items() if key != _RUNTIME}

    def _to_args_and_kwargs(
        self, tool_input: str | dict[str, Any], tool_call_id: str | None
    ) -> tuple[tuple[str, ...], dict[str, Any]]:
        # Kept in one piece, since a parameter may be called `config` or `run_manager`.
        if isinstance(tool_input, str):
            raise ToolException(f"{self.name} takes its arguments as a dict, not as text")
        arguments = self._filter_injected_args(tool_input)
        call = ToolCall(name=self.name, args=arguments, id=tool_call_id)
        return (), {"call": call, "given": tool_input.get(_RUNTIME)}

    def _run(
        self,
        call: ToolCall,
        given: object,
        config: RunnableConfig,
        run_manager: CallbackManagerForToolRun,
    ) -> object:
        source, runtime = self._source, _runtime(given, call, config)
        options = _options(source.info, call, runtime, run_manager.parent_run_id)
        tools = source.tools
        if source.bind is not None:
            bound = source.bind(runtime)
            tools = apply_bound(tools, wait(bound) if inspect.isawaitable(bound) else bound)
        tools = with_context(tools, source.info.name, runtime)
        tools = source.injections.bind(tools, runtime, run_manager)
        return _message(call, tools.answer(source.info.name, call["args"], **options))

    async def _arun(
        self,
        call: ToolCall,
        given: object,
        config: RunnableConfig,
        run_manager: AsyncCallbackManagerForToolRun,
    ) -> object:
        source, runtime = self._source, _runtime(given, call, config)
        options = _options(source.info, call, runtime, run_manager.parent_run_id)
        tools = await bind_call(source.tools, source.info.name, source.bind, runtime)
        tools = source.injections.bind(tools, runtime, run_manager)
        return _message(call, await tools.aanswer(source.info.name, call["args"], **options))


def _runtime(given: object, call: ToolCall, config: RunnableConfig) -> ToolRuntime[Any, Any]:
    """Return the ToolNode's runtime, or make one without state for a tool that the app invokes."""
    if isinstance(given, ToolRuntime):
        return given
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


def _options(
    info: ToolInfo, call: ToolCall, runtime: ToolRuntime[Any, Any], parent_run: Hashable
) -> AnswerOptions:
    """Build the keywords of `answer`. This interrupts if another call of the node must wait."""
    decision = approval.ask_for_node(runtime, call, partial(_needs_approval, runtime.tools))
    execution = runtime.execution_info

    def confirm(_: object) -> Decision:
        # Outside a graph there is nobody to ask, and the call is refused.
        return approval.ask(info, call) if decision is None and execution else decision

    # All tasks of one step of the outermost graph start from one checkpoint, even an unsaved one.
    root = runtime.config.get("configurable", {}).get("checkpoint_map", {}).get("")
    return {
        "call_id": call["id"],
        "confirm": confirm,
        "on_progress": partial(_write_progress, runtime),
        "group": root or (execution and execution.checkpoint_id) or parent_run or LangChainTool,
        "passthrough": (GraphBubbleUp,),
    }


def _needs_approval(node_tools: list[BaseTool], call: ToolCall) -> ToolInfo | None:
    for tool in node_tools:
        if tool.name == call["name"] and isinstance(tool, LangChainTool):
            tools, info = tool._source.tools, tool._source.info
            if info.requires_confirmation and is_valid(tools, info.name, call["args"]):
                return info
    return None


def _write_progress(runtime: ToolRuntime[Any, Any], update: ProgressUpdate) -> None:
    event = {"type": "progress", **{name: getattr(update, name) for name in update.__slots__}}
    runtime.stream_writer(event)
    runtime.emit_output_delta(event)


def _message(call: ToolCall, result: ToolResult) -> object:
    value = result.value
    if any(isinstance(each, Command) for each in (value if type(value) is list else [value])):
        return value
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
            blocks or text,
            tool_call_id=call["id"],
            name=call["name"],
            artifact=result.metadata,
            status="success" if result.ok else "error",
        )
    if not result.ok:
        raise ToolException(text)
    return blocks or text
