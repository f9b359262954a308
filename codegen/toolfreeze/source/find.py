"""Lists the source files that the settings name."""

import fnmatch
import keyword
import os
import re
from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache
from os.path import relpath

from ..settings import Settings, UsageError
from . import git
from .checkout import Checkout, is_environment, is_skipped
from .imports import File


def sources(settings: Settings, checkout: Checkout) -> list[File]:
    """List each source once, by path. A path that is not a module name gets the module ""."""
    if not settings.sources:
        raise UsageError(
            "no sources: name some on the command line, set `sources` under [tool.toolfreeze] in "
            "pyproject.toml, or run `toolfreeze init`"
        )
    _check_checked_out(settings)
    paths: set[str] = set()
    is_excluded = _covering(settings.exclude, settings)
    for entry in settings.sources:
        matches = _matches(entry, settings, checkout)
        if not matches:
            raise UsageError(f"the source {relpath(entry)} matches no file")
        for match in matches:
            _check_no_overlap(match, settings)
            if os.path.isdir(match):
                paths.update(_walk(match, settings, checkout))
            elif match.endswith(".py"):
                paths.add(match)
            elif match == entry:
                raise UsageError(f"the source {relpath(entry)} is not a Python file")
    visible = set(checkout.visible(paths))
    if checkout.tracked is None:
        if named := sorted(paths.intersection(settings.sources) - visible if visible else paths):
            raise UsageError(
                f"git ignores the source {relpath(named[0])}, so it may not go into the output: "
                "add it with `git add --force`"
            )
    elif paths and not visible:
        raise UsageError(
            "git knows none of the sources, and --tracked reads no others: `git add` them"
        )
    kept = (path for path in visible if not is_excluded(path))
    return [File(module_name(path, settings.roots), path) for path in sorted(kept)]


def module_name(path: str, roots: tuple[str, ...]) -> str:
    """Return the name that a file has below the deepest root that holds it, or ""."""
    folder, _, name = path.removesuffix(".py").rpartition(os.sep)
    if (package := _package_prefix(folder, roots)) is None or not _is_name(name):
        return ""
    return package[:-1] if name == "__init__" else package + name


@lru_cache(maxsize=256)
def _package_prefix(folder: str, roots: tuple[str, ...]) -> str | None:
    """Return what the names of a folder's modules start with, or None if they have no names."""
    root = max([each for each in roots if _is_within(folder + os.sep, each)], key=len, default="")
    parts = folder[len(root.rstrip(os.sep)) :].split(os.sep)[1:]
    return "".join(f"{each}." for each in parts) if root and all(map(_is_name, parts)) else None


def _is_name(text: str) -> bool:
    return text.isidentifier() and not keyword.iskeyword(text)


def _is_within(path: str, folder: str) -> bool:
    return path == folder or path.startswith(folder.rstrip(os.sep) + os.sep)


def _pattern(entry: str, settings: Settings) -> str | None:
    """Return an entry as a glob relative to the settings' folder, or None for a plain path."""
    if "*" not in entry and "?" not in entry and "[" not in entry:
        return None
    relative = _relative(entry, settings.folder)
    return relative if set(relative) & set("*?[") and not os.path.lexists(entry) else None


def _relative(path: str, folder: str) -> str:
    # `relpath` is slow, and this is asked of every path.
    return path[len(folder) :].lstrip(os.sep) if _is_within(path, folder) else relpath(path, folder)


def _matches(entry: str, settings: Settings, checkout: Checkout) -> list[str]:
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
        return list(filter(_covering([entry], settings), _walk(head, settings, checkout)))
    import glob

    found = glob.glob(pattern, root_dir=settings.folder, recursive=True)
    return [os.path.normpath(os.path.join(settings.folder, each)) for each in found]


