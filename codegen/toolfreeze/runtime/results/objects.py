"""Unpack frameworks' result objects, which are recognised without importing the frameworks."""

from __future__ import annotations

from functools import lru_cache
from types import SimpleNamespace

from ..content import File
from . import blocks
from .reply import Reply
from .serialize import jsonable, to_json
from .signals import class_key

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any, TypeAlias

    # Adds an object to a reply, and returns the values in it that are still to be added.
    Reader: TypeAlias = Callable[[Reply, Any], list[Any] | None]

# The classes that hold a value of any type, and the one dict that is declared as a class.
_WRAPPERS = {("pydantic_ai", "ToolReturn"), ("strands", "ToolResult")}
_TOOL_OUTPUTS = {("toolfreeze", "ToolOutput"), ("reactive_agents", "ToolOutput")}


def _find_reader(cls: type) -> Reader | None:
    """Find the reader for a class of result objects, or return None for any other class."""
    if hasattr(cls, "__toolfreeze_image__") or hasattr(cls, "__toolfreeze_file__"):
        return Reply.attach
    if cls is blocks.UserContent:
        return _user_content
    return next((_READERS[key] for key in map(class_key, cls.__mro__) if key in _READERS), None)


reader_of: Callable[[type], Reader | None] = lru_cache(maxsize=1024)(_find_reader)


def is_wrapper(cls: type) -> bool:
    """Whether a return type of `cls` says nothing about the value inside."""
    return class_key(cls) in _WRAPPERS


def is_failure(value: object) -> bool:
    """Whether a tool returned an object that reports an error."""
    if type(value) is dict:
        is_error = value.get("is_error") is True and isinstance(value.get("content"), list)
        return is_error or (blocks.is_strands_result(value, True) and value["status"] == "error")
    result: Any = value
    reader = reader_of(type(result))
    return (
        (reader is _mcp_result and _is_mcp_error(result))
        or reader is _input_required
        or (reader is _tool_message and result.status == "error")
        or (reader is _command and any(each.status == "error" for each in _tool_messages(result)))
        or is_failed_output(value)
    )


def is_failed_output(value: object) -> bool:
    """Whether `value` is a reactive-agents `ToolOutput`, or our own, that did not succeed."""
    kind = type(value)
    return (
        hasattr(kind, "__pydantic_fields__")
        and getattr(value, "success", True) is False
        and not _TOOL_OUTPUTS.isdisjoint(map(class_key, kind.__mro__))
    )


def _user_content(reply: Reply, content: blocks.UserContent) -> None:
    reply.user_blocks += (content.block,)


def _mcp_block(reply: Reply, block: Any) -> None:
    blocks.add_mcp_block(reply, block.model_dump(mode="json", by_alias=True, exclude_none=True))


def _mcp_helper(reply: Reply, helper: Any) -> None:
    """The `Image` and `Audio` of the MCP SDK and FastMCP, which may read a path."""
    _mcp_block(reply, (getattr(helper, "to_image_content", None) or helper.to_audio_content)())


def _fastmcp_file(reply: Reply, file: Any) -> None:
    _mcp_block(reply, file.to_resource_content())


def _is_mcp_error(result: Any) -> bool:
    # Version 1 of the SDK names its fields as the protocol does.
    return bool(vars(result).get("is_error") or vars(result).get("isError"))


def _mcp_result(reply: Reply, result: Any) -> None:
    reply.failed |= _is_mcp_error(result)
    reply.metadata = reply.mcp_meta = result.meta
    for block in result.content:
        _mcp_block(reply, block)
    data = vars(result).get("structured_content", vars(result).get("structuredContent"))
    if data is not None:
        data = reply.mcp_data = jsonable(data)
        reply.structured = to_json(data)
        if not result.content or blocks.adds_to(data, reply.items):
            blocks.add_json(reply, data)


def _input_required(reply: Reply, request: Any) -> None:
    reply.failed, reply.metadata = True, request
    reply.add_text("the tool needs more input from the user, and cannot ask for it here")


def _tool_return(reply: Reply, result: Any) -> list[Any]:
    reply.metadata = result.metadata
    content = [result.content] if isinstance(result.content, str) else result.content or ()
    return [result.return_value, *content]


def _binary_content(reply: Reply, content: Any) -> None:
    reply.attach(File(content.data, content.media_type))


def _file_url(reply: Reply, link: Any) -> None:
    reply.add_link(link.kind.removesuffix("-url"), link.url)


def _agents_block(reply: Reply, block: Any) -> None:
    blocks.add_typed_block(reply, block.model_dump(exclude_none=True))


def _tool_message(reply: Reply, message: Any) -> None:
    reply.failed |= message.status == "error"
    reply.metadata = message.artifact
    for block in [message.content] if isinstance(message.content, str) else message.content:
        if isinstance(block, str):
            reply.add_text(block)
        elif blocks.is_typed_block(block):
            blocks.add_typed_block(reply, block)
        else:
            blocks.add_json(reply, block)


def _tool_messages(command: Any) -> list[Any]:
    update = command.update
    messages = update.get("messages") if isinstance(update, dict) else update
    messages = getattr(messages, "messages", messages)
    messages = messages if isinstance(messages, list | tuple) else [messages]
    return [
        # LangGraph takes a message as a dict too.
        SimpleNamespace(**{"status": "success", "artifact": None, "content": "", **each})
        if isinstance(each, dict)
        else each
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
_READERS: dict[tuple[str, str], Reader] = {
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
    ("fastmcp", "File"): _fastmcp_file,
    ("pydantic_ai", "ToolReturn"): _tool_return,
    ("pydantic_ai", "BinaryContent"): _binary_content,
    ("pydantic_ai", "FileUrl"): _file_url,
    ("pydantic_ai", "UploadedFile"): lambda reply, file: reply.add_link("file", file.file_id),
    ("pydantic_ai", "TextContent"): lambda reply, text: reply.add_text(text.content),
    ("pydantic_ai", "CachePoint"): lambda reply, point: None,
    ("agents", "ToolOutputText"): _agents_block,
    ("agents", "ToolOutputImage"): _agents_block,
    ("agents", "ToolOutputFileContent"): _agents_block,
    ("langchain_core", "ToolMessage"): _tool_message,
    ("langgraph", "Command"): _command,
}
