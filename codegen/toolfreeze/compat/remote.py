"""What the adapters' MCP clients share. The SDK is imported only once a server is needed."""

from __future__ import annotations

import weakref
from collections.abc import Iterable
from typing import TYPE_CHECKING

from ..mcp import Server, background
from ..mcp.errors import require_sdk

if TYPE_CHECKING:
    from mcp_types import CallToolResult

    from ..mcp.table import RemoteTable


def open_table(servers: Iterable[Server]) -> RemoteTable:
    """Open a table that closes its connections when it is garbage collected."""
    require_sdk()
    from ..mcp.table import RemoteTable

    table = RemoteTable(servers, is_compat=True)
    connections = table.connections

    def close() -> None:
        for each in connections:
            background.start(each.close())

    # At exit the sessions end themselves.
    weakref.finalize(table, close).atexit = False
    return table


def text_of(result: CallToolResult) -> str:
    """The result's text blocks, one a line."""
    return "\n".join(block.text for block in result.content if block.type == "text")
