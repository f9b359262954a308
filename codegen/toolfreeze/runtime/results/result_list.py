"""The results of one response, and the messages that answer it."""

from __future__ import annotations

from copy import copy
from typing import Any

from ..errors import ToolExecutionError
from ..providers import ModelTurn, provider
from .result import ToolResult


class ToolResults(list[ToolResult]):
    """The results of one response, in call order."""

    __slots__ = ("_turn",)
    _turn: ModelTurn

    @property
    def pending(self) -> list[ToolResult]:
        """The results that wait for confirmation."""
        return [result for result in self if result.pending]

    @property
    def final(self) -> bool:
        """Whether the model has given its answer: it made no call, and did not pause its turn."""
        return not self and not self._turn.paused

    def messages(self, *, with_turn: bool = False, model: str | None = None) -> list[Any]:
        """The messages that answer the response, in its provider's format.

        Args:
            with_turn: Whether to start with the model's own turn, corrected and as plain data.
            model: The model's id. Bedrock needs it to leave out `status` for models that refuse it.

        Raises:
            ToolExecutionError: While any result is pending.
        """
        if pending := self.pending:
            calls = ", ".join(f"{x.name} ({x.call_id})" if x.call_id else x.name for x in pending)
            raise type(pending[0].error or ToolExecutionError())(
                f"these calls are pending confirmation: {calls}; "
                "decide on them with `tools.resume(results, confirm=...)`"
            )
        turn = self._turn
        if turn.provider is None and self:
            raise ToolExecutionError("these calls came from no provider, so they have no reply")
        # A message of plain text could be any provider's, and goes back in the same form to each.
        wire = provider(turn.provider or "openai")
        if not with_turn:
            return wire.reply(self, model or turn.model)
        from ..providers.replay import items_of

        if (items := items_of(turn)) is None:
            raise ToolExecutionError(
                "these results do not hold the model's turn: the response was empty, a bare list "
                "of text or nested too deeply, or they were stored before format 3"
            )
        return wire.turn(items) + wire.reply(map(_with_turn_id, self), model or turn.model)

    def to_json(self) -> str:
        """The results as text, which `Toolset.resume` takes, in any process."""
        from .stored import dump

        return dump(self._turn, self)


def _with_turn_id(result: ToolResult) -> ToolResult:
    if result.call.turn_id:
        result = copy(result)
        result.call = copy(result.call)
        result.call.id = result.call.turn_id
    return result


def collect(turn: ModelTurn, results: list[ToolResult]) -> ToolResults:
    """Gather the results that answer a model's turn."""
    collected = ToolResults(results)
    collected._turn = turn
    return collected


def from_json(text: str | bytes) -> ToolResults:
    """Read the results that `ToolResults.to_json` wrote. Raises ValueError."""
    from .stored import load

    return collect(*load(text))
