"""Finds the calls in a response, runs them, and formats their results as swarms does.

Besides the providers' own calls, there is swarms' plain `name` and `parameters`.
"""

import json
import logging
from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import suppress
from copy import deepcopy
from typing import Any, NamedTuple

from ...runtime.errors import BaseToolError, ToolNotFoundError
from ...runtime.failures import describe
from ...runtime.providers import Call, UnknownResponseError, detect
from ...runtime.providers.wire import fields, make_call
from ...runtime.results.serialize import jsonable
from ..handles import NO_TOOLS, Handle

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


class CallOutcome(NamedTuple):
    """How the call to `name` ended."""

    name: str
    value: Any
    error: BaseToolError | None

    def raw(self) -> Any:
        """The value, or the error as the model is to read it."""
        return f"ERROR: {describe(self.error)}" if self.error else self.value

    def formatted(self) -> str:
        """A heading, and under it the value or the error as text."""
        heading, value = f"Function '{self.name}' result:", self.raw()
        if not isinstance(value, dict | list | tuple):
            return f"{heading}\n{value!s}"
        try:
            return f"{heading}\n{json.dumps(value, indent=2, ensure_ascii=False, default=jsonable)}"
        except (TypeError, ValueError) as problem:
            return f"{heading} [Error formatting result: {problem}]"


def run(calls: Sequence[Call], handles: Mapping[str, Handle], workers: int) -> list[CallOutcome]:
    """Runs each call once. The outcomes are in call order."""
    tools, names = NO_TOOLS, dict[str, str]()
    for alias, handle in handles.items():
        # A frozen tool keeps its own name under an alias, and another tool here may have that name.
        prefix = f"_{len(names)}_" if handle.name in tools else ""
        tools += handle.tools.select(handle.name).prefixed(prefix)
        names[alias] = prefix + handle.name
    known = [Call(c.id, names[c.name], c.arguments, c.refusal) for c in calls if c.name in names]
    # swarms overlaps all calls, whatever their tools say.
    results = iter(tools.run_calls(known, max_workers=workers, thread_safe=True))

    def outcome(name: str) -> CallOutcome:
        if name not in names:
            return CallOutcome(name, None, ToolNotFoundError(f"Function '{name}' not found"))
        # The runtime fails a value that JSON cannot hold, but keeps it. Here it need not be JSON.
        result = next(results)
        return CallOutcome(name, result.value, result.error if result.value is None else None)

    return [outcome(call.name) for call in calls]


def envelope(outcomes: Sequence[CallOutcome]) -> str:
    """The JSON of `results` and `summary`. Later calls to one tool are keyed `name#2` and so on."""
    results: dict[str, str] = {}
    counts: Counter[str] = Counter()
    for name, value, error in outcomes:
        counts[name] += 1
        key = name if counts[name] == 1 else f"{name}#{counts[name]}"
        if isinstance(error, ToolNotFoundError):
            results[key] = "Error: Function not found"
        else:
            results[key] = f"Error: {describe(error)}" if error else str(value)
    summary = "\n".join(f"{key}: {text}" for key, text in results.items())
    return json.dumps({"results": results, "summary": summary}, indent=4)
