"""A Toolset as the SDK's server, for clients of either protocol era and any transport."""

from __future__ import annotations

import logging
from collections.abc import AsyncIterator, Callable
from contextlib import AbstractAsyncContextManager, asynccontextmanager
from functools import partial
from typing import TYPE_CHECKING, Any

import mcp_types as types
from mcp import UrlElicitationRequiredError
from mcp.server import Server, ServerRequestContext

from ...runtime import bindings
from ...runtime.execution.masking import mask_for_http
from ...runtime.providers.mcp import output_schema
from ...runtime.toolset import Toolset, registry_of
from .call_result import call_result
from .confirmation import Confirmation
from .notifications import LogLevels, Notifier
from .requests import Requests, client_of

if TYPE_CHECKING:
    from . import ServerInfo
    from .lifespan import Bind

    Lifespan = Callable[[], AbstractAsyncContextManager[Toolset]]
    Context = ServerRequestContext[Toolset]
    CallAnswer = types.CallToolResult | types.InputRequiredResult | types.ErrorData

_log = logging.getLogger("toolfreeze.mcp")
_MAX_SHOWN = 200
_MAX_REASONS = 10


def build_server(lifespan: Lifespan, info: ServerInfo, bind: Bind | None = None) -> Server[Toolset]:
    """Build the server for the Toolset that `lifespan()` yields. Only a call imports a tool."""
    handlers = _Handlers(lifespan, bind)
    server = Server(
        info.name,
        version=info.version,
        instructions=info.instructions,
        lifespan=handlers.lifespan,
        on_list_tools=handlers.list_tools,
        # Without this, the SDK lists every tool to check the headers of each HTTP call.
        get_tool_input_schema=handlers.input_schema,
    )
    server.add_request_handler("tools/call", types.CallToolRequestParams, handlers.call_tool)
    server.add_request_handler(
        "logging/setLevel", types.SetLevelRequestParams, handlers.log_levels.set_level
    )
    return server


class _Handlers:
    def __init__(self, lifespan: Lifespan, bind: Bind | None) -> None:
        self.log_levels = LogLevels()
        self._open_toolset = lifespan
        self._binds_requests = bind is not None
        self._requests = Requests(bind)

    @asynccontextmanager
    async def lifespan(self, server: object) -> AsyncIterator[Toolset]:
        async with self._open_toolset() as self._toolset:
            if not self._binds_requests:
                _warn_of_unlisted(self._toolset)
            try:
                yield self._toolset
            finally:
                await self._requests.drain()

    def input_schema(self, name: str) -> dict[str, Any] | None:
        return self._toolset.record(name)["input_schema"] if name in self._toolset else None

    async def list_tools(self, context: Context, params: object) -> types.ListToolsResult:
        return await self._requests.run(context, _list)

    async def call_tool(self, context: Context, params: types.CallToolRequestParams) -> CallAnswer:
        return await self._requests.run(context, partial(self._call, context, params))

    async def _call(
        self, context: Context, params: types.CallToolRequestParams, toolset: Toolset
    ) -> CallAnswer:
        name = params.name
        part = registry_of(toolset).owner(name) if name in toolset else None
        # A tool that this user is not offered must look like one that does not exist.
        if part is None or bindings.missing(part, name):
            message = f"there is no tool named {name[:_MAX_SHOWN]!r}"
            return types.ErrorData(code=types.INVALID_PARAMS, message=message)
        record = toolset.record(name)
        confirm = Confirmation(context, params, record["input_schema"])
        result = await toolset.aanswer(
            name,
            params.arguments,
            call_id=str(context.request_id),
            confirm=confirm,
            on_progress=Notifier(context, self.log_levels),
            group=(self, client_of(context.request)),
            cache_scope=self._requests.cache_scope(context),
            passthrough=(UrlElicitationRequiredError,),
            from_app=True,
        )
        if confirm.request is not None:
            return confirm.request
        if context.request is not None:
            mask_for_http(result, registry_of(toolset))
        return call_result(result, output_schema(record))


async def _list(toolset: Toolset) -> types.ListToolsResult:
    offered = [tool.definition for tool in toolset.describe("mcp") if tool.missing is None]
    return types.ListToolsResult.model_validate({"tools": offered})


def _warn_of_unlisted(toolset: Toolset) -> None:
    tools = toolset.describe("mcp")
    if reasons := [reason for tool in tools if (reason := tool.missing)]:
        _log.warning(
            "%d of %d tools cannot be called, and so are not listed:\n  %s\n"
            "Serve a Toolset that has what they need, as with `--toolset`. If they belong to an "
            "existing MCP server, run that behind `toolfreeze front -- COMMAND` instead.",
            len(reasons),
            len(tools),
            "\n  ".join(reasons[:_MAX_REASONS] + ["..."] * (len(reasons) > _MAX_REASONS)),
        )
