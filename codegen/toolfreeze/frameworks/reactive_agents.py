"""reactive-agents, and toolfreeze's stand-in for it."""

from ..runtime import options
from .interface import HARMLESS, REGISTERS, Factory, Framework
from .roles import CarriedOption, Role, Schema, each

_TOOL: dict[str, Role] = {
    **{name: CarriedOption(name) for name in options.NAMES},
    **each("function", "func function"),
    **each("harmless", "confirmation_callback confirmation_message output_schema"),
    "input_schema": Schema(),
    "parameters": "parameter-descriptions",
}
_ORDER = (
    "description",
    "parameters",
    "category",
    "requires_confirmation",
    "cacheable",
    "cache_ttl",
)

FRAMEWORK = Framework(
    packages=("reactive_agents", "toolfreeze.compat.reactive_agents"),
    factories=(
        Factory(
            name="tool", keywords=_TOOL, is_decorator=True, is_distinctive=True, positional=_ORDER
        ),
        Factory(name="create_tool_from_function", keywords=_TOOL, positional=_ORDER),
        Factory(name="Tool", keywords=_TOOL, methods={"from_function": REGISTERS, "use": HARMLESS}),
        Factory(
            name="from_function",
            keywords=_TOOL,
            is_distinctive=True,
            positional=("name", "description", "input_schema"),
        ),
    ),
    argument_bases=("ToolInput",),
    keeps_function=True,
    default_cache_ttl=300,
)
