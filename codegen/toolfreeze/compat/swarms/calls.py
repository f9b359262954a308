"""Finds the calls in a response: the providers' own, and swarms' plain `name` and `parameters`."""

import json
import logging
from collections.abc import Mapping
from copy import deepcopy
from typing import Any

from ...runtime.providers import Call, UnknownResponseError, detect
from ...runtime.providers.wire import fields, make_call

ARGUMENT_KEYS = ("parameters", "arguments", "input")
# The only keys that a call without arguments may have.
NAMING_KEYS = {"name", "id", "type"}
_GROUPS = ("functions", "function_calls", "toolCalls")
_log = logging.getLogger("toolfreeze.compat")


def calls_in(response: object, name_suffices: bool = False) -> list[Call]:
    """List the calls in a response, in order. An unrecognised value has none.

    In a list, a name without arguments is a call. With `name_suffices` it is one alone too.
    """
    response = _decoded(response)
    data = fields(response)
    if isinstance(choices := data.get("choices"), list) and len(choices) > 1:
        return [call for choice in choices for call in calls_in({"choices": [choice]})]
    group = next((data[key] for key in _GROUPS if data.get(key)), None)
    group = group or _blocks(data)
    items = [*map(_as_data, _listed(group or data.get("tool_calls") or response))]
    is_list = bool(group) or isinstance(response, list | tuple)
    name_suffices = name_suffices or is_list or "tool_calls" in data
    if any(_is_plain(item) or (name_suffices and _is_only_named(item)) for item in items):
        return [call for item in items for call in _calls_of(item)]
    try:
        return [] if response is None else detect.read(items if is_list else response).calls
    except UnknownResponseError as problem:
        # A list may mix the formats of several providers.
        if is_list and any(map(_provider_of, items)):
            return [call for item in items for call in _calls_of(item)]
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
    provider = data and (_provider_of(_blocks(data)) or _provider_of(response))
    return provider if provider and calls_in(response) else "unknown"


def _provider_of(response: object) -> str | None:
    """The provider whose response, message or calls this is, or None. Nothing is run."""
    try:
        # Reading may give a call the id that it lacks. What cannot be copied is no response.
        return detect.read(deepcopy(response)).provider
    except (UnknownResponseError, TypeError, RecursionError):
        return None


def _decoded(response: object) -> object:
    if not isinstance(response, str | bytes):
        return response
    try:
        return json.loads(response)
    except (ValueError, RecursionError):
        return None


def _listed(value: object) -> list[Any]:
    return [each for each in (value if isinstance(value, list | tuple) else [value]) if each]


def _blocks(data: Mapping[str, Any]) -> list[Any]:
    """Return the content blocks of a message that has nothing else to identify its provider."""
    is_bare = not data.keys() & {"role", "stop_reason", "tool_calls"}
    return data["content"] if is_bare and isinstance(data.get("content"), list) else []


def _as_data(item: object) -> object:
    """A tool call that keeps its fields in slots, properties or class attributes, as a dict."""
    function = getattr(item, "function", None)
    if not hasattr(function, "name") or "name" in fields(function):
        return item
    named = {key: getattr(function, key, None) for key in ("name", "arguments")}
    return {"id": getattr(item, "id", None), "type": "function", "function": named}


def _is_plain(item: object) -> bool:
    data = fields(item)
    if "function" in data:
        return "parameters" in fields(data["function"])
    has_arguments = any(key in data for key in ARGUMENT_KEYS)
    return "name" in data and has_arguments and data.get("type") in (None, "function")


def _is_only_named(item: object) -> bool:
    data = fields(item)
    return "name" in data and data.keys() <= NAMING_KEYS and data.get("type") in (None, "function")


def _calls_of(item: object) -> list[Call]:
    if _is_plain(item) or _is_only_named(item):
        return [_plain_call(item)]
    try:
        return detect.read([item]).calls
    except UnknownResponseError:
        # In a list of calls it counts as one, so that results line up with their calls.
        return [_plain_call(item)]


def _plain_call(item: object) -> Call:
    data = fields(item)
    function = fields(data.get("function")) or data
    given = (function[key] for key in ARGUMENT_KEYS if function.get(key) is not None)
    return make_call(data.get("id"), function.get("name"), next(given, None), None)
