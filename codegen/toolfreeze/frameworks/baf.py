"""The BESSER Agentic Framework, and toolfreeze's stand-in for it."""

from .interface import HARMLESS, REGISTERS, Container, Factory, Framework
from .roles import Role, each, same_options

_TOOL: dict[str, Role] = {**same_options("name description"), **each("function", "fn tool")}
_ORDER = ("name", "description")

FRAMEWORK = Framework(
    packages=("baf", "toolfreeze.compat.baf"),
    has_common_name=True,
    factories=(
        Factory(
            name="tool", keywords=_TOOL, is_decorator=True, is_distinctive=True, positional=_ORDER
        ),
        Factory(name="new_tool", keywords=_TOOL, is_distinctive=True, positional=_ORDER),
        Factory(name="add_tool", keywords=_TOOL, is_distinctive=True, positional=_ORDER),
        Factory(
            name="Tool",
            keywords=_TOOL,
            positional=_ORDER,
            methods=each(HARMLESS, "call validate_args"),
        ),
    ),
    containers=(
        Container(
            name="Agent",
            keywords={"name": "harmless"},
            positional=("name",),
            methods={
                **each(REGISTERS, "add_tool new_tool tool"),
                **each(HARMLESS, "add_workspace call_tool load_tools new_workspace"),
            },
        ),
    ),
    keeps_function=True,
)
