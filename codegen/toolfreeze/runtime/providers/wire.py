"""Read the values in a response, whether it is made of dicts or of SDK objects."""

from __future__ import annotations

from collections.abc import Mapping

from .raw_call import Call, UnknownResponseError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from typing import Any, TypeAlias

    Json: TypeAlias = dict[str, Any]
    Fields: TypeAlias = Mapping[str, Any]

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


def as_list(value: object, what: str) -> Sequence[Any]:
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
