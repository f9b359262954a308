"""Store results as JSON, so that a pending call can be decided later or in another process."""

import json
from base64 import b64decode
from collections import Counter
from collections.abc import Iterable
from hashlib import sha256
from typing import Any

from .. import errors, providers
from ..content import File, Image
from ..errors import BaseToolError, ToolExecutionError
from ..providers.raw_call import ModelTurn, Pause
from ..providers.replay import items_of
from .result import ToolResult, stored_value
from .serialize import jsonable

# Format 2 added files and metadata. Format 3 added the turn, and each call's own id and pause.
FORMAT = 3


def dump(turn: ModelTurn, results: Iterable[ToolResult]) -> str:
    """Write the results that answer a model's turn as JSON text."""
    stored = {
        "format": FORMAT,
        "provider": turn.provider,
        "turn": {"items": items_of(turn), "model": turn.model, "paused": turn.paused},
        "results": [_dump_result(result) for result in results],
    }
    return json.dumps(stored, default=jsonable)


def load(text: str | bytes) -> tuple[ModelTurn, list[ToolResult]]:
    """Read what `dump` wrote. Values come back in their JSON form."""
    try:
        stored = json.loads(text)
        if stored["format"] not in range(1, FORMAT + 1):
            raise ValueError(f"they are in format {stored['format']!r}, and we read 1 to {FORMAT}")
        name = stored["provider"] and providers.provider(stored["provider"]).NAME
        turn = ModelTurn([], provider=name, **stored.get("turn", {}))
        results = [_load_result(each) for each in stored["results"]]
        _add_pauses(results, stored)
        return turn, results
    except (ValueError, LookupError, TypeError, AttributeError) as problem:
        raise ValueError(f"these are not results from `to_json()`: {problem!r}") from problem


def _dump_result(result: ToolResult) -> dict[str, Any]:
    error = result.error
    call = result.call.to_json()
    if not result.pending:
        # Only pending calls need their arguments, and invalid ones may have no JSON form.
        call["arguments"] = None
    entry = {
        "call": call,
        "pending": result.pending,
        "text": result.text,
        "value": stored_value(result),
        "images": [[image.base64(), image.media_type] for image in result.images],
        "error": error and {"type": type(error).__name__, "message": str(error)},
    }
    if result.call.own_id:
        entry["own_id"] = result.call.own_id
    if result.pending and (pause := result.call.pause):
        entry["pause"] = {"key": pause.key, "asks": pause.asks, "defaults": pause.defaults}
    if result.files:
        entry["files"] = [[file.base64(), file.media_type, file.name] for file in result.files]
    if result.metadata is not None:
        entry["metadata"] = _dump_metadata(result.metadata)
    return entry


def _dump_metadata(metadata: object) -> Any:
    """Give metadata's JSON form, or a note: pending calls must be stored whatever it is."""
    try:
        return jsonable(metadata)
    except Exception:
        return f"<{type(metadata).__name__}, which has no JSON form>"


def _load_result(stored: dict[str, Any]) -> ToolResult:
    error: BaseToolError | None = None
    if stored["error"]:
        kind = getattr(errors, stored["error"]["type"], None)
        known = isinstance(kind, type) and issubclass(kind, BaseToolError)
        error = (kind if kind and known else ToolExecutionError)(stored["error"]["message"])
    call = providers.Call.from_json(stored["call"])
    call.own_id = stored.get("own_id")
    call.pause = Pause(**stored["pause"]) if "pause" in stored else None
    return ToolResult(
        call,
        stored["value"],
        stored["text"],
        tuple(Image(b64decode(data), media_type) for data, media_type in stored["images"]),
        error,
        stored["pending"],
        files=tuple(
            File(b64decode(data), kind, name) for data, kind, name in stored.get("files", ())
        ),
        metadata=stored.get("metadata"),
    )


def _add_pauses(results: list[ToolResult], stored: object) -> None:
    """Give the pending calls of an earlier format the keys and ids that every load will give."""
    calls = [each.call for each in results if each.pending and each.call.pause is None]
    ids = Counter(each.call.id for each in results)
    digest = sha256(json.dumps(stored, sort_keys=True).encode()).hexdigest() if calls else ""
    for index, call in enumerate(calls):
        call.pause = Pause(f"{digest[:32]}-{index}", True, None)
        if call.id is None or ids[call.id] > 1:
            call.own_id = call.pause.key
