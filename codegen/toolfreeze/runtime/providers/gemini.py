"""Google's generateContent. The wire is in camelCase, and the SDK's objects in snake_case."""

from __future__ import annotations

from functools import cache

from ..content import File, Image
from ..subschemas import rewrite
from . import wire
from .base import Answers, Parts, Provider, name_and_description
from .lowering import true_of_arguments
from .media import ATTACHED, PDF, PLAIN_TEXT, contents, label, media_type
from .wire import Call, Fields, Items, Json, ModelTurn, as_list, as_object, as_text, call_at, fields

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

# The model made a call, and the server dropped it.
_FAILED_CALL = ("MALFORMED_FUNCTION_CALL", "TOO_MANY_TOOL_CALLS", "UNEXPECTED_TOOL_CALL")
_FAILED = ("MALFORMED_RESPONSE", "MISSING_THOUGHT_SIGNATURE", "OTHER")
# These refuse media inside a function response.
_OLD_MODELS = ("gemini-1", "gemini-2")
_MEDIA = ("image/png", "image/jpeg", "image/webp", PDF, PLAIN_TEXT)
_IN_PIECES = "a call's arguments are still in pieces"
_LIVE_KEYS = ("serverContent", "setupComplete", "toolCallCancellation")
_INTERACTION_STEPS = ("function_result", "model_output", "thought", "user_input")
_CALL_KEYS = {"id", "name", "args", "partialArgs", "partial_args", "willContinue", "will_continue"}


class Gemini(Provider):
    NAME = "gemini"

    def define(self, record: Json, schema: Json, strict: bool) -> Json:
        parameters = {"parametersJsonSchema": _lower(true_of_arguments(schema))}
        return self.with_options(name_and_description(record) | parameters, record)

    def collect(self, definitions: list[Json]) -> list[Json]:
        return [{"functionDeclarations": definitions}] if definitions else []

    def split(self, tools: list[Json]) -> list[Json]:
        return [each for tool in tools for each in field(tool, "functionDeclarations")]

    def parts(self, definition: Json) -> Parts:
        name, description, older = super().parts(definition)
        schema = field(definition, "parametersJsonSchema")
        return name, description, older if schema is None else schema

    def read(self, data: Fields) -> ModelTurn | None:
        if "candidates" in data or field(data, "promptFeedback") is not None:
            return self._read_response(data)
        if "parts" in data and as_text(data.get("role")) in ("", "model", "assistant"):
            return ModelTurn(self.calls(parts := as_list(data["parts"], "parts")), parts)
        is_candidate = "parts" in fields(data.get("content")) or (
            finish_reason(data).isupper() and data.get("content") is None
        )
        return self._read_candidate(data) if is_candidate else None

    def _read_response(self, data: Fields) -> ModelTurn:
        if not (candidates := as_list(data.get("candidates"), "candidates")):
            reason = as_text(field(fields(field(data, "promptFeedback")), "blockReason"))
            raise wire.no_answer(f"the response has no candidate ({reason or 'no reason given'})")
        found = self._read_candidate(as_object(candidates[0], "a candidate"))
        if not found.calls and any(self.calls(_parts_of(fields(x))) for x in candidates[1:]):
            raise wire.later_calls("candidate")
        found.model = as_text(field(data, "modelVersion")) or None
        return found

    def _read_candidate(self, candidate: Fields) -> ModelTurn:
        reason, parts = finish_reason(candidate), _parts_of(candidate)
        # Every other reason, and there are some twenty, means that the candidate is unusable.
        found = self.calls(parts, "" if reason == "STOP" else reason or "it has no finishReason")
        if not (found or reason):
            raise wire.lone_chunk()
        if not found and reason in _FAILED_CALL:
            raise wire.malformed(reason)
        if not found and reason in _FAILED:
            raise wire.no_answer(f"the response failed ({reason})")
        return ModelTurn(found, parts)

    def owns(self, item: Fields) -> bool:
        if (function := field(item, "functionCall")) is not None:
            # With `arguments`, it is a Chat message in the legacy form.
            return "arguments" not in fields(function)
        others = ("executableCode", "thoughtSignature", "toolCall")
        return _is_call(item) or any(field(item, key) is not None for key in others)

    def call_in(self, item: object, data: Fields) -> Call | None:
        if (function := item if _is_call(data) else field(data, "functionCall")) is None:
            return None
        given = fields(function)
        call = call_at(function, "" if given.get("id") in (None, "") else "id", function, "args")
        # A call without arguments may have no `args`.
        call.arguments = {} if call.arguments is None else call.arguments
        if field(given, "willContinue") or field(given, "partialArgs"):
            call.refusal = _IN_PIECES
        return call

    def calls(self, items: Items, cut: str = "") -> list[Call]:
        found = super().calls(items, cut)
        in_pieces = _IN_PIECES in [call.refusal for call in found]
        return wire.refuse(found, _IN_PIECES) if in_pieces else found

    def turn(self, items: list[Json]) -> list[Json]:
        parts = [{"functionCall": x} if _is_call(x) else wire.without_nulls(x) for x in items]
        parts = [part for part in parts if any(part[key] for key in part if key != "thought")]
        return [{"role": "model", "parts": parts}] if parts else []

    def reply(self, results: Answers, model: str | None = None) -> list[Json]:
        is_old = model is not None and any(each in model for each in _OLD_MODELS)
        answers: list[Json] = []
        attached: list[Json] = []
        for result in results:
            call = result.call
            text, images, files = contents(result, _MEDIA)
            media = [*map(_inline_data, images), *map(_inline_data, files)]
            if media and is_old:
                # Not beside the responses, whose number must be that of the calls.
                attached += [{"text": label(call)}, *media]
                text, media = text or ATTACHED, []
            answer: Json = {} if call.id is None else {"id": call.id}
            # Always text: in structured output, Gemini reads a `$ref` key as a media reference.
            response = {"output" if result.ok else "error": text}
            answer |= {"name": call.turn_name, "response": response}
            answers.append({"functionResponse": {**answer, "parts": media} if media else answer})
        return [{"role": "user", "parts": parts} for parts in (answers, attached) if parts]


