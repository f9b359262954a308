"""Google's generateContent. The wire is in camelCase, and the SDK's objects in snake_case."""

from __future__ import annotations

from .subschemas import rewrite
from .wire import (
    as_list,
    as_object,
    as_text,
    cut_off,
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
    from .raw_call import Call

NAME = "gemini"
# Every other reason, and there are some twenty, means that the candidate is unusable.
_FINISHED = ("", "STOP", "FINISH_REASON_UNSPECIFIED")
_IMAGES = ("image/png", "image/jpeg", "image/webp")
_SNAKE_CASE = {
    "executableCode": "executable_code",
    "finishReason": "finish_reason",
    "functionCall": "function_call",
    "functionDeclarations": "function_declarations",
    "parametersJsonSchema": "parameters_json_schema",
    "partialArgs": "partial_args",
    "promptFeedback": "prompt_feedback",
    "thoughtSignature": "thought_signature",
    "toolCall": "tool_call",
    "willContinue": "will_continue",
}
_CALL_KEYS = {"id", "name", "args", "partialArgs", "partial_args", "willContinue", "will_continue"}


def _get(data: Fields, key: str) -> Any:
    return data[key] if key in data else data.get(_SNAKE_CASE[key])


def define(record: Record, schema: Json, strict: bool) -> Json:
    return {**name_and_description(record), "parametersJsonSchema": _lower(schema)}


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


def rename(definition: Json, name: str) -> Json:
    return {**definition, "name": name}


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
    return calls(
        as_list(content.get("parts"), "parts"), None if reason in _FINISHED else cut_off(reason)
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
    functions = []
    for item in items:
        part = as_object(item, "a part")
        if (function := part if _is_call(part) else _get(part, "functionCall")) is not None:
            functions.append(fields(function))
    if any(_get(each, "willContinue") or _get(each, "partialArgs") for each in functions):
        refusal = refusal or cut_off("a call's arguments are still in pieces")
    return [make_call(f.get("id"), f.get("name"), f.get("args"), refusal) for f in functions]


def reply(results: Iterable[Answer]) -> list[Json]:
    answers = []
    for result in results:
        text, images = text_and_images(result, _IMAGES)
        answer: Json = {} if result.call.id is None else {"id": result.call.id}
        # Always text: in structured output, Gemini reads a `$ref` key as a media reference.
        answer |= {"name": result.call.name, "response": {"output" if result.ok else "error": text}}
        if images:
            answer["parts"] = [
                {"inlineData": {"mimeType": image.media_type, "data": image.base64()}}
                for image in images
            ]
        answers.append({"functionResponse": answer})
    return [{"role": "user", "parts": answers}] if answers else []


if TYPE_CHECKING:
    from . import gemini as _module

    _conforms: Reader = _module
