"""FastMCP. The keywords and methods of versions 2 and 3 are listed beside today's."""

from types import NoneType
from typing import Any

from .interface import (
    GETS_TOOLS,
    HARMLESS,
    MAKES_APP,
    PROTECTS,
    PROTECTS_SERVER,
    REGISTERS,
    Container,
    Factory,
    Framework,
    Method,
    ToolClass,
)
from .mcp_sdk import META, NOT_TOOLS, REMOVES, UI
from .roles import CarriedOption, Hides, Masks, Nested, Protection, Role, Schema, each, same_options

_APP = Nested({**UI, **each("dropped", "csp domain permissions prefers_border prefersBorder")})
_TOOL: dict[str, Role] = {
    **same_options("name title description tags timeout"),
    **each("function", "fn tool"),
    **each("harmless", "icons return_type version"),
    **each("dropped", "execution run_in_thread task task_config"),
    "annotations": "hints",
    "app": _APP,
    **each(Protection(), "auth serializer"),
    "enabled": Protection(off=(True,)),
    "exclude_args": Hides(),
    "meta": META,
    "output_schema": "output-schema",
    "name_or_fn": "function-or-name",
}
_TOOL_OBJECT: dict[str, Role] = {**_TOOL, "parameters": Schema()}
_FROM_FUNCTION: dict[str, Role] = {**_TOOL, "metadata": Nested(_TOOL)}
_APP_TOOL: dict[str, Role] = {**_TOOL, "model": CarriedOption("app_only", negated=True)}
_ORDER = ("name", "description")

_TOOL_METHODS = {
    "disable": PROTECTS,
    **each(HARMLESS, "convert_result enable get_meta get_span_attributes make_key run to_mcp_tool"),
    **each(REGISTERS, "from_function from_tool"),
}
_SELECTORS: dict[str, Role] = {
    "names": "selects-names",
    "tags": "selects-tags",
    "components": "selects-kinds",
    **each("narrows", "keys version"),
}
_PROVIDER_METHODS = {
    **each(REGISTERS, "add_tool tool"),
    **each(GETS_TOOLS, "get_app_tool get_tool get_tool_by_hash get_tools list_tools"),
    "add_tool_transformation": Method(
        "protection",
        {"tool_name": "selects-names", "transformation": "harmless"},
        ("tool_name", "transformation"),
    ),
    "disable": Method("protection", _SELECTORS, chains=True),
    "remove_tool": REMOVES,
    **each(
        HARMLESS,
        """add_prompt add_resource add_template get_prompt get_resource get_resource_template
        get_tasks lifespan list_prompts list_resource_templates list_resources prompt remove_prompt
        remove_resource remove_template remove_tool_transformation required_extensions resource
        run""",
    ),
    "add_transform": Method(keywords={"transform": "middleware"}, positional=("transform",)),
    "wrap_transform": Method(
        keywords={"transform": "middleware"}, positional=("transform",), copies=True
    ),
    "enable": Method(keywords={**_SELECTORS, "only": Protection()}, chains=True),
}
_MOUNT = Method(
    keywords={
        **each("toolsets", "provider server"),
        **each("prefix", "namespace prefix"),
        **each("renames", "tool_names tool_separator"),
        **each("harmless", "as_proxy prompt_separator resource_separator"),
    },
    positional=("server", "namespace", "tool_names"),
    older=("prefix", "server"),
)
_SERVER_METHODS = {
    **_PROVIDER_METHODS,
    **each(_MOUNT, "add_provider import_server mount"),
    **each(PROTECTS_SERVER, "add_extension add_middleware"),
    **each(MAKES_APP, "http_app sse_app streamable_http_app"),
    # A tool's context has this one, for its own session.
    "disable_components": Method("protection", _SELECTORS),
    **each(
        HARMLESS,
        """add_completion_handler call_tool completion custom_route from_fastapi from_openapi
        generate_name get_prompts get_resource_templates get_resources
        lifespan_context notify_prompts_changed notify_resource_updated notify_resources_changed
        notify_tools_changed read_resource render_prompt run_async run_http_async run_sse_async
        run_stdio_async""",
    ),
}
_SERVER: dict[str, Role] = {
    **each("server-protection", "auth middleware"),
    **each(Protection(), "tool_serializer tool_transformations"),
    **each(
        "harmless",
        """cache_scope cache_ttl client_log_level debug dependencies dereference_schemas description
        experimental_capabilities host icons include_fastmcp_meta instructions json_response
        lifespan list_page_size log_level message_path name on_duplicate on_duplicate_prompts
        on_duplicate_resources on_duplicate_tools port request_state_security resource_security
        sampling_handler sampling_handler_behavior session_state_store sse_path stateless_http
        streamable_http_path tasks version website_url""",
    ),
    "exclude_tags": "hides-tags",
    "include_tags": "keeps-tags",
    "strict_input_validation": "dropped",
    "mask_error_details": Masks(),
    "providers": "toolsets",
    "tools": "tools",
    "transforms": "middleware",
}

