"""What toolfreeze knows of other frameworks' markers and hidden parameters, by dotted name."""

import re

MARKERS = frozenset(
    {"tool", "tool_plain", "function_tool", "beta_tool", "beta_async_tool", "tool_registry"}
)
# Methods that take a function and make it a tool, whatever they are called on.
REGISTRARS = frozenset({"add_tool", "new_tool", "from_function"})
# These do so only where they are a framework's own.
_CONSTRUCTORS = "Tool FunctionTool StructuredTool add_function create_tool_from_function"
LISTERS = frozenset({"Agent", "BaseTool", "FastMCP", "FunctionToolset", "create_agent", "ToolNode"})
CALLED = MARKERS | REGISTRARS | LISTERS | frozenset(_CONSTRUCTORS.split())
# What a toolset or an agent applies to each of its tools.
INHERITED = frozenset({"requires_approval", "timeout", "tool_timeout", "sequential"})

_CONTEXTS = frozenset(
    [
        "Context",
        "RunContext",
        "RunContextWrapper",
        "ToolContext",
        "ToolRuntime",
        "RunnableConfig",
        "ExecutionContext",
    ]
)
_HIDING_PACKAGES = re.compile(
    r"fastmcp|mcp|pydantic_ai|agents|langchain\w*|langgraph|strands|toolfreeze"
)
_OTHERS = ("anthropic", "swarms", "reactive_agents", "baf")
_INJECTIONS = re.compile(
    r"Depends|Current\w+|Injected\w*|Injection|Resolve|Progress|Shared|TokenClaim"
)


def origin(dotted: str) -> str | None:
    """The framework that a name belongs to. One that we stand in for goes by its own name."""
    top, *rest = dotted.split(".")
    if top == "toolfreeze" and rest[:1] == ["compat"] and rest[1:]:
        return rest[1]
    if top.startswith(("langchain", "langgraph")):
        return "langchain"
    return top if top in _OTHERS or _HIDING_PACKAGES.fullmatch(top) else None


def is_context(dotted: str) -> bool:
    """Whether a class is one of those that frameworks pass to a tool themselves."""
    parts = dotted.split(".")
    return parts[-1] in _CONTEXTS and _HIDING_PACKAGES.fullmatch(parts[0]) is not None


def is_injection(dotted: str) -> bool:
    """Whether a default, or an item of `Annotated`, asks a framework to supply the parameter."""
    parts = dotted.split(".")
    return _INJECTIONS.fullmatch(parts[-1]) is not None and (
        parts[-1] == "Depends" or origin(dotted) is not None
    )


def hidden_by_name(framework: str | None) -> tuple[str, ...]:
    """The parameters that a framework's marker hides whatever their type."""
    return {"strands": ("agent",), "langchain": ("run_manager", "callbacks")}.get(
        framework or "", ()
    )
