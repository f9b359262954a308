"""Lists a tool of the Claude Agent SDK, or the in-process servers of its options."""

from importlib import import_module
from typing import Any

from . import mcp_sdk


async def contents(target: Any) -> list[Any]:
    if hasattr(target, "mcp_servers"):
        return [each for each in target.mcp_servers.values() if "instance" in each]
    # Only a server turns the tool's types into a schema.
    config = import_module("claude_agent_sdk").create_sdk_mcp_server("listing", tools=[target])
    listed = await mcp_sdk.contents(config["instance"])
    return [each._replace(function=target.handler) for each in listed]
