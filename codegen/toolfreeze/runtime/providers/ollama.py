"""Ollama's chat API, whose definitions and messages resemble those of OpenAI's Chat."""

from __future__ import annotations

from collections.abc import Mapping

from ..subschemas import DEFINITIONS, rewrite, target
from . import openai
from .definitions import with_provider_options
from .lowering import described, statement, true_of_arguments
from .media import WEB_IMAGES, contents
from .raw_call import ModelTurn
from .wire import as_list, as_object, as_text, cut_off, fields, lone_chunk, make_call

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Sequence
    from typing import Any

    from ..table import Record
    from .base import Answer, Fields, Json
    from .raw_call import Call

NAME = "ollama"
# What is left of a parameter once it has been through the Python client, and through the server.
_CLIENT_KEEPS = ("type", "description", "enum", "items")
_SERVER_KEEPS = (*_CLIENT_KEEPS, "anyOf", "properties", "required")
# Inlining can double a schema at each level. Past this, a type is spelled out only once.
_MAX_INLINED = 200

collect = split = list
rename = openai.rename
parts = openai.parts


def define(record: Record, schema: Json, strict: bool) -> Json:
    inlined = _inline(true_of_arguments(schema))
    properties = inlined.get("properties", {})
    parameters = {"type": "object", "properties": {k: _flat(v) for k, v in properties.items()}}
    if inlined.get("required"):
        parameters["required"] = inlined["required"]
    return with_provider_options(openai.function_tool(record, parameters), record, NAME)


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


def _flat(schema: Any) -> Json:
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


def read(data: Fields) -> ModelTurn | None:
    if not ("message" in data and ("done" in data or "done_reason" in data)):
        return None
    refusal = None
    if as_text(data.get("done_reason")) == "length":
        refusal = cut_off("length")
    elif data.get("done") is False:
        refusal = cut_off("it is not done")
    message = as_object(data["message"], "`message`")
    found = calls(as_list(message.get("tool_calls"), "tool_calls"), refusal)
    if not found and data.get("done") is False:
        raise lone_chunk()
    return ModelTurn(found, (data["message"],))


def turn(items: list[Json]) -> list[Json]:
    return [{"content": "", **{k: v for k, v in items[0].items() if v}, "role": "assistant"}]


def owns(item: Fields) -> bool:
    """Whether a call is Ollama's, and not from a Chat server that sends object arguments.

    Ollama's server puts an index beside the name, and its client drops both that and the id.
    Neither gives a `type`.
    """
    function = fields(item.get("function"))
    return isinstance(function.get("arguments"), Mapping) and (
        "index" in function or not ("type" in item or "id" in item)
    )


def calls(items: Sequence[Any], refusal: str | None) -> list[Call]:
    found = []
    for item in items:
        data = as_object(item, "a tool call")
        function = fields(data.get("function"))
        name, arguments = function.get("name"), function.get("arguments")
        origin = item, "id" if data.get("id") else None, data.get("function"), "arguments"
        found.append(make_call(data.get("id"), name, arguments, refusal, origin))
    return found


def reply(results: Iterable[Answer], model: str | None = None) -> list[Json]:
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
