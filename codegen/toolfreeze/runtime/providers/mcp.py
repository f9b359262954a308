"""The Model Context Protocol. Its calls come as requests to a server, so none are read here."""

from __future__ import annotations

from .wire import name_and_description

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable
    from typing import Any

    from ..table import Record
    from .base import Answer, Json, Provider

NAME = "mcp"
HINTS = {
    "read_only": "readOnlyHint",
    "destructive": "destructiveHint",
    "idempotent": "idempotentHint",
    "open_world": "openWorldHint",
}

collect = split = list


def define(record: Record, schema: Json, strict: bool) -> Json:
    options = record.get("options") or {}
    title = {"title": options["title"]} if options.get("title") else {}
    definition = {
        "name": record["name"],
        **title,
        **name_and_description(record),
        "inputSchema": schema,
    }
    if (output := record.get("output_schema")) is not None:
        definition["outputSchema"] = _wrapped(output) if wraps(output) else output
    if hints := {hint: options[key] for key, hint in HINTS.items() if key in options}:
        definition["annotations"] = hints
    return definition


def wraps(output_schema: Json | None) -> bool:
    """Whether structured content is `{"result": value}`: older clients take only an object."""
    return output_schema is not None and output_schema.get("type") != "object"


def _wrapped(output: Json) -> Json:
    result = {key: value for key, value in output.items() if key != "$defs"}
    wrapper = {"type": "object", "properties": {"result": result}, "required": ["result"]}
    # References start from the root.
    return {**wrapper, "$defs": output["$defs"]} if "$defs" in output else wrapper


def rename(definition: Json, name: str) -> Json:
    return {**definition, "name": name}


def parts(definition: Json) -> tuple[Any, Any, Any]:
    return definition.get("name"), definition.get("description"), definition.get("inputSchema")


def reply(results: Iterable[Answer]) -> list[Json]:
    """For each call, the result of `tools/call`, less its structured content."""
    answers = []
    for result in results:
        content = (
            [{"type": "text", "text": result.text}] if result.text or not result.images else []
        )
        content += [
            {"type": "image", "data": image.base64(), "mimeType": image.media_type}
            for image in result.images
        ]
        answers.append({"content": content, "isError": not result.ok})
    return answers


if TYPE_CHECKING:
    from . import mcp as _module

    _conforms: Provider = _module
