"""Lists a Semantic Kernel kernel, plugin or function. Names come without the plugin's."""

from typing import Any

from .listed_tool import ListedTool


async def contents(target: Any) -> list[Any]:
    if hasattr(target, "plugins"):
        return list(target.plugins.values())
    if hasattr(target, "functions"):
        return list(target.functions.values())
    if hasattr(target, "kernel"):
        return [target.kernel]
    shown = [each for each in target.parameters if each.include_in_function_choices]
    schema = {
        "type": "object",
        "properties": {each.name: each.schema_data for each in shown},
        "required": [each.name for each in shown if each.is_required],
    }
    return [ListedTool(target.name, target.description, schema, getattr(target, "method", None))]
