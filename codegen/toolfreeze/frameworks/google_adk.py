"""Google's Agent Development Kit."""

from .interface import Container, Factory, Framework, Method, ToolClass, methods
from .roles import CarriedOption, effects, roles

_TOOL = roles(
    {"require_confirmation": CarriedOption("requires_confirmation")},
    # These two can only be assigned to the finished tool.
    option="name description",
    function="func",
)
_TOOL_METHODS = methods(
    harmless="check_require_confirmation from_config process_llm_request run_async"
)
_AGENT = roles(
    protection="after_tool_callback before_tool_callback on_tool_error_callback",
    server_protection="after_model_callback before_agent_callback before_model_callback",
    harmless="""after_agent_callback code_executor description disallow_transfer_to_parent
    disallow_transfer_to_peers generate_content_config global_instruction include_contents
    input_schema instruction max_parallel_workers mode model name on_model_error_callback output_key
    output_schema parallel_worker parent_agent planner rerun_on_resume retry_config state_schema
    static_instruction timeout wait_for_output""",
    toolsets="sub_agents",
    tools="tools",
)
_METHODS = methods(
    # Its `update` may set any keyword of the agent.
    {"clone": Method(keywords=roles(protection="update"), positional=("update",), copies=True)},
    harmless="""canonical_global_instruction canonical_instruction canonical_live_model_async
    canonical_model_async canonical_tools find_agent find_sub_agent from_config run run_async
    run_live set_default_live_model set_default_model""",
)
_RUNNER = roles(
    toolsets="agent app node root_agent",
    harmless="""app_name artifact_service auto_create_session context_cache_config
    credential_service events_compaction_config memory_service name plugin_close_timeout
    resumability_config session_service""",
    middleware="plugins",
)
_RUNNER_METHODS = methods(harmless="close rewind_async run run_async run_debug run_live")
_AUTHENTICATED = roles(_TOOL, protection="auth_config", harmless="response_for_auth_required")

FRAMEWORK = Framework(
    packages=("google.adk",),
    factories=(
        Factory("FunctionTool", _TOOL, methods=_TOOL_METHODS),
        Factory("LongRunningFunctionTool", _TOOL, methods=_TOOL_METHODS),
        Factory("AuthenticatedFunctionTool", _AUTHENTICATED, methods=_TOOL_METHODS),
    ),
    containers=(
        Container("Agent", _AGENT, methods=_METHODS),
        Container("LlmAgent", _AGENT, methods=_METHODS),
        Container("App", _RUNNER),
        Container("Runner", _RUNNER, methods=_RUNNER_METHODS),
        Container("InMemoryRunner", _RUNNER, "agent", _RUNNER_METHODS),
    ),
    tool_classes=(
        ToolClass(
            "BaseTool",
            methods=_TOOL_METHODS,
            runs=("run_async",),
            unreadable="its declaration is built at run time",
        ),
    ),
    wrappers=effects(
        harmless="""ContextFilterPlugin GlobalInstructionPlugin LoggingPlugin AgentTool LoopAgent
        ParallelAgent SequentialAgent""",
        server_protection="BaseToolset",
    ),
    contexts=("AuthCredential", "CallbackContext", "Context", "ToolContext"),
    hidden_names=("tool_context", "input_stream"),
    style="whole-and-fields",
)
