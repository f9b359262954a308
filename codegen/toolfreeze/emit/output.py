"""Compares the output folder with what it should hold, and brings it up to date."""

import contextlib
import os
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from ..model import atomic_io
from ..model.header import is_generated
from ..runtime import providers
from ..runtime.stale import SETTINGS_FILE
from ..settings import UsageError
from .layout import RUNTIME

# Temporary files go here: it is on the output's file system, and git ignores it.
_TEMP_FOLDER = "__pycache__"


class FileChange(NamedTuple):
    """A file to write, or to remove if `new` is None. `path` is relative to the output folder."""

    path: str
    old: bytes | None
    new: bytes | None


def read(output: str, path: str) -> bytes | None:
    """Read an output file, undoing any CRLF line endings that git checked it out with."""
    try:
        data = atomic_io.read(os.path.join(output, path))
    except OSError as problem:
        where = os.path.join(output, path)
        raise UsageError(f"{where} cannot be read: {problem.strerror}") from None
    return data.replace(b"\r\n", b"\n") if data and b"\r" in data else data


def _generated_files(output: str) -> Iterator[str]:
    """List the files in the output folder that toolfreeze wrote, and so may replace or remove."""
    if not any(is_generated(read(output, name)) for name in ("__init__.py", "__init__.pyi")):
        return
    yield from ("tools.json", SETTINGS_FILE)
    yield from (f"schemas/{provider}.json" for provider in providers.NAMES)
    modules = ["__init__.py", "__init__.pyi"]
    for top in ("dispatch", RUNTIME):
        for folder, _, names in os.walk(os.path.join(output, top)):
            prefix = os.path.relpath(folder, output).replace(os.sep, "/")
            modules += [f"{prefix}/{name}" for name in names if name.endswith(".py")]
    for path in modules:
        if is_generated(read(output, path)):
            # The JSON is removed first, since only the module's header shows that it is generated.
            yield from [f"{path[:-3]}.json", path] if path.startswith("dispatch/") else [path]


def changes(
    output: str, wanted: Mapping[str, bytes], *, are_written: bool = False
) -> list[FileChange]:
    """List the files that differ. Raises UsageError if one of the user's files is in the way.

    With `are_written`, the folder is known to hold the wanted files, and they are not read again.
    """
    if os.path.lexists(output) and not os.path.isdir(output):
        raise UsageError(f"the output folder {output} is not a folder")
    ours = dict.fromkeys(_generated_files(output))
    # Where case is ignored, a file that is renamed in case alone goes with its old name.
    dropped = {path.casefold() for path in ours if path not in wanted}
    found = [
        FileChange(path, old, new)
        for path, new in wanted.items()
        if (old := new if are_written else read(output, path)) != new or path.casefold() in dropped
    ]
    for path, old, _ in found:
        is_orphan = ours and path.startswith("dispatch/") and path.endswith(".json")
        if old is not None and path not in ours and not is_orphan and not is_generated(old):
            raise UsageError(
                f"{os.path.relpath(os.path.join(output, path))} was not written by toolfreeze, "
                "so it is not replaced: move it, or choose another `output`"
            )
    stale = (FileChange(path, read(output, path), None) for path in ours if path not in wanted)
    return found + [change for change in stale if change.old is not None]


def write(output: str, changed: list[FileChange]) -> None:
    """Apply the changes. Every file is staged first, so a failure leaves the old output whole."""
    temp_folder = os.path.join(output, _TEMP_FOLDER)
    # `__init__.py` goes first: its header lets a later run repair the output if this one is killed.
    written = [change for change in changed if change.new is not None]
    written.sort(key=lambda change: change.path != "__init__.py")
    staged = {}
    try:
        for change in written:
            os.makedirs(os.path.dirname(os.path.join(output, change.path)), exist_ok=True)
            staged[change] = atomic_io.stage(temp_folder, change.new or b"")
        # Removing an old name later would remove the new file, if they differ only in case.
        new_names = {change.path.casefold() for change in written}
        renamed = [c for c in changed if c.new is None and c.path.casefold() in new_names]
        for change in renamed:
            atomic_io.discard(os.path.join(output, change.path))
        for change, source in staged.items():
            try:
                os.replace(source, os.path.join(output, change.path))
            except FileNotFoundError:
                # A concurrent run has removed the temporary file.
                atomic_io.replace(os.path.join(output, change.path), change.new or b"")
        for change in changed:
            is_removed = change.new is None and change not in renamed
            _clean_up(os.path.join(output, change.path), removed=is_removed)
        if any(change.path.endswith(".json") for change in written):
            # A server that restarts when Python files change would go on with the old JSON.
            os.utime(os.path.join(output, "__init__.py"))
    except OSError as problem:
        raise UsageError(f"{output} cannot be written: {problem}") from None
    finally:
        for name in _listing(temp_folder):
            if name.endswith(atomic_io.TEMP_SUFFIX):
                atomic_io.discard(os.path.join(temp_folder, name))


def _clean_up(path: str, removed: bool) -> None:
    folder, name = os.path.split(path)
    compiled = os.path.join(folder, "__pycache__")
    # Python would trust old bytecode for a file of the same size, written within the second.
    for each in _listing(compiled) if name.endswith(".py") else ():
        if each.partition(".")[0] == name[:-3]:
            atomic_io.discard(os.path.join(compiled, each))
    if removed:
        atomic_io.discard(path)
        for empty in (compiled, folder, os.path.dirname(folder)):
            with contextlib.suppress(OSError):
                os.rmdir(empty)


def _listing(folder: str) -> list[str]:
    return os.listdir(folder) if os.path.isdir(folder) else []