def _covering(entries: Iterable[str], settings: Settings) -> Callable[[str], bool]:
    """Make a test of whether a path, or a folder that holds it, is what an entry names."""
    globs = {entry: _pattern(entry, settings) for entry in entries}
    plain = tuple(each.rstrip(os.sep) + os.sep for each, glob in globs.items() if glob is None)
    # As in .gitignore, a pattern with no folder in it matches at any depth.
    patterns = [
        each.split(os.sep) if os.sep in each else ["**", each] for each in globs.values() if each
    ]
    # Most paths fail on a pattern's last part, which is quick to look for.
    last_parts = re.compile("|".join(fnmatch.translate(each[-1]) for each in patterns))

    def is_covered(path: str) -> bool:
        if (path + os.sep).startswith(plain):
            return True
        parts = _relative(path, settings.folder).split(os.sep) if patterns else []
        return any(map(last_parts.match, parts)) and any(_parts_match(parts, e) for e in patterns)

    return is_covered


def _parts_match(parts: list[str], pattern: list[str]) -> bool:
    if not pattern or not parts:
        return not pattern or pattern == ["**"]
    if pattern[0] == "**":
        return _parts_match(parts, pattern[1:]) or _parts_match(parts[1:], pattern)
    return fnmatch.fnmatchcase(parts[0], pattern[0]) and _parts_match(parts[1:], pattern[1:])


def _check_checked_out(settings: Settings) -> None:
    """Refuse to build without a source that git has, since its tools would be deleted."""
    for path, is_submodule in git.left_out(settings.folder):
        is_source = (is_submodule or path.endswith(".py")) and any(
            _may_hold_source(path, entry, settings, is_submodule) for entry in settings.sources
        )
        if is_source and not _covering(settings.exclude, settings)(path):
            if is_submodule:
                cause, command = "an empty submodule", f"submodule update --init {relpath(path)}"
            else:
                cause = "left out by a sparse checkout"
                command = f"sparse-checkout add {relpath(os.path.dirname(path))}"
            raise UsageError(
                f"{relpath(path)} is {cause}, so any tools in it would be lost: "
                f"run `git {command}`, or list it under `exclude`"
            )


def _may_hold_source(path: str, entry: str, settings: Settings, is_folder: bool) -> bool:
    """Whether an entry of `sources` could name a path, or something in it, if it were there."""
    pattern = _pattern(entry, settings)
    if pattern is None and not _is_within(path, entry):
        return _is_within(entry, path)
    parts = relpath(path, settings.folder if pattern else entry).split(os.sep)
    if path != entry and any(map(is_skipped, parts)):
        return False
    steps = pattern.split(os.sep) if pattern else []
    sizes = range(min(len(parts), len(steps)), len(steps) + 1) if is_folder else [len(steps)]
    return any(_parts_match(parts, steps[:size]) for size in sizes)


def _check_no_overlap(source: str, settings: Settings) -> None:
    output = settings.output
    if _is_within(source, output):
        raise UsageError(
            f"the source {relpath(source)} is inside the output folder {relpath(output)}"
        )
    if _is_within(output, source) and not _covering(settings.exclude, settings)(output):
        raise UsageError(
            f"the output folder {relpath(output)} is inside the source {relpath(source)}: "
            "move it, or list it under `exclude`"
        )


def _unreadable(path: str, problem: OSError) -> UsageError:
    import errno

    causes = {errno.ELOOP: "is a symlink loop", errno.ENOENT: "does not exist"}
    cause = causes.get(problem.errno or 0, f"cannot be read: {problem.strerror}")
    return UsageError(f"the source {relpath(path)} {cause}")


def _walk(top: str, settings: Settings, checkout: Checkout) -> Iterator[str]:
    is_excluded = _covering(settings.exclude, settings)
    # Each folder, with its real path and those of the folders on the way to it.
    waiting: list[tuple[str, tuple[str, ...]]] = [(top, (os.path.realpath(top),))]
    while waiting:
        folder, route = waiting.pop()
        names, folders, modules, links, problem = checkout.listing(folder)
        if problem:
            raise _unreadable(folder, problem)
        if folder != top and is_environment(names, folders):
            continue
        prefix = folder.rstrip(os.sep) + os.sep
        yield from (prefix + name for name in modules)
        for name in folders:
            if settings.exclude and is_excluded(prefix + name):
                continue
            real = os.path.realpath(prefix + name) if name in links else route[-1] + os.sep + name
            if name in links and any(_is_within(each, real) for each in route):
                shown = relpath(prefix + name)
                raise UsageError(f"the source {shown} is a symlink loop: remove or `exclude` it")
            waiting.append((prefix + name, (*route, real)))
