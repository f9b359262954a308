"""A model's turn and the calls in it, whichever provider they came through."""

from __future__ import annotations

from ..errors import BaseToolError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping, Sequence
    from typing import Any


class UnknownResponseError(BaseToolError, ValueError):
    """What was given as a response has no provider's shape, or cannot be answered. Nothing ran."""


class Pause:
    """What is kept of a pending call, so that it is decided once and runs as it was shown.

    Attributes:
        key: Names this one pause in any process, for `claim`.
        asks: Whether it needs approval, and does not merely wait behind a call that does.
        defaults: The values that nobody sent, or None if they were stored before format 3.
    """

    __slots__ = ("asks", "defaults", "key")

    def __init__(self, key: str, asks: bool, defaults: dict[str, Any] | None) -> None:
        self.key = key
        self.asks = asks
        self.defaults = defaults


class Call:
    """A call as it was sent: `arguments` may be text, a mapping, None or anything else.

    `id` is None where the format has none. `refusal` is why the call must not run (its response
    was cut off, say), else None. Such a call is still answered, by a failed result that gives
    the reason, since a provider rejects a conversation in which a call has no answer.
    `caller` is what the Responses API wants echoed. `origin` is where the call stands in its
    response, and is set only while that is being read. `own_id` is ours, for a call that an
    approver could not tell from another by its `id`, and is never sent to the provider.
    `turn_name` is its name in the corrected turn. `turn_id` is its id there, if the caller's own
    copy of the turn could not be changed and still has a duplicate.
    """

    __slots__ = (
        *("arguments", "caller", "id", "name", "origin"),
        *("own_id", "pause", "refusal", "turn_id", "turn_name"),
    )

    def __init__(
        self,
        id: str | None,
        name: str,
        arguments: Any,
        refusal: str | None = None,
        caller: dict[str, Any] | None = None,
    ) -> None:
        self.id = id
        self.name = self.turn_name = name
        self.turn_id: str | None = None
        self.arguments = arguments
        self.refusal = refusal
        self.caller = caller
        self.origin: tuple[object, str, object, str] | None = None
        self.own_id: str | None = None
        self.pause: Pause | None = None

    def to_json(self) -> dict[str, Any]:
        """Return the call as plain data, for `from_json`."""
        arguments = self.arguments
        if isinstance(arguments, bytes | bytearray):
            arguments = arguments.decode(errors="surrogateescape")
        elif hasattr(arguments, "keys"):
            arguments = dict(arguments)
        data = {"id": self.id, "name": self.name, "arguments": arguments}
        optional = {"refusal": self.refusal, "caller": self.caller, "turn_id": self.turn_id}
        if self.turn_name != self.name:
            data["turn_name"] = self.turn_name
        return data | {key: value for key, value in optional.items() if value is not None}

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> Call:
        """Rebuild a call from the output of `to_json`."""
        call = cls(
            data["id"], data["name"], data["arguments"], data.get("refusal"), data.get("caller")
        )
        call.turn_id, call.turn_name = data.get("turn_id"), data.get("turn_name", call.name)
        return call

    def __repr__(self) -> str:
        return f"Call(id={self.id!r}, name={self.name!r}, arguments={self.arguments!r})"


class ModelTurn:
    """What was read from a response.

    Attributes:
        calls: The calls that we answer, in order.
        items: The blocks, parts or messages that the provider's `turn` takes, as they were given.
            They are copied only when they are asked for.
        provider: Its name, or None if there is no call and nothing else identifies one.
        model: The model's id, where the response has it and the reply depends on it.
        paused: Whether the server will continue the turn once it is sent back.
        unwritten: The corrections that `items` would not take: object, key and value.
    """

    __slots__ = ("calls", "items", "model", "paused", "provider", "unwritten")

    def __init__(
        self,
        calls: list[Call],
        items: Sequence[Any] | None = None,
        provider: str | None = None,
        model: str | None = None,
        paused: bool = False,
    ) -> None:
        self.calls = calls
        self.items = items
        self.provider = provider
        self.model = model
        self.paused = paused
        self.unwritten: tuple[tuple[object, str, object], ...] = ()
