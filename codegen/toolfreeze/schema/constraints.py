"""Describes the constraints that pydantic enforces but JSON Schema has no keyword for.

They go in `$comment`, where they do not change what a validator accepts. A strict dialect moves
them into the description, and the contract diff sees when they change.
"""

from collections.abc import Iterable, Mapping
from typing import Any

from ..runtime.providers.lowering import AWARE, NAIVE

COMMENT = "$comment"
DECIMAL = "a decimal number"
# By pydantic's name for each.
LIMITS = {
    "ge": "minimum",
    "gt": "exclusiveMinimum",
    "le": "maximum",
    "lt": "exclusiveMaximum",
    "multiple_of": "multipleOf",
    "max_digits": "most digits",
    "decimal_places": "most decimal places",
}
KEYS = {"int": "keys are integers", "float": "keys are numbers", "bool": "keys are booleans"}
PHRASES = {
    ("now_op", "future"): "in the future",
    ("now_op", "past"): "in the past",
    ("tz_constraint", "aware"): AWARE,
    ("tz_constraint", "naive"): NAIVE,
}


def limits(constraints: Mapping[str, Any]) -> list[str]:
    """Describe each limit in `constraints`, whose values must be JSON values."""
    return [f"{name}: {constraints[key]}" for key, name in LIMITS.items() if key in constraints]


def with_comments(schema: dict[str, Any], comments: Iterable[str]) -> dict[str, Any]:
    """Return `schema` with `comments` appended to its `$comment`."""
    text = ", ".join(filter(None, (schema.get(COMMENT), *comments)))
    return {**schema, COMMENT: text} if text else schema
