"""A model's turn and its calls, and how to read a response of dicts or of SDK objects."""

from __future__ import annotations

from binascii import b2a_base64
from collections.abc import Mapping, Sequence

from ..content import encodable
from ..errors import BaseToolError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

Json = dict[str, "Any"]
Fields = Mapping[str, "Any"]
# The blocks, parts, calls or messages in a response.
Items = Sequence["Any"]

# Holds the text of arguments that are not JSON, in a turn that has been corrected.
UNPARSED = "INVALID_JSON"
# Stands there for a name that no tool has and no server would take.
INVALID_NAME = "INVALID_NAME"
# A request needs these even when they are null. Servers refuse some other nulls.
_NULLABLE = ("code", "content", "document_title", "outputs", "result", "title")
# Every response passes these checks many times, and `a | b` would build a union for each.
SEQUENCES = (list, tuple)
_MAPPINGS = (dict, Mapping)
_IDS = (str, int)
# What the SDKs add to a response, and how their dumps spell a Python keyword.
_SDK_KEYS = ("parsed", "parsed_arguments", "parsed_output")
_KEYWORDS = {"async_": "async", "from_": "from"}
# Below these, every key is the model's own.
_ARGUMENT_KEYS = ("args", "arguments", "input")


class UnknownResponseError(BaseToolError, ValueError):
    """What was given as a response has no provider's shape, or cannot be answered. Nothing ran."""


class Pause:
    """What is kept of a pending call, so that it is decided once and runs as it was shown."""

    def __init__(self, key: str, asks: bool, defaults: Json | None) -> None:
        self.key = key  # Names this one pause in any process, for `claim`.
        self.asks = asks  # Whether it needs approval, or merely waits behind a call that does.
        self.defaults = defaults  # The values that nobody sent. Format 2 did not store them.


class Call:
    """A call as it was sent: `arguments` may be text, a mapping, None or anything else.

    Attributes:
        id: None where the format has none.
        refusal: Why the call must not run, as when its response was cut off. It is answered all
            the same, since a provider rejects a conversation in which a call has no answer.
        caller: What the Responses API wants echoed.
        origin: Where the call stands in its response, while that is being read.
        own_id: For a call that an approver could not tell by its `id`. No provider is sent it.
        turn_name: Its name in the corrected turn.
        turn_id: Its id there, if the app's copy of the turn is frozen and still has a duplicate.
    """

    caller: Json | None = None
    origin: tuple[object, str, object, str] | None = None
    own_id: str | None = None
    turn_id: str | None = None
    pause: Pause | None = None

    def __init__(self, id: str | None, name: str, arguments: Any, refusal: str | None = None):
        self.id = id
        self.name = self.turn_name = name
        self.arguments = arguments
        self.refusal = refusal

    def __repr__(self) -> str:
        return f"Call(id={self.id!r}, name={self.name!r}, arguments={self.arguments!r})"


class ModelTurn:
    """What was read from a response.

    Attributes:
        calls: The calls that we answer, in order.
        items: What the provider's `turn` takes, as it was given. It is copied only on request.
        provider: Its name, or None if there is no call and nothing else identifies one.
        model: The model's id, where the response has it and the reply depends on it.
        paused: Whether the server will continue the turn once it is sent back.
        unwritten: The corrections that `items` would not take: object, key and value.
    """

    model: str | None = None
    paused = False
    unwritten: tuple[tuple[object, str, object], ...] = ()

    def __init__(self, calls: list[Call], items: Items | None = None, provider: str | None = None):
        self.calls = calls
        self.items = items
        self.provider = provider

    def corrected_items(self) -> list[Json] | None:
        """Copy the items as JSON data, with every correction. None if there are none to give."""
        changes: dict[int, Json] = {}
        for holder, key, value in self.unwritten:
            changes.setdefault(id(holder), {})[key] = value
        try:
            return None if self.items is None else list(as_json(self.items, changes))
        except RecursionError:
            return None


def fields(value: object) -> Fields:
    """Return a mapping's items or an object's attributes. Anything else has none.

    An SDK object is not dumped: that copies the whole response, and warns of every value that a
    compatible server sent with the wrong type.
    """
    if isinstance(value, _MAPPINGS):
        return value
    if value is None:
        return {}
    own: Fields = getattr(value, "__dict__", {})
    extra = getattr(value, "__pydantic_extra__", None)
    return {**own, **extra} if extra else own


