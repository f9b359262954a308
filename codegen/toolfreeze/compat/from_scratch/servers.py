"""The tools of an MCP server as FunctionTools."""

from __future__ import annotations

from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from typing import TYPE_CHECKING, Any

from ...mcp import Server, background
from ...mcp.errors import require_sdk
from ...runtime.errors import ToolExecutionError
from ...runtime.table import MemoryTable, Tool
from ...runtime.toolset import Toolset
from ..handles import Handle, Json, format_tool_definition
from ..remote import call_remote, connect, offered
from .tools import FunctionTool

if TYPE_CHECKING:
    from mcp import ClientSession

    from ...mcp.table import Route


async def load_mcp_tools(connection: Mapping[str, Any] | Server) -> list[FunctionTool]:
    """The tools of the server that `command`, `args` and `env` start, or of any other `Server`.

    They share one connection, which closes when the last of them is gone. A call gives the
    result's text, or raises ToolExecutionError if the server marks it as an error.
    """
    if not isinstance(connection, Server):
        connection = Server(**{key: each for key, each in connection.items() if each is not None})
    server = connect(connection)
    await background.arun(server.refresh())
    if server.failure:
        raise server.failure
    return [_function_tool(route) for route in offered(server)]


@asynccontextmanager
async def mcp_connection(connection: Mapping[str, Any]) -> AsyncIterator[ClientSession]:
    """The SDK's own session with the server that `command`, `args` and `env` start."""
    require_sdk()
    import mcp

    from ...mcp.transports import open_program

    command = mcp.StdioServerParameters(**connection)
    async with open_program(command) as streams, mcp.ClientSession(*streams) as session:
        await session.initialize()
        yield session


def mcp_tools_to_openai_format(listing: Any) -> list[Json]:
    """A definition for each of the SDK's tools, given as a listing or as a list."""
    tools = getattr(listing, "tools", listing)
    return [format_tool_definition(t.name, t.description or "", t.input_schema) for t in tools]


def _function_tool(route: Route) -> FunctionTool:
    name, description = route.listed.name, route.listed.description or ""

    async def invoke(arguments: Json) -> str:
        result, text = await call_remote(route, arguments)
        if result.is_error:
            raise ToolExecutionError(text or f"{name} failed")
        return text

    tool = Tool(route.tool.name, route.tool.validate, invoke, is_async=True)
    handle = Handle(Toolset(MemoryTable([(route.record, tool)])), tool.name)
    definition = format_tool_definition(name, description, handle.schema())
    return FunctionTool(handle, name, description, definition)
