"""Detect which provider sent a response, and find the calls in it."""

from __future__ import annotations

import json
from itertools import islice

from . import NAMES, can_read, gemini, ollama, openai, openai_responses, provider
from .raw_call import UnknownResponseError
from .replay import correct_turn
from .wire import SEQUENCES, as_list, as_text, fields

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from typing import Any

    from . import anthropic, bedrock, mcp
    from .base import DeferredLoader, Fields, Provider, Reader
    from .raw_call import Call

    # So that mypy checks each module against its protocol.
    _conforming: tuple[list[Provider], list[Reader], list[DeferredLoader]]
    _conforming = [mcp], [bedrock, gemini, ollama, openai], [anthropic, openai_responses]

_TEXT = (str, bytes, bytearray)
_ALL = [each for each in map(provider, sorted(NAMES)) if can_read(each)]
# Chat's responses are the most common, so they are tried first.
_READERS = sorted(_ALL, key=lambda each: each is not openai)
# Ollama's calls would be mistaken for Chat's, so it is asked before that.
_OWNERS = sorted(_READERS, key=lambda each: each is not ollama)


def read(response: Any) -> tuple[Reader | None, list[Call]]:
    """Return the provider that sent `response`, and the calls in it that we answer, in order.

    It may be a whole response, a message, one call or a list of calls, each as an SDK object, a
    dict or JSON text. The provider is None only if there is no call and nothing else identifies
    it. A call that has a `refusal` must not run. Ids and arguments that the provider would not
    take back are corrected in `response` itself. Raises UnknownResponseError.
    """
    writable = True
    if isinstance(response, _TEXT):
        try:
            response, writable = json.loads(response), False
        except (ValueError, RecursionError) as problem:
            raise UnknownResponseError(f"the response is not valid JSON: {problem}") from None
    module, calls = _read(response)
    correct_turn(calls, writable=writable)
    return module, calls


def _read(response: object) -> tuple[Reader | None, list[Call]]:
    if isinstance(response, SEQUENCES):
        return _read_items(response, _owners(response))
    data = fields(response)
    for module in _READERS:
        if (calls := module.read(data)) is not None:
            return module, calls
    gemini.refuse_other_apis(data)
    if data.keys() == {"message"}:
        data = fields(data["message"])
    if _is_message(data):
        return _read_message(data)
    if data.keys() == {"name", "arguments"} and isinstance(data["arguments"], str):
        return openai, openai.legacy_calls({"function_call": data})
    return _read_items([response], _owners([response]))


def _is_message(data: Fields) -> bool:
    if "role" in data:
        return as_text(data["role"]) == "assistant"
    content = data.get("content")
    return (
        "tool_calls" in data
        or "arguments" in fields(data.get("function_call"))
        or ("type" not in data and isinstance(content, list) and bool(_owners(content)))
    )


def _read_message(message: Fields) -> tuple[Reader | None, list[Call]]:
    if items := as_list(message.get("tool_calls"), "tool_calls"):
        owners = _owners(items)
        if not owners or not owners <= {openai, ollama}:
            raise _unknown(items[0])
        module: Reader = openai if openai in owners else ollama
        return module, module.calls(items, None)
    if calls := openai.legacy_calls(message):
        return openai, calls
    content = message.get("content")
    items = () if isinstance(content, str) else as_list(content, "content")
    if owners := _owners(items):
        return _read_items(items, owners)
    # Calls in another library's format must not be mistaken for a plain answer.
    labels = [str(key) for key, value in message.items() if value]
    labels += [as_text(fields(item).get("type")) for item in items]
    if any("call" in label.lower() for label in labels):
        raise _unknown(message)
    return None, []


def _read_items(items: Sequence[Any], owners: set[Reader]) -> tuple[Reader | None, list[Call]]:
    for item in items:
        gemini.refuse_other_apis(fields(item))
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


def _owners(items: Sequence[Any]) -> set[Reader]:
    owners = set()
    for data in map(fields, items):
        for module in _OWNERS:
            if module.owns(data):
                owners.add(module)
                break
    return owners


def _belongs(item: Fields, module: Reader | None) -> bool:
    """Whether an item is allowed in a list of `module`'s items.

    Providers add kinds of item, so an unknown one is allowed beside known ones. A turn of a
    conversation is not: its calls would be skipped, or run a second time.
    """
    if "role" in item or "choices" in item or "candidates" in item:
        content = item.get("content")
        return (
            module is openai_responses
            and as_text(item.get("type")) == "message"
            and as_text(item.get("role")) == "assistant"
            and not (isinstance(content, list) and _owners(content))
        )
    if as_text(item.get("type")) in ("function_call_output", "tool_result"):
        return False
    if module is None:
        return (
            isinstance(item.get("text"), str)
            and as_text(item.get("type")) in ("", "text")
            and ("type" in item or item.keys() == {"text"} or "thought" in item)
        )
    return bool(item)


def _unknown(value: object) -> UnknownResponseError:
    keys = ", ".join(str(key)[:40] for key in islice(fields(value), 8))
    return UnknownResponseError(
        f"{type(value).__name__}{f' with {keys}' if keys else ''} is not a response, assistant "
        "message or tool call of a known provider (of a stream, pass the final message)"
    )
