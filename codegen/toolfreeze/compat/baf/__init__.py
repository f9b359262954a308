"""A drop-in replacement for the BESSER Agentic Framework's tools and its agent's registry."""

from ...builtin import Task, TaskList, WorkspaceError
from .agent import Agent, Workspace, build_task_tools
from .tool import Tool, ToolError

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
