"""Lists a CrewAI agent or tool."""

from typing import Any

from .listed_tool import ListedTool, guards_of


async def contents(target: Any) -> list[Any]:
    if not hasattr(target, "args_schema"):
        return list(target.tools or ())
    # Some versions put the name and the arguments in front of the description.
    description = target.description.rpartition("Tool Description: ")[2]
    function = getattr(target, "func", None) or target._run
    schema = target.args_schema.model_json_schema()
    guards = guards_of(target, "max_usage_count")
    return [ListedTool(target.name, description, schema, function, guards=guards)]
