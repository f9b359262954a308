"""The tool helpers of Anthropic's SDK."""

from .interface import Factory, Framework
from .roles import Option, Protection, Role, Schema, each

_TOOL: dict[str, Role] = {
    **{name: Option(name) for name in ("name", "description")},
    **each("harmless", "cache_control defer_loading eager_input_streaming"),
    "allowed_callers": Protection(),
    "func": "function",
    "input_examples": "dropped",
    "input_schema": Schema(),
    "strict": "strict-opt-out",
}

FRAMEWORK = Framework(
    packages=("anthropic",),
    factories=(
        Factory(name="beta_tool", keywords=_TOOL, is_decorator=True, is_distinctive=True),
        Factory(name="beta_async_tool", keywords=_TOOL, is_decorator=True, is_distinctive=True),
    ),
)
