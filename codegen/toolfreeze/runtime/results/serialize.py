"""Serialize a tool's value as the text that a model reads."""

from __future__ import annotations

import json
from binascii import b2a_base64
from collections import deque
from collections.abc import Collection, Iterator, Mapping
from enum import Enum
from math import isfinite

from ..content import is_file, is_image
from ..iterators import drain

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from ..content import File, Image

_LISTS = (list, tuple, set, frozenset, deque)
_BINARY = (bytes, bytearray, memoryview)


def render(value: object) -> tuple[str, tuple[Image, ...], tuple[File, ...]]:
    """Return the text of `value` and its images. Raises if it cannot be serialized."""
    if isinstance(value, str):
        # `str` of a string enum's member would be its name.
        return str.__str__(value), (), ()
    try:
        return _encode(value), (), ()
    except (TypeError, ValueError):
        pass
    items = value if isinstance(value, list | tuple) else [value]
    images, files = tuple(filter(is_image, items)), tuple(filter(is_file, items))
    if images or files:
        rest = (each for each in items if not (is_image(each) or is_file(each)))
        return "\n".join(render(each)[0] for each in rest), images, files
    return _encode(jsonable(value)), (), ()


# Raises on anything that is not plain JSON, NaN included. A cycle raises RecursionError.
_encode = json.JSONEncoder(
    ensure_ascii=False, check_circular=False, allow_nan=False, separators=(",", ":")
).encode


def jsonable(value: Any) -> Any:
    """Convert `value` to JSON's own types.

    Pydantic writes the leaves. It is not given the whole, because its base64 is the URL-safe kind,
    and a model's own settings would decide how bytes and NaN come out.
    """
    if isinstance(value, Enum):
        return jsonable(value.value)
    if value is None or isinstance(value, str | int):
        return value
    if isinstance(value, float):
        return value if isfinite(value) else None
    if isinstance(value, _BINARY):
        return b2a_base64(value, newline=False).decode()
    if is_image(value):
        raise TypeError("an Image must be returned by itself, or as an item of the returned list")
    if hasattr(type(value), "__pydantic_serializer__"):
        return _model(value)
    if hasattr(type(value), "__dataclass_fields__"):
        from dataclasses import fields

        return {field.name: jsonable(getattr(value, field.name)) for field in fields(value)}
    if isinstance(value, Mapping):
        return {_key(key): jsonable(each) for key, each in value.items()}
    if isinstance(value, _LISTS):
        return [jsonable(each) for each in value]
    if isinstance(value, Iterator):
        return jsonable(drain(value))
    from pydantic_core import to_jsonable_python

    return to_jsonable_python(value, fallback=_unknown)


def truncate(text: str, length: int) -> str:
    """Cut `text` to `length` characters, and add a marker if it was longer."""
    if len(text) <= length:
        return text
    return f"{text[:length]}\n[truncated: {length} of {len(text)} characters shown]"


def _unknown(value: Any) -> Any:
    if hasattr(value, "tolist"):
        return jsonable(value.tolist())
    # A class's own `__str__`, as of an id or a URL, is useful. `<Row object at 0x...>` is not.
    if any("__str__" in vars(cls) for cls in type(value).__mro__[:-1]):
        return str(value)
    if isinstance(value, Collection):
        return jsonable(iter(value))
    raise TypeError(f"{type(value).__name__} has no JSON form")


def _key(key: object) -> str:
    plain = jsonable(key)
    return plain if isinstance(plain, str) else _encode(plain)


def _model(model: Any) -> Any:
    """Serialize a model with its own serializers, except for fields that hold bytes."""
    dump = model.__pydantic_serializer__.to_python
    try:
        fields = dump(model, by_alias=False, warnings=False)
    except TypeError:
        # A set of models has a JSON form, but no Python one.
        fields = None
    if not _holds_bytes(fields):
        return jsonable(dump(model, mode="json", by_alias=True))
    if getattr(model, "__pydantic_root_model__", False):
        return jsonable(model.root)
    if not (isinstance(fields, dict) and all(hasattr(model, name) for name in fields)):
        return jsonable(fields)
    binary = {name for name, each in fields.items() if _holds_bytes(each)}
    rest = dump(model, mode="json", by_alias=True, exclude=binary)
    return {
        alias: jsonable(getattr(model, name) if name in binary else rest[alias])
        for name, alias in zip(fields, dump(model, by_alias=True), strict=True)
    }


def _holds_bytes(value: object) -> bool:
    if isinstance(value, dict):
        value = [*value, *value.values()]
    if isinstance(value, _LISTS):
        return any(map(_holds_bytes, value))
    return isinstance(value, _BINARY)
