"""Works out whose response a value is, and how much of one.

Each provider's module has:

    read(data)              the calls of a response of its own; None for anything else
    owns(item)              whether a call, block or part out of any response is its own
    calls(items, refusal)   the calls among such items
"""

from __future__ import annotations

import json
from itertools import islice

from . import anthropic, bedrock, gemini, ollama, openai, openai_responses
from .call import UnknownResponseError
from .wire import fields, listed, word

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from types import ModuleType
    from typing import Any

    from .call import Call
    from .wire import Fields

_READERS = (openai, anthropic, bedrock, gemini, openai_responses, ollama)
# Ollama's calls would pass for Chat's, so it is asked first.
_OWNERS = (ollama, openai, anthropic, bedrock, gemini, openai_responses)


def read(response: Any) -> tuple[ModuleType | None, list[Call]]:
    """The general case of `providers.read`."""
    if isinstance(response, str | bytes | bytearray):
        try:
            response = json.loads(response)
        except (ValueError, RecursionError) as problem:
            raise UnknownResponseError(f"the response is not valid JSON: {problem}") from None
    if isinstance(response, list | tuple):
        return _read_items(response)
    data = fields(response)
    for module in _READERS:
        if (calls := module.read(data)) is not None:
            return module, calls
    if data.keys() == {"message"}:
        data = fields(data["message"])
    if _is_message(data):
        return _read_message(data)
    if data.keys() == {"name", "arguments"} and isinstance(data["arguments"], str):
        return openai, openai.legacy_calls({"function_call": data})
    return _read_items([response])


def _is_message(data: Fields) -> bool:
    if "role" in data:
        return word(data["role"]) == "assistant"
    content = data.get("content")
    return (
        "tool_calls" in data
        or "arguments" in fields(data.get("function_call"))
        or ("type" not in data and isinstance(content, list) and bool(_owners(content)))
    )


def _read_message(message: Fields) -> tuple[ModuleType | None, list[Call]]:
    if items := listed(message.get("tool_calls"), "tool_calls"):
        owners = _owners(items)
        if not owners or not owners <= {openai, ollama}:
            raise _unknown(items[0])
        module = openai if openai in owners else ollama
        return module, module.calls(items, None)
    if calls := openai.legacy_calls(message):
        return openai, calls
    content = message.get("content")
    items = () if isinstance(content, str) else listed(content, "content")
    if _owners(items):
        return _read_items(items)
    # Calls in some other library's spelling must not pass for a plain answer.
    labels = [str(key) for key, value in message.items() if value]
    labels += [word(fields(item).get("type")) for item in items]
    if any("call" in label.lower() for label in labels):
        raise _unknown(message)
    return None, []


def _read_items(items: Sequence[Any]) -> tuple[ModuleType | None, list[Call]]:
    owners = _owners(items)
    if owners == {openai, ollama}:
        owners = {openai}
    if len(owners) > 1:
        names = " and ".join(sorted(owner.NAME for owner in owners))
        raise UnknownResponseError(f"the list mixes items of {names}: one reply has one format")
    module = owners.pop() if owners else None
    for item in items:
        if not _belongs(fields(item), module):
            raise _unknown(item)
    return module, module.calls(items, None) if module else []


def _owners(items: Sequence[Any]) -> set[ModuleType]:
    found = (next((each for each in _OWNERS if each.owns(fields(item))), None) for item in items)
    return {owner for owner in found if owner is not None}


def _belongs(item: Fields, module: ModuleType | None) -> bool:
    """Whether an item may be in a list of `module`'s.

    Providers add kinds of item, so one that we do not know passes in known company. A turn of a
    conversation does not: its calls would be passed over, or run a second time.
    """
    if "role" in item or "choices" in item or "candidates" in item:
        content = item.get("content")
        return (
            module is openai_responses
            and word(item.get("type")) == "message"
            and word(item.get("role")) == "assistant"
            and not (isinstance(content, list) and _owners(content))
        )
    if word(item.get("type")) in ("function_call_output", "tool_result"):
        return False
    if module is None:
        return (
            isinstance(item.get("text"), str)
            and word(item.get("type")) in ("", "text")
            and ("type" in item or item.keys() == {"text"} or "thought" in item)
        )
    return bool(item)


def _unknown(value: object) -> UnknownResponseError:
    keys = ", ".join(str(key)[:40] for key in islice(fields(value), 8))
    return UnknownResponseError(
        f"{type(value).__name__}{f' with {keys}' if keys else ''} is no response, assistant "
        "message or tool call of a known provider (of a stream, pass the final message)"
    )
