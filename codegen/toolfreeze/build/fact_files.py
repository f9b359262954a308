"""Reads and writes the folder of recorded facts."""

import os
from collections.abc import Iterable

from ..model import atomic_io, facts
from ..model.facts import Fact
from ..settings import Settings, UsageError
from ..source.checkout import Checkout


def folder_of(settings: Settings) -> str:
    return os.path.join(settings.folder, facts.FOLDER)


def load(settings: Settings, checkout: Checkout) -> dict[str, tuple[Fact, ...]]:
    """Read the facts for a build, by module."""
    found = read(settings, checkout.tracked)
    for module, facts_of_module in found.items():
        # Nothing else would show that a module's tools had gone, as they do when it is renamed.
        has_tools = any(each.is_undeclared_tool for each in facts_of_module)
        if has_tools and not checkout.visible(checkout.paths(module)):
            raise UsageError(
                f"{facts.FOLDER} has tools of the module {module}, which is gone: "
                "run `toolfreeze record`"
            )
    return found


def read(settings: Settings, tracked: frozenset[str] | None = None) -> dict[str, tuple[Fact, ...]]:
    """Read every file of facts, by module. With `tracked`, git must know each."""
    found = {}
    for module, path in _paths(settings).items():
        shown = os.path.relpath(path)
        if tracked is not None and path not in tracked:
            raise UsageError(f"git does not know {shown}: run `git add {shown}`")
        try:
            found[module] = facts.parse(module, atomic_io.read(path) or b"")
        except (OSError, ValueError, RecursionError) as problem:
            raise UsageError(
                f"{shown} cannot be read ({problem}): run `toolfreeze record`"
            ) from None
    return found


def by_module(found: Iterable[Fact]) -> dict[str, tuple[Fact, ...]]:
    grouped: dict[str, list[Fact]] = {}
    for fact in found:
        grouped.setdefault(fact.module, []).append(fact)
    return {module: tuple(each) for module, each in grouped.items()}


def write(settings: Settings, found: Iterable[Fact]) -> None:
    """Make the folder hold exactly these facts."""
    grouped = by_module(found)
    try:
        for module, path in _paths(settings).items():
            if module not in grouped:
                atomic_io.discard(path)
        for module, each in grouped.items():
            path, data = os.path.join(folder_of(settings), f"{module}.json"), facts.dump(each)
            if atomic_io.read(path) != data:
                atomic_io.replace(path, data)
    except OSError as problem:
        raise UsageError(f"{facts.FOLDER} cannot be written: {problem.strerror}") from None


def _paths(settings: Settings) -> dict[str, str]:
    folder = folder_of(settings)
    names = sorted(os.listdir(folder)) if os.path.isdir(folder) else ()
    return {
        name.removesuffix(".json"): os.path.join(folder, name)
        for name in names
        if name.endswith(".json") and not name.startswith(".")
    }
