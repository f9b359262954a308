"""The build cache on disk. Each entry is a record under its key and its checksum.

An entry that is missing, damaged or made from other inputs is a miss, and one that cannot be
written is dropped. Entries are replaced atomically. So nothing in the cache folder can change the
output.
"""

import contextlib
import os
import sys
from importlib.machinery import PathFinder
from typing import ClassVar

import toolfreeze_templates

from ..model import atomic_io, codec
from ..model.codec import Record
from ..model.hashing import digest

FOLDER = ".toolfreeze_cache"
_LIBRARIES = ("black", "docstring_parser", "jinja2", "libcst", "pydantic", "typing_extensions")


class Cache:
    """A `RecordCache` in a folder. With no folder, it keeps nothing."""

    # Each entry's checksum and record, by path. A process that builds many times sets this to
    # a dict, and then decodes only the entries that have changed.
    decoded: ClassVar[dict[str, tuple[bytes, object]] | None] = None

    def __init__(self, folder: str | None) -> None:
        self._folder = folder
        self._salt = _installation_digest() if folder else ""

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
                if last == checksum and isinstance(record, kind):
                    return record
                data = stream.read()
            if checksum != self._checksum_line(key, data):
                return None
            record = codec.decode(kind, data)
            decoded[path] = checksum, record
            return record
        except (OSError, RecursionError):
            return None

    def has(self, kind: str, name: str, key: str) -> bool:
        if self._folder is None:
            return False
        try:
            with open(_path(self._folder, kind, name), "rb") as stream:
                return stream.readline() == self._key_line(key)
        except OSError:
            return False

    def put(self, record: object, name: str, key: str) -> None:
        if self._folder is None:
            return
        with contextlib.suppress(OSError, RecursionError, ValueError):
            data = codec.encode(record)
            ignore = os.path.join(self._folder, ".gitignore")
            if not os.path.exists(ignore):
                atomic_io.replace(ignore, b"*\n")
            path = _path(self._folder, type(record).__name__, name)
            atomic_io.replace(path, self._key_line(key) + self._checksum_line(key, data) + data)

    def _key_line(self, key: str) -> bytes:
        return digest(f"{self._salt} {key}".encode()).encode() + b"\n"

    def _checksum_line(self, key: str, data: bytes) -> bytes:
        return self._key_line(f"{key} {digest(data)}")


def _path(folder: str, kind: str, name: str) -> str:
    return os.path.join(folder, kind, digest(os.fsencode(name)))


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
