"""Lists a server or a tool of the MCP SDK, version 1 or 2."""

from importlib import import_module
from typing import Any

from .listed_tool import ListedTool, from_mcp, guards_of


async def contents(target: Any) -> list[ListedTool]:
    if manager := getattr(target, "_tool_manager", None):
        functions = {each.name: each.fn for each in manager.list_tools()}
        guards = guards_of(target.settings, "auth") + _middleware(target)
        tools = map(from_mcp, await target.list_tools())
        return [each._replace(function=functions.get(each.name), guards=guards) for each in tools]
    if hasattr(target, "fn_metadata"):
        definition = {"inputSchema": target.parameters, **dict(target)}
        return [from_mcp(definition)._replace(function=target.fn)]
    if hasattr(target, "create_initialization_options"):
        return await _of_low_level_server(target)
    return [from_mcp(target)]


def _middleware(server: Any) -> tuple[str, ...]:
    added = (each for each in getattr(server, "middleware", ()) if each.__module__[:4] != "mcp.")
    return tuple(getattr(each, "__name__", type(each).__name__) for each in added)


async def _of_low_level_server(server: Any) -> list[ListedTool]:
    sdk = import_module("mcp")
    if hasattr(sdk, "Client"):
        connection = sdk.Client(server)
    else:
        memory = import_module("mcp.shared.memory")
        connection = memory.create_connected_server_and_client_session(server)
    tools: list[ListedTool] = []
    cursor = None
    async with connection as client:
        while True:
            page = (await client.list_tools(cursor=cursor)).model_dump(mode="json", by_alias=True)
            tools += map(from_mcp, page["tools"])
            if not (cursor := page.get("nextCursor")):
                return tools
