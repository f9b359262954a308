"""Tell scalars, containers and records apart, without importing the libraries that make them."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from enum import Enum
from functools import lru_cache
from json import dumps, loads

from .signals import class_key

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

LISTS = (list, tuple, set, frozenset, deque)
BINARY = (bytes, bytearray, memoryview)
_SCALARS = (str, int, float, bytes, Enum, type(None))
JSON_SCALARS: frozenset[type] = frozenset({str, int, float, bool, type(None)})
_SCALAR_MODULES = ("datetime", "decimal", "pathlib", "uuid")
# The key of the app's own data in a framework's result object, for one inside another value.
_APP_ONLY = {
    ("fastmcp", "ToolResult"): "meta",
    ("langchain_core", "ToolMessage"): "artifact",
    ("mcp", "CallToolResult"): "_meta",
    ("mcp_types", "CallToolResult"): "_meta",
    ("langgraph", "Command"): "update",
    ("pydantic_ai", "ToolReturn"): "metadata",
}


class MisfitError(TypeError):
    """A value does not fit a declared type. The message holds nothing of the value."""

    def __init__(self, value: object) -> None:
        super().__init__(f"the {type(value).__name__} does not fit its declared type")


@lru_cache(maxsize=1024)
def app_only_key(cls: type) -> str | None:
    """Return the key under which a framework's result object keeps the app's own data."""
    return next((_APP_ONLY[key] for key in map(class_key, cls.__mro__) if key in _APP_ONLY), None)


def without_app_data(data: Any, cls: type) -> Any:
    if isinstance(data, dict) and (key := app_only_key(cls)):
        data.pop(key, None)
    return data


def is_scalar_class(cls: object) -> bool:
    return isinstance(cls, type) and (
        issubclass(cls, _SCALARS) or cls.__module__.partition(".")[0] in _SCALAR_MODULES
    )


def is_v1_model(cls: object) -> bool:
    return isinstance(cls, type) and hasattr(cls, "__exclude_fields__")


def has_fields(cls: type) -> bool:
    """Whether `cls` is a pydantic model or a dataclass."""
    marks = ("__pydantic_serializer__", "__dataclass_fields__")
    return any(hasattr(cls, mark) for mark in marks) or is_v1_model(cls)


def check_shape(values: list[Any], containers: Collection[type] | None) -> None:
    """Raise MisfitError for a record among `values`, whose type has only scalars and `containers`.

    A type with other things has None for `containers`. No value may hold itself.
    """
    while containers is not None and not JSON_SCALARS.issuperset(map(type, values)):
        below: list[Any] = []
        for each in values:
            if type(each) is list:
                below += each
                continue
            is_dict = isinstance(each, Mapping) or hasattr(each, "columns")
            # A database's row is a tuple, or is like one and has named fields.
            is_row = hasattr(each, "_fields") or (type(each) is tuple and list not in containers)
            if has_fields(type(each)) or is_row or (is_dict and dict not in containers):
                raise MisfitError(each)
            if isinstance(each, (Mapping, *LISTS)):
                below += each.values() if isinstance(each, Mapping) else each
        values = below


def is_json_text(value: object) -> bool:
    """Whether a value is an object or a list that is already written, as by `model_dump_json`."""
    with suppress(ValueError):
        return type(value) is str and value.startswith(("{", "[")) and loads(value) is not None
    return False


def rewritten(text: str, write: Callable[[Any], Any], masks: bool) -> str:
    """Return JSON text without what `write` would hide of its data."""
    shown = write(data := loads(text))
    if not masks:
        return text if shown == data else dumps(shown, ensure_ascii=False, separators=(",", ":"))
    # The type's serializers have run once already, so only the keys can be compared.
    if _keys(data) <= _keys(shown):
        return text
    raise MisfitError(text)


def _keys(data: Any) -> set[str]:
    """Collect the keys of JSON data, at any depth."""
    if isinstance(data, dict):
        return {*data, *_keys(list(data.values()))}
    return {key for each in data for key in _keys(each)} if isinstance(data, list) else set()
