"""Words the constraints that pydantic enforces, but gives no keyword of JSON Schema.

They stand in `$comment`, where they change nothing that a validator admits. A strict dialect moves
them into the description, and the contract diff sees when they change.
"""

from collections.abc import Iterable, Mapping
from typing import Any

REMARK = "$comment"
DECIMAL = "a decimal number"
NAIVE = "with no time zone"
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
    ("tz_constraint", "aware"): "with a time zone",
    ("tz_constraint", "naive"): NAIVE,
}


def limits(constraints: Mapping[str, Any]) -> list[str]:
    """A remark for each limit among `constraints`, whose values are JSON's."""
    return [f"{name}: {constraints[key]}" for key, name in LIMITS.items() if key in constraints]


def remarked(schema: dict[str, Any], remarks: Iterable[str]) -> dict[str, Any]:
    """`schema`, with `remarks` after any that it has."""
    text = ", ".join(filter(None, (schema.get(REMARK), *remarks)))
    return {**schema, REMARK: text} if text else schema
