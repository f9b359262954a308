"""The framework of "Build an AI Agent (From Scratch)", and toolfreeze's stand-in for it."""

from .interface import Container, Factory, Framework, ToolClass
from .roles import Definition, Option, Protection, Role

_BUILDER = "format_tool_definition"
_TOOL: dict[str, Role] = {
    **{name: Option(name) for name in ("name", "description", "requires_confirmation")},
    "confirmation_message": "harmless",
    "confirmation_message_template": "harmless",
    "func": "function",
    "sandbox_executable": Protection(),
    "tool_definition": Definition(_BUILDER),
}
_ORDER = ("name", "description", "tool_definition", "sandbox_executable", "requires_confirmation")
_INIT = ("name", "description", "tool_definition", "requires_confirmation")

FRAMEWORK = Framework(
    packages=("scratch_agents", "toolfreeze.compat.from_scratch"),
    factories=(
        Factory(
            name="tool", keywords=_TOOL, is_decorator=True, is_distinctive=True, positional=_ORDER
        ),
        Factory(name="FunctionTool", keywords=_TOOL, positional=_ORDER),
    ),
    containers=(Container(name="Agent", keywords={"tools": "tools"}),),
    tool_classes=(
        ToolClass(
            name="BaseTool",
            keywords={**_TOOL, "tool_definition": Definition(_BUILDER, optional=True)},
            methods=("execute",),
            attributes=_INIT,
            init=_INIT,
            stored={"_tool_definition": "tool_definition"},
            passes_context=True,
        ),
    ),
    contexts=("ExecutionContext",),
    context_name="context",
)
