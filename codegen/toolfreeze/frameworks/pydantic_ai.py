"""pydantic-ai."""

from .interface import Container, Factory, Framework
from .roles import Option, Protection, Role, Schema, each

_TOOL: dict[str, Role] = {
    **{name: Option(name) for name in ("name", "description", "timeout")},
    **each("function", "func function tool"),
    **each(Protection(), "args_validator prepare sequential ui_visibility"),
    # Its retries ask the model again, and do not run the function again as ours do.
    **each("harmless", "retries max_retries defer_loading include_return_schema metadata"),
    **each("harmless", "docstring_format require_parameter_descriptions"),
    **each("dropped", "durable function_schema schema_generator tool_kind"),
    "annotations": "hints",
    "requires_approval": Option("requires_confirmation"),
    "strict": "strict-opt-out",
    "takes_ctx": "takes-context",
}

FRAMEWORK = Framework(
    packages=("pydantic_ai",),
    factories=(
        Factory(
            name="tool", keywords=_TOOL, is_decorator=True, is_distinctive=True, passes_context=True
        ),
        Factory(name="tool_plain", keywords=_TOOL, is_decorator=True, is_distinctive=True),
        Factory(name="add_tool", keywords=_TOOL, is_distinctive=True),
        Factory(name="add_function", keywords=_TOOL, positional=("takes_ctx", "name")),
        Factory(name="Tool", keywords=_TOOL),
        Factory(
            name="from_schema",
            keywords={**_TOOL, "json_schema": Schema()},
            positional=("name", "description", "json_schema", "takes_ctx", "sequential"),
        ),
    ),
    containers=(
        Container(
            name="Agent",
            keywords={
                "prepare_tools": Protection(),
                "tool_timeout": Option("timeout"),
                "tools": "tools",
            },
        ),
        Container(
            name="FunctionToolset",
            keywords={
                "requires_approval": Option("requires_confirmation"),
                "sequential": Protection(),
                "timeout": Option("timeout"),
                "tools": "tools",
            },
            tools_at=0,
            methods={
                "approval_required": "protection",
                "filtered": "protection",
                "prefixed": "renames",
                "prepared": "protection",
                "renamed": "renames",
            },
        ),
    ),
    wrappers={
        "ApprovalRequiredToolset": "protection",
        "FilteredToolset": "protection",
        "PreparedToolset": "protection",
    },
    contexts=("RunContext",),
)
