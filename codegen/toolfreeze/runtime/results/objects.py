"""Unpack frameworks' result objects, which are recognised without importing the frameworks."""

from __future__ import annotations

from collections.abc import Callable
from functools import lru_cache
from typing import Any

from ..content import File
from ..providers.wire import SEQUENCES, fields
from . import blocks
from .blocks import Reply, link
from .serialize import jsonable, to_json
from .signals import class_key

# Adds an object to a reply, and returns the values in it that are still to be added.
_Reader = Callable[[Reply, Any], list[Any] | None]
# The classes that hold a value of any type, and the one dict that is declared as a class.
_WRAPPERS = {("pydantic_ai", "ToolReturn"), ("strands", "ToolResult")}
_TOOL_OUTPUTS = {("toolfreeze", "ToolOutput"), ("reactive_agents", "ToolOutput")}


def _find_reader(cls: type) -> _Reader | None:
    """Find the reader for a class of result objects, or return None for any other class."""
    is_attachment = hasattr(cls, "__toolfreeze_image__") or hasattr(cls, "__toolfreeze_file__")
    if is_attachment or cls is blocks.UserContent:
        return Reply.add
    return next((_READERS[key] for key in map(class_key, cls.__mro__) if key in _READERS), None)


reader_of: Callable[[type], _Reader | None] = lru_cache(maxsize=1024)(_find_reader)


def is_wrapper(cls: type) -> bool:
    """Whether a return type of `cls` says nothing about the value inside."""
    return class_key(cls) in _WRAPPERS


def is_failure(value: object) -> bool:
    """Whether a tool returned an object that reports an error."""
    if type(value) is dict:
        is_error = value.get("is_error") is True and isinstance(value.get("content"), list)
        return is_error or (blocks.is_strands_result(value, True) and value["status"] == "error")
    reader = reader_of(value.__class__)
    if reader is _mcp_result:
        # Version 1 of the SDK names its fields as the protocol does.
        return any(map(vars(value).get, ("is_error", "isError")))
    if reader in (_tool_message, _command):
        messages = _tool_messages(value) if reader is _command else [value]
        return any(fields(each).get("status") == "error" for each in messages)
    return reader is _input_required or is_failed_output(value)


def is_failed_output(value: object) -> bool:
    """Whether `value` is a reactive-agents `ToolOutput`, or our own, that did not succeed."""
    kind = type(value)
    return (
        hasattr(kind, "__pydantic_fields__")
        and getattr(value, "success", True) is False
        and not _TOOL_OUTPUTS.isdisjoint(map(class_key, kind.__mro__))
    )


def _mcp_block(reply: Reply, block: Any) -> None:
    data = block.model_dump(mode="json", by_alias=True, exclude_none=True)
    reply.add(blocks.read_mcp_block(data))


def _mcp_helper(reply: Reply, helper: Any) -> None:
    """The `Image` and `Audio` of the MCP SDK and FastMCP, which may read a path."""
    _mcp_block(reply, (getattr(helper, "to_image_content", None) or helper.to_audio_content)())


def _mcp_result(reply: Reply, result: Any) -> None:
    reply.metadata = reply.mcp_meta = result.meta
    for block in result.content:
        _mcp_block(reply, block)
    data = vars(result).get("structured_content", vars(result).get("structuredContent"))
    if data is not None:
        data = reply.mcp_data = jsonable(data)
        reply.structured = to_json(data)
        if not result.content or blocks.adds_to(data, reply.items):
            reply.add_json(data)


def _input_required(reply: Reply, request: Any) -> None:
    reply.metadata = request
    reply.add("the tool needs more input from the user, and cannot ask for it here")


def _tool_return(reply: Reply, result: Any) -> list[Any]:
    reply.metadata = result.metadata
    content = [result.content] if isinstance(result.content, str) else result.content or ()
    return [result.return_value, *content]


def _file_url(reply: Reply, url: Any) -> None:
    reply.add(link(url.kind.removesuffix("-url"), url.url))


def _agents_block(reply: Reply, block: Any) -> None:
    reply.add(blocks.read_typed_block(block.model_dump(exclude_none=True)))


def _tool_message(reply: Reply, message: object) -> None:
    # LangGraph takes a message as a dict too.
    reply.metadata, content = fields(message).get("artifact"), fields(message).get("content", "")
    for block in [content] if isinstance(content, str) else content:
        reply.add(blocks.read_typed_block(block) if blocks.is_typed_block(block) else block)


def _tool_messages(command: Any) -> list[object]:
    update = command.update
    messages = update.get("messages") if isinstance(update, dict) else update
    messages = getattr(messages, "messages", messages)
    messages = messages if isinstance(messages, SEQUENCES) else [messages]
    return [
        each
        for each in messages
        if reader_of(each.__class__) is _tool_message
        or (isinstance(each, dict) and "tool" in (each.get("role"), each.get("type")))
    ]


def _command(reply: Reply, command: Any) -> None:
    """A model sees only a LangGraph command's tool messages. Its state is for the app."""
    for message in _tool_messages(command):
        _tool_message(reply, message)
    reply.metadata = command


_MCP_BLOCKS = ("TextContent", "ImageContent", "AudioContent", "EmbeddedResource", "ResourceLink")
_READERS: dict[tuple[str, str], _Reader] = {
    **{(package, name): _mcp_block for package in ("mcp", "mcp_types") for name in _MCP_BLOCKS},
    ("mcp", "CallToolResult"): _mcp_result,
    ("mcp_types", "CallToolResult"): _mcp_result,
    ("mcp_types", "InputRequiredResult"): _input_required,
    ("mcp", "Image"): _mcp_helper,
    ("mcp", "Audio"): _mcp_helper,
    ("fastmcp", "ToolResult"): _mcp_result,
    ("fastmcp", "InputRequiredToolResult"): _input_required,
    ("fastmcp", "Image"): _mcp_helper,
    ("fastmcp", "Audio"): _mcp_helper,
    ("fastmcp", "File"): lambda reply, file: _mcp_block(reply, file.to_resource_content()),
    ("pydantic_ai", "ToolReturn"): _tool_return,
    ("pydantic_ai", "BinaryContent"): lambda reply, x: reply.add(File(x.data, x.media_type)),
    ("pydantic_ai", "FileUrl"): _file_url,
    ("pydantic_ai", "UploadedFile"): lambda reply, file: reply.add(link("file", file.file_id)),
    ("pydantic_ai", "TextContent"): lambda reply, text: reply.add(text.content),
    ("pydantic_ai", "CachePoint"): lambda reply, point: None,
    ("agents", "ToolOutputText"): _agents_block,
    ("agents", "ToolOutputImage"): _agents_block,
    ("agents", "ToolOutputFileContent"): _agents_block,
    ("langchain_core", "ToolMessage"): _tool_message,
    ("langgraph", "Command"): _command,
}
