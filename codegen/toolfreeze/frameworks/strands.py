"""Strands Agents."""

from typing import Any

from .interface import Container, Factory, Framework, ToolClass, methods
from .roles import Hides, Schema, effects, roles


def _unwrapped(schema: dict[str, Any]) -> dict[str, Any]:
    """Return the JSON Schema, which may be under the key `json` as it is for Bedrock."""
    return dict(schema.get("json", schema))


_PYTHON_AGENT_TOOL = roles(json_handler="tool_func", harmless="tool_name tool_spec")
_AGENT = roles(
    # A hook or a plugin can cancel a call, or interrupt it to ask for approval.
    protection="hooks interventions plugins sandbox",
    dropped="background_tasks",
    server_protection="tool_executor",
    harmless="""agent_id aux_model baggage_attributes callback_handler checkpointing
    concurrent_invocation_mode context_manager conversation_manager description
    load_tools_from_directory memory_manager messages model name record_direct_tool_call
    retry_strategy session_manager sort_tools state storage structured_output_model
    structured_output_prompt system_prompt trace_attributes""",
    tools="tools",
)
_AGENT_METHODS = methods(
    protection="add_hook add_middleware",
    harmless="""cancel cleanup invoke_async load_snapshot shutdown shutdown_async stream_async
    structured_output structured_output_async take_snapshot""",
    copies="as_tool",
)
_TOOL = roles(
    {"context": Hides(default="tool_context"), "inputSchema": Schema(_unwrapped)},
    option="name description",
    function="func",
    keeps_models="typed_input",
)

FRAMEWORK = Framework(
    packages=("strands",),
    has_common_name=True,
    factories=(
        Factory(
            "tool",
            _TOOL,
            "description inputSchema name context",
            methods(harmless="get_display_properties mark_dynamic stream"),
            is_decorator=True,
            is_distinctive=True,
        ),
        Factory("PythonAgentTool", _PYTHON_AGENT_TOOL, "tool_name tool_spec tool_func"),
    ),
    containers=(Container("Agent", _AGENT, "model messages tools system_prompt", _AGENT_METHODS),),
    tool_classes=(
        ToolClass("AgentTool", runs=("stream",), unreadable="its spec is built at run time"),
    ),
    wrappers=effects(harmless="ConcurrentToolExecutor SequentialToolExecutor"),
    module_spec="TOOL_SPEC",
    contexts=("ToolContext",),
    hidden_names=("agent",),
    convention="dumped",
    style="strands",
)
