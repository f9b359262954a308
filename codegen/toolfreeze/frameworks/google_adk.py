"""Google's Agent Development Kit."""

from .interface import HARMLESS, Container, Factory, Framework, Method, ToolClass
from .roles import CarriedOption, Protection, Role, each, same_options

_TOOL: dict[str, Role] = {
    # These two can only be assigned to the finished tool.
    **same_options("name description"),
    "func": "function",
    "require_confirmation": CarriedOption("requires_confirmation"),
}
_TOOL_METHODS = each(
    HARMLESS, "check_require_confirmation from_config process_llm_request run_async"
)
_AGENT: dict[str, Role] = {
    **each(Protection(), "after_tool_callback before_tool_callback on_tool_error_callback"),
    **each("server-protection", "after_model_callback before_agent_callback before_model_callback"),
    **each(
        "harmless",
        """after_agent_callback code_executor description disallow_transfer_to_parent
        disallow_transfer_to_peers generate_content_config global_instruction include_contents
        input_schema instruction max_parallel_workers mode model name on_model_error_callback
        output_key output_schema parallel_worker parent_agent planner rerun_on_resume retry_config
        state_schema static_instruction timeout wait_for_output""",
    ),
    "sub_agents": "toolsets",
    "tools": "tools",
}
_METHODS = {
    **each(
        HARMLESS,
        """canonical_global_instruction canonical_instruction canonical_live_model_async
        canonical_model_async canonical_tools find_agent find_sub_agent from_config run run_async
        run_live set_default_live_model set_default_model""",
    ),
    # Its `update` may set any keyword of the agent.
    "clone": Method(keywords={"update": Protection()}, positional=("update",), copies=True),
}
_RUNNER: dict[str, Role] = {
    **each("toolsets", "agent app node root_agent"),
    **each(
        "harmless",
        """app_name artifact_service auto_create_session context_cache_config credential_service
        events_compaction_config memory_service name plugin_close_timeout resumability_config
        session_service""",
    ),
    "plugins": "middleware",
}
_RUNNER_METHODS = each(HARMLESS, "close rewind_async run run_async run_debug run_live")

FRAMEWORK = Framework(
    packages=("google.adk",),
    factories=(
        Factory(name="FunctionTool", keywords=_TOOL, methods=_TOOL_METHODS),
        Factory(name="LongRunningFunctionTool", keywords=_TOOL, methods=_TOOL_METHODS),
        Factory(
            name="AuthenticatedFunctionTool",
            keywords={
                **_TOOL,
                "auth_config": Protection(),
                "response_for_auth_required": "harmless",
            },
            methods=_TOOL_METHODS,
        ),
    ),
    containers=(
        Container(name="Agent", keywords=_AGENT, methods=_METHODS),
        Container(name="LlmAgent", keywords=_AGENT, methods=_METHODS),
        Container(name="App", keywords=_RUNNER),
        Container(name="Runner", keywords=_RUNNER, methods=_RUNNER_METHODS),
        Container(
            name="InMemoryRunner", keywords=_RUNNER, positional=("agent",), methods=_RUNNER_METHODS
        ),
    ),
    tool_classes=(
        ToolClass(
            name="BaseTool",
            methods=_TOOL_METHODS,
            runs=("run_async",),
            unreadable="its declaration is built at run time",
        ),
    ),
    wrappers={
        **each("harmless", "ContextFilterPlugin GlobalInstructionPlugin LoggingPlugin"),
        **each("harmless", "AgentTool LoopAgent ParallelAgent SequentialAgent"),
        "BaseToolset": "server-protection",
    },
    contexts=("AuthCredential", "CallbackContext", "Context", "ToolContext"),
    hidden_names=("tool_context", "input_stream"),
    style="whole",
    sends_output_schema=False,
)
