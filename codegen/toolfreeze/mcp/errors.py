"""Errors for a failing MCP server, and for a missing SDK."""

import os
import re
from glob import glob
from importlib.util import find_spec

from ..runtime.errors import ToolExecutionError

_OLDEST = [2, 4, 1]


class ServerError(ToolExecutionError):
    """An MCP server could not be reached, refused a request, or did not answer it."""


def require_sdk() -> None:
    """Raise ImportError, saying what to install, if the SDK is absent or too old."""
    # The front has no time for importlib.metadata. A bundled app may have no metadata at all.
    origin = (spec := find_spec("mcp")) and spec.origin
    found = glob("mcp-*.dist-info", root_dir=os.path.dirname(os.path.dirname(origin or "")))
    versions = [[*map(int, re.findall(r"\d+", each))] for each in found]
    # `mcp_types` came with 2.x.
    if not (origin and find_spec("mcp_types")) or max(versions, default=_OLDEST) < _OLDEST:
        raise ImportError(
            "this needs the MCP SDK: install toolfreeze with its `mcp` extra, "
            'or run `pip install "mcp>=2.4.1,<3"`',
            name="mcp",
        )
