"""The files that a build may read: where each module is, its bytes and its fingerprint."""

import os
import time
from collections.abc import Collection, Iterable, Iterator, Mapping
from typing import NamedTuple

from ..model.hashing import digest
from . import git
from .errors import SourceError
from .imports import File

# Each app of a translated project has an `LC_MESSAGES` for each language, with gettext's catalogs.
_SKIPPED = ("LC_MESSAGES", "__pycache__", "node_modules", "site-packages")
_UNREADABLE = "the file cannot be read"
# A file's times are this coarse on some systems, so a later change may leave them as they are.
_SETTLED_NS = 2 * 10**9


class Listing(NamedTuple):
    """The names in one folder. `modules` are those of its Python files, broken links included."""

    names: list[str]
    folders: list[str]
    modules: list[str]
    links: list[str]
    problem: OSError | None = None


class Checkout:
    """Lists each folder and reads each file once.

    A file that git ignores counts as missing. With `tracked`, so does any that git does not know.
    `settled` holds, by path, a file's status and then its fingerprint, for a later build to know.
    """

    def __init__(
        self, roots: tuple[str, ...], tracked: frozenset[str] | None, known: Mapping[str, str] = {}
    ) -> None:
        self.roots, self.tracked, self.known = roots, tracked, known
        self.settled: dict[str, str] = {}
        self._started = time.time_ns()
        self._ignored = git.Ignored(roots)
        self._listings: dict[str, Listing] = {}
        self._visible: dict[str, bool] = {}
        self._folders = {"": [each.rstrip(os.sep) for each in roots]}
        self._data: dict[str, bytes] = {}
        self._fingerprints: dict[str, str] = {}

    def visible(self, paths: Iterable[str]) -> list[str]:
        """Return those of some files that a build may read."""
        paths = list(paths)
        if self.tracked is not None:
            return [each for each in paths if each in self.tracked]
        if new := [each for each in paths if each not in self._visible]:
            ignored = self._ignored if self._ignored.may_have(new) else ()
            self._visible |= {each: each not in ignored for each in new}
        return [each for each in paths if self._visible[each]]

    def listing(self, folder: str) -> Listing:
        """List a folder. Its `folders` and `modules` leave out what `is_skipped`."""
        if folder not in self._listings:
            try:
                self._listings[folder] = _listing(folder or os.sep)
            except OSError as problem:
                self._listings[folder] = Listing([], [], [], [], problem)
        return self._listings[folder]

    def paths(self, module: str) -> Iterator[str]:
        """Yield the files that a module may be, in the order in which Python looks."""
        package, _, name = module.rpartition(".")
        for folder in self.folders(package):
            inner = folder + os.sep + name
            if inner in self.folders(module) and "__init__.py" in self.listing(inner).modules:
                yield f"{inner}{os.sep}__init__.py"
            if f"{name}.py" in self.listing(folder).modules:
                yield f"{inner}.py"

    def folders(self, package: str) -> list[str]:
        """Return the folders that may hold a package's modules."""
        if package not in self._folders:
            parent, _, name = package.rpartition(".")
            above = (each for each in self.folders(parent) if name in self.listing(each).folders)
            self._folders[package] = [each + os.sep + name for each in above]
        return self._folders[package]

    def data(self, file: File) -> bytes:
        """Raises SourceError."""
        if file.path not in self._data:
            try:
                with open(file.path, "rb") as stream:
                    self._data[file.path] = stream.read()
            except OSError as problem:
                raise SourceError(f"{_UNREADABLE}: {problem.strerror}") from None
        return self._data[file.path]

    def is_readable(self, file: File) -> bool:
        return not self.fingerprint(file).startswith(_UNREADABLE)

    def fingerprint(self, file: File) -> str:
        """Return a string that changes whenever the file does."""
        if file.path not in self._fingerprints:
            try:
                self._fingerprints[file.path] = self._fingerprint(file)
            except SourceError as problem:
                self._fingerprints[file.path] = str(problem)
        return self._fingerprints[file.path]

    def _fingerprint(self, file: File) -> str:
        """Hash a file, unless its status shows that it is as an earlier build found it."""
        try:
            status = os.stat(file.path)
        except OSError:
            return digest(self.data(file))
        stamp = f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns} {status.st_ino}"
        last, _, found = self.known.get(file.path, "").rpartition(" ")
        if last != stamp:
            found = digest(self.data(file))
        if max(status.st_mtime_ns, status.st_ctime_ns) < self._started - _SETTLED_NS:
            self.settled[file.path] = f"{stamp} {found}"
        return found


def is_skipped(name: str) -> bool:
    """Whether a file or folder of this name never holds the project's own code."""
    return name[0] == "." or name in _SKIPPED


def is_environment(names: Collection[str], folders: Collection[str]) -> bool:
    """Whether the folder that holds these files and folders is a virtual or a conda environment."""
    return "pyvenv.cfg" in names or "conda-meta" in folders


def _listing(folder: str) -> Listing:
    found = Listing([], [], [], [])
    with os.scandir(folder) as entries:
        for entry in entries:
            found.names.append(name := entry.name)
            if is_link := entry.is_symlink():
                found.links.append(name)
            try:
                is_folder = entry.is_dir()
            except OSError:
                # A link to itself counts as a folder, which then cannot be listed.
                is_folder = True
            if is_folder or (name.endswith(".py") and (is_link or entry.is_file())):
                kind = found.folders if is_folder else found.modules
                kind += () if is_skipped(name) else (name,)
    return found
