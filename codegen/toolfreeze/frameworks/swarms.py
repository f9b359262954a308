"""swarms, and toolfreeze's stand-in for it."""

from .interface import HARMLESS, REGISTERS, Container, Factory, Framework
from .roles import each

FRAMEWORK = Framework(
    packages=("swarms", "toolfreeze.compat.swarms"),
    has_common_name=True,
    factories=(
        Factory(
            name="tool_registry",
            keywords={"storage": "harmless"},
            is_decorator=True,
            is_distinctive=True,
            positional=("storage",),
            leading_name=True,
        ),
        Factory(name="add_tool", keywords={"func": "function"}, is_distinctive=True),
    ),
    containers=(
        Container(
            name="Agent",
            keywords={
                **each(
                    "harmless",
                    """agent_description agent_name llm max_loops max_tokens model_name output_type
                    streaming_on system_prompt temperature verbose""",
                ),
                "tools": "tools",
            },
            methods={"add_tool": REGISTERS, **each(HARMLESS, "arun run")},
        ),
        Container(
            name="BaseTool",
            keywords={
                **each(
                    "harmless",
                    """auto_execute_tool autocheck base_models list_of_dicts tool_system_prompt
                    verbose""",
                ),
                "function_map": "tools-by-name",
                "tools": "tools",
            },
            methods=each(
                HARMLESS,
                """base_model_to_dict check_func_if_have_docs check_func_if_have_type_hints
                check_str_for_functions_valid convert_funcs_into_tools
                convert_schema_between_providers convert_tool_into_openai_schema
                detect_api_response_format detect_tool_input_type dict_to_openai_schema_str
                dynamic_run execute_function_calls_from_api_response execute_function_with_dict
                execute_multiple_functions_with_dict execute_tool execute_tool_by_name
                execute_tool_from_text find_function_name func_to_dict function_to_dict
                get_docs_from_callable get_schema_provider_format
                load_params_from_func_for_pybasemodel multi_base_models_to_dict
                multi_dict_to_openai_schema_str multiple_functions_to_dict
                validate_function_schema""",
            ),
        ),
        Container(
            name="DynamicToolLoader",
            keywords={**each("harmless", "always_loaded schemas"), "tools": "tools"},
            positional=("tools", "schemas", "always_loaded"),
            methods={
                **each(
                    HARMLESS,
                    "catalog_listing handlers load register_schema run_search schemas search",
                ),
                "register": REGISTERS,
            },
        ),
        Container(
            name="ToolStorage",
            keywords={**each("harmless", "description name verbose"), "tools": "tools"},
            positional=("name", "description", "verbose", "tools"),
            methods={
                **each(REGISTERS, "add_many_tools add_tool"),
                **each(
                    HARMLESS,
                    """add_multiple_tools_to_log add_tool_to_log get_setting get_tool list_tools
                    set_setting""",
                ),
            },
        ),
        Container(name="add_many_tools", keywords={"funcs": "tools"}, positional=("funcs",)),
        Container(name="register", is_variadic=True),
    ),
    keeps_function=True,
)
