"""OpenAI's Chat Completions, with legacy `function_call` and the servers that imitate it."""

from __future__ import annotations

from .definitions import name_and_description, with_provider_options
from .lowering import compilable
from .media import PDF, WEB_IMAGES, contents, data_url, media_type
from .raw_call import Call, UnknownResponseError
from .wire import UNPARSED, as_list, as_object, as_text, cut_off, fields, make_call, malformed

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Sequence
    from typing import Any

    from ..content import File
    from ..table import Record
    from .base import Answer, Fields, Json

NAME = "openai"
# All but the first two come from compatible servers, some of which write them in capitals.
_CUT_OFF = ("length", "content_filter", "abort", "error", "max_tokens", "model_length")
_AUDIO = {"audio/wav": "wav", "audio/mpeg": "mp3"}
_MEDIA = (*WEB_IMAGES, PDF, *_AUDIO)

collect = split = list


def define(record: Record, schema: Json, strict: bool) -> Json:
    return with_provider_options(function_tool(record, compilable(schema), strict), record, NAME)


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
    elif not found and "malformed_function_call" in reason.lower():
        raise malformed(reason)
    return found


def _is_closed(arguments: object) -> bool:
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
        found.append(make_call(data.get("id"), name, arguments, refusal, (item, "id", given)))
    return found


def legacy_calls(message: Fields) -> list[Call]:
    """Read a message's `function_call`. It has no id, which is how `reply` recognises it."""
    if not (function := fields(message.get("function_call"))):
        return []
    origin = message, None, message["function_call"]
    return [make_call(None, function.get("name"), function.get("arguments"), None, origin)]


def reply(results: Iterable[Answer], model: str | None = None) -> list[Json]:
    messages: list[Json] = []
    attached: list[Json] = []
    for result in results:
        call = result.call
        text, images, files = contents(result, _MEDIA)
        if images or files:
            text = text or "The result is in the next user message."
            source = f"{call.name} ({call.id})" if call.id else call.name
            attached.append({"type": "text", "text": f"Returned by {source}:"})
            attached += [{"type": "image_url", "image_url": {"url": data_url(i)}} for i in images]
            attached += map(_file_part, files)
        if call.id is None:
            messages.append({"role": "function", "name": call.name, "content": text})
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
