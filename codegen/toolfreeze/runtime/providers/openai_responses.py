"""OpenAI's Responses API."""

from __future__ import annotations

from .wire import (
    WEB_IMAGES,
    as_list,
    as_object,
    as_text,
    cut_off,
    data_url,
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
    from .base import Answer, DeferredLoader, Fields, Json
    from .raw_call import Call

NAME = "openai-responses"
SEARCH_TOOL = {"type": "tool_search"}
_LAST_EVENTS = ("response.completed", "response.incomplete", "response.failed")
_OTHER_ITEMS = ("message", "reasoning", "compaction", "mcp_list_tools", "mcp_approval_request")

collect = split = list


def define(record: Record, schema: Json, strict: bool) -> Json:
    # Without the flag, the server would make the schema strict by itself where it can.
    return {
        "type": "function",
        **name_and_description(record),
        "parameters": schema,
        "strict": strict,
    }


def rename(definition: Json, name: str) -> Json:
    return {**definition, "name": name}


def parts(definition: Json) -> tuple[Any, Any, Any]:
    return definition.get("name"), definition.get("description"), definition.get("parameters")


def defer(definitions: Iterable[Json]) -> list[Json]:
    """The definitions, marked to stay out of the prompt until SEARCH_TOOL finds them."""
    return [{**definition, "defer_loading": True} for definition in definitions]


def read(data: Fields) -> list[Call] | None:
    if as_text(data.get("type")) in _LAST_EVENTS:
        data = as_object(data.get("response"), "the event's `response`")
    output = data.get("output")
    if as_text(data.get("object")) != "response" and not (
        isinstance(output, list | tuple)
        and "type" not in data
        and (not output or any(owns(fields(item)) for item in output))
    ):
        return None
    refusal = None
    if (status := as_text(data.get("status"))) not in ("", "completed"):
        refusal = cut_off(as_text(fields(data.get("incomplete_details")).get("reason")) or status)
    return calls(as_list(output, "output"), refusal)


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
    for data in entries:
        if as_text(data.get("type")) == "function_call":
            call = make_call(data.get("call_id"), data.get("name"), data.get("arguments"), refusal)
            call.caller = dict(fields(data.get("caller"))) or None
            found.append(call)
    return found


def reply(results: Iterable[Answer]) -> list[Json]:
    items = []
    for result in results:
        text, images = text_and_images(result, WEB_IMAGES)
        item: Json = {"type": "function_call_output", "call_id": result.call.id, "output": text}
        if images:
            item["output"] = [{"type": "input_text", "text": text}] if text else []
            item["output"] += [{"type": "input_image", "image_url": data_url(i)} for i in images]
        if result.call.caller:
            item["caller"] = dict(result.call.caller)
        items.append(item)
    return items


if TYPE_CHECKING:
    from . import openai_responses as _module

    _conforms: DeferredLoader = _module
