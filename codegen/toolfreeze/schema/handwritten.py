"""Reads a tool definition that was written by hand, and fits a function's parameters to it."""

import math
from collections.abc import Mapping
from dataclasses import replace
from typing import Annotated, Any, Literal, NamedTuple, Union

from pydantic import Field, with_config
from pydantic_core import SchemaError, SchemaValidator

from ..model.spec import Absent, Parameter
from ..runtime.options import checked
from ..runtime.providers.mcp import HINTS, is_app_only
from ..runtime.subschemas import listed_types, listed_values, target, union_members
from ..runtime.type_hints import typed_dict

Schema = Mapping[str, Any]

# What holds the input schema, for OpenAI and Gemini, Anthropic, and MCP and Bedrock.
SCHEMA_KEYS = ("parameters", "parameters_json_schema", "input_schema", "inputSchema")
# What holds the definition itself, for OpenAI's Chat Completions and for Bedrock.
WRAPPER_KEYS = ("function", "toolSpec")
_ANTHROPIC_KEYS = ("allowed_callers", "cache_control", "defer_loading", "eager_input_streaming")
# What else the model is sent. A definition may also hold its function, or anything of the app's.
SENT_KEYS = (
    *("name", "title", "description", "strict", "annotations", "meta", "_meta", "input_examples"),
    *("outputSchema", "output_schema", *_ANTHROPIC_KEYS),
)

_SCALARS = {"string": str, "boolean": bool, "null": None}
# Each bound's name in pydantic, and how it is rounded for an integer.
_BOUNDS = {
    "minimum": ("ge", math.ceil),
    "maximum": ("le", math.floor),
    "exclusiveMinimum": ("gt", math.floor),
    "exclusiveMaximum": ("lt", math.ceil),
}
_LENGTHS = {"string": "Length", "array": "Items", "object": "Properties"}
_NEVER_ENFORCED = (
    *("allOf", "contains", "dependencies", "dependentRequired", "dependentSchemas", "if", "not"),
    *("patternProperties", "prefixItems", "propertyNames", "uniqueItems"),
)
_LITERAL: Any = Literal
_UNION: Any = Union


class ToolDefinition(NamedTuple):
    """What a hand-written definition tells a model."""

    name: str
    description: str
    schema: Schema
    options: Mapping[str, Any] = {}
    output_schema: Schema | None = None


def unwrapped(data: object) -> dict[str, Any] | None:
    """Return the entries of a dict that has the keys of a definition, with its `schema`."""
    if not isinstance(data, dict):
        return None
    inner = next((data[key] for key in WRAPPER_KEYS if isinstance(data.get(key), dict)), data)
    key = next((each for each in SCHEMA_KEYS if each in inner), None)
    # Much else has a name and parameters. OpenAI lets a tool that takes none leave them out.
    is_described = "description" in inner and (key or inner is not data)
    if "name" in inner and (is_described or key in SCHEMA_KEYS[1:] or (key and inner is not data)):
        return {**data, **inner, "schema": inner.get(key)}
    return None


def definition_of(entries: Mapping[str, Any]) -> ToolDefinition | None:
    """Read the JSON that `unwrapped` gives. Return None if it turns out to be something else."""
    name, description = entries["name"], entries.get("description") or ""
    schema: Any = {} if entries["schema"] is None else entries["schema"]
    has_texts = name and isinstance(name, str) and isinstance(description, str)
    if not (has_texts and isinstance(schema, dict)):
        return None
    schema = dict(schema.get("json", schema))
    # The root of a recursive model is a reference.
    schema |= target(schema, schema.pop("$ref", None)) or {}
    is_object = str(schema.get("type")).lower() == "object" or "properties" in schema
    if schema and not (is_object and isinstance(schema.get("properties", {}), dict)):
        return None
    schema = {"properties": {}, **schema, "type": "object"}
    output = entries.get("outputSchema") or entries.get("output_schema")
    try:
        return ToolDefinition(name, description, schema, _options(entries), output)
    except (ValueError, AttributeError):
        return None


def _options(entries: Mapping[str, Any]) -> dict[str, Any]:
    """Raises an error for a value of the wrong type, which no provider would take."""
    hints = entries.get("annotations") or {}
    meta = entries.get("_meta") or entries.get("meta")
    by_provider = {
        "anthropic": {key: entries[key] for key in _ANTHROPIC_KEYS if key in entries},
        "mcp": {"_meta": meta} if meta else {},
    }
    options = {
        **{name: hints.get(key, hints.get(f"{name}_hint")) for name, key in HINTS.items()},
        "title": entries.get("title") or hints.get("title"),
        "strict": entries.get("strict") or False,
        "examples": entries.get("input_examples"),
        "app_only": is_app_only(meta) or None,
        "provider_options": {name: each for name, each in by_provider.items() if each} or None,
    }
    return {name: checked(name, value) for name, value in options.items() if value is not None}


