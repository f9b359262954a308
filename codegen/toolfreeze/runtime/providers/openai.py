"""OpenAI's Chat Completions, with legacy `function_call` and the servers that imitate it."""

from __future__ import annotations

from .call import Call, UnknownResponseError
from .wire import (
    WEB_IMAGES,
    cut_off,
    data_url,
    entry,
    fields,
    heading,
    listed,
    make_call,
    showable,
    word,
)

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Sequence
    from typing import Any

    from ..table import Record
    from .wire import Answer, Fields, Json

NAME = "openai"
# All but the first two come from compatible servers, some of which write them in capitals.
_CUT_OFF = ("length", "content_filter", "abort", "error", "max_tokens", "model_length")

collect = split = list


def define(record: Record, schema: Json, strict: bool) -> Json:
    function = {**heading(record), "parameters": schema}
    if strict:
        function["strict"] = True
    return {"type": "function", "function": function}


def rename(definition: Json, name: str) -> Json:
    return {**definition, "function": {**definition["function"], "name": name}}


def parts(definition: Json) -> tuple[Any, Any, Any]:
    function = fields(definition.get("function", definition))
    return function.get("name"), function.get("description"), function.get("parameters")


def regular_calls(response: Json) -> list[Call] | None:
    """The calls of a finished response with no quirk in it, else None. This is the hot path."""
    try:
        choice = response["choices"][0]
        if choice["finish_reason"] != "tool_calls":
            return None
        found = []
        for item in choice["message"]["tool_calls"]:
            function = item["function"]
            id, name = item["id"], function["name"]
            if not (type(id) is type(name) is str and id and name):
                return None
            found.append(Call(id, name, function["arguments"]))
    except (LookupError, TypeError):
        return None
    return found


def read(data: Fields) -> list[Call] | None:
    if "choices" in data:
        # Further choices are alternatives to the first: a conversation goes on from only one.
        if not (choices := listed(data["choices"], "choices")):
            return []
        data = entry(choices[0], "a choice")
    elif not ("finish_reason" in data and "message" in data):
        return None
    if data.get("message") is None and "delta" in data:
        raise UnknownResponseError("this is one chunk of a stream: pass the final completion")
    message = entry(data.get("message"), "a choice's `message`")
    items = listed(message.get("tool_calls"), "tool_calls")
    # Some servers repeat the first of `tool_calls` as `function_call`.
    found = calls(items, None) if items else legacy_calls(message)
    reason = word(data.get("finish_reason"))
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
    if word(item.get("type")) == "custom":
        return "custom" in item
    function = fields(item.get("function"))
    # A definition has the same wrapper as a call.
    return "arguments" in function or (
        "name" in function and "parameters" not in function and "description" not in function
    )


def calls(items: Sequence[Any], refusal: str | None) -> list[Call]:
    found = []
    for position, item in enumerate(items):
        data = entry(item, "a tool call")
        if data.get("function") is None and word(data.get("type")) not in ("", "function"):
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
            text, images = showable(result, WEB_IMAGES)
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
