"""LangChain and LangGraph."""

from .anthropic import FIELDS
from .interface import Container, Factory, Framework, Method, ToolClass, methods
from .roles import Named, Nested, Protection, Schema, Styles, each, effects, roles

_FIELDS = roles(
    # Text or a function takes the place of the exception's message.
    each(Protection(off=(True, False)), "handle_tool_error handle_validation_error"),
    {"args_schema": Schema(), "extras": Nested(FIELDS)},
    option="name description tags",
    harmless="metadata verbose",
    # A callback may stop the call.
    protection="callback_manager callbacks",
    dropped="return_direct",
    response_format="response_format",
)
_TOOL = roles(
    _FIELDS,
    {"parse_docstring": Styles("langchain", when=True)},
    harmless="error_on_invalid_docstring infer_schema",
    function="func runnable",
    async_variant="coroutine",
    function_or_name="name_or_callable",
)
_ORDER = "name description return_direct args_schema"

_RUNNABLE = methods(
    harmless="""abatch abatch_as_completed ainvoke astream astream_events astream_log atransform
    batch batch_as_completed config_schema get_config_jsonschema get_graph get_input_jsonschema
    get_input_schema get_name get_output_jsonschema get_output_schema get_prompts invoke stream
    stream_events transform""",
    copies="with_alisteners with_config with_fallbacks with_listeners with_retry",
    # The result takes other arguments, or gives another result, than the function does.
    protected_copies="as_tool assign bind map pick pipe with_types",
)
_TOOL_METHODS = methods(
    _RUNNABLE,
    harmless="arun get_lc_namespace is_lc_serializable lc_id run to_json to_json_not_implemented",
    protected_copies="configurable_alternatives configurable_fields",
    registers="from_function",
)
_COMPILE = roles(
    protection="interrupt_after interrupt_before",
    harmless="cache checkpointer debug name store transformers",
)
_AGENT = roles(
    _COMPILE, harmless="context_schema model response_format state_schema", tools="tools"
)
_REACT_AGENT = roles(
    _AGENT,
    harmless="pre_model_hook prompt state_modifier version",
    # It runs between the model's calls and the tools, and is where approvals go.
    protection="post_model_hook",
)
_DEEP_AGENT = roles(
    {"interrupt_on": Named(Protection())},
    # Its `permissions` and `backend` apply only to its built-in tools.
    harmless="backend memory permissions skills system_prompt",
    middleware="middleware",
)
_EXECUTOR = roles(
    harmless="""agent early_stopping_method handle_parsing_errors max_execution_time max_iterations
    memory return_intermediate_steps verbose""",
    tools="tools",
)
_COMPILES = Method(keywords=_COMPILE, positional=("checkpointer",), copies=True)
_GRAPH_METHODS = methods(
    _RUNNABLE,
    harmless="""aget_graph aget_state aget_state_history aget_subgraphs aupdate_state get_state
    get_state_history get_subgraphs update_state""",
)
_NODE = Method(
    keywords=roles(
        toolsets="action node",
        dropped="cache_policy retry_policy timeout",
        protection="error_handler",
        harmless="defer destinations input_schema metadata trace_policy",
    ),
    positional=("node", "action"),
    chains=True,
)
_SEQUENCE = Method(keywords=roles(toolsets="nodes"), positional=("nodes",), chains=True)
_CLASSIC = roles(harmless="llm prompt", tools="tools")
_KINDS = ("json_chat", "openai_functions", "openai_tools", "structured_chat", "tool_calling", "xml")
_BIND_TOOLS = roles(
    harmless="parallel_tool_calls response_format tool_choice", option="strict", tools="tools"
)
_CREATE_AGENT = roles(_AGENT, middleware="middleware", harmless="system_prompt")
_MAIN_DEEP_AGENT = roles(_AGENT, _DEEP_AGENT, toolsets="subagents")
_SUPERVISOR = roles(
    _REACT_AGENT,
    harmless="""add_handoff_back_messages add_handoff_messages handoff_tool_prefix
    include_agent_name output_mode parallel_tool_calls supervisor_name""",
    toolsets="agents",
)
_INITIALIZE_AGENT = roles(_EXECUTOR, harmless="agent_kwargs llm")
_TOOL_NODE = roles(
    # Text or a function takes the place of the exception's message.
    {"handle_tool_errors": Protection(off=(True, False))},
    protection="awrap_tool_call wrap_tool_call",
    harmless="messages_key name tags",
    tools="tools",
)
_STATE_GRAPH_METHODS = methods(
    {"add_node": _NODE, "add_sequence": _SEQUENCE, "compile": _COMPILES},
    chains="""add_conditional_edges add_edge set_conditional_entry_point set_entry_point
    set_finish_point set_node_defaults validate""",
)
_BASE_TOOL = roles(
    _FIELDS,
    bypassed_method="_parse_input ainvoke arun invoke run",
    # LangChain has no such field, but a subclass that sets it means it.
    option="requires_confirmation",
)

