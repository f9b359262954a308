"""What toolfreeze knows of other frameworks' markers and hidden parameters, by dotted name."""

import re

MARKERS = frozenset(
    {"tool", "tool_plain", "function_tool", "beta_tool", "beta_async_tool", "tool_registry"}
)
# Methods that take a function and make it a tool, whatever they are called on.
REGISTRARS = frozenset({"add_tool", "new_tool", "from_function"})
# These do so only where they are a framework's own.
_CONSTRUCTORS = (
    "Tool FunctionTool StructuredTool add_function create_tool_from_function from_schema"
)
# Where each takes its list of tools, if not only as `tools=`.
LISTERS = {
    **dict.fromkeys(("Agent", "BaseTool", "FastMCP")),
    **dict.fromkeys(("create_agent", "create_react_agent"), 1),
    "bind_tools": 0,
    **dict.fromkeys(("FunctionToolset", "ToolNode", "DynamicToolLoader", "add_many_tools"), 0),
    "ToolStorage": 3,
}
CALLED = MARKERS | REGISTRARS | frozenset([*LISTERS, *_CONSTRUCTORS.split()])
# swarms' loader takes any number of functions by this method. The word is too common to go by.
REGISTER = "register"
# The classes whose `from_function` makes something other than a tool.
NOT_TOOLS = re.compile(r"(?:Prompt|Resource|Template|Signature)\w*\.from_function$")
# What a project's own function is likely called, if it hands its argument to a marker.
HELPER = r"\w*?(?:add|register)\w*_tool"
# What a toolset or an agent applies to each of its tools.
INHERITED = frozenset(
    {"requires_approval", "timeout", "tool_timeout", "sequential", "prepare_tools"}
)
# Calls that change a server's or a toolset's tools once they are made, and the rule for each.
AFTERWARDS = {
    **dict.fromkeys(("approval_required", "filtered", "prepared"), "dropped-protection"),
    **dict.fromkeys(("disable", "remove_tool"), "dropped-protection"),
    **dict.fromkeys(
        ("ApprovalRequiredToolset", "FilteredToolset", "PreparedToolset"), "dropped-protection"
    ),
    "HumanInTheLoopMiddleware": "dropped-protection",
    "add_middleware": "server-protection",
    **dict.fromkeys(("prefixed", "renamed", "mount"), "dropped-option"),
}
# The methods of a framework's BaseTool that a subclass writes: the tool, then its async twin.
TOOL_METHODS = {"from_scratch": ("execute",), "langchain": ("_run", "_arun")}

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
    r"fastmcp|mcp|pydantic_ai|agents|langchain\w*|langgraph|strands|toolfreeze|scratch_agents"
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
    if top == "scratch_agents":
        return "from_scratch"
    if top.startswith(("langchain", "langgraph")):
        return "langchain"
    return top if top in _OTHERS or _HIDING_PACKAGES.fullmatch(top) else None


def is_context(dotted: str) -> bool:
    """Whether a class is one of those that frameworks pass to a tool themselves."""
    parts = dotted.split(".")
    return parts[-1] in _CONTEXTS and _HIDING_PACKAGES.fullmatch(parts[0]) is not None


def is_tool_input(dotted: str) -> bool:
    """Whether a class is the base of reactive-agents' argument models."""
    return dotted.endswith(".ToolInput") and origin(dotted) == "reactive_agents"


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
