"""OpenAI's Responses API."""

from __future__ import annotations

from collections.abc import Mapping

from ..content import File
from . import wire
from .base import Answers, Provider, name_and_description
from .lowering import decodable
from .media import PDF, WEB_IMAGES, contents, data_url
from .openai import pdf_fields
from .wire import Call, Fields, Items, Json, ModelTurn, as_list, as_object, as_text, call_at, fields

LAST_EVENTS = ("response.completed", "response.incomplete", "response.failed")
_OTHER_ITEMS = ("message", "reasoning", "compaction", "mcp_list_tools", "mcp_approval_request")
_MEDIA = (*WEB_IMAGES, PDF, "audio/wav", "audio/mpeg", "audio/mp4", "audio/webm", "audio/ogg")


class Responses(Provider):
    NAME = "openai-responses"
    SEARCH_TOOL: Mapping[str, str] = {"type": "tool_search"}

    def define(self, record: Json, schema: Json, strict: bool) -> Json:
        function = {**name_and_description(record), "parameters": decodable(schema)}
        # Without the flag, the server would make the schema strict by itself where it can.
        return self.with_options({"type": "function", **function, "strict": strict}, record)

    def read(self, data: Fields) -> ModelTurn | None:
        if as_text(data.get("type")) in LAST_EVENTS:
            data = as_object(data.get("response"), "the event's `response`")
        output = data.get("output")
        if as_text(data.get("object")) != "response" and not (
            isinstance(output, wire.SEQUENCES)
            and "type" not in data
            and (not output or any(self.owns(fields(item)) for item in output))
        ):
            return None
        status, error = as_text(data.get("status")), wire.error_of(data)
        cause = error or as_text(fields(data.get("incomplete_details")).get("reason")) or status
        cut = cause if error or status not in ("", "completed") else ""
        found = self.calls(items := as_list(output, "output"), cut)
        if not found and status in ("queued", "in_progress"):
            raise wire.UnknownResponseError(
                f"the response is still {status}, so it is not an answer yet: retrieve it again"
            )
        if not found and cut and status != "incomplete":
            raise wire.no_answer(f"the response did not complete ({cut})")
        return ModelTurn(found, items)

    def owns(self, item: Fields) -> bool:
        kind = as_text(item.get("type"))
        # Other libraries spell a call of their own `tool_call`.
        return kind in _OTHER_ITEMS or (kind.endswith("_call") and kind != "tool_call")

    def call_in(self, item: object, data: Fields) -> Call | None:
        # We define no namespace, but the server puts a deferred tool in one of its own name.
        is_ours = data.get("namespace") in (None, "", data.get("name"))
        if data.get("type") != "function_call" or not is_ours:
            return None
        call = call_at(item, "call_id", item)
        call.caller = dict(fields(data.get("caller"))) or None
        return call

    def calls(self, items: Items, cut: str = "") -> list[Call]:
        for data in map(fields, items):
            kind, status = data.get("type"), data.get("status")
            if (status == "incomplete" and kind in ("function_call", "message", "reasoning")) or (
                status == "in_progress" and kind == "function_call"
            ):
                cut = cut or f"a {kind} item is {status}"
        return super().calls(items, cut)

    def turn(self, items: list[Json]) -> list[Json]:
        kept = [x for x in items if x.get("type") != "message" or x.get("content")]
        # Reasoning is refused without the item that it led to.
        while kept and kept[-1].get("type") == "reasoning":
            kept.pop()
        return list(map(wire.without_nulls, kept))

    def reply(self, results: Answers, model: str | None = None) -> list[Json]:
        items = []
        for result in results:
            text, images, files = contents(result, _MEDIA)
            item: Json = {"type": "function_call_output", "call_id": result.call.id, "output": text}
            if images or files:
                parts = item["output"] = [{"type": "input_text", "text": text}] if text else []
                parts += [{"type": "input_image", "image_url": data_url(each)} for each in images]
                parts += map(_file_part, files)
            if result.call.caller:
                item["caller"] = dict(result.call.caller)
            items.append(item)
        return items


PROVIDER = Responses()


def _file_part(file: File) -> Json:
    if file.media_type == PDF:
        return {"type": "input_file", **pdf_fields(file)}
    return {"type": "input_audio", "audio_url": data_url(file)}
