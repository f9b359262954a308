"""Honour what a subclass hides of the fields that it inherits.

Pydantic serializes an instance as the declared class alone. That would show a field that the
subclass excludes or masks, and all of an `Any` field that it narrows, as `Page[User]` does.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from .core_nodes import Schema, can_hide, fields_of, has_own_serializer, is_excluded
from .misfit import MisfitError


def overridden_keys(
    declared: Schema, node_of: Callable[[type], Schema | None], subclass: type
) -> list[tuple[str, str]]:
    """List the key in each class of the fields that `subclass` may serialize more narrowly."""
    own_class = node_of(subclass)
    if not own_class:
        return []
    own_fields = fields_of(own_class)
    rewrites_all = has_own_serializer(own_class) and not has_own_serializer(declared)
    found = []
    for name, field in fields_of(declared).items():
        own = own_fields.get(name, field)
        # Where the declared class hides part of a field itself, it has the last word.
        is_narrowed = (rewrites_all or can_hide(own)) and not can_hide(field)
        if is_narrowed or (is_excluded(own) and not field.get("serialization_exclude")):
            found.append((_key(field, name), _key(own, name)))
    return found


def apply_overrides(data: Any, own: Any, keys: list[tuple[str, str]], value: object) -> Any:
    """Amend `data`, the JSON form of `value` as the declared class, from its `own` JSON form."""
    if not isinstance(data, dict):
        return data
    if not isinstance(own, dict):
        raise MisfitError(value)
    for key, own_key in keys:
        if own_key not in own:
            data.pop(key, None)
        elif key in data:
            data[key] = own[own_key]
    return data


def _key(field: Schema, name: str) -> str:
    return str(field.get("serialization_alias") or name)
