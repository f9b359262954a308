"""The file tools, each of which works in one of several workspaces."""

from ..runtime.marker import tool
from ..runtime.toolset import Toolset
from . import generated
from .workspace import Workspace, WorkspaceError


class Workspaces:
    """The workspaces that a model may use. `tools` is the Toolset that reaches them."""

    def __init__(self, *workspaces: Workspace) -> None:
        self._by_name: dict[str, Workspace] = {}
        for workspace in workspaces:
            if workspace.name in self._by_name:
                raise ValueError(f"Two workspaces are named '{workspace.name}'")
            self._by_name[workspace.name] = workspace

    @property
    def tools(self) -> Toolset:
        """The tools that read and, if any workspace is writable, those that write."""
        names = ["list_directory", "read_file"] if self._by_name else []
        if any(workspace.writable for workspace in self._by_name.values()):
            names += "create_file", "delete_file", "write_file"
        return generated.tools.select(*names).bind(self)

    def get(self, name: str | None = None) -> Workspace:
        """The workspace of that name, which may be left out if there is only one."""
        names = list(self._by_name)
        if not names:
            raise WorkspaceError("No workspaces are registered")
        if not name and len(names) > 1:
            raise WorkspaceError(
                f"Multiple workspaces are registered, please specify one of: {names}"
            )
        if name and name not in self._by_name:
            raise WorkspaceError(f"Workspace '{name[:100]}' not found. Available: {names}")
        return self._by_name[name or names[0]]

    def _innermost(self, name: str | None, relative_path: str, follow: bool = True) -> Workspace:
        return self.get(name).ruled_by(self._by_name.values(), relative_path, follow)

    def to_prompt(self) -> str:
        """The workspaces' names and purposes, for a system prompt: the schemas do not hold them."""
        lines = ["## Workspaces"]
        for each in self._by_name.values():
            line = f"- {each.name} ({'writable' if each.writable else 'read-only'})"
            lines.append(f"{line}: {each.description}" if each.description else line)
        return "\n".join(lines)

    @tool(read_only=True, open_world=False)
    def list_directory(self, relative_path: str = ".", workspace: str | None = None) -> str:
        """List the folders and files directly inside a folder of a workspace.

        Args:
            relative_path: The folder, from the workspace's root.
            workspace: The workspace's name. Needed only if there are several.
        """
        return self._innermost(workspace, relative_path).list_directory(relative_path)

    @tool(read_only=True, open_world=False)
    def read_file(self, relative_path: str, workspace: str | None = None) -> str:
        """Read a text file in a workspace. A long file is cut short, with a note that says so.

        Args:
            relative_path: The file, from the workspace's root.
            workspace: The workspace's name. Needed only if there are several.
        """
        return self._innermost(workspace, relative_path).read_file(relative_path)

    @tool(destructive=True, idempotent=True, open_world=False)
    def write_file(self, relative_path: str, content: str, workspace: str | None = None) -> str:
        """Write a text file in a workspace, replacing all that it held. Missing folders are made.

        Args:
            relative_path: The file, from the workspace's root.
            content: The file's whole new text.
            workspace: The workspace's name. Needed only if there are several.
        """
        return self._innermost(workspace, relative_path).write_file(relative_path, content)

    @tool(destructive=False, open_world=False)
    def create_file(
        self, relative_path: str, content: str = "", workspace: str | None = None
    ) -> str:
        """Create a text file in a workspace, failing if it exists. Missing folders are made.

        Args:
            relative_path: The new file, from the workspace's root.
            content: The file's text.
            workspace: The workspace's name. Needed only if there are several.
        """
        return self._innermost(workspace, relative_path).create_file(relative_path, content)

    @tool(destructive=True, open_world=False)
    def delete_file(self, relative_path: str, workspace: str | None = None) -> str:
        """Delete one file in a workspace. It cannot delete a folder.

        Args:
            relative_path: The file, from the workspace's root.
            workspace: The workspace's name. Needed only if there are several.
        """
        return self._innermost(workspace, relative_path, follow=False).delete_file(relative_path)
