"""Lists a function that no framework has described, as toolfreeze itself reads it."""

from ...runtime.errors import ToolExecutionError
from ...runtime.support import function_of
from ..entries import described
from ..specs import spec_of
from .listed_tool import ListedTool, ListingError


def listed(target: object) -> ListedTool:
    try:
        function = function_of(target)
    except ToolExecutionError:
        raise ListingError(
            f"an object of type {type(target).__name__} is not a server, an agent, a toolset or a "
            "tool of a known framework"
        ) from None
    own = {key: getattr(target, key, None) for key in ("name", "description")}
    texts = {key: value for key, value in own.items() if isinstance(value, str)}
    record = described(spec_of(function, texts, needs_hints=False)).record
    return ListedTool(
        record["name"], record["description"], record["input_schema"], function, record["options"]
    )
