"""A drop-in replacement for `swarms.tools`, and the exceptions of `swarms.tools.base_tool`."""

from ...runtime.errors import (
    BaseToolError,
    FunctionSchemaError,
    ToolDocumentationError,
    ToolExecutionError,
    ToolNotFoundError,
    ToolTypeHintError,
    ToolValidationError,
)
from .base_tool import BaseTool
from .connections import MCPConnection, MCPOAuthConfig
from .definitions import (
    Function,
    Parameters,
    ToolFunction,
    base_model_to_openai_function,
    get_load_param_if_needed_function,
    get_openai_function_schema_from_func,
    get_parameters,
    get_required_params,
    load_basemodels_if_needed,
    multi_base_model_to_openai_function,
    scrape_tool_func_docs,
    tool_find_by_name,
)
from .errors import AgentMCPConnectionError, AgentMCPError, AgentMCPToolError
from .loader import DeferredTool, DynamicToolLoader
from .manager import MCPManager
from .storage import ToolStorage, tool_registry
from .tokens import MCPFileTokenStorage, MCPInMemoryTokenStorage

__all__ = [
    "AgentMCPConnectionError",
    "AgentMCPError",
    "AgentMCPToolError",
    "BaseTool",
    "BaseToolError",
    "DeferredTool",
    "DynamicToolLoader",
    "Function",
    "FunctionSchemaError",
    "MCPConnection",
    "MCPFileTokenStorage",
    "MCPInMemoryTokenStorage",
    "MCPManager",
    "MCPOAuthConfig",
    "Parameters",
    "ToolDocumentationError",
    "ToolExecutionError",
    "ToolFunction",
    "ToolNotFoundError",
    "ToolStorage",
    "ToolTypeHintError",
    "ToolValidationError",
    "base_model_to_openai_function",
    "get_load_param_if_needed_function",
    "get_openai_function_schema_from_func",
    "get_parameters",
    "get_required_params",
    "load_basemodels_if_needed",
    "multi_base_model_to_openai_function",
    "scrape_tool_func_docs",
    "tool_find_by_name",
    "tool_registry",
]
