"""Serialize a value that does not fit its declared type, where no hidden field can be in it.

Annotations are often loose: `-> User` gives a list of users, `[]`, or a dict that reports an error.
"""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING, Any

from ..subschemas import alternatives, item_schema
from .serialize import jsonable
from .shapes import LISTS, MisfitError, is_json_text, is_scalar, rewritten

if TYPE_CHECKING:
    from .type_schema import TypeSchema

_STATUS_KEYS = {"error", "errors", "message", "detail", "code", "status", "success", "ok"}
_PAYLOAD_KEYS = {"result", "data", "value", "output", "content"}


def write_loosely(value: Any, declared: TypeSchema) -> Any:
    """Return the JSON form of `value`. Raises MisfitError if part of it may be meant as hidden."""
    # Of two declared classes, the base has the fewer fields.
    if bases := [cls for cls in type(value).__mro__ if cls in declared.classes]:
        # A generic dataclass does not know the types that it was declared with.
        is_generic = bool(getattr(bases[-1], "__parameters__", ()))
        if not (declared.masks or is_generic):
            return jsonable(value, bases[-1:].__contains__)
    elif isinstance(value, LISTS):
        if _may_be_row(value, declared):
            raise MisfitError(value)
        return [write_loosely(each, declared) for each in value]
    elif isinstance(value, Mapping):
        # With a field of the declared class, it may stand for that class.
        shared = declared.field_names & value.keys()
        if not (declared.masks or declared.excludes):
            shared -= _STATUS_KEYS
        if not shared and (status := _status_of(value)) is not None:
            return status
        is_shown = value.keys() <= declared.field_names and not declared.excludes
        if is_shown or _holds_declared(value, declared):
            return jsonable({key: write_loosely(each, declared) for key, each in value.items()})
    elif is_json_text(value):
        return rewritten(value, partial(write_loosely, declared=declared), declared.masks)
    elif isinstance(value, bytes) and is_json_text(value.decode(errors="replace")):
        raise MisfitError(value)
    elif value is None or (is_scalar(value) and not declared.masks):
        return jsonable(value)
    raise MisfitError(value)


def _may_be_row(value: Any, declared: TypeSchema) -> bool:
    """Whether scalars in place of a class may be a row of a database or a CSV file."""
    if any(isinstance(each, tuple(declared.classes)) for each in value):
        return False
    if not declared.field_names:
        return isinstance(value, tuple)
    return any(map(is_scalar, value)) and (isinstance(value, tuple) or len(value) > 1)


def _status_of(value: Mapping[Any, Any]) -> Any:
    """Return the JSON form of a flat dict that reports an error or a status, or else None.

    Only the keys of such a report are kept, since it may be a row that has an `error` column.
    """
    is_report = value.keys() <= _STATUS_KEYS or value.get("error")
    if not (is_report and all(map(is_scalar, _items(value)))):
        return None
    return jsonable({key: each for key, each in value.items() if key in _STATUS_KEYS})


def envelope_of(value: object) -> dict[str, Any] | None:
    """Return the payload and status of a dict that a decorator may have put around a result.

    Its other keys are dropped, since it may be a row that has such a column.
    """
    if type(value) is not dict or _PAYLOAD_KEYS.isdisjoint(value):
        return None
    return {key: each for key, each in value.items() if key in _PAYLOAD_KEYS | _STATUS_KEYS}


def _holds_declared(value: Mapping[Any, Any], declared: TypeSchema) -> bool:
    """Whether a dict wraps instances of the declared classes, and does not stand for one."""
    is_held = (isinstance(each, tuple(declared.classes)) for each in _items(value))
    return declared.field_names.isdisjoint(value) and any(is_held)


def _items(value: Mapping[Any, Any]) -> list[Any]:
    return [x for each in value.values() for x in (each if isinstance(each, LISTS) else [each])]


def prune(data: Any, schema: object, root: dict[str, Any]) -> Any:
    """Drop the fields that an output schema leaves out. Raises MisfitError for another shape."""
    if not isinstance(data, dict | list):
        return data
    fitting = []
    for branch in alternatives(schema, root):
        with suppress(MisfitError):
            fitting.append(_prune_branch(data, branch, root))
    if not fitting:
        raise MisfitError(data)
    return max(fitting, key=len)


def _prune_branch(data: Any, schema: dict[str, Any], root: dict[str, Any]) -> Any:
    kind = "array" if isinstance(data, list) else "object"
    if schema.get("type", kind) != kind:
        raise MisfitError(data)
    if isinstance(data, list):
        return [prune(each, item_schema(schema, n), root) for n, each in enumerate(data)]
    fields = schema.get("properties", {})
    others = schema.get("additionalProperties", "properties" not in schema)
    kept = [key for key in data if key in fields or others is not False]
    if len(kept) < len(data) and not data.keys() >= set(schema.get("required", ())):
        raise MisfitError(data)
    return {key: prune(data[key], fields.get(key, others), root) for key in kept}
