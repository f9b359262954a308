"""swarms, and toolfreeze's stand-in for it."""

from .interface import Container, Factory, Framework
from .roles import Role

_LIST: dict[str, Role] = {"tools": "tools"}

FRAMEWORK = Framework(
    packages=("swarms", "toolfreeze.compat.swarms"),
    factories=(
        Factory(
            name="tool_registry",
            keywords={"storage": "harmless"},
            is_decorator=True,
            is_distinctive=True,
            positional=("storage",),
            leading_name=True,
        ),
        Factory(name="add_tool", keywords={"func": "function"}, is_distinctive=True),
    ),
    containers=(
        Container(name="Agent", keywords=_LIST),
        Container(name="BaseTool", keywords={**_LIST, "function_map": "tools-by-name"}),
        Container(name="DynamicToolLoader", keywords=_LIST, tools_at=0),
        Container(name="ToolStorage", keywords=_LIST, tools_at=3),
        Container(name="add_many_tools", keywords={"funcs": "tools"}, tools_at=0),
        Container(name="register", is_variadic=True),
    ),
    keeps_function=True,
)
