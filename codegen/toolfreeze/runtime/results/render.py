"""Turn a tool's value into a reply: unpack result objects, and serialize the rest as declared."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

from . import blocks
from .blocks import Reply
from .declared import ReturnType, undeclared_text
from .objects import is_failed_output, is_failure, reader_of
from .serialize import jsonable, to_json

# The frameworks in which a dict with a `type` is a content block.
_BLOCK_FRAMEWORKS = ("agents", "langchain_core")
_SEQUENCES = (list, tuple)


def render(value: Any, returns: ReturnType | None, *, from_hook: bool = False) -> Reply:
    """Build the reply for `value`. Raises if it cannot be serialized, or does not fit its type.

    A hook may replace a value with one of any type, so `from_hook` lets a misfit through.
    """
    reply = Reply()
    if returns is not None and returns.has_artifact and type(value) is tuple and len(value) == 2:
        value, reply.metadata = value
    is_open = returns is None or not returns.restricts
    framework = returns.framework if returns and is_open else None
    reads_dicts = framework in _BLOCK_FRAMEWORKS
    # A remote tool's structured content is the first part of its value.
    first = value[0] if returns is None and type(value) is list and value else value
    if returns is None and isinstance(first, blocks.Summarized) and first.summary:
        reply.lines.append(first.summary)
    elif is_open and type(value) is dict and _add_dict_result(reply, value, framework):
        # Such a tool is declared as returning a dict, so its output schema asks for an object.
        reply.structured = to_json({"content": reply.items})
        return reply
    elif not (isinstance(value, str) or reads_dicts or is_failed_output(value)) and (
        text := returns.plain_text(value) if returns else undeclared_text(value)
    ):
        reply.lines, reply.form = [text], "json"
        return reply
    write = partial(returns.write, from_hook=from_hook) if returns else jsonable
    _add(reply, value, write, reads_dicts)
    items = value if isinstance(value, _SEQUENCES) else [value]
    if reads_dicts and reply.form == "parts" and all(type(each) in (dict, str) for each in items):
        # The output schema describes blocks that are dicts.
        reply.structured = to_json(jsonable(value))
    return reply


def _add_dict_result(reply: Reply, value: dict[Any, Any], framework: str | None) -> bool:
    """Add a dict that is a whole result in its framework. Return whether `value` is one."""
    if not isinstance(value.get("content"), list):
        return False
    if is_strands := blocks.is_strands_result(value, framework == "strands"):
        blocks.add_strands_result(reply, value)
    elif framework == "claude_agent_sdk":
        reply.failed = bool(value.get("is_error"))
        for block in value["content"]:
            reply.add(blocks.read_mcp_block(block))
    return is_strands or framework == "claude_agent_sdk"


def _add(reply: Reply, value: Any, write: Callable[[Any], Any], reads_dicts: bool = False) -> None:
    """Add a value. `write` serializes what is neither a result object nor a content block."""
    items = value if isinstance(value, _SEQUENCES) else [value]
    readers = [reader_of(type(x)) or (reads_dicts and blocks.is_typed_block(x)) for x in items]
    if is_failed_output(value):
        reply.failed = True
        reply.add(str(value.error or "the tool reported a failure"))
    elif not any(readers):
        is_whole = not (reply.lines or reply.images or reply.files)
        form = _add_data(reply, value, write(value))
        reply.form = form if is_whole else "parts"
    elif items is value:
        # The other items are serialized in their own positions, which a tuple's type depends on.
        rest = [None if reader else item for item, reader in zip(items, readers, strict=True)]
        written = write(tuple(rest) if isinstance(value, tuple) else rest)
        for item, reader, data in zip(items, readers, written, strict=True):
            if reader:
                _add(reply, item, write, reads_dicts)
            else:
                _add_data(reply, item, data)
        reply.form = "parts"
    elif callable(reader := readers[0]):
        reply.failed |= is_failure(value)
        if inner := reader(reply, value):
            _add(reply, inner[0], write, reads_dicts)
            if inner[1:] and reply.form != "parts":
                reply.structured = to_json(reply.items[0])
            for extra in inner[1:]:
                _add(reply, extra, jsonable)
                reply.form = "parts"
    else:
        reply.add(blocks.read_typed_block(value))


def _add_data(reply: Reply, value: Any, data: Any) -> str:
    """Add the JSON form of `value`, and return the form of its text."""
    if isinstance(value, str) and isinstance(data, str):
        reply.add(data)
        return "text"
    reply.add_json(data)
    return "json"
