"""Which containers offer tools to a model, what else an MCP server offers, and what serves it."""

import re
from typing import Literal, NamedTuple

from .interface import Container, Framework
from .roles import each, effects

# The keys under which tools.json lists them. "server" is a server's or an agent's own keywords.
FeatureKind = Literal["server", "tools", "prompts", "resources", "resource_templates"]

_SERVERS = ("FastMCP", "MCPServer", "Server", "as_proxy", "create_proxy", "create_sdk_mcp_server")
# Any other container only groups tools, or runs the agents that it is given.
_AGENT = re.compile(r"\w*Agent(Executor)?|create_\w*agent|Task|Team|bind_tools|tool_runner")
_AGENT_FACTORIES = ("create_supervisor", "from_tools_or_functions", "initialize_agent")


def kind_of(container: str) -> Literal["server", "agent"] | None:
    """Tell what a framework's container is, by its name."""
    if container in _SERVERS:
        return "server"
    return "agent" if _AGENT.fullmatch(container) or container in _AGENT_FACTORIES else None


# The keywords of an agent or a handoff that say how another agent is offered it, as a tool.
AS_TOOL = {
    **each("name", "name tool_name tool_name_override"),
    **each("description", "description handoff_description"),
    **each("description", "tool_description tool_description_override"),
    **each("arguments", "input_type parameters"),
}


class FeatureApi(NamedTuple):
    """Makes a prompt or a resource. `positional` are the keywords after the function or object."""

    kind: FeatureKind
    positional: tuple[str, ...] = ()


_PROMPT, _RESOURCE = FeatureApi("prompts", ("name",)), FeatureApi("resources", ("uri", "name"))
# The methods of a server that register one. FastMCP also has the decorators as functions.
METHODS = {
    **each(_PROMPT, "add_prompt prompt"),
    **each(_RESOURCE, "add_resource add_resource_fn add_template resource"),
}
# The methods that take some away or give them back, with the kinds that each may pick.
SWITCHES = {
    **each(("prompt", "resource", "template"), "disable enable"),
    **{f"remove_{kind}": (kind,) for kind in ("prompt", "resource", "template")},
}
DECORATORS = ("prompt", "resource")
# The decorators of a low-level server, which are keywords with `on_` in version 2 of the SDK.
HANDLERS: dict[str, FeatureKind] = {
    "list_tools": "tools",
    "list_prompts": "prompts",
    "list_resources": "resources",
    "list_resource_templates": "resource_templates",
}
_MAKER = re.compile(
    r"(?:fastmcp|mcp|mcp_types)(?:\.\w+)*?\."
    r"(?:(prompt|\w*Prompt)|resource|\w*Resource(?:Template)?)(?:\.from_function)?"
)


def maker(dotted: str) -> FeatureApi | None:
    """Return what a class, its `from_function` or a decorator makes, if it is one of these."""
    match = _MAKER.fullmatch(dotted)
    return match and (_PROMPT if match[1] else _RESOURCE)


# The web frameworks and servers that an MCP server's app is served through. They make no tools, so
# this is no `FRAMEWORK`, and importing one of them leads nowhere.
WEB = Framework(
    packages=(
        *("asgi_lifespan", "daphne", "fastapi", "granian", "httpx", "hypercorn", "mangum"),
        *("starlette", "uvicorn"),
    ),
    containers=tuple(
        Container(name) for name in ("FastAPI", "Host", "Mount", "Route", "Starlette")
    ),
    # The middleware that lets every caller through, whoever it is.
    wrappers=effects(
        harmless="""CORSMiddleware GZipMiddleware HTTPSRedirectMiddleware ProxyHeadersMiddleware
        SessionMiddleware TrustedHostMiddleware"""
    ),
)
