"""LangChain and LangGraph."""

from .interface import Container, Factory, Framework, ToolClass
from .roles import Option, Role, Schema, each

_TOOL: dict[str, Role] = {
    **{name: Option(name) for name in ("name", "description", "tags")},
    **each("harmless", "error_on_invalid_docstring extras infer_schema metadata parse_docstring"),
    **each("dropped", "handle_tool_error handle_validation_error response_format return_direct"),
    "args_schema": Schema(),
    "coroutine": "async-variant",
    "func": "function",
    "name_or_callable": "function-or-name",
}
_ORDER = ("name", "description")
_LIST: dict[str, Role] = {"tools": "tools"}

FRAMEWORK = Framework(
    packages=("langchain*", "langgraph*"),
    factories=(
        Factory(
            name="tool",
            keywords=_TOOL,
            is_decorator=True,
            is_distinctive=True,
            positional=_ORDER,
            leading_name=True,
        ),
        Factory(name="from_function", keywords=_TOOL, is_distinctive=True, positional=_ORDER),
        Factory(
            name="StructuredTool.from_function",
            keywords=_TOOL,
            is_distinctive=True,
            positional=("coroutine", *_ORDER),
        ),
        Factory(name="StructuredTool", keywords=_TOOL),
        Factory(name="Tool", keywords=_TOOL, positional=_ORDER, leading_name=True),
    ),
    containers=(
        Container(name="ToolNode", keywords=_LIST, tools_at=0),
        Container(name="bind_tools", keywords=_LIST, tools_at=0),
        Container(name="create_agent", keywords=_LIST, tools_at=1),
        Container(name="create_react_agent", keywords=_LIST, tools_at=1),
    ),
    tool_classes=(
        ToolClass(
            name="BaseTool",
            keywords=_TOOL,
            methods=("_run", "_arun"),
            attributes=("name", "description", "args_schema", "return_direct", "response_format"),
            # LangChain has no `requires_confirmation`, but a subclass that sets it means it.
            init=("name", "description", "requires_confirmation"),
            needs_name=True,
        ),
    ),
    wrappers={"HumanInTheLoopMiddleware": "protection"},
    contexts=("RunnableConfig", "ToolRuntime"),
    injections=("Injected*",),
    hidden_names=("run_manager", "callbacks"),
)
