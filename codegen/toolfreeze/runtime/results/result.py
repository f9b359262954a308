"""The result of one call, and how it is built from a value or an error."""

from __future__ import annotations

from ..content import encodable
from ..errors import ToolExecutionError
from ..failures import describe
from .serialize import render

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from ..content import File, Image
    from ..errors import BaseToolError
    from ..providers import Call


class ToolResult:
    """The answer to one call.

    Attributes:
        call: The call as it was sent: its `id`, `name` and `arguments`.
        ok: Whether the tool ran, and its value can be sent.
        value: What the tool returned.
        text: What the model is told.
        images: The images among `value`, which are sent beside the text.
        files: The files among `value`, likewise.
        metadata: What the tool gave for the app alone, or None. It is never sent to a model.
        error: Why the result is not ok.
        pending: Whether the call still waits for confirmation.
    """

    __slots__ = ("call", "error", "files", "images", "metadata", "ok", "pending", "text", "value")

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
        """The provider's id for the call, if it gave one."""
        return self.call.id

    @property
    def name(self) -> str:
        """The name that was called."""
        return self.call.name

    def with_value(self, value: object) -> ToolResult:
        """A result for the same call with `value` in place of this one's, for an after hook."""
        return from_value(self.call, value)

    def __repr__(self) -> str:
        state = "pending" if self.pending else "ok" if self.ok else "failed"
        return f"<ToolResult {self.name} {state}: {self.text[:200]!r}>"


def from_value(call: Call, value: object) -> ToolResult:
    """Build the result of a call that returned `value`. It fails if that has no text form."""
    try:
        text, images, files = render(value)
    except (Exception, SystemExit) as problem:
        why = "it holds itself, or is nested too deeply"
        error = ToolExecutionError(
            f"{call.name} ran, but its result cannot be written as JSON: "
            + (why if isinstance(problem, RecursionError) else describe(problem))
        )
        error.__cause__ = problem
        return from_error(call, error, value=value)
    return ToolResult(call, value, encodable(text), images, files=files)


def from_error(
    call: Call, error: BaseToolError, *, value: object = None, pending: bool = False
) -> ToolResult:
    """Build the result of a call that ended in `error`."""
    # The message may quote a lone surrogate from the model, which no client could send back.
    text = f"ERROR: {describe(error)}".encode(errors="backslashreplace").decode()
    return ToolResult(call, value, text, (), error, pending)
