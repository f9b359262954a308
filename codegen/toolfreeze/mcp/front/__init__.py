"""A stdio MCP server that answers the greeting and listings at once, and relays all else.

Start-up time is the point, so this package imports no MCP SDK, pydantic, asyncio or typing.
"""
