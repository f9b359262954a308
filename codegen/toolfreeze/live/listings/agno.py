"""Lists an Agno agent, toolkit or function."""

import copy
import inspect
import re
from importlib import import_module
from typing import Any

from .listed_tool import ListedTool, approval, guards_of

# Agno starts a parameter's description with the type that the docstring gives.
_TYPE = re.compile(r"^\(.*?\) ")


async def contents(target: Any) -> list[Any]:
    if hasattr(target, "functions"):
        return list((getattr(target, "async_functions", {}) | target.functions).values())
    if not hasattr(target, "entrypoint"):
        make = import_module("agno.tools.function").Function.from_callable
        return [make(each) if inspect.isroutine(each) else each for each in target.tools or ()]
    function, tool = target.entrypoint, target.model_copy(deep=True)
    tool.process_entrypoint()
    schema = copy.deepcopy(tool.parameters)
    for each in schema.get("properties", {}).values():
        each["description"] = _TYPE.sub("", each.get("description") or "")
    options = approval(tool.requires_confirmation)
    guards = guards_of(tool, "pre_hook", "post_hook", "tool_hooks")
    return [ListedTool(tool.name, tool.description, schema, function, options, guards)]
