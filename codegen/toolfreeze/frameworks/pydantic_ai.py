"""pydantic-ai."""

from .interface import Container, Factory, Framework, Method, methods
from .roles import CarriedOption, Effect, Role, Schema, each, effects, roles

# The keywords that a toolset shares with its tools.
_SHARED = roles(
    {"requires_approval": CarriedOption("requires_confirmation")},
    protection="sequential ui_visibility",
    # Its retries ask the model again, and do not run the function again as ours do.
    harmless="""retries max_retries defer_loading include_return_schema metadata docstring_format
    require_parameter_descriptions""",
    dropped="durable schema_generator",
    option="strict timeout",
)
_TOOL = roles(
    _SHARED,
    option="name description",
    function="func function tool",
    protection="args_validator function_schema prepare",
    dropped="tool_kind",
    hints="annotations",
    takes_context="takes_ctx",
)

# The keywords that an agent shares with each way to run it.
_RUN = roles(
    harmless="""builtin_tools cancellation_token compact conversation conversation_id
    deferred_tool_results deps event_stream_handler infer_name instructions message_history metadata
    model model_settings name native_tools output_type retries run_id timeout usage usage_limits
    user_id user_prompt workspace""",
    middleware="capabilities",
    # A spec may hold capabilities.
    protection="spec",
    tools="tools",
    toolsets="toolsets",
)
_AGENT = roles(
    _RUN,
    {"tool_timeout": CarriedOption("timeout")},
    harmless="""defer_model_check deps_type description end_strategy history_processors instrument
    max_concurrency output_retries prepare_output_tools system_prompt validation_context""",
    dropped="max_tool_concurrency",
    protection="prepare_tools",
)
_AGENT_METHODS = methods(
    each(
        Method(keywords=_RUN, positional=("user_prompt",)),
        "iter override realtime run run_stream run_stream_events run_stream_sync run_sync",
    ),
    registers="tool tool_plain",
    harmless="""compact_history instructions instrument_all is_call_tools_node is_end_node
    is_model_request_node is_user_prompt_node on_event output_json_schema output_validator
    parallel_tool_call_execution_mode render_description set_mcp_sampling_model state system_prompt
    system_prompt_parts to_a2a to_ag_ui to_cli to_cli_sync to_web using_sleep
    using_thread_executor""",
    # The file may hold capabilities, and the function chooses the tools for each run.
    server_protection="from_file from_spec toolset",
)
_PREFIXED = Method(keywords=roles(prefix="prefix"), positional=("prefix",), copies=True)
_TOOLSET_METHODS = methods(
    {"prefixed": _PREFIXED, "renamed": Method("renames", copies=True)},
    registers="add_function add_tool tool tool_plain",
    protected_copies="approval_required filtered prepared visit_and_replace",
    copies="defer_loading for_run for_run_step include_return_schemas with_metadata",
    harmless="""apply call_tool get_instructions get_tool_for_tool_def get_tools
    approval_required_func instructions tool_for_tool_def""",
)
_CAPABILITY = roles(harmless="defer_loading description id instructions")
_CAPABILITY_METHODS = methods(
    {"prefix_tools": _PREFIXED},
    registers="tool tool_plain",
    protected_copies="combine visit_and_replace with_authority",
    copies="for_agent for_run get_toolset",
    # The agent calls these. They do something only in a subclass.
    harmless="""after_model_request after_node_run after_output_process after_output_validate
    after_run after_tool_execute after_tool_validate apply before_model_request before_node_run
    before_output_process before_output_validate before_run before_tool_execute before_tool_validate
    compact_history durable_traits durable_unsupported_reason from_spec get_default_conversation_id
    get_default_run_id get_description get_instructions get_model get_model_settings
    get_native_tools get_ordering get_run_clock get_run_start_time get_serialization_name get_state
    get_workspace get_wrapper_model get_wrapper_toolset handle_deferred_tool_calls instructions
    is_bundled_default listens_to on_activate on_deactivate on_event on_model_request_error
    on_node_run_error on_output_process_error on_output_validate_error on_run_error
    on_tool_execute_error on_tool_validate_error prepare_model_request prepare_output_tools
    prepare_tools process_history resolve_model_id resolve_model_settings state wrap_model_request
    wrap_node_run wrap_output_process wrap_output_validate wrap_run wrap_run_event_stream
    wrap_tool_execute wrap_tool_validate""",
)


