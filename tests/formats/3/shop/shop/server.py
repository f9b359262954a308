from mcp.server.mcpserver import MCPServer

server = MCPServer("stock", instructions="Ask before you order.")


@server.tool()
def level(item: str) -> int:
    """Count an item's units in stock."""
    return len(item)


@server.prompt()
def reorder(item: str) -> str:
    """Ask for more of an item."""
    return f"Order more {item}."


@server.resource("stock://hours")
def hours() -> str:
    """When the store is open."""
    return "9 to 5"
