"""Freezes a pydantic-core schema as JSON, where it is plain data."""

import math
from typing import Any

from ..runtime.validation.core_schemas import INPUTS

_BOUNDS = "ge gt le lt multiple_of"
_LENGTHS = "min_length max_length"
# The keys that each plain node may have, besides `strict`. All are as old as pydantic 2.11.
_KEYS = {
    kind: frozenset(f"type strict {keys}".split())
    for kind, keys in {
        "any": "",
        "none": "",
        "bool": "",
        "int": _BOUNDS,
        "float": f"{_BOUNDS} allow_inf_nan",
        "decimal": f"{_BOUNDS} allow_inf_nan max_digits decimal_places",
        "str": f"{_LENGTHS} pattern strip_whitespace to_lower to_upper coerce_numbers_to_str",
        "bytes": _LENGTHS,
        "date": "now_op",
        "time": "tz_constraint microseconds_precision",
        "datetime": "now_op tz_constraint microseconds_precision",
        "timedelta": "microseconds_precision",
        "uuid": "version",
        "literal": "expected",
        "list": f"items_schema fail_fast {_LENGTHS}",
        "set": f"items_schema fail_fast {_LENGTHS}",
        "frozenset": f"items_schema fail_fast {_LENGTHS}",
        "tuple": f"items_schema variadic_item_index fail_fast {_LENGTHS}",
        "dict": f"keys_schema values_schema {_LENGTHS}",
        "nullable": "schema",
        "union": "choices mode",
        "default": "schema default validate_default",
        "json": "schema",
        "typed-dict": "fields extra_behavior config total",
        "typed-dict-field": "schema required validation_alias",
        "definitions": "schema definitions",
        "definition-ref": "schema_ref",
    }.items()
}
_UNUSED = {"metadata", "serialization", "serialization_alias", "cls", "cls_name", "computed_fields"}


class _NotPlain(Exception):
    pass


def freeze(core_schema: Any) -> tuple[dict[str, Any], bool] | None:
    """Return the schema as data and whether it has a union of objects, or None if not plain."""
    freezer = _Freezer()
    try:
        return freezer.node(core_schema), freezer.unions > 0 and freezer.objects > 1
    except _NotPlain:
        return None


class _Freezer:
    def __init__(self) -> None:
        self.unions = self.objects = 0
        self._references: dict[str, str] = {}

    def node(self, schema: Any, is_definition: bool = False) -> Any:
        if isinstance(schema, list):
            return [self.node(each, is_definition) for each in schema]
        if not isinstance(schema, dict) or schema["type"] not in _KEYS:
            raise _NotPlain
        self.unions += schema["type"] == "union"
        self.objects += schema["type"] == "typed-dict"
        made = {"type": schema["type"]}
        for key, value in sorted(schema.items()):
            if key in _UNUSED or (key == "ref" and not is_definition):
                continue
            if key in ("ref", "schema_ref"):
                # Pydantic's references hold addresses in memory.
                made[key] = self._references.setdefault(value, str(len(self._references)))
            elif key not in _KEYS[schema["type"]]:
                raise _NotPlain
            elif key == "fields":
                made[key] = {name: self.node(field) for name, field in value.items()}
            elif key in INPUTS:
                made[key] = self.node(value, key == "definitions")
            elif key == "config":
                if value.keys() - {"title", "extra_fields_behavior"}:
                    raise _NotPlain
                if value.get("extra_fields_behavior", "ignore") != "ignore":
                    made.setdefault("extra_behavior", value["extra_fields_behavior"])
            elif (key, value) not in _DEFAULTS:
                made[key] = _data(value)
        return made


_DEFAULTS = [("extra_behavior", "ignore"), ("microseconds_precision", "truncate")]


def _data(value: Any) -> Any:
    """Return `value` if it survives a round trip through JSON. Raises _NotPlain otherwise."""
    if type(value) is list:
        return [_data(item) for item in value]
    if type(value) is dict and all(type(key) is str for key in value):
        return {key: _data(item) for key, item in value.items()}
    is_finite = type(value) is float and math.isfinite(value)
    if is_finite or value is None or type(value) in (str, int, bool):
        return value
    raise _NotPlain