PROVIDER = Gemini()


@cache
def _snake_case(key: str) -> str:
    return "".join(f"_{each.lower()}" if each.isupper() else each for each in key)


def field(data: Fields, key: str) -> Any:
    """Get the value of a key, in either spelling."""
    return data[key] if key in data else data.get(_snake_case(key))


def finish_reason(candidate: Fields) -> str:
    """Return why a candidate ended, or "" if it has not, for which Vertex has a name."""
    return as_text(field(candidate, "finishReason")).removeprefix("FINISH_REASON_UNSPECIFIED")


def _lower(schema: Json) -> Json:
    """Rewrite what Gemini does not support: `const`, and other keywords beside a `$ref`."""
    schema = rewrite(schema, _lower)
    if "const" in schema:
        schema["enum"] = [schema.pop("const")]
    if "$ref" in schema and "anyOf" not in schema and any(key[:1] != "$" for key in schema):
        return {"anyOf": [{"$ref": schema.pop("$ref")}], **schema}
    return schema


def _parts_of(candidate: Fields) -> Items:
    return as_list(as_object(candidate.get("content") or {}, "`content`").get("parts"), "parts")


def refuse_other_apis(item: Fields) -> None:
    """Raise for a value from the Live or Interactions API, whose replies take other forms."""
    kind = as_text(item.get("type"))
    tool_call = fields(field(item, "toolCall")) or (item if len(item) == 1 else {})
    if field(tool_call, "functionCalls") or any(field(item, key) is not None for key in _LIVE_KEYS):
        raise wire.UnknownResponseError(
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
        raise wire.UnknownResponseError(
            "this comes from Gemini's Interactions API, which is not supported: use "
            "generateContent, or run each `function_call` step with `tools.call`"
        )


def _is_call(item: Fields) -> bool:
    """Whether this is a call outside its part, as in the SDK's `response.function_calls`."""
    return "name" in item and "args" in item and item.keys() <= _CALL_KEYS


def _inline_data(item: File | Image) -> Json:
    kind = media_type(item) if media_type(item) in _MEDIA else PLAIN_TEXT
    return {"inlineData": {"mimeType": kind, "data": item.base64()}}
