"""Lists the source files that the settings name."""

import keyword
import os
from collections.abc import Iterator

from ..settings import Settings, UsageError
from . import git
from .imports import File

_SKIPPED = ("__pycache__", "node_modules", "site-packages")


def sources(settings: Settings, tracked: frozenset[str] | None) -> list[File]:
    """List each source once, by path. A path that is not a module name gets the module ""."""
    if not settings.sources:
        raise UsageError(
            "no sources: name some on the command line, set `sources` under [tool.toolfreeze] in "
            "pyproject.toml, or run `toolfreeze init`"
        )
    _check_checked_out(settings)
    paths: set[str] = set()
    for entry in settings.sources:
        matches = _matches(entry, settings)
        if not matches:
            raise UsageError(f"the source {_shown(entry)} matches no file")
        for match in matches:
            _check_no_overlap(match, settings)
            if os.path.isdir(match):
                paths.update(_walk(match, settings, ()))
            elif match.endswith(".py"):
                paths.add(match)
            elif match == entry:
                raise UsageError(f"the source {_shown(entry)} is not a Python file")
    if tracked is not None and paths and paths.isdisjoint(tracked):
        raise UsageError(
            "git knows none of the sources, and --tracked reads no others: `git add` them"
        )
    if tracked is None:
        ignored = git.Ignored(settings.roots)
        tracked = frozenset(path for path in paths if path not in ignored)
        if named := sorted(paths.intersection(settings.sources) - tracked if tracked else paths):
            raise UsageError(
                f"git ignores the source {_shown(named[0])}, so it may not go into the output: "
                "add it with `git add --force`"
            )
    kept = (path for path in paths & tracked if not _is_excluded(path, settings))
    return [File(module_name(path, settings.roots), path) for path in sorted(kept)]


def module_name(path: str, roots: tuple[str, ...]) -> str:
    """Return the name that a file has below the deepest root that holds it, or ""."""
    root = max((each for each in roots if _is_within(path, each)), key=len, default=None)
    parts = path[len(root) :].strip(os.sep).removesuffix(".py").split(os.sep) if root else []
    parts = parts[:-1] if parts[-1:] == ["__init__"] else parts
    is_name = all(part.isidentifier() and not keyword.iskeyword(part) for part in parts)
    return ".".join(parts) if is_name else ""


def is_skipped(name: str) -> bool:
    """Whether a file or folder of this name never holds the project's own code."""
    return name[0] == "." or name in _SKIPPED


def _shown(path: str) -> str:
    return os.path.relpath(path)


def _is_within(path: str, folder: str) -> bool:
    return path == folder or path.startswith(os.path.join(folder, ""))


def _pattern(entry: str, settings: Settings) -> str | None:
    """Return an entry as a glob relative to the settings' folder, or None for a plain path."""
    relative = os.path.relpath(entry, settings.folder)
    return relative if set(relative) & set("*?[") and not os.path.lexists(entry) else None


def _matches(entry: str, settings: Settings) -> list[str]:
    pattern = _pattern(entry, settings)
    if pattern is None:
        try:
            os.stat(entry)
        except OSError as problem:
            raise _unreadable(entry, problem) from None
        return [entry]
    head, deep, _ = entry.partition(f"{os.sep}**")
    if deep and os.path.isdir(head):
        # glob would follow a loop of links as far as the system lets it.
        _check_no_overlap(head, settings)
        return [path for path in _walk(head, settings, ()) if _is_covered(path, entry, settings)]
    import glob

    found = glob.glob(pattern, root_dir=settings.folder, recursive=True)
    return [os.path.normpath(os.path.join(settings.folder, each)) for each in found]


def _is_covered(path: str, entry: str, settings: Settings) -> bool:
    """Whether `path`, or a folder that holds it, is what an entry names."""
    pattern = _pattern(entry, settings)
    if pattern is None:
        return _is_within(path, entry)
    parts = os.path.relpath(path, settings.folder).split(os.sep)
    # As in .gitignore, a pattern with no folder in it matches at any depth.
    return _parts_match(parts, pattern.split(os.sep) if os.sep in pattern else ["**", pattern])


