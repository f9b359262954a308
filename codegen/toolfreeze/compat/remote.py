"""What the adapters' MCP clients share. The SDK is imported only once a server is needed."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from ..mcp import background
from ..mcp.errors import require_sdk

if TYPE_CHECKING:
    from mcp_types import CallToolResult

    from ..mcp import Server
    from ..mcp.connection import Connection
    from ..mcp.table import Route


def connect(server: Server) -> Connection:
    require_sdk()
    from ..mcp.connection import Connection

    return Connection(server, server.label)


def offered(connection: Connection) -> list[Route]:
    """List a server's tools but the app-only ones, since these interfaces show a model all."""
    from ..mcp.table import routes_of

    return [each for each in routes_of(connection).values() if "app_only" not in each.tool.options]


async def call_remote(route: Route, arguments: dict[str, Any]) -> tuple[CallToolResult, str]:
    """Return a call's result, and its text blocks one a line. An error's has no credentials."""
    result = await background.arun(route.connection.call(route.listed.name, arguments))
    text = "\n".join(block.text for block in result.content if block.type == "text")
    return result, route.connection.credentials.redact(text) if result.is_error else text
