"""smolagents."""

from typing import Any

from .interface import Container, Factory, Framework, ToolClass, methods
from .roles import Schema, roles


def _input_schema(inputs: dict[str, Any]) -> dict[str, Any]:
    """Turn a tool's `inputs` into JSON Schema. An input that is `nullable` may be left out."""
    properties = {}
    for name, given in inputs.items():
        if not isinstance(given, dict):
            raise ValueError(f"the input {name} is not described by a dict")
        if given.get("type") in ("image", "audio"):
            raise ValueError(f"the input {name} has the type {given['type']}, which JSON lacks")
        omitted = ("nullable", "type") if given.get("type") == "any" else ("nullable",)
        properties[name] = {key: value for key, value in given.items() if key not in omitted}
    required = [name for name, given in inputs.items() if not given.get("nullable")]
    return {"type": "object", "properties": properties, "required": required}


_AGENT = roles(
    harmless="""add_base_tools additional_authorized_imports code_block_tags description
    final_answer_checks instructions logger max_print_outputs_length max_steps max_tool_threads
    model name planning_interval prompt_templates provide_run_summary return_full_result
    stream_outputs use_structured_outputs_internally verbosity_level""",
    # A remote executor runs the tools in a sandbox, and a callback may rewrite their results.
    server_protection="executor executor_kwargs executor_type step_callbacks",
    toolsets="managed_agents",
    tools="tools",
)
_METHODS = methods(
    harmless="""cleanup create_python_executor execute_tool_call extract_action from_dict
    from_folder from_hub initialize_system_prompt interrupt process_tool_calls provide_final_answer
    push_to_hub replay run save step to_dict visualize write_memory_to_messages"""
)
_TOOL = roles(
    {"inputs": Schema(_input_schema)},
    option="name description",
    output_schema="output_schema",
    harmless="output_type",
)
_TOOL_METHODS = methods(
    harmless="""forward from_code from_dict from_gradio from_hub from_langchain from_space
    push_to_hub save setup to_code_prompt to_dict to_tool_calling_prompt validate_arguments"""
)

FRAMEWORK = Framework(
    packages=("smolagents",),
    factories=(Factory("tool", roles(function="tool_function"), is_decorator=True),),
    containers=tuple(
        Container(name, _AGENT, "tools model", _METHODS)
        for name in ("CodeAgent", "MultiStepAgent", "ToolCallingAgent")
    ),
    tool_classes=(
        ToolClass(
            "Tool",
            _TOOL,
            methods=_TOOL_METHODS,
            runs=("forward",),
            # It runs `setup` before the first call.
            entry="__call__",
            needs_name=True,
        ),
    ),
    style="smolagents",
    sends_output_schema=True,
)
