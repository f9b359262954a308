"""Lists an agent or a tool of the OpenAI Agents SDK, in a run that has no context."""

from importlib import import_module
from typing import Any

from .listed_tool import ListedTool, approval, guards_of

_GUARDS = ("is_enabled", "needs_approval", "tool_input_guardrails", "tool_output_guardrails")


async def contents(target: Any) -> list[Any]:
    if hasattr(target, "get_all_tools"):
        return list(await target.get_all_tools(import_module("agents").RunContextWrapper(None)))
    # A hosted tool, such as web search, is the provider's and has no function.
    if not hasattr(target, "params_json_schema") or target.is_enabled is False:
        return []
    return [
        ListedTool(
            target.name,
            target.description,
            target.params_json_schema,
            getattr(target, "__wrapped__", target.on_invoke_tool),
            approval(getattr(target, "needs_approval", False)),
            guards_of(target, *_GUARDS),
            target.strict_json_schema,
        )
    ]
