"""The tool helpers of Anthropic's SDK."""

from .interface import Container, Factory, Framework, ToolClass, methods
from .roles import CarriedOption, ProviderOption, Role, Schema, roles

# The fields of a tool's definition that only this provider has.
FIELDS: dict[str, Role] = {
    "allowed_callers": ProviderOption("anthropic.allowed_callers"),
    "cache_control": ProviderOption("anthropic.cache_control"),
    "defer_loading": ProviderOption("anthropic.defer_loading"),
    "eager_input_streaming": ProviderOption("anthropic.eager_input_streaming"),
    "input_examples": CarriedOption("examples"),
}
_TOOL = roles(FIELDS, {"input_schema": Schema()}, option="name description strict", function="func")
_METHODS = methods(harmless="call to_dict")
_RUNNER = roles(
    tools="tools",
    harmless="""betas billing_policy cache_control container context_management diagnostics
    extra_body extra_headers extra_query fallback_credit_token fallbacks inference_geo
    max_iterations max_tokens mcp_servers messages metadata model output_config output_format
    resumption run_tools_eagerly server_timeout_minutes service_tier speed stop_sequences stream
    system thinking thread timeout tool_choice user_profile_id workspace_id""",
)
_BY_HAND = "its definition is built at run time"

FRAMEWORK = Framework(
    packages=("anthropic",),
    has_common_name=True,
    factories=(
        Factory("beta_tool", _TOOL, is_decorator=True, is_distinctive=True),
        Factory("beta_async_tool", _TOOL, is_decorator=True, is_distinctive=True),
        Factory("BetaFunctionTool", _TOOL, methods=_METHODS),
        Factory("BetaAsyncFunctionTool", _TOOL, methods=_METHODS),
    ),
    containers=(Container("tool_runner", _RUNNER, is_distinctive=True),),
    tool_classes=(
        ToolClass("BetaBuiltinFunctionTool", runs=("call",), unreadable=_BY_HAND),
        ToolClass("BetaAsyncBuiltinFunctionTool", runs=("call",), unreadable=_BY_HAND),
    ),
    style="docstring-parser",
    providers=("anthropic",),
)
