"""FastMCP."""

from .interface import Container, Factory, Framework
from .roles import Hides, Option, Protection, Role, each

_TOOL: dict[str, Role] = {
    **{name: Option(name) for name in ("name", "title", "description", "tags", "timeout")},
    **each("function", "fn tool"),
    **each(Protection(), "auth app"),
    **each("harmless", "icons meta output_schema version"),
    **each("dropped", "run_in_thread serializer task"),
    "annotations": "hints",
    "enabled": Protection(off_when_true=True),
    "exclude_args": Hides(),
    "name_or_fn": "function-or-name",
}
_ORDER = ("name", "description")

FRAMEWORK = Framework(
    packages=("fastmcp",),
    factories=(
        Factory(
            name="tool", keywords=_TOOL, is_decorator=True, is_distinctive=True, positional=_ORDER
        ),
        Factory(name="mcp_tool", keywords=_TOOL, is_decorator=True, positional=_ORDER),
        Factory(name="add_tool", keywords=_TOOL, is_distinctive=True, positional=_ORDER),
        Factory(name="from_function", keywords=_TOOL, is_distinctive=True, positional=_ORDER),
        Factory(name="Tool", keywords=_TOOL),
        Factory(name="FunctionTool", keywords=_TOOL),
    ),
    containers=(
        Container(
            name="FastMCP",
            keywords={"tools": "tools", **each("server-protection", "auth middleware")},
            methods={
                "add_middleware": "server-protection",
                "disable": "protection",
                "mount": "may-rename",
                "remove_tool": "protection",
            },
        ),
    ),
    not_tools=("*Prompt*.from_function", "*Resource*.from_function", "*Template*.from_function"),
    contexts=("Context",),
    injections=("Current?*", "Depends", "Progress", "Shared", "TokenClaim"),
    keeps_function=True,
    stacks_names=True,
)
