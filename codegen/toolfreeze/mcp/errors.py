"""Errors for a failing MCP server, and for a missing SDK."""

from importlib.util import find_spec

from ..runtime.errors import ToolExecutionError


class ServerError(ToolExecutionError):
    """An MCP server could not be reached, refused a request, or did not answer it."""


def require_sdk() -> None:
    """Raise ImportError, saying what to install, unless the 2.x SDK is there."""
    # `mcp_types` came with 2.x, so this also catches an older `mcp`.
    if not (find_spec("mcp") and find_spec("mcp_types")):
        raise ImportError(
            "this needs the MCP SDK: install toolfreeze with its `mcp` extra, "
            'or run `pip install "mcp>=2.4.1,<3"`',
            name="mcp",
        )
