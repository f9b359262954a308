"""One folder that a model may read and perhaps write, and nothing outside it."""

import codecs
import heapq
import os
import stat
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from copy import copy
from pathlib import Path
from typing import Self

from ..runtime.errors import ToolExecutionError

MAX_PATH_LENGTH = 4096
# A link that is met this often is taken for a loop, which the system then refuses to open.
_MAX_VISITS = 40


class WorkspaceError(ToolExecutionError):
    """A file operation was refused or failed. The message never shows where the root is."""


class Workspace:
    """A named root folder, read-only unless `writable`.

    `description` tells the model what is in it. A read stops at `max_read_bytes`, and a listing
    at `max_entries`. Names that start with a dot, such as `.env`, are hidden unless `dot_files`.
    """

    # Whether text that is not the whole file, with bad bytes replaced or cut, can be written back.
    _is_lossy = False

    def __init__(
        self,
        path: str | os.PathLike[str],
        name: str = "workspace",
        description: str | None = None,
        *,
        writable: bool = False,
        dot_files: bool = False,
        max_read_bytes: int = 200_000,
        max_entries: int = 1000,
    ) -> None:
        if max_read_bytes < 1 or max_entries < 1:
            raise ValueError("max_read_bytes and max_entries must be at least 1")
        if not os.path.isdir(path):
            raise WorkspaceError(f"Workspace root '{os.fspath(path)}' is not an existing directory")
        self.root = Path(os.path.realpath(path))
        self._given_root = Path(path).absolute()
        self.name = name
        self.description = description
        self.writable = writable
        self.dot_files = dot_files
        self.max_read_bytes = max_read_bytes
        self.max_entries = max_entries

    def list_directory(self, relative_path: str = ".") -> str:
        """One line for each entry, folders first."""
        total = 0

        def keys(entries: Iterator[os.DirEntry[str]]) -> Iterator[tuple[bool, str, str]]:
            nonlocal total
            for entry in (each for each in entries if not self._hides(Path(each.path))):
                total += 1
                name = os.fsencode(entry.name).decode(errors="replace")
                yield not self._is_folder(entry), name.casefold(), name

        with _failing(f"Could not list directory '{relative_path}'"):
            folder = self._locate(relative_path)
            if not folder.is_dir():
                raise WorkspaceError(f"Not a directory: {relative_path}")
            with os.scandir(folder) as entries:
                first = heapq.nsmallest(self.max_entries, keys(entries))
        lines = [f"[{'FILE' if is_file else 'DIR'}] {name}" for is_file, _, name in first]
        if total > len(first):
            lines.append(f"... [truncated, directory has {total} entries total]")
        return "\n".join(lines) or f"(empty directory: {relative_path})"

    def read_file(self, relative_path: str) -> str:
        """The file as UTF-8 text."""
        with _failing(f"Could not read file '{relative_path}'"):
            path = self._locate(relative_path)
            # This also keeps out a pipe or device, whose read might never end.
            if not path.is_file():
                raise WorkspaceError(f"Not a file: {relative_path}")
            with path.open("rb") as file:
                data = file.read(self.max_read_bytes)
                cut = bool(file.read(1))
                size = os.fstat(file.fileno()).st_size
        errors = "replace" if self._is_lossy else "strict"
        try:
            # A character that the limit splits is left out, not taken for damage.
            text = codecs.getincrementaldecoder("utf-8")(errors).decode(data, not cut)
        except UnicodeDecodeError:
            raise WorkspaceError(
                f"Could not read file '{relative_path}': it is not UTF-8"
            ) from None
        return f"{text}\n... [truncated, file is {size} bytes total]" if cut else text

    def write_file(self, relative_path: str, content: str) -> str:
        """Replace or create the file, keeping its owner and permissions."""
        self._check_writable()
        with _failing(f"Could not write file '{relative_path}'"):
            path, data, old = self._locate(relative_path), content.encode(), None
            if path.is_dir():
                raise WorkspaceError(f"Cannot write file: '{relative_path}' is a directory")
            if os.path.lexists(path):
                # A rename would replace even these.
                if not (path.is_file() and os.access(path, os.W_OK)):
                    raise WorkspaceError(
                        f"Cannot write file: '{relative_path}' is not a writable file"
                    )
                old = path.stat()
                if old.st_size > self.max_read_bytes and not self._is_lossy:
                    raise WorkspaceError(
                        f"Cannot write file: '{relative_path}' is too long to be read whole, so "
                        "the rest would be lost (delete it first to replace it)"
                    )
            with _draft(path.parent, data, old) as draft:
                if old is None or _owner(draft.stat()) == _owner(old):
                    os.replace(draft, path)
                else:
                    # We may not give a file away, so only writing in place keeps its owner.
                    path.write_bytes(data)
        return f"Wrote {len(data)} bytes to '{relative_path}'."

    def create_file(self, relative_path: str, content: str = "") -> str:
        """Create the file, whole or not at all, and never replace one."""
        self._check_writable()
        with _failing(f"Could not create file '{relative_path}'"):
            self._locate(relative_path)
            path, data = self._locate(relative_path, follow=False), content.encode()
            if os.path.lexists(path):
                raise _already_there(relative_path, path)
            with _draft(path.parent, data, None) as draft:
                try:
                    # Unlike a rename, this fails if another writer got there first.
                    os.link(draft, path)
                except FileExistsError:
                    raise _already_there(relative_path, path) from None
        return f"Created '{relative_path}' ({len(data)} bytes)."

    def delete_file(self, relative_path: str) -> str:
        """Delete a file, or a link itself and never what it points to."""
        self._check_writable()
        with _failing(f"Could not delete file '{relative_path}'"):
            path = self._locate(relative_path, follow=False)
            if not os.path.lexists(path):
                raise WorkspaceError(f"Cannot delete: '{relative_path}' does not exist")
            if stat.S_ISDIR(path.lstat().st_mode):
                raise WorkspaceError(
                    f"Cannot delete: '{relative_path}' is a directory "
                    "(only file deletion is supported)"
                )
            path.unlink()
        return f"Deleted '{relative_path}'."

    def ruled_by(self, others: Iterable[Self], relative_path: str, follow: bool) -> Self:
        """Return this workspace, under the rules of the innermost of `others` that holds a path."""
        within = [each for each in others if self.root in each.root.parents]
        for inner in sorted(within, key=lambda each: each.root.parts, reverse=True):
            with _failing(f"Could not find '{relative_path}'"):
                path = self._locate(relative_path, follow)
                # By the system's own comparison, since a file system may ignore case.
                holders = (each for each in (path, *path.parents) if each.is_dir())
                if inner.root.is_dir() and any(map(inner.root.samefile, holders)):
                    ruled = copy(inner)
                    ruled.root, ruled._given_root = self.root, self._given_root
                    return ruled
        return self

    def _check_writable(self) -> None:
        if not self.writable:
            raise WorkspaceError(f"Workspace '{self.name}' is read-only; cannot modify files.")
        if not self.root.is_dir():
            raise WorkspaceError(f"Workspace '{self.name}' is no longer a directory")

    def _locate(self, relative_path: str, follow: bool = True) -> Path:
        """Resolve a path under the root. Unless `follow`, its last component may be a link."""
        if len(relative_path) > MAX_PATH_LENGTH:
            raise WorkspaceError(
                f"Path is too long: {len(relative_path)} characters, and the limit is "
                f"{MAX_PATH_LENGTH}"
            )
        path = self._walk(Path(relative_path), follow)
        if path is not None and path.is_relative_to(self.root):
            if self._hides(path):
                raise WorkspaceError(f"Path is hidden: {relative_path}")
            # This catches what the walk does not take for a link, such as a Windows junction.
            resolved = path if follow or path == self.root else path.parent
            if Path(os.path.realpath(resolved)).is_relative_to(self.root):
                return path
        raise WorkspaceError(f"Path escapes workspace: {relative_path}")

    def _hides(self, path: Path) -> bool:
        names = path.relative_to(self.root).parts
        return not self.dot_files and any(name.startswith(".") for name in names)

    def _walk(self, path: Path, follow: bool) -> Path | None:
        """Follow `path` one name at a time. Return None at the first step away from the root.

        Nothing outside the root is looked at, since even that can mount a share or hang.
        """
        current, ahead = self.root, self._steps(path)
        followed: Counter[Path] = Counter()
        while ahead:
            name = ahead.pop()
            current = current.parent if name == ".." else current / name
            if self.root.is_relative_to(current):
                continue
            if not current.is_relative_to(self.root):
                return None
            if (follow or ahead) and followed[current] < _MAX_VISITS and os.path.islink(current):
                followed[current] += 1
                ahead += self._steps(current.readlink())
                current = current.parent
        return current

    def _steps(self, path: Path) -> list[str]:
        """List a path's names, last first. It may spell the root as the app did, through links."""
        if path.is_relative_to(self._given_root) and ".." not in self._given_root.parts:
            path = self.root / path.relative_to(self._given_root)
        return list(reversed(path.parts))

    def _is_folder(self, entry: os.DirEntry[str]) -> bool:
        """Whether this is a folder. A link out of the root shows as a file, to reveal nothing."""
        try:
            return self._locate(entry.path).is_dir() if entry.is_symlink() else entry.is_dir()
        except (WorkspaceError, OSError):
            return False


