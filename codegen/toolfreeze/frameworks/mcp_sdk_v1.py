"""Version 1 of the MCP SDK, whose server class is `FastMCP` and which does not mask errors."""

from .interface import Container, Framework, methods
from .mcp_sdk import BARE_TYPES, FACTORIES, SERVER, SERVER_METHODS
from .roles import roles

_FAST_MCP = roles(
    SERVER,
    harmless="""event_store host json_response max_request_body_size max_sessions message_path
    mount_path port retry_interval session_idle_timeout sse_path stateless_http streamable_http_path
    transport_security""",
)

FRAMEWORK = Framework(
    packages=("mcp.server.fastmcp", "mcp.server.FastMCP"),
    has_common_name=True,
    factories=FACTORIES,
    containers=(
        Container(
            "FastMCP",
            _FAST_MCP,
            """name instructions website_url icons auth_server_provider token_verifier event_store
            retry_interval""",
            methods(SERVER_METHODS, harmless="get_context"),
        ),
    ),
    contexts=("Context",),
    stacks_names=True,
    style="whole-and-fields",
    providers=("mcp",),
    unstructured_types=BARE_TYPES,
    unstructured_classes=("mcp.server.*", "mcp.*.CallToolResult"),
    sends_output_schema=True,
)
