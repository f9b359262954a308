"""The Model Context Protocol. Its calls come as requests to a server, so none are read here."""

from __future__ import annotations

from ..content import File
from .base import Answers, Provider, name_and_description, option
from .lowering import compilable, inlined, true_of_arguments, true_of_results
from .wire import Json

HINTS = {
    "read_only": "readOnlyHint",
    "destructive": "destructiveHint",
    "idempotent": "idempotentHint",
    "open_world": "openWorldHint",
}


class Mcp(Provider):
    NAME = "mcp"
    PARAMETERS = "inputSchema"

    def define(self, record: Json, schema: Json, strict: bool) -> Json:
        options = record.get("options") or {}
        title = {"title": options["title"]} if options.get("title") else {}
        definition = {
            "name": record["name"],
            **title,
            **name_and_description(record),
            "inputSchema": compilable(true_of_arguments(inlined(schema))),
        }
        if (output := output_schema(record)) is not None:
            output = _wrapped(output) if wraps(output) else output
            definition["outputSchema"] = compilable(true_of_results(inlined(output)))
        if hints := {hint: options[key] for key, hint in HINTS.items() if key in options}:
            definition["annotations"] = hints
        if options.get("app_only"):
            definition["_meta"] = {"ui": {"visibility": ["app"]}}
        return self.with_options(definition, record)

    def reply(self, results: Answers, model: str | None = None) -> list[Json]:
        """Build the result of `tools/call` for each call, less its structured content."""
        answers = []
        for result in results:
            media = [
                {"type": "image", "data": image.base64(), "mimeType": image.media_type}
                for image in result.images
            ]
            media += map(_file_content, result.files)
            text = [{"type": "text", "text": result.text}] if result.text or not media else []
            answers.append({"content": text + media, "isError": not result.ok})
        return answers


PROVIDER = Mcp()
define, reply = PROVIDER.define, PROVIDER.reply


def is_app_only(meta: object) -> bool:
    """Whether a tool's `_meta` keeps it from the model, in MCP's form or in ChatGPT's older one."""
    match meta:
        case {"ui": {"visibility": list(viewers)}} if "model" not in viewers:
            return True
        case {"openai/visibility": "private"}:
            return True
    return False


def output_schema(record: Json) -> Json | None:
    """Return the schema of a tool's structured content, or None if it promises none.

    A result that was cut fits no schema, and some hosts would show the model the uncut data.
    """
    return None if option(record, "max_result_length") else record.get("output_schema")


def wraps(output: Json | None) -> bool:
    """Whether structured content is `{"result": value}`: older clients take only an object."""
    return output is not None and output.get("type") != "object"


def _wrapped(output: Json) -> Json:
    result = {key: value for key, value in output.items() if key != "$defs"}
    wrapper = {"type": "object", "properties": {"result": result}, "required": ["result"]}
    # References start from the root.
    return {**wrapper, "$defs": output["$defs"]} if "$defs" in output else wrapper


def _file_content(file: File) -> Json:
    from urllib.parse import quote

    if file.media_type.startswith("audio/"):
        return {"type": "audio", "data": file.base64(), "mimeType": file.media_type}
    text = file.text()
    body = {"blob": file.base64()} if text is None else {"text": text}
    uri = f"file:///{quote(file.name or 'file', safe='')}"
    return {"type": "resource", "resource": {"uri": uri, "mimeType": file.media_type, **body}}
