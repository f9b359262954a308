"""LangChain and LangGraph."""

from .anthropic import FIELDS
from .interface import (
    COPIES,
    HARMLESS,
    REGISTERS,
    Container,
    Factory,
    Framework,
    Method,
    ToolClass,
)
from .roles import (
    CarriedOption,
    Named,
    Nested,
    Protection,
    Role,
    Schema,
    Styles,
    each,
    same_options,
)

_FIELDS: dict[str, Role] = {
    **same_options("name description tags"),
    **each("harmless", "metadata verbose"),
    # A callback may stop the call.
    **each(Protection(), "callback_manager callbacks"),
    # Text or a function takes the place of the exception's message.
    **each(Protection(off=(True, False)), "handle_tool_error handle_validation_error"),
    "return_direct": "dropped",
    "args_schema": Schema(),
    "extras": Nested(FIELDS),
    "response_format": "response-format",
}
_TOOL: dict[str, Role] = {
    **_FIELDS,
    **each("harmless", "error_on_invalid_docstring infer_schema"),
    "parse_docstring": Styles("langchain", when=True),
    **each("function", "func runnable"),
    "coroutine": "async-variant",
    "name_or_callable": "function-or-name",
}
_ORDER = ("name", "description", "return_direct", "args_schema")

_RUNNABLE = {
    **each(
        HARMLESS,
        """abatch abatch_as_completed ainvoke astream astream_events astream_log atransform batch
        batch_as_completed config_schema get_config_jsonschema get_graph get_input_jsonschema
        get_input_schema get_name get_output_jsonschema get_output_schema get_prompts invoke stream
        stream_events transform""",
    ),
    **each(COPIES, "with_alisteners with_config with_fallbacks with_listeners with_retry"),
    # The result takes other arguments, or gives another result, than the function does.
    **each(Method("protection", copies=True), "as_tool assign bind map pick pipe with_types"),
}
_TOOL_METHODS = {
    **_RUNNABLE,
    **each(HARMLESS, "arun get_lc_namespace is_lc_serializable lc_id run"),
    **each(HARMLESS, "to_json to_json_not_implemented"),
    **each(Method("protection", copies=True), "configurable_alternatives configurable_fields"),
    "from_function": REGISTERS,
}
_COMPILE: dict[str, Role] = {
    **each(Protection(), "interrupt_after interrupt_before"),
    **each("harmless", "cache checkpointer debug name store transformers"),
}
_AGENT: dict[str, Role] = {
    **_COMPILE,
    **each("harmless", "context_schema model response_format state_schema"),
    "tools": "tools",
}
_REACT_AGENT: dict[str, Role] = {
    **_AGENT,
    **each("harmless", "pre_model_hook prompt state_modifier version"),
    # It runs between the model's calls and the tools, and is where approvals go.
    "post_model_hook": Protection(),
}
_DEEP_AGENT: dict[str, Role] = {
    # Its `permissions` and `backend` apply only to its built-in tools.
    **each("harmless", "backend memory permissions skills system_prompt"),
    "interrupt_on": Named(Protection()),
    "middleware": "middleware",
}
_EXECUTOR: dict[str, Role] = {
    **each(
        "harmless",
        """agent early_stopping_method handle_parsing_errors max_execution_time max_iterations
        memory return_intermediate_steps verbose""",
    ),
    "tools": "tools",
}
_COMPILES = Method(keywords=_COMPILE, positional=("checkpointer",), copies=True)
_GRAPH_METHODS = {
    **_RUNNABLE,
    **each(
        HARMLESS,
        """aget_graph aget_state aget_state_history aget_subgraphs aupdate_state get_state
        get_state_history get_subgraphs update_state""",
    ),
}
_NODE = Method(
    keywords={
        **each("toolsets", "action node"),
        **each("dropped", "cache_policy retry_policy timeout"),
        "error_handler": Protection(),
        **each("harmless", "defer destinations input_schema metadata trace_policy"),
    },
    positional=("node", "action"),
    chains=True,
)

