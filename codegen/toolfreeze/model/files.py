"""Writes a file so that nobody can see it half-written."""

import contextlib
import os

SCRATCH = ".toolfreeze-tmp"


def stage(folder: str, data: bytes) -> str:
    """Writes `data` to a new scratch file in `folder`, and gives its path."""
    os.makedirs(folder, exist_ok=True)
    scratch = os.path.join(folder, os.urandom(8).hex() + SCRATCH)
    try:
        with open(scratch, "wb") as stream:
            stream.write(data)
    except BaseException:
        discard(scratch)
        raise
    return scratch


def replace(path: str, data: bytes) -> None:
    scratch = stage(os.path.dirname(path), data)
    try:
        os.replace(scratch, path)
    finally:
        discard(scratch)


def discard(path: str) -> None:
    with contextlib.suppress(FileNotFoundError):
        os.unlink(path)


def read(path: str) -> bytes | None:
    """A file's bytes, or None if there is no such file."""
    try:
        with open(path, "rb") as stream:
            return stream.read()
    except (FileNotFoundError, NotADirectoryError):
        return None
