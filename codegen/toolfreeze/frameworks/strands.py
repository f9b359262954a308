"""Strands Agents."""

from typing import Any

from .interface import COPIES, HARMLESS, PROTECTS, Container, Factory, Framework, ToolClass
from .roles import Hides, Protection, Schema, each, same_options


def _unwrapped(schema: dict[str, Any]) -> dict[str, Any]:
    """Return the JSON Schema, which may be under the key `json` as it is for Bedrock."""
    return dict(schema.get("json", schema))


FRAMEWORK = Framework(
    packages=("strands",),
    has_common_name=True,
    factories=(
        Factory(
            name="tool",
            keywords={
                **same_options("name description"),
                "context": Hides(default="tool_context"),
                "func": "function",
                "inputSchema": Schema(_unwrapped),
                "typed_input": "keeps-models",
            },
            is_decorator=True,
            is_distinctive=True,
            positional=("description", "inputSchema", "name", "context"),
            methods=each(HARMLESS, "get_display_properties mark_dynamic stream"),
        ),
        Factory(
            name="PythonAgentTool",
            keywords={
                "tool_func": "json-handler",
                "tool_name": "harmless",
                "tool_spec": "harmless",
            },
            positional=("tool_name", "tool_spec", "tool_func"),
        ),
    ),
    containers=(
        Container(
            name="Agent",
            keywords={
                # A hook or a plugin can cancel a call, or interrupt it to ask for approval.
                **each(Protection(), "hooks interventions plugins sandbox"),
                "background_tasks": "dropped",
                "tool_executor": "server-protection",
                **each(
                    "harmless",
                    """agent_id aux_model baggage_attributes callback_handler checkpointing
                    concurrent_invocation_mode context_manager conversation_manager description
                    load_tools_from_directory memory_manager messages model name
                    record_direct_tool_call retry_strategy session_manager sort_tools state storage
                    structured_output_model structured_output_prompt system_prompt
                    trace_attributes""",
                ),
                "tools": "tools",
            },
            positional=("model", "messages", "tools", "system_prompt"),
            methods={
                **each(PROTECTS, "add_hook add_middleware"),
                **each(
                    HARMLESS,
                    """cancel cleanup invoke_async load_snapshot shutdown shutdown_async
                    stream_async structured_output structured_output_async take_snapshot""",
                ),
                "as_tool": COPIES,
            },
        ),
    ),
    tool_classes=(
        ToolClass(name="AgentTool", runs=("stream",), unreadable="its spec is built at run time"),
    ),
    wrappers=each("harmless", "ConcurrentToolExecutor SequentialToolExecutor"),
    module_spec="TOOL_SPEC",
    contexts=("ToolContext",),
    hidden_names=("agent",),
    convention="dumped",
    style="strands",
    sends_output_schema=False,
)
