"""Honour what a model's subclass hides of the fields that it inherits.

Pydantic serializes an instance as the declared class alone. That would show a field that the
subclass excludes or masks, and all of an `Any` field that it narrows, as `Page[User]` does.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import lru_cache
from typing import Any

from .hints import can_hide


def apply_overrides(data: Any, declared: Any, value: Any, by_value: Callable[[Any], Any]) -> Any:
    """Amend `data`, the JSON form of `value` as a `declared`, with its own class's fields."""
    overrides = _overrides(declared, value.__class__)
    if not overrides:
        return data
    own = by_value(value)
    if declared.__pydantic_root_model__:
        return own
    if isinstance(data, dict) and isinstance(own, dict):
        for key, own_key in overrides:
            if own_key not in own:
                data.pop(key, None)
            elif key in data:
                data[key] = own[own_key]
    return data


@lru_cache(maxsize=1024)
def _overrides(declared: Any, subclass: Any) -> list[tuple[str, str]]:
    """List the key in each class of the fields that `subclass` may serialize more narrowly."""
    masked = _with_serializers(declared)
    newly_masked = _with_serializers(subclass) - masked
    found = []
    for name, field in declared.__pydantic_fields__.items():
        own = subclass.__pydantic_fields__.get(name, field)
        hint, own_hint = field.rebuild_annotation(), own.rebuild_annotation()
        # Where the declared class hides part of a field itself, it has the last word.
        is_open = not (can_hide(hint) or masked & {name, "*"})
        is_narrowed = newly_masked & {name, "*"} or (own_hint != hint and can_hide(own_hint))
        if (own.exclude and not field.exclude) or (is_open and is_narrowed):
            found.append((field.serialization_alias or name, own.serialization_alias or name))
    return found


def _with_serializers(model: Any) -> set[str]:
    serializers = model.__pydantic_decorators__.field_serializers.values()
    return {name for each in serializers for name in each.info.fields}