def _already_there(relative_path: str, path: Path) -> WorkspaceError:
    kind = "directory" if path.is_dir() else "file"
    return WorkspaceError(
        f"Cannot create '{relative_path}': {kind} already exists (use write_file to overwrite)"
    )


def _owner(status: os.stat_result) -> tuple[int, int]:
    return status.st_uid, status.st_gid


@contextmanager
def _failing(action: str) -> Iterator[None]:
    """Turn an OS error into a WorkspaceError that leaves out the absolute path."""
    try:
        yield
    except (OSError, ValueError) as problem:
        raise WorkspaceError(f"{action}: {getattr(problem, 'strerror', problem)}") from problem


@contextmanager
def _draft(folder: Path, data: bytes, like: os.stat_result | None) -> Iterator[Path]:
    """Write a temporary file with the owner and mode of `like`, and remove it afterwards."""
    folder.mkdir(parents=True, exist_ok=True)
    path = folder / f".{os.urandom(8).hex()}.tmp"
    try:
        with path.open("xb") as file:
            if like is not None:
                path.chmod(like.st_mode & 0o777)
                if _owner(path.stat()) != _owner(like):
                    with suppress(OSError):
                        os.fchown(file.fileno(), *_owner(like))
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        yield path
    finally:
        path.unlink(missing_ok=True)
