"""Lists a Strands agent or tool."""

import copy
from typing import Any

from .listed_tool import ListedTool


async def contents(target: Any) -> list[Any]:
    if registry := getattr(target, "tool_registry", None):
        return list((registry.dynamic_tools | registry.registry).values())
    spec = target.tool_spec
    schema = copy.deepcopy(spec["inputSchema"].get("json", spec["inputSchema"]))
    for name, each in schema.get("properties", {}).items():
        # Strands makes this up for a parameter that has no description.
        if each.get("description") in (f"Parameter {name}", f"Property {name}"):
            del each["description"]
    function = getattr(target, "_tool_func", None)
    return [ListedTool(spec["name"], spec["description"], schema, function)]
