"""Lists an AutoGen agent, workbench or tool."""

from typing import Any

from .listed_tool import ListedTool


async def contents(target: Any) -> list[Any]:
    if not hasattr(target, "args_type"):
        return list(getattr(target, "_workbench", None) or target._tools)
    schema = target.schema["parameters"]
    # AutoGen describes a parameter that has no description by its name.
    properties = {
        name: {key: value for key, value in each.items() if (key, value) != ("description", name)}
        for name, each in schema["properties"].items()
    }
    function = getattr(target, "_func", target.run)
    return [
        ListedTool(target.name, target.description, schema | {"properties": properties}, function)
    ]
