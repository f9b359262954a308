"""Turn what a tool returned or raised into a result, and store results as JSON."""

from .declared import ReturnType, return_type
from .objects import is_failure
from .result import ToolResult, from_error, from_value, mcp_meta, structured_content, user_blocks
from .result_list import ToolResults, collect, from_json

__all__ = [
    "ReturnType",
    "ToolResult",
    "ToolResults",
    "collect",
    "from_error",
    "from_json",
    "from_value",
    "is_failure",
    "mcp_meta",
    "return_type",
    "structured_content",
    "user_blocks",
]
