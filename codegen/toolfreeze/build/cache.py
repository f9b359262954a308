"""The build cache on disk. Each entry is a record under its key and its checksum.

An entry that is missing, damaged or made from other inputs is a miss, and one that cannot be
written is dropped. So neither a write that was cut short nor two at once can change the output.

Entries hold the text of source files, ignored ones too. So they are kept outside the project, where
no packaging picks them up, in a folder that only the user can read.
"""

import contextlib
import os
import sys
import time
from importlib.machinery import PathFinder
from typing import ClassVar

import toolfreeze_templates

from ..model import atomic_io, codec
from ..model.codec import Record
from ..model.hashing import digest

_MAX_PROJECTS = 64
_MAX_AGE_SECONDS = 30 * 24 * 3600
_LIBRARIES = ("black", "docstring_parser", "jinja2", "libcst", "pydantic", "typing_extensions")


class Cache:
    """The `RecordCache` of the project in a folder. With no project, it keeps nothing."""

    # Each entry's checksum and record, by path. A process that builds many times sets this to
    # a dict, and then decodes only the entries that have changed.
    decoded: ClassVar[dict[str, tuple[bytes, object]] | None] = None

    def __init__(self, project: str | None) -> None:
        self._folder = _private_folder(project) if project else ""
        self.is_kept = bool(self._folder)
        self._salt = _installation_digest() if self.is_kept else ""

    def get(self, kind: type[Record], name: str, key: str) -> Record | None:
        if not self.is_kept:
            return None
        path, decoded = self._path(kind, name), {} if self.decoded is None else self.decoded
        with contextlib.suppress(OSError), open(path, "rb") as stream:
            if stream.readline() != self._line(key):
                return None
            checksum = stream.readline()
            last, record = decoded.get(path, (None, None))
            if last != checksum and checksum == self._line(key, digest(data := stream.read())):
                last, record = decoded[path] = checksum, codec.decode(data)
            return record if last == checksum and isinstance(record, kind) else None
        return None

    def put(self, record: object, name: str, key: str) -> None:
        if self.is_kept:
            with contextlib.suppress(OSError, RecursionError):
                data = codec.encode(record)
                with open(self._path(type(record), name), "wb") as stream:
                    stream.write(self._line(key) + self._line(key, digest(data)) + data)

    def trim(self) -> None:
        """Remove the old entries, and the folders of the projects that changed longest ago."""
        if not self.is_kept:
            return
        oldest = time.time() - _MAX_AGE_SECONDS
        # Another build may be trimming too.
        with contextlib.suppress(OSError):
            projects = _newest_first(os.path.dirname(self._folder))
            others = (each for each in projects if each[1] != self._folder)
            for kept, (changed, path) in enumerate(others, 1):
                if kept >= _MAX_PROJECTS or changed < oldest:
                    _remove_folder(path)
            for changed, path in _newest_first(self._folder):
                if changed < oldest:
                    os.unlink(path)

    def _path(self, kind: type, name: str) -> str:
        return f"{self._folder}{os.sep}{kind.__name__}-{digest(os.fsencode(name))}"

    def _line(self, key: str, checksum: str = "") -> bytes:
        return digest(f"{self._salt} {key} {checksum}".encode()).encode() + b"\n"


def remove_from_project(project: str) -> None:
    """Remove the cache that earlier releases kept in the project, where sdists pick it up."""
    _remove_folder(os.path.join(project, ".toolfreeze_cache"))


def _remove_folder(folder: str) -> None:
    if os.path.isdir(folder):
        # Slow to import, and seldom needed.
        import shutil

        shutil.rmtree(folder, ignore_errors=True)


def _private_folder(project: str) -> str:
    """Make a project's folder. Return "" if it cannot be had, or if others could reach it."""
    top = atomic_io.user_cache("build")
    folder = os.path.join(top, digest(os.fsencode(project)))
    # The path is relative for a user who has no home.
    if not os.path.isabs(top):
        return ""
    try:
        for each in (os.path.dirname(top), top, folder):
            os.makedirs(each, 0o700, exist_ok=True)
        status = os.stat(folder)
    except OSError:
        return ""
    is_shared = sys.platform != "win32" and (status.st_uid != os.geteuid() or status.st_mode & 0o77)
    return "" if is_shared else folder


def _newest_first(folder: str) -> list[tuple[float, str]]:
    return sorted(((each.stat().st_mtime, each.path) for each in os.scandir(folder)), reverse=True)


def _installation_digest() -> str:
    """Hash the installed state of toolfreeze, Python and the libraries, without importing them."""
    specs = map(PathFinder.find_spec, _LIBRARIES)
    paths = [spec.origin for spec in specs if spec and spec.origin]
    for package in (os.path.dirname(os.path.dirname(__file__)), *toolfreeze_templates.__path__):
        for folder, folders, names in os.walk(package):
            folders[:] = sorted(name for name in folders if name[0].isalpha())
            sources = (name for name in sorted(names) if name.endswith((".py", ".jinja")))
            paths += [os.path.join(folder, name) for name in sources]
    stats = [(path, stat.st_mtime_ns, stat.st_size) for path in paths for stat in [os.stat(path)]]
    return digest(repr((sys.version, stats)).encode())
