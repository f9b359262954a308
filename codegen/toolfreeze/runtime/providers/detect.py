"""Detect which provider sent a response, find the calls in it, and correct them."""

from __future__ import annotations

import json
import re
from collections.abc import Container, Iterator, Mapping, MutableMapping
from contextlib import suppress
from itertools import islice
from os import urandom
from typing import Any

from pydantic_core import SchemaValidator

from ..content import encodable
from ..errors import ToolValidationError
from ..validation.decoding import MAX_SIZE, parse
from . import NAMES, openai, provider, wire
from .base import Provider
from .gemini import refuse_other_apis
from .streams import assemble
from .wire import SEQUENCES, Call, Fields, ModelTurn, UnknownResponseError, as_list, as_text, fields

_TEXT = (str, bytes, bytearray)
_CHAT, _OLLAMA = provider("openai"), provider("ollama")
# Chat's responses are the most common, so they are tried first.
_READERS = sorted(map(provider, sorted(NAMES)), key=lambda each: each is not _CHAT)
# Ollama's calls would be mistaken for Chat's, so it is asked before that.
_OWNERS = sorted(_READERS, key=lambda each: each is not _OLLAMA)
# Mistral takes exactly nine letters or digits, and every other server takes those too.
_ID_LENGTH = 9
_is_valid_name = re.compile(r"[A-Za-z0-9_-]{1,64}").fullmatch
# Raises unless its text is a JSON object, and makes no Python object of what is in it.
_check_object = SchemaValidator({"type": "typed-dict", "fields": {}}).validate_json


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
    _correct(turn, offered, writable)
    return turn


def _read(response: object) -> ModelTurn:
    if isinstance(response, SEQUENCES):
        if (whole := assemble(response)) is None:
            return _read_items(response)
        response = whole
    data = fields(response)
    for reader in _READERS:
        if (turn := reader.read(data)) is not None:
            turn.provider = reader.NAME
            return turn
    if isinstance(response, Iterator):
        return _read(list(response))
    refuse_other_apis(data)
    if data.keys() == {"message"}:
        data = fields(response := data["message"])
    if type(response).__name__.endswith("Delta"):
        raise wire.lone_chunk()
    if _is_message(data):
        return _read_message(response)
    if data.keys() == {"name", "arguments"} and isinstance(data["arguments"], str):
        return _read_message({"function_call": response})
    return _read_items([response])


def _is_message(data: Fields) -> bool:
    if "role" in data:
        return as_text(data["role"]) == "assistant"
    has_calls = "tool_calls" in data or "arguments" in fields(data.get("function_call"))
    return has_calls or ("type" not in data and bool(_owners(data.get("content"))))


def _read_message(given: object) -> ModelTurn:
    message = fields(given)
    if items := as_list(message.get("tool_calls"), "tool_calls"):
        if not (owners := _owners(items)) or owners - {_CHAT, _OLLAMA}:
            raise _unknown(items[0])
        # A piece of a call has an index. So has a whole one from some servers.
        for item in map(fields, items):
            arguments = fields(item.get("function")).get("arguments") or ""
            if item.get("index") is not None and not openai.is_closed(arguments):
                raise wire.lone_chunk()
        owner = _CHAT if _CHAT in owners else _OLLAMA
        return ModelTurn(owner.calls(items), [given], owner.NAME)
    if calls := openai.legacy_calls(message):
        return ModelTurn(calls, [given], _CHAT.NAME)
    content = message.get("content")
    if _owners(items := () if isinstance(content, str) else as_list(content, "content")):
        return _read_items(items)
    # Calls in another library's format must not be mistaken for a plain answer.
    labels = [str(key) for key, value in message.items() if value]
    labels += [as_text(fields(item).get("type")) for item in items]
    if any("call" in label.lower() for label in labels):
        raise _unknown(message)
    return ModelTurn([], [given])


def _read_items(items: wire.Items) -> ModelTurn:
    if len(owners := _owners(items)) > 1 and owners != {_CHAT, _OLLAMA}:
        names = " and ".join(sorted(owner.NAME for owner in owners))
        raise UnknownResponseError(f"the list mixes items of {names}: one reply has one format")
    owner = owners.pop() if owners else None
    for item in items:
        refuse_other_apis(fields(item))
        if not _belongs(fields(item), owner):
            raise _unknown(item)
    if owner in (_CHAT, _OLLAMA):
        return _read_message({"tool_calls": items})
    return ModelTurn(owner.calls(items), items, owner.NAME) if owner else ModelTurn([])


