"""pydantic-ai."""

from .interface import COPIES, HARMLESS, REGISTERS, Container, Factory, Framework, Method
from .roles import CarriedOption, Effect, Protection, Role, Schema, each, same_options

# The keywords that a toolset shares with its tools.
_SHARED: dict[str, Role] = {
    **each(Protection(), "sequential ui_visibility"),
    # Its retries ask the model again, and do not run the function again as ours do.
    **each("harmless", "retries max_retries defer_loading include_return_schema metadata"),
    **each("harmless", "docstring_format require_parameter_descriptions"),
    **each("dropped", "durable schema_generator"),
    "requires_approval": CarriedOption("requires_confirmation"),
    "strict": CarriedOption("strict"),
    "timeout": CarriedOption("timeout"),
}
_TOOL: dict[str, Role] = {
    **_SHARED,
    **same_options("name description"),
    **each("function", "func function tool"),
    **each(Protection(), "args_validator function_schema prepare"),
    "tool_kind": "dropped",
    "annotations": "hints",
    "takes_ctx": "takes-context",
}

# The keywords that an agent shares with each way to run it.
_RUN: dict[str, Role] = {
    **each(
        "harmless",
        """builtin_tools cancellation_token compact conversation conversation_id
        deferred_tool_results deps event_stream_handler infer_name instructions message_history
        metadata model model_settings name native_tools output_type retries run_id timeout usage
        usage_limits user_id user_prompt workspace""",
    ),
    "capabilities": "middleware",
    # A spec may hold capabilities.
    "spec": Protection(),
    "tools": "tools",
    "toolsets": "toolsets",
}
_AGENT: dict[str, Role] = {
    **_RUN,
    **each(
        "harmless",
        """defer_model_check deps_type description end_strategy history_processors instrument
        max_concurrency output_retries prepare_output_tools system_prompt validation_context""",
    ),
    "max_tool_concurrency": "dropped",
    "prepare_tools": Protection(),
    "tool_timeout": CarriedOption("timeout"),
}
_AGENT_METHODS = {
    **each(REGISTERS, "tool tool_plain"),
    **each(
        Method(keywords=_RUN, positional=("user_prompt",)),
        "iter override realtime run run_stream run_stream_events run_stream_sync run_sync",
    ),
    **each(
        HARMLESS,
        """compact_history instructions instrument_all is_call_tools_node is_end_node
        is_model_request_node is_user_prompt_node on_event output_json_schema output_validator
        parallel_tool_call_execution_mode render_description set_mcp_sampling_model state
        system_prompt system_prompt_parts to_a2a to_ag_ui to_cli to_cli_sync to_web using_sleep
        using_thread_executor""",
    ),
    # The file may hold capabilities, and the function chooses the tools for each run.
    **each(Method("server-protection"), "from_file from_spec toolset"),
}
_PREFIXED = Method(keywords={"prefix": "prefix"}, positional=("prefix",), copies=True)
_TOOLSET_METHODS = {
    **each(REGISTERS, "add_function add_tool tool tool_plain"),
    **each(Method("protection", copies=True), "approval_required filtered prepared"),
    **each(Method("protection", copies=True), "visit_and_replace"),
    **each(COPIES, "defer_loading for_run for_run_step include_return_schemas with_metadata"),
    **each(HARMLESS, "apply call_tool get_instructions get_tool_for_tool_def get_tools"),
    **each(HARMLESS, "approval_required_func instructions tool_for_tool_def"),
    "prefixed": _PREFIXED,
    "renamed": Method("renames", copies=True),
}
_CAPABILITY: dict[str, Role] = each("harmless", "defer_loading description id instructions")
_CAPABILITY_METHODS = {
    **each(REGISTERS, "tool tool_plain"),
    **each(Method("protection", copies=True), "combine visit_and_replace with_authority"),
    **each(COPIES, "for_agent for_run get_toolset"),
    # The agent calls these. They do something only in a subclass.
    **each(
        HARMLESS,
        """after_model_request after_node_run after_output_process after_output_validate after_run
        after_tool_execute after_tool_validate apply before_model_request before_node_run
        before_output_process before_output_validate before_run before_tool_execute
        before_tool_validate compact_history durable_traits durable_unsupported_reason from_spec
        get_default_conversation_id get_default_run_id get_description get_instructions get_model
        get_model_settings get_native_tools get_ordering get_run_clock get_run_start_time
        get_serialization_name get_state get_workspace get_wrapper_model get_wrapper_toolset
        handle_deferred_tool_calls instructions is_bundled_default listens_to on_activate
        on_deactivate on_event on_model_request_error on_node_run_error on_output_process_error
        on_output_validate_error on_run_error on_tool_execute_error on_tool_validate_error
        prepare_model_request prepare_output_tools prepare_tools process_history resolve_model_id
        resolve_model_settings state wrap_model_request wrap_node_run wrap_output_process
        wrap_output_validate wrap_run wrap_run_event_stream wrap_tool_execute wrap_tool_validate""",
    ),
    "prefix_tools": _PREFIXED,
}


