"""Builds a tool's definition for one provider, and finds what that provider would refuse."""

from dataclasses import dataclass
from typing import Any, Literal

from ..runtime import providers
from ..runtime.providers.subschemas import rewrite, walk
from . import limits
from .strict import DIALECTS, Schema, obstacles, rewritten


@dataclass(frozen=True, slots=True)
class Problem:
    """A reason for a provider to refuse a tool. Only `unconfirmed-limit` is a warning."""

    kind: Literal["not-strict", "provider-limit", "unconfirmed-limit"]
    message: str
    parameter: str | None = None


def definition(
    record: dict[str, Any], provider: str, strict: bool
) -> tuple[dict[str, Any] | None, list[Problem]]:
    """Return the definition (None if the tool cannot be strict) and the problems found.

    `strict` is the project's setting. A tool's own `strict` option overrides it, and it means
    nothing to a provider that has no such mode.
    """
    schema = record["input_schema"]
    strict = provider in DIALECTS and (record.get("options") or {}).get("strict", strict)
    problems = []
    if strict:
        for parameter, reason in obstacles(schema, DIALECTS[provider]):
            message = (
                f"parameter `{parameter}` cannot be strict for {provider}: {reason}; "
                "change its type, or opt the tool out with `@tool(strict=False)`"
            )
            problems.append(Problem("not-strict", message, parameter))
        if problems:
            return None, problems
        schema = rewritten(schema, DIALECTS[provider])
    elif provider in limits.OPENAI and any(map(_lacks_items, walk(schema))):
        schema = _with_items(schema)
    for breach in limits.breaches(record["description"], schema, provider, strict):
        if breach.confirmed:
            problems.append(Problem("provider-limit", breach.message, breach.parameter))
        else:
            problems.append(Problem("unconfirmed-limit", breach.message, breach.parameter))
    return providers.provider(provider).define(record, schema, strict), problems


def _lacks_items(schema: Schema) -> bool:
    return schema.get("type") == "array" and "items" not in schema


def _with_items(schema: Schema) -> Schema:
    """Add an empty `items` to tuples, since OpenAI refuses an array without one."""
    schema = rewrite(schema, _with_items)
    return {**schema, "items": {}} if _lacks_items(schema) else schema
