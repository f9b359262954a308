"""The OpenAI Agents SDK."""

from .interface import HARMLESS, Container, Factory, Framework, Method
from .roles import CarriedOption, Protection, ProviderOption, Role, Schema, Styles, each

_TOOL: dict[str, Role] = {
    **each(CarriedOption("name"), "name name_override"),
    **each(CarriedOption("description"), "description description_override"),
    **each(CarriedOption("timeout"), "timeout timeout_seconds"),
    **each(Protection(), "tool_input_guardrails tool_output_guardrails"),
    **each(CarriedOption("strict"), "strict_json_schema strict_mode"),
    **each("harmless", "custom_data_extractor docstring_style"),
    "use_docstring_info": Styles("nothing", when=False),
    **each("dropped", "timeout_behavior timeout_error_function"),
    **each(Protection(), "failure_error_function output_json_schema output_type"),
    "allowed_callers": ProviderOption("openai-responses.allowed_callers"),
    "defer_loading": ProviderOption("openai-responses.defer_loading"),
    "func": "function",
    "is_enabled": Protection(off=(True,)),
    "needs_approval": CarriedOption("requires_confirmation"),
}
_AGENT: dict[str, Role] = {
    **each("server-protection", "hooks input_guardrails output_guardrails"),
    **each(
        "harmless",
        """handoff_description instructions mcp_config mcp_servers model model_settings name
        output_type prompt reset_tool_choice tool_use_behavior""",
    ),
    "handoffs": "toolsets",
    "tools": "tools",
}
_AS_TOOL: dict[str, Role] = {
    **each(Protection(), "needs_approval"),
    **each("server-protection", "hooks"),
    **each(
        "harmless",
        """conversation_id custom_output_extractor failure_error_function include_input_schema
        input_builder max_turns on_stream on_stream_max_pending_events parameters
        previous_response_id run_config session tool_description tool_name""",
    ),
    "is_enabled": Protection(off=(True,)),
}
_METHODS = {
    **each(HARMLESS, "get_all_tools get_mcp_tools get_prompt get_system_prompt"),
    "as_tool": Method(keywords=_AS_TOOL, positional=("tool_name", "tool_description"), copies=True),
    "clone": Method(keywords=_AGENT, copies=True),
}
_RUN: dict[str, Role] = {
    **each(
        "harmless",
        """auto_previous_response_id context conversation_id error_handlers input max_turns
        previous_response_id run_config session""",
    ),
    "hooks": "server-protection",
    "starting_agent": "toolsets",
}
_HANDOFF: dict[str, Role] = {
    **each(
        "harmless",
        """failure_error_function input_filter input_type nest_handoff_history on_handoff
        tool_description_override tool_name_override""",
    ),
    "agent": "toolsets",
    "is_enabled": Protection(off=(True,)),
}
_ORDER = ("name", "handoff_description", "tools")

FRAMEWORK = Framework(
    packages=("agents",),
    has_common_name=True,
    factories=(
        Factory(name="function_tool", keywords=_TOOL, is_decorator=True, is_distinctive=True),
        Factory(name="tool", keywords=_TOOL, is_decorator=True, is_distinctive=True),
        Factory(
            name="FunctionTool",
            keywords={**_TOOL, "on_invoke_tool": "json-handler", "params_json_schema": Schema()},
        ),
    ),
    containers=(
        Container(name="Agent", keywords=_AGENT, positional=_ORDER, methods=_METHODS),
        Container(name="RealtimeAgent", keywords=_AGENT, positional=_ORDER, methods=_METHODS),
        Container(name="handoff", keywords=_HANDOFF, positional=("agent", "tool_name_override")),
        *(
            Container(
                name=f"Runner.{name}",
                keywords=_RUN,
                positional=("starting_agent", "input"),
                returns_result=True,
            )
            for name in ("run", "run_streamed", "run_sync")
        ),
        Container(
            name="tool_namespace",
            keywords={"description": "harmless", "name": "renames", "tools": "tools"},
        ),
    ),
    wrappers={
        **each("harmless", "draw_graph run_demo_loop"),
        # A `RunConfig` may apply them to every agent.
        **each(
            "server-protection", "InputGuardrail OutputGuardrail input_guardrail output_guardrail"
        ),
    },
    contexts=("RunContextWrapper", "ToolContext"),
    masks_errors=True,
    style="openai-agents",
    providers=("openai-responses", "openai"),
    is_strict=True,
    sends_output_schema=False,
)
