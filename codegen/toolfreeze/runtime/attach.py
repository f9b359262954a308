"""Match the functions that an app attaches to the tools that were frozen from them."""

from __future__ import annotations

from .errors import ToolNotFoundError
from .marker import MARK
from .support import function_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator

    from .part import Part

_MAX_WRAPPERS = 100


def attach(parts: Iterable[Part], handed: Iterable[object]) -> list[Part]:
    """Return copies of `parts`, each holding the given functions that it has tools for."""
    attached = list(parts)
    for each in handed:
        function = function_of(each)
        sources = list(_sources(function))
        declared = getattr(each, "name", None) or getattr(function, MARK, {}).get("name")
        matched = False
        for index, part in enumerate(attached):
            if names := _names(part, sources, declared):
                functions = {**part.functions, **dict.fromkeys(names, function)}
                attached[index] = part.changed(functions=functions)
                matched = True
        if not matched:
            raise ToolNotFoundError(
                f"no tool was frozen from {sources[-1] if sources else repr(each)}: check that it "
                "is marked, that its decorators use functools.wraps, and run `toolfreeze generate`"
            )
    return attached


def _sources(function: object) -> Iterator[str]:
    """The `module:qualname` of `function`, then of each function that it wraps."""
    for _ in range(_MAX_WRAPPERS):
        if qualname := getattr(function, "__qualname__", None):
            yield f"{function.__module__}:{qualname}"
        # An app may rename a closure, but its code keeps the name that it has in the source.
        if code := getattr(function, "__code__", None):
            module = getattr(function, "__globals__", {}).get("__name__")
            yield f"{module}:{code.co_qualname}"
        function = getattr(function, "__wrapped__", None) or getattr(function, "func", None)
        if function is None:
            return


def _names(part: Part, sources: list[str], declared: object) -> list[str]:
    if not (part.fixed and part.sources):
        index: dict[str, list[str]] = {}
        for name in part.table.names():
            source = part.table.record(name).get("source") or ""
            index.setdefault(_key(source), []).append(name)
            # A script does not know the module name that it was frozen under.
            index.setdefault(_key(f"__main__:{source.partition(':')[2]}"), []).append(name)
        part.sources.update(index)
    for source in sources:
        if names := part.sources.get(_key(source)):
            # Functions that share a qualname are told apart by the names that they declare.
            return [name for name in names if name == declared] or names
    return []


def _key(source: str) -> str:
    return source.replace(".<locals>", "")
