"""Version 2 of the MCP SDK."""

from .interface import (
    GETS_TOOLS,
    HARMLESS,
    MAKES_APP,
    REGISTERS,
    Container,
    Factory,
    Framework,
    Method,
)
from .roles import Hides, ProviderOption, Role, Schema, each, same_options

META = ProviderOption("mcp._meta")
# The keywords that describe a tool of an MCP app.
UI: dict[str, Role] = {
    **each(ProviderOption("mcp._meta.ui.resourceUri"), "resource_uri resourceUri"),
    "visibility": ProviderOption("mcp._meta.ui.visibility"),
}
REMOVES = Method("protection", {"name": "selects-names", "version": "harmless"}, ("name",))
BARE_TYPES = (dict, list, tuple, set, frozenset)
NOT_TOOLS = ("*Prompt*.from_function", "*Resource*.from_function", "*Template*.from_function")

_TOOL: dict[str, Role] = {
    **same_options("name title description"),
    "icons": "harmless",
    "structured_output": "structured-output",
    "annotations": "hints",
    "fn": "function",
    "meta": META,
}
_FROM_FUNCTION: dict[str, Role] = {**_TOOL, "context_kwarg": Hides()}
_ORDER = ("name", "title", "description", "annotations", "icons", "meta", "structured_output")

FACTORIES = (
    Factory(
        name="tool",
        keywords=_TOOL,
        is_decorator=True,
        is_distinctive=True,
        positional=_ORDER,
        takes_text=True,
    ),
    Factory(
        name="add_tool", keywords=_TOOL, is_distinctive=True, positional=_ORDER, takes_text=True
    ),
    Factory(
        name="from_function",
        keywords=_FROM_FUNCTION,
        is_distinctive=True,
        positional=(*_ORDER[:3], "context_kwarg", *_ORDER[3:]),
    ),
    Factory(
        name="Tool",
        keywords={
            **_FROM_FUNCTION,
            **each("harmless", "fn_metadata is_async resolver_plans"),
            "parameters": Schema(),
            "resolved_params": Hides(),
        },
        methods={"from_function": REGISTERS, "run": HARMLESS},
    ),
)
SERVER: dict[str, Role] = {
    **each("server-protection", "auth auth_server_provider token_verifier"),
    **each(
        "harmless",
        """debug dependencies icons instructions lifespan log_level name warn_on_duplicate_prompts
        warn_on_duplicate_resources warn_on_duplicate_tools website_url""",
    ),
    "tools": "tools",
}
SERVER_METHODS = {
    **each(REGISTERS, "add_tool tool"),
    **each(
        HARMLESS,
        """add_prompt add_resource call_tool completion custom_route get_prompt list_prompts
        list_resource_templates list_resources prompt read_resource resource run
        run_sse_async run_stdio_async run_streamable_http_async""",
    ),
    **each(MAKES_APP, "sse_app streamable_http_app"),
    "list_tools": GETS_TOOLS,
    "remove_tool": REMOVES,
}

FRAMEWORK = Framework(
    packages=("mcp", "mcp_types"),
    has_common_name=True,
    factories=(*FACTORIES, Factory(name="Apps.tool", keywords={**_TOOL, **UI}, is_decorator=True)),
    containers=(
        Container(
            name="MCPServer",
            keywords={
                **SERVER,
                # An extension may intercept every call.
                **each("server-protection", "extensions middleware"),
                **each(
                    "harmless",
                    """cache_hints description request_state_security resource_security resources
                    subscriptions title version""",
                ),
            },
            positional=(
                *("name", "title", "description", "instructions", "website_url", "icons"),
                *("version", "auth_server_provider", "token_verifier"),
            ),
            methods={**SERVER_METHODS, **each(HARMLESS, "extensions remove_prompt")},
            masks_errors=True,
        ),
        Container(
            name="Server",
            keywords={
                **each(
                    "harmless",
                    """cache_hints description get_tool_input_schema icons instructions lifespan
                    name on_call_tool on_completion on_get_prompt on_list_prompts
                    on_list_resource_templates on_list_resources on_ping on_progress
                    on_read_resource on_roots_list_changed on_set_logging_level
                    on_subscribe_resource on_subscriptions_listen on_unsubscribe_resource title
                    version website_url""",
                ),
                "on_list_tools": "lists-tools",
            },
            positional=("name",),
            # Version 1 has a decorator for each request.
            methods={
                **each(Method("lists-tools"), "add_method add_request_handler list_tools"),
                **each(
                    HARMLESS,
                    """add_notification_handler call_tool completion create_initialization_options
                    get_capabilities get_method get_notification_handler get_prompt
                    get_request_handler list_prompts list_resource_templates list_resources
                    progress_notification read_resource run set_logging_level
                    subscribe_resource unsubscribe_resource""",
                ),
                "streamable_http_app": MAKES_APP,
            },
        ),
        Container(
            name="Apps",
            methods={
                **each(
                    HARMLESS,
                    """add_html_resource add_resource extension_lifespan intercept_tool_call methods
                    middleware_layers on_extensions_registered resources settings tools""",
                ),
                "tool": REGISTERS,
            },
        ),
    ),
    wrappers={"Client": "harmless"},
    not_tools=NOT_TOOLS,
    contexts=("Context",),
    injections=("Resolve",),
    stacks_names=True,
    masks_errors=True,
    style="whole",
    providers=("mcp",),
    unstructured_types=BARE_TYPES,
    unstructured_classes=("mcp.*", "mcp_types.*"),
)
