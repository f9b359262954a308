from mcp.server.fastmcp import Context, FastMCP

SERVER = FastMCP("kitchen", port=8001)


@SERVER.tool("weigh_food")
def weigh(food: str, ctx: Context, bowls: int = 1) -> str:
    """Weigh some food.

    Args:
        food: What to weigh.

    Returns:
        What came of it.
    """
    return f"{bowls} bowls of {food}"


INSTANCES = []
HIDDEN = {"ctx": None}
CALLS = {"weigh_food": {"food": "rice"}}
