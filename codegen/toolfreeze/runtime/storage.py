"""Results as JSON, so that a pending call can be decided later and elsewhere."""

import json
from base64 import b64decode
from typing import Any

from . import errors, providers
from .errors import BaseToolError, ToolExecutionError
from .image import Image
from .results import ToolResult, ToolResults, collect
from .text import jsonable

FORMAT = 1


def dump(results: ToolResults) -> str:
    """`results` as JSON text."""
    provider = results._provider
    return json.dumps(
        {
            "format": FORMAT,
            "provider": provider and provider.NAME,
            "results": [_dump_result(result) for result in results],
        },
        default=jsonable,
    )


def load(text: str | bytes) -> ToolResults:
    """The results that `dump` wrote. Their values are as JSON has them."""
    try:
        stored = json.loads(text)
        if stored["format"] != FORMAT:
            raise ValueError(f"they are in format {stored['format']!r}, and we read {FORMAT}")
        provider = stored["provider"] and providers.provider(stored["provider"])
        return collect(provider, [_load_result(each) for each in stored["results"]])
    except (ValueError, LookupError, TypeError, AttributeError) as problem:
        raise ValueError(f"these are not results from `to_json()`: {problem!r}") from problem


def _dump_result(result: ToolResult) -> dict[str, Any]:
    error = result.error
    call = result.call.to_json()
    if not result.pending:
        # They are needed no more, and arguments that were refused may have no JSON form.
        call["arguments"] = None
    return {
        "call": call,
        "pending": result.pending,
        "text": result.text,
        "value": jsonable(result.value) if result.ok and not result.images else None,
        "images": [[image.base64(), image.media_type] for image in result.images],
        "error": error and {"type": type(error).__name__, "message": str(error)},
    }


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
    )
