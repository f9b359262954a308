"""A drop-in replacement for the tool classes of the book "Build an AI Agent (From Scratch)"."""

from ..handles import format_tool_definition
from .context import Event, ExecutionContext, Message, ToolCall, ToolResult
from .helpers import function_to_input_schema, function_to_tool_definition, tool_execution
from .servers import load_mcp_tools, mcp_connection, mcp_tools_to_openai_format
from .tools import BaseTool, FunctionTool, tool

__all__ = [
    "BaseTool",
    "Event",
    "ExecutionContext",
    "FunctionTool",
    "Message",
    "ToolCall",
    "ToolResult",
    "format_tool_definition",
    "function_to_input_schema",
    "function_to_tool_definition",
    "load_mcp_tools",
    "mcp_connection",
    "mcp_tools_to_openai_format",
    "tool",
    "tool_execution",
]
