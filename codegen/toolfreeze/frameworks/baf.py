"""The BESSER Agentic Framework, and toolfreeze's stand-in for it."""

from .interface import Container, Factory, Framework, methods
from .roles import roles

_TOOL = roles(option="name description", function="fn tool")
_ORDER = "name description"
_AGENT_METHODS = methods(
    registers="add_tool new_tool tool", harmless="add_workspace call_tool load_tools new_workspace"
)

FRAMEWORK = Framework(
    packages=("baf", "toolfreeze.compat.baf"),
    has_common_name=True,
    factories=(
        Factory("tool", _TOOL, _ORDER, is_decorator=True, is_distinctive=True),
        Factory("new_tool", _TOOL, _ORDER, is_distinctive=True),
        Factory("add_tool", _TOOL, _ORDER, is_distinctive=True),
        Factory("Tool", _TOOL, _ORDER, methods(harmless="call validate_args")),
    ),
    containers=(Container("Agent", roles(harmless="name"), "name", _AGENT_METHODS),),
    keeps_function=True,
    sends_output_schema=True,
)
