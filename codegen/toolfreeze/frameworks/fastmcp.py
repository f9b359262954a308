"""FastMCP. The keywords and methods of versions 2 and 3 are listed beside today's."""

from types import NoneType
from typing import Any

from .interface import Container, Factory, Framework, Method, ToolClass, methods
from .mcp_sdk import CONTENT, META, REMOVES, UI
from .roles import CarriedOption, Hides, Masks, Nested, Protection, Schema, each, effects, roles

_APP = Nested(roles(UI, dropped="csp domain permissions prefers_border prefersBorder"))
_TOOL = roles(
    {"app": _APP, "enabled": Protection(off=(True,)), "exclude_args": Hides(), "meta": META},
    option="name title description tags timeout",
    function="fn tool",
    harmless="icons return_type version",
    dropped="execution run_in_thread task task_config",
    hints="annotations",
    protection="auth serializer",
    output_schema="output_schema",
    function_or_name="name_or_fn",
)
_TOOL_OBJECT = roles(_TOOL, {"parameters": Schema()})
_FROM_FUNCTION = roles(_TOOL, {"metadata": Nested(_TOOL)})
_APP_TOOL = roles(_TOOL, {"model": CarriedOption("app_only", negated=True)})
_ORDER = "name description"

_TOOL_METHODS = methods(
    protection="disable",
    harmless="convert_result enable get_meta get_span_attributes make_key run to_mcp_tool",
    registers="from_function from_tool",
)
_SELECTORS = roles(
    selects_names="names", selects_tags="tags", selects_kinds="components", narrows="keys version"
)
_TRANSFORMATION = roles(selects_names="tool_name", harmless="transformation")
_PROVIDER_METHODS = methods(
    {
        "add_tool_transformation": Method("protection", _TRANSFORMATION, tuple(_TRANSFORMATION)),
        "disable": Method("protection", _SELECTORS, chains=True),
        "remove_tool": REMOVES,
        "add_transform": Method(keywords=roles(middleware="transform"), positional=("transform",)),
        "wrap_transform": Method(
            keywords=roles(middleware="transform"), positional=("transform",), copies=True
        ),
        "enable": Method(keywords=roles(_SELECTORS, protection="only"), chains=True),
    },
    registers="add_tool tool",
    gets_tools="get_app_tool get_tool get_tool_by_hash get_tools list_tools",
    harmless="""add_prompt add_resource add_template get_prompt get_resource get_resource_template
    get_tasks lifespan list_prompts list_resource_templates list_resources prompt remove_prompt
    remove_resource remove_template remove_tool_transformation required_extensions resource run""",
)
_MOUNT = Method(
    keywords=roles(
        toolsets="provider server",
        prefix="namespace prefix",
        renames="tool_names tool_separator",
        harmless="as_proxy prompt_separator resource_separator",
    ),
    positional=("server", "namespace", "tool_names"),
    older=("prefix", "server"),
)
_SERVER_METHODS = methods(
    _PROVIDER_METHODS,
    each(_MOUNT, "add_provider import_server mount"),
    # A tool's context has this one, for its own session.
    {"disable_components": Method("protection", _SELECTORS)},
    server_protection="add_extension add_middleware",
    makes_app="http_app sse_app streamable_http_app",
    harmless="""add_completion_handler call_tool completion custom_route from_fastapi from_openapi
    generate_name get_prompts get_resource_templates get_resources lifespan_context
    notify_prompts_changed notify_resource_updated notify_resources_changed notify_tools_changed
    read_resource render_prompt run_async run_http_async run_sse_async run_stdio_async""",
)
_SERVER = roles(
    {"mask_error_details": Masks()},
    server_protection="auth middleware",
    protection="tool_serializer tool_transformations",
    harmless="""cache_scope cache_ttl client_log_level debug dependencies dereference_schemas
    description experimental_capabilities host icons include_fastmcp_meta instructions json_response
    lifespan list_page_size log_level message_path name on_duplicate on_duplicate_prompts
    on_duplicate_resources on_duplicate_tools port request_state_security resource_security
    sampling_handler sampling_handler_behavior session_state_store sse_path stateless_http
    streamable_http_path tasks version website_url""",
    hides_tags="exclude_tags",
    keeps_tags="include_tags",
    dropped="strict_input_validation",
    toolsets="providers",
    tools="tools",
    middleware="transforms",
)
_FROM_TOOL = roles(
    {"enabled": Protection(off=(True,))},
    # These may hide an argument, replace the function, or keep the tool from the model.
    protection="meta serializer transform_args transform_fn",
    dropped="annotations description output_schema tags title",
    renames="name",
    tools="tool",
)