def as_list(value: object, what: str) -> Items:
    """Check that a value in a response is a list. None counts as an empty one."""
    if value is None:
        return ()
    if not isinstance(value, SEQUENCES):
        raise UnknownResponseError(f"`{what}` should be a list, not {type(value).__name__}")
    return value


def as_object(value: object, what: str) -> Fields:
    """Check that a value in a response is an object, and return its fields."""
    if isinstance(value, _MAPPINGS):
        return value
    if not hasattr(value, "__dict__"):
        raise UnknownResponseError(f"{what} should be an object, not {type(value).__name__}")
    return fields(value)


def as_text(value: object) -> str:
    """Return a string or a string enum's value, and "" for anything else."""
    if type(value) is str:
        return value
    value = getattr(value, "value", value)
    return value if isinstance(value, str) else ""


def as_json(value: Any, changes: Mapping[int, Any] | None = None, is_data: bool = False) -> Any:
    """Copy a part of a response as it was on the wire, with `changes` by the id of their object."""
    if value is None or isinstance(value, int | float):
        return value
    if isinstance(value, str):
        return encodable(as_text(value))
    if isinstance(value, bytes | bytearray):
        return b2a_base64(value, newline=False).decode()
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


def refuse(calls: list[Call], reason: str) -> list[Call]:
    """Keep the calls of a response that ended early for `reason` from running."""
    for call in calls:
        call.refusal = f"the response was cut off ({reason}), so none of its calls ran"
    return calls


def no_answer(cause: str) -> UnknownResponseError:
    """Build the error for a response that has no call to answer, and is not a final answer."""
    return UnknownResponseError(f"{cause}, so there is no answer: send the request again")


def malformed(reason: str) -> UnknownResponseError:
    return no_answer(f"the model tried to call a tool and failed ({reason})")


def later_calls(what: str) -> UnknownResponseError:
    """Build the error for calls in an alternative to the first, since only one can go on."""
    return UnknownResponseError(
        f"the first {what} has no call, but a later one has: pass the {what} to go on from"
    )


def lone_chunk() -> UnknownResponseError:
    return UnknownResponseError("this is only a part of a stream: pass a list of all its chunks")


def error_of(data: Fields) -> str:
    """Describe the error that a response or an event holds, or return "" if it holds none."""
    error = data.get("error") or (data if data.get("type") == "error" else None)
    # Bedrock names an event after its exception.
    error = error or next((data[key] for key in data if str(key).endswith("Exception")), None)
    return str(fields(error).get("message") or error)[:500] if error else ""


def without_nulls(item: Json) -> Json:
    """Drop the nulls that the dump of an SDK object has for what the server never sent."""
    kept = {key: value for key, value in item.items() if value is not None or key in _NULLABLE}
    for key in ("citations", "content"):
        if isinstance(items := kept.get(key), list):
            kept[key] = [without_nulls(x) if isinstance(x, dict) else x for x in items]
    return kept


def is_blank(block: Json) -> bool:
    """Whether a block of text has none. Servers send such blocks, and refuse them."""
    return "text" in block and not as_text(block["text"]).strip()


def make_call(id: object, name: object, arguments: object, refusal: str | None = None) -> Call:
    """Build a Call from an id and a name that may be missing or of the wrong type."""
    if not (isinstance(name, str) and name):
        name, refusal = "", refusal or "the call names no tool"
    return Call(str(id) if isinstance(id, _IDS) and id != "" else None, name, arguments, refusal)


def call_at(item: object, id_key: str, function: object, object_key: str = "") -> Call:
    """Read a call, and note where it stands, so that it can be corrected there.

    `item` has its id, unless `id_key` is empty. `function` has its name, and its arguments: as an
    object under `object_key`, or else as text.
    """
    data = fields(function)
    arguments = data.get(object_key or "arguments")
    id = (data if item is function else fields(item)).get(id_key)
    call = make_call(id, data.get("name"), arguments)
    call.origin = item, id_key, function, object_key
    return call
