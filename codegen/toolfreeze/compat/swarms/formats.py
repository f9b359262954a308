"""Recognises, checks, converts and prints definitions that were written elsewhere.

Besides the providers' formats there is `generic`: a bare name, description and parameters, as in
OpenAI's legacy `functions`.
"""

import builtins
import re
from collections.abc import Iterator
from copy import deepcopy
from typing import Any

from ...runtime import providers
from ...runtime.errors import FunctionSchemaError, ToolValidationError
from ...runtime.providers.wire import fields
from ...runtime.subschemas import listed_types, rewrite, target, walk
from ..handles import Json, types_of
from . import calls

_GENERIC = "generic"
# For these, swarms leaves a name's characters unchecked and the parameters optional.
_LENIENT = ("openai", "anthropic", _GENERIC)
_TYPES = ("array", "boolean", "integer", "null", "number", "object", "string")
_NAME_RULES = {
    "openai-responses": r"[A-Za-z0-9_-]{1,128}",
    "gemini": r"[A-Za-z_][A-Za-z0-9_.:-]{0,127}",
    "bedrock": r"[A-Za-z0-9_-]{1,64}",
}
# The keys that give a format away: in a wrapper around the definition, or beside its name.
_WRAPPER_KEYS = {
    "toolSpec": "bedrock",
    "functionDeclarations": "gemini",
    "function_declarations": "gemini",
}
_SCHEMA_KEYS = {
    "input_schema": "anthropic",
    "inputSchema": "mcp",
    "parametersJsonSchema": "gemini",
    "parameters_json_schema": "gemini",
}


class Formats:
    """Stateless methods that accept any provider's name, or `generic`."""

    def dict_to_openai_schema_str(self, dict: Json) -> str:
        """A definition as a block of text, for a prompt."""
        if not isinstance(dict, builtins.dict):
            raise ToolValidationError("the schema must be a dict")
        try:
            name, description, schema = parts(_respelled(dict))
            if name is None:
                raise ValueError("it has no name")
            lines = [f"Function: {name}", f"Description: {description or ''}", "Parameters:"]
            lines += [
                f"  {key} ({' or '.join(types_of(each, schema))}): {each.get('description', '')}"
                for key, each in (schema or {}).get("properties", {}).items()
            ]
        except (ValueError, AttributeError, TypeError) as problem:
            raise FunctionSchemaError(f"the schema cannot be read: {problem}") from problem
        return "\n".join(lines) + "\n"

    def multi_dict_to_openai_schema_str(self, dicts: list[Json]) -> str:
        """A block of text for each definition, and a blank line after each."""
        if not (isinstance(dicts, list) and dicts):
            raise ToolValidationError("dicts must be a list that is not empty")
        return "".join(f"{self.dict_to_openai_schema_str(each)}\n" for each in dicts)

    def validate_function_schema(
        self, schema: list[Json] | Json | None, provider: str = "auto"
    ) -> bool:
        """Whether a definition, or each of a list, is well formed. It never raises."""
        definitions = schema if isinstance(schema, list) else [schema]
        return bool(definitions) and all(_is_valid(d, str(provider).lower()) for d in definitions)

    def get_schema_provider_format(self, schema: Json) -> str:
        """Name a dict's provider format, or `generic`. A non-dict is `unknown`."""
        if not isinstance(schema, dict):
            return "unknown"
        found = format_of(schema)
        is_nameless = found == "openai-responses" and "name" not in schema
        return _GENERIC if found is None or is_nameless else found

    def convert_schema_between_providers(self, schema: Json, target_provider: str) -> Json:
        """A new definition with the same name, description and parameters."""
        if not isinstance(schema, dict):
            raise ToolValidationError("the schema must be a dict")
        try:
            return _converted(_respelled(schema), str(target_provider).lower())
        except ValueError as problem:
            raise ToolValidationError(str(problem)) from None

    def detect_api_response_format(self, response: object) -> str:
        """The provider whose calls a response holds, or else `generic` or `unknown`."""
        return calls.format_of(response)


def format_of(definition: object) -> str | None:
    """The format of one definition, or None if it has none. Ollama's looks like OpenAI's."""
    data = fields(definition)
    if data.get("type") == "function":
        return "openai" if "function" in data else "openai-responses"
    keys = _WRAPPER_KEYS | {**_SCHEMA_KEYS, "name": _GENERIC} if "name" in data else _WRAPPER_KEYS
    return next((name for key, name in keys.items() if key in data), None)


def parts(definition: Json) -> tuple[Any, Any, Any]:
    """A definition's name, description and parameters as they stand in it: None where absent.

    Raises ValueError if it has no known format, or is a Gemini tool with several declarations.
    """
    if (found := format_of(definition)) is None:
        raise ValueError("this is not a tool definition in any known format")
    if len(held := _unwrapped(definition)) != 1:
        raise ValueError(f"this Gemini tool holds {len(held)} definitions, not one")
    if found == _GENERIC:
        return definition["name"], definition.get("description"), definition.get("parameters")
    name, description, schema = providers.provider(found).parts(held[0])
    return name, description, _plain_types(schema) if found == "gemini" else schema


