"""The result of one call, and how it is built from a value or an error."""

from __future__ import annotations

from json import loads
from typing import Any

from ..content import File, Image, encodable
from ..errors import BaseToolError, ToolExecutionError
from ..failures import describe
from ..providers import Call
from .blocks import Reply
from .declared import ReturnType
from .render import render
from .serialize import jsonable, to_json, truncate
from .shapes import MisfitError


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

    _reply: Reply | None = None
    _returns: ReturnType | None = None
    # The text before it was cut or added to.
    _uncut: str | None = None

    def __init__(
        self,
        call: Call,
        value: Any,
        text: str,
        images: tuple[Image, ...] = (),
        error: BaseToolError | None = None,
        pending: bool = False,
        *,
        files: tuple[File, ...] = (),
        metadata: Any = None,
    ) -> None:
        self.call = call
        self.value = value
        self.text = text
        self.images = images
        self.files = files
        self.metadata = metadata
        self.error = error
        self.ok = error is None
        self.pending = pending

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
            result = _from_reply(call, value, render(value, returns, from_hook=from_hook))
        except (Exception, SystemExit) as problem:
            result = from_error(call, _unserializable(call.name, problem), value=value)
    result._returns = returns
    return result


def _from_reply(call: Call, value: object, reply: Reply) -> ToolResult:
    text, error, metadata = encodable("\n".join(reply.lines)), None, reply.metadata
    if reply.failed:
        error = ToolExecutionError(text or f"{call.name} reported an error")
        text = f"ERROR: {error}"
    if reply.user_blocks:
        given = reply.mcp_meta or ({} if metadata is None else {"metadata": metadata})
        metadata = {**given, "user_content": list(reply.user_blocks)}
    result = ToolResult(
        call, value, text, reply.images, error, files=reply.files, metadata=metadata
    )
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
    return ToolResult(call, value, text, (), error, pending)


def cut(result: ToolResult, length: int) -> None:
    """Cut a result's text. What `to_json` stores of its value stays whole."""
    if len(result.text) > length:
        result._uncut, result.text = result.text, truncate(result.text, length)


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
        return text if isinstance(result.value, str) else loads(text)
    if reply.structured is not None:
        data = loads(encodable(reply.structured))
        # MCP wraps any other value than an object in this way, and the server will do so again.
        is_wrapped = isinstance(data, dict) and data.keys() == {"result"}
        wraps = output_schema is not None and output_schema.get("type") != "object"
        return data["result"] if is_wrapped and wraps else data
    if reply.form != "parts":
        return text if reply.form == "text" else loads(text)
    items = loads(encodable(to_json(reply.items)))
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
    return reply.lines[0] if reply.form == "text" else loads(reply.lines[0])


def mcp_data(result: ToolResult) -> Any:
    """Return the structured content of the MCP result that a tool returned, unless it was cut."""
    return result._reply.mcp_data if result._reply and not is_cut(result) else None


def mcp_meta(result: ToolResult) -> dict[str, Any] | None:
    """Return the `_meta` of the MCP result that a tool returned, which is for an MCP client."""
    return result._reply.mcp_meta if result._reply else None


def user_blocks(result: ToolResult) -> tuple[dict[str, Any], ...]:
    """Return the MCP content blocks that a tool addressed to the user and not to the model."""
    return result._reply.user_blocks if result._reply else ()
