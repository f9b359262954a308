"""Reads files, writes them atomically, and finds the user's cache folder."""

import contextlib
import os
import sys

TEMP_SUFFIX = ".toolfreeze-tmp"


def user_cache(name: str) -> str:
    """Return the path of one of our folders in the user's cache."""
    cache = os.environ.get("LOCALAPPDATA" if sys.platform == "win32" else "XDG_CACHE_HOME", "")
    if not os.path.isabs(cache):
        cache = os.path.expanduser(os.path.join("~", ".cache"))
    return os.path.join(cache, "toolfreeze", name)


def stage(folder: str, data: bytes, mode: int = 0o666) -> str:
    """Write `data` to a new temporary file in `folder`, and return its path."""
    if not os.path.isdir(folder):
        os.makedirs(folder, exist_ok=True)
    temporary = os.path.join(folder, os.urandom(8).hex() + TEMP_SUFFIX)
    try:
        with open(temporary, "xb", opener=lambda path, flags: os.open(path, flags, mode)) as stream:
            stream.write(data)
    except BaseException:
        discard(temporary)
        raise
    return temporary


def replace(path: str, data: bytes, mode: int = 0o666) -> None:
    """Write a file in one step. It has `mode`, less the umask, from the start."""
    temporary = stage(os.path.dirname(path), data, mode)
    try:
        os.replace(temporary, path)
    except BaseException:
        discard(temporary)
        raise


def discard(path: str) -> None:
    with contextlib.suppress(FileNotFoundError):
        os.unlink(path)


def read(path: str) -> bytes | None:
    """Return a file's bytes, or None if there is no such file."""
    try:
        with open(path, "rb") as stream:
            return stream.read()
    except (FileNotFoundError, NotADirectoryError):
        return None
