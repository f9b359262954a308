"""The BESSER Agentic Framework, and toolfreeze's stand-in for it."""

from .interface import Factory, Framework
from .roles import Option, Role

_TOOL: dict[str, Role] = {
    "description": Option("description"),
    "fn": "function",
    "name": Option("name"),
    "tool": "function",
}
_ORDER = ("name", "description")

FRAMEWORK = Framework(
    packages=("baf", "toolfreeze.compat.baf"),
    factories=(
        Factory(
            name="tool", keywords=_TOOL, is_decorator=True, is_distinctive=True, positional=_ORDER
        ),
        Factory(name="new_tool", keywords=_TOOL, is_distinctive=True, positional=_ORDER),
        Factory(name="add_tool", keywords=_TOOL, is_distinctive=True, positional=_ORDER),
        Factory(name="Tool", keywords=_TOOL, positional=_ORDER),
    ),
    keeps_function=True,
)
