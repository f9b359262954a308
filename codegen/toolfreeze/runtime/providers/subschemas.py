"""Walk a JSON Schema, for the formats that cannot take one as it is.

Only keywords that hold schemas are entered: a property called `$ref`, or a default that looks like
a schema, is data.
"""

from __future__ import annotations

import json

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator
    from typing import Any

    from .base import Json

BY_NAME = frozenset({"$defs", "definitions", "dependentSchemas", "patternProperties", "properties"})
IN_ORDER = frozenset({"allOf", "anyOf", "oneOf", "prefixItems"})
SINGLE = frozenset(
    {
        *("additionalItems", "additionalProperties", "contains", "contentSchema", "items"),
        *("propertyNames", "unevaluatedItems", "unevaluatedProperties"),
        *("if", "then", "else", "not"),
    }
)
_HOLDERS = BY_NAME | IN_ORDER | SINGLE


def rewrite(schema: Json, change: Callable[[Json], Json]) -> Json:
    """Copy `schema`, with `change` applied to each schema directly inside it."""
    copy = dict(schema)
    for key, value in schema.items():
        if key not in _HOLDERS:
            continue
        if isinstance(value, list):
            copy[key] = [change(each) if isinstance(each, dict) else each for each in value]
        elif isinstance(value, dict) and key in BY_NAME:
            copy[key] = {k: change(v) if isinstance(v, dict) else v for k, v in value.items()}
        elif isinstance(value, dict):
            copy[key] = change(value)
    return copy


def walk(schema: Json) -> Iterator[Json]:
    """Yield `schema` and every schema written inside it. References are not followed."""
    waiting: list[Any] = [schema]
    for each in waiting:
        if not isinstance(each, dict):
            continue
        yield each
        for key, value in each.items():
            if key not in _HOLDERS:
                continue
            if isinstance(value, dict) and key in BY_NAME:
                waiting += value.values()
            else:
                waiting += value if isinstance(value, list) else [value]


def target(root: Json, reference: object) -> Json | None:
    """Return the schema that a reference points to, if that is within `root`."""
    if not isinstance(reference, str) or (steps := reference.split("/"))[0] != "#":
        return None
    found: Any = root
    for step in steps[1:]:
        if isinstance(found, list):
            found = {str(index): each for index, each in enumerate(found)}
        if not isinstance(found, dict):
            return None
        found = found.get(step.replace("~1", "/").replace("~0", "~"))
    return found if isinstance(found, dict) else None


def described(description: str | None, keywords: Json) -> str:
    """Append the keywords that were removed from a schema to its description."""
    stated = ", ".join(map(statement, keywords.items()))
    return f"{description} ({stated})" if description else f"({stated})"


def statement(item: tuple[str, object]) -> str:
    """Write a keyword and its value for a description."""
    key, value = item
    # Quoting a pattern would double its backslashes.
    if not (isinstance(value, str) and key.startswith(("format", "pattern"))):
        value = json.dumps(value, ensure_ascii=False, separators=(",", ":"))
    return f"{key}: {value}"
