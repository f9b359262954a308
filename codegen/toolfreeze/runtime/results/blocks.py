"""Collect the parts of a result from the content blocks of MCP, LangChain, OpenAI and Strands."""

from __future__ import annotations

from binascii import a2b_base64
from collections.abc import Mapping
from contextlib import suppress
from json import loads
from typing import Any

from ..content import File, Image, is_file, is_image
from .serialize import jsonable, to_json

_STRANDS_KINDS = {"text", "json", "image", "document", "searchResult"}
_STRANDS_KEYS = {"status", "content", "toolUseId"}
_MEDIA_KINDS = ("image", "image_url", "file", "document", "audio", "video", "text-plain")
# Python 3.11's table lacks these.
_MORE_TYPES = {
    "docx": "application/vnd.openxmlformats-officedocument.wordprocessingml.document",
    "xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
    "md": "text/markdown",
}


class UserContent:
    """An MCP content `block` whose audience leaves out the model."""

    def __init__(self, block: dict[str, Any]) -> None:
        self.block = block

    def __repr__(self) -> str:
        return f"UserContent({self.block!r})"


class Summarized(dict[str, Any]):
    """An MCP result's structured content, with the text that a model is told beside it."""

    def __init__(self, data: dict[str, Any], summary: str) -> None:
        super().__init__(data)
        self.summary = summary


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

    def add(self, content: object) -> None:
        """Add text, an attachment, a block for the user, or else data."""
        if isinstance(content, str):
            self.lines.append(str.__str__(content))
            self.items.append(content)
        elif isinstance(content, UserContent):
            self.user_blocks += (content.block,)
        elif is_file(content) and not content.media_type.startswith("image/"):
            self.files += (content,)
        elif is_file(content) or is_image(content):
            self.images += (Image(content.data, content.media_type),)
        else:
            self.add_json(jsonable(content))

    def add_json(self, data: object) -> None:
        self.lines.append(to_json(data))
        self.items.append(data)


def adds_to(one: object, other: object) -> bool:
    """Whether `one` holds a value that `other` lacks, as JSON data or as the text of such data.

    An MCP result's text often repeats its structured content: whole, unwrapped or item by item.
    """
    return not _scalars(one) <= _scalars(other)


def _scalars(data: object) -> set[object]:
    found, waiting = set(), [data]
    for each in waiting:
        if isinstance(each, str):
            with suppress(ValueError, RecursionError):
                waiting.append(loads(each))
                continue
        if isinstance(each, dict | list):
            waiting += each.values() if isinstance(each, dict) else each
        else:
            found.add(each)
    return found


def _attachment(data: str, media_type: str | None, name: str | None = None) -> Image | File:
    """Decode base64 data, or a `data:` URL with a media type of its own."""
    from urllib.parse import unquote_to_bytes

    header = ";base64"
    if data.startswith("data:"):
        header, _, data = data[5:].partition(",")
        media_type = header.removesuffix(";base64") or "text/plain"
    decoded = a2b_base64(data) if header.endswith(";base64") else unquote_to_bytes(data)
    file = File(decoded, media_type or _guess_type(name), name)
    return Image(file.data, file.media_type) if file.media_type.startswith("image/") else file


def link(kind: str, location: str) -> str | Image | File:
    """Read a `data:` URL. Any other URL or id is named in the text, and never fetched."""
    return _attachment(location, None) if location.startswith("data:") else f"[{kind}: {location}]"


def _guess_type(name: str | None) -> str:
    """Guess a media type from a file's name, by Python's own table and not the machine's."""
    from mimetypes import MimeTypes

    suffix = (name or "").rpartition(".")[2].lower()
    known = MimeTypes().types_map[True].get(f".{suffix}", "application/octet-stream")
    return _MORE_TYPES.get(suffix, known)


def read_mcp_block(block: dict[str, Any]) -> str | Image | File | UserContent | dict[str, Any]:
    """Convert an MCP content block. A link, or a block that cannot be decoded, stays a dict."""
    audience = (block.get("annotations") or {}).get("audience")
    if audience and "assistant" not in audience:
        return UserContent(block)
    body = block.get("resource", block)
    if "text" in body:
        return str(body["text"])
    if (data := body.get("data", body.get("blob"))) is None:
        return {key: value for key, value in block.items() if key != "_meta"}
    from urllib.parse import unquote, urlsplit

    try:
        name = unquote(urlsplit(body.get("uri", "")).path.rpartition("/")[2]) or None
        return _attachment(data, body.get("mimeType"), name)
    except (ValueError, LookupError):
        return f"[{block.get('type')} content was left out: it cannot be decoded]"


def is_typed_block(value: object) -> bool:
    """Whether `value` is a text or media block, as LangChain and OpenAI Agents write them."""
    if not isinstance(value, dict):
        return False
    if value.get("type") == "text":
        return isinstance(value.get("text"), str)
    return value.get("type") in _MEDIA_KINDS and any(_source(value))


def read_typed_block(block: Any) -> object:
    data, location, media_type = _source(block)
    if block["type"] == "text":
        return block["text"]
    if data:
        name = block.get("filename") or (block.get("extras") or {}).get("filename")
        return _attachment(data, media_type, name)
    return link(block["type"].removesuffix("_url"), location) if location else block


def _source(block: Mapping[str, Any]) -> tuple[str | None, str | None, str | None]:
    """Find a media block's base64 data, its URL or id, and its media type."""
    fields = dict(block)
    # Anthropic's and OpenAI's own forms, which LangChain passes on, nest these one level down.
    for key in ("source", "image_url", "file"):
        if isinstance(fields.get(key), dict):
            fields |= fields.pop(key)

    def first(*keys: str) -> str | None:
        return next((fields[key] for key in keys if isinstance(fields.get(key), str)), None)

    is_text = "text" in (fields["type"], fields.get("source_type"))
    return (
        None if is_text else first("base64", "data", "file_data"),
        first("url", "image_url", "file_url", "file_id"),
        first("mime_type", "media_type"),
    )


def is_strands_result(value: dict[Any, Any], is_strands_tool: bool) -> bool:
    """Whether a dict is a Strands result. From any other tool, it must have exactly that shape."""
    content, status = value.get("content"), value.get("status")
    if not (isinstance(content, list) and isinstance(status, str)):
        return False
    fit = [isinstance(x, dict) and len(x) == 1 and x.keys() <= _STRANDS_KINDS for x in content]
    is_exact = status in ("success", "error") and value.keys() <= _STRANDS_KEYS
    return is_strands_tool or (is_exact and bool(fit) and all(fit))


def add_strands_result(reply: Reply, result: dict[str, Any]) -> None:
    reply.failed = result["status"] == "error"
    reply.metadata = {key: result[key] for key in result if key not in _STRANDS_KEYS} or None
    for block in result["content"]:
        for entry in block.items() if isinstance(block, dict) else [("text", block)]:
            match entry:
                case "image", {"source": {"bytes": data}} as body:
                    reply.add(Image(data, f"image/{body['format']}"))
                case "document", {"source": {"bytes": data}} as body:
                    reply.add(File(data, _guess_type(body.get("format")), body.get("name")))
                case "text", str(text):
                    reply.add(text)
                case _, other:
                    reply.add_json(jsonable(other))
