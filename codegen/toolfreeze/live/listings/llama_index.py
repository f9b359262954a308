"""Lists a LlamaIndex agent, tool spec or tool."""

import re
from typing import Any

from .listed_tool import ListedTool, guards_of


async def contents(target: Any) -> list[Any]:
    if hasattr(target, "to_tool_list"):
        return list(target.to_tool_list())
    if not hasattr(target, "metadata"):
        return list(target.tools or ())
    metadata = target.metadata
    # A description that is made from a docstring starts with a line for the signature.
    description = re.sub(r"\A\w+\(.*\n?", "", metadata.description)
    return [
        ListedTool(
            metadata.get_name(),
            description,
            metadata.get_parameters_dict(),
            getattr(target, "_real_fn", None),
            guards=guards_of(target, "partial_params", "_callback", "_async_callback"),
        )
    ]
