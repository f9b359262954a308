"""Run frozen tools in the Claude Agent SDK, as an in-process MCP server."""

from __future__ import annotations

from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from copy import deepcopy
from functools import partial
from typing import TYPE_CHECKING, Literal, TypeAlias

from . import require

require("claude-agent-sdk")

import mcp_types as types
from claude_agent_sdk import (
    CanUseTool,
    McpSdkServerConfig,
    PermissionResultAllow,
    ToolPermissionContext,
)
from mcp.server import Server, ServerRequestContext

from ..runtime.execution.arguments import json_form
from ..runtime.progress import ProgressUpdate
from ..runtime.providers import mcp as wire
from ..runtime.results.result import reply_of
from ..runtime.toolset import Toolset
from .adapter import Adapter, Bind, in_own_task

if TYPE_CHECKING:
    from ..runtime.hooks import Decision, ToolCall

__all__ = ["adapt"]

_Context: TypeAlias = ServerRequestContext[object]
_TOOL_USE_ID = "claudecode/toolUseId"


def adapt(
    tools: Toolset,
    bind: Bind[_Context] | None = None,
    *,
    name: str = "tools",
    can_use_tool: CanUseTool | None = None,
    on_progress: Callable[[_Context, ProgressUpdate], object] | None = None,
    errors: Literal["reply"] = "reply",
) -> McpSdkServerConfig:
    """Make a server for `ClaudeAgentOptions(mcp_servers={name: ...})`.

    Args:
        tools: The tools to offer.
        bind: Given each call's request context, it returns values by parameter name. Sync or async.
        name: The server's name. Claude knows each tool as `mcp__<name>__<tool>`.
        can_use_tool: Decides on each call that needs confirmation. Without it they are refused.
            The server asks it directly, so no permission rule or mode can skip it.
        on_progress: Given the context and each update. The SDK drops a server's notifications.
        errors: Only "reply", since the SDK too would just send a tool's exception as a result.
    """
    if errors != "reply":
        raise ValueError('errors must be "reply": the SDK has no handlers for a tool\'s exception')
    adapter = Adapter(tools, bind, errors)
    # Results carry no structured content, which an output schema would promise.
    offered = [
        types.Tool.model_validate({**info.definition, "outputSchema": None})
        for info in adapter.offered(["mcp"], lambda name, package, marker: package == "mcp")
        if not info.options.get("app_only")
    ]

    async def list_tools(context: _Context, params: object) -> types.ListToolsResult:
        return types.ListToolsResult(tools=offered)

    async def confirm(arguments: dict[str, object], call: ToolCall) -> Decision:
        if can_use_tool is None:
            return "it needs confirmation, and nobody can be asked for it"
        about = ToolPermissionContext(tool_use_id=call.id)
        # What was sent stays as it was sent, since a validator may have converted it.
        unsent = {k: v for k, v in call.arguments.items() if arguments.get(k) is None}
        listed = adapter.tools.record(call.name)["input_schema"].get("properties", {})
        arguments = arguments | {k: json_form(v) for k, v in unsent.items() if k in listed}
        shown = deepcopy(arguments)
        answer = await can_use_tool(f"mcp__{name}__{call.name}", shown, about)
        if not isinstance(answer, PermissionResultAllow):
            return answer.message or False
        if answer.updated_input is not None:
            return answer.updated_input
        # As in the SDK, an edit in place counts.
        return shown == arguments or shown

    async def call_tool(
        context: _Context, params: types.CallToolRequestParams
    ) -> types.CallToolResult:
        arguments = params.arguments or {}
        bound = await adapter.bound(params.name, context)
        result = await in_own_task(
            bound.aanswer(
                params.name,
                arguments,
                call_id=str((context.meta or {}).get(_TOOL_USE_ID, context.request_id)),
                confirm=partial(confirm, arguments),
                on_progress=on_progress and partial(on_progress, context),
                group=context.lifespan_context,
                shared_part=lambda value: None if value is context else value,
            )
        )
        [reply] = wire.reply([result])
        return types.CallToolResult.model_validate({**reply, "_meta": reply_of(result).mcp_meta})

    server = Server(name, lifespan=_session, on_list_tools=list_tools, on_call_tool=call_tool)
    return McpSdkServerConfig(type="sdk", name=name, instance=server)


@asynccontextmanager
async def _session(server: object) -> AsyncIterator[object]:
    """Yield a token for one query or client, since the SDK runs the server once for each."""
    yield object()
