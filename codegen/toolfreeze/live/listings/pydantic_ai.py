"""Lists a pydantic-ai agent, toolset or tool, in a run that has no model and no dependencies."""

from collections.abc import Iterator
from importlib import import_module
from typing import Any

from .listed_tool import ASKS_SOMETIMES, ListedTool, approval, guards_of, hints_of


async def contents(target: Any) -> list[ListedTool]:
    library = import_module("pydantic_ai")
    if isinstance(target, library.Tool):
        toolset = library.FunctionToolset([target])
    elif hasattr(target, "_root_capability"):
        # Unlike `toolsets`, this includes what the agent's capabilities do to its tools.
        toolset = target._get_toolset(output_toolset=None, run_capability=target._root_capability)
    elif hasattr(target, "get_tools"):
        toolset = target
    else:
        toolset = library.CombinedToolset(target.toolsets)
    model = import_module("pydantic_ai.models.test").TestModel()
    context = library.RunContext(deps=None, model=model, usage=library.RunUsage())
    if hasattr(toolset, "for_run"):
        toolset = await (await toolset.for_run(context)).for_run_step(context)
    async with toolset:
        tools = await toolset.get_tools(context)
        gated = [
            _function(tool)
            for each in _within(toolset)
            if isinstance(each, library.ApprovalRequiredToolset)
            for tool in (await each.get_tools(context)).values()
        ]
    return [_listed(tool, _function(tool) in gated) for tool in tools.values()]


def _listed(tool: Any, is_gated: bool) -> ListedTool:
    definition = tool.tool_def
    options: dict[str, Any] = {"strict": definition.strict}
    if annotations := getattr(definition, "annotations", None):
        options |= hints_of(annotations)
    is_unapproved = definition.kind == "unapproved"
    options |= {ASKS_SOMETIMES: True} if is_gated and not is_unapproved else approval(is_unapproved)
    guards = guards_of(tool, "args_validator_func") + ("ApprovalRequiredToolset",) * is_gated
    schema = definition.parameters_json_schema
    return ListedTool(
        definition.name, definition.description, schema, _function(tool), options, guards
    )


def _function(tool: Any) -> Any:
    while hasattr(tool, "source_tool"):
        tool = tool.source_tool
    function_schema = getattr(getattr(tool, "call_func", None), "__self__", None)
    return getattr(function_schema, "function", None)


def _within(toolset: Any) -> Iterator[Any]:
    yield toolset
    for each in filter(
        None, [getattr(toolset, "wrapped", None), *getattr(toolset, "toolsets", ())]
    ):
        yield from _within(each)
