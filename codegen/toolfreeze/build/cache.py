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
        self._folder = _private_folder(project) if project else None
        self._salt = _installation_digest() if self._folder else ""

    def get(self, kind: type[Record], name: str, key: str) -> Record | None:
        if self._folder is None:
            return None
        path = _path(self._folder, kind.__name__, name)
        decoded = {} if self.decoded is None else self.decoded
        try:
            with open(path, "rb") as stream:
                if stream.readline() != self._key_line(key):
                    return None
                checksum = stream.readline()
                last, record = decoded.get(path, (None, None))
                if last != checksum:
                    if checksum != self._checksum_line(key, data := stream.read()):
                        return None
                    record = codec.decode(data)
                    decoded[path] = checksum, record
        except OSError:
            return None
        return record if isinstance(record, kind) else None

    def put(self, record: object, name: str, key: str) -> None:
        if self._folder is None:
            return
        with contextlib.suppress(OSError, RecursionError):
            data = codec.encode(record)
            path = _path(self._folder, type(record).__name__, name)
            with open(path, "wb") as stream:
                stream.write(self._key_line(key) + self._checksum_line(key, data) + data)

    def trim(self) -> None:
        """Remove the old entries, and the folders of the projects that changed longest ago."""
        if self._folder is None:
            return
        oldest = time.time() - _MAX_AGE_SECONDS
        # Another build may be trimming too.
        with contextlib.suppress(OSError):
            projects = _newest_first(os.path.dirname(self._folder))
            for index, (changed, path) in enumerate(projects):
                if path != self._folder and (index >= _MAX_PROJECTS or changed < oldest):
                    _remove_folder(path)
            for changed, path in _newest_first(self._folder):
                if changed < oldest:
                    os.unlink(path)

    def _key_line(self, key: str) -> bytes:
        return digest(f"{self._salt} {key}".encode()).encode() + b"\n"

    def _checksum_line(self, key: str, data: bytes) -> bytes:
        return self._key_line(f"{key} {digest(data)}")


def remove_from_project(project: str) -> None:
    """Remove the cache that earlier releases kept in the project, where sdists pick it up."""
    folder = os.path.join(project, ".toolfreeze_cache")
    if os.path.isdir(folder):
        _remove_folder(folder)


def _private_folder(project: str) -> str | None:
    """Make a project's folder. Return None if it cannot be had, or if others could reach it."""
    top = atomic_io.user_cache("build")
    folder = os.path.join(top, digest(os.fsencode(project)))
    # The path is relative for a user who has no home.
    if not os.path.isabs(top):
        return None
    try:
        for each in (os.path.dirname(top), top, folder):
            os.makedirs(each, 0o700, exist_ok=True)
        status = os.stat(folder)
    except OSError:
        return None
    is_shared = sys.platform != "win32" and (status.st_uid != os.geteuid() or status.st_mode & 0o77)
    return None if is_shared else folder


def _newest_first(folder: str) -> list[tuple[float, str]]:
    return sorted(((each.stat().st_mtime, each.path) for each in os.scandir(folder)), reverse=True)


def _remove_folder(folder: str) -> None:
    # Slow to import, and seldom needed.
    import shutil

    shutil.rmtree(folder, ignore_errors=True)


def _path(folder: str, kind: str, name: str) -> str:
    return os.path.join(folder, f"{kind}-{digest(os.fsencode(name))}")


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
