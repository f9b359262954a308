"""Serialize a value by what it is, where no declared type says otherwise."""

from __future__ import annotations

import json
import re
from binascii import b2a_base64
from collections.abc import Callable, Collection, Iterator, Mapping
from enum import Enum
from math import isfinite
from typing import Any

from ..content import is_file, is_image
from ..iterators import drain
from .shapes import BINARY, LISTS, has_fields, is_keyed, items_of, once, rows_of, without_app_data

# What a dataclass's field has in its annotation, default or metadata if it hides anything.
_HIDING = r"exclude(_if)?('?:|\s*=)|Serializer\("

# Raises on anything that is not plain JSON, NaN included. A cycle raises RecursionError.
encode = json.JSONEncoder(
    ensure_ascii=False, check_circular=False, allow_nan=False, separators=(",", ":")
).encode


def jsonable(value: Any, is_declared: Callable[[type], bool] = bool) -> Any:
    """Convert `value` to JSON's own types, each model and dataclass as its nearest declared class.

    Pydantic is not given the whole, because its base64 is the URL-safe kind.
    """
    if isinstance(value, Enum):
        return jsonable(value.value)
    if value is None or isinstance(value, str | int):
        return value
    if isinstance(value, float):
        return value if isfinite(value) else None
    if isinstance(value, BINARY):
        return b2a_base64(value, newline=False).decode()
    if is_image(value) or is_file(value):
        kind = "an Image" if is_image(value) else "a File"
        raise TypeError(f"{kind} must be returned by itself, or as an item of the returned list")
    if has_fields(type(value)):
        cls = next(filter(is_declared, type(value).__mro__), type(value))
        return without_app_data(_jsonable_as(cls, value), type(value))
    if isinstance(value, Mapping):
        return {_key(key): jsonable(each, is_declared) for key, each in value.items()}
    if isinstance(value, LISTS):
        return [jsonable(each, is_declared) for each in value]
    if isinstance(value, Iterator):
        return jsonable(once(drain, value), is_declared)
    if (rows := rows_of(value)) is not None:
        return jsonable(rows, is_declared)
    if type(value).__name__ in ("NAType", "NaTType"):
        return None
    from pydantic_core import to_jsonable_python

    return to_jsonable_python(value, fallback=lambda each: jsonable(_known(each), is_declared))


def to_json(data: Any) -> str:
    """Write JSON data as compact text. Pydantic leaves NaN in its data, which becomes null."""
    try:
        return encode(data)
    except ValueError:
        return encode(jsonable(data))


def _jsonable_as(cls: type, value: Any) -> Any:
    """Serialize an instance of the model or dataclass `cls`, with the fields of `cls` alone."""
    from dataclasses import fields

    from .writer import writer_for

    if writer := writer_for(cls):
        return writer.write(value, jsonable)
    return {field.name: _unread_field(cls, field, value) for field in fields(cls)}


def _unread_field(cls: type, field: Any, value: object) -> Any:
    """Serialize a dataclass's field whose type pydantic cannot read, by the names in that type."""
    if re.search(_HIDING, f"{field.type} {field.default!r} {field.metadata}"):
        raise TypeError(
            f"{cls.__name__} hides part of {field.name}, but pydantic cannot read its types"
        )
    names = re.findall(r"\w+", str(field.type))
    return jsonable(getattr(value, field.name), lambda each: each.__name__ in names)


def _known(value: Any) -> Any:
    """Convert a value whose class pydantic does not know to one that it does."""
    if hasattr(value, "tolist") or hasattr(value, "to_list"):
        return items_of(value)
    if hasattr(value, "collect") and hasattr(type(value), "columns"):
        # Its text is a query plan.
        raise TypeError(f"{type(value).__name__} has no rows yet: return its `collect()`")
    # A class's own `__str__`, as of an id or a URL, is useful. `<Row object at 0x...>` is not.
    if any("__str__" in vars(cls) for cls in type(value).__mro__[:-1]):
        return str(value)
    if isinstance(value, Collection):
        keyed: Any = value
        return dict(keyed) if is_keyed(value) else iter(value)
    raise TypeError(f"{type(value).__name__} has no JSON form")


def _key(key: object) -> str:
    plain = jsonable(key)
    return plain if isinstance(plain, str) else encode(plain)
