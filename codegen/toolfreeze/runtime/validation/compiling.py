"""Compile a pydantic-core schema that has been rewritten."""

from collections.abc import Callable, Iterator
from threading import Lock
from typing import Any, TypeVar

from pydantic_core import __version__

_Compiled = TypeVar("_Compiled")
_LOCK = Lock()


def compile_rewritten(make: Callable[..., _Compiled], schema: Any) -> _Compiled:
    """Build a SchemaValidator or SchemaSerializer from `schema` alone.

    pydantic-core would otherwise use a class's prebuilt one, whatever the class's node says.
    """
    if not __version__.startswith("2.41."):
        return make(schema, _use_prebuilt=False)
    # The core of pydantic 2.12 has no such argument, but reuses nothing of an incomplete class.
    with _LOCK:
        complete = {cls for cls in _classes(schema) if vars(cls).get("__pydantic_complete__")}
        try:
            for cls in complete:
                cls.__pydantic_complete__ = False
            return make(schema)
        finally:
            for cls in complete:
                cls.__pydantic_complete__ = True


def _classes(node: Any) -> Iterator[Any]:
    if isinstance(node, dict):
        if node.get("type") in ("model", "dataclass") and isinstance(node.get("cls"), type):
            yield node["cls"]
        node = list(node.values())
    for each in node if isinstance(node, list | tuple) else ():
        yield from _classes(each)