FRAMEWORK = Framework(
    # Its dependency classes are defined in `uncalled_for`, and were in `docket`.
    packages=("fastmcp", "uncalled_for", "docket"),
    factories=(
        Factory(
            name="tool", keywords=_TOOL, is_decorator=True, is_distinctive=True, positional=_ORDER
        ),
        Factory(name="mcp_tool", keywords=_TOOL, is_decorator=True, positional=_ORDER),
        Factory(name="add_tool", keywords=_TOOL, is_distinctive=True, positional=_ORDER),
        Factory(
            name="from_function", keywords=_FROM_FUNCTION, is_distinctive=True, positional=_ORDER
        ),
        Factory(name="Tool", keywords=_TOOL_OBJECT, methods=_TOOL_METHODS),
        Factory(name="FunctionTool", keywords=_TOOL_OBJECT, methods=_TOOL_METHODS),
        Factory(
            name="FastMCPApp.tool",
            keywords=_APP_TOOL,
            is_decorator=True,
            positional=_ORDER,
            defaults={"app_only": True},
        ),
        Factory(name="FastMCPApp.add_tool", keywords=_TOOL, defaults={"app_only": True}),
        Factory(name="FastMCPApp.ui", keywords=_TOOL, is_decorator=True, positional=_ORDER),
    ),
    containers=(
        Container(
            name="FastMCP",
            keywords=_SERVER,
            positional=("name", "instructions"),
            methods=_SERVER_METHODS,
        ),
        *(
            Container(
                name=name,
                keywords={**_SERVER, "mode": "harmless", first: "toolsets"},
                positional=(first,),
                methods=_SERVER_METHODS,
            )
            for name, first in [("create_proxy", "target"), ("as_proxy", "backend")]
        ),
        Container(
            name="from_tool",
            keywords={
                # These may hide an argument, replace the function, or keep the tool from the model.
                **each(Protection(), "meta serializer transform_args transform_fn"),
                **each("dropped", "annotations description output_schema tags title"),
                "enabled": Protection(off=(True,)),
                "name": "renames",
                "tool": "tools",
            },
            positional=("tool",),
        ),
        Container(
            name="LocalProvider",
            keywords={"on_duplicate": "harmless"},
            positional=("on_duplicate",),
            methods=_PROVIDER_METHODS,
        ),
        Container(
            name="FastMCPApp",
            keywords={"name": "harmless"},
            positional=("name",),
            methods={**_PROVIDER_METHODS, "ui": REGISTERS},
        ),
    ),
    tool_classes=(
        ToolClass(name="Tool", runs=("run",), unreadable="its schema is given to each instance"),
    ),
    wrappers={
        **each("protection", "AuthMiddleware ToolTransform VersionFilter Visibility"),
        **each(
            "server-protection",
            """ErrorHandlingMiddleware Provider RateLimitingMiddleware ResponseLimitingMiddleware
            SlidingWindowRateLimitingMiddleware""",
        ),
        **each(
            "harmless",
            """Client DetailedTimingMiddleware FastMCPProvider FastMCPTransport LoggingMiddleware
            PingMiddleware PromptsAsTools ResourcesAsTools StructuredLoggingMiddleware
            TimingMiddleware""",
        ),
        "Namespace": "renames",
        "get_server": "gets-server",
    },
    settings=("exclude_tags", "include_tags", "mask_error_details"),
    server_attribute="fastmcp",
    not_tools=NOT_TOOLS,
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
    style="whole-and-parameters",
    providers=("mcp",),
    unstructured_types=(None, NoneType, bytes, list, tuple, list[Any]),
    unstructured_classes=("fastmcp.*", "*.fastmcp.*", "mcp.*", "mcp_types.*", "prefab_ui.*"),
)
