"""Lists the objects of the agent frameworks."""

import copy
import inspect
import re
from importlib import import_module
from typing import Any

from .listed_tool import ASKS_SOMETIMES, ListedTool, approval, guards_of, hints_of
from .mcp_servers import mcp_sdk

# Agno starts a parameter's description with the type that the docstring gives.
_AGNO_TYPE = re.compile(r"^\(.*?\) ")
_OPENAI_GUARDS = ("is_enabled", "needs_approval", "tool_input_guardrails", "tool_output_guardrails")


async def agno(target: Any) -> list[Any]:
    """List an Agno agent, toolkit or function."""
    if hasattr(target, "functions"):
        return list((getattr(target, "async_functions", {}) | target.functions).values())
    if not hasattr(target, "entrypoint"):
        make = import_module("agno.tools.function").Function.from_callable
        return [make(each) if inspect.isroutine(each) else each for each in target.tools or ()]
    function, tool = target.entrypoint, target.model_copy(deep=True)
    tool.process_entrypoint()
    schema = copy.deepcopy(tool.parameters)
    for each in schema.get("properties", {}).values():
        each["description"] = _AGNO_TYPE.sub("", each.get("description") or "")
    options = {"strict": tool.strict, **approval(tool.requires_confirmation)}
    if hasattr(tool, "annotations"):
        options |= hints_of(tool.annotations)
        options["title"] = tool.title or options["title"]
    guards = guards_of(tool, "pre_hook", "post_hook", "tool_hooks")
    return [ListedTool(tool.name, tool.description, schema, function, options, guards)]


async def anthropic(target: Any) -> list[ListedTool]:
    """List a function tool of the Anthropic SDK."""
    options = {"strict": target.to_dict().get("strict")}
    return [ListedTool(target.name, target.description, target.input_schema, target.func, options)]


async def autogen(target: Any) -> list[Any]:
    """List an AutoGen agent, workbench or tool."""
    if not hasattr(target, "args_type"):
        return list(getattr(target, "_workbench", None) or target._tools)
    schema = target.schema["parameters"]
    # AutoGen describes a parameter that has no description by its name.
    properties = {
        name: {key: value for key, value in each.items() if (key, value) != ("description", name)}
        for name, each in schema["properties"].items()
    }
    function = getattr(target, "_func", target.run)
    schema, options = schema | {"properties": properties}, {"strict": target.schema.get("strict")}
    return [ListedTool(target.name, target.description, schema, function, options)]


async def claude_agent_sdk(target: Any) -> list[Any]:
    """List a tool of the Claude Agent SDK, or the in-process servers of its options."""
    if hasattr(target, "mcp_servers"):
        return [each for each in target.mcp_servers.values() if "instance" in each]
    # Only a server turns the tool's types into a schema.
    config = import_module("claude_agent_sdk").create_sdk_mcp_server("listing", tools=[target])
    listed = await mcp_sdk(config["instance"])
    return [each._replace(function=target.handler) for each in listed]


async def crewai(target: Any) -> list[Any]:
    """List a CrewAI agent or tool."""
    if not hasattr(target, "args_schema"):
        return list(target.tools or ())
    # Some versions put the name and the arguments in front of the description.
    description = target.description.rpartition("Tool Description: ")[2]
    function = getattr(target, "func", None) or target._run
    schema = target.args_schema.model_json_schema()
    guards = guards_of(target, "max_usage_count")
    return [ListedTool(target.name, description, schema, function, guards=guards)]


