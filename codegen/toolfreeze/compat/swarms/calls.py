"""Finds the calls in a response: the providers' own, and swarms' plain `name` and `parameters`."""

import json
import logging
from collections.abc import Mapping
from typing import Any

from ...runtime import providers
from ...runtime.providers import Call, UnknownResponseError, convert
from ...runtime.providers.wire import fields, make_call

ARGUMENT_KEYS = ("parameters", "arguments", "input")
_GROUPS = ("functions", "function_calls", "toolCalls")
_log = logging.getLogger("toolfreeze.compat")


def calls_in(response: object) -> list[Call]:
    """In call order. What is no response has none."""
    response = _decoded(response)
    data = fields(response)
    group = next((data[key] for key in _GROUPS if data.get(key)), None)
    items = _listed(group or data.get("tool_calls") or response)
    try:
        if any(map(_is_plain, items)):
            return [call for item in items for call in _calls_of(item)]
        if group:
            return providers.read(items)[1]
        return [] if response is None else providers.read(response)[1]
    except UnknownResponseError as problem:
        _log.warning("no call was run: %s", problem)
        return []


def envelope_calls(data: Mapping[str, Any]) -> list[Call]:
    """The calls in `{name, parameters}`, `{function: ...}` or `{functions: [...]}`."""
    items = _listed(data.get("functions", data))
    return [call for item in items if (call := _plain_call(item)).name]


def format_of(response: object) -> str:
    """The provider whose calls a response holds, `generic` or `unknown`."""
    response = _decoded(response)
    data = fields(response)
    choices = data.get("choices")
    first = fields(choices[0]) if isinstance(choices, list) and choices else {}
    if (
        (data.get("type") == "function" and "function" in data)
        or "tool_calls" in data
        or "tool_calls" in fields(first.get("message"))
    ):
        return "openai"
    if "function_calls" in data or ("function" not in data and _is_plain(data)):
        return "generic"
    provider = convert.provider_of(response) if data else None
    return provider if provider and calls_in(response) else "unknown"


def _decoded(response: object) -> object:
    if not isinstance(response, str | bytes):
        return response
    try:
        return json.loads(response)
    except (ValueError, RecursionError):
        return None


def _listed(value: object) -> list[Any]:
    return [each for each in (value if isinstance(value, list | tuple) else [value]) if each]


def _is_plain(item: object) -> bool:
    data = fields(item)
    if "function" in data:
        return "parameters" in fields(data["function"])
    has_arguments = any(key in data for key in ARGUMENT_KEYS)
    return "name" in data and has_arguments and data.get("type") in (None, "function")


def _calls_of(item: object) -> list[Call]:
    if _is_plain(item):
        return [_plain_call(item)]
    try:
        return providers.read([item])[1]
    except UnknownResponseError:
        # Among calls it is one too, and must have a result for the others' to line up.
        return [_plain_call(item)]


def _plain_call(item: object) -> Call:
    data = fields(item)
    function = fields(data.get("function")) or data
    given = (function[key] for key in ARGUMENT_KEYS if function.get(key) is not None)
    return make_call(data.get("id"), function.get("name"), next(given, None), None)
