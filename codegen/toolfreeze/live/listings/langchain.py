"""Lists a LangChain tool or toolkit, a ToolNode, or a graph that has ToolNodes."""

from typing import Any

from .listed_tool import ListedTool


async def contents(target: Any) -> list[Any]:
    if hasattr(target, "tools_by_name"):
        return list(target.tools_by_name.values())
    if hasattr(target, "get_tools"):
        return list(target.get_tools())
    if hasattr(target, "nodes"):
        held = (getattr(n, "bound", None) or n.runnable for n in target.nodes.values())
        return [each for each in held if hasattr(each, "tools_by_name")]
    schema = target.tool_call_schema
    schema = schema if isinstance(schema, dict) else schema.model_json_schema()
    function = getattr(target, "func", None) or getattr(target, "coroutine", None) or target._run
    return [ListedTool(target.name, target.description, schema, function)]
