"""Lists a FastMCP server, provider or tool."""

from importlib import import_module
from typing import Any

from .listed_tool import ListedTool, from_mcp, guards_of


async def contents(target: Any) -> list[ListedTool]:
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
    return [await _listed(target, each) for each in tools]


async def _listed(server: Any, tool: Any) -> ListedTool:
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
