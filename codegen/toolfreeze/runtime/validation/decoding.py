"""Decode a call's arguments, within the limits on their size and nesting."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from pydantic_core import from_json

from ..errors import ToolValidationError

MAX_SIZE = 16 * 1024 * 1024
# pydantic-core's JSON parser stops here too.
MAX_DEPTH = 200
_SCALARS = (int, float, bool, type(None))


def decode(name: str, arguments: object) -> dict[str, Any]:
    """Return the arguments for the tool `name` as a dict, within the limits but not validated."""
    data = parse(name, arguments)
    measure(name, data)
    return data


def parse(name: str, arguments: object) -> dict[str, Any]:
    """Return the arguments as a dict. A mapping is not checked against the limits."""
    if isinstance(arguments, Mapping):
        return dict(arguments)
    # Some servers encode the arguments twice.
    for _ in range(2):
        if isinstance(arguments, str | bytes | bytearray):
            arguments = _parse_text(name, arguments)
    if arguments is None:
        return {}
    if not isinstance(arguments, dict):
        raise ToolValidationError(
            f"the arguments for {name} must be a JSON object, not {type(arguments).__name__}"
        )
    return arguments


def _parse_text(name: str, text: str | bytes | bytearray) -> object:
    if len(text) > MAX_SIZE:
        raise _too_large(name)
    try:
        return from_json(text) if text.strip() else None
    except (ValueError, TypeError) as problem:
        reason = str(problem)
    if "recursion limit" in reason:
        raise _too_deep(name)
    if (mended := _mended(text)) is None:
        raise ToolValidationError(f"the arguments for {name} are not valid JSON: {reason}")
    return mended


def _mended(text: str | bytes | bytearray) -> object:
    import json

    from .json_text import mend

    try:
        # Parsed again, since `json` takes what `from_json` refuses: a lone surrogate, say.
        return from_json(json.dumps(mend(text if isinstance(text, str) else text.decode())))
    except (ValueError, RecursionError):
        return None


def measure(name: str, data: dict[str, Any]) -> tuple[int, bool]:
    """Count the values in `data`, and say whether all are of JSON's types.

    Raises ToolValidationError if it is past a limit.
    """
    plain, size, count = True, 0, 0
    level: list[Any] = [data]
    for _ in range(MAX_DEPTH + 1):
        below: list[Any] = []
        for value in level:
            kind = type(value)
            if kind is str:
                size += len(value)
            elif kind is list:
                size += len(value)
                below += value
            elif kind is dict:
                size += len(value)
                below += value.values()
                for key in value:
                    if type(key) is str:
                        size += len(key)
                    else:
                        plain = False
            elif kind not in _SCALARS:
                plain = False
            if size > MAX_SIZE:
                raise _too_large(name)
        if not below:
            return count, plain
        count += len(below)
        level = below
    raise _too_deep(name)


def _too_large(name: str) -> ToolValidationError:
    return ToolValidationError(f"the arguments for {name} are over the limit of 16 MiB")


def _too_deep(name: str) -> ToolValidationError:
    return ToolValidationError(
        f"the arguments for {name} are nested past the limit of {MAX_DEPTH} levels"
    )
