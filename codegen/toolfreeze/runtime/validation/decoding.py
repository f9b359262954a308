"""Decode a call's arguments, within the limits on their size and nesting."""

import json
import re
from collections.abc import Mapping
from contextlib import suppress
from decimal import Decimal
from typing import Any

from pydantic_core import from_json

from ..errors import ToolValidationError

MAX_SIZE = 16 * 1024 * 1024
# pydantic-core's JSON parser stops here too.
MAX_DEPTH = 200
_LONG_NUMBER = re.compile(r"[0-9.]{17}")
_FENCE = re.compile(r"```[A-Za-z0-9]*(.*)```", re.DOTALL)
# Without `strict`, a raw line break or tab inside a string stands for itself.
_DECODER = json.JSONDecoder(strict=False)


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


def _mended(given: str | bytes | bytearray) -> object:
    """Return the one object that text holds, or None if it holds none, or several that differ.

    The object may be in a code fence, have raw control characters in its strings, or be repeated,
    as it is when a server sends the whole arguments again at the end of a stream. It may follow
    the `{}` with which a gateway opens each streamed call.
    """
    try:
        text = (given if isinstance(given, str) else given.decode()).strip()
        if fenced := _FENCE.fullmatch(text):
            text = fenced[1].strip()
        first, end = _DECODER.raw_decode(text := text.removeprefix("{}").lstrip() or text)
        if rest := text[end:].lstrip():
            second, end = _DECODER.raw_decode(rest)
            # `==` would take true for 1.
            if end < len(rest) or len({json.dumps(x, sort_keys=True) for x in (first, second)}) > 1:
                return None
        # Parsed again, since `json` takes what `from_json` refuses: a lone surrogate, say.
        return from_json(json.dumps(first)) if isinstance(first, dict) else None
    except (ValueError, RecursionError):
        return None


def rounded_number(arguments: object) -> str | None:
    """Find a number in JSON text that would lose digits, since pydantic reads it as a float."""
    numbers: list[str] = []
    if isinstance(arguments, str) and len(arguments) <= MAX_SIZE and _LONG_NUMBER.search(arguments):
        with suppress(ValueError, RecursionError):
            json.loads(arguments, parse_float=numbers.append)
    with suppress(ArithmeticError):
        return next((n[:80] for n in numbers if Decimal(n) != Decimal(repr(float(n)))), None)
    return None


def measure(name: str, data: dict[str, Any]) -> tuple[int, set[type]]:
    """Count the values in `data`, and collect their types. Raises if it is past a limit."""
    kinds: set[type] = set()
    size, count = 0, 0
    level: list[Any] = [data]
    for _ in range(MAX_DEPTH + 1):
        below: list[Any] = []
        for value in level:
            kinds.add(kind := type(value))
            if kind is str or kind is list or kind is dict:
                size += len(value)
            if kind is list:
                below += value
            elif kind is dict:
                below += value.values()
                try:
                    size += sum(map(str.__len__, value))
                except TypeError:
                    # A key that JSON cannot hold.
                    kinds.add(object)
            if size > MAX_SIZE:
                raise _too_large(name)
        if not below:
            return count, kinds
        count += len(level := below)
    raise _too_deep(name)


def _too_large(name: str) -> ToolValidationError:
    return ToolValidationError(f"the arguments for {name} are over the limit of 16 MiB")


def _too_deep(name: str) -> ToolValidationError:
    return ToolValidationError(
        f"the arguments for {name} are nested past the limit of {MAX_DEPTH} levels"
    )
