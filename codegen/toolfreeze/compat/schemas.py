"""Name a schema's types, for the interfaces that show them as text."""

from typing import Any

from ..runtime.providers.subschemas import target
from .handles import Json


def types_of(schema: Any, root: Json, depth: int = 0) -> list[str]:
    """The JSON types that `schema` takes, through unions and references. By default, `any`."""
    if not isinstance(schema, dict) or depth > 10:
        return ["any"]
    if "type" in schema:
        return list(schema["type"]) if isinstance(schema["type"], list) else [schema["type"]]
    below = [target(root, schema["$ref"])] if "$ref" in schema else []
    below += [each for key in ("anyOf", "oneOf", "allOf") for each in schema.get(key, ())]
    found = (kind for each in below for kind in types_of(each, root, depth + 1))
    return list(dict.fromkeys(found)) or ["any"]
