"""Checksummed JSON files that only their owner can read, each replaced in one step.

The first line is `toolfreeze-recording FORMAT CHECKSUM`, and the rest is the JSON.
"""

from __future__ import annotations

import json
import os
import sys

# This is `hashlib.blake2b`. Importing hashlib loads OpenSSL, which costs time and megabytes.
from _blake2 import blake2b

from ...model import atomic_io

FORMAT = 1
SUFFIX = ".recording"
_OURS = (SUFFIX, atomic_io.TEMP_SUFFIX)
_MAX_FILES = 256


def digest(data: bytes) -> str:
    """Hash some bytes to 32 hex digits."""
    return blake2b(data, digest_size=16).hexdigest()


def read(path: str) -> object:
    """Return a file's value, or None if it is absent, damaged, of another format or not private."""
    try:
        with open(path, "rb") as file:
            if not _is_private(os.fstat(file.fileno())):
                return None
            header, body = file.readline(), file.read()
        return json.loads(body) if header == _header(body) else None
    except (OSError, ValueError):
        return None


def write(path: str, value: object) -> None:
    """Replace a file. The checksum catches what a power cut leaves, so there is no fsync."""
    folder = os.path.dirname(path)
    os.makedirs(os.path.dirname(folder), 0o700, exist_ok=True)
    os.makedirs(folder, 0o700, exist_ok=True)
    is_new = not os.path.exists(path)
    body = json.dumps(value, separators=(",", ":")).encode() + b"\n"
    atomic_io.replace(path, _header(body) + body, 0o600)
    if is_new:
        _remove_oldest(folder)


def _header(body: bytes) -> bytes:
    return f"toolfreeze-recording {FORMAT} {digest(body)}\n".encode()


def _is_private(status: os.stat_result) -> bool:
    # Whoever can write a recording can put tool descriptions before the model.
    return sys.platform == "win32" or (status.st_uid == os.geteuid() and not status.st_mode & 0o077)


def _remove_oldest(folder: str) -> None:
    files = [each for each in os.scandir(folder) if each.name.endswith(_OURS)]
    if len(files) > _MAX_FILES:
        for entry in sorted(files, key=lambda entry: entry.stat().st_mtime)[:-_MAX_FILES]:
            os.remove(entry)
