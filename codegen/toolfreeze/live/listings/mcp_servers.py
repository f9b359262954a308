"""Lists the objects of the MCP frameworks."""

from contextlib import suppress
from importlib import import_module
from typing import Any

from ...model.features import ITEM_KEYS, RESULT_KEYS, SECTIONS
from .listed_tool import ListedTool, from_mcp, guards_of

_METHOD_NOT_FOUND = -32601


async def mcp_sdk(target: Any) -> list[ListedTool]:
    """List a server or a tool of the MCP SDK, version 1 or 2."""
    if manager := getattr(target, "_tool_manager", None):
        functions = {each.name: each.fn for each in manager.list_tools()}
        guards = guards_of(target.settings, "auth") + _middleware(target)
        tools = map(from_mcp, await target.list_tools())
        return [
            each._replace(function=functions.get(each.name), guards=guards, may_be_shortened=False)
            for each in tools
        ]
    if hasattr(target, "fn_metadata"):
        definition = {"inputSchema": target.parameters, "outputSchema": target.output_schema}
        return [from_mcp(definition | dict(target))._replace(function=target.fn)]
    if hasattr(target, "create_initialization_options"):
        return list(map(from_mcp, await _ask(target, "tools")))
    return [from_mcp(target)]


def _middleware(server: Any) -> tuple[str, ...]:
    added = (each for each in getattr(server, "middleware", ()) if each.__module__[:4] != "mcp.")
    return tuple(getattr(each, "__name__", type(each).__name__) for each in added)


async def _ask(server: Any, section: str) -> list[Any]:
    """Return every item of one of a low-level server's listings, as JSON."""
    sdk = import_module("mcp")
    if hasattr(sdk, "Client"):
        connection = sdk.Client(server)
    else:
        memory = import_module("mcp.shared.memory")
        connection = memory.create_connected_server_and_client_session(server)
    items, cursors = [], set()
    cursor = None
    async with connection as client:
        while True:
            try:
                result = await getattr(client, f"list_{section}")(cursor=cursor)
            except Exception as problem:
                if getattr(getattr(problem, "error", None), "code", None) == _METHOD_NOT_FOUND:
                    return []
                raise
            page = result.model_dump(mode="json", by_alias=True)
            items += page[RESULT_KEYS.get(section, section)]
            if not (cursor := page.get("nextCursor")) or cursor in cursors:
                return items
            cursors.add(cursor)


async def features(target: Any) -> dict[str, Any] | None:
    """List all but the tools of an MCP server, without the parts that it fails to list."""
    is_low_level = hasattr(target, "create_initialization_options")
    if not (is_low_level or (hasattr(target, "add_prompt") and hasattr(target, "instructions"))):
        return None
    found = {"instructions": target.instructions}
    for section in SECTIONS:
        with suppress(Exception):
            found[section] = await (_ask if is_low_level else _held)(target, section)
    return found


async def _held(server: Any, section: str) -> list[Any]:
    if hasattr(server, f"list_{section}"):
        held = await getattr(server, f"list_{section}")()
    else:
        # In FastMCP 2, only the keys have a mount's prefix.
        by_key = (await getattr(server, f"get_{section}")()).items()
        held = [each.model_copy(update={SECTIONS[section]: key}) for key, each in by_key]
    return [each.model_dump(mode="json", include={*ITEM_KEYS}, warnings=False) for each in held]


async def fastmcp(target: Any) -> list[ListedTool]:
    """List a FastMCP server, provider or tool."""
    if hasattr(target, "to_mcp_tool"):
        tools = [target]
    elif hasattr(target, "list_tools"):
        tools = await target.list_tools()
    else:
        # In FastMCP 2, only a client sees which of a server's tools are filtered out.
        async with import_module("fastmcp").Client(target) as client:
            names = {each.name for each in await client.list_tools()}
        held = (await target.get_tools()).items()
        tools = [each.model_copy(update={"name": name}) for name, each in held if name in names]
    return [await _fastmcp_tool(target, each) for each in tools]


async def _fastmcp_tool(server: Any, tool: Any) -> ListedTool:
    listed, guards = from_mcp(tool.to_mcp_tool()), _server_guards(server)
    # The definition of a tool with no title has one that is made from its name.
    options = {**listed.options, "title": tool.title or getattr(tool.annotations, "title", None)}
    while True:
        guards += guards_of(tool, "auth", "transform_args")
        if (mounted := getattr(tool, "_server", None)) is not None:
            guards += _server_guards(mounted)
            tool = await mounted.get_tool(tool._original_name)
        elif hasattr(tool, "parent_tool"):
            tool = tool.parent_tool
        else:
            break
    if getattr(server, "_mask_error_details", False):
        options["mask_errors"] = True
    return listed._replace(function=getattr(tool, "fn", None), options=options, guards=guards)


def _server_guards(server: Any) -> tuple[str, ...]:
    added = (type(each).__name__ for each in getattr(server, "middleware", ()))
    # Every server has this middleware, which only rewrites schemas.
    return (*guards_of(server, "auth"), *(n for n in added if n != "DereferenceRefsMiddleware"))
