"""One call that a model asked for, whichever provider it came through."""

from __future__ import annotations

from ..errors import BaseToolError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping
    from typing import Any, TypeAlias

    # The object that holds a call's id, the id's key if the format needs one, and the object that
    # holds its `arguments` if they are sent as text.
    Origin: TypeAlias = tuple[object, str | None, object]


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
    """

    __slots__ = ("arguments", "caller", "id", "name", "origin", "own_id", "pause", "refusal")

    def __init__(
        self,
        id: str | None,
        name: str,
        arguments: Any,
        refusal: str | None = None,
        caller: dict[str, Any] | None = None,
    ) -> None:
        self.id = id
        self.name = name
        self.arguments = arguments
        self.refusal = refusal
        self.caller = caller
        self.origin: Origin | None = None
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
        optional = {"refusal": self.refusal, "caller": self.caller}
        return data | {key: value for key, value in optional.items() if value is not None}

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> Call:
        """Rebuild a call from the output of `to_json`."""
        return cls(
            data["id"], data["name"], data["arguments"], data.get("refusal"), data.get("caller")
        )

    def __repr__(self) -> str:
        return f"Call(id={self.id!r}, name={self.name!r}, arguments={self.arguments!r})"
