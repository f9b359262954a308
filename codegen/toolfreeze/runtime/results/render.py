"""Turn a tool's value into a reply: unpack result objects, and serialize the rest as declared."""

from __future__ import annotations

from . import blocks
from .declared import undeclared_text
from .objects import is_failed_output, reader_of
from .reply import Reply
from .serialize import jsonable, to_json

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from typing import Any

    from .declared import ReturnType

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
    if type(value) is dict and _add_dict_result(reply, value, returns):
        pass
    elif returns is None and (summary := blocks.summary_of(value)):
        reply.lines.append(summary)
        _add(reply, value, returns, from_hook)
    elif (text := _plain_text(value, returns)) is not None:
        reply.lines, reply.form = [text], "json"
    else:
        _add(reply, value, returns, from_hook)
    if reply.user_blocks:
        given = reply.mcp_meta or ({} if reply.metadata is None else {"metadata": reply.metadata})
        reply.metadata = {**given, "user_content": list(reply.user_blocks)}
    return reply


def _add_dict_result(reply: Reply, value: Any, returns: ReturnType | None) -> bool:
    """Add a dict that is a whole result in its framework. Return whether `value` is one."""
    if "content" not in value or (returns and returns.restricts):
        return False
    framework = returns and returns.framework
    if blocks.is_strands_result(value, framework == "strands"):
        blocks.add_strands_result(reply, value)
    elif framework == "claude_agent_sdk" and isinstance(value["content"], list):
        reply.failed = bool(value.get("is_error"))
        for block in value["content"]:
            blocks.add_mcp_block(reply, block)
    else:
        return False
    # Such a tool is declared as returning a dict, so its output schema asks for an object.
    reply.structured = to_json({"content": reply.items})
    return True


def _reads_dicts(returns: ReturnType | None) -> bool:
    return returns is not None and returns.framework in _BLOCK_FRAMEWORKS and not returns.restricts


def _plain_text(value: Any, returns: ReturnType | None) -> str | None:
    """Write the whole of a value as JSON, if nothing in it has to be unpacked or checked."""
    if isinstance(value, str) or _reads_dicts(returns) or is_failed_output(value):
        return None
    return returns.plain_text(value) if returns else undeclared_text(value)


def _add(reply: Reply, value: Any, returns: ReturnType | None, from_hook: bool) -> None:
    reads_dicts = _reads_dicts(returns)
    is_whole = not (reply.lines or reply.images or reply.files)

    def is_content(item: Any) -> bool:
        return bool(reader_of(type(item))) or (reads_dicts and blocks.is_typed_block(item))

    def serialized(item: Any) -> Any:
        return returns.write(item, from_hook) if returns else jsonable(item)

    if is_content(value):
        _add_content(reply, value, returns, from_hook)
        _keep_dict_blocks(reply, value, [value])
    elif isinstance(value, _SEQUENCES) and any(map(is_content, value)):
        # The other items are serialized in their own positions, which a tuple's type depends on.
        rest = serialized(
            (tuple if isinstance(value, tuple) else list)(
                None if is_content(item) else item for item in value
            )
        )
        for item, data in zip(value, rest, strict=True):
            if is_content(item):
                _add_content(reply, item, returns, from_hook)
            else:
                _add_data(reply, item, data)
        reply.form = "parts"
        _keep_dict_blocks(reply, value, value)
    elif is_failed_output(value):
        reply.failed = True
        reply.add_text(str(value.error or "the tool reported a failure"))
    else:
        is_text = _add_data(reply, value, serialized(value))
        reply.form = "parts" if not is_whole else "text" if is_text else "json"


def _keep_dict_blocks(reply: Reply, value: Any, items: Sequence[Any]) -> None:
    """Keep blocks that are dicts as structured content, since the output schema describes them."""
    if all(type(item) in (dict, str) for item in items):
        reply.structured = to_json(jsonable(value))


def _add_content(reply: Reply, content: Any, returns: ReturnType | None, from_hook: bool) -> None:
    reader = reader_of(type(content)) or blocks.add_typed_block
    if inner := reader(reply, content):
        value, *extras = inner
        _add(reply, value, returns, from_hook)
        if extras and reply.form != "parts":
            reply.structured = to_json(reply.items[0])
        for each in extras:
            _add(reply, each, None, from_hook)
            reply.form = "parts"


def _add_data(reply: Reply, value: Any, data: Any) -> bool:
    """Add the JSON form of `value`. Return whether it was added as plain text."""
    is_text = isinstance(value, str) and isinstance(data, str)
    reply.lines.append(str.__str__(data) if is_text else to_json(data))
    reply.items.append(data)
    return is_text
