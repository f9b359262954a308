"""Amazon Bedrock's Converse API."""

from __future__ import annotations

from .wire import (
    WEB_IMAGES,
    as_list,
    as_object,
    as_text,
    cut_off,
    fields,
    make_call,
    name_and_description,
    text_and_images,
)

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Sequence
    from typing import Any

    from ..table import Record
    from .base import Answer, Fields, Json, Reader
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

collect = split = list


def define(record: Record, schema: Json, strict: bool) -> Json:
    spec = {**name_and_description(record), "inputSchema": {"json": schema}}
    if strict:
        spec["strict"] = True
    return {"toolSpec": spec}


def rename(definition: Json, name: str) -> Json:
    return {**definition, "toolSpec": {**definition["toolSpec"], "name": name}}


def parts(definition: Json) -> tuple[Any, Any, Any]:
    spec = fields(definition.get("toolSpec"))
    return spec.get("name"), spec.get("description"), fields(spec.get("inputSchema")).get("json")


def read(data: Fields) -> list[Call] | None:
    if "message" not in (output := fields(data.get("output"))):
        return None
    refusal = None
    if data.get("stopReason", "") is None:
        refusal = cut_off("it has no stopReason")
    elif (reason := as_text(data.get("stopReason"))) in _CUT_OFF:
        refusal = cut_off(reason)
    content = as_list(as_object(output["message"], "`output.message`").get("content"), "content")
    return calls(content, refusal)


def owns(item: Fields) -> bool:
    return "toolUse" in item or "reasoningContent" in item or "citationsContent" in item


def calls(items: Sequence[Any], refusal: str | None) -> list[Call]:
    blocks = (as_object(item, "a content block") for item in items)
    uses = (fields(block["toolUse"]) for block in blocks if block.get("toolUse") is not None)
    return [
        make_call(use.get("toolUseId"), use.get("name"), use.get("input"), refusal)
        for use in uses
        if as_text(use.get("type")) != "server_tool_use"
    ]


def reply(results: Iterable[Answer]) -> list[Json]:
    blocks = []
    for result in results:
        text, images = text_and_images(result, WEB_IMAGES)
        # Bedrock refuses a blank text block, and a result with no block at all.
        content: list[Json] = [{"text": text}] if text.strip() else []
        for image in images:
            kind = image.media_type.removeprefix("image/")
            content.append({"image": {"format": kind, "source": {"bytes": image.data}}})
        answer = {
            "toolUseId": result.call.id,
            "content": content or [{"text": "(no output)"}],
            "status": "success" if result.ok else "error",
        }
        blocks.append({"toolResult": answer})
    return [{"role": "user", "content": blocks}] if blocks else []


if TYPE_CHECKING:
    from . import bedrock as _module

    _conforms: Reader = _module
