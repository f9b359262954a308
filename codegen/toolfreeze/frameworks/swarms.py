"""swarms, and toolfreeze's stand-in for it."""

from .interface import Container, Factory, Framework, methods
from .roles import roles

_AGENT = roles(
    harmless="""agent_description agent_name llm max_loops max_tokens model_name output_type
    streaming_on system_prompt temperature verbose""",
    tools="tools",
)
_BASE_TOOL = roles(
    harmless="auto_execute_tool autocheck base_models list_of_dicts tool_system_prompt verbose",
    tools_by_name="function_map",
    tools="tools",
)
_BASE_TOOL_METHODS = methods(
    harmless="""base_model_to_dict check_func_if_have_docs check_func_if_have_type_hints
    check_str_for_functions_valid convert_funcs_into_tools convert_schema_between_providers
    convert_tool_into_openai_schema detect_api_response_format detect_tool_input_type
    dict_to_openai_schema_str dynamic_run execute_function_calls_from_api_response
    execute_function_with_dict execute_multiple_functions_with_dict execute_tool
    execute_tool_by_name execute_tool_from_text find_function_name func_to_dict function_to_dict
    get_docs_from_callable get_schema_provider_format load_params_from_func_for_pybasemodel
    multi_base_models_to_dict multi_dict_to_openai_schema_str multiple_functions_to_dict
    validate_function_schema"""
)
_LOADER_METHODS = methods(
    harmless="catalog_listing handlers load register_schema run_search schemas search",
    registers="register",
)
_STORAGE_METHODS = methods(
    registers="add_many_tools add_tool",
    harmless="""add_multiple_tools_to_log add_tool_to_log get_setting get_tool list_tools
    set_setting""",
)

FRAMEWORK = Framework(
    packages=("swarms", "toolfreeze.compat.swarms"),
    has_common_name=True,
    factories=(
        Factory(
            "tool_registry",
            roles(harmless="storage"),
            "storage",
            is_decorator=True,
            is_distinctive=True,
            leading_name=True,
        ),
        Factory("add_tool", roles(function="func"), is_distinctive=True),
    ),
    containers=(
        Container("Agent", _AGENT, methods=methods(registers="add_tool", harmless="arun run")),
        Container("BaseTool", _BASE_TOOL, methods=_BASE_TOOL_METHODS),
        Container(
            "DynamicToolLoader",
            roles(harmless="always_loaded schemas", tools="tools"),
            "tools schemas always_loaded",
            _LOADER_METHODS,
        ),
        Container(
            "ToolStorage",
            roles(harmless="description name verbose", tools="tools"),
            "name description verbose tools",
            _STORAGE_METHODS,
        ),
        Container("add_many_tools", roles(tools="funcs"), "funcs"),
        Container("register", is_variadic=True),
    ),
    keeps_function=True,
    sends_output_schema=True,
)
