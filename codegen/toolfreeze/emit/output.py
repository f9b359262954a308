"""Compares the output folder with what it should hold, and brings it up to date."""

import contextlib
import os
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from ..model import files
from ..settings import PROVIDERS, UsageError
from .layout import HEADER, RUNTIME

# Scratch files go where they are on the output's file system, and out of git's sight.
_SCRATCH_FOLDER = "__pycache__"


class Change(NamedTuple):
    """A file to write, or to remove if `new` is None. `path` is relative to the output folder."""

    path: str
    old: bytes | None
    new: bytes | None


def read(output: str, path: str) -> bytes | None:
    """An output file, whichever line endings git checked it out with."""
    try:
        data = files.read(os.path.join(output, path))
    except OSError as problem:
        raise UsageError(
            f"{os.path.join(output, path)} cannot be read: {problem.strerror}"
        ) from None
    return data.replace(b"\r\n", b"\n") if data and b"\r" in data else data


def _is_headed(data: bytes | None) -> bool:
    return data is not None and HEADER.encode() in data[:1000]


def _ours(output: str) -> Iterator[str]:
    """The files in the output folder that are ours to replace or remove."""
    if not any(_is_headed(read(output, name)) for name in ("__init__.py", "__init__.pyi")):
        return
    yield "tools.json"
    yield from (f"schemas/{provider}.json" for provider in PROVIDERS)
    modules = ["__init__.py", "__init__.pyi"]
    for top in ("dispatch", RUNTIME):
        for folder, _, names in os.walk(os.path.join(output, top)):
            prefix = os.path.relpath(folder, output).replace(os.sep, "/")
            modules += [f"{prefix}/{name}" for name in names if name.endswith(".py")]
    for path in modules:
        if _is_headed(read(output, path)):
            # Its JSON comes first, since only the module shows whose that is.
            yield from [f"{path[:-3]}.json", path] if path.startswith("dispatch/") else [path]


def changes(output: str, wanted: Mapping[str, bytes]) -> list[Change]:
    """What differs. Raises UsageError if a file that is not ours is in the way."""
    if os.path.lexists(output) and not os.path.isdir(output):
        raise UsageError(f"the output folder {output} is not a folder")
    found = [
        Change(path, old, new) for path, new in wanted.items() if (old := read(output, path)) != new
    ]
    ours = dict.fromkeys(_ours(output))
    for path, old, _ in found:
        is_orphan = ours and path.startswith("dispatch/") and path.endswith(".json")
        if old is not None and path not in ours and not is_orphan and not _is_headed(old):
            raise UsageError(
                f"{os.path.relpath(os.path.join(output, path))} was not written by toolfreeze, "
                "so it is not replaced: move it, or choose another `output`"
            )
    stale = (Change(path, read(output, path), None) for path in ours if path not in wanted)
    return found + [change for change in stale if change.old is not None]


def write(output: str, changed: list[Change]) -> None:
    """Stages every file before it replaces any, so that a failure leaves the old output whole."""
    scratch = os.path.join(output, _SCRATCH_FOLDER)
    # `__init__.py` goes first: it is what lets a later run mend one that was killed.
    written = sorted(
        (c for c in changed if c.new is not None), key=lambda c: c.path != "__init__.py"
    )
    staged = {}
    try:
        for change in written:
            os.makedirs(os.path.dirname(os.path.join(output, change.path)), exist_ok=True)
            staged[change] = files.stage(scratch, change.new or b"")
        for change, source in staged.items():
            try:
                os.replace(source, os.path.join(output, change.path))
            except FileNotFoundError:
                # A run beside this one has swept the scratch file away.
                files.replace(os.path.join(output, change.path), change.new or b"")
        for change in changed:
            _tidy_after(os.path.join(output, change.path), removed=change.new is None)
    except OSError as problem:
        raise UsageError(f"{output} cannot be written: {problem}") from None
    finally:
        for name in _listing(scratch):
            if name.endswith(files.SCRATCH):
                files.discard(os.path.join(scratch, name))


def _tidy_after(path: str, removed: bool) -> None:
    folder, name = os.path.split(path)
    compiled = os.path.join(folder, "__pycache__")
    # Python would trust old bytecode for a file of the same size, written within the second.
    for each in _listing(compiled) if name.endswith(".py") else ():
        if each.partition(".")[0] == name[:-3]:
            files.discard(os.path.join(compiled, each))
    if removed:
        files.discard(path)
        for empty in (compiled, folder, os.path.dirname(folder)):
            with contextlib.suppress(OSError):
                os.rmdir(empty)


def _listing(folder: str) -> list[str]:
    return os.listdir(folder) if os.path.isdir(folder) else []
