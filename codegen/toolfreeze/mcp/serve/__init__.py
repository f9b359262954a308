"""Serve a Toolset to MCP clients.

`early` and `server_info` are used before the MCP SDK has loaded, so they never import it.
"""
