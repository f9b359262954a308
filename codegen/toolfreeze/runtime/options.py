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
    Comparison: TypeAlias = Callable[[object, object], Severity]


class ValueType:
    """The values that an option takes. `normalize` gives the form to freeze, or None if invalid."""

    __slots__ = ("description", "normalize")

    def __init__(self, description: str, normalize: Callable[[Any], object]) -> None:
        self.description = description
        self.normalize = normalize


class Option:
    """One keyword of `@tool`.

    Attributes:
        type: The values that it takes.
        compare: Says how a change of its value affects the tool's callers.
        policy: Whether a true value changes how each call runs, which rules out the fast path.
    """

    __slots__ = ("compare", "policy", "type")

    def __init__(self, type: ValueType, compare: Comparison, *, policy: bool) -> None:
        self.type = type
        self.compare = compare
        self.policy = policy


def _sorted_strings(value: object) -> list[str] | None:
    if isinstance(value, list | tuple | set | frozenset) and all(isinstance(v, str) for v in value):
        return sorted({str.__str__(each) for each in value})
    return None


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
_TEXT = ValueType("a string", lambda v: str.__str__(v) if isinstance(v, str) else None)
_FLAG = ValueType("true or false", lambda v: v if isinstance(v, bool) else None)
_CONDITION = ValueType("true, false or a function of the arguments", _flag_or_condition)
_COUNT = ValueType("a whole number", lambda v: v if type(v) is int and v >= 0 else None)
_LENGTH = ValueType("a positive whole number", lambda v: v if type(v) is int and v > 0 else None)
_SECONDS = ValueType(
    "a positive number of seconds",
    lambda v: v if type(v) in (int, float) and 0 < v < 1e12 else None,
)
_STRINGS = ValueType("a list of strings", _sorted_strings)
_OBJECTS = ValueType("a list of JSON objects", _objects)
_BY_PROVIDER = ValueType("a mapping from providers' names to JSON objects", _objects_by_provider)


def _always(severity: Severity) -> Comparison:
    return lambda before, after: severity


def _breaks_if(test: Callable[[object, object], bool]) -> Comparison:
    return lambda before, after: "breaking" if test(before, after) else "compatible"


def _hint(promise: bool) -> Comparison:
    """Withdrawing a hint's promise breaks clients, which skip a prompt or retry because of it."""
    return _breaks_if(lambda before, after: before is promise)


def _restriction(before: object, after: object) -> Severity:
    """Switching it on shuts some callers out, and switching it off lets the model in."""
    return "unsafe" if before and after is not True else "breaking" if after else "compatible"


def _masking(before: object, after: object) -> Severity:
    """Left out, it masks some errors: fewer than True does, and more than False."""
    return "unsafe" if before or after is False else "compatible"


def _is_shorter(before: object, after: object) -> bool:
    if not (isinstance(before, int | float | None) and isinstance(after, int | float | None)):
        return True
    return (after or float("inf")) < (before or float("inf"))


def _loses_an_item(before: object, after: object) -> bool:
    if not (isinstance(before, list | None) and isinstance(after, list | None)):
        return True
    return any(each not in (after or ()) for each in before or ())


OPTIONS: Mapping[str, Option] = {
    "name": Option(_TEXT, _always("breaking"), policy=False),
    "description": Option(_TEXT, _always("breaking"), policy=False),
    "title": Option(_TEXT, _always("wording"), policy=False),
    # `select` no longer finds a tool that has lost its tag or category.
    "tags": Option(_STRINGS, _breaks_if(_loses_an_item), policy=False),
    "category": Option(_TEXT, _breaks_if(lambda before, after: before is not None), policy=False),
    "strict": Option(_FLAG, _always("compatible"), policy=False),
    "examples": Option(_OBJECTS, _always("wording"), policy=False),
    # A field such as `allowed_callers` decides who may call the tool, and we cannot tell which do.
    "provider_options": Option(_BY_PROVIDER, _always("breaking"), policy=False),
    # It restricts a model's calls, and the fast path runs only the app's.
    "app_only": Option(_FLAG, _restriction, policy=False),
    "read_only": Option(_FLAG, _hint(True), policy=False),
    "destructive": Option(_FLAG, _hint(False), policy=False),
    "idempotent": Option(_FLAG, _hint(True), policy=False),
    "open_world": Option(_FLAG, _hint(False), policy=False),
    # It only lets calls overlap, and the fast path runs a single call.
    "thread_safe": Option(_FLAG, _always("compatible"), policy=False),
    "timeout": Option(_SECONDS, _breaks_if(_is_shorter), policy=True),
    "retries": Option(_COUNT, _always("compatible"), policy=True),
    "max_result_length": Option(_LENGTH, _always("compatible"), policy=True),
    "cacheable": Option(_FLAG, _always("compatible"), policy=True),
    "cache_ttl": Option(_SECONDS, _always("compatible"), policy=True),
    "mask_errors": Option(_FLAG, _masking, policy=True),
    # A caller that has nobody to ask can no longer run the tool. A condition that replaces True,
    # or that has been edited, may let a call through.
    "requires_confirmation": Option(_CONDITION, _restriction, policy=True),
}
NAMES = frozenset(OPTIONS)


def checked(name: str, value: object) -> Any:
    """Return an option's value as it is frozen. Raises ValueError for a bad name or value."""
    if name not in OPTIONS:
        raise ValueError(f"there is no option {name!r}: choose from {', '.join(sorted(OPTIONS))}")
    expected = OPTIONS[name].type
    normalized = expected.normalize(value)
    if normalized is None:
        raise ValueError(f"{name} must be {expected.description}")
    return normalized


def severity(name: str, before: object, after: object) -> Severity:
    """Classify a change of an option's value. A change to an unknown option is breaking."""
    return OPTIONS[name].compare(before, after) if name in OPTIONS else "breaking"


def is_listed(record: Mapping[str, Any], provider: str | None = None) -> bool:
    """Whether a tool is offered to a model, or listed for `provider`. Only MCP lists app tools."""
    return provider == "mcp" or not (record.get("options") or {}).get("app_only")


def policies_of(options: Mapping[str, object]) -> frozenset[str]:
    """Return the policies that are switched on. An unknown option may be one, so it counts."""
    return frozenset(
        name
        for name, value in options.items()
        if name not in OPTIONS or (OPTIONS[name].policy and value)
    )
