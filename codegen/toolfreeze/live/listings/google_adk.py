"""Lists an agent, toolset or tool of Google's Agent Development Kit."""

from typing import Any

from .listed_tool import ListedTool, approval, guards_of


async def contents(target: Any) -> list[Any]:
    if hasattr(target, "canonical_tools"):
        return list(await target.canonical_tools())
    if hasattr(target, "get_tools_with_prefix"):
        return list(await target.get_tools_with_prefix())
    declaration = target._get_declaration()
    # A built-in tool, such as search, is the provider's and has no declaration.
    if declaration is None:
        return []
    schema = declaration.parameters_json_schema or {}
    if declaration.parameters:
        converted = declaration.parameters.json_schema
        schema = converted.model_dump(mode="json", by_alias=True, exclude_none=True)
    return [
        ListedTool(
            declaration.name,
            declaration.description,
            schema,
            getattr(target, "func", None),
            approval(getattr(target, "_require_confirmation", False)),
            guards_of(target, "_require_confirmation"),
        )
    ]
