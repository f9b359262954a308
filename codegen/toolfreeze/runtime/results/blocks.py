"""Read content blocks that are dicts: those of MCP, LangChain, OpenAI Agents and Strands."""

from __future__ import annotations

from contextlib import suppress
from json import loads

from ..content import File, Image
from .reply import Reply, guess_type
from .serialize import jsonable, to_json

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping
    from typing import Any

_STRANDS_KINDS = {"text", "json", "image", "document", "searchResult"}
_STRANDS_KEYS = {"status", "content", "toolUseId"}
_MEDIA_KINDS = ("image", "image_url", "file", "document", "audio", "video", "text-plain")


class UserContent:
    """An MCP content `block` whose audience leaves out the model."""

    __slots__ = ("block",)

    def __init__(self, block: dict[str, Any]) -> None:
        self.block = block

    def __repr__(self) -> str:
        return f"UserContent({self.block!r})"


class Summarized(dict[str, "Any"]):
    """An MCP result's structured content, with the text that a model is told beside it."""

    def __init__(self, data: dict[str, Any], summary: str) -> None:
        super().__init__(data)
        self.summary = summary


def summary_of(value: object) -> str | None:
    """Return the summary of a remote tool's value, whose structured content is its first part."""
    first = value[0] if type(value) is list and value else value
    return first.summary if isinstance(first, Summarized) else None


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


def read_mcp_block(block: dict[str, Any]) -> str | Image | File | UserContent | dict[str, Any]:
    """Convert an MCP content block. A link, or a block that cannot be decoded, stays a dict."""
    audience = (block.get("annotations") or {}).get("audience")
    if audience and "assistant" not in audience:
        return UserContent(block)
    body = block.get("resource", block)
    if "text" in body:
        return str(body["text"])
    data = body.get("data", body.get("blob"))
    if data is not None:
        from urllib.parse import unquote, urlsplit

        reply = Reply()
        try:
            name = unquote(urlsplit(body.get("uri", "")).path.rpartition("/")[2]) or None
            reply.add_base64(data, body.get("mimeType"), name)
        except (ValueError, LookupError):
            return f"[{block.get('type')} content was left out: it cannot be decoded]"
        return reply.images[0] if reply.images else reply.files[0]
    return {key: value for key, value in block.items() if key != "_meta"}


def add_mcp_block(reply: Reply, block: dict[str, Any]) -> None:
    content = read_mcp_block(block)
    if isinstance(content, UserContent):
        reply.user_blocks += (content.block,)
    elif isinstance(content, str):
        reply.add_text(content)
    elif isinstance(content, dict):
        add_json(reply, content)
    else:
        reply.attach(content)


def add_json(reply: Reply, value: object) -> None:
    data = jsonable(value)
    reply.lines.append(to_json(data))
    reply.items.append(data)


def is_typed_block(value: object) -> bool:
    """Whether `value` is a text or media block, as LangChain and OpenAI Agents write them."""
    if not isinstance(value, dict):
        return False
    if value.get("type") == "text":
        return isinstance(value.get("text"), str)
    return value.get("type") in _MEDIA_KINDS and any(_source(value))


def add_typed_block(reply: Reply, block: Mapping[str, Any]) -> None:
    data, location, media_type = _source(block)
    if block["type"] == "text":
        reply.add_text(block["text"])
    elif data:
        name = block.get("filename") or (block.get("extras") or {}).get("filename")
        reply.add_base64(data, media_type, name)
    elif location:
        reply.add_link(block["type"].removesuffix("_url"), location)
    else:
        add_json(reply, block)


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
    content = value.get("content")
    if not (isinstance(content, list) and isinstance(value.get("status"), str)):
        return False
    return is_strands_tool or (
        value["status"] in ("success", "error")
        and value.keys() <= _STRANDS_KEYS
        and bool(content)
        and all(
            isinstance(each, dict) and len(each) == 1 and each.keys() <= _STRANDS_KINDS
            for each in content
        )
    )


def add_strands_result(reply: Reply, result: dict[str, Any]) -> None:
    reply.failed = result["status"] == "error"
    reply.metadata = {key: result[key] for key in result if key not in _STRANDS_KEYS} or None
    for block in result["content"]:
        for kind, body in block.items() if isinstance(block, dict) else [("text", block)]:
            is_media = kind in ("image", "document") and isinstance(body, dict)
            data = body.get("source", {}).get("bytes") if is_media else None
            if kind == "image" and data is not None:
                reply.attach(Image(data, f"image/{body['format']}"))
            elif kind == "document" and data is not None:
                reply.attach(File(data, guess_type(body.get("format")), body.get("name")))
            elif kind == "text" and isinstance(body, str):
                reply.add_text(body)
            else:
                add_json(reply, body)
