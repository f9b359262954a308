"""OpenAI's Responses API."""

from __future__ import annotations

from .definitions import name_and_description, with_name, with_provider_options
from .lowering import decodable
from .media import PDF, WEB_IMAGES, contents, data_url
from .openai import pdf_fields
from .raw_call import ModelTurn, UnknownResponseError
from .wire import (
    as_list,
    as_object,
    as_text,
    cut_off,
    error_of,
    fields,
    make_call,
    no_answer,
    without_nulls,
)

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Sequence
    from typing import Any

    from ..content import File
    from ..table import Record
    from .base import Answer, Fields, Json
    from .raw_call import Call

NAME = "openai-responses"
SEARCH_TOOL = {"type": "tool_search"}
LAST_EVENTS = ("response.completed", "response.incomplete", "response.failed")
_OTHER_ITEMS = ("message", "reasoning", "compaction", "mcp_list_tools", "mcp_approval_request")
_MEDIA = (*WEB_IMAGES, PDF, "audio/wav", "audio/mpeg", "audio/mp4", "audio/webm", "audio/ogg")

collect = split = list
rename = with_name


def define(record: Record, schema: Json, strict: bool) -> Json:
    # Without the flag, the server would make the schema strict by itself where it can.
    definition = {
        "type": "function",
        **name_and_description(record),
        "parameters": decodable(schema),
        "strict": strict,
    }
    return with_provider_options(definition, record, NAME)


def parts(definition: Json) -> tuple[Any, Any, Any]:
    return definition.get("name"), definition.get("description"), definition.get("parameters")


def defer(definitions: Iterable[Json]) -> list[Json]:
    """Mark definitions to stay out of the prompt until SEARCH_TOOL finds them."""
    return [{**definition, "defer_loading": True} for definition in definitions]


def read(data: Fields) -> ModelTurn | None:
    if as_text(data.get("type")) in LAST_EVENTS:
        data = as_object(data.get("response"), "the event's `response`")
    output = data.get("output")
    if as_text(data.get("object")) != "response" and not (
        isinstance(output, list | tuple)
        and "type" not in data
        and (not output or any(owns(fields(item)) for item in output))
    ):
        return None
    status, error = as_text(data.get("status")), error_of(data)
    cause = error or as_text(fields(data.get("incomplete_details")).get("reason")) or status
    refusal = cut_off(cause) if error or status not in ("", "completed") else None
    items = as_list(output, "output")
    found = calls(items, refusal)
    if not found and status in ("queued", "in_progress"):
        raise UnknownResponseError(
            f"the response is still {status}, so it is not an answer yet: retrieve it again"
        )
    if not found and refusal and status != "incomplete":
        raise no_answer(f"the response did not complete ({cause})")
    return ModelTurn(found, items)


def turn(items: list[Json]) -> list[Json]:
    kept = [x for x in map(without_nulls, items) if x.get("type") != "message" or x.get("content")]
    # Reasoning is refused without the item that it led to.
    while kept and kept[-1].get("type") == "reasoning":
        kept.pop()
    return kept


def owns(item: Fields) -> bool:
    kind = as_text(item.get("type"))
    # Other libraries spell a call of their own `tool_call`.
    return kind in _OTHER_ITEMS or (kind.endswith("_call") and kind != "tool_call")


def calls(items: Sequence[Any], refusal: str | None) -> list[Call]:
    entries = [as_object(item, "an output item") for item in items]
    for data in entries:
        kind, status = as_text(data.get("type")), as_text(data.get("status"))
        if (status == "incomplete" and kind in ("function_call", "message", "reasoning")) or (
            status == "in_progress" and kind == "function_call"
        ):
            refusal = refusal or cut_off(f"a {kind} item is {status}")
    found = []
    for item, data in zip(items, entries, strict=True):
        name = data.get("name")
        # We define no namespace, but the server puts a deferred tool in one of its own name.
        is_ours = data.get("namespace") in (None, "", name)
        if as_text(data.get("type")) == "function_call" and is_ours:
            origin = item, "call_id", item, None
            call = make_call(data.get("call_id"), name, data.get("arguments"), refusal, origin)
            call.caller = dict(fields(data.get("caller"))) or None
            found.append(call)
    return found


def reply(results: Iterable[Answer], model: str | None = None) -> list[Json]:
    items = []
    for result in results:
        text, images, files = contents(result, _MEDIA)
        item: Json = {"type": "function_call_output", "call_id": result.call.id, "output": text}
        if images or files:
            item["output"] = [{"type": "input_text", "text": text}] if text else []
            item["output"] += [{"type": "input_image", "image_url": data_url(i)} for i in images]
            item["output"] += map(_file_part, files)
        if result.call.caller:
            item["caller"] = dict(result.call.caller)
        items.append(item)
    return items


def _file_part(file: File) -> Json:
    if file.media_type == PDF:
        return {"type": "input_file", **pdf_fields(file)}
    return {"type": "input_audio", "audio_url": data_url(file)}
