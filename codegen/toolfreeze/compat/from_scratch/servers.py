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
from ..handles import Handle, Json
from ..remote import connect, offered, text_of
from .helpers import format_tool_definition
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
    return [_definition(each, each.input_schema) for each in getattr(listing, "tools", listing)]


def _definition(listed: Any, parameters: Json) -> Json:
    return format_tool_definition(listed.name, listed.description or "", parameters)


def _function_tool(route: Route) -> FunctionTool:
    connection, listed, record, remote = route

    async def invoke(arguments: Json) -> str:
        result = await background.arun(connection.call(listed.name, arguments))
        if result.is_error:
            text = text_of(result) or f"{listed.name} failed"
            raise ToolExecutionError(connection.credentials.redact(text))
        return text_of(result)

    tool = Tool(remote.name, remote.validate, invoke, is_async=True)
    handle = Handle(Toolset(MemoryTable([(record, tool)])), tool.name)
    definition = _definition(listed, record["input_schema"])
    return FunctionTool(handle, listed.name, listed.description, definition)
