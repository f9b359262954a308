"""Semantic Kernel."""

from .interface import Container, Factory, Framework, Method, methods
from .roles import each, roles

# A model is shown `plugin-function`. A frozen tool has its function's name alone.
_ADD = Method(
    keywords=roles(
        toolsets="plugin plugins",
        tools="function functions",
        renames="function_name plugin_name",
        harmless="""class_init_arguments description encoding parent_directory prompt
        prompt_execution_settings prompt_template prompt_template_config return_plugin
        template_format""",
    ),
    positional=("plugin", "plugin_name"),
)
_KERNEL = roles(
    protection="auto_function_invocation_filters function_invocation_filters",
    harmless="ai_service_selector prompt_rendering_filters retry_mechanism services",
    toolsets="plugins",
)
_KERNEL_METHODS = methods(
    each(_ADD, "add_plugin add_plugins"),
    each(
        Method(keywords=_ADD.keywords, positional=("plugin_name", "function")),
        "add_function add_functions",
    ),
    protection="add_filter filter",
    harmless="""add_embedding_to_object add_plugin_from_openapi add_service as_mcp_server
    construct_call_stack get_full_list_of_function_metadata get_function
    get_function_from_fully_qualified_function_name get_list_of_function_metadata
    get_list_of_function_metadata_bool get_list_of_function_metadata_filters get_plugin
    get_prompt_execution_settings_from_service_id get_service get_services_by_type invoke
    invoke_function_call invoke_prompt invoke_prompt_stream invoke_stream remove_all_services
    remove_filter remove_service select_ai_service""",
    copies="clone",
)
_AGENT = roles(
    toolsets="kernel plugins",
    harmless="""arguments description id instructions name prompt_template prompt_template_config
    service""",
    # Its `filters` may leave functions out.
    server_protection="function_choice_behavior",
)
_AGENT_METHODS = methods(
    harmless="""as_mcp_server create_channel format_instructions from_dict from_yaml
    get_channel_keys get_response invoke invoke_stream resolve_placeholders"""
)

FRAMEWORK = Framework(
    packages=("semantic_kernel",),
    factories=(
        Factory(
            "kernel_function",
            roles(option="name description", function="func"),
            "name description",
            is_decorator=True,
            is_distinctive=True,
        ),
    ),
    containers=(
        Container("Kernel", _KERNEL, "plugins services ai_service_selector", _KERNEL_METHODS),
        Container("ChatCompletionAgent", _AGENT, methods=_AGENT_METHODS),
    ),
    visibility_key="include_in_function_choices",
    hidden_names=("kernel", "service", "execution_settings", "arguments"),
    keeps_function=True,
    style="whole",
)
