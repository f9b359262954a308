"""Stands in for the tools of the BESSER Agentic Framework, and its agent's registry of them."""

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
