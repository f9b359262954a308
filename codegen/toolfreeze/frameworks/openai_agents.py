"""The OpenAI Agents SDK."""

from .interface import Container, Factory, Framework
from .roles import Option, Protection, Role, each

_TOOL: dict[str, Role] = {
    **each(Option("name"), "name name_override"),
    **each(Option("description"), "description description_override"),
    **each(Protection(), "allowed_callers tool_input_guardrails tool_output_guardrails"),
    **each("harmless", "custom_data_extractor defer_loading docstring_style use_docstring_info"),
    **each("dropped", "failure_error_function timeout_behavior timeout_error_function"),
    "func": "function",
    "is_enabled": Protection(off_when_true=True),
    "needs_approval": Option("requires_confirmation"),
    "strict_mode": "strict-opt-out",
    "timeout": Option("timeout"),
}

FRAMEWORK = Framework(
    packages=("agents",),
    factories=(
        Factory(name="function_tool", keywords=_TOOL, is_decorator=True, is_distinctive=True),
        Factory(name="tool", keywords=_TOOL, is_decorator=True, is_distinctive=True),
        Factory(name="FunctionTool", keywords={**_TOOL, "on_invoke_tool": "json-handler"}),
    ),
    containers=(Container(name="Agent", keywords={"tools": "tools"}),),
    contexts=("RunContextWrapper", "ToolContext"),
)
