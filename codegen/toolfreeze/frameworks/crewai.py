"""CrewAI."""

import hashlib
import re
import unicodedata

from .interface import Container, Factory, Framework, ToolClass, methods
from .roles import Schema, effects, roles

_MAX_NAME = 64
_WORD_BOUNDARY = re.compile(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])")


def _public_name(name: str) -> str:
    """Return the snake-case name that CrewAI shows for one such as "Read a File's Content"."""
    plain = unicodedata.normalize("NFKD", name).encode("ascii", "ignore").decode()
    spaced = re.sub("['\"]", "", _WORD_BOUNDARY.sub(" ", plain)).lower()
    name = "_".join(re.findall("[a-z0-9]+", spaced))
    if name[:1].isdigit():
        name = f"_{name}"
    if len(name) <= _MAX_NAME:
        return name
    suffix = f"_{hashlib.sha256(name.encode()).hexdigest()[:8]}"
    return name[: _MAX_NAME - len(suffix)].rstrip("_") + suffix


_FIELDS = roles(
    {"args_schema": Schema()},
    option="name description",
    harmless="cache_function current_usage_count description_updated env_vars",
    dropped="result_as_answer tool_failure_policy",
    protection="max_usage_count result_schema",
)
_TOOL = roles(_FIELDS, function="func", harmless="infer_schema", dropped="return_direct")
_TOOL_METHODS = methods(
    harmless="arun format_output_for_agent from_langchain reset_usage_count run",
    copies="to_structured_tool",
    registers="from_function",
)
_AGENT = roles(
    server_protection="callbacks guardrail step_callback",
    harmless="""a2a adapted_agent agent_executor agent_knowledge_context allow_code_execution
    allow_delegation apps artifacts backstory cache cache_handler checkpoint
    checkpoint_kickoff_event_id code_execution_mode config conversational crew
    crew_knowledge_context date_format embedder entity_type execution_context executor_class
    from_repository function_calling_llm goal guardrail_max_retries i18n id inject_date knowledge
    knowledge_config knowledge_search_query knowledge_sources knowledge_storage llm
    max_execution_time max_iter max_reasoning_attempts max_retry_limit max_rpm max_tokens mcps
    memory multimodal planning planning_config prompt_template reasoning respect_context_window
    response_template role security_config skills system_template tools_handler tools_results
    use_better_compaction use_system_prompt verbose""",
    dropped="tool_failure_policy",
    tools="tools",
)
_AGENT_METHODS = methods(
    copies="as_flow copy fork",
    harmless="""aexecute_task akickoff chat create_agent_executor execute_task from_checkpoint
    get_code_execution_tools get_delegation_tools get_mcp_tools get_multimodal_tools
    get_output_converter get_platform_tools handle_turn interpolate_inputs kickoff kickoff_async
    message reset_tool_failures set_cache_handler set_fingerprint set_knowledge set_rpm_controller
    set_skills""",
)
_TASK = roles(
    server_protection="guardrail guardrails human_input",
    harmless="""allow_crewai_trigger_context artifact async_execution callback
    checkpoint_input_description checkpoint_original_description checkpoint_original_expected_output
    config context converter_cls create_directory delegations description end_time expected_output
    guardrail_max_retries id input_files markdown max_retries name output output_file output_json
    output_pydantic processed_by_agents prompt_context response_model retry_count security_config
    start_time tools_errors used_tools""",
    toolsets="agent",
    dropped="tool_failure_policy",
    tools="tools",
)
_TASK_METHODS = methods(
    harmless="""aexecute_sync execute_async execute_sync increment_delegations
    increment_tools_errors interpolate_inputs_and_add_conversation_history prompt"""
)
_CREW = roles(
    server_protection="before_kickoff_callbacks step_callback",
    toolsets="agents manager_agent tasks",
    harmless="""after_kickoff_callbacks artifacts cache chat_llm checkpoint checkpoint_inputs
    checkpoint_kickoff_event_id checkpoint_train config embedder entity_type execution_context
    execution_logs function_calling_llm id knowledge knowledge_sources manager_llm max_rpm memory
    name output_log_file planning planning_llm process prompt_file security_config share_crew skills
    stream task_callback task_execution_output_json_files token_usage tracing trained_agents_file
    usage_metrics verbose""",
    dropped="tool_failure_policy",
)
_CREW_METHODS = methods(
    copies="copy fork",
    harmless="""akickoff akickoff_for_each aquery_knowledge calculate_usage_metrics fetch_inputs
    from_checkpoint kickoff kickoff_async kickoff_for_each kickoff_for_each_async query_knowledge
    replay reset_knowledge reset_memories test train""",
)

FRAMEWORK = Framework(
    packages=("crewai", "crewai_tools"),
    factories=(
        Factory("tool", _TOOL, "name", is_decorator=True, leading_name=True),
        Factory("Tool", _TOOL, methods=_TOOL_METHODS),
        Factory("from_function", _TOOL, "name description return_direct args_schema"),
    ),
    containers=(
        Container("Agent", _AGENT, methods=_AGENT_METHODS),
        Container("Task", _TASK, methods=_TASK_METHODS),
        Container("Crew", _CREW, methods=_CREW_METHODS),
    ),
    tool_classes=(
        ToolClass(
            "BaseTool",
            roles(_FIELDS, bypassed_method="arun format_output_for_agent run"),
            methods=_TOOL_METHODS,
            runs=("_run", "_arun"),
            needs_name=True,
        ),
    ),
    # These hooks apply to every tool in the process.
    wrappers=effects(
        protection="""after_tool_call before_tool_call register_after_tool_call_hook
        register_before_tool_call_hook register_hook"""
    ),
    convention="dumped",
    public_name=_public_name,
    style="whole-and-fields",
)
