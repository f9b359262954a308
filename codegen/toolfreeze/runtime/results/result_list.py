"""The results of one response: the messages that answer it, and their stored form."""

from __future__ import annotations

import json
from binascii import a2b_base64
from collections import Counter
from copy import copy
from typing import Any

from .. import errors
from ..content import File, Image
from ..errors import BaseToolError, ToolExecutionError
from ..providers import provider
from ..providers.wire import Call, Json, ModelTurn, Pause
from .result import ToolResult, stored_value
from .serialize import jsonable
from .shapes import is_keyed

# Format 2 added files and metadata. Format 3 added the turn, and each call's own id and pause.
FORMAT = 3
_CALL_KEYS = ("refusal", "caller", "turn_id")


class ToolResults(list[ToolResult]):
    """The results of one response, in call order."""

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
        if (items := turn.corrected_items()) is None:
            raise ToolExecutionError(
                "these results do not hold the model's turn: the response was empty, a bare list "
                "of text or nested too deeply, or they were stored before format 3"
            )
        return wire.turn(items) + wire.reply(map(_with_turn_id, self), model or turn.model)

    def to_json(self) -> str:
        """The results as text, which `Toolset.resume` takes, in any process."""
        turn = self._turn
        stored = {
            "format": FORMAT,
            "provider": turn.provider,
            "turn": {"items": turn.corrected_items(), "model": turn.model, "paused": turn.paused},
            "results": list(map(_dump_result, self)),
        }
        return json.dumps(stored, default=jsonable)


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
    """Read what `ToolResults.to_json` wrote, with values in their JSON form. Raises ValueError."""
    try:
        stored = json.loads(text)
        if stored["format"] not in range(1, FORMAT + 1):
            raise ValueError(f"they are in format {stored['format']!r}, and we read 1 to {FORMAT}")
        given, name = stored.get("turn", {}), stored["provider"]
        turn = ModelTurn([], given.get("items"), name and provider(name).NAME)
        turn.model, turn.paused = given.get("model"), given.get("paused", False)
        results = collect(turn, [_load_result(each) for each in stored["results"]])
        _add_pauses(results, stored)
        return results
    except (ValueError, LookupError, TypeError, AttributeError) as problem:
        raise ValueError(f"these are not results from `to_json()`: {problem!r}") from problem


def _dump_result(result: ToolResult) -> Json:
    call, error = result.call, result.error
    # Only pending calls need their arguments, and invalid ones may have no JSON form.
    arguments: Any = call.arguments if result.pending else None
    if isinstance(arguments, bytes | bytearray):
        arguments = arguments.decode(errors="surrogateescape")
    elif is_keyed(arguments):
        arguments = dict(arguments)
    sent = {"id": call.id, "name": call.name, "arguments": arguments}
    entry: Json = {
        "call": sent | {key: vars(call)[key] for key in _CALL_KEYS if vars(call).get(key)},
        "pending": result.pending,
        "text": result.text,
        "value": stored_value(result),
        "images": [[image.base64(), image.media_type] for image in result.images],
        "error": error and {"type": type(error).__name__, "message": str(error)},
    }
    if call.turn_name != call.name:
        entry["call"]["turn_name"] = call.turn_name
    if call.own_id:
        entry["own_id"] = call.own_id
    if result.pending and call.pause:
        entry["pause"] = vars(call.pause)
    if result.files:
        entry["files"] = [[file.base64(), file.media_type, file.name] for file in result.files]
    if result.metadata is not None:
        try:
            entry["metadata"] = jsonable(result.metadata)
        except Exception:
            # Pending calls must be stored whatever it is.
            entry["metadata"] = f"<{type(result.metadata).__name__}, which has no JSON form>"
    return entry


def _load_result(stored: Json) -> ToolResult:
    sent = stored["call"]
    call = Call(sent["id"], sent["name"], sent["arguments"], sent.get("refusal"))
    call.caller, call.turn_id = sent.get("caller"), sent.get("turn_id")
    call.turn_name, call.own_id = sent.get("turn_name", call.name), stored.get("own_id")
    call.pause = Pause(**stored["pause"]) if "pause" in stored else None
    error = None
    if stored["error"]:
        kind: Any = getattr(errors, stored["error"]["type"], None)
        is_known = isinstance(kind, type) and issubclass(kind, BaseToolError)
        error = (kind if is_known else ToolExecutionError)(stored["error"]["message"])
    result = ToolResult(call, stored["value"], stored["text"], error)
    result.images = tuple(Image(a2b_base64(data), kind) for data, kind in stored["images"])
    result.files = tuple(File(a2b_base64(data), *rest) for data, *rest in stored.get("files", ()))
    result.pending, result.metadata = stored["pending"], stored.get("metadata")
    return result


def _add_pauses(results: list[ToolResult], stored: object) -> None:
    """Give the pending calls of an earlier format the keys and ids that every load will give."""
    from hashlib import sha256

    calls = [each.call for each in results if each.pending and each.call.pause is None]
    ids = Counter(each.call.id for each in results)
    digest = sha256(json.dumps(stored, sort_keys=True).encode()).hexdigest() if calls else ""
    for index, call in enumerate(calls):
        call.pause = Pause(f"{digest[:32]}-{index}", True, None)
        if call.id is None or ids[call.id] > 1:
            call.own_id = call.pause.key
