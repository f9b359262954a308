"""smolagents."""

from typing import Any

from .interface import HARMLESS, Container, Factory, Framework, ToolClass
from .roles import Role, Schema, each, same_options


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


_AGENT: dict[str, Role] = {
    **each(
        "harmless",
        """add_base_tools additional_authorized_imports code_block_tags description
        final_answer_checks instructions logger max_print_outputs_length max_steps max_tool_threads
        model name planning_interval prompt_templates provide_run_summary return_full_result
        stream_outputs use_structured_outputs_internally verbosity_level""",
    ),
    # A remote executor runs the tools in a sandbox.
    **each("server-protection", "executor executor_kwargs executor_type"),
    # One may rewrite what a tool returned.
    "step_callbacks": "server-protection",
    "managed_agents": "toolsets",
    "tools": "tools",
}
_METHODS = each(
    HARMLESS,
    """cleanup create_python_executor execute_tool_call extract_action from_dict from_folder
    from_hub initialize_system_prompt interrupt process_tool_calls provide_final_answer push_to_hub
    replay run save step to_dict visualize write_memory_to_messages""",
)

FRAMEWORK = Framework(
    packages=("smolagents",),
    factories=(Factory(name="tool", keywords={"tool_function": "function"}, is_decorator=True),),
    containers=tuple(
        Container(name=name, keywords=_AGENT, positional=("tools", "model"), methods=_METHODS)
        for name in ("CodeAgent", "MultiStepAgent", "ToolCallingAgent")
    ),
    tool_classes=(
        ToolClass(
            name="Tool",
            keywords={
                **same_options("name description"),
                "output_schema": "output-schema",
                "output_type": "harmless",
                "inputs": Schema(_input_schema),
            },
            methods=each(
                HARMLESS,
                """forward from_code from_dict from_gradio from_hub from_langchain from_space
                push_to_hub save setup to_code_prompt to_dict to_tool_calling_prompt
                validate_arguments""",
            ),
            runs=("forward",),
            # It runs `setup` before the first call.
            entry="__call__",
            needs_name=True,
        ),
    ),
    style="smolagents",
)
