"""Detect which provider sent a response, and find the calls in it."""

from __future__ import annotations

import json
from collections.abc import Iterator
from itertools import islice

from . import NAMES, can_read, gemini, ollama, openai, openai_responses, provider
from .raw_call import ModelTurn, UnknownResponseError
from .replay import correct
from .streams import assemble
from .wire import SEQUENCES, as_list, as_text, error_of, fields, lone_chunk, no_answer

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Container, Sequence
    from typing import Any

    from . import anthropic, bedrock, mcp
    from .base import DeferredLoader, Fields, Provider, Reader

    # So that mypy checks each module against its protocol.
    _conforming: tuple[list[Provider], list[Reader], list[DeferredLoader]]
    _conforming = [mcp], [bedrock, gemini, ollama, openai], [anthropic, openai_responses]

_TEXT = (str, bytes, bytearray)
_ALL = [each for each in map(provider, sorted(NAMES)) if can_read(each)]
# Chat's responses are the most common, so they are tried first.
_READERS = sorted(_ALL, key=lambda each: each is not openai)
# Ollama's calls would be mistaken for Chat's, so it is asked before that.
_OWNERS = sorted(_READERS, key=lambda each: each is not ollama)


def read(response: Any, offered: Container[str] | None = None) -> ModelTurn:
    """Read the model's turn in `response`, with the calls that we answer.

    It may be a whole response, a stream's chunks, a message, one call or a list of calls, each as
    an SDK object, a dict or JSON text. A call that has a `refusal` must not run. What the provider
    would not take back is corrected in `response` itself. Raises UnknownResponseError.
    """
    writable = True
    if isinstance(response, _TEXT):
        try:
            response, writable = json.loads(response), False
        except (ValueError, RecursionError) as problem:
            raise UnknownResponseError(f"the response is not valid JSON: {problem}") from None
    turn = _read(response)
    correct(turn, offered, writable)
    return turn


def _read(response: object) -> ModelTurn:
    if isinstance(response, SEQUENCES):
        if (whole := assemble(response)) is None:
            return _read_items(response, _owners(response))
        response = whole
    data = fields(response)
    for module in _READERS:
        if (turn := module.read(data)) is not None:
            turn.provider = module.NAME
            return turn
    if isinstance(response, Iterator):
        return _read(list(response))
    gemini.refuse_other_apis(data)
    if data.keys() == {"message"}:
        data = fields(response := data["message"])
    if type(response).__name__.endswith("Delta"):
        raise lone_chunk()
    if _is_message(data):
        return _read_message(response)
    if data.keys() == {"name", "arguments"} and isinstance(data["arguments"], str):
        return _read_message({"function_call": response})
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


def _read_message(given: object) -> ModelTurn:
    message = fields(given)
    if items := as_list(message.get("tool_calls"), "tool_calls"):
        owners = _owners(items)
        if not owners or not owners <= {openai, ollama}:
            raise _unknown(items[0])
        # A piece of a call has an index. So has a whole one from some servers.
        for item in map(fields, items):
            arguments = fields(item.get("function")).get("arguments") or ""
            if item.get("index") is not None and not openai.is_closed(arguments):
                raise lone_chunk()
        module: Reader = openai if openai in owners else ollama
        return ModelTurn(module.calls(items, None), [given], module.NAME)
    if calls := openai.legacy_calls(message):
        return ModelTurn(calls, [given], openai.NAME)
    content = message.get("content")
    items = () if isinstance(content, str) else as_list(content, "content")
    if owners := _owners(items):
        return _read_items(items, owners)
    # Calls in another library's format must not be mistaken for a plain answer.
    labels = [str(key) for key, value in message.items() if value]
    labels += [as_text(fields(item).get("type")) for item in items]
    if any("call" in label.lower() for label in labels):
        raise _unknown(message)
    return ModelTurn([], [given])


def _read_items(items: Sequence[Any], owners: set[Reader]) -> ModelTurn:
    for item in items:
        gemini.refuse_other_apis(fields(item))
    if len(owners) > 1 and owners != {openai, ollama}:
        names = " and ".join(sorted(owner.NAME for owner in owners))
        raise UnknownResponseError(f"the list mixes items of {names}: one reply has one format")
    module = owners.pop() if owners else None
    for item in items:
        if not _belongs(fields(item), module):
            raise _unknown(item)
    if module is None:
        return ModelTurn([])
    if module in (openai, ollama):
        return _read_message({"tool_calls": items})
    return ModelTurn(module.calls(items, None), items, module.NAME)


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
    if error := error_of(fields(value)):
        return no_answer(f"the request failed ({error})")
    keys = ", ".join(str(key)[:40] for key in islice(fields(value), 8))
    return UnknownResponseError(
        f"{type(value).__name__}{f' with {keys}' if keys else ''} is not a response, assistant "
        "message or tool call of a known provider (of a stream, pass all its chunks)"
    )
