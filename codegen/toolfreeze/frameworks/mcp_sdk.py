"""Version 2 of the MCP SDK."""

from .interface import Container, Factory, Framework, Method, methods
from .roles import Hides, ProviderOption, Role, Schema, each, effects, roles

META = ProviderOption("mcp._meta")
# The keywords that describe a tool of an MCP app.
UI: dict[str, Role] = {
    **each(ProviderOption("mcp._meta.ui.resourceUri"), "resource_uri resourceUri"),
    "visibility": ProviderOption("mcp._meta.ui.visibility"),
}
REMOVES = Method("protection", {"name": "selects-names", "version": "harmless"}, ("name",))
BARE_TYPES = (dict, list, tuple, set, frozenset)
_BLOCKS = "*Content ContentBlock EmbeddedResource ResourceLink CallToolResult InputRequiredResult"
# The classes that a server sends as they are. Any other of the SDK's is data, and has a schema.
CONTENT = ("mcp.server.*", *(f"mcp*.{each}" for each in _BLOCKS.split()))

_TOOL = roles(
    {"meta": META},
    option="name title description",
    harmless="icons",
    structured_output="structured_output",
    hints="annotations",
    function="fn",
)
_FROM_FUNCTION = roles(_TOOL, {"context_kwarg": Hides()})
_ORDER = "name title description annotations icons meta structured_output"
_TOOL_OBJECT = roles(
    _FROM_FUNCTION,
    {"parameters": Schema(), "resolved_params": Hides()},
    harmless="fn_metadata is_async resolver_plans",
)
_TOOL_METHODS = methods(registers="from_function", harmless="run")

FACTORIES = (
    Factory("tool", _TOOL, _ORDER, is_decorator=True, is_distinctive=True, takes_text=True),
    Factory("add_tool", _TOOL, _ORDER, is_distinctive=True, takes_text=True),
    Factory(
        "from_function",
        _FROM_FUNCTION,
        _ORDER.replace("description", "description context_kwarg"),
        is_distinctive=True,
    ),
    Factory("Tool", _TOOL_OBJECT, methods=_TOOL_METHODS),
)
SERVER = roles(
    server_protection="auth auth_server_provider token_verifier",
    harmless="""debug dependencies icons instructions lifespan log_level name
    warn_on_duplicate_prompts warn_on_duplicate_resources warn_on_duplicate_tools website_url""",
    tools="tools",
)
SERVER_METHODS = methods(
    {"remove_tool": REMOVES},
    registers="add_tool tool",
    harmless="""add_prompt add_resource call_tool completion custom_route get_prompt list_prompts
    list_resource_templates list_resources prompt read_resource resource run run_sse_async
    run_stdio_async run_streamable_http_async""",
    makes_app="sse_app streamable_http_app",
    gets_tools="list_tools",
)
_APPS_METHODS = methods(
    harmless="""add_html_resource add_resource extension_lifespan intercept_tool_call methods
    middleware_layers on_extensions_registered resources settings tools""",
    registers="tool",
)
_MCP_SERVER = roles(
    SERVER,
    # An extension may intercept every call.
    server_protection="extensions middleware",
    harmless="""cache_hints description request_state_security resource_security resources
    subscriptions title version""",
)
_LOW_LEVEL = roles(
    harmless="""cache_hints description get_tool_input_schema icons instructions lifespan name
    on_call_tool on_completion on_get_prompt on_list_prompts on_list_resource_templates
    on_list_resources on_ping on_progress on_read_resource on_roots_list_changed
    on_set_logging_level on_subscribe_resource on_subscriptions_listen on_unsubscribe_resource title
    version website_url""",
    lists_tools="on_list_tools",
)
# Version 1 has a decorator for each request.
_LOW_LEVEL_METHODS = methods(
    lists_tools="add_request_handler list_tools",
    harmless="""add_method add_notification_handler call_tool completion
    create_initialization_options get_capabilities get_method get_notification_handler get_prompt
    get_request_handler list_prompts list_resource_templates list_resources progress_notification
    read_resource run set_logging_level subscribe_resource unsubscribe_resource""",
    makes_app="streamable_http_app",
)

FRAMEWORK = Framework(
    packages=("mcp", "mcp_types"),
    has_common_name=True,
    factories=(*FACTORIES, Factory("Apps.tool", {**_TOOL, **UI}, is_decorator=True)),
    containers=(
        Container(
            "MCPServer",
            _MCP_SERVER,
            """name title description instructions website_url icons version auth_server_provider
            token_verifier""",
            methods(SERVER_METHODS, harmless="extensions remove_prompt"),
            masks_errors=True,
        ),
        Container("Server", _LOW_LEVEL, "name", _LOW_LEVEL_METHODS),
        Container("Apps", methods=_APPS_METHODS),
    ),
    wrappers=effects(harmless="Client"),
    contexts=("Context",),
    injections=("Resolve",),
    stacks_names=True,
    masks_errors=True,
    style="whole-and-fields",
    providers=("mcp",),
    unstructured_types=BARE_TYPES,
    unstructured_classes=CONTENT,
    sends_output_schema=True,
)
