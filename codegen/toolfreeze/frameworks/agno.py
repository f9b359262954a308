"""Agno."""

from .interface import Container, Factory, Framework, Method, methods
from .roles import CarriedOption, Named, Protection, Schema, roles

_CACHE = roles(
    {"cache_results": CarriedOption("cacheable")}, dropped="cache_dir", option="cache_ttl"
)
_TOOL = roles(
    _CACHE,
    {"parameters": Schema()},
    option="name title description requires_confirmation strict",
    function="c entrypoint function tool",
    protection="""approval_type external_execution external_execution_silent post_hook pre_hook
    requires_user_input tool_hooks user_input_fields user_input_schema""",
    dropped="instructions stop_after_tool_call",
    harmless="""add_instructions has_side_effects owning_toolkit show_result
    skip_entrypoint_processing source_toolkit""",
    hints="annotations",
)
_TOOLKIT = roles(
    _CACHE,
    {
        "auto_register": Protection(off=(True,)),
        "exclude_tools": Named(Protection()),
        "external_execution_required_tools": Named(Protection()),
        "requires_confirmation_tools": Named(CarriedOption("requires_confirmation")),
        "stop_after_tool_call_tools": Named("dropped"),
    },
    harmless="add_instructions id instructions name show_result_tools timeout",
    # Each is the async form of a tool. Once it is frozen, the sync form answers both calls.
    dropped="async_tools",
    protection="include_tools",
    tools="tools",
)
_AGENT = roles(
    {"send_media_to_model": Protection(off=(True,))},
    protection="sandbox tool_hooks",
    server_protection="post_hooks pre_hooks tool_call_limit",
    harmless="""add_datetime_to_context add_dependencies_to_context add_history_to_context
    add_knowledge_to_context add_learnings_to_context add_location_to_context
    add_memories_to_context add_name_to_context add_search_knowledge_instructions
    add_session_state_to_context add_session_summary_to_context additional_context additional_input
    build_context build_user_context cache_callables cache_session callable_knowledge_cache_key
    callable_tools_cache_key checkpoint compaction compress_tool_results compression_manager
    datetime_format db debug_level debug_mode delay_between_retries dependencies description
    enable_agentic_knowledge_filters enable_agentic_memory enable_agentic_state
    enable_session_summaries events_to_skip expected_output exponential_backoff fallback_config
    fallback_models filesystem followup_model followups id input_schema instructions introduction
    knowledge knowledge_filters knowledge_retriever learning markdown max_tool_calls_from_history
    media_storage memory_manager metadata model name num_followups num_history_messages
    num_history_runs num_past_session_runs_in_search num_past_sessions_to_search
    offload_tool_results output_model output_model_prompt output_schema overwrite_db_session_state
    parse_response parser_model parser_model_prompt read_chat_history read_tool_call_history
    reasoning_agent reasoning_model references_format resolve_in_context retries role
    save_response_to_file search_knowledge search_past_sessions session_id session_state
    session_summary_manager skills store_events store_history_messages store_media
    store_tool_messages stream stream_events structured_outputs system_message system_message_role
    telemetry timezone_identifier tool_choice update_knowledge update_memory_on_run
    use_instruction_tags use_json_mode user_id user_message_role""",
    tools="tools",
)
_TEAM = roles(
    _AGENT,
    harmless="""add_member_tools_to_context add_team_history_to_members callable_members_cache_key
    delegate_to_all_members determine_input_for_members get_member_information_tool max_iterations
    mode num_team_history_runs respond_directly share_member_interactions show_members_responses
    store_member_responses stream_member_events""",
    toolsets="members",
)
_METHODS = methods(
    # Its `update` may set any keyword of the agent.
    {"deep_copy": Method(keywords=roles(protection="update"), copies=True)},
    harmless="""acancel_run aclear_callable_cache acli_app acompact acontinue_run add_to_knowledge
    adelete_session afork_session aget_chat_history aget_last_run_output
    aget_relevant_docs_from_knowledge aget_run_output aget_session aget_session_messages
    aget_session_metrics aget_session_name aget_session_state aget_session_summary
    aget_system_message aget_tools aget_user_memories aprint_response arun as_tool asave_session
    aset_session_name aupdate_session_state cancel_run clear_callable_cache cli_app compact
    continue_run delete delete_session fork_session from_dict generate_session_name get_chat_history
    get_last_run_output get_member_information get_members_system_message_content
    get_relevant_docs_from_knowledge get_run_output get_session get_session_messages
    get_session_metrics get_session_name get_session_state get_session_summary get_system_message
    get_tools get_user_memories initialize_agent initialize_team load print_response
    propagate_run_hooks_in_background rename run save save_run_response_to_file save_session
    scrub_run_output_for_storage set_id set_session_name to_dict update_session_state""",
    registers="add_tool set_tools",
)
_FUNCTION_METHODS = methods(
    harmless="from_dict process_entrypoint process_schema_for_strict to_dict",
    registers="from_callable",
)
_TOOLKIT_METHODS = methods(
    harmless="close connect get_async_functions get_functions", registers="register"
)

FRAMEWORK = Framework(
    packages=("agno",),
    factories=(
        Factory("tool", _TOOL, is_decorator=True),
        Factory(
            "approval",
            roles(function="func_or_type", harmless="type"),
            is_decorator=True,
            defaults={"requires_confirmation": True},
        ),
        Factory("Function", _TOOL, methods=_FUNCTION_METHODS),
        Factory("from_callable", _TOOL, "name strict"),
        Factory("register", _TOOL, "name"),
        Factory("add_tool", _TOOL),
    ),
    containers=(
        Container("Toolkit", _TOOLKIT, "name id tools", _TOOLKIT_METHODS),
        Container("Agent", _AGENT, methods=_METHODS),
        Container("Team", _TEAM, "members", _METHODS),
        Container("set_tools", roles(tools="tools"), "tools"),
    ),
    contexts=("Agent", "RunContext", "Team"),
    hidden_names=(
        *("agent", "team", "run_context", "fc", "_agno_agent", "_agno_team", "_agno_run_context"),
        *("images", "videos", "audios", "files"),
    ),
    shows_variadic=True,
    default_cache_ttl=3600,
    style="docstring-parser",
)