def fit(
    schema: Schema, parameters: Mapping[str, Parameter], takes_any_keyword: bool
) -> tuple[Parameter, ...]:
    """Match each of the schema's properties to a parameter. Raises ValueError on a mismatch.

    A parameter with no hint is validated by its property's schema.
    """
    properties, required = schema.get("properties", {}), schema.get("required") or ()
    if not (isinstance(properties, Mapping) and isinstance(required, list | tuple)):
        raise ValueError("the schema's `properties` or `required` is malformed")
    extra = () if takes_any_keyword else (each for each in properties if each not in parameters)
    needed = (name for name, each in parameters.items() if each.default is Absent.NONE)
    missing = (each for each in needed if each not in properties)
    problems = [f"the schema has {name}, which the function does not take" for name in extra]
    problems += (f"the schema leaves out {name}, which the function needs" for name in missing)
    if problems:
        raise ValueError("; ".join(problems))
    fitted, hints = [], _Hints(schema)
    for name, described in properties.items():
        parameter = parameters.get(name, Parameter(name, Any, Absent.UNKNOWN))
        if parameter.annotation is Any:
            parameter = replace(parameter, annotation=hints.of(described))
        fitted.append(replace(parameter, default=Absent.NONE) if name in required else parameter)
    return tuple(fitted)


def unenforced(schema: Schema) -> list[str]:
    """List the keywords of an input schema that the parameters from `fit` do not enforce."""
    hints = _Hints(schema)
    hints.of(schema)
    return sorted(hints.lost)


class _Hints:
    """Turns the schemas inside `root` into types that admit the same JSON, and keep it as it is."""

    def __init__(self, root: Schema) -> None:
        self.lost: set[str] = set()
        self._root: Any = root
        self._open: list[object] = []

    def of(self, schema: Any) -> Any:
        try:
            return self._of(schema) if isinstance(schema, dict) else Any
        except (AttributeError, LookupError, TypeError):
            self.lost.add("a malformed keyword")
            return Any

    def _of(self, schema: dict[str, Any]) -> Any:
        if len(schema.get("allOf", ())) == 1:
            schema = {**schema["allOf"][0], **schema, "allOf": []}
        self.lost.update(key for key in _NEVER_ENFORCED if schema.get(key))
        if "$ref" in schema:
            return self._referred(schema)
        if members := union_members(schema):
            if schema is self._root:
                self.lost.add("anyOf" if "anyOf" in schema else "oneOf")
            shared = {key: each for key, each in schema.items() if key not in ("anyOf", "oneOf")}
            return _UNION[tuple(self.of({**shared, **each}) for each in members)]
        if values := listed_values(schema):
            if not any(isinstance(each, dict | list) for each in values):
                return _LITERAL[tuple(values)]
            self.lost.add("enum")
        kinds = listed_types(schema) or ["object"] * ("properties" in schema)
        kinds = [*kinds, *["null"] * (schema.get("nullable") is True)]
        return _UNION[tuple(self._typed(str(each).lower(), schema) for each in kinds) or Any]

    def _referred(self, schema: Schema) -> Any:
        found = target(self._root, reference := schema["$ref"])
        if found is None or reference in self._open:
            self.lost.add("$ref")
            return Any
        self._open.append(reference)
        hint = self.of({**found, **{key: each for key, each in schema.items() if key != "$ref"}})
        self._open.pop()
        return hint

    def _typed(self, kind: str, schema: Schema) -> Any:
        if kind in ("integer", "number"):
            return self._number(kind, schema)
        hint: Any = _SCALARS.get(kind, Any)
        if kind == "array":
            hint = list[self.of(schema.get("items"))]  # type: ignore[misc]
        elif kind == "object":
            hint = self._object(schema)
        keys = (f"{end}{_LENGTHS.get(kind)}" for end in ("min", "max"))
        limits = {f"{key[:3]}_length": schema[key] for key in keys if key in schema}
        if limits and schema.get("properties"):
            self.lost.add("minProperties")
            return hint
        if kind == "string" and "pattern" in schema:
            try:
                SchemaValidator({"type": "str", "pattern": schema["pattern"]})
                limits["pattern"] = schema["pattern"]
            except SchemaError:
                self.lost.add("pattern")
        return Annotated[hint, Field(**limits)] if limits else hint

    def _number(self, kind: str, schema: Schema) -> Any:
        """An integer stays one, as it would if the function were given the JSON itself."""
        bounds = {key: schema[key] for key in _BOUNDS if type(schema.get(key)) in (int, float)}
        whole: Any = {_BOUNDS[key][0]: _BOUNDS[key][1](each) for key, each in bounds.items()}
        exact: Any = {_BOUNDS[key][0]: each for key, each in bounds.items()}
        if step := schema.get("multipleOf"):
            whole["multiple_of"] = exact["multiple_of"] = step
        integer = Annotated[int, Field(**whole)] if whole else int
        real = Annotated[float, Field(**exact)] if exact else float
        if isinstance(step, float):
            return real
        return integer if kind == "integer" else _UNION[integer, real]

    def _object(self, schema: Schema) -> Any:
        properties, others = schema.get("properties") or {}, schema.get("additionalProperties")
        required = schema.get("required") or ()
        if not (properties or required or others is False):
            return dict[str, self.of(others)]  # type: ignore[misc]
        if others and isinstance(others, dict):
            self.lost.add("additionalProperties")
        hints = dict.fromkeys(required, Any) | {k: self.of(v) for k, v in properties.items()}
        made = typed_dict(hints, hints.keys() - set(required))
        return with_config(extra="forbid" if others is False else "allow")(made)