FRAMEWORK = Framework(
    packages=("langchain*", "langgraph*", "deepagents"),
    factories=(
        Factory(
            "tool",
            roles(_TOOL, infers_schema="infer_schema"),
            "name description",
            _TOOL_METHODS,
            is_decorator=True,
            is_distinctive=True,
            leading_name=True,
        ),
        Factory("from_function", _TOOL, _ORDER, is_distinctive=True),
        Factory("StructuredTool.from_function", _TOOL, f"coroutine {_ORDER}", is_distinctive=True),
        Factory("StructuredTool", _TOOL, methods=_TOOL_METHODS),
        Factory(
            "Tool",
            _TOOL,
            "name description",
            _TOOL_METHODS,
            leading_name=True,
            takes_text=True,
            is_single_input=True,
        ),
        Factory("Tool.from_function", _TOOL, _ORDER, takes_text=True, is_single_input=True),
        Factory(
            "convert_to_openai_tool", roles(function="tool", option="strict"), style="langchain"
        ),
    ),
    containers=(
        Container(
            "ToolNode",
            _TOOL_NODE,
            "tools",
            _RUNNABLE,
            hooks=("_afunc", "_arun_one", "_func", "_run_one", "ainvoke", "invoke"),
        ),
        Container("bind_tools", _BIND_TOOLS, "tools", is_distinctive=True, style="langchain"),
        Container("create_agent", _CREATE_AGENT, "model tools", _GRAPH_METHODS),
        Container("create_react_agent", _REACT_AGENT, "model tools prompt", _GRAPH_METHODS),
        Container("create_deep_agent", _MAIN_DEEP_AGENT, "model tools", _GRAPH_METHODS),
        Container(
            "SubAgent", roles(_AGENT, _DEEP_AGENT, harmless="description mode"), is_typed_dict=True
        ),
        Container("create_supervisor", _SUPERVISOR, "agents", {"compile": _COMPILES}),
        Container("initialize_agent", _INITIALIZE_AGENT, "tools llm agent", _RUNNABLE),
        Container("ToolExecutor", roles(tools="tools"), "tools", _RUNNABLE),
        Container("AgentExecutor", _EXECUTOR, methods=_RUNNABLE),
        *(Container(f"create_{kind}_agent", _CLASSIC, "llm tools prompt") for kind in _KINDS),
        Container(
            "StateGraph",
            roles(harmless="context_schema input_schema output_schema state_schema"),
            "state_schema context_schema",
            _STATE_GRAPH_METHODS,
        ),
    ),
    tool_classes=(
        ToolClass(
            "BaseTool", _BASE_TOOL, methods=_TOOL_METHODS, runs=("_run", "_arun"), needs_name=True
        ),
    ),
    wrappers=effects(
        protection="""AsyncHumanApprovalCallbackHandler AutoModeMiddleware
        HumanApprovalCallbackHandler HumanInTheLoopMiddleware LLMToolEmulator PIIMiddleware
        ToolCallLimitMiddleware ToolErrorMiddleware""",
        # A node may ask a person before the tools run.
        server_protection="interrupt",
        harmless="""ContextEditingMiddleware FilesystemFileSearchMiddleware
        LLMToolSelectorMiddleware ModelCallLimitMiddleware ModelFallbackMiddleware
        ModelRefusalMiddleware ModelRetryMiddleware ModelRouterMiddleware
        ProviderToolSearchMiddleware ShellToolMiddleware SummarizationMiddleware TodoListMiddleware
        ToolRetryMiddleware ToolSearchMiddleware dynamic_prompt render_text_description""",
    ),
    unread_factories=("as_tool", "create_handoff_tool", "create_retriever_tool"),
    contexts=("RunnableConfig", "ToolRuntime"),
    injections=("Injected*",),
    hidden_names=("run_manager", "callbacks"),
    hides_private=True,
    takes_models=True,
    style="whole",
)
