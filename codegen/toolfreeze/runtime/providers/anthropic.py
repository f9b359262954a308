"""Anthropic's Messages API."""

from __future__ import annotations

from .definitions import name_and_description, option, with_name, with_provider_options
from .lowering import decodable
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
    without_nulls,
)

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Sequence
    from typing import Any

    from ..content import File, Image
    from ..table import Record
    from .base import Answer, Fields, Json
    from .raw_call import Call

NAME = "anthropic"
SEARCH_TOOL = {"type": "tool_search_tool_bm25_20251119", "name": "tool_search_tool_bm25"}
_MEDIA = (*WEB_IMAGES, PDF, PLAIN_TEXT)
# The turn is not over. It goes back unanswered, and the server continues it.
_PAUSED = ("pause_turn", "compaction")
_FAILED = ("", "schema_enforcement_failed", "server_timeout")
_THINKING = ("thinking", "redacted_thinking")
_OWN_BLOCKS = (*_THINKING, "fallback")

collect = split = list
rename = with_name


def define(record: Record, schema: Json, strict: bool) -> Json:
    schema = decodable(schema)
    definition = {**name_and_description(record, examples=False), "input_schema": schema}
    if strict:
        definition["strict"] = True
    if examples := option(record, "examples"):
        definition["input_examples"] = examples
    return with_provider_options(definition, record, NAME)


def parts(definition: Json) -> tuple[Any, Any, Any]:
    return definition.get("name"), definition.get("description"), definition.get("input_schema")


def defer(definitions: Iterable[Json]) -> list[Json]:
    """Mark definitions to stay out of the prompt until SEARCH_TOOL finds them."""
    # A tool that is not in the prompt cannot be a cache breakpoint.
    return [
        {**{k: v for k, v in definition.items() if k != "cache_control"}, "defer_loading": True}
        for definition in definitions
    ]


def read(data: Fields) -> ModelTurn | None:
    if not ("stop_reason" in data and "content" in data):
        return None
    content = as_list(data["content"], "content")
    if (reason := as_text(data["stop_reason"])) in _PAUSED:
        # The rest of the turn will not hold these calls, and a server refuses one that has no
        # answer. Without them, the model makes them again.
        return ModelTurn([], [each for each in content if not calls([each], None)], paused=True)
    # As in the SDK's tool runner, no other reason runs a call, not even one added later. Its
    # accumulator closes partial JSON, so a broken stream's arguments look whole.
    refusal = None if reason == "tool_use" else cut_off(reason or "it has no stop_reason")
    found = calls(content, refusal)
    if not found and reason in _FAILED:
        raise no_answer(f"the response did not complete ({reason or 'it has no stop_reason'})")
    if not (found or refusal or any(fields(each).get("type") == "tool_use" for each in content)):
        raise malformed(reason)
    return ModelTurn(found, content)


def turn(items: list[Json]) -> list[Json]:
    blocks: list[Json] = []
    for block in map(without_nulls, items):
        if block.get("type") == "fallback":
            blocks = [each for each in blocks if each.get("type") != "tool_use"]
        if not is_blank(block):
            blocks.append(block)
    # A turn that was cut off may end in thinking, which a server refuses as its last block.
    while blocks and blocks[-1].get("type") in _THINKING:
        blocks.pop()
    return [{"role": "assistant", "content": blocks}] if blocks else []


def owns(item: Fields) -> bool:
    kind = as_text(item.get("type"))
    return kind in _OWN_BLOCKS or kind.endswith(("tool_use", "_tool_result"))


def calls(items: Sequence[Any], refusal: str | None) -> list[Call]:
    found: list[Call] = []
    for item in items:
        block = as_object(item, "a content block")
        kind = as_text(block.get("type"))
        if kind == "fallback":
            # The model that made the earlier calls declined, and another has taken over.
            found.clear()
        elif kind == "tool_use" and not block.get("toolset_name"):
            id, name, arguments = block.get("id"), block.get("name"), block.get("input")
            found.append(make_call(id, name, arguments, refusal, (item, "id", item, "input")))
    return found


def reply(results: Iterable[Answer], model: str | None = None) -> list[Json]:
    blocks = []
    for result in results:
        text, images, files = contents(result, _MEDIA)
        block: Json = {"type": "tool_result", "tool_use_id": result.call.id, "content": text}
        if images or files:
            block["content"] = [{"type": "text", "text": text}] if text.strip() else []
            block["content"] += [{"type": "image", "source": _encoded(each)} for each in images]
            block["content"] += map(_document, files)
        if not result.ok:
            block["is_error"] = True
        blocks.append(block)
    return [{"role": "user", "content": blocks}] if blocks else []


def _document(file: File) -> Json:
    if (text := file.text()) is None:
        source = _encoded(file)
    else:
        source = {"type": "text", "media_type": PLAIN_TEXT, "data": text}
    return {"type": "document", "source": source, **({"title": file.name} if file.name else {})}


def _encoded(item: File | Image) -> Json:
    return {"type": "base64", "media_type": media_type(item), "data": item.base64()}
