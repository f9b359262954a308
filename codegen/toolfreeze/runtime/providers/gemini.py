"""Google's generateContent. The wire is in camelCase, and the SDK's objects in snake_case."""

from __future__ import annotations

from ..subschemas import rewrite
from .definitions import name_and_description, with_name, with_provider_options
from .media import PDF, PLAIN_TEXT, contents, media_type
from .raw_call import UnknownResponseError
from .wire import as_list, as_object, as_text, cut_off, fields, make_call, malformed

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Sequence
    from typing import Any

    from ..content import File, Image
    from ..table import Record
    from .base import Answer, Fields, Json
    from .raw_call import Call

NAME = "gemini"
# Every other reason, and there are some twenty, means that the candidate is unusable.
_FINISHED = ("", "STOP", "FINISH_REASON_UNSPECIFIED")
# The model made a call, and the server dropped it.
_FAILED_CALL = ("MALFORMED_FUNCTION_CALL", "TOO_MANY_TOOL_CALLS", "UNEXPECTED_TOOL_CALL")
_MEDIA = ("image/png", "image/jpeg", "image/webp", PDF, PLAIN_TEXT)
_LIVE_KEYS = ("serverContent", "setupComplete", "toolCallCancellation")
_INTERACTION_STEPS = ("function_result", "model_output", "thought", "user_input")
_SNAKE_CASE = {
    "executableCode": "executable_code",
    "finishReason": "finish_reason",
    "functionCall": "function_call",
    "functionCalls": "function_calls",
    "functionDeclarations": "function_declarations",
    "parametersJsonSchema": "parameters_json_schema",
    "partialArgs": "partial_args",
    "promptFeedback": "prompt_feedback",
    "serverContent": "server_content",
    "setupComplete": "setup_complete",
    "thoughtSignature": "thought_signature",
    "toolCall": "tool_call",
    "toolCallCancellation": "tool_call_cancellation",
    "willContinue": "will_continue",
}
_OTHER_API_KEYS = {"interaction", "outputs", "steps"}.union(
    *((key, _SNAKE_CASE[key]) for key in (*_LIVE_KEYS, "functionCalls", "toolCall"))
)
_CALL_KEYS = {"id", "name", "args", "partialArgs", "partial_args", "willContinue", "will_continue"}

rename = with_name


def _get(data: Fields, key: str) -> Any:
    return data[key] if key in data else data.get(_SNAKE_CASE[key])


def define(record: Record, schema: Json, strict: bool) -> Json:
    definition = {**name_and_description(record), "parametersJsonSchema": _lower(schema)}
    return with_provider_options(definition, record, NAME)


def _lower(schema: Json) -> Json:
    """Rewrite what Gemini does not support: `const`, and other keywords beside a `$ref`."""
    schema = rewrite(schema, _lower)
    if "const" in schema:
        schema["enum"] = [schema.pop("const")]
    if "$ref" in schema and "anyOf" not in schema and any(key[:1] != "$" for key in schema):
        return {"anyOf": [{"$ref": schema.pop("$ref")}], **schema}
    return schema


def collect(definitions: Iterable[Json]) -> list[Json]:
    declarations = list(definitions)
    return [{"functionDeclarations": declarations}] if declarations else []


def split(tools: Iterable[Json]) -> list[Json]:
    return [each for tool in tools for each in _get(tool, "functionDeclarations")]


def parts(definition: Json) -> tuple[Any, Any, Any]:
    schema = _get(definition, "parametersJsonSchema")
    if schema is None:
        schema = definition.get("parameters")
    return definition.get("name"), definition.get("description"), schema


