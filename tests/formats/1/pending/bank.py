from toolfreeze import tool


@tool(requires_confirmation=True, timeout=60, tags=["money"])
def pay(amount: int) -> str:
    """Pay an amount."""
    return f"paid {amount}"


@tool(cacheable=True, cache_ttl=60, retries=1, read_only=True)
async def balance() -> int:
    """Show the balance."""
    return 90
