"""Anthropic's Messages API."""

from __future__ import annotations

from collections.abc import Mapping

from ..content import File, Image
from . import wire
from .base import Answers, Provider, name_and_description, option
from .lowering import decodable
from .media import PDF, PLAIN_TEXT, WEB_IMAGES, contents, media_type
from .wire import Call, Fields, Items, Json, ModelTurn, as_list, as_text, call_at, fields

_MEDIA = (*WEB_IMAGES, PDF, PLAIN_TEXT)
# The turn is not over. It goes back unanswered, and the server continues it.
_PAUSED = ("pause_turn", "compaction")
_FAILED = ("", "schema_enforcement_failed", "server_timeout")
_THINKING = ("thinking", "redacted_thinking")


class Anthropic(Provider):
    NAME = "anthropic"
    PARAMETERS = "input_schema"
    SEARCH_TOOL: Mapping[str, str] = {
        "type": "tool_search_tool_bm25_20251119",
        "name": "tool_search_tool_bm25",
    }

    def define(self, record: Json, schema: Json, strict: bool) -> Json:
        definition = name_and_description(record, examples=False)
        definition["input_schema"] = decodable(schema)
        if strict:
            definition["strict"] = True
        if examples := option(record, "examples"):
            definition["input_examples"] = examples
        return self.with_options(definition, record)

    def read(self, data: Fields) -> ModelTurn | None:
        if not ("stop_reason" in data and "content" in data):
            return None
        content = as_list(data["content"], "content")
        if (reason := as_text(data["stop_reason"])) in _PAUSED:
            # The rest of the turn will not hold these calls, and a server refuses one that has no
            # answer. Without them, the model makes them again.
            turn = ModelTurn([], [each for each in content if not self.calls([each])])
            turn.paused = True
            return turn
        # As in the SDK's tool runner, no other reason runs a call, not even one added later. Its
        # accumulator closes partial JSON, so a broken stream's arguments look whole.
        cut = "" if reason == "tool_use" else reason or "it has no stop_reason"
        found = self.calls(content, cut)
        if not found and reason in _FAILED:
            raise wire.no_answer(f"the response did not complete ({cut})")
        if not (found or cut or any(fields(each).get("type") == "tool_use" for each in content)):
            raise wire.malformed(reason)
        # A server refuses a call of its own that was cut off before its result.
        while cut and content and as_text(fields(content[-1]).get("type")).endswith("_tool_use"):
            content = content[:-1]
        return ModelTurn(found, content)

    def owns(self, item: Fields) -> bool:
        kind = as_text(item.get("type"))
        return kind in (*_THINKING, "fallback") or kind.endswith(("tool_use", "_tool_result"))

    def call_in(self, item: object, data: Fields) -> Call | None:
        is_ours = data.get("type") == "tool_use" and not data.get("toolset_name")
        return call_at(item, "id", item, "input") if is_ours else None

    def calls(self, items: Items, cut: str = "") -> list[Call]:
        return super().calls(_standing(items), cut)

    def turn(self, items: list[Json]) -> list[Json]:
        blocks = [x for x in map(wire.without_nulls, _standing(items)) if not wire.is_blank(x)]
        # A turn that was cut off may end in thinking, which a server refuses as its last block.
        while blocks and blocks[-1].get("type") in _THINKING:
            blocks.pop()
        return [{"role": "assistant", "content": blocks}] if blocks else []

    def reply(self, results: Answers, model: str | None = None) -> list[Json]:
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


PROVIDER = Anthropic()


def _standing(blocks: Items) -> Items:
    """Drop the calls of a model that declined, and for which another has taken over."""
    kept: list[object] = []
    for block in blocks:
        if fields(block).get("type") == "fallback":
            kept = [each for each in kept if fields(each).get("type") != "tool_use"]
        kept.append(block)
    return kept


def _document(file: File) -> Json:
    if (text := file.text()) is None:
        source = _encoded(file)
    else:
        source = {"type": "text", "media_type": PLAIN_TEXT, "data": text}
    return {"type": "document", "source": source, **({"title": file.name} if file.name else {})}


def _encoded(item: File | Image) -> Json:
    return {"type": "base64", "media_type": media_type(item), "data": item.base64()}
