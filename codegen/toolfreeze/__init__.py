"""Python functions as tools for language models, frozen at build time."""

from .runtime.errors import (
    BaseToolError,
    FunctionSchemaError,
    ToolDocumentationError,
    ToolExecutionError,
    ToolNotFoundError,
    ToolTypeHintError,
    ToolValidationError,
)

__all__ = [
    "BaseToolError",
    "File",
    "Flatten",
    "FunctionSchemaError",
    "Image",
    "Injected",
    "Progress",
    "ProgressUpdate",
    "ToolCall",
    "ToolDocumentationError",
    "ToolExecutionError",
    "ToolInfo",
    "ToolNotFoundError",
    "ToolResult",
    "ToolResults",
    "ToolTypeHintError",
    "ToolValidationError",
    "Toolset",
    "generate",
    "tool",
]

# Every generated package imports this one at start-up, so the rest loads on first use.
_LAZY = {
    "File": "runtime.content",
    "Flatten": "runtime.marker",
    "Image": "runtime.content",
    "Injected": "runtime.marker",
    "Progress": "runtime.progress",
    "ProgressUpdate": "runtime.progress",
    "ToolCall": "runtime.hooks",
    "ToolInfo": "runtime.tool_info",
    "ToolResult": "runtime.results",
    "ToolResults": "runtime.results",
    "Toolset": "runtime.toolset",
    "generate": "build.api",
    "tool": "runtime.marker",
}

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .build.api import generate
    from .runtime.content import File, Image
    from .runtime.hooks import ToolCall
    from .runtime.marker import Flatten, Injected, tool
    from .runtime.progress import Progress, ProgressUpdate
    from .runtime.results import ToolResult, ToolResults
    from .runtime.tool_info import ToolInfo
    from .runtime.toolset import Toolset
else:

    def __getattr__(name: str) -> object:
        if name not in _LAZY:
            raise AttributeError(f"module 'toolfreeze' has no attribute {name!r}")
        return getattr(__import__(f"{__name__}.{_LAZY[name]}", fromlist=[name]), name)
