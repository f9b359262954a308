"""Lists a smolagents agent, collection or tool."""

from importlib import import_module
from typing import Any

from .listed_tool import ListedTool


async def contents(target: Any) -> list[Any]:
    if hasattr(target, "tools"):
        tools = target.tools.values() if isinstance(target.tools, dict) else target.tools
        # Every agent adds this tool itself.
        return [each for each in tools if type(each).__name__ != "FinalAnswerTool"]
    definition = import_module("smolagents.models").get_tool_json_schema(target)["function"]
    return [ListedTool(target.name, target.description, definition["parameters"], target.forward)]
