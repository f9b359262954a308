"""Serialize a value that does not fit its declared type, where no hidden field can be in it.

Annotations are often loose: `-> User` gives a list of users, `[]`, or a dict that reports an error.
"""

from __future__ import annotations

from collections.abc import Mapping
from enum import Enum
from typing import TYPE_CHECKING, Any

from .misfit import MisfitError
from .serialize import LISTS, jsonable, jsonable_as

if TYPE_CHECKING:
    from .rewrite import TypeSchema

_STATUS_KEYS = {"error", "errors", "message", "detail", "code", "status", "success", "ok"}
_SCALARS = (str, int, float, Enum, type(None))
_SCALAR_MODULES = ("datetime", "decimal", "uuid")


def write_loosely(value: Any, declared: TypeSchema) -> Any:
    """Return the JSON form of `value`. Raises MisfitError if part of it may be meant as hidden."""
    # Of two declared classes, the base has the fewer fields.
    if bases := [cls for cls in type(value).__mro__ if cls in declared.classes]:
        # A generic dataclass does not know the types that it was declared with.
        is_generic = bool(getattr(bases[-1], "__parameters__", ()))
        if not (declared.masks or is_generic):
            return jsonable_as(bases[-1], value)
    elif isinstance(value, LISTS):
        return [write_loosely(each, declared) for each in value]
    elif isinstance(value, Mapping):
        if _is_status(value, declared):
            return jsonable(value)
        if _has_only_shown_fields(value, declared) or _holds_declared(value, declared):
            return jsonable({key: write_loosely(each, declared) for key, each in value.items()})
    elif value is None or (_is_scalar(value) and not declared.masks):
        return jsonable(value)
    raise MisfitError(value)


def _is_scalar(value: object) -> bool:
    return isinstance(value, _SCALARS) or type(value).__module__ in _SCALAR_MODULES


def _is_status(value: Mapping[Any, Any], declared: TypeSchema) -> bool:
    """Whether a dict reports an error or a status, in scalars and lists of them."""
    for each in value.values():
        if not all(map(_is_scalar, each if isinstance(each, LISTS) else [each])):
            return False
    if (declared.masks or declared.excludes) and not declared.field_names.isdisjoint(value):
        return False
    return value.keys() <= _STATUS_KEYS or bool(value.get("error"))


def _has_only_shown_fields(value: Mapping[Any, Any], declared: TypeSchema) -> bool:
    return value.keys() <= declared.field_names and not declared.excludes


def _holds_declared(value: Mapping[Any, Any], declared: TypeSchema) -> bool:
    """Whether a dict wraps instances of the declared classes, and does not stand for one."""
    classes = tuple(declared.classes)
    return declared.field_names.isdisjoint(value) and any(
        isinstance(item, classes)
        for each in value.values()
        for item in (each if isinstance(each, LISTS) else [each])
    )
