"""What hooks and `confirm` are given, and what `run` returns."""

from __future__ import annotations

from .errors import ToolExecutionError
from .failures import describe
from .text import render

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping
    from typing import Any

    from .errors import BaseToolError
    from .image import Image
    from .providers import Call


class ToolCall:
    """A call that is about to run.

    Attributes:
        id: The provider's id for the call, or None.
        name: The tool's name.
        arguments: The validated arguments, by name. Not to be changed.
        options: The keywords that the tool was marked with, such as `category` and `tags`.
    """

    __slots__ = ("arguments", "id", "name", "options")

    def __init__(
        self, id: str | None, name: str, arguments: Any, options: Mapping[str, Any]
    ) -> None:
        self.id = id
        self.name = name
        self.arguments = arguments
        self.options = options

    def __repr__(self) -> str:
        return f"ToolCall(id={self.id!r}, name={self.name!r}, arguments={self.arguments!r})"


class ToolResult:
    """The answer to one call.

    Attributes:
        call: The call as it was sent: its `id`, `name` and `arguments`.
        ok: Whether the tool ran, and its value can be sent.
        value: What the tool returned.
        text: What the model is told.
        images: The images among `value`, which are sent beside the text.
        error: Why the result is not ok.
        pending: Whether the call still waits for confirmation.
    """

    __slots__ = ("call", "error", "images", "ok", "pending", "text", "value")

    def __init__(
        self,
        call: Call,
        value: Any,
        text: str,
        images: tuple[Image, ...] = (),
        error: BaseToolError | None = None,
        pending: bool = False,
    ) -> None:
        self.call = call
        self.value = value
        self.text = text
        self.images = images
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
        return returned(self.call, value)

    def __repr__(self) -> str:
        state = "pending" if self.pending else "ok" if self.ok else "failed"
        return f"<ToolResult {self.name} {state}: {self.text[:200]!r}>"


class ToolResults(list[ToolResult]):
    """The results of one response, in call order."""

    __slots__ = ("_provider",)
    _provider: Any

    @property
    def pending(self) -> list[ToolResult]:
        """The results that wait for confirmation."""
        return [result for result in self if result.pending]

    def messages(self) -> list[Any]:
        """The messages that answer the response, in its provider's format.

        Raises:
            ToolExecutionError: While any result is pending.
        """
        for result in self:
            if result.pending:
                calls = ", ".join(
                    f"{each.name} ({each.call_id})" if each.call_id else each.name
                    for each in self.pending
                )
                raise type(result.error or ToolExecutionError())(
                    f"these calls are pending confirmation: {calls}; "
                    "decide on them with `tools.resume(results, confirm=...)`"
                )
        if not self:
            return []
        if self._provider is None:
            raise ToolExecutionError("these calls came from no provider, so they have no reply")
        messages: list[Any] = self._provider.reply(self)
        return messages

    def to_json(self) -> str:
        """The results as text, which `Toolset.resume` takes, in any process."""
        from .storage import dump

        return dump(self)


def collect(provider: Any, results: list[ToolResult]) -> ToolResults:
    """`results`, which answer a response from the provider module `provider`."""
    collected = ToolResults(results)
    collected._provider = provider
    return collected


def returned(call: Call, value: object) -> ToolResult:
    """The result of a call that returned `value`. It fails if the value has no text."""
    try:
        text, images = render(value)
    except (Exception, SystemExit) as problem:
        why = "it holds itself, or is nested too deeply"
        error = ToolExecutionError(
            f"{call.name} ran, but its result cannot be written as JSON: "
            + (why if isinstance(problem, RecursionError) else describe(problem))
        )
        error.__cause__ = problem
        return refused(call, error, value=value)
    return ToolResult(call, value, text, images)


def refused(
    call: Call, error: BaseToolError, *, value: object = None, pending: bool = False
) -> ToolResult:
    """The result of a call that ended in `error`."""
    # The message may quote a lone surrogate from the model, which no client could send back.
    text = f"ERROR: {describe(error)}".encode(errors="backslashreplace").decode()
    return ToolResult(call, value, text, (), error, pending)
