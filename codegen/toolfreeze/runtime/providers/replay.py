"""Make a model's turn fit to go back to its provider in the history.

Servers refuse a conversation in which a call has no id or no valid name, two calls share an id, or
a call's arguments are not a JSON object, even when they wrote that turn themselves.
"""

from __future__ import annotations

import json
import re
from base64 import b64encode
from collections.abc import Container, Mapping, MutableMapping
from contextlib import suppress
from os import urandom
from typing import Any

from pydantic_core import SchemaValidator

from ..content import encodable
from ..errors import ToolValidationError
from ..validation.decoding import MAX_SIZE, parse
from .raw_call import Call, ModelTurn
from .wire import INVALID_NAME, SEQUENCES, UNPARSED, as_text, fields

# Mistral takes exactly nine letters or digits, and every other server takes those too.
_ID_LENGTH = 9
_is_valid_name = re.compile(r"[A-Za-z0-9_-]{1,64}").fullmatch
# Raises unless its text is a JSON object, and makes no Python object of what is in it.
_check_object = SchemaValidator({"type": "typed-dict", "fields": {}}).validate_json
# What the SDKs add to a response, and how their dumps spell a Python keyword.
_SDK_KEYS = ("parsed", "parsed_arguments", "parsed_output")
_KEYWORDS = {"async_": "async", "from_": "from"}
# Below these, every key is the model's own.
_ARGUMENT_KEYS = ("args", "arguments", "input")


def correct(turn: ModelTurn, offered: Container[str] | None, writable: bool) -> None:
    """Correct each call's id, name and arguments, in the objects that it was read from.

    A name is left alone if it is `offered`, or if that is None.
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
            call.turn_name = INVALID_NAME
            _write(turn, function, "name", INVALID_NAME, writable)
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
    return {UNPARSED: encodable(sent) if isinstance(sent, str) else f"a {type(sent).__name__}"}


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


def items_of(turn: ModelTurn) -> list[Any] | None:
    """Copy the turn's items as JSON data, with every correction. None if there are none to give."""
    changes: dict[int, dict[str, object]] = {}
    for holder, key, value in turn.unwritten:
        changes.setdefault(id(holder), {})[key] = value
    with suppress(RecursionError):
        return None if turn.items is None else list(as_json(turn.items, changes))
    return None


def as_json(value: Any, changes: Mapping[int, Any] | None = None, is_data: bool = False) -> Any:
    """Copy a part of a response as it was on the wire, with `changes` by the id of their object."""
    if value is None or isinstance(value, int | float):
        return value
    if isinstance(value, str):
        return encodable(as_text(value))
    if isinstance(value, bytes | bytearray):
        return b64encode(value).decode()
    if isinstance(value, SEQUENCES):
        return [as_json(each, changes, is_data) for each in value]
    declared = getattr(type(value), "__pydantic_fields__", {})
    given = getattr(value, "__pydantic_fields_set__", ())
    copy = {}
    for key, each in {**fields(value), **(changes or {}).get(id(value), {})}.items():
        if is_data:
            copy[encodable(str(key))] = as_json(each, None, True)
        elif key not in _SDK_KEYS and (each is not None or key in given or key not in declared):
            name = getattr(declared.get(key), "alias", None) or _KEYWORDS.get(key, key)
            copy[name] = as_json(each, changes, key in _ARGUMENT_KEYS)
    return copy
