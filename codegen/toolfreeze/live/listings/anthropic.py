"""Lists a function tool of the Anthropic SDK."""

from typing import Any

from .listed_tool import ListedTool


async def contents(target: Any) -> list[ListedTool]:
    return [ListedTool(target.name, target.description, target.input_schema, target.func)]
