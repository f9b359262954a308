"""Collect the parts of a result: those for the model, and those for the app alone."""

from __future__ import annotations

from binascii import a2b_base64

from ..content import File, Image, is_file

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


class Reply:
    """What a tool's value comes to, once it is unpacked and serialized.

    Attributes:
        lines: The pieces of the text.
        items: The JSON form of each piece, where the value is a list or a result object.
        form: "text" or "json" if the text is the whole value in that form, else "parts".
        structured: The structured content that a result object gave, as JSON text.
        mcp_data: The structured content of an MCP result.
        mcp_meta: The `_meta` of an MCP result.
        user_blocks: The MCP content blocks whose audience leaves out the model.
    """

    form = "parts"
    failed = False
    metadata: Any = None
    structured: str | None = None
    mcp_data: Any = None
    mcp_meta: dict[str, Any] | None = None
    images: tuple[Image, ...] = ()
    files: tuple[File, ...] = ()
    user_blocks: tuple[dict[str, Any], ...] = ()

    def __init__(self) -> None:
        self.lines: list[str] = []
        self.items: list[Any] = []

    def add_text(self, text: str) -> None:
        self.lines.append(text)
        self.items.append(text)

    def attach(self, content: Image | File) -> None:
        """Add an image or a file. A File of an image type is sent as an image."""
        if is_file(content) and not content.media_type.startswith("image/"):
            self.files += (content,)
        else:
            self.images += (Image(content.data, content.media_type),)

    def add_base64(self, data: str, media_type: str | None, name: str | None = None) -> None:
        """Attach base64 data, which may be a `data:` URL with a media type of its own."""
        if data.startswith("data:"):
            header, _, data = data[5:].partition(",")
            media_type = header.removesuffix(";base64") or "text/plain"
            if not header.endswith(";base64"):
                from urllib.parse import unquote_to_bytes

                self.attach(File(unquote_to_bytes(data), media_type, name))
                return
        self.attach(File(a2b_base64(data), media_type or guess_type(name), name))

    def add_link(self, kind: str, location: str) -> None:
        """Attach a `data:` URL. Any other URL or id is named in the text, and never fetched."""
        if location.startswith("data:"):
            self.add_base64(location, None)
        else:
            self.add_text(f"[{kind}: {location}]")


def guess_type(name: str | None) -> str:
    """Guess a media type from a file's name, by Python's own table and not the machine's."""
    from mimetypes import MimeTypes

    suffix = (name or "").rpartition(".")[2].lower()
    return _MORE_TYPES.get(suffix) or (
        MimeTypes().types_map[True].get(f".{suffix}", "application/octet-stream")
    )


# Python 3.11's table lacks these.
_MORE_TYPES = {
    "docx": "application/vnd.openxmlformats-officedocument.wordprocessingml.document",
    "xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
    "md": "text/markdown",
}
