"""The result of one call, and how it is built from a value or an error."""

from __future__ import annotations

import json
import re
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

from ..content import File, Image, encodable
from ..errors import BaseToolError, ToolExecutionError
from ..failures import describe
from ..providers.wire import SEQUENCES, Call
from . import blocks
from .blocks import Reply
from .declared import ReturnType, undeclared_text
from .objects import is_failed_output, is_failure, reader_of
from .serialize import jsonable, to_json
from .shapes import MisfitError

# The frameworks in which a dict with a `type` is a content block.
_BLOCK_FRAMEWORKS = ("agents", "langchain_core")
# What stands before an item in the text of a JSON list.
_BEFORE_ITEM = re.compile(r"\s*[\[,]\s*")


class ToolResult:
    """The answer to one call.

    Attributes:
        call: The call as it was sent: its `id`, `name` and `arguments`.
        ok: Whether the tool ran, and its value can be sent.
        value: What the tool returned, with any fields that its return type hides.
        text: What the model is told.
        images: The images among `value`, which are sent beside the text.
        files: The files among `value`, likewise.
        metadata: What the tool gave for the app alone, or None. It is never sent to a model.
        error: Why the result is not ok.
        pending: Whether the call still waits for confirmation.
    """

    images: tuple[Image, ...] = ()
    files: tuple[File, ...] = ()
    metadata: Any = None
    _reply: Reply | None = None
    _returns: ReturnType | None = None
    # The text before it was cut or added to.
    _uncut: str | None = None

    def __init__(self, call: Call, value: Any, text: str, error: BaseToolError | None = None):
        self.call = call
        self.value = value
        self.text = text
        self.error = error
        self.ok = error is None
        self.pending = False

    @property
    def call_id(self) -> str | None:
        """The call's id as `confirm` sees it: the provider's, or ours where that will not do."""
        return self.call.own_id or self.call.id

    @property
    def name(self) -> str:
        """The name that was called."""
        return self.call.name

    def with_value(self, value: object) -> ToolResult:
        """A result for the same call with `value` in place of this one's, for an after hook.

        The tool's return type applies to `value` too, as far as it fits. `metadata` is kept.
        """
        result = from_value(self.call, value, self._returns, from_hook=True)
        if result.metadata is None:
            result.metadata = self.metadata
        return result

    def __repr__(self) -> str:
        state = "pending" if self.pending else "ok" if self.ok else "failed"
        return f"<ToolResult {self.name} {state}: {self.text[:200]!r}>"


def from_value(
    call: Call, value: object, returns: ReturnType | None = None, *, from_hook: bool = False
) -> ToolResult:
    """Build the result of a call that returned `value`, from a tool declared to return `returns`.

    The result fails if `value` reports an error, has no JSON form or does not fit its type.
    """
    if type(value) is str and (returns is None or not returns.restricts):
        result = ToolResult(call, value, encodable(value))
    else:
        try:
            result = _from_reply(call, value, _render(value, returns, from_hook))
        except (Exception, SystemExit) as problem:
            result = from_error(call, _unserializable(call.name, problem), value=value)
    result._returns = returns
    return result


def _from_reply(call: Call, value: object, reply: Reply) -> ToolResult:
    text, error = encodable("\n".join(reply.lines)), None
    if reply.failed:
        error = ToolExecutionError(text or f"{call.name} reported an error")
    result = ToolResult(call, value, f"ERROR: {error}" if error else text, error)
    result.images, result.files, result.metadata = reply.images, reply.files, reply.metadata
    if reply.user_blocks:
        given = reply.mcp_meta or ({} if reply.metadata is None else {"metadata": reply.metadata})
        result.metadata = {**given, "user_content": list(reply.user_blocks)}
    result._reply = reply
    return result


def _unserializable(name: str, problem: BaseException) -> ToolExecutionError:
    if isinstance(problem, MisfitError):
        why = f"was withheld: {problem}"
    elif isinstance(problem, RecursionError):
        why = "cannot be written as JSON: it holds itself, or is nested too deeply"
    else:
        why = f"cannot be written as JSON: {describe(problem)}"
    error = ToolExecutionError(f"{name} ran, but its result {why}")
    error.__cause__ = problem
    return error


def from_error(
    call: Call, error: BaseToolError, *, value: object = None, pending: bool = False
) -> ToolResult:
    """Build the result of a call that ended in `error`."""
    # The message may quote a lone surrogate from the model, which no client could send back.
    text = f"ERROR: {describe(error)}".encode(errors="backslashreplace").decode()
    result = ToolResult(call, value, text, error)
    result.pending = pending
    return result


def cut(result: ToolResult, length: int) -> None:
    """Cut a result's text. What `to_json` stores of its value stays whole."""
    if len(result.text) > length:
        result._uncut, result.text = result.text, _shortened(result.text, length)


def _shortened(text: str, length: int) -> str:
    """Cut `text` to `length` characters, and mark the cut. A JSON list keeps its first items."""
    with suppress(ValueError, RecursionError):
        total = len(json.loads(text)) if text.startswith("[") else 0
        # The tool's own text is kept, since a number may not survive being written again.
        count, end, decode = 0, 0, json.JSONDecoder().raw_decode
        while total and (gap := _BEFORE_ITEM.match(text, end)):
            if (following := decode(text, gap.end())[1]) >= length:
                break
            count, end = count + 1, following
        if count:
            return f"{text[:end]}]\n[truncated: {count} of {total} items shown]"
    return f"{text[:length]}\n[truncated: {length} of {len(text)} characters shown]"


def is_cut(result: ToolResult) -> bool:
    """Whether `max_result_length` has shortened a result's text."""
    return result._uncut is not None and not result.text.startswith(result._uncut)


def add_note(result: ToolResult, note: str) -> None:
    """Add a line to a result's text, and not to its structured content."""
    result._uncut = result.text if result._uncut is None else result._uncut
    result.text += f"\n{note}"


def structured_content(result: ToolResult, output_schema: dict[str, Any] | None = None) -> Any:
    """Return a result's JSON data. It follows the text, which an after hook may have changed."""
    reply, text = result._reply, result.text if result._uncut is None else result._uncut
    if reply is None:
        return text if isinstance(result.value, str) else json.loads(text)
    if reply.structured is not None:
        data = json.loads(encodable(reply.structured))
        # MCP wraps any other value than an object in this way, and the server will do so again.
        is_wrapped = isinstance(data, dict) and data.keys() == {"result"}
        wraps = output_schema is not None and output_schema.get("type") != "object"
        return data["result"] if is_wrapped and wraps else data
    if reply.form != "parts":
        return text if reply.form == "text" else json.loads(text)
    items = json.loads(encodable(to_json(reply.items)))
    wants_list = (output_schema or {}).get("type") == "array"
    is_single = len(items) == 1 and (isinstance(items[0], list) or not wants_list)
    return items[0] if is_single else items


def stored_value(result: ToolResult) -> Any:
    """Return the JSON form of a result's whole value, with nothing that its type hides."""
    reply = result._reply
    if not result.ok or result.images or result.files:
        return None
    if reply is None:
        return jsonable(result.value)
    if reply.form == "parts":
        return structured_content(result)
    return reply.lines[0] if reply.form == "text" else json.loads(reply.lines[0])


def reply_of(result: ToolResult) -> Reply:
    """Return what a result was built from, which has the parts that only MCP can carry."""
    return result._reply or Reply()


def _render(value: Any, returns: ReturnType | None, from_hook: bool) -> Reply:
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
    items = value if isinstance(value, SEQUENCES) else [value]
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
    items = value if isinstance(value, SEQUENCES) else [value]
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
