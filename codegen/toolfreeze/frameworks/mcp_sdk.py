"""The MCP SDK, whose server class is `FastMCP` in version 1 and `MCPServer` in version 2."""

from .interface import Container, Factory, Framework
from .roles import Effect, Option, Role, each

_TOOL: dict[str, Role] = {
    **{name: Option(name) for name in ("name", "title", "description")},
    **each("harmless", "icons meta structured_output"),
    "annotations": "hints",
    "fn": "function",
}
_ORDER = ("name", "title", "description", "annotations")
_SERVER: dict[str, Role] = {
    "tools": "tools",
    **each("server-protection", "auth middleware token_verifier"),
}
_METHODS: dict[str, Effect] = {"add_middleware": "server-protection", "remove_tool": "protection"}

FRAMEWORK = Framework(
    packages=("mcp",),
    factories=(
        Factory(
            name="tool", keywords=_TOOL, is_decorator=True, is_distinctive=True, positional=_ORDER
        ),
        Factory(name="add_tool", keywords=_TOOL, is_distinctive=True, positional=_ORDER),
        Factory(name="from_function", keywords=_TOOL, is_distinctive=True, positional=_ORDER),
        Factory(name="Tool", keywords=_TOOL),
    ),
    containers=(
        Container(name="FastMCP", keywords=_SERVER, methods=_METHODS),
        Container(name="MCPServer", keywords=_SERVER, methods=_METHODS),
    ),
    not_tools=("*Prompt*.from_function", "*Resource*.from_function", "*Template*.from_function"),
    contexts=("Context",),
    injections=("Resolve",),
    stacks_names=True,
)
