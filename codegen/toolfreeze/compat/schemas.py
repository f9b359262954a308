"""Name a schema's types, for the interfaces that show them as text."""

from typing import Any

from ..runtime.subschemas import alternatives, listed_types
from .handles import Json


def types_of(schema: Any, root: Json) -> list[str]:
    """The JSON types that `schema` takes, through unions and references. By default, `any`."""
    found: list[str] = []
    for each in alternatives(schema, root):
        parts = [each, *(one for part in each.get("allOf", ()) for one in alternatives(part, root))]
        found += next(filter(None, map(listed_types, parts)), ["any"])
    return list(dict.fromkeys(found)) or ["any"]