def _wrapper(name: str, effect: Effect = "harmless", **keywords: Role) -> Container:
    """Describe a toolset that wraps one other, which is its first argument."""
    table: dict[str, Role] = {"wrapped": "toolsets", **keywords}
    return Container(name, table, " ".join(table), _TOOLSET_METHODS, effect=effect)


def _capability(name: str, **keywords: Role) -> Container:
    return Container(name, {**_CAPABILITY, **keywords}, " ".join(keywords), _CAPABILITY_METHODS)


_FUNCTION_TOOLSET = roles(_SHARED, harmless="id instructions", tools="tools")

FRAMEWORK = Framework(
    packages=("pydantic_ai",),
    factories=(
        Factory("tool", _TOOL, is_decorator=True, is_distinctive=True, passes_context=True),
        Factory("tool_plain", _TOOL, is_decorator=True, is_distinctive=True),
        Factory("add_tool", _TOOL, is_distinctive=True),
        Factory("add_function", _TOOL, "takes_ctx name description retries prepare args_validator"),
        Factory(
            "Tool", _TOOL, methods=methods(registers="from_schema", harmless="prepare_tool_def")
        ),
        Factory(
            "from_schema",
            {**_TOOL, "json_schema": Schema()},
            "name description json_schema takes_ctx sequential args_validator",
        ),
    ),
    containers=(
        Container("Agent", _AGENT, "model", _AGENT_METHODS),
        Container("FunctionToolset", _FUNCTION_TOOLSET, "tools", _TOOLSET_METHODS),
        Container("CombinedToolset", roles(toolsets="toolsets"), "toolsets", _TOOLSET_METHODS),
        _wrapper("ApprovalRequiredToolset", "protection", approval_required_func="harmless"),
        _wrapper("DeferredLoadingToolset", tool_names="harmless"),
        _wrapper("FilteredToolset", "protection", filter_func="harmless"),
        _wrapper("IncludeReturnSchemasToolset"),
        _wrapper("PrefixedToolset", prefix="prefix"),
        _wrapper("PreparedToolset", "protection", prepare_func="harmless"),
        _wrapper("RenamedToolset", name_map="renames"),
        _wrapper("SetMetadataToolset", metadata="harmless"),
        # It is there to be subclassed, and a subclass sees every call.
        _wrapper("WrapperToolset", "protection"),
        _capability("Capability", tools="tools", toolsets="toolsets"),
        _capability("CombinedCapability", capabilities="middleware"),
        _capability("PrefixTools", wrapped="toolsets", prefix="prefix"),
        _capability("Toolset", toolset="toolsets"),
    ),
    wrappers=effects(
        server_protection="AbstractToolset",
        harmless="""BatchModelRequests Caching Citations FileUnderstanding ImageGeneration
        IncludeToolReturnSchemas Instrumentation LocalWorkspace MCP ModelFallback
        ModelFromCredentials ModelInstructions NativeCompaction NativeTool PrepareOutputTools
        ProcessEventStream ProcessHistory RaiseContentFilterError ReinjectSystemPrompt
        ResolveModelId RetryOnModelErrors SelectModel SetToolMetadata Thinking ToolSearch
        UseThreadExecutor WebFetch WebSearch XSearch""",
    ),
    contexts=("RunContext",),
    unwraps_lone_model=True,
    style="pydantic-ai",
    sends_output_schema=True,
)