def _unwrapped(definition: Json) -> list[Json]:
    """List the declarations of a Gemini tool. Any other definition stands for itself."""
    if format_of(definition) != "gemini" or "name" in definition:
        return [definition]
    found = definition.get("functionDeclarations", definition.get("function_declarations"))
    usable = isinstance(found, list) and all(isinstance(each, dict) for each in found)
    return list(found or ()) if usable else []


def _respelled(definition: Json) -> Json:
    """Rename a generic definition's `arguments` to `parameters`."""
    if "arguments" not in definition or "parameters" in definition:
        return definition
    return {"parameters" if key == "arguments" else key: each for key, each in definition.items()}


def _converted(definition: Json, provider: str) -> Json:
    """Only the name, description and parameters carry over: each has its own `strict` dialect."""
    name, description, schema = parts(definition)
    if provider == format_of(definition):
        return deepcopy(_unwrapped(definition)[0])
    if faults := list(_problems(name, description, None if provider in _LENIENT else schema)):
        raise ValueError(f"the definition cannot be converted: {'; '.join(faults)}")
    heading = {"name": name, "description": description}
    if provider not in _LENIENT:
        schema = {"type": "object", **deepcopy(schema or {"properties": {}})}
        return providers.provider(provider).define(heading, schema, False)
    body = heading | {"input_schema" if provider == "anthropic" else "parameters": deepcopy(schema)}
    body = {key: value for key, value in body.items() if value}
    return {"type": "function", "function": body} if provider == "openai" else body


def _is_valid(definition: Any, provider: str) -> bool:
    if not isinstance(definition, dict) or (found := format_of(definition)) is None:
        return False
    definition, provider = _respelled(definition), found if provider == "auto" else provider
    if provider == found == "gemini" and "name" not in definition:
        held = _unwrapped(definition)
        return bool(held) and all(_is_valid(each, provider) for each in held)
    if not _fits(definition, found, provider):
        return False
    name, description, schema = parts(definition)
    if any(_problems(name, description, _plain_types(schema) if provider == "gemini" else schema)):
        return False
    if provider in _LENIENT or provider not in providers.NAMES:
        return fields(definition.get("function", definition)).get("description", "") is not None
    return (
        bool(re.fullmatch(_NAME_RULES.get(provider, "(?s).*"), name))
        and (provider != "bedrock" or description != "")
        and (provider not in ("bedrock", "mcp") or "type" in (schema or {}))
    )


def _fits(definition: Json, found: str, provider: str) -> bool:
    """Whether `provider` takes a definition of the format `found`. An unknown one is generic."""
    if provider not in providers.NAMES:
        return "name" in definition
    if (found, provider) == (_GENERIC, "anthropic"):
        return "parameters" not in definition
    return found == provider or (found, provider) in (("openai", "ollama"), (_GENERIC, "gemini"))


def _plain_types(schema: Any) -> Any:
    """Gemini's `parameters` is OpenAPI, with types in capitals and `nullable`."""
    if not isinstance(schema, dict):
        return schema
    schema = rewrite(schema, _plain_types)
    if isinstance(schema.get("type"), str):
        kind = schema["type"].lower()
        schema["type"] = [kind, "null"] if schema.pop("nullable", False) else kind
    return schema


def _problems(name: object, description: object, root: object) -> Iterator[str]:
    if not (isinstance(name, str) and name.strip()):
        yield "the name must be text that is not blank"
    if description is not None and not isinstance(description, str):
        yield "the description must be text"
    if root is None:
        return
    if not isinstance(root, dict) or root.get("type", "object") != "object":
        yield "the parameters must be the schema of an object"
        return
    for schema in walk(root):
        yield from _schema_problems(schema, root)


def _schema_problems(schema: Json, root: Json) -> Iterator[str]:
    """The faults of one level of a schema."""
    for kind in listed_types(schema):
        if kind not in _TYPES:
            yield f"{kind!r} is not a JSON type"
    properties, required = schema.get("properties", {}), schema.get("required", [])
    if not (isinstance(properties, dict) and _are_schemas(properties.values())):
        yield "`properties` must map names to schemas"
    elif not (isinstance(required, list) and all(isinstance(name, str) for name in required)):
        yield "`required` must be a list of names"
    elif "properties" in schema or schema is root:
        yield from (
            f"`{n}` is required, but is no property" for n in required if n not in properties
        )
    for key in ("allOf", "anyOf", "oneOf", "prefixItems"):
        if key in schema and not (isinstance(schema[key], list) and _are_schemas(schema[key])):
            yield f"`{key}` must be a list of schemas"
    if not _are_schemas([schema.get("items", True)]):
        yield "`items` must be a schema"
    if not isinstance(schema.get("enum", []), list):
        yield "`enum` must be a list"
    if "$ref" in schema and target(root, schema["$ref"]) is None:
        yield f"the reference {schema['$ref']!r} points to nothing in the schema"


def _are_schemas(values: Any) -> bool:
    return all(isinstance(value, dict | bool) for value in values)
