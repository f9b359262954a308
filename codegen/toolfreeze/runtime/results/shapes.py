"""Tell scalars, containers, tables and records apart, without importing their libraries."""

from __future__ import annotations

import json
from collections import deque
from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from contextvars import ContextVar
from enum import Enum
from functools import lru_cache
from typing import Any

from .signals import class_key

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
# While a writer runs: a value and what a function made of it, by the value's id and the function.
MADE: ContextVar[dict[tuple[int, object], tuple[object, Any]] | None] = ContextVar(
    "made", default=None
)


class MisfitError(TypeError):
    """A value does not fit a declared type. The message holds nothing of the value."""

    def __init__(self, value: object) -> None:
        super().__init__(f"the {type(value).__name__} does not fit its declared type")


def once(function: Callable[[Any], Any], value: object) -> Any:
    """Apply `function` only once in all the passes of a writer, and of the writers inside it.

    An iterator cannot be read again, and writing a part twice would double the work at each level.
    """
    if (made := MADE.get()) is None:
        return function(value)
    if (key := (id(value), function)) not in made:
        made[key] = value, function(value)
    return made[key][1]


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


def is_scalar(value: object) -> bool:
    return is_scalar_class(type(value))


def is_v1_model(cls: object) -> bool:
    return isinstance(cls, type) and hasattr(cls, "__exclude_fields__")


def has_fields(cls: type) -> bool:
    """Whether `cls` is a pydantic model or a dataclass."""
    marks = ("__pydantic_serializer__", "__dataclass_fields__")
    return any(hasattr(cls, mark) for mark in marks) or is_v1_model(cls)


def is_keyed(value: object) -> bool:
    """Whether `dict` can read `value`, as it can a mapping or an `sqlite3.Row`."""
    return hasattr(type(value), "keys") and hasattr(type(value), "__getitem__")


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
    if type(value) is str and value.lstrip().startswith(("{", "[")):
        with suppress(ValueError):
            json.loads(value)
            return True
    return False


def rewritten(text: str, write: Callable[[Any], Any], masks: bool) -> str:
    """Return JSON text without what `write` would hide of its data."""
    from pydantic_core import to_json

    shown = write(data := json.loads(text))
    if not masks:
        return text if shown == data else to_json(shown, inf_nan_mode="null").decode()
    # The type's serializers have run once already, so only the keys can be compared.
    if _paths(data) <= _paths(shown):
        return text
    raise MisfitError(text)


def _paths(data: Any) -> set[tuple[str, ...]]:
    """Collect the keys of JSON data, each after the keys that lead to it."""
    if isinstance(data, dict):
        return {(key, *below) for key, each in data.items() for below in ((), *_paths(each))}
    return {path for each in data for path in _paths(each)} if isinstance(data, list) else set()


def rows_of(table: Any) -> list[Any] | None:
    """Return the rows of a pandas, Polars or Arrow table as dicts, or None for anything else."""
    kind = type(table)
    if hasattr(kind, "to_dicts"):
        return list(table.to_dicts())
    if hasattr(kind, "to_pylist"):
        return list(table.to_pylist())
    if not (hasattr(kind, "to_dict") and hasattr(table, "columns")):
        return None
    if len(set(table.columns)) < len(table.columns):
        raise TypeError(f"the {kind.__name__} has two columns of one name")
    if _has_labels(table):
        table = table.reset_index()
    if not hasattr(table, "dtypes"):
        return list(table.to_dict(orient="records"))
    # A column at a time is several times faster than pandas' own `to_dict`.
    rows: list[dict[Any, Any]] = [{} for _ in range(len(table))]
    for name, column in table.items():
        for row, cell in zip(rows, _cells(column), strict=True):
            row[name] = cell
    return rows


def _cells(column: Any) -> Any:
    """Return a pandas column's values in Python's types, with None for those that are missing."""
    if hasattr(column.array, "to_pydatetime"):
        cells = column.array.to_pydatetime()
    else:
        cells = column.to_numpy(object, copy=True)
    cells[column.isna().to_numpy()] = None
    return cells.tolist()


def items_of(array: Any) -> Any:
    """Return the content of a NumPy value or of a pandas or Polars series, in Python's types."""
    if _has_labels(array):
        return array.to_dict() if array.index.is_unique else rows_of(array.to_frame())
    if type(array).__module__ == "numpy" and array.dtype.name == "datetime64[ns]":
        # `tolist` would give counts of nanoseconds, which a datetime cannot hold.
        array = array.astype("datetime64[us]")
    return array.tolist() if hasattr(array, "tolist") else array.to_list()


def _has_labels(table: Any) -> bool:
    """Whether a pandas object's index is data, as after `groupby`, and not just row numbers."""
    index: Any = getattr(table, "index", None)
    if not hasattr(index, "names"):
        return False
    if any(name is not None for name in index.names):
        return not set(index.names) <= set(getattr(table, "columns", ()))
    return len(index) > 0 and index.dtype.kind not in "iu"
