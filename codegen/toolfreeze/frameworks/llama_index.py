"""LlamaIndex."""

from .interface import HARMLESS, REGISTERS, Container, Factory, Framework, Method, ToolClass
from .roles import Nested, Protection, Role, Schema, each, same_options

_METADATA: dict[str, Role] = {
    **same_options("name description"),
    "fn_schema": Schema(),
    "return_direct": "dropped",
}
_TOOL: dict[str, Role] = {
    **_METADATA,
    **each(Nested(_METADATA), "metadata tool_metadata"),
    # A callback may replace the result, or ask a person before it is used.
    **each(Protection(), "async_callback callback"),
    "async_fn": "async-variant",
    "fn": "function",
    "partial_params": "fixed-arguments",
}
_TO_LIST = Method(
    keywords={"func_to_metadata_mapping": "renames", "spec_functions": Protection()},
    positional=("spec_functions", "func_to_metadata_mapping"),
    copies=True,
)
_AGENT: dict[str, Role] = {
    **each(
        "harmless",
        """allow_parallel_tool_calls can_handoff_to description early_stopping_method formatter
        initial_state initial_tool_choice llm name output_cls output_parser reasoning_key
        scratchpad_key state_prompt streaming structured_output_fn system_prompt timeout
        tool_retriever verbose""",
    ),
    **each("tools", "tools tools_or_functions"),
}
_METHODS = each(
    HARMLESS,
    """add_step aggregate_tool_results call_tool finalize get_prompts get_tools
    handle_tool_call_results init_run parse_agent_output run run_agent_step setup_agent take_step
    update_prompts""",
)
_BY_HAND = "its metadata is built at run time"

FRAMEWORK = Framework(
    packages=("llama_index", "workflows"),
    has_common_name=True,
    factories=(
        Factory(
            name="FunctionTool",
            keywords=_TOOL,
            positional=("metadata", "async_fn", "callback", "async_callback", "partial_params"),
            methods={
                **each(
                    HARMLESS,
                    """acall call extract_param_docs to_langchain_structured_tool
                    to_langchain_tool""",
                ),
                "from_defaults": REGISTERS,
            },
        ),
        Factory(
            name="FunctionTool.from_defaults",
            keywords=_TOOL,
            positional=(
                *("name", "description", "return_direct", "fn_schema", "async_fn"),
                *("tool_metadata", "callback", "async_callback", "partial_params"),
            ),
        ),
    ),
    containers=(
        Container(name="FunctionAgent", keywords=_AGENT, methods=_METHODS),
        Container(name="ReActAgent", keywords=_AGENT, methods=_METHODS),
        Container(
            name="from_tools_or_functions",
            keywords=_AGENT,
            positional=("tools_or_functions", "llm", "system_prompt"),
            methods=_METHODS,
        ),
    ),
    tool_classes=(
        ToolClass(
            name="BaseToolSpec",
            keywords=each(
                "bypassed-method",
                "get_fn_schema_from_fn_name get_metadata_from_fn_name to_tool_list",
            ),
            methods={
                **each(HARMLESS, "get_fn_schema_from_fn_name get_metadata_from_fn_name"),
                **each(_TO_LIST, "to_tool_list to_tool_list_async"),
            },
            listed_in="spec_functions",
        ),
        ToolClass(name="BaseTool", runs=("__call__",), unreadable=_BY_HAND),
        ToolClass(name="AsyncBaseTool", runs=("call", "acall"), unreadable=_BY_HAND),
    ),
    wrappers=each("harmless", "AgentWorkflow Context"),
    contexts=("Context",),
    style="whole-and-parameters",
    sends_output_schema=False,
)