def _wrapper(name: str, effect: Effect = "harmless", **keywords: Role) -> Container:
    """Describe a toolset that wraps one other, which is its first argument."""
    return Container(
        name=name,
        keywords={"wrapped": "toolsets", **keywords},
        positional=("wrapped", *keywords),
        methods=_TOOLSET_METHODS,
        effect=effect,
    )


def _capability(name: str, **keywords: Role) -> Container:
    return Container(
        name=name,
        keywords={**_CAPABILITY, **keywords},
        positional=tuple(keywords),
        methods=_CAPABILITY_METHODS,
    )


FRAMEWORK = Framework(
    packages=("pydantic_ai",),
    factories=(
        Factory(
            name="tool", keywords=_TOOL, is_decorator=True, is_distinctive=True, passes_context=True
        ),
        Factory(name="tool_plain", keywords=_TOOL, is_decorator=True, is_distinctive=True),
        Factory(name="add_tool", keywords=_TOOL, is_distinctive=True),
        Factory(
            name="add_function",
            keywords=_TOOL,
            positional=("takes_ctx", "name", "description", "retries", "prepare", "args_validator"),
        ),
        Factory(
            name="Tool",
            keywords=_TOOL,
            methods={"from_schema": REGISTERS, "prepare_tool_def": HARMLESS},
        ),
        Factory(
            name="from_schema",
            keywords={**_TOOL, "json_schema": Schema()},
            positional=(
                *("name", "description", "json_schema"),
                *("takes_ctx", "sequential", "args_validator"),
            ),
        ),
    ),
    containers=(
        Container(name="Agent", keywords=_AGENT, positional=("model",), methods=_AGENT_METHODS),
        Container(
            name="FunctionToolset",
            keywords={**_SHARED, **each("harmless", "id instructions"), "tools": "tools"},
            positional=("tools",),
            methods=_TOOLSET_METHODS,
        ),
        Container(
            name="CombinedToolset",
            keywords={"toolsets": "toolsets"},
            positional=("toolsets",),
            methods=_TOOLSET_METHODS,
        ),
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
    wrappers={
        "AbstractToolset": "server-protection",
        **each(
            "harmless",
            """BatchModelRequests Caching Citations FileUnderstanding ImageGeneration
            IncludeToolReturnSchemas Instrumentation LocalWorkspace MCP ModelFallback
            ModelFromCredentials ModelInstructions NativeCompaction NativeTool PrepareOutputTools
            ProcessEventStream ProcessHistory RaiseContentFilterError ReinjectSystemPrompt
            ResolveModelId RetryOnModelErrors SelectModel SetToolMetadata Thinking ToolSearch
            UseThreadExecutor WebFetch WebSearch XSearch""",
        ),
    },
    contexts=("RunContext",),
    style="pydantic-ai",
)
