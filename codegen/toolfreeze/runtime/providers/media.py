"""Sort a result's images and files into what a provider takes, and text for the rest."""

from __future__ import annotations

from collections.abc import Collection, Sequence

from ..content import File, Image
from .wire import Call

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .base import Answer

WEB_IMAGES = ("image/png", "image/jpeg", "image/gif", "image/webp")
PDF = "application/pdf"
PLAIN_TEXT = "text/plain"
# Where a result takes no media, a user message follows with it.
ATTACHED = "The result is in the next user message."
_ALIASES = {
    "audio/mp3": "audio/mpeg",
    "audio/wave": "audio/wav",
    "audio/x-m4a": "audio/mp4",
    "audio/x-wav": "audio/wav",
    "image/jpg": "image/jpeg",
}


def media_type(item: File | Image) -> str:
    """Return an item's media type, under the name by which providers know it."""
    name = item.media_type.partition(";")[0].strip()
    return _ALIASES.get(name, name)


def contents(
    answer: Answer, supported: Collection[str]
) -> tuple[str, Sequence[Image], Sequence[File]]:
    """Return a result's text, and those of its images and files whose types are `supported`.

    Any text file counts as plain text. If that is not supported, its content joins the text.
    Everything else that is not supported becomes a note.
    """
    if not (answer.images or answer.files):
        return answer.text, (), ()
    lines = [answer.text] if answer.text else []
    images, files = [], []
    for image in answer.images:
        if not image.data:
            lines.append("[an image is empty]")
        elif media_type(image) in supported:
            images.append(image)
        else:
            lines.append(f"[an image was left out: this API does not take {image.media_type}]")
    for file in answer.files:
        text = file.text()
        which = f"the file {file.name}" if file.name else "a file"
        if not file.data:
            lines.append(f"[{which} is empty]")
        elif media_type(file) in supported or (text is not None and PLAIN_TEXT in supported):
            files.append(file)
        elif text is not None:
            lines.append(f"[{which}, {file.media_type}:]\n{text}")
        else:
            lines.append(f"[{which} was left out: this API does not take {file.media_type}]")
    return "\n".join(lines), images, files


def label(call: Call) -> str:
    """Say which call returned the media that follows in a user message."""
    return f"Returned by {call.name} ({call.id}):" if call.id else f"Returned by {call.name}:"


def data_url(item: File | Image) -> str:
    return f"data:{media_type(item)};base64,{item.base64()}"
