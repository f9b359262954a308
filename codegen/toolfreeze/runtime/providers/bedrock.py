"""Amazon Bedrock's Converse API."""

from __future__ import annotations

import json
from binascii import a2b_base64, b2a_base64

from .definitions import name_and_description, with_provider_options
from .lowering import true_of_arguments
from .media import PDF, PLAIN_TEXT, WEB_IMAGES, contents, media_type
from .raw_call import ModelTurn
from .wire import (
    as_list,
    as_object,
    as_text,
    cut_off,
    fields,
    is_blank,
    make_call,
    malformed,
    no_answer,
)

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Sequence
    from typing import Any

    from ..content import File
    from ..table import Record
    from .base import Answer, Fields, Json
    from .raw_call import Call

NAME = "bedrock"
_CUT_OFF = (
    "content_filtered",
    "guardrail_intervened",
    "malformed_model_output",
    "malformed_tool_use",
    "max_tokens",
    "model_context_window_exceeded",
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

collect = split = list


def define(record: Record, schema: Json, strict: bool) -> Json:
    spec = {**name_and_description(record), "inputSchema": {"json": true_of_arguments(schema)}}
    if strict:
        spec["strict"] = True
    return {"toolSpec": with_provider_options(spec, record, NAME)}


def rename(definition: Json, name: str) -> Json:
    return {**definition, "toolSpec": {**definition["toolSpec"], "name": name}}


def parts(definition: Json) -> tuple[Any, Any, Any]:
    spec = fields(definition.get("toolSpec"))
    return spec.get("name"), spec.get("description"), fields(spec.get("inputSchema")).get("json")


def read(data: Fields) -> ModelTurn | None:
    if "message" not in (output := fields(data.get("output"))):
        return None
    refusal = None
    reason = as_text(data.get("stopReason"))
    if data.get("stopReason", "") is None:
        refusal = cut_off("it has no stopReason")
    elif reason in _CUT_OFF:
        refusal = cut_off(reason)
    content = as_list(as_object(output["message"], "`output.message`").get("content"), "content")
    found = calls(content, refusal)
    is_lost = reason == "tool_use" and not any("toolUse" in fields(each) for each in content)
    if is_lost or (not found and reason.startswith("malformed")):
        raise malformed(reason)
    if not found and refusal and not reason:
        raise no_answer("the response has no stopReason")
    return ModelTurn(found, content)


def turn(items: list[Json]) -> list[Json]:
    blocks = [_map_blobs(block, _decoded) for block in items if block and not is_blank(block)]
    # A turn that was cut off may end in reasoning, which Claude refuses as its last block.
    while blocks and "reasoningContent" in blocks[-1]:
        blocks.pop()
    return [{"role": "assistant", "content": blocks}] if blocks else []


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


def owns(item: Fields) -> bool:
    return "toolUse" in item or "reasoningContent" in item or "citationsContent" in item


def calls(items: Sequence[Any], refusal: str | None) -> list[Call]:
    found = []
    for item in items:
        if (use := as_object(item, "a content block").get("toolUse")) is None:
            continue
        data = fields(use)
        if as_text(data.get("type")) != "server_tool_use":
            id, name, arguments = data.get("toolUseId"), data.get("name"), data.get("input")
            # The event that starts a call in a stream has all but its input.
            why = refusal or (None if "input" in data else cut_off("a call has no input"))
            found.append(make_call(id, name, arguments, why, (use, "toolUseId", use, "input")))
    return found


def reply(results: Iterable[Answer], model: str | None = None) -> list[Json]:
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


def _document(file: File, suffix: str) -> Json:
    """Build a document block. Its name must be unique in the conversation, and plain words."""
    label = f"{(file.name or 'file')[:100]} {suffix[-80:]}"
    words = "".join(each if each.isascii() and each.isalnum() else " " for each in label).split()
    kind = _DOCUMENTS.get(file.media_type, "txt")
    return {"format": kind, "name": " ".join(words), "source": {"bytes": file.data}}
