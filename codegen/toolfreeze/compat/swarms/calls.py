"""Finds the calls in a response: the providers' own, and swarms' plain `name` and `parameters`."""

import json
import logging
from collections.abc import Mapping
from contextlib import suppress
from copy import deepcopy
from typing import Any

from ...runtime.providers import Call, UnknownResponseError, detect
from ...runtime.providers.wire import fields, make_call

_ARGUMENT_KEYS = ("parameters", "arguments", "input")
# The only keys that a call without arguments may have.
_NAMING_KEYS = {"name", "id", "type"}
_GROUPS = ("functions", "function_calls", "toolCalls")
_log = logging.getLogger("toolfreeze.compat")


def calls_in(response: object, name_suffices: bool = False) -> list[Call]:
    """List the calls in a response, in order. An unrecognised value has none.

    In a list, a name without arguments is a call. With `name_suffices` it is one alone too.
    """
    data = fields(response := decoded(response))
    if isinstance(choices := data.get("choices"), list) and len(choices) > 1:
        return [call for choice in choices for call in calls_in({"choices": [choice]})]
    group = next((data[key] for key in _GROUPS if data.get(key)), None) or _blocks(data)
    items = [*map(_as_data, _listed(group or data.get("tool_calls") or response))]
    is_list = bool(group) or isinstance(response, list | tuple)
    if not any(_is_plain(each, name_suffices or is_list or "tool_calls" in data) for each in items):
        try:
            return [] if response is None else detect.read(items if is_list else response).calls
        except UnknownResponseError as problem:
            # A list may mix the formats of several providers.
            if not (is_list and any(map(_provider_of, items))):
                _log.warning("no call was run: %s", problem)
                return []
    return [call for item in items for call in _calls_of(item)]


def envelope_calls(data: Mapping[str, Any]) -> list[Call]:
    """The calls in `{name, parameters}`, `{function: ...}` or `{functions: [...]}`."""
    return [call for call in map(_plain_call, _listed(data.get("functions", data))) if call.name]


def is_call(data: Mapping[str, Any], parameters: Mapping[str, Any]) -> bool:
    """Whether an object that names a tool is a call, and not arguments with a `name` among them."""
    holders = data.keys() & {"function", "functions", *_ARGUMENT_KEYS}
    if data.keys() <= parameters.keys():
        return any(isinstance(data[key], dict) for key in holders)
    return bool(holders) or data.keys() <= _NAMING_KEYS


def response_format(response: object) -> str:
    """The provider whose calls a response holds, `generic` or `unknown`."""
    match data := fields(response := decoded(response)):
        case {"type": "function", "function": _} | {"tool_calls": _}:
            return "openai"
        case {"choices": [first, *_]} if "tool_calls" in fields(fields(first).get("message")):
            return "openai"
    if "function_calls" in data or ("function" not in data and _is_plain(data, False)):
        return "generic"
    provider = data and (_provider_of(_blocks(data)) or _provider_of(response))
    return provider if provider and calls_in(response) else "unknown"


def decoded(response: object) -> object:
    """Parse JSON text, or return None if it is malformed. Any other value stays as it is."""
    with suppress(ValueError, RecursionError):
        return json.loads(response) if isinstance(response, str | bytes) else response
    return None


def _provider_of(response: object) -> str | None:
    """The provider whose response, message or calls this is, or None. Nothing is run."""
    # Reading may give a call the id that it lacks. What cannot be copied is no response.
    with suppress(UnknownResponseError, TypeError, RecursionError):
        return detect.read(deepcopy(response)).provider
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


def _is_plain(item: object, name_suffices: bool) -> bool:
    if "function" in (data := fields(item)):
        return "parameters" in fields(data["function"])
    is_whole = data.keys() & _ARGUMENT_KEYS or (name_suffices and data.keys() <= _NAMING_KEYS)
    return "name" in data and bool(is_whole) and data.get("type") in (None, "function")


def _calls_of(item: object) -> list[Call]:
    if not _is_plain(item, True):
        with suppress(UnknownResponseError):
            return detect.read([item]).calls
    # In a list of calls, anything counts as one, so that results line up with their calls.
    return [_plain_call(item)]


def _plain_call(item: object) -> Call:
    data = fields(item)
    function = fields(data.get("function")) or data
    given = (function[key] for key in _ARGUMENT_KEYS if function.get(key) is not None)
    return make_call(data.get("id"), function.get("name"), next(given, None), None)
