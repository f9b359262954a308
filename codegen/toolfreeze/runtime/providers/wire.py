"""Helpers for reading SDK objects and building replies, shared by all providers."""

from __future__ import annotations

from collections.abc import Mapping

from .raw_call import Call, UnknownResponseError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Collection, Sequence
    from typing import Any

    from ..content import Image
    from ..table import Record
    from .base import Answer, Fields, Json


WEB_IMAGES = ("image/png", "image/jpeg", "image/gif", "image/webp")


def fields(value: object) -> Fields:
    """Return a mapping's items or an object's attributes. Anything else has none.

    An SDK object is not dumped: that copies the whole response, and warns of every value that a
    compatible server sent with the wrong type.
    """
    if isinstance(value, dict | Mapping):
        return value
    own: Fields = getattr(value, "__dict__", {})
    extra = getattr(value, "__pydantic_extra__", None)
    return {**own, **extra} if extra else own


def as_list(value: object, what: str) -> Sequence[Any]:
    """Check that a value in a response is a list. None counts as an empty one."""
    if value is None:
        return ()
    if not isinstance(value, list | tuple):
        raise UnknownResponseError(f"`{what}` should be a list, not {type(value).__name__}")
    return value


def as_object(value: object, what: str) -> Fields:
    """Check that a value in a response is an object, and return its fields."""
    if not (isinstance(value, Mapping) or hasattr(value, "__dict__")):
        raise UnknownResponseError(f"{what} should be an object, not {type(value).__name__}")
    return fields(value)


def as_text(value: object) -> str:
    """Return a string or a string enum's value, and "" for anything else."""
    value = getattr(value, "value", value)
    return value if isinstance(value, str) else ""


def cut_off(reason: str) -> str:
    """Build the refusal for the calls of a response that ended early for `reason`."""
    return f"the response was cut off ({reason}), so none of its calls ran"


def make_call(id: object, name: object, arguments: object, refusal: str | None) -> Call:
    """Build a Call from an id and a name that may be missing or of the wrong type."""
    if not (isinstance(name, str) and name):
        name, refusal = "", refusal or "the call names no tool"
    return Call(
        str(id) if isinstance(id, str | int) and id != "" else None, name, arguments, refusal
    )


def name_and_description(record: Record) -> Json:
    """A definition's name and description. Some providers refuse an empty description."""
    if description := record.get("description"):
        return {"name": record["name"], "description": description}
    return {"name": record["name"]}


def text_and_images(answer: Answer, media_types: Collection[str]) -> tuple[str, list[Image]]:
    """Return a result's text and images. An unsupported image becomes a note."""
    lines = [answer.text] if answer.text else []
    lines += [
        f"[an image was left out: this API does not take {image.media_type}]"
        for image in answer.images
        if image.media_type not in media_types
    ]
    return "\n".join(lines), [image for image in answer.images if image.media_type in media_types]


def data_url(image: Image) -> str:
    return f"data:{image.media_type};base64,{image.base64()}"
