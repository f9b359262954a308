"""The results of one response, and the messages that answer it."""

from __future__ import annotations

from ..errors import ToolExecutionError
from ..providers import provider
from .result import ToolResult

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from ..providers import ModelTurn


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
        turn = self._turn
        if turn.provider is None:
            if self:
                raise ToolExecutionError("these calls came from no provider, so they have no reply")
            return _turn_messages(turn) if with_turn else []
        if with_turn:
            answers = [_with_turn_id(each) if each.call.turn_id else each for each in self]
            return _turn_messages(turn) + provider(turn.provider).reply(
                answers, model or turn.model
            )
        return provider(turn.provider).reply(self, model or turn.model)

    def to_json(self) -> str:
        """The results as text, which `Toolset.resume` takes, in any process."""
        from .stored import dump

        return dump(self._turn, self)


def _turn_messages(turn: ModelTurn) -> list[Any]:
    from ..providers.replay import items_of

    if (items := items_of(turn)) is None:
        raise ToolExecutionError(
            "these results do not hold the model's turn: the response was empty, a bare list of "
            "text or nested too deeply, or they were stored before format 3"
        )
    # A message of plain text could be any provider's, and goes back in the same form to each.
    return provider(turn.provider or "openai").turn(items)


def _with_turn_id(result: ToolResult) -> ToolResult:
    from copy import copy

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
