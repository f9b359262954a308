"""Checks the values of a tool's options, wherever they were given."""

from typing import Any

_FLAGS = (
    "strict cacheable requires_confirmation thread_safe read_only destructive idempotent open_world"
)
_KINDS = {
    **dict.fromkeys(("name", "description", "category", "title"), "a string"),
    **dict.fromkeys(_FLAGS.split(), "true or false"),
    **dict.fromkeys(("timeout", "cache_ttl"), "a positive number of seconds"),
    "retries": "a whole number",
    "tags": "a list of strings",
}
NAMES = frozenset(_KINDS)


def checked(name: str, value: Any) -> Any:
    """An option's value as it is frozen. Raises ValueError."""
    if name not in _KINDS:
        raise ValueError(f"there is no option {name!r}: choose from {', '.join(sorted(NAMES))}")
    match _KINDS[name]:
        case "a string" if isinstance(value, str):
            return str.__str__(value)
        case "true or false" if isinstance(value, bool):
            return value
        case "a positive number of seconds" if type(value) in (int, float) and 0 < value < 1e12:
            return value
        case "a whole number" if type(value) is int and value >= 0:
            return value
        case "a list of strings" if isinstance(value, list | tuple | set | frozenset) and all(
            isinstance(tag, str) for tag in value
        ):
            return sorted({str.__str__(tag) for tag in value})
    raise ValueError(f"{name} must be {_KINDS[name]}")
