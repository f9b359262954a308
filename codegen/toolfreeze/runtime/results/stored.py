"""Store results as JSON, so that a pending call can be decided later or in another process."""

import json
from base64 import b64decode
from collections.abc import Iterable
from typing import Any

from .. import errors, providers
from ..content import Image
from ..errors import BaseToolError, ToolExecutionError
from ..providers.base import Provider
from .result import ToolResult
from .serialize import jsonable

FORMAT = 1


def dump(provider: Provider | None, results: Iterable[ToolResult]) -> str:
    """Write the results of a response from `provider` as JSON text."""
    return json.dumps(
        {
            "format": FORMAT,
            "provider": provider and provider.NAME,
            "results": [_dump_result(result) for result in results],
        },
        default=jsonable,
    )


def load(text: str | bytes) -> tuple[Provider | None, list[ToolResult]]:
    """Read what `dump` wrote. Values come back in their JSON form."""
    try:
        stored = json.loads(text)
        if stored["format"] != FORMAT:
            raise ValueError(f"they are in format {stored['format']!r}, and we read {FORMAT}")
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
