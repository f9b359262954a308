"""The part of BAF's Agent that keeps tools and workspaces."""

import os
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, TypeVar, overload

from ... import builtin
from ...builtin import TaskList, WorkspaceError
from ...runtime.toolset import Toolset, is_toolset
from ..handles import AnyFunction, handles_in
from .loading import callables_in
from .tool import Tool

_F = TypeVar("_F", bound=AnyFunction)
_W = TypeVar("_W", bound=builtin.Workspace)


class Workspace(builtin.Workspace):
    """A named root folder with BAF's defaults: writable, and with its dot files shown."""

    _is_lossy = True

    def __init__(
        self,
        path: str | os.PathLike[str],
        name: str = "workspace",
        description: str | None = None,
        writable: bool = True,
        max_read_bytes: int = 200_000,
    ) -> None:
        super().__init__(path, name, description, writable=writable, max_read_bytes=max_read_bytes)
        self.path, self.dot_files = os.fspath(path), True

    def top_level_listing(self) -> str:
        """What is directly under the root, for a system prompt."""
        return self.list_directory()

    def _locate(self, relative_path: str, follow: bool = True) -> Path:
        try:
            return super()._locate(relative_path, follow)
        except WorkspaceError:
            raise WorkspaceError("Path escapes workspace") from None


class _Workspaces(builtin.Workspaces):
    """An agent's workspaces. Those added later are seen by the tools made earlier."""

    def get(self, name: str | None = None) -> builtin.Workspace:
        try:
            return super().get(name)
        except WorkspaceError as error:
            raise ValueError(str(error)) from None


class Agent:
    """A registry of tools. It has no states, no model and no loop."""

    def __init__(self, name: str = "agent") -> None:
        self.name = name
        self._tools: dict[str, Tool] = {}
        self._workspaces = _Workspaces()
        # The workspace tools that no tool of the user's has displaced.
        self._builtin: set[str] = set()

    @property
    def tools(self) -> dict[str, Tool]:
        """The registered tools by name, in the order of registration."""
        return dict(self._tools)

    @property
    def workspaces(self) -> dict[str, builtin.Workspace]:
        """The workspaces by name."""
        return dict(self._workspaces._by_name)

    def new_tool(
        self, fn: AnyFunction | Toolset, name: str | None = None, description: str | None = None
    ) -> Tool:
        """Makes a Tool and registers it."""
        return self.add_tool(Tool(fn, name, description))

    def add_tool(self, tool: Tool) -> Tool:
        """Replaces a Tool of the same name and function. For another, raises ValueError."""
        if not isinstance(tool, Tool):
            raise TypeError("add_tool takes a Tool: use new_tool, or load_tools for a Toolset")
        self._register([tool])
        return tool

    @overload
    def tool(self, fn: _F, *, name: str | None = None, description: str | None = None) -> _F: ...
    @overload
    def tool(
        self, fn: str | None = None, *, name: str | None = None, description: str | None = None
    ) -> Callable[[_F], _F]: ...
    def tool(
        self, fn: Any = None, *, name: str | None = None, description: str | None = None
    ) -> Any:
        """`new_tool` as a decorator, bare or called. It returns the same function."""
        if isinstance(fn, str):
            fn, name = None, fn

        def register(function: AnyFunction) -> AnyFunction:
            self.new_tool(function, name, description)
            return function

        return register if fn is None else register(fn)

    def load_tools(self, path: str | os.PathLike[str] | Toolset) -> list[Tool]:
        """Registers all the tools of a file, a folder or a Toolset, or else none of them.

        Files are imported, and one that fails raises ToolError. A Toolset imports nothing.
        """
        source: Any = path
        if is_toolset(source):
            tools = [Tool(each) for each in handles_in(source)]
        else:
            tools = [Tool(function, name) for name, function in callables_in(source)]
        self._register(tools)
        return tools

    def new_workspace(
        self,
        path: str | os.PathLike[str],
        name: str = "workspace",
        description: str | None = None,
        writable: bool = True,
        max_read_bytes: int = 200_000,
    ) -> Workspace:
        """Makes a Workspace and adds it."""
        return self.add_workspace(Workspace(path, name, description, writable, max_read_bytes))

    def add_workspace(self, workspace: _W) -> _W:
        """Also registers the tools that read and, if it is writable, those that write."""
        if workspace.name in self._workspaces._by_name:
            raise ValueError(f"A workspace named '{workspace.name}' is already registered")
        self._workspaces._by_name[workspace.name] = workspace
        offered = {each.name: each for each in handles_in(self._workspaces.tools)}
        for name in ("list_directory", "read_file", "write_file", "create_file", "delete_file"):
            if name in offered and name not in self._tools:
                self._tools[name] = Tool(offered[name])
                self._builtin.add(name)
        return workspace

    def call_tool(
        self, name: str, args: Mapping[str, Any] | None = None, task_list: TaskList | None = None
    ) -> str:
        """`Tool.call` by name. With a `task_list`, its tools are looked among first."""
        planning = {} if task_list is None else {t.name: t for t in build_task_tools(task_list)}
        tool = planning.get(name) or self._tools.get(name)
        return tool.call(args) if tool else f"ERROR: tool '{name}' is not registered"

    def _register(self, tools: list[Tool]) -> None:
        added: dict[str, Tool] = {}
        for tool in tools:
            holder = added.get(tool.name) or self._tools.get(tool.name)
            if holder and holder.fn != tool.fn and tool.name not in self._builtin - added.keys():
                raise ValueError(f"A tool named '{tool.name}' is already registered")
            added[tool.name] = tool
        self._tools |= added
        self._builtin -= added.keys()


def build_task_tools(
    task_list: TaskList,
    session: object = None,
    stream_steps: bool = False,
    step_cell: object = None,
) -> list[Tool]:
    """`add_tasks`, `complete_task` and `skip_task` for one list.

    The other arguments are for BAF's user interface, and are not used.
    """
    return [Tool(each) for each in handles_in(task_list.tools)]
