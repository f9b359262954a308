"""Serve a Toolset to MCP clients.

This module and `early` are used before the MCP SDK has loaded, so they never import it.
"""

from typing import NamedTuple


class ServerInfo(NamedTuple):
    """The name, version and instructions in a server's greeting."""

    name: str
    version: str = ""
    instructions: str | None = None
