"""Ollama's chat API, whose definitions and messages resemble those of OpenAI's Chat."""

from __future__ import annotations

from collections.abc import Mapping

from ..subschemas import DEFINITIONS, rewrite, target
from . import wire
from .base import Answers, Provider
from .lowering import described, statement, true_of_arguments
from .media import WEB_IMAGES, contents
from .openai import function_tool
from .wire import Call, Fields, Json, ModelTurn, as_list, as_object, call_at, fields

# What is left of a parameter once it has been through the Python client, and through the server.
_CLIENT_KEEPS = ("type", "description", "enum", "items")
_SERVER_KEEPS = (*_CLIENT_KEEPS, "anyOf", "properties", "required")
# Inlining can double a schema at each level. Past this, a type is spelled out only once.
_MAX_INLINED = 200


class Ollama(Provider):
    NAME = "ollama"
    HOLDER = "function"

    def define(self, record: Json, schema: Json, strict: bool) -> Json:
        inlined = _inline(true_of_arguments(schema))
        properties = {name: _flat(each) for name, each in inlined.get("properties", {}).items()}
        parameters = {"type": "object", "properties": properties}
        if inlined.get("required"):
            parameters["required"] = inlined["required"]
        return self.with_options(function_tool(record, parameters), record)

    def read(self, data: Fields) -> ModelTurn | None:
        if not ("message" in data and ("done" in data or "done_reason" in data)):
            return None
        items = as_list(as_object(data["message"], "`message`").get("tool_calls"), "tool_calls")
        if (is_chunk := data.get("done") is False) and not items:
            raise wire.lone_chunk()
        is_long = data.get("done_reason") == "length"
        cut = "length" if is_long else "it is not done" if is_chunk else ""
        return ModelTurn(self.calls(items, cut), (data["message"],))

    def owns(self, item: Fields) -> bool:
        """Whether a call is Ollama's, and not from a Chat server that sends object arguments.

        Ollama's server puts an index beside the name, and its client drops both that and the id.
        Neither gives a `type`.
        """
        function = fields(item.get("function"))
        return isinstance(function.get("arguments"), Mapping) and (
            "index" in function or not ("type" in item or "id" in item)
        )

    def call_in(self, item: object, data: Fields) -> Call:
        id_key = "" if data.get("id") in (None, "") else "id"
        return call_at(item, id_key, data.get("function"), "arguments")

    def turn(self, items: list[Json]) -> list[Json]:
        return [{"content": "", **{k: v for k, v in items[0].items() if v}, "role": "assistant"}]

    def reply(self, results: Answers, model: str | None = None) -> list[Json]:
        messages = []
        for result in results:
            text, images, _ = contents(result, WEB_IMAGES)
            message: Json = {"role": "tool", "tool_name": result.call.turn_name, "content": text}
            if result.call.id is not None:
                message["tool_call_id"] = result.call.id
            if images:
                message["images"] = [image.base64() for image in images]
            messages.append(message)
        return messages


PROVIDER = Ollama()


def _inline(root: Json) -> Json:
    """Remove the references from `root`. A recursive type is named where it recurs."""
    expanded: list[str] = []
    named: set[str] = set()

    def inline(schema: Json, within: tuple[str, ...]) -> Json:
        own = {key: value for key, value in schema.items() if key not in DEFINITIONS}
        if (found := target(root, own.get("$ref"))) is None:
            return rewrite(own, lambda each: inline(each, within))
        reference = own.pop("$ref")
        name = reference.rpartition("/")[2]
        if reference in within or (len(expanded) > _MAX_INLINED and reference in expanded):
            named.add(reference)
            note = f"Has the same form as the {name} above."
            own["description"] = f"{own.get('description', '')} {note}".lstrip()
            return {"type": found.get("type", "object"), **own}
        expanded.append(reference)
        body = inline(found, (*within, reference))
        return {**({"title": name} if reference in named else {}), **body, **inline(own, within)}

    return inline(root, ())


def _flat(schema: Json | bool) -> Json:
    """Flatten a parameter, moving keywords that the client would drop into its description."""
    if not isinstance(schema, dict):
        return {}
    schema = dict(schema)
    if "oneOf" in schema and "anyOf" not in schema:
        schema["anyOf"] = schema.pop("oneOf")
    # Its mapping points into the `$defs` that are gone.
    schema.pop("discriminator", None)
    if members := [each for each in schema.get("anyOf", ()) if isinstance(each, dict)]:
        others = [each for each in members if each != {"type": "null"}]
        if len(others) == 1 and "anyOf" not in others[0] and "oneOf" not in others[0]:
            del schema["anyOf"]
            schema = {**others[0], **schema}
        if all(isinstance(each.get("type"), str) for each in members):
            types = list(dict.fromkeys(each["type"] for each in members))
            schema["type"] = types if len(types) > 1 else types[0]
    if "const" in schema:
        schema["enum"] = [schema.pop("const")]
    if "enum" in schema and {"type": "null"} in members and None not in schema["enum"]:
        schema["enum"] = [*schema["enum"], None]
    if isinstance(schema.get("additionalProperties"), bool):
        del schema["additionalProperties"]
    if "properties" not in schema:
        schema.pop("title", None)
    lost = {key: value for key, value in schema.items() if key not in _CLIENT_KEEPS}
    if members and all(each.keys() == {"type"} for each in members):
        lost.pop("anyOf", None)
    if lost.get("default", "") is None:
        del lost["default"]
    # The schema may have been flattened before.
    stated = str(schema.get("description"))
    lost = dict(item for item in lost.items() if statement(item) not in stated)
    if lost:
        schema["description"] = described(schema.get("description"), lost)
    return {key: value for key, value in schema.items() if key in _SERVER_KEEPS}
