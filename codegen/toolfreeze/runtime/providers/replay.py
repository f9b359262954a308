"""Correct a model's turn in place, so that its provider accepts it back in the history.

Servers refuse a conversation in which a call has no id, two calls share one, or a call's
arguments are not a JSON object, even when they wrote that turn themselves.
"""

from __future__ import annotations

import json
from collections.abc import Mapping, MutableMapping

from pydantic_core import SchemaValidator

from ..content import encodable
from ..errors import ToolValidationError
from ..validation.decoding import MAX_SIZE, parse
from .wire import UNPARSED

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from .raw_call import Call

# Mistral takes exactly nine letters or digits, and every other server takes those too.
_ID_LENGTH = 9
# Raises unless its text is a JSON object, and makes no Python object of what is in it.
_check_object = SchemaValidator({"type": "typed-dict", "fields": {}}).validate_json


def correct_turn(calls: Sequence[Call], *, writable: bool) -> None:
    """Give each call a distinct id and parsable arguments, in the objects that it was read from.

    Where the turn cannot be changed, a duplicate id stays, since the reply has to match the turn.
    """
    seen = set()
    for call in calls:
        if call.origin is None:
            continue
        item, id_key, function = call.origin
        call.origin = None
        if id_key and (call.id is None or call.id in seen):
            made = _new_id()
            if (writable and _write(item, id_key, made)) or call.id is None:
                call.id = made
        seen.add(call.id)
        if writable and function is not None and not _is_replayable(call.arguments):
            _write(function, "arguments", _replayable(call))


def _new_id() -> str:
    from random import SystemRandom
    from string import ascii_letters, digits

    return "".join(SystemRandom().choices(ascii_letters + digits, k=_ID_LENGTH))


def _is_replayable(arguments: object) -> bool:
    if not isinstance(arguments, str):
        # A server that sends an object takes one back.
        return arguments is not None
    try:
        # Text past the limit is refused unread.
        if len(arguments) <= MAX_SIZE:
            _check_object(arguments)
    except ValueError:
        return False
    return True


def _replayable(call: Call) -> str:
    """Write a call's arguments as a JSON object.

    Text with no reading is kept under a key that no tool takes. The model sees what it sent, and
    a second run of the turn fails again, where `{}` would run the tool with its defaults.
    """
    try:
        if not call.refusal:
            return json.dumps(parse(call.name, call.arguments))
    except ToolValidationError:
        pass
    return json.dumps({UNPARSED: encodable(call.arguments or "")})


def _write(holder: object, key: str, value: str) -> bool:
    """Set a key or an attribute. Returns False for a frozen object."""
    try:
        if isinstance(holder, MutableMapping):
            holder[key] = value
        elif isinstance(holder, Mapping):
            return False
        else:
            setattr(holder, key, value)
    except (AttributeError, TypeError, ValueError):
        return False
    return True
