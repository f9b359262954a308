"""A drop-in replacement for the BESSER Agentic Framework's tools and its agent's registry."""

from ...builtin import Task, TaskList, WorkspaceError
from .agent import Agent, build_task_tools
from .tool import Tool, ToolError
from .workspace import Workspace

__all__ = [
    "Agent",
    "Task",
    "TaskList",
    "Tool",
    "ToolError",
    "Workspace",
    "WorkspaceError",
    "build_task_tools",
]
