"""Amazon Bedrock's Converse API."""

from __future__ import annotations

from .wire import WEB_IMAGES, cut_off, entry, fields, heading, listed, make_call, showable, word

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Sequence
    from typing import Any

    from ..table import Record
    from .call import Call
    from .wire import Answer, Fields, Json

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
    spec = {**heading(record), "inputSchema": {"json": schema}}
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
    elif (reason := word(data.get("stopReason"))) in _CUT_OFF:
        refusal = cut_off(reason)
    content = listed(entry(output["message"], "`output.message`").get("content"), "content")
    return calls(content, refusal)


def owns(item: Fields) -> bool:
    return "toolUse" in item or "reasoningContent" in item or "citationsContent" in item


def calls(items: Sequence[Any], refusal: str | None) -> list[Call]:
    blocks = (entry(item, "a content block") for item in items)
    uses = (fields(block["toolUse"]) for block in blocks if block.get("toolUse") is not None)
    return [
        make_call(use.get("toolUseId"), use.get("name"), use.get("input"), refusal)
        for use in uses
        if word(use.get("type")) != "server_tool_use"
    ]


def reply(results: Iterable[Answer]) -> list[Json]:
    blocks = []
    for result in results:
        text, images = showable(result, WEB_IMAGES)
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