def _parts_match(parts: list[str], pattern: list[str]) -> bool:
    from fnmatch import fnmatchcase

    if not pattern or not parts:
        return not pattern or pattern == ["**"]
    if pattern[0] == "**":
        return _parts_match(parts, pattern[1:]) or _parts_match(parts[1:], pattern)
    return fnmatchcase(parts[0], pattern[0]) and _parts_match(parts[1:], pattern[1:])


def _is_excluded(path: str, settings: Settings) -> bool:
    return any(_is_covered(path, entry, settings) for entry in settings.exclude)


def _check_checked_out(settings: Settings) -> None:
    """Refuse to build without a source that git has, since its tools would be deleted."""
    for path, is_submodule in git.left_out(settings.folder):
        is_source = (is_submodule or path.endswith(".py")) and any(
            _may_hold_source(path, entry, settings, is_submodule) for entry in settings.sources
        )
        if is_source and not _is_excluded(path, settings):
            cause, command = (
                ("an empty submodule", f"submodule update --init {_shown(path)}")
                if is_submodule
                else (
                    "left out by a sparse checkout",
                    f"sparse-checkout add {_shown(os.path.dirname(path))}",
                )
            )
            raise UsageError(
                f"{_shown(path)} is {cause}, so any tools in it would be lost: "
                f"run `git {command}`, or list it under `exclude`"
            )


def _may_hold_source(path: str, entry: str, settings: Settings, is_folder: bool) -> bool:
    """Whether an entry of `sources` could name a path, or something in it, if it were there."""
    pattern = _pattern(entry, settings)
    if pattern is None and not _is_within(path, entry):
        return _is_within(entry, path)
    parts = os.path.relpath(path, settings.folder if pattern else entry).split(os.sep)
    if path != entry and any(map(is_skipped, parts)):
        return False
    steps = pattern.split(os.sep) if pattern else []
    sizes = range(min(len(parts), len(steps)), len(steps) + 1) if is_folder else [len(steps)]
    return any(_parts_match(parts, steps[:size]) for size in sizes)


def _check_no_overlap(source: str, settings: Settings) -> None:
    output = settings.output
    if _is_within(source, output):
        raise UsageError(
            f"the source {_shown(source)} is inside the output folder {_shown(output)}"
        )
    if _is_within(output, source) and not _is_excluded(output, settings):
        raise UsageError(
            f"the output folder {_shown(output)} is inside the source {_shown(source)}: "
            "move it, or list it under `exclude`"
        )


def _unreadable(path: str, problem: OSError) -> UsageError:
    import errno

    causes = {errno.ELOOP: "is a symlink loop", errno.ENOENT: "does not exist"}
    cause = causes.get(problem.errno or 0, f"cannot be read: {problem.strerror}")
    return UsageError(f"the source {_shown(path)} {cause}")


def _walk(folder: str, settings: Settings, above: tuple[str, ...]) -> Iterator[str]:
    real = os.path.realpath(folder)
    if any(_is_within(each, real) for each in above):
        raise UsageError(f"the source {_shown(folder)} is a symlink loop: remove or `exclude` it")
    path = folder
    try:
        with os.scandir(folder) as listing:
            entries = list(listing)
        if above and any(entry.name == "pyvenv.cfg" for entry in entries):
            return
        for entry in entries:
            path = entry.path
            if is_skipped(entry.name) or _is_excluded(path, settings):
                continue
            if entry.is_dir():
                yield from _walk(path, settings, (*above, real))
            elif entry.name.endswith(".py") and (entry.is_file() or not os.path.exists(path)):
                yield path
    except OSError as problem:
        raise _unreadable(path, problem) from None
