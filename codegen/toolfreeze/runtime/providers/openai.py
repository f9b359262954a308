"""OpenAI's Chat Completions, with legacy `function_call` and the servers that imitate it."""

from __future__ import annotations

from .raw_call import Call, UnknownResponseError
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
    from .base import Answer, Fields, Json, Reader

NAME = "openai"
# All but the first two come from compatible servers, some of which write them in capitals.
_CUT_OFF = ("length", "content_filter", "abort", "error", "max_tokens", "model_length")

collect = split = list


def define(record: Record, schema: Json, strict: bool) -> Json:
    function = {**name_and_description(record), "parameters": schema}
    if strict:
        function["strict"] = True
    return {"type": "function", "function": function}


def rename(definition: Json, name: str) -> Json:
    return {**definition, "function": {**definition["function"], "name": name}}


def parts(definition: Json) -> tuple[Any, Any, Any]:
    function = fields(definition.get("function", definition))
    return function.get("name"), function.get("description"), function.get("parameters")


def read(data: Fields) -> list[Call] | None:
    if "choices" in data:
        # Further choices are alternatives to the first: a conversation goes on from only one.
        if not (choices := as_list(data["choices"], "choices")):
            return []
        data = as_object(choices[0], "a choice")
    elif not ("finish_reason" in data and "message" in data):
        return None
    if data.get("message") is None and "delta" in data:
        raise UnknownResponseError("this is one chunk of a stream: pass the final completion")
    message = as_object(data.get("message"), "a choice's `message`")
    items = as_list(message.get("tool_calls"), "tool_calls")
    # Some servers repeat the first of `tool_calls` as `function_call`.
    found = calls(items, None) if items else legacy_calls(message)
    reason = as_text(data.get("finish_reason"))
    # Some servers never give a reason, so its absence alone does not show a broken stream.
    # `parsed` is the mark of the SDK's accumulator.
    broken = data.get("finish_reason", "") is None and (
        "parsed" in message or not all(_is_closed(call.arguments) for call in found)
    )
    if reason.lower() in _CUT_OFF or broken:
        for call in found:
            call.refusal = cut_off(reason or "it has no finish_reason")
    return found


def _is_closed(arguments: object) -> bool:
    return not isinstance(arguments, str) or arguments.rstrip().endswith(("}", '}"', "null"))


def owns(item: Fields) -> bool:
    if as_text(item.get("type")) == "custom":
        return "custom" in item
    function = fields(item.get("function"))
    # A definition has the same wrapper as a call.
    return "arguments" in function or (
        "name" in function and "parameters" not in function and "description" not in function
    )


def calls(items: Sequence[Any], refusal: str | None) -> list[Call]:
    found = []
    for position, item in enumerate(items):
        data = as_object(item, "a tool call")
        if data.get("function") is None and as_text(data.get("type")) not in ("", "function"):
            continue
        function = fields(data.get("function"))
        call = make_call(data.get("id"), function.get("name"), function.get("arguments"), refusal)
        if call.id is None:
            call.id = f"call_unnamed_{position}"
            _write_id(item, call.id)
        found.append(call)
    return found


def _write_id(item: Any, id: str) -> None:
    """Puts a made-up id into the assistant's turn too, so that the reply matches it on replay."""
    from contextlib import suppress

    # A frozen object keeps its missing id; a server that sends none does not look for one.
    with suppress(AttributeError, TypeError, ValueError):
        if isinstance(item, dict):
            item["id"] = id
        else:
            item.id = id


def legacy_calls(message: Fields) -> list[Call]:
    """The `function_call` of a message. It has no id, which is how `reply` knows it."""
    if not (function := fields(message.get("function_call"))):
        return []
    return [make_call(None, function.get("name"), function.get("arguments"), None)]


def reply(results: Iterable[Answer]) -> list[Json]:
    messages: list[Json] = []
    pictures: list[Json] = []
    for result in results:
        call, text = result.call, result.text
        if result.images:
            text, images = text_and_images(result, WEB_IMAGES)
            if images:
                text = text or "The result is in the next user message."
                source = f"{call.name} ({call.id})" if call.id else call.name
                pictures.append({"type": "text", "text": f"Returned by {source}:"})
                pictures += [
                    {"type": "image_url", "image_url": {"url": data_url(i)}} for i in images
                ]
        if call.id is None:
            messages.append({"role": "function", "name": call.name, "content": text})
        else:
            messages.append({"role": "tool", "tool_call_id": call.id, "content": text})
    # A tool message takes no image, and nothing may come between the tool messages.
    if pictures:
        messages.append({"role": "user", "content": pictures})
    return messages


if TYPE_CHECKING:
    from . import openai as _module

    _conforms: Reader = _module
