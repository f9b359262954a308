"""Anthropic's Messages API."""

from __future__ import annotations

from .wire import (
    WEB_IMAGES,
    as_list,
    as_object,
    as_text,
    cut_off,
    make_call,
    name_and_description,
    text_and_images,
)

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Sequence
    from typing import Any

    from ..table import Record
    from .base import Answer, DeferredLoader, Fields, Json
    from .raw_call import Call

NAME = "anthropic"
SEARCH_TOOL = {"type": "tool_search_tool_bm25_20251119", "name": "tool_search_tool_bm25"}
_CUT_OFF = ("max_tokens", "model_context_window_exceeded", "refusal", "schema_enforcement_failed")

collect = split = list


def define(record: Record, schema: Json, strict: bool) -> Json:
    definition = {**name_and_description(record), "input_schema": schema}
    if strict:
        definition["strict"] = True
    return definition


def rename(definition: Json, name: str) -> Json:
    return {**definition, "name": name}


def parts(definition: Json) -> tuple[Any, Any, Any]:
    return definition.get("name"), definition.get("description"), definition.get("input_schema")


def defer(definitions: Iterable[Json]) -> list[Json]:
    """The definitions, marked to stay out of the prompt until SEARCH_TOOL finds them."""
    return [{**definition, "defer_loading": True} for definition in definitions]


def read(data: Fields) -> list[Call] | None:
    if not ("stop_reason" in data and "content" in data):
        return None
    refusal = None
    if data["stop_reason"] is None:
        # The SDK's accumulator closes partial JSON, so a broken stream's arguments look whole.
        refusal = cut_off("it has no stop_reason")
    elif (reason := as_text(data["stop_reason"])) in _CUT_OFF:
        refusal = cut_off(reason)
    return calls(as_list(data["content"], "content"), refusal)


def owns(item: Fields) -> bool:
    kind = as_text(item.get("type"))
    return kind in ("thinking", "redacted_thinking") or kind.endswith(("tool_use", "_tool_result"))


def calls(items: Sequence[Any], refusal: str | None) -> list[Call]:
    return [
        make_call(block.get("id"), block.get("name"), block.get("input"), refusal)
        for block in (as_object(item, "a content block") for item in items)
        if as_text(block.get("type")) == "tool_use" and not block.get("toolset_name")
    ]


def reply(results: Iterable[Answer]) -> list[Json]:
    blocks = []
    for result in results:
        text, images = text_and_images(result, WEB_IMAGES)
        block: Json = {"type": "tool_result", "tool_use_id": result.call.id, "content": text}
        if images:
            block["content"] = [{"type": "text", "text": text}] if text.strip() else []
            for image in images:
                source = {"type": "base64", "media_type": image.media_type, "data": image.base64()}
                block["content"].append({"type": "image", "source": source})
        if not result.ok:
            block["is_error"] = True
        blocks.append(block)
    return [{"role": "user", "content": blocks}] if blocks else []


if TYPE_CHECKING:
    from . import anthropic as _module

    _conforms: DeferredLoader = _module
