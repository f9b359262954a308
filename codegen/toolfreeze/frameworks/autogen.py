"""AutoGen. The tools of its fork AG2 are only reported."""

from .interface import HARMLESS, Container, Factory, Framework, ToolClass
from .roles import CarriedOption, Role, Schema, each, same_options

_FIELDS: dict[str, Role] = {**same_options("name description"), "strict": CarriedOption("strict")}
_TOOL_METHODS = each(
    HARMLESS,
    """args_type dump_component load_component load_state_json return_type return_value_as_string
    run run_json save_state_json state_type""",
)
_WORKBENCH: dict[str, Role] = {"tool_overrides": "renames", "tools": "tools"}
_WORKBENCH_METHODS = each(
    HARMLESS,
    """call_tool call_tool_stream dump_component list_tools load_component load_state reset
    save_state start stop""",
)

FRAMEWORK = Framework(
    packages=("autogen", "autogen_core", "autogen_agentchat", "autogen_ext"),
    factories=(
        Factory(
            name="FunctionTool",
            keywords={**_FIELDS, "func": "function", "global_imports": "harmless"},
            positional=("description", "name", "global_imports", "strict"),
            methods=_TOOL_METHODS,
        ),
    ),
    containers=(
        Container(
            name="AssistantAgent",
            keywords={
                **each(
                    "harmless",
                    """description handoffs max_tool_iterations memory metadata model_client
                    model_client_stream model_context name output_content_type
                    output_content_type_format reflect_on_tool_use system_message
                    tool_call_summary_format tool_call_summary_formatter""",
                ),
                "tools": "tools",
                "workbench": "toolsets",
            },
            positional=("name", "model_client"),
            methods=each(
                HARMLESS,
                """close dump_component load_component load_state on_messages on_messages_stream
                on_pause on_reset on_resume run run_stream save_state""",
            ),
        ),
        *(
            Container(
                name=name,
                keywords=_WORKBENCH,
                positional=("tools", "tool_overrides"),
                methods=_WORKBENCH_METHODS,
            )
            for name in ("StaticWorkbench", "StaticStreamWorkbench")
        ),
    ),
    tool_classes=(
        ToolClass(
            name="BaseTool",
            keywords={
                **_FIELDS,
                **each("bypassed-method", "return_value_as_string run_json schema"),
                "args_type": Schema(),
                "return_type": "harmless",
            },
            positional=("args_type", "return_type", "name", "description", "strict"),
            methods=_TOOL_METHODS,
            convention="model",
            runs=("run",),
            needs_name=True,
        ),
    ),
    wrappers=each(
        "harmless", "AgentTool MagenticOneGroupChat RoundRobinGroupChat SelectorGroupChat Swarm"
    ),
    unread_factories=("register_for_llm", "register_function"),
    contexts=("CancellationToken",),
    hidden_names=("cancellation_token",),
    style="whole",
    sends_output_schema=False,
)
