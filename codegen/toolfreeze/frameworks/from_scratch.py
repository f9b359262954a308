"""The framework of "Build an AI Agent (From Scratch)", and toolfreeze's stand-in for it."""

from .interface import Container, Factory, Framework, ToolClass, methods
from .roles import WholeDefinition, roles

_BUILDER = "format_tool_definition"
_FIELDS = roles(
    option="name description requires_confirmation",
    harmless="confirmation_message confirmation_message_template",
)
_TOOL = roles(
    _FIELDS,
    {"tool_definition": WholeDefinition(_BUILDER)},
    function="func",
    protection="sandbox_executable",
)
_METHODS = methods(harmless="execute get_confirmation_message get_source_code process_llm_request")
_ORDER = "name description tool_definition sandbox_executable requires_confirmation"
_AGENT = roles(
    protection="after_tool_callbacks before_tool_callbacks",
    harmless="description instructions max_steps model name output_type",
    tools="tools",
)

FRAMEWORK = Framework(
    packages=("scratch_agents", "toolfreeze.compat.from_scratch"),
    factories=(
        Factory("tool", _TOOL, _ORDER, is_decorator=True, is_distinctive=True),
        Factory("FunctionTool", _TOOL, _ORDER, _METHODS),
    ),
    containers=(Container("Agent", _AGENT, "model tools", methods(harmless="run")),),
    tool_classes=(
        ToolClass(
            "BaseTool",
            {**_FIELDS, "tool_definition": WholeDefinition(_BUILDER, optional=True)},
            "name description tool_definition requires_confirmation",
            _METHODS,
            runs=("execute",),
            stored={"_tool_definition": "tool_definition"},
            passes_context=True,
        ),
    ),
    contexts=("ExecutionContext",),
    context_name="context",
    sends_output_schema=True,
)