def _owners(items: object) -> set[Provider]:
    """Find the providers that the items of a list come from."""
    listed = map(fields, items) if isinstance(items, SEQUENCES) else ()
    return set(filter(None, (next((x for x in _OWNERS if x.owns(d)), None) for d in listed)))


def _belongs(item: Fields, owner: Provider | None) -> bool:
    """Whether an item is allowed in a list of `owner`'s items.

    Providers add kinds of item, so an unknown one is allowed beside known ones. A turn of a
    conversation is not: its calls would be skipped, or run a second time.
    """
    kind = as_text(item.get("type"))
    if "role" in item or "choices" in item or "candidates" in item:
        is_said = (kind, as_text(item.get("role"))) == ("message", "assistant")
        return (
            is_said and owner is provider("openai-responses") and not _owners(item.get("content"))
        )
    if owner is None:
        is_text = "type" in item or item.keys() == {"text"} or "thought" in item
        return is_text and kind in ("", "text") and isinstance(item.get("text"), str)
    return bool(item) and kind not in ("function_call_output", "tool_result")


def _unknown(value: object) -> UnknownResponseError:
    if error := wire.error_of(fields(value)):
        return wire.no_answer(f"the request failed ({error})")
    keys = ", ".join(str(key)[:40] for key in islice(fields(value), 8))
    return UnknownResponseError(
        f"{type(value).__name__}{f' with {keys}' if keys else ''} is not a response, assistant "
        "message or tool call of a known provider (of a stream, pass all its chunks)"
    )


def _correct(turn: ModelTurn, offered: Container[str] | None, writable: bool) -> None:
    """Correct each call's id, name and arguments, in the objects that it was read from.

    Servers refuse a conversation in which a call has no id or no valid name, two calls share an id,
    or a call's arguments are not a JSON object, even when they wrote that turn themselves. A name
    is left alone if it is `offered`, or if that is None.
    """
    seen = set()
    for call in turn.calls:
        assert call.origin is not None
        item, id_key, function, object_key = call.origin
        call.origin = None
        if id_key and (call.id is None or call.id in seen):
            made = urandom(_ID_LENGTH).hex()[:_ID_LENGTH]
            if _write(turn, item, id_key, made, writable) or call.id is None:
                call.id = made
            else:
                call.turn_id = made
        seen.add(call.id)
        if not (_is_valid_name(call.name) or offered is None or call.name in offered):
            # Not a cleaned name, which could be a real tool's and run on a second reading.
            call.turn_name = wire.INVALID_NAME
            _write(turn, function, "name", wire.INVALID_NAME, writable)
        if not object_key:
            if not _is_object(call.arguments):
                _write(turn, function, "arguments", json.dumps(_as_object(call)), writable)
        elif not isinstance(call.arguments, Mapping):
            _write(turn, function, object_key, _as_object(call), writable)


def _is_object(arguments: object) -> bool:
    if not isinstance(arguments, str):
        return isinstance(arguments, Mapping)
    try:
        # Text past the limit is refused unread.
        if len(arguments) <= MAX_SIZE:
            _check_object(arguments)
    except ValueError:
        return False
    return True


def _as_object(call: Call) -> dict[str, Any]:
    """Read a call's arguments as an object.

    What has no reading is kept under a key that no tool takes. The model sees what it sent, and
    a second run of the turn fails again, where `{}` would run the tool with its defaults.
    """
    if not call.refusal:
        with suppress(ToolValidationError):
            return parse(call.name, call.arguments)
    sent = "" if call.arguments is None else call.arguments
    return {wire.UNPARSED: encodable(sent) if isinstance(sent, str) else f"a {type(sent).__name__}"}


def _write(turn: ModelTurn, holder: Any, key: str, value: object, writable: bool) -> bool:
    """Set a key or an attribute. If the holder is frozen, note the change and return False."""
    with suppress(AttributeError, TypeError, ValueError):
        if writable and isinstance(holder, MutableMapping):
            holder[key] = value
            return True
        if writable and not isinstance(holder, Mapping):
            setattr(holder, key, value)
            return True
    turn.unwritten += ((holder, key, value),)
    return False
