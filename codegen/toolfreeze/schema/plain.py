"""Freezes a pydantic-core schema as JSON, where it is plain data."""

import math
from typing import Any

_KINDS = {
    *("any", "none", "bool", "int", "float", "decimal", "str", "bytes", "uuid", "literal", "json"),
    *("date", "time", "datetime", "timedelta", "list", "set", "frozenset", "tuple", "dict"),
    *("nullable", "union", "default", "typed-dict", "typed-dict-field"),
    *("definitions", "definition-ref"),
}
_NODE_KEYS = ("schema", "choices", "definitions", "items_schema", "keys_schema", "values_schema")
# The keys that hold data, and that the oldest pydantic which we support can read.
_DATA_KEYS = {
    *("type", "strict", "ge", "gt", "le", "lt", "multiple_of", "allow_inf_nan", "max_digits"),
    *("decimal_places", "min_length", "max_length", "pattern", "strip_whitespace", "to_lower"),
    *("to_upper", "coerce_numbers_to_str", "now_op", "tz_constraint", "microseconds_precision"),
    *("version", "expected", "fail_fast", "variadic_item_index", "mode", "default"),
    *("validate_default", "extra_behavior", "total", "required", "validation_alias"),
}
_DEFAULTS = [("extra_behavior", "ignore"), ("microseconds_precision", "truncate")]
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
        if not isinstance(schema, dict) or schema["type"] not in _KINDS:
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
            elif key == "fields":
                made[key] = {name: self.node(field) for name, field in value.items()}
            elif key in _NODE_KEYS:
                made[key] = self.node(value, key == "definitions")
            elif key == "config":
                if value.keys() - {"title", "extra_fields_behavior"}:
                    raise _NotPlain
                if value.get("extra_fields_behavior", "ignore") != "ignore":
                    made.setdefault("extra_behavior", value["extra_fields_behavior"])
            elif key not in _DATA_KEYS:
                raise _NotPlain
            elif (key, value) not in _DEFAULTS:
                made[key] = _data(value)
        return made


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
