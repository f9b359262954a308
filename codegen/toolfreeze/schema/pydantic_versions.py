"""Makes pydantic 2.12 and 2.13 write the JSON Schema that 2.14 writes.

Each override does nothing new on 2.14, so one code path serves every version.
"""

from fractions import Fraction
from typing import Any

from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue

BOUNDS = {"ge": "minimum", "gt": "exclusiveMinimum", "le": "maximum", "lt": "exclusiveMaximum"}
_LENGTHS = {"minLength", "maxLength"}
TIMES = {"date": "date", "time": "time", "datetime": "date-time", "timedelta": "duration"}
_FRACTION = {"type": "string", "format": "fraction"}


class VersionNeutralGenerator(GenerateJsonSchema):
    """A schema generator whose output does not depend on the version of pydantic."""

    def generate_inner(self, schema: Any) -> JsonSchemaValue:
        made = super().generate_inner(schema)
        if "lax_schema" in schema and self.mode == "validation" and _is_fraction(schema):
            rest = {key: value for key, value in made.items() if key not in _FRACTION}
            made = {"anyOf": [{"type": "number"}, dict(_FRACTION)], **rest}
        match made:
            case {"anyOf": [{"type": "number"} as number, {"format": "fraction"} as text]}:
                # The bounds of a Fraction belong to its number.
                given = {**number, **made}
                bounds = {
                    key: float(Fraction(given[spelling]))
                    for name, key in BOUNDS.items()
                    for spelling in given.keys() & {name, key}
                }
                rest = {k: v for k, v in made.items() if k not in (*BOUNDS, *BOUNDS.values())}
                number = {k: v for k, v in number.items() if k not in bounds} | bounds
                return rest | {"anyOf": [number, text]}
            case {"type": "array" | "object" as kind} if made.keys() & _LENGTHS:
                # The length of a deque, an OrderedDict or a Counter was given as that of a string.
                unit = "Items" if kind == "array" else "Properties"
                names = {key: key.replace("Length", unit) for key in _LENGTHS}
                return {names.get(key, key): each for key, each in made.items()}
        return made

    def str_schema(self, schema: Any) -> JsonSchemaValue:
        made = super().str_schema(schema)
        if self._config.str_min_length:
            made.setdefault("minLength", self._config.str_min_length)
        if self._config.str_max_length is not None:
            made.setdefault("maxLength", self._config.str_max_length)
        return made

    def temporal_schema(self, schema: Any) -> JsonSchemaValue:
        config, kind = self._config, schema["type"]
        older = config.ser_json_timedelta if kind == "timedelta" else "iso8601"
        written_as = config.config_dict.get("ser_json_temporal", older)
        is_number = self.mode == "serialization" and written_as != "iso8601"
        return {"type": "number"} if is_number else {"type": "string", "format": TIMES[kind]}

    date_schema = time_schema = datetime_schema = timedelta_schema = temporal_schema

    def tagged_union_schema(self, schema: Any) -> JsonSchemaValue:
        spelled = {True: "true", False: "false", None: "null"}
        choices = {
            spelled[tag] if tag is None or isinstance(tag, bool) else tag: choice
            for tag, choice in schema["choices"].items()
        }
        return super().tagged_union_schema(schema | {"choices": choices})

    def field_is_present(self, field: Any) -> bool:
        is_never_written = self.mode == "serialization" and field.get("init_only")
        return super().field_is_present(field) and not is_never_written

    def field_is_required(self, field: Any, total: bool) -> bool:
        may_be_left_out = self.mode == "serialization" and field.get("serialization_exclude_if")
        return super().field_is_required(field, total) and not may_be_left_out

    def _get_alias_name(self, field: Any, name: str) -> str:
        has_alias = "validation_alias" in field
        if has_alias and self.mode == "validation" and not self._config.validate_by_alias:
            return name
        return super()._get_alias_name(field, name)

    def dataclass_schema(self, schema: Any) -> JsonSchemaValue:
        cls = schema["cls"]
        # A dataclass with no config of its own takes that of the model that holds it.
        if not hasattr(cls, "__pydantic_config__"):
            made = self.generate_inner(schema["schema"]).copy()
            extra = schema.get("config", {}).get("extra_fields_behavior")
            self._update_class_schema(made, cls, {"extra": extra} if extra else {})
            return made
        return super().dataclass_schema(schema)

    def _update_class_schema(self, json_schema: JsonSchemaValue, cls: Any, config: Any) -> None:
        # Pydantic 2.12 may pass None for a typed dict.
        config = config or {}
        extra = config.get("json_schema_extra")
        is_marked = "deprecated" in (*json_schema, *(extra if isinstance(extra, dict) else ()))
        super()._update_class_schema(json_schema, cls, config)
        # A subclass of a deprecated class is not deprecated.
        if not is_marked and "__deprecated__" not in vars(cls):
            json_schema.pop("deprecated", None)


def _is_fraction(schema: Any) -> bool:
    """Whether a node is the one that pydantic before 2.14 makes for a Fraction."""
    validator = schema.get("lax_schema", {}).get("function", {}).get("function")
    return getattr(validator, "__name__", "") == "fraction_validator"
