"""reactive-agents, and toolfreeze's stand-in for it."""

from . import toolfreeze
from .interface import Factory, Framework, methods
from .roles import Schema, roles

_TOOL = roles(
    toolfreeze.KEYWORDS,
    {"input_schema": Schema()},
    function="func function",
    harmless="confirmation_callback confirmation_message output_schema",
    parameter_descriptions="parameters",
)
_ORDER = "description parameters category requires_confirmation cacheable cache_ttl"

FRAMEWORK = Framework(
    packages=("reactive_agents", "toolfreeze.compat.reactive_agents"),
    factories=(
        Factory("tool", _TOOL, _ORDER, is_decorator=True, is_distinctive=True),
        Factory("create_tool_from_function", _TOOL, _ORDER),
        Factory("Tool", _TOOL, methods=methods(registers="from_function", harmless="use")),
        Factory("from_function", _TOOL, "name description input_schema", is_distinctive=True),
    ),
    argument_bases=("ToolInput",),
    keeps_function=True,
    default_cache_ttl=300,
    sends_output_schema=True,
)
