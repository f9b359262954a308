"""Store results as JSON, so that a pending call can be decided later or in another process."""

import json
from base64 import b64decode
from collections.abc import Iterable
from typing import Any

from .. import errors, providers
from ..content import File, Image
from ..errors import BaseToolError, ToolExecutionError
from ..providers.base import Provider
from .result import ToolResult, stored_value
from .serialize import jsonable

# Format 2 adds files and metadata. Results with neither are written in format 1, which older
# versions can read too.
FORMATS = (1, 2)


def dump(provider: Provider | None, results: Iterable[ToolResult]) -> str:
    """Write the results of a response from `provider` as JSON text."""
    entries = [_dump_result(result) for result in results]
    return json.dumps(
        {
            "format": 2 if any("files" in each or "metadata" in each for each in entries) else 1,
            "provider": provider and provider.NAME,
            "results": entries,
        },
        default=jsonable,
    )


def load(text: str | bytes) -> tuple[Provider | None, list[ToolResult]]:
    """Read what `dump` wrote. Values come back in their JSON form."""
    try:
        stored = json.loads(text)
        if stored["format"] not in FORMATS:
            raise ValueError(f"they are in format {stored['format']!r}, and we read 1 and 2")
        provider = stored["provider"] and providers.provider(stored["provider"])
        return provider, [_load_result(each) for each in stored["results"]]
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
    return ToolResult(
        providers.Call.from_json(stored["call"]),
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
