"""Asks a live server, agent, toolset or list for its tools.

Each framework has a module with `async def contents(target)`. It returns ListedTools, and objects
that are to be listed in turn. The modules import a framework only once one of its objects is met.
"""

import inspect
from collections.abc import Collection, Mapping
from importlib import import_module

from . import functions
from .listed_tool import ListedTool, ListingError

__all__ = ["ListedTool", "ListingError", "is_listable", "tools_of"]

# The module for each top-level package.
_MODULES = {
    "agents": "openai_agents",
    "agno": "agno",
    "anthropic": "anthropic",
    "autogen_agentchat": "autogen",
    "autogen_core": "autogen",
    "claude_agent_sdk": "claude_agent_sdk",
    "crewai": "crewai",
    "fastmcp": "fastmcp",
    "google": "google_adk",
    "langchain_core": "langchain",
    "langgraph": "langchain",
    "llama_index": "llama_index",
    "mcp": "mcp_sdk",
    "mcp_types": "mcp_sdk",
    "pydantic_ai": "pydantic_ai",
    "semantic_kernel": "semantic_kernel",
    "smolagents": "smolagents",
    "strands": "strands",
}


def is_listable(target: object) -> bool:
    """Tell whether an object is a framework's own."""
    return _module_for(target) is not None


async def tools_of(target: object) -> list[ListedTool]:
    """List the tools that an object offers. Raises ListingError, or the framework's own error."""
    if isinstance(target, ListedTool):
        return [target]
    if module := _module_for(target):
        contents = await import_module(f"{__name__}.{module}").contents(target)
    elif isinstance(target, Mapping):
        # The Claude Agent SDK keeps an in-process server in a dict of its configuration.
        contents = [target["instance"]] if target.get("type") == "sdk" else target.values()
    elif inspect.isgenerator(target) or (
        isinstance(target, Collection) and not isinstance(target, str | bytes)
    ):
        contents = target
    else:
        return [functions.listed(target)]
    return [tool for each in contents for tool in await tools_of(each)]


def _module_for(target: object) -> str | None:
    packages = (each.__module__.partition(".")[0] for each in type(target).__mro__)
    return next((_MODULES[each] for each in packages if each in _MODULES), None)
