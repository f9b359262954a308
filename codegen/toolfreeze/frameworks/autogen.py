"""AutoGen. The tools of its fork AG2 are only reported."""

from .interface import Container, Factory, Framework, ToolClass, methods
from .roles import Schema, effects, roles

_FIELDS = roles(option="name description strict")
_TOOL_METHODS = methods(
    harmless="""args_type dump_component load_component load_state_json return_type
    return_value_as_string run run_json save_state_json state_type"""
)
_WORKBENCH = roles(renames="tool_overrides", tools="tools")
_WORKBENCH_METHODS = methods(
    harmless="""call_tool call_tool_stream dump_component list_tools load_component load_state reset
    save_state start stop"""
)
_AGENT = roles(
    harmless="""description handoffs max_tool_iterations memory metadata model_client
    model_client_stream model_context name output_content_type output_content_type_format
    reflect_on_tool_use system_message tool_call_summary_format tool_call_summary_formatter""",
    tools="tools",
    toolsets="workbench",
)
_AGENT_METHODS = methods(
    harmless="""close dump_component load_component load_state on_messages on_messages_stream
    on_pause on_reset on_resume run run_stream save_state"""
)
_BASE_TOOL = roles(
    _FIELDS,
    {"args_type": Schema()},
    bypassed_method="return_value_as_string run_json schema",
    harmless="return_type",
)

FRAMEWORK = Framework(
    packages=("autogen", "autogen_core", "autogen_agentchat", "autogen_ext"),
    factories=(
        Factory(
            "FunctionTool",
            roles(_FIELDS, function="func", harmless="global_imports"),
            "description name global_imports strict",
            _TOOL_METHODS,
        ),
    ),
    containers=(
        Container("AssistantAgent", _AGENT, "name model_client", _AGENT_METHODS),
        *(
            Container(name, _WORKBENCH, "tools tool_overrides", _WORKBENCH_METHODS)
            for name in ("StaticWorkbench", "StaticStreamWorkbench")
        ),
    ),
    tool_classes=(
        ToolClass(
            "BaseTool",
            _BASE_TOOL,
            "args_type return_type name description strict",
            _TOOL_METHODS,
            convention="model",
            runs=("run",),
            needs_name=True,
        ),
    ),
    wrappers=effects(
        harmless="AgentTool MagenticOneGroupChat RoundRobinGroupChat SelectorGroupChat Swarm"
    ),
    unread_factories=("register_for_llm", "register_function"),
    contexts=("CancellationToken",),
    hidden_names=("cancellation_token",),
    style="whole",
)
