"""OpenAI's Chat Completions, with legacy `function_call` and the servers that imitate it."""

from __future__ import annotations

import json

from .definitions import name_and_description, with_provider_options
from .lowering import decodable
from .media import ATTACHED, PDF, WEB_IMAGES, contents, data_url, label, media_type
from .raw_call import Call, ModelTurn, UnknownResponseError
from .wire import (
    INVALID_NAME,
    UNPARSED,
    as_list,
    as_object,
    as_text,
    cut_off,
    error_of,
    fields,
    lone_chunk,
    make_call,
    malformed,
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

NAME = "openai"
# All but the first two reasons come from compatible servers. Some write them in capitals.
_CUT_OFF = ("length", "content_filter", "max_tokens", "model_length")
_FAILED = ("abort", "cancel", "error", "fail", "insufficient_system_resource", "timeout")
_AUDIO = {"audio/wav": "wav", "audio/mpeg": "mp3"}
_MEDIA = (*WEB_IMAGES, PDF, *_AUDIO)

collect = split = list


def define(record: Record, schema: Json, strict: bool) -> Json:
    return with_provider_options(function_tool(record, decodable(schema), strict), record, NAME)


def function_tool(record: Record, schema: Json, strict: bool = False) -> Json:
    """Build a definition around `schema` exactly as it is given."""
    function = {**name_and_description(record), "parameters": schema}
    if strict:
        function["strict"] = True
    return {"type": "function", "function": function}


def rename(definition: Json, name: str) -> Json:
    return {**definition, "function": {**definition["function"], "name": name}}


def parts(definition: Json) -> tuple[Any, Any, Any]:
    function = fields(definition.get("function", definition))
    return function.get("name"), function.get("description"), function.get("parameters")


def read(data: Fields) -> ModelTurn | None:
    if "choices" not in data:
        return _read_choice(data) if "finish_reason" in data and "message" in data else None
    if not (choices := as_list(data["choices"], "choices")):
        raise no_answer(f"the response has no choice ({error_of(data) or 'it gives no reason'})")
    first = as_object(choices[0], "a choice")
    # A gateway may report a failure beside the choices, with what it had of them.
    found = _read_choice({**first, "error": data["error"]} if data.get("error") else first)
    if not found.calls and any(_read_choice(fields(each)).calls for each in choices[1:]):
        raise later_calls("choice")
    return found


def later_calls(what: str) -> UnknownResponseError:
    """Build the error for calls in an alternative to the first, since only one can go on."""
    return UnknownResponseError(
        f"the first {what} has no call, but a later one has: pass the {what} to go on from"
    )


def _read_choice(choice: Fields) -> ModelTurn:
    if (given := choice.get("message")) is None and "delta" in choice:
        raise lone_chunk()
    message = as_object(given, "a choice's `message`")
    items = as_list(message.get("tool_calls"), "tool_calls")
    # Some servers repeat the first of `tool_calls` as `function_call`.
    found = calls(items, None) if items else legacy_calls(message)
    if not (found and choice.get("finish_reason") == "tool_calls") or choice.get("error"):
        _check_ending(choice, message, found)
    return ModelTurn(found, (given,))


def _check_ending(choice: Fields, message: Fields, found: list[Call]) -> None:
    """Refuse the calls of a choice that ended early. Raises if it has neither call nor answer."""
    reason = as_text(choice.get("finish_reason")).lower()
    failure = error_of(choice) or (reason if any(each in reason for each in _FAILED) else "")
    # Some servers never give a reason, so its absence alone does not show a broken stream.
    # `parsed` is the mark of the SDK's accumulator.
    if choice.get("finish_reason", "") is None and (
        "parsed" in message or not all(is_closed(call.arguments) for call in found)
    ):
        failure = failure or "it has no finish_reason"
    if failure or reason in _CUT_OFF:
        for call in found:
            call.refusal = cut_off(failure or reason)
    if found:
        return
    if failure:
        raise no_answer(f"the response failed ({failure})")
    is_empty = not (message.get("content") or message.get("tool_calls"))
    if "malformed_function_call" in reason or (reason == "tool_calls" and is_empty):
        raise malformed(as_text(choice["finish_reason"]))


def is_closed(arguments: object) -> bool:
    """Whether arguments end as whole ones do."""
    if not isinstance(arguments, str):
        return True
    # The mark is left by an earlier run of the same response.
    return arguments.rstrip().endswith(("}", '}"', "null", "```")) and UNPARSED not in arguments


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
    for item in items:
        data = as_object(item, "a tool call")
        given = data.get("function")
        if given is None and as_text(data.get("type")) not in ("", "function"):
            continue
        function = fields(given)
        name, arguments = function.get("name"), function.get("arguments")
        origin = item, "id", given, None
        found.append(make_call(data.get("id"), name, arguments, refusal, origin))
    return found


def legacy_calls(message: Fields) -> list[Call]:
    """Read a message's `function_call`. It has no id, which is how `reply` recognises it."""
    if not (function := fields(message.get("function_call"))):
        return []
    origin = message, None, message["function_call"], None
    return [make_call(None, function.get("name"), function.get("arguments"), None, origin)]


def turn(items: list[Json]) -> list[Json]:
    # `annotations` has no place in a request, and `audio` goes back as its id alone.
    message = {k: v for k, v in items[0].items() if k != "annotations" and v not in (None, [])}
    if audio := message.get("audio"):
        message["audio"] = {"id": fields(audio).get("id")}
    if "tool_calls" in message:
        message["tool_calls"] = [_sent_back(call) for call in message["tool_calls"]]
        message.pop("function_call", None)
    is_empty = not any(map(message.get, ("content", "tool_calls", "function_call", "refusal")))
    return [] if is_empty and not audio else [{"content": None, **message, "role": "assistant"}]


def _sent_back(call: Json) -> Json:
    call = without_nulls({**call, "type": call.get("type") or "function", "index": None})
    if call["type"] == "function":
        function = {"name": INVALID_NAME, "arguments": {}, **fields(call.get("function"))}
        if not isinstance(function["arguments"], str):
            function["arguments"] = json.dumps(function["arguments"])
        call["function"] = function
    return call


def reply(results: Iterable[Answer], model: str | None = None) -> list[Json]:
    messages: list[Json] = []
    attached: list[Json] = []
    for result in results:
        call = result.call
        text, images, files = contents(result, _MEDIA)
        if images or files:
            text = text or ATTACHED
            attached.append({"type": "text", "text": label(call)})
            attached += [{"type": "image_url", "image_url": {"url": data_url(i)}} for i in images]
            attached += map(_file_part, files)
        if call.id is None:
            messages.append({"role": "function", "name": call.turn_name, "content": text})
        else:
            messages.append({"role": "tool", "tool_call_id": call.id, "content": text})
    # A tool message takes only text, and nothing may come between the tool messages.
    if attached:
        messages.append({"role": "user", "content": attached})
    return messages


def _file_part(file: File) -> Json:
    if kind := _AUDIO.get(media_type(file)):
        return {"type": "input_audio", "input_audio": {"data": file.base64(), "format": kind}}
    return {"type": "file", "file": pdf_fields(file)}


def pdf_fields(file: File) -> Json:
    """Build the fields of an inline PDF, whose type both of OpenAI's APIs read from its name."""
    name = file.name or "file"
    name += "" if name.lower().endswith(".pdf") else ".pdf"
    return {"filename": name, "file_data": data_url(file)}
