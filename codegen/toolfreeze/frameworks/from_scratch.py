"""The framework of "Build an AI Agent (From Scratch)", and toolfreeze's stand-in for it."""

from .interface import HARMLESS, Container, Factory, Framework, ToolClass
from .roles import Protection, Role, WholeDefinition, each, same_options

_BUILDER = "format_tool_definition"
_FIELDS: dict[str, Role] = {
    **same_options("name description requires_confirmation"),
    "confirmation_message": "harmless",
    "confirmation_message_template": "harmless",
}
_TOOL: dict[str, Role] = {
    **_FIELDS,
    "func": "function",
    "sandbox_executable": Protection(),
    "tool_definition": WholeDefinition(_BUILDER),
}
_METHODS = each(HARMLESS, "execute get_confirmation_message get_source_code process_llm_request")
_ORDER = ("name", "description", "tool_definition", "sandbox_executable", "requires_confirmation")

FRAMEWORK = Framework(
    packages=("scratch_agents", "toolfreeze.compat.from_scratch"),
    factories=(
        Factory(
            name="tool", keywords=_TOOL, is_decorator=True, is_distinctive=True, positional=_ORDER
        ),
        Factory(name="FunctionTool", keywords=_TOOL, positional=_ORDER, methods=_METHODS),
    ),
    containers=(
        Container(
            name="Agent",
            keywords={
                **each(Protection(), "after_tool_callbacks before_tool_callbacks"),
                **each("harmless", "description instructions max_steps model name output_type"),
                "tools": "tools",
            },
            positional=("model", "tools"),
            methods={"run": HARMLESS},
        ),
    ),
    tool_classes=(
        ToolClass(
            name="BaseTool",
            keywords={**_FIELDS, "tool_definition": WholeDefinition(_BUILDER, optional=True)},
            positional=("name", "description", "tool_definition", "requires_confirmation"),
            methods=_METHODS,
            runs=("execute",),
            stored={"_tool_definition": "tool_definition"},
            passes_context=True,
        ),
    ),
    contexts=("ExecutionContext",),
    context_name="context",
)
