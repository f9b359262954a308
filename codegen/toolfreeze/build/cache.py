"""The cache on disk: JSON under a checksum, each entry replaced in one step.

An entry that is missing, damaged or for other inputs is a miss, and one that cannot be written is
dropped. So no state of the folder can change the output.
"""

import contextlib
import hashlib
import json
import os
import sys
from importlib import import_module
from importlib.machinery import PathFinder
from typing import Any

from ..model.files import replace

FOLDER = ".toolfreeze_cache"
_LIBRARIES = ("black", "docstring_parser", "jinja2", "libcst", "pydantic", "typing_extensions")


def digest(data: bytes) -> str:
    return hashlib.sha1(data, usedforsecurity=False).hexdigest()


def templates_folder() -> str:
    # An editable install keeps it apart from the rest of the package.
    return str(import_module("toolfreeze.templates").__path__[0])


def installation() -> str:
    """Changes when toolfreeze, Python or a library does. It imports none of them."""
    specs = map(PathFinder.find_spec, _LIBRARIES)
    paths = [spec.origin for spec in specs if spec and spec.origin]
    for top in (os.path.dirname(os.path.dirname(__file__)), templates_folder()):
        for folder, folders, names in os.walk(top):
            folders[:] = sorted(name for name in folders if name[0].isalpha())
            paths += [
                os.path.join(folder, name)
                for name in sorted(names)
                if name.endswith((".py", ".jinja"))
            ]
    stats = [(path, stat.st_mtime_ns, stat.st_size) for path in paths for stat in [os.stat(path)]]
    return digest(repr((sys.version, stats)).encode())


class Store:
    """Entries by kind and name, each valid for one key. With no folder, it keeps nothing."""

    def __init__(self, folder: str | None) -> None:
        self._folder = folder
        self._salt = installation() if folder else ""

    def _path(self, kind: str, name: str) -> str:
        assert self._folder is not None
        return os.path.join(self._folder, kind, f"{digest(os.fsencode(name))}.json")

    def _checksum(self, key: str, data: bytes) -> bytes:
        return digest(f"{self._salt} {key} {digest(data)}".encode()).encode()

    def get(self, kind: str, name: str, key: str) -> Any:
        if self._folder is None:
            return None
        try:
            with open(self._path(kind, name), "rb") as stream:
                checksum, _, data = stream.read().partition(b"\n")
        except OSError:
            return None
        return json.loads(data) if checksum == self._checksum(key, data) else None

    def put(self, kind: str, name: str, key: str, value: Any) -> None:
        if self._folder is None:
            return
        with contextlib.suppress(OSError, RecursionError):
            data = json.dumps(value, separators=(",", ":")).encode()
            ignore = os.path.join(self._folder, ".gitignore")
            if not os.path.exists(ignore):
                replace(ignore, b"*\n")
            replace(self._path(kind, name), self._checksum(key, data) + b"\n" + data)
