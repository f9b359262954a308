"""Our workspaces, with BAF's defaults and exception types."""

import os
from pathlib import Path

from ... import builtin
from ...builtin import WorkspaceError


class Workspace(builtin.Workspace):
    """A named root folder, which a model may change unless `writable` is false."""

    _is_lossy = True

    def __init__(
        self,
        path: str | os.PathLike[str],
        name: str = "workspace",
        description: str | None = None,
        writable: bool = True,
        max_read_bytes: int = 200_000,
    ) -> None:
        super().__init__(
            path,
            name,
            description,
            writable=writable,
            dot_files=True,
            max_read_bytes=max_read_bytes,
        )
        self.path = os.fspath(path)

    def top_level_listing(self) -> str:
        """What is directly under the root, for a system prompt."""
        return self.list_directory()

    def _locate(self, relative_path: str, follow: bool = True) -> Path:
        try:
            return super()._locate(relative_path, follow)
        except WorkspaceError:
            raise WorkspaceError("Path escapes workspace") from None


class Workspaces(builtin.Workspaces):
    """An agent's workspaces. Those added later are seen by the tools made earlier."""

    def add(self, workspace: builtin.Workspace) -> None:
        if workspace.name in self._by_name:
            raise ValueError(f"A workspace named '{workspace.name}' is already registered")
        self._by_name[workspace.name] = workspace

    def by_name(self) -> dict[str, builtin.Workspace]:
        return dict(self._by_name)

    def get(self, name: str | None = None) -> builtin.Workspace:
        try:
            return super().get(name)
        except WorkspaceError as error:
            raise ValueError(str(error)) from None