def read(data: Fields) -> list[Call] | None:
    if "candidates" in data or _get(data, "promptFeedback") is not None:
        # Further candidates are alternatives to the first. A blocked prompt has none.
        if not (candidates := as_list(data.get("candidates"), "candidates")):
            return []
        data = as_object(candidates[0], "a candidate")
    elif "parts" in data and as_text(data.get("role")) in ("", "model", "assistant"):
        data = {"content": data}
    elif "parts" not in fields(data.get("content")) and not (
        as_text(_get(data, "finishReason")).isupper() and data.get("content") is None
    ):
        return None
    reason = as_text(_get(data, "finishReason"))
    content = {} if data.get("content") is None else as_object(data["content"], "`content`")
    refusal = None if reason in _FINISHED else cut_off(reason)
    found = calls(as_list(content.get("parts"), "parts"), refusal)
    if not found and reason in _FAILED_CALL:
        raise malformed(reason)
    return found


def refuse_other_apis(item: Fields) -> None:
    """Raise for a value from the Live or Interactions API, whose replies take other forms."""
    kind = as_text(item.get("type"))
    if (
        kind != "function_call"
        and kind not in _INTERACTION_STEPS
        and _OTHER_API_KEYS.isdisjoint(item)
    ):
        return
    tool_call = fields(_get(item, "toolCall")) or (item if len(item) == 1 else {})
    if _get(tool_call, "functionCalls") or any(_get(item, key) is not None for key in _LIVE_KEYS):
        raise UnknownResponseError(
            "this is a message of Gemini's Live API, which is not supported: pass its "
            "`tool_call.function_calls`, and send each `functionResponse` of the reply's parts "
            "with `send_tool_response`"
        )
    has_text_arguments = isinstance(item.get("arguments"), str)
    if (
        kind in _INTERACTION_STEPS
        # A call of OpenAI's Responses has the same type, but a `call_id` and text for arguments.
        or (kind == "function_call" and "call_id" not in item and not has_text_arguments)
        or ("status" in item and ("steps" in item or "outputs" in item) and not kind)
        or "interaction" in item
    ):
        raise UnknownResponseError(
            "this comes from Gemini's Interactions API, which is not supported: use "
            "generateContent, or run each `function_call` step with `tools.call`"
        )


def _is_call(item: Fields) -> bool:
    """Whether this is a call outside its part, as in the SDK's `response.function_calls`."""
    return "name" in item and "args" in item and item.keys() <= _CALL_KEYS


def owns(item: Fields) -> bool:
    if (function := _get(item, "functionCall")) is not None:
        # With `arguments`, it is a Chat message in the legacy form.
        return "arguments" not in fields(function)
    others = ("executableCode", "thoughtSignature", "toolCall")
    return _is_call(item) or any(_get(item, key) is not None for key in others)


def calls(items: Sequence[Any], refusal: str | None) -> list[Call]:
    found, in_pieces = [], False
    for item in items:
        part = as_object(item, "a part")
        if (function := item if _is_call(part) else _get(part, "functionCall")) is None:
            continue
        data = fields(function)
        in_pieces = in_pieces or _get(data, "willContinue") or _get(data, "partialArgs")
        origin = (function, "id", None) if data.get("id") else None
        found.append(make_call(data.get("id"), data.get("name"), data.get("args"), refusal, origin))
    if in_pieces and not refusal:
        for call in found:
            call.refusal = cut_off("a call's arguments are still in pieces")
    return found


def reply(results: Iterable[Answer], model: str | None = None) -> list[Json]:
    answers = []
    for result in results:
        text, images, files = contents(result, _MEDIA)
        answer: Json = {} if result.call.id is None else {"id": result.call.id}
        # Always text: in structured output, Gemini reads a `$ref` key as a media reference.
        answer |= {"name": result.call.name, "response": {"output" if result.ok else "error": text}}
        if images or files:
            answer["parts"] = [*map(_inline_data, images), *map(_inline_data, files)]
        answers.append({"functionResponse": answer})
    return [{"role": "user", "parts": answers}] if answers else []


def _inline_data(item: File | Image) -> Json:
    kind = media_type(item) if media_type(item) in _MEDIA else PLAIN_TEXT
    return {"inlineData": {"mimeType": kind, "data": item.base64()}}