FRAMEWORK = Framework(
    # Its dependency classes are defined in `uncalled_for`, and were in `docket`.
    packages=("fastmcp", "uncalled_for", "docket"),
    factories=(
        Factory("tool", _TOOL, _ORDER, is_decorator=True, is_distinctive=True),
        Factory("mcp_tool", _TOOL, _ORDER, is_decorator=True),
        Factory("add_tool", _TOOL, _ORDER, is_distinctive=True),
        Factory("from_function", _FROM_FUNCTION, _ORDER, is_distinctive=True),
        Factory("Tool", _TOOL_OBJECT, methods=_TOOL_METHODS),
        Factory("FunctionTool", _TOOL_OBJECT, methods=_TOOL_METHODS),
        Factory(
            "FastMCPApp.tool", _APP_TOOL, _ORDER, is_decorator=True, defaults={"app_only": True}
        ),
        Factory("FastMCPApp.add_tool", _TOOL, defaults={"app_only": True}),
        Factory("FastMCPApp.ui", _TOOL, _ORDER, is_decorator=True),
    ),
    containers=(
        Container("FastMCP", _SERVER, "name instructions", _SERVER_METHODS),
        *(
            Container(name, roles(_SERVER, harmless="mode", toolsets=first), first, _SERVER_METHODS)
            for name, first in [("create_proxy", "target"), ("as_proxy", "backend")]
        ),
        Container("from_tool", _FROM_TOOL, "tool"),
        Container(
            "LocalProvider", roles(harmless="on_duplicate"), "on_duplicate", _PROVIDER_METHODS
        ),
        Container(
            "FastMCPApp", roles(harmless="name"), "name", methods(_PROVIDER_METHODS, registers="ui")
        ),
    ),
    tool_classes=(
        ToolClass("Tool", runs=("run",), unreadable="its schema is given to each instance"),
    ),
    wrappers=effects(
        protection="AuthMiddleware ToolTransform VersionFilter Visibility",
        server_protection="""ErrorHandlingMiddleware Provider RateLimitingMiddleware
        ResponseLimitingMiddleware SlidingWindowRateLimitingMiddleware""",
        harmless="""Client DetailedTimingMiddleware FastMCPProvider FastMCPTransport
        LoggingMiddleware PingMiddleware PromptsAsTools ResourcesAsTools StructuredLoggingMiddleware
        TimingMiddleware""",
        renames="Namespace",
        gets_server="get_server",
    ),
    unread_factories=("from_fastapi", "from_openapi"),
    settings=("exclude_tags", "include_tags", "mask_error_details"),
    server_attribute="fastmcp",
    contexts=("Context",),
    injections=(
        "CallArgument",
        "Current?*",
        "Dependency",
        "Depends",
        "Progress",
        "Shared",
        "TokenClaim",
    ),
    keeps_function=True,
    stacks_names=True,
    # Up to 3.2.3 it sends the whole docstring, and later the entries with their parameters.
    style="fastmcp",
    inherits_docstring=True,
    providers=("mcp",),
    unstructured_types=(None, NoneType, bytes, list, tuple, list[Any]),
    unstructured_classes=("fastmcp.*", "*.fastmcp.*", "prefab_ui.*", *CONTENT),
    sends_output_schema=True,
    aliases_vary=True,
)
