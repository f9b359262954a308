"""Amazon Bedrock's Converse API."""

from __future__ import annotations

import json
from binascii import a2b_base64, b2a_base64

from ..content import File
from . import wire
from .base import Answers, Parts, Provider, name_and_description
from .lowering import true_of_arguments
from .media import PDF, PLAIN_TEXT, WEB_IMAGES, contents, media_type
from .wire import Call, Fields, Json, ModelTurn, as_list, as_object, as_text, call_at, fields

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

_CUT_OFF = (
    *("content_filtered", "guardrail_intervened", "malformed_model_output", "malformed_tool_use"),
    *("max_tokens", "model_context_window_exceeded"),
)
_DOCUMENTS = {
    PDF: "pdf",
    PLAIN_TEXT: "txt",
    "text/csv": "csv",
    "text/html": "html",
    "text/markdown": "md",
    "application/msword": "doc",
    "application/vnd.ms-excel": "xls",
    "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet": "xlsx",
    "application/vnd.openxmlformats-officedocument.wordprocessingml.document": "docx",
}
_MEDIA = (*WEB_IMAGES, *_DOCUMENTS)
# The models for which a result's `status` is documented. Some others refuse it.
_TAKE_STATUS = ("amazon.nova", "anthropic.claude")


class Bedrock(Provider):
    NAME = "bedrock"
    HOLDER = "toolSpec"

    def define(self, record: Json, schema: Json, strict: bool) -> Json:
        spec = {**name_and_description(record), "inputSchema": {"json": true_of_arguments(schema)}}
        return {"toolSpec": self.with_options({**spec, "strict": True} if strict else spec, record)}

    def parts(self, definition: Json) -> Parts:
        spec = fields(definition.get("toolSpec"))
        schema = fields(spec.get("inputSchema")).get("json")
        return spec.get("name"), spec.get("description"), schema

    def read(self, data: Fields) -> ModelTurn | None:
        if "message" not in (output := fields(data.get("output"))):
            return None
        content = as_list(as_object(output["message"], "`message`").get("content"), "content")
        reason, is_broken = as_text(data.get("stopReason")), data.get("stopReason", "") is None
        cut = "it has no stopReason" if is_broken else reason if reason in _CUT_OFF else ""
        found = self.calls(content, cut)
        is_lost = reason == "tool_use" and not any("toolUse" in fields(each) for each in content)
        if is_lost or (not found and reason.startswith("malformed")):
            raise wire.malformed(reason)
        if is_broken and not found:
            raise wire.no_answer("the response has no stopReason")
        return ModelTurn(found, content)

    def owns(self, item: Fields) -> bool:
        return "toolUse" in item or "reasoningContent" in item or "citationsContent" in item

    def call_in(self, item: object, data: Fields) -> Call | None:
        if (use := data.get("toolUse")) is None or fields(use).get("type") == "server_tool_use":
            return None
        call = call_at(use, "toolUseId", use, "input")
        # The event that starts a call in a stream has all but its input.
        return call if "input" in fields(use) else wire.refuse([call], "a call has no input")[0]

    def turn(self, items: list[Json]) -> list[Json]:
        blocks = [_map_blobs(each, _decoded) for each in items if each and not wire.is_blank(each)]
        # A turn that was cut off may end in reasoning, which Claude refuses as its last block.
        while blocks and "reasoningContent" in blocks[-1]:
            blocks.pop()
        return [{"role": "assistant", "content": blocks}] if blocks else []

    def reply(self, results: Answers, model: str | None = None) -> list[Json]:
        # A response does not name its model. Without `status`, a failure is known by its text.
        takes_status = model is None or any(each in model for each in _TAKE_STATUS)
        blocks = []
        for result in results:
            text, images, files = contents(result, _MEDIA)
            # Bedrock refuses a blank text block, and a result with no block at all.
            content: list[Json] = [{"text": text}] if text.strip() else []
            for image in images:
                kind = media_type(image).removeprefix("image/")
                content.append({"image": {"format": kind, "source": {"bytes": image.data}}})
            for number, file in enumerate(files, 1):
                content.append({"document": _document(file, f"{result.call.id} {number}")})
            answer = {"toolUseId": result.call.id, "content": content or [{"text": "(no output)"}]}
            if takes_status:
                answer["status"] = "success" if result.ok else "error"
            blocks.append({"toolResult": answer})
        return [{"role": "user", "content": blocks}] if blocks else []


PROVIDER = Bedrock()


def dumps(messages: list[Json]) -> str:
    """Write a history as JSON, as it is on the wire. boto3 takes media only as bytes."""
    return json.dumps(_map_blobs(messages, _encoded))


def loads(text: str | bytes) -> list[Json]:
    """Read what `dumps` wrote, ready for boto3."""
    return list(_map_blobs(json.loads(text), _decoded))


def _map_blobs(value: Any, change: Callable[[Any], object]) -> Any:
    if isinstance(value, list):
        return [_map_blobs(each, change) for each in value]
    if not isinstance(value, dict):
        return value
    return value | {
        key: change(each) if key in ("bytes", "redactedContent") else _map_blobs(each, change)
        for key, each in value.items()
        # Under these, every key is a tool's own.
        if key not in ("input", "json")
    }


def _encoded(blob: str | bytes) -> str:
    return b2a_base64(blob.encode() if isinstance(blob, str) else blob, newline=False).decode()


def _decoded(blob: Any) -> object:
    """Undo base64, which boto3 adds itself. It takes bytes that are UTF-8 as text, as JSON does."""
    try:
        blob = a2b_base64(blob)
        return blob.decode()
    except (ValueError, TypeError):
        return blob


def _document(file: File, suffix: str) -> Json:
    """Build a document block. Its name must be unique in the conversation, and plain words."""
    label = f"{(file.name or 'file')[:100]} {suffix[-80:]}"
    words = "".join(each if each.isascii() and each.isalnum() else " " for each in label).split()
    kind = _DOCUMENTS.get(file.media_type, "txt")
    return {"format": kind, "name": " ".join(words), "source": {"bytes": file.data}}
