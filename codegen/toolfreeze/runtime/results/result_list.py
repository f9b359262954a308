"""The results of one response, and the messages that answer it."""

from __future__ import annotations

from ..errors import ToolExecutionError
from .result import ToolResult

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from ..providers.base import Provider


class ToolResults(list[ToolResult]):
    """The results of one response, in call order."""

    __slots__ = ("_provider",)
    _provider: Provider | None

    @property
    def pending(self) -> list[ToolResult]:
        """The results that wait for confirmation."""
        return [result for result in self if result.pending]

    def messages(self, *, model: str | None = None) -> list[Any]:
        """The messages that answer the response, in its provider's format.

        Args:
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
        if not self:
            return []
        if self._provider is None:
            raise ToolExecutionError("these calls came from no provider, so they have no reply")
        return self._provider.reply(self, model)

    def to_json(self) -> str:
        """The results as text, which `Toolset.resume` takes, in any process."""
        from .stored import dump

        return dump(self._provider, self)


def collect(provider: Provider | None, results: list[ToolResult]) -> ToolResults:
    """Gather the results that answer a response from `provider`."""
    collected = ToolResults(results)
    collected._provider = provider
    return collected


def from_json(text: str | bytes) -> ToolResults:
    """Read the results that `ToolResults.to_json` wrote. Raises ValueError."""
    from .stored import load

    return collect(*load(text))
