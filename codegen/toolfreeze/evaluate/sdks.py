"""What the providers' SDKs make of a schema, where a definition is written with their helpers."""

from typing import Any

from pydantic.alias_generators import to_camel

from ..runtime.subschemas import target
from .errors import NotStaticError

# OpenAI's function that makes a definition of a pydantic model.
MODEL_TOOL = "pydantic_function_tool"
_GEMINI_KEYS = {"defs": "$defs", "ref": "$ref", "type_": "type", "format_": "format"}


def gemini_schema(fields: dict[str, Any]) -> dict[str, Any]:
    """Spell the fields of Gemini's `Schema(...)` as JSON Schema does."""
    given = ((key, each) for key, each in fields.items() if each is not None)
    schema = {_GEMINI_KEYS.get(key) or to_camel(key): each for key, each in given}
    if isinstance(schema.get("type"), str):
        schema["type"] = schema["type"].lower()
    return schema


def strict(root: dict[str, Any]) -> dict[str, Any]:
    """Close each object and require all of its properties, as `MODEL_TOOL` does."""

    def closed(schema: Any) -> Any:
        if "oneOf" in schema or "allOf" in schema:
            raise NotStaticError("its schema has a union that depends on the version of openai")
        if "$ref" in schema and len(schema) > 1:
            own = {key: each for key, each in schema.items() if key != "$ref"}
            return closed({**(target(root, schema["$ref"]) or {}), **own})
        made = {key: each for key, each in schema.items() if (key, each) != ("default", None)}
        for key in made.keys() & {"$defs", "properties"}:
            made[key] = {name: closed(each) for name, each in made[key].items()}
        if made.get("type") == "object":
            made.setdefault("additionalProperties", False)
        if "properties" in made:
            made["required"] = list(made["properties"])
        if isinstance(made.get("items"), dict):
            made["items"] = closed(made["items"])
        if "anyOf" in made:
            made["anyOf"] = list(map(closed, made["anyOf"]))
        return made

    return dict(closed(root))