FRAMEWORK = Framework(
    packages=("langchain*", "langgraph*", "deepagents"),
    factories=(
        Factory(
            name="tool",
            keywords=_TOOL,
            is_decorator=True,
            is_distinctive=True,
            positional=("name", "description"),
            leading_name=True,
            methods=_TOOL_METHODS,
        ),
        Factory(name="from_function", keywords=_TOOL, is_distinctive=True, positional=_ORDER),
        Factory(
            name="StructuredTool.from_function",
            keywords=_TOOL,
            is_distinctive=True,
            positional=("coroutine", *_ORDER),
        ),
        Factory(name="StructuredTool", keywords=_TOOL, methods=_TOOL_METHODS),
        Factory(
            name="Tool",
            keywords=_TOOL,
            positional=("name", "description"),
            leading_name=True,
            methods=_TOOL_METHODS,
            takes_text=True,
        ),
        Factory(name="Tool.from_function", keywords=_TOOL, positional=_ORDER, takes_text=True),
        Factory(
            name="convert_to_openai_tool",
            keywords={"tool": "function", "strict": CarriedOption("strict")},
            style="langchain",
        ),
    ),
    containers=(
        Container(
            name="ToolNode",
            keywords={
                **each(Protection(), "awrap_tool_call wrap_tool_call"),
                **each("harmless", "messages_key name tags"),
                # Text or a function takes the place of the exception's message.
                "handle_tool_errors": Protection(off=(True, False)),
                "tools": "tools",
            },
            positional=("tools",),
            methods=_RUNNABLE,
            hooks=("_afunc", "_arun_one", "_func", "_run_one", "ainvoke", "invoke"),
        ),
        Container(
            name="bind_tools",
            keywords={
                **each("harmless", "parallel_tool_calls response_format tool_choice"),
                "strict": CarriedOption("strict"),
                "tools": "tools",
            },
            positional=("tools",),
            is_distinctive=True,
            style="langchain",
        ),
        Container(
            name="create_agent",
            keywords={**_AGENT, "middleware": "middleware", "system_prompt": "harmless"},
            positional=("model", "tools"),
            methods=_GRAPH_METHODS,
        ),
        Container(
            name="create_react_agent",
            keywords=_REACT_AGENT,
            positional=("model", "tools", "prompt"),
            methods=_GRAPH_METHODS,
        ),
        Container(
            name="create_deep_agent",
            keywords={**_AGENT, **_DEEP_AGENT, "subagents": "toolsets"},
            positional=("model", "tools"),
            methods=_GRAPH_METHODS,
        ),
        Container(
            name="SubAgent",
            keywords={**_AGENT, **_DEEP_AGENT, **each("harmless", "description mode")},
            is_typed_dict=True,
        ),
        Container(
            name="create_supervisor",
            keywords={
                **_REACT_AGENT,
                **each(
                    "harmless",
                    """add_handoff_back_messages add_handoff_messages handoff_tool_prefix
                    include_agent_name output_mode parallel_tool_calls supervisor_name""",
                ),
                "agents": "toolsets",
            },
            positional=("agents",),
            methods={"compile": _COMPILES},
        ),
        Container(
            name="initialize_agent",
            keywords={**_EXECUTOR, **each("harmless", "agent_kwargs llm")},
            positional=("tools", "llm", "agent"),
            methods=_RUNNABLE,
        ),
        Container(
            name="ToolExecutor",
            keywords={"tools": "tools"},
            positional=("tools",),
            methods=_RUNNABLE,
        ),
        Container(
            name="AgentExecutor",
            keywords=_EXECUTOR,
            methods=_RUNNABLE,
        ),
        *(
            Container(
                name=f"create_{kind}_agent",
                keywords={**each("harmless", "llm prompt"), "tools": "tools"},
                positional=("llm", "tools", "prompt"),
            )
            for kind in (
                *("json_chat", "openai_functions", "openai_tools", "structured_chat"),
                *("tool_calling", "xml"),
            )
        ),
        Container(
            name="StateGraph",
            keywords=each("harmless", "context_schema input_schema output_schema state_schema"),
            positional=("state_schema", "context_schema"),
            methods={
                **each(
                    Method(chains=True),
                    """add_conditional_edges add_edge set_conditional_entry_point set_entry_point
                    set_finish_point set_node_defaults validate""",
                ),
                "add_node": _NODE,
                "add_sequence": Method(
                    keywords={"nodes": "toolsets"}, positional=("nodes",), chains=True
                ),
                "compile": _COMPILES,
            },
        ),
    ),
    tool_classes=(
        ToolClass(
            name="BaseTool",
            keywords={
                **_FIELDS,
                **each("bypassed-method", "_parse_input ainvoke arun invoke run"),
                # LangChain has no such field, but a subclass that sets it means it.
                "requires_confirmation": CarriedOption("requires_confirmation"),
            },
            methods=_TOOL_METHODS,
            runs=("_run", "_arun"),
            needs_name=True,
        ),
    ),
    wrappers={
        **each(
            "protection",
            """AsyncHumanApprovalCallbackHandler AutoModeMiddleware HumanApprovalCallbackHandler
            HumanInTheLoopMiddleware LLMToolEmulator PIIMiddleware ToolCallLimitMiddleware
            ToolErrorMiddleware""",
        ),
        # A node may ask a person before the tools run.
        "interrupt": "server-protection",
        **each(
            "harmless",
            """ContextEditingMiddleware FilesystemFileSearchMiddleware LLMToolSelectorMiddleware
            ModelCallLimitMiddleware ModelFallbackMiddleware ModelRefusalMiddleware
            ModelRetryMiddleware ModelRouterMiddleware ProviderToolSearchMiddleware
            ShellToolMiddleware SummarizationMiddleware TodoListMiddleware ToolRetryMiddleware
            ToolSearchMiddleware dynamic_prompt render_text_description""",
        ),
    },
    unread_factories=("as_tool", "create_handoff_tool", "create_retriever_tool"),
    contexts=("RunnableConfig", "ToolRuntime"),
    injections=("Injected*",),
    hidden_names=("run_manager", "callbacks"),
    hides_private=True,
    style="whole",
    sends_output_schema=False,
)
