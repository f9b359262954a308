"""Drop the fields that an output schema leaves out, where the type itself cannot be had."""

from __future__ import annotations

from typing import Any

from ..subschemas import alternatives, union_members
from .shapes import MisfitError

Schema = dict[str, Any]


def prune(data: Any, schema: Schema, root: Schema | None = None) -> Any:
    """Copy JSON data without its undeclared fields. Raises MisfitError if it has another shape."""
    root = root or schema
    if not isinstance(data, dict | list):
        return data
    if "$ref" in schema or union_members(schema):
        return _best_branch(data, alternatives(schema, root), root)
    kind = "array" if isinstance(data, list) else "object"
    if schema.get("type", kind) != kind:
        raise MisfitError(data)
    if isinstance(data, list):
        positions = dict(enumerate(schema.get("prefixItems", ())))
        rest: Any = schema.get("items") or {}
        return [prune(each, positions.get(n, rest), root) for n, each in enumerate(data)]
    fields = schema.get("properties", {})
    others = schema.get("additionalProperties", "properties" not in schema)
    rest = others if isinstance(others, dict) else {}
    kept = [key for key in data if key in fields or others is not False]
    if len(kept) < len(data) and not data.keys() >= set(schema.get("required", ())):
        raise MisfitError(data)
    return {key: prune(data[key], fields.get(key, rest), root) for key in kept}


def _best_branch(data: Any, branches: list[Schema], root: Schema) -> Any:
    fitting = []
    for branch in branches:
        try:
            fitting.append(prune(data, branch, root))
        except MisfitError:
            continue
    if not fitting:
        raise MisfitError(data)
    return max(fitting, key=len)
