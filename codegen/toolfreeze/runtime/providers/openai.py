"""OpenAI's Chat Completions, with legacy `function_call` and the servers that imitate it."""

from __future__ import annotations

import json

from ..content import File
from . import wire
from .base import Answers, Provider, name_and_description
from .lowering import decodable
from .media import ATTACHED, PDF, WEB_IMAGES, contents, data_url, label, media_type
from .wire import Call, Fields, Json, ModelTurn, as_list, as_object, as_text, call_at, fields

# All but the first two reasons come from compatible servers. Some write them in capitals.
_CUT_OFF = ("length", "content_filter", "max_tokens", "model_length")
_FAILED = ("abort", "cancel", "error", "fail", "insufficient_system_resource", "timeout")
_AUDIO = {"audio/wav": "wav", "audio/mpeg": "mp3"}
_MEDIA = (*WEB_IMAGES, PDF, *_AUDIO)


class Chat(Provider):
    NAME = "openai"
    HOLDER = "function"

    def define(self, record: Json, schema: Json, strict: bool) -> Json:
        return self.with_options(function_tool(record, decodable(schema), strict), record)

    def read(self, data: Fields) -> ModelTurn | None:
        if "choices" not in data:
            return self._read_choice(data) if {"finish_reason", "message"} <= data.keys() else None
        if not (choices := as_list(data["choices"], "choices")):
            reason = wire.error_of(data) or "no reason given"
            raise wire.no_answer(f"the response has no choice ({reason})")
        first = as_object(choices[0], "a choice")
        # A gateway may report a failure beside the choices, with what it had of them.
        found = self._read_choice({**first, "error": data["error"]} if data.get("error") else first)
        if not found.calls and any(self._read_choice(fields(each)).calls for each in choices[1:]):
            raise wire.later_calls("choice")
        return found

    def _read_choice(self, choice: Fields) -> ModelTurn:
        if (given := choice.get("message")) is None and "delta" in choice:
            raise wire.lone_chunk()
        message = as_object(given, "a choice's `message`")
        items = as_list(message.get("tool_calls"), "tool_calls")
        # Some servers repeat the first of `tool_calls` as `function_call`.
        found = self.calls(items) if items else legacy_calls(message)
        if not (found and choice.get("finish_reason") == "tool_calls") or choice.get("error"):
            _check_ending(choice, message, found)
        return ModelTurn(found, (given,))

    def owns(self, item: Fields) -> bool:
        if as_text(item.get("type")) == "custom":
            return "custom" in item
        function = fields(item.get("function"))
        # A definition has the same wrapper as a call.
        return "arguments" in function or (
            "name" in function and "parameters" not in function and "description" not in function
        )

    def call_in(self, item: object, data: Fields) -> Call | None:
        is_ours = data.get("function") is not None or as_text(data.get("type")) in ("", "function")
        return call_at(item, "id", data.get("function")) if is_ours else None

    def turn(self, items: list[Json]) -> list[Json]:
        # `annotations` has no place in a request, and `audio` goes back as its id alone.
        message = {k: v for k, v in items[0].items() if k != "annotations" and v not in (None, [])}
        if audio := message.get("audio"):
            message["audio"] = {"id": fields(audio).get("id")}
        if "tool_calls" in message:
            message["tool_calls"] = [_sent_back(call) for call in message["tool_calls"]]
            message.pop("function_call", None)
        said = map(message.get, ("content", "tool_calls", "function_call", "refusal", "audio"))
        return [{"content": None, **message, "role": "assistant"}] if any(said) else []

    def reply(self, results: Answers, model: str | None = None) -> list[Json]:
        messages: list[Json] = []
        attached: list[Json] = []
        for result in results:
            call = result.call
            text, images, files = contents(result, _MEDIA)
            if images or files:
                text = text or ATTACHED
                attached.append({"type": "text", "text": label(call)})
                for image in images:
                    attached.append({"type": "image_url", "image_url": {"url": data_url(image)}})
                attached += map(_file_part, files)
            if call.id is None:
                messages.append({"role": "function", "name": call.turn_name, "content": text})
            else:
                messages.append({"role": "tool", "tool_call_id": call.id, "content": text})
        # A tool message takes only text, and nothing may come between the tool messages.
        return [*messages, {"role": "user", "content": attached}] if attached else messages


PROVIDER = Chat()


def function_tool(record: Json, schema: Json, strict: bool = False) -> Json:
    """Build a definition around `schema` exactly as it is given."""
    function = {**name_and_description(record), "parameters": schema}
    return {"type": "function", "function": {**function, "strict": True} if strict else function}


def _check_ending(choice: Fields, message: Fields, found: list[Call]) -> None:
    """Refuse the calls of a choice that ended early. Raises if it has neither call nor answer."""
    reason = as_text(choice.get("finish_reason")).lower()
    failure = wire.error_of(choice) or (reason if any(each in reason for each in _FAILED) else "")
    # Some servers never give a reason, so its absence alone does not show a broken stream.
    # `parsed` is the mark of the SDK's accumulator.
    if choice.get("finish_reason", "") is None and (
        "parsed" in message or not all(is_closed(call.arguments) for call in found)
    ):
        failure = failure or "it has no finish_reason"
    if failure and not found:
        raise wire.no_answer(f"the response failed ({failure})")
    if failure or reason in _CUT_OFF:
        wire.refuse(found, failure or reason)
    is_lost = reason == "tool_calls" and not (message.get("content") or message.get("tool_calls"))
    if not found and (is_lost or "malformed_function_call" in reason):
        raise wire.malformed(as_text(choice["finish_reason"]))


def is_closed(arguments: object) -> bool:
    """Whether arguments end as whole ones do."""
    # The mark is left by an earlier run of the same response.
    return not isinstance(arguments, str) or (
        arguments.rstrip().endswith(("}", '}"', "null", "```")) and wire.UNPARSED not in arguments
    )


def legacy_calls(message: Fields) -> list[Call]:
    """Read a message's `function_call`. It has no id, which is how `reply` recognises it."""
    function = message.get("function_call")
    return [call_at(message, "", function)] if fields(function) else []


def _sent_back(call: Json) -> Json:
    call = wire.without_nulls({**call, "type": call.get("type") or "function", "index": None})
    if call["type"] == "function":
        function = {"name": wire.INVALID_NAME, "arguments": {}, **fields(call.get("function"))}
        if not isinstance(function["arguments"], str):
            function["arguments"] = json.dumps(function["arguments"])
        call["function"] = function
    return call


def _file_part(file: File) -> Json:
    if kind := _AUDIO.get(media_type(file)):
        return {"type": "input_audio", "input_audio": {"data": file.base64(), "format": kind}}
    return {"type": "file", "file": pdf_fields(file)}


def pdf_fields(file: File) -> Json:
    """Build the fields of an inline PDF, whose type both of OpenAI's APIs read from its name."""
    name = file.name or "file"
    name += "" if name.lower().endswith(".pdf") else ".pdf"
    return {"filename": name, "file_data": data_url(file)}
