"""Repair the two most common mistakes in a model's arguments, guided by the input schema.

A null for something optional that cannot be null is dropped, so that its default applies. JSON
inside a string is decoded where no string is accepted. Both hold at any depth.
"""

from typing import Any

from pydantic_core import from_json

from ..subschemas import alternatives, item_schema, listed_types, listed_values

Schema = dict[str, Any]
# What a longer string holds is decoded, but not repaired in turn: that would take seconds.
_MAX_TEXT = 200_000
_TYPES: dict[type, str] = {dict: "object", list: "array", str: "string", bool: "boolean"}


def repair(data: dict[str, Any], root: Schema, *, strings: bool) -> dict[str, Any]:
    """Return a repaired copy of `data`. Without `strings`, only nulls are changed."""

    def repaired(value: Any, schemas: list[Any]) -> Any:
        """Repair `value`, which should match one of `schemas`."""
        if not isinstance(value, (dict, list, str) if strings else (dict, list)):
            return value
        members = _members(schemas, root)
        if isinstance(value, str) and not _accepting(members, ""):
            try:
                decoded = from_json(value)
            except (ValueError, TypeError):
                return value
            fitting = _accepting(members, decoded)
            # Pydantic reads numbers and booleans from text itself, wherever it is allowed to.
            if any(listed_values(each) or not isinstance(decoded, int | float) for each in fitting):
                if len(value) > _MAX_TEXT:
                    return decoded
                value = decoded
        if not isinstance(value, dict | list) or not (members := _accepting(members, value)):
            return value
        if isinstance(value, list):
            return [
                repaired(item, [item_schema(member, index) for member in members])
                for index, item in enumerate(value)
            ]
        if len(members) > 1:
            best = max(fits := [_fit(member, value, root) for member in members])
            members = [member for member, fit in zip(members, fits, strict=True) if fit == best]
        kept = {}
        for key, item in value.items():
            below = [
                each.get("properties", {}).get(key, each.get("additionalProperties", True))
                for each in members
            ]
            item = repaired(item, below)
            if item is None and not _accepting(_members(below, root), None):
                optional = (m for m in members if key not in m.get("required", ()))
                if any(key in member.get("properties", ()) for member in optional):
                    continue
            kept[key] = item
        return kept

    return dict(repaired(data, [root]))


def _fit(member: Schema, value: dict[str, Any], root: Schema) -> tuple[int, ...]:
    """Score how well `value` matches this member of a union: by tags, then keys, then types."""
    properties = member.get("properties", {})
    given = {key: alternatives(properties[key], root) for key in properties if key in value}
    filled = [(value[key], members) for key, members in given.items() if value[key] is not None]
    return (
        all(
            any(item in (listed_values(each) or [item]) for each in members)
            for item, members in filled
        ),
        all(key in value for key in member.get("required", ())),
        len(given),
        sum(bool(_accepting(members, item)) for item, members in filled),
        -len(properties),
    )


def _members(schemas: list[Any], root: Schema) -> list[Schema]:
    """The alternatives that `schemas` allow, with references followed and unions flattened."""
    return alternatives({"anyOf": schemas}, root) if schemas else []


def _accepting(members: list[Schema], value: object) -> list[Schema]:
    """The members that take values of the JSON type of `value`."""
    wanted = {name for kind, name in _TYPES.items() if isinstance(value, kind)}
    if value is None:
        wanted = {"null"}
    elif not wanted and isinstance(value, int | float):
        wanted = {"integer", "number"}

    def accepts(member: Schema) -> bool:
        if (values := listed_values(member)) is not None:
            return any(type(each) is type(value) for each in values)
        return not wanted.isdisjoint(listed_types(member) or wanted)

    return [member for member in members if accepts(member)]
