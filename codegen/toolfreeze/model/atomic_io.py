"""Reads files, and writes them atomically."""

import contextlib
import os

TEMP_SUFFIX = ".toolfreeze-tmp"


def stage(folder: str, data: bytes) -> str:
    """Write `data` to a new temporary file in `folder`, and return its path."""
    os.makedirs(folder, exist_ok=True)
    temporary = os.path.join(folder, os.urandom(8).hex() + TEMP_SUFFIX)
    try:
        with open(temporary, "wb") as stream:
            stream.write(data)
    except BaseException:
        discard(temporary)
        raise
    return temporary


def replace(path: str, data: bytes) -> None:
    temporary = stage(os.path.dirname(path), data)
    try:
        os.replace(temporary, path)
    finally:
        discard(temporary)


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