async def google_adk(target: Any) -> list[Any]:
    """List an agent, toolset or tool of Google's Agent Development Kit, or Gemini's own objects."""
    if hasattr(target, "canonical_tools"):
        return list(await target.canonical_tools())
    if hasattr(target, "get_tools_with_prefix"):
        return list(await target.get_tools_with_prefix())
    for name in ("tools", "function_declarations"):
        if hasattr(target, name):
            return list(getattr(target, name) or ())
    is_handwritten = not hasattr(target, "_get_declaration")
    declared = target if is_handwritten else target._get_declaration()
    # A built-in tool, such as search, is the provider's and has no declaration.
    if declared is None:
        return []
    schema = declared.parameters_json_schema or {}
    if declared.parameters:
        converted = declared.parameters.json_schema
        schema = converted.model_dump(mode="json", by_alias=True, exclude_none=True)
    function, guards = getattr(target, "func", None), guards_of(target, "_require_confirmation")
    options = approval(getattr(target, "_require_confirmation", False))
    listed = ListedTool(declared.name, declared.description, schema, function, options, guards)
    return [listed._replace(is_handwritten=is_handwritten)]


async def langchain(target: Any) -> list[Any]:
    """List a LangChain tool or toolkit, a ToolNode, a graph that has ToolNodes, or a model."""
    if hasattr(target, "bound"):
        return list(target.kwargs.get("tools", [target.bound]))
    if hasattr(target, "tools_by_name"):
        return list(target.tools_by_name.values())
    if hasattr(target, "get_tools"):
        return list(target.get_tools())
    if hasattr(target, "nodes"):
        held = (getattr(n, "bound", None) or n.runnable for n in target.nodes.values())
        return [each for each in held if hasattr(each, "tools_by_name")]
    function = getattr(target, "func", None) or getattr(target, "coroutine", None) or target._run
    if isinstance(target, import_module("langchain_core.tools").Tool) and not target.args_schema:
        calling = import_module("langchain_core.utils.function_calling")
        schema = calling.convert_to_openai_function(target)["parameters"]
    elif not isinstance(schema := target.tool_call_schema, dict):
        schema = target.tool_call_schema.model_json_schema()
    return [ListedTool(target.name, target.description, schema, function)]


async def llama_index(target: Any) -> list[Any]:
    """List a LlamaIndex agent, tool spec or tool."""
    if hasattr(target, "to_tool_list"):
        return list(target.to_tool_list())
    if not hasattr(target, "metadata"):
        return list(target.tools or ())
    metadata = target.metadata
    # A description that is made from a docstring starts with a line for the signature.
    description = re.sub(r"\A\w+\(.*\n?", "", metadata.description)
    schema, function = metadata.get_parameters_dict(), getattr(target, "_real_fn", None)
    guards = guards_of(target, "partial_params", "_callback", "_async_callback")
    return [ListedTool(metadata.get_name(), description, schema, function, guards=guards)]


async def openai_agents(target: Any) -> list[Any]:
    """List an agent, handoff or tool of the OpenAI Agents SDK, in a run that has no context."""
    library = import_module("agents")
    if hasattr(target, "get_all_tools"):
        given = getattr(target, "handoffs", ())
        handoffs = (e if isinstance(e, library.Handoff) else library.handoff(e) for e in given)
        return [*await target.get_all_tools(library.RunContextWrapper(None)), *handoffs]
    if isinstance(target, library.Handoff) and target.is_enabled is not False:
        tool = ListedTool(target.tool_name, target.tool_description, target.input_json_schema)
        is_strict = target.strict_json_schema
        return [tool._replace(options={"strict": is_strict}, is_strict=is_strict, is_handoff=True)]
    # A hosted tool, such as web search, is the provider's and has no function.
    if not hasattr(target, "params_json_schema") or target.is_enabled is False:
        return []
    function = getattr(target, "__wrapped__", target.on_invoke_tool)
    is_strict, output = target.strict_json_schema, getattr(target, "output_json_schema", None)
    options = {"strict": is_strict, **approval(getattr(target, "needs_approval", False))}
    guards = guards_of(target, *_OPENAI_GUARDS)
    tool = ListedTool(target.name, target.description, target.params_json_schema, function, options)
    tool = tool._replace(is_handoff=getattr(target, "_is_agent_tool", False))
    return [tool._replace(guards=guards, is_strict=is_strict, output_schema=output)]


