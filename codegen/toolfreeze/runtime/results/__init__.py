"""Turn what a tool returned or raised into a result, and store results as JSON."""

from .result import ToolResult, from_error, from_value
from .result_list import ToolResults, collect, from_json

__all__ = ["ToolResult", "ToolResults", "collect", "from_error", "from_json", "from_value"]
