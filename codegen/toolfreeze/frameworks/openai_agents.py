"""The OpenAI Agents SDK."""

from .interface import Container, Factory, Framework, Method, methods
from .roles import CarriedOption, Protection, ProviderOption, Schema, Styles, each, effects, roles

_TOOL = roles(
    each(CarriedOption("name"), "name name_override"),
    each(CarriedOption("description"), "description description_override"),
    each(CarriedOption("timeout"), "timeout timeout_seconds"),
    each(CarriedOption("strict"), "strict_json_schema strict_mode"),
    {
        "use_docstring_info": Styles("nothing", when=False),
        "allowed_callers": ProviderOption("openai-responses.allowed_callers"),
        "defer_loading": ProviderOption("openai-responses.defer_loading"),
        "is_enabled": Protection(off=(True,)),
        "needs_approval": CarriedOption("requires_confirmation"),
    },
    protection="""tool_input_guardrails tool_output_guardrails failure_error_function
    output_json_schema output_type""",
    harmless="custom_data_extractor docstring_style",
    dropped="timeout_behavior timeout_error_function",
    function="func",
)
_AGENT = roles(
    server_protection="hooks input_guardrails output_guardrails",
    harmless="""handoff_description instructions mcp_config mcp_servers model model_settings name
    output_type prompt reset_tool_choice tool_use_behavior""",
    toolsets="handoffs",
    tools="tools",
)
_AS_TOOL = roles(
    {"is_enabled": Protection(off=(True,))},
    protection="needs_approval",
    server_protection="hooks",
    harmless="""conversation_id custom_output_extractor failure_error_function include_input_schema
    input_builder max_turns on_stream on_stream_max_pending_events parameters previous_response_id
    run_config session tool_description tool_name""",
)
_METHODS = methods(
    {
        "as_tool": Method(
            keywords=_AS_TOOL, positional=("tool_name", "tool_description"), copies=True
        ),
        "clone": Method(keywords=_AGENT, copies=True),
    },
    harmless="get_all_tools get_mcp_tools get_prompt get_system_prompt",
)
_RUN = roles(
    harmless="""auto_previous_response_id context conversation_id error_handlers input max_turns
    previous_response_id run_config session""",
    server_protection="hooks",
    toolsets="starting_agent",
)
_HANDOFF = roles(
    {"is_enabled": Protection(off=(True,))},
    harmless="""failure_error_function input_filter input_type nest_handoff_history on_handoff
    tool_description_override tool_name_override""",
    toolsets="agent",
)
_ORDER = "name handoff_description tools"
_FUNCTION_TOOL = roles(_TOOL, {"params_json_schema": Schema()}, json_handler="on_invoke_tool")

FRAMEWORK = Framework(
    packages=("agents",),
    has_common_name=True,
    factories=(
        Factory("function_tool", _TOOL, is_decorator=True, is_distinctive=True),
        Factory("tool", _TOOL, is_decorator=True, is_distinctive=True),
        Factory("FunctionTool", _FUNCTION_TOOL),
    ),
    containers=(
        Container("Agent", _AGENT, _ORDER, _METHODS),
        Container("RealtimeAgent", _AGENT, _ORDER, _METHODS),
        Container("handoff", _HANDOFF, "agent tool_name_override"),
        *(
            Container(f"Runner.{name}", _RUN, "starting_agent input", returns_result=True)
            for name in ("run", "run_streamed", "run_sync")
        ),
        Container("tool_namespace", roles(harmless="description", renames="name", tools="tools")),
    ),
    wrappers=effects(
        harmless="draw_graph run_demo_loop",
        # A `RunConfig` may apply them to every agent.
        server_protection="InputGuardrail OutputGuardrail input_guardrail output_guardrail",
    ),
    contexts=("RunContextWrapper", "ToolContext"),
    masks_errors=True,
    style="openai-agents",
    inherits_docstring=True,
    providers=("openai-responses", "openai"),
    is_strict=True,
)
