"""A stdio MCP server that answers the greeting and listings at once, and relays all else.

Start-up time is the point, so this package imports no MCP SDK, pydantic, asyncio or typing.
"""

from .loop import run_front
from .questions import Answers, Question

__all__ = ["Answers", "Question", "run_front"]
