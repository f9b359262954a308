"""What the project's findings need to know of a tool: how it is picked, and what it asks for."""

from __future__ import annotations

from .. import frameworks
from ..evaluate.names import Names
from ..runtime.options import OPTIONS
from ..source.nodes import Attribute, Constant, Name
from ..source.walk import walk
from .options import ToolOptions
from .resolved import ResolvedTool


def declared_tags(options: ToolOptions) -> tuple[str, ...] | None:
    """Return a tool's tags, or None if they are known only at run time."""
    if options.unread_spreads or any(
        use.option == "tags" and use.unknown for use in options.keywords
    ):
        return None
    return tuple(options.values.get("tags", ()))


def own_policies(names: Names, tool: ResolvedTool) -> tuple[str, ...]:
    """Name what toolfreeze's own `@tool` and `Injected` ask for, and only its runtime does."""
    candidate, found = tool.candidate, []
    for marker in candidate.markers:
        for key, (value, _) in (
            marker.keywords.items() if marker.framework is frameworks.TOOLFREEZE else ()
        ):
            is_off = isinstance(value, Constant) and not value.value
            if key and key in OPTIONS and OPTIONS[key].policy and not is_off:
                found.append(key)
    hidden = {each.name for each in tool.spec.hidden}
    for param in (each for each in tool.signature.passed if each.name in hidden):
        parts = (
            names.expand(each, tool.signature.point)
            for each in (param.annotation, param.default)
            if each
        )
        symbols = (
            names.symbol(node, point)
            for expr, point in parts
            for node in walk(expr)
            if isinstance(node, Name | Attribute)
        )
        if any(each and frameworks.owner(each.dotted) is frameworks.TOOLFREEZE for each in symbols):
            found.append(f"hiding {param.name}")
    return tuple(found)
