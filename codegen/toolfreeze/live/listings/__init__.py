"""Asks a live server, agent, toolset or list for its tools.

Each framework has an async function that returns an object's ListedTools, and objects that are to
be listed in turn. A framework is imported only once one of its objects is met.
"""

import inspect
import re
from collections.abc import Awaitable, Callable, Collection, Iterable, Mapping
from typing import Any

from ...runtime.errors import ToolExecutionError
from ...runtime.marker import MARK
from ...runtime.providers.mcp import HINTS
from ...runtime.support import function_of
from ...schema.handwritten import SCHEMA_KEYS, ToolDefinition, definition_of, unwrapped
from ..specs import described, spec_of
from . import agent_frameworks, mcp_servers
from .listed_tool import ListedTool, LiveError

__all__ = ["ListedTool", "LiveError", "lister_for", "tools_of"]

_Lister = Callable[[Any], Awaitable[Iterable[object]]]
# By top-level package.
_LISTERS: Mapping[str, _Lister] = {
    "agents": agent_frameworks.openai_agents,
    "agno": agent_frameworks.agno,
    "anthropic": agent_frameworks.anthropic,
    "autogen_agentchat": agent_frameworks.autogen,
    "autogen_core": agent_frameworks.autogen,
    "claude_agent_sdk": agent_frameworks.claude_agent_sdk,
    "crewai": agent_frameworks.crewai,
    "fastmcp": mcp_servers.fastmcp,
    "google": agent_frameworks.google_adk,
    "langchain_core": agent_frameworks.langchain,
    "langgraph": agent_frameworks.langchain,
    "llama_index": agent_frameworks.llama_index,
    "mcp": mcp_servers.mcp_sdk,
    "mcp_types": mcp_servers.mcp_sdk,
    "pydantic_ai": agent_frameworks.pydantic_ai,
    "semantic_kernel": agent_frameworks.semantic_kernel,
    "smolagents": agent_frameworks.smolagents,
    "strands": agent_frameworks.strands,
}
# Under any other `type`, a dict is a provider's own tool. The last three are MCP servers.
_LISTED_TYPES = ("function", "sdk", "stdio", "sse", "http")
# Gemini and Bedrock have keys for theirs, and for the choice among tools.
_PROVIDERS_KEY = re.compile(
    r"(?i)google_?(search|maps)\w*|file_?search|computer_?use|retrieval|systemTool|toolChoice"
)


async def tools_of(target: object) -> list[ListedTool]:
    """List the tools that an object offers. Raises LiveError, or the framework's own error."""
    if isinstance(target, ListedTool):
        return [target]
    if lister := lister_for(target):
        contents = await lister(target)
    elif definition := _definition(target):
        unset = dict.fromkeys(["title", *HINTS, "app_only", "examples", "provider_options"])
        tool = ListedTool(*definition[:3], None, unset | dict(definition.options))
        return [tool._replace(output_schema=definition.output_schema or {}, is_handwritten=True)]
    elif isinstance(target, Mapping):
        contents = _held_in(target)
    elif inspect.isgenerator(target) or (
        isinstance(target, Collection) and not isinstance(target, str | bytes)
    ):
        contents = target
    else:
        return [_listed_function(target)]
    return [tool for each in contents for tool in await tools_of(each)]


def _held_in(data: Mapping[Any, Any]) -> Iterable[object]:
    """Return what may have tools in a dict that is no definition. A provider's own have none."""
    if isinstance(kind := data.get("type"), str) and kind not in _LISTED_TYPES:
        return data.get("tools") or ()
    # The Claude Agent SDK keeps an in-process server in a dict of its configuration.
    if kind == "sdk":
        return [data["instance"]]
    plain = (key for key, each in data.items() if isinstance(each, dict) and not _definition(each))
    theirs = {key for key in plain if _PROVIDERS_KEY.fullmatch(str(key))}
    return [each for key, each in data.items() if key not in theirs]


def _definition(target: object) -> ToolDefinition | None:
    """Read a hand-written definition, from a dict or from an object's attributes."""
    keys = (each for each in ("name", "description", *SCHEMA_KEYS) if hasattr(target, each))
    data = target if isinstance(target, dict) else {key: getattr(target, key) for key in keys}
    entries = unwrapped(data)
    return definition_of(entries) if entries else None


def lister_for(target: object) -> _Lister | None:
    """Find the function that lists an object, if it is a framework's own."""
    packages = (each.__module__.partition(".")[0] for each in type(target).__mro__)
    return next((_LISTERS[each] for each in packages if each in _LISTERS), None)


def _listed_function(target: object) -> ListedTool:
    """List a function that no framework has described, as toolfreeze itself reads it."""
    try:
        function = function_of(target)
    except ToolExecutionError:
        raise LiveError(
            f"an object of type {type(target).__name__} is not a server, an agent, a toolset or a "
            "tool of a known framework"
        ) from None
    own = {key: getattr(target, key, None) for key in ("name", "description")}
    texts = {key: value for key, value in own.items() if isinstance(value, str)}
    record = described(spec_of(function, texts)).record
    tool = ListedTool(record["name"], record["description"], record["input_schema"], function)
    # Only of our own tool is it known that its return type is sent.
    output = record["output_schema"] if hasattr(function, MARK) else None
    return tool._replace(options=record["options"], output_schema=output)
