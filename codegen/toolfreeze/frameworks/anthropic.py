"""The tool helpers of Anthropic's SDK."""

from .interface import HARMLESS, Container, Factory, Framework, ToolClass
from .roles import CarriedOption, ProviderOption, Role, Schema, each, same_options

# The fields of a tool's definition that only this provider has.
FIELDS: dict[str, Role] = {
    "allowed_callers": ProviderOption("anthropic.allowed_callers"),
    "cache_control": ProviderOption("anthropic.cache_control"),
    "defer_loading": ProviderOption("anthropic.defer_loading"),
    "eager_input_streaming": ProviderOption("anthropic.eager_input_streaming"),
    "input_examples": CarriedOption("examples"),
}
_TOOL: dict[str, Role] = {
    **same_options("name description"),
    **FIELDS,
    "func": "function",
    "input_schema": Schema(),
    "strict": CarriedOption("strict"),
}
_METHODS = each(HARMLESS, "call to_dict")
_RUNNER: dict[str, Role] = {
    "tools": "tools",
    **each(
        "harmless",
        """betas billing_policy cache_control container context_management diagnostics extra_body
        extra_headers extra_query fallback_credit_token fallbacks inference_geo max_iterations
        max_tokens mcp_servers messages metadata model output_config output_format resumption
        run_tools_eagerly server_timeout_minutes service_tier speed stop_sequences stream system
        thinking thread timeout tool_choice user_profile_id workspace_id""",
    ),
}
_BY_HAND = "its definition is built at run time"

FRAMEWORK = Framework(
    packages=("anthropic",),
    has_common_name=True,
    factories=(
        Factory(name="beta_tool", keywords=_TOOL, is_decorator=True, is_distinctive=True),
        Factory(name="beta_async_tool", keywords=_TOOL, is_decorator=True, is_distinctive=True),
        Factory(name="BetaFunctionTool", keywords=_TOOL, methods=_METHODS),
        Factory(name="BetaAsyncFunctionTool", keywords=_TOOL, methods=_METHODS),
    ),
    containers=(Container(name="tool_runner", keywords=_RUNNER, is_distinctive=True),),
    tool_classes=(
        ToolClass(name="BetaBuiltinFunctionTool", runs=("call",), unreadable=_BY_HAND),
        ToolClass(name="BetaAsyncBuiltinFunctionTool", runs=("call",), unreadable=_BY_HAND),
    ),
    style="docstring-parser",
    providers=("anthropic",),
    sends_output_schema=False,
)