async def semantic_kernel(target: Any) -> list[Any]:
    """List a Semantic Kernel kernel, plugin or function. Names come without the plugin's."""
    if hasattr(target, "plugins"):
        return list(target.plugins.values())
    if hasattr(target, "functions"):
        return list(target.functions.values())
    if hasattr(target, "kernel"):
        return [target.kernel]
    shown = [each for each in target.parameters if each.include_in_function_choices]
    schema = {
        "type": "object",
        "properties": {each.name: each.schema_data for each in shown},
        "required": [each.name for each in shown if each.is_required],
    }
    return [ListedTool(target.name, target.description, schema, getattr(target, "method", None))]


async def smolagents(target: Any) -> list[Any]:
    """List a smolagents agent, collection or tool."""
    if hasattr(target, "tools"):
        tools = target.tools.values() if isinstance(target.tools, dict) else target.tools
        # Every agent adds this tool itself.
        return [each for each in tools if type(each).__name__ != "FinalAnswerTool"]
    definition = import_module("smolagents.models").get_tool_json_schema(target)["function"]
    return [ListedTool(target.name, target.description, definition["parameters"], target.forward)]


async def strands(target: Any) -> list[Any]:
    """List a Strands agent or tool."""
    if registry := getattr(target, "tool_registry", None):
        return list((registry.dynamic_tools | registry.registry).values())
    spec = target.tool_spec
    schema = copy.deepcopy(spec["inputSchema"].get("json", spec["inputSchema"]))
    for name, each in schema.get("properties", {}).items():
        # Strands makes this up for a parameter that has no description.
        if each.get("description") in (f"Parameter {name}", f"Property {name}"):
            del each["description"]
    function = getattr(target, "_tool_func", None)
    return [ListedTool(spec["name"], spec["description"], schema, function)]


async def pydantic_ai(target: Any) -> list[ListedTool]:
    """List a pydantic-ai agent, toolset or tool, in a run that has no model and no dependencies."""
    library = import_module("pydantic_ai")
    if isinstance(target, library.Tool):
        target = library.FunctionToolset([target])
    elif hasattr(target, "_root_capability"):
        # Unlike `toolsets`, this includes what the agent's capabilities do to its tools.
        target = target._get_toolset(output_toolset=None, run_capability=target._root_capability)
    elif not hasattr(target, "get_tools"):
        target = library.CombinedToolset(target.toolsets)
    model = import_module("pydantic_ai.models.test").TestModel()
    context = library.RunContext(deps=None, model=model, usage=library.RunUsage())
    if hasattr(target, "for_run"):
        target = await (await target.for_run(context)).for_run_step(context)
    toolsets, gated = [target], list[Any]()
    async with target:
        tools = await target.get_tools(context)
        for each in toolsets:  # It grows as the loop runs.
            inner = getattr(each, "wrapped", None), *getattr(each, "toolsets", ())
            toolsets += filter(None, inner)
            if isinstance(each, library.ApprovalRequiredToolset):
                gated += map(_pydantic_ai_function, (await each.get_tools(context)).values())
    return [_pydantic_ai_tool(each, gated) for each in tools.values()]


def _pydantic_ai_tool(tool: Any, gated: list[Any]) -> ListedTool:
    own, function = tool.tool_def, _pydantic_ai_function(tool)
    options: dict[str, Any] = {"strict": own.strict}
    if annotations := getattr(own, "annotations", None):
        options |= hints_of(annotations)
    is_gated, is_unapproved = function in gated, own.kind == "unapproved"
    options |= {ASKS_SOMETIMES: True} if is_gated and not is_unapproved else approval(is_unapproved)
    guards = guards_of(tool, "args_validator_func")
    guards += ("ApprovalRequiredToolset",) if is_gated else ()
    schema = own.parameters_json_schema
    return ListedTool(own.name, own.description, schema, function, options, guards)


def _pydantic_ai_function(tool: Any) -> Any:
    while hasattr(tool, "source_tool"):
        tool = tool.source_tool
    function_schema = getattr(getattr(tool, "call_func", None), "__self__", None)
    return getattr(function_schema, "function", None)
