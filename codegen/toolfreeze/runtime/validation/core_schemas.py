"""Adjust the pydantic-core schema of a tool's arguments. Each function returns a copy."""

from collections.abc import Collection
from enum import Enum
from typing import Any

from pydantic_core import core_schema

_CHILDREN = ("schema", "items_schema", "values_schema", "choices", "definitions")


def closed(schema: Any) -> Any:
    """Forbid unknown names at the top level only. A config would affect nested classes too."""
    if schema["type"] == "definitions":
        return {**schema, "schema": closed(schema["schema"])}
    return {**schema, "extra_behavior": "forbid"}


def for_a_call(schema: Any, own_defaults: Collection[str]) -> Any:
    """Adapt a schema to a function call. Parameters in `own_defaults` use their own default."""
    if isinstance(schema, list):
        return [for_a_call(each, ()) for each in schema]
    # A class is validated by its own validator, whatever its node says. Tagged unions hold classes.
    if not isinstance(schema, dict) or schema["type"] in ("model", "dataclass", "tagged-union"):
        return schema
    made = schema | {
        key: for_a_call(schema[key], own_defaults) for key in _CHILDREN if key in schema
    }
    if schema["type"] == "typed-dict":
        made["fields"] = {name: for_a_call(each, ()) for name, each in schema["fields"].items()}
        for name in own_defaults:
            made["fields"][name]["schema"] = made["fields"][name]["schema"]["schema"]
    elif schema["type"] == "generator":
        # Pydantic takes any text for an Iterable, and checks its items only as the tool reads them.
        made["type"] = "list"
    elif schema["type"] == "literal" and (members := list(filter(_is_opaque, schema["expected"]))):
        return core_schema.no_info_before_validator_function(
            lambda value: next((each for each in members if each.value == value), value), made
        )
    return made


def _is_opaque(value: object) -> bool:
    """Whether `value` is an enum member that does not equal its own value."""
    return isinstance(value, Enum) and value != value.value
