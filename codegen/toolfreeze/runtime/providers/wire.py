"""What the formats have in common: reading a value that may be an SDK's, and wording a reply."""

from __future__ import annotations

from collections.abc import Mapping

from .call import Call, UnknownResponseError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Collection, Sequence
    from typing import Any, Protocol, TypeAlias

    from ..image import Image
    from ..table import Record

    Json: TypeAlias = dict[str, Any]
    Fields: TypeAlias = Mapping[str, Any]

    class Answer(Protocol):
        """What `reply` reads of a result."""

        @property
        def call(self) -> Call: ...
        @property
        def ok(self) -> bool: ...
        @property
        def text(self) -> str: ...
        @property
        def images(self) -> Sequence[Image]: ...


WEB_IMAGES = ("image/png", "image/jpeg", "image/gif", "image/webp")


def fields(value: object) -> Fields:
    """The keys of a mapping or the attributes of an object; of anything else, none.

    An SDK object is not dumped: that copies the whole response, and warns of every value that a
    compatible server sent with the wrong type.
    """
    if isinstance(value, dict | Mapping):
        return value
    own: Fields = getattr(value, "__dict__", {})
    extra = getattr(value, "__pydantic_extra__", None)
    return {**own, **extra} if extra else own


def listed(value: object, what: str) -> Sequence[Any]:
    """A list in a response, which may be absent."""
    if value is None:
        return ()
    if not isinstance(value, list | tuple):
        raise UnknownResponseError(f"`{what}` should be a list, not {type(value).__name__}")
    return value


def entry(value: object, what: str) -> Fields:
    """The fields of something in a response that has to be an object."""
    if not (isinstance(value, Mapping) or hasattr(value, "__dict__")):
        raise UnknownResponseError(f"{what} should be an object, not {type(value).__name__}")
    return fields(value)


def word(value: object) -> str:
    """A type, role or stop reason as text, though an SDK made it an enum. Else the empty text."""
    value = getattr(value, "value", value)
    return value if isinstance(value, str) else ""


def cut_off(reason: str) -> str:
    """The refusal of each call in a response that ended for `reason`."""
    return f"the response was cut off ({reason}), so none of its calls ran"


def make_call(id: object, name: object, arguments: object, refusal: str | None) -> Call:
    """A call from whatever stood in the place of its id and name."""
    if not (isinstance(name, str) and name):
        name, refusal = "", refusal or "the call names no tool"
    return Call(
        str(id) if isinstance(id, str | int) and id != "" else None, name, arguments, refusal
    )


def heading(record: Record) -> Json:
    """A definition's name and description. Some providers refuse an empty description."""
    if description := record.get("description"):
        return {"name": record["name"], "description": description}
    return {"name": record["name"]}


def showable(answer: Answer, media_types: Collection[str]) -> tuple[str, list[Image]]:
    """An answer's text and images. An image that the provider would refuse becomes a note."""
    lines = [answer.text] if answer.text else []
    lines += [
        f"[an image was left out: this API does not take {image.media_type}]"
        for image in answer.images
        if image.media_type not in media_types
    ]
    return "\n".join(lines), [image for image in answer.images if image.media_type in media_types]


def data_url(image: Image) -> str:
    return f"data:{image.media_type};base64,{image.base64()}"
