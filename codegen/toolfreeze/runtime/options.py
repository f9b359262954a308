"""The table of a tool's options.

The marker, the settings check, the contract diff and the choice of the fast path all read this
table. The first call imports it, so it imports nothing slow.
"""

from __future__ import annotations

import json

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Mapping
    from typing import Any, Literal, TypeAlias

    Severity: TypeAlias = Literal["unsafe", "breaking", "compatible", "wording"]
    # Given an option's old and new values, which differ. None stands for an absent option.
    Comparison: TypeAlias = Callable[[Any, Any], Severity]
    # Words for the values that an option takes, and what gives the form to freeze, or else None.
    ValueType: TypeAlias = tuple[str, Callable[[Any], object]]


class Option:
    """One keyword of `@tool`.

    Attributes:
        compare: How a change of its value affects the tool's callers, or what works that out.
        policy: Whether a true value changes how each call runs, which rules out the fast path.
    """

    def __init__(self, type: ValueType, compare: Severity | Comparison, policy: bool = False):
        self.description, self.normalize = type
        self.compare = compare
        self.policy = policy


def _sorted_strings(value: object) -> list[str] | None:
    if isinstance(value, list | tuple | set | frozenset) and all(isinstance(v, str) for v in value):
        return sorted({str.__str__(each) for each in value})
    return None


def _seconds(value: Any) -> object:
    return value if type(value) in (int, float) and 0 < value < 1e12 else None


def _json_copy(value: object) -> object:
    """Copy `value` as plain JSON data, or return None if that would lose something."""
    try:
        copy = json.loads(json.dumps(value, allow_nan=False))
    except (TypeError, ValueError, RecursionError):
        return None
    return copy if _has_string_keys(value) else None


def _has_string_keys(value: object) -> bool:
    if isinstance(value, dict):
        return all(isinstance(k, str) and _has_string_keys(v) for k, v in value.items())
    return not isinstance(value, list | tuple) or all(map(_has_string_keys, value))


def _objects(value: object) -> object:
    valid = isinstance(value, list | tuple) and all(isinstance(each, dict) for each in value)
    return _json_copy(value) if valid else None


def _objects_by_provider(value: object) -> object:
    from .providers import NAMES

    valid = isinstance(value, dict) and all(
        name in NAMES and isinstance(each, dict) for name, each in value.items()
    )
    return _json_copy(value) if valid else None


def _flag_or_condition(value: object) -> object:
    """A function is frozen as the parameters that it takes. The build adds a checksum of it."""
    if not callable(value):
        return value if isinstance(value, bool) else None
    from inspect import signature

    return {"parameters": list(signature(value).parameters)}


# `str.__str__` gives the value of a string enum's member, where `str` would give its name.
_TEXT = ("a string", lambda v: str.__str__(v) if isinstance(v, str) else None)
_FLAG = ("true or false", lambda v: v if isinstance(v, bool) else None)
_CONDITION = ("true, false or a function of the arguments", _flag_or_condition)
_COUNT = ("a whole number", lambda v: v if type(v) is int and v >= 0 else None)
_LENGTH = ("a positive whole number", lambda v: v if type(v) is int and v > 0 else None)
_SECONDS = ("a positive number of seconds", _seconds)
_STRINGS = ("a list of strings", _sorted_strings)
_OBJECTS = ("a list of JSON objects", _objects)
_BY_PROVIDER = ("a mapping from providers' names to JSON objects", _objects_by_provider)


def _hint(promise: bool) -> Comparison:
    """Withdrawing a hint's promise breaks clients, which skip a prompt or retry because of it."""
    return lambda before, after: "breaking" if before is promise else "compatible"


def _restriction(before: object, after: object) -> Severity:
    """Switching it on shuts some callers out, and switching it off lets the model in."""
    return "unsafe" if before and after is not True else "breaking" if after else "compatible"


def _masking(before: object, after: object) -> Severity:
    """Left out, it masks some errors: fewer than True does, and more than False."""
    return "unsafe" if before or after is False else "compatible"


def _deadline(before: Any, after: Any) -> Severity:
    are_numbers = all(isinstance(each, int | float | None) for each in (before, after))
    is_longer = are_numbers and (after or float("inf")) >= (before or float("inf"))
    return "compatible" if is_longer else "breaking"


def _labels(before: Any, after: Any) -> Severity:
    """`select` no longer finds a tool that has lost its tag or category."""
    old, new = (each if isinstance(each, list) else [each] for each in (before, after))
    return "compatible" if before is None or all(each in new for each in old) else "breaking"


OPTIONS: Mapping[str, Option] = {
    "name": Option(_TEXT, "breaking"),
    "description": Option(_TEXT, "breaking"),
    "title": Option(_TEXT, "wording"),
    "tags": Option(_STRINGS, _labels),
    "category": Option(_TEXT, _labels),
    "strict": Option(_FLAG, "compatible"),
    "examples": Option(_OBJECTS, "wording"),
    # A field such as `allowed_callers` decides who may call the tool, and we cannot tell which do.
    "provider_options": Option(_BY_PROVIDER, "breaking"),
    # It restricts a model's calls, and the fast path runs only the app's.
    "app_only": Option(_FLAG, _restriction),
    "read_only": Option(_FLAG, _hint(True)),
    "destructive": Option(_FLAG, _hint(False)),
    "idempotent": Option(_FLAG, _hint(True)),
    "open_world": Option(_FLAG, _hint(False)),
    # It only lets calls overlap, and the fast path runs a single call.
    "thread_safe": Option(_FLAG, "compatible"),
    "timeout": Option(_SECONDS, _deadline, policy=True),
    "retries": Option(_COUNT, "compatible", policy=True),
    "max_result_length": Option(_LENGTH, "compatible", policy=True),
    "cacheable": Option(_FLAG, "compatible", policy=True),
    "cache_ttl": Option(_SECONDS, "compatible", policy=True),
    "mask_errors": Option(_FLAG, _masking, policy=True),
    # A caller that has nobody to ask can no longer run the tool. A condition that replaces True,
    # or that has been edited, may let a call through.
    "requires_confirmation": Option(_CONDITION, _restriction, policy=True),
}


def checked(name: str, value: object) -> Any:
    """Return an option's value as it is frozen. Raises ValueError for a bad name or value."""
    if name not in OPTIONS:
        raise ValueError(f"there is no option {name!r}: choose from {', '.join(sorted(OPTIONS))}")
    if (normalized := OPTIONS[name].normalize(value)) is None:
        raise ValueError(f"{name} must be {OPTIONS[name].description}")
    return normalized


def severity(name: str, before: object, after: object) -> Severity:
    """Classify a change of an option's value. A change to an unknown option is breaking."""
    compare = OPTIONS[name].compare if name in OPTIONS else "breaking"
    return compare(before, after) if callable(compare) else compare


def is_listed(record: Mapping[str, Any], provider: str | None = None) -> bool:
    """Whether a tool is offered to a model, or listed for `provider`. Only MCP lists app tools."""
    return provider == "mcp" or not (record.get("options") or {}).get("app_only")


def policies_of(options: Mapping[str, object]) -> frozenset[str]:
    """Return the policies that are switched on. An unknown option may be one, so it counts."""
    return frozenset(k for k, v in options.items() if k not in OPTIONS or (OPTIONS[k].policy and v))
