"""LlamaIndex."""

from .interface import Container, Factory, Framework, Method, ToolClass, methods
from .roles import Nested, Schema, each, effects, roles

_METADATA = roles({"fn_schema": Schema()}, option="name description", dropped="return_direct")
_TOOL = roles(
    _METADATA,
    each(Nested(_METADATA), "metadata tool_metadata"),
    # A callback may replace the result, or ask a person before it is used.
    protection="async_callback callback",
    async_variant="async_fn",
    function="fn",
    fixed_arguments="partial_params",
)
_TO_LIST = Method(
    keywords=roles(renames="func_to_metadata_mapping", protection="spec_functions"),
    positional=("spec_functions", "func_to_metadata_mapping"),
    copies=True,
)
_AGENT = roles(
    harmless="""allow_parallel_tool_calls can_handoff_to description early_stopping_method formatter
    initial_state initial_tool_choice llm name output_cls output_parser reasoning_key scratchpad_key
    state_prompt streaming structured_output_fn system_prompt timeout tool_retriever verbose""",
    tools="tools tools_or_functions",
)
_METHODS = methods(
    harmless="""add_step aggregate_tool_results call_tool finalize get_prompts get_tools
    handle_tool_call_results init_run parse_agent_output run run_agent_step setup_agent take_step
    update_prompts"""
)
_BY_HAND = "its metadata is built at run time"
_FUNCTION_TOOL_METHODS = methods(
    harmless="acall call extract_param_docs to_langchain_structured_tool to_langchain_tool",
    registers="from_defaults",
)
_SPEC = roles(bypassed_method="get_fn_schema_from_fn_name get_metadata_from_fn_name to_tool_list")
_SPEC_METHODS = methods(
    each(_TO_LIST, "to_tool_list to_tool_list_async"),
    harmless="get_fn_schema_from_fn_name get_metadata_from_fn_name",
)

FRAMEWORK = Framework(
    packages=("llama_index", "workflows"),
    has_common_name=True,
    factories=(
        Factory(
            "FunctionTool",
            _TOOL,
            "metadata async_fn callback async_callback partial_params",
            _FUNCTION_TOOL_METHODS,
        ),
        Factory(
            "FunctionTool.from_defaults",
            _TOOL,
            """name description return_direct fn_schema async_fn tool_metadata callback
            async_callback partial_params""",
        ),
    ),
    containers=(
        Container("FunctionAgent", _AGENT, methods=_METHODS),
        Container("ReActAgent", _AGENT, methods=_METHODS),
        Container(
            "from_tools_or_functions", _AGENT, "tools_or_functions llm system_prompt", _METHODS
        ),
    ),
    tool_classes=(
        ToolClass("BaseToolSpec", _SPEC, methods=_SPEC_METHODS, listed_in="spec_functions"),
        ToolClass("BaseTool", runs=("__call__",), unreadable=_BY_HAND),
        ToolClass("AsyncBaseTool", runs=("call", "acall"), unreadable=_BY_HAND),
    ),
    wrappers=effects(harmless="AgentWorkflow Context"),
    contexts=("Context",),
    style="whole-and-parameters",
)
