"""Ready-made tools: files under named roots, and a task list.

They are ordinary tools, frozen into `generated` by the settings in toolfreeze.toml beside them.
"""

from .files import Workspaces
from .tasks import Task, TaskError, TaskList
from .workspace import Workspace, WorkspaceError

__all__ = ["Task", "TaskError", "TaskList", "Workspace", "WorkspaceError", "Workspaces"]
