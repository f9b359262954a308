"""What the MCP frameworks' servers offer besides tools: a lifespan, resources and prompts."""

from . import fastmcp, mcp_sdk, mcp_sdk_v1
from .roles import each

FRAMEWORKS = (fastmcp.FRAMEWORK, mcp_sdk.FRAMEWORK, mcp_sdk_v1.FRAMEWORK)
SERVERS = frozenset(server.name for framework in FRAMEWORKS for server in framework.containers)

# The kind of feature that each of a server's decorators, methods and keywords registers.
DECORATORS = {
    **each("resource", "resource list_resources list_resource_templates"),
    **each("prompt", "prompt list_prompts"),
}
METHODS = {**each("resource", "add_resource add_resource_fn add_template"), "add_prompt": "prompt"}
KEYWORDS = {
    "lifespan": "lifespan",
    **each("resource", "resources on_list_resources on_list_resource_templates"),
    **each("prompt", "prompts on_list_prompts"),
}
