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
from ...runtime.subschemas import IN_ORDER, listed_types, rewrite, target, walk
from ..handles import Json, types_of
from .errors import raised_as, require, require_items

_GENERIC = "generic"
# For these, swarms leaves a name's characters unchecked and the parameters optional.
_LENIENT = ("openai", "anthropic", _GENERIC)
_TYPES = ("array", "boolean", "integer", "null", "number", "object", "string")
_NAME_RULES = {
    "openai-responses": r"[A-Za-z0-9_-]{1,128}",
    "gemini": r"[A-Za-z_][A-Za-z0-9_.:-]{0,127}",
    "bedrock": r"[A-Za-z0-9_-]{1,64}",
}


class Formats:
    """Stateless methods that accept any provider's name, or `generic`."""

    def dict_to_openai_schema_str(self, dict: Json) -> str:
        """A definition as a block of text, for a prompt."""
        require(isinstance(dict, builtins.dict), "the schema must be a dict")
        caught = ValueError, AttributeError, TypeError
        with raised_as(FunctionSchemaError, *caught, start="the schema cannot be read: "):
            name, description, schema = parts(dict)
            if name is None:
                raise ValueError("it has no name")
            lines = [
                f"  {key} ({' or '.join(types_of(each, schema))}): {each.get('description', '')}\n"
                for key, each in (schema or {}).get("properties", {}).items()
            ]
        return f"Function: {name}\nDescription: {description or ''}\nParameters:\n{''.join(lines)}"

    def multi_dict_to_openai_schema_str(self, dicts: list[Json]) -> str:
        """A block of text for each definition, and a blank line after each."""
        require_items(dicts, "dicts")
        return "".join(f"{self.dict_to_openai_schema_str(each)}\n" for each in dicts)

    def validate_function_schema(
        self, schema: list[Json] | Json | None, provider: str = "auto"
    ) -> bool:
        """Whether a definition, or each of a list, is well formed. It never raises."""
        definitions = schema if isinstance(schema, list) else [schema]
        return bool(definitions) and all(_is_valid(d, str(provider).lower()) for d in definitions)

    def get_schema_provider_format(self, schema: Json) -> str:
        """Name a dict's provider format, or `generic`. A non-dict is `unknown`."""
        return (format_of(schema) or _GENERIC) if isinstance(schema, dict) else "unknown"

    def convert_schema_between_providers(self, schema: Json, target_provider: str) -> Json:
        """A new definition with the same name, description and parameters."""
        require(isinstance(schema, dict), "the schema must be a dict")
        with raised_as(ToolValidationError, ValueError):
            return _converted(deepcopy(schema), str(target_provider).lower())


def format_of(definition: object) -> str | None:
    """The format of one definition, or None if it has none. Ollama's looks like OpenAI's."""
    match fields(definition):
        case {"type": "function", "function": _}:
            return "openai"
        case {"type": "function", "name": _}:
            return "openai-responses"
        case {"toolSpec": _}:
            return "bedrock"
        case {"functionDeclarations": _} | {"function_declarations": _}:
            return "gemini"
        case {"name": _, "parametersJsonSchema": _} | {"name": _, "parameters_json_schema": _}:
            return "gemini"
        case {"name": _, "input_schema": _}:
            return "anthropic"
        case {"name": _, "inputSchema": _}:
            return "mcp"
    return _GENERIC if "name" in fields(definition) else None


def parts(definition: Json) -> tuple[Any, Any, Any]:
    """A definition's name, description and parameters as they stand in it: None where absent.

    Raises ValueError if it has no known format, or is a Gemini tool with several declarations.
    """
    if (found := format_of(definition)) is None:
        raise ValueError("this is not a tool definition in any known format")
    if len(held := _unwrapped(definition)) != 1:
        raise ValueError(f"this Gemini tool holds {len(held)} definitions, not one")
    if found == _GENERIC:
        schema = definition.get("parameters", definition.get("arguments"))
        return definition["name"], definition.get("description"), schema
    name, description, schema = providers.provider(found).parts(held[0])
    return name, description, _plain_types(schema) if found == "gemini" else schema


def _unwrapped(definition: Json) -> list[Json]:
    """List the declarations of a Gemini tool. Any other definition stands for itself."""
    match definition:
        case {"functionDeclarations": held} | {"function_declarations": held}:
            return held if isinstance(held, list) and _are(dict, held) else []
    return [definition]


def _converted(definition: Json, provider: str) -> Json:
    """Only the name, description and parameters carry over: each has its own `strict` dialect."""
    name, description, schema = parts(definition)
    if provider == format_of(definition):
        return _unwrapped(definition)[0]
    if faults := list(_problems(name, description, None if provider in _LENIENT else schema)):
        raise ValueError(f"the definition cannot be converted: {'; '.join(faults)}")
    heading = {"name": name, "description": description}
    if provider not in _LENIENT:
        schema = {"type": "object", **(schema or {"properties": {}})}
        return providers.provider(provider).define(heading, schema, False)
    body = heading | {"input_schema" if provider == "anthropic" else "parameters": schema}
    body = {key: value for key, value in body.items() if value}
    return {"type": "function", "function": body} if provider == "openai" else body


def _is_valid(definition: Any, provider: str) -> bool:
    if not isinstance(definition, dict) or (found := format_of(definition)) is None:
        return False
    provider = found if provider == "auto" else provider
    if (held := _unwrapped(definition)) != [definition]:
        return provider == "gemini" and bool(held) and all(_is_valid(d, provider) for d in held)
    name, description, schema = parts(definition)
    if any(_problems(name, description, _plain_types(schema) if provider == "gemini" else schema)):
        return False
    has_text = fields(definition.get("function", definition)).get("description", "") is not None
    # An unknown provider is taken as generic.
    if provider not in providers.NAMES:
        return "name" in definition and has_text
    if provider in _LENIENT:
        is_bare = (found, provider, schema) == (_GENERIC, "anthropic", None)
        return (found == provider or is_bare) and has_text
    return (
        (found == provider or (found, provider) in (("openai", "ollama"), (_GENERIC, "gemini")))
        and bool(re.fullmatch(_NAME_RULES.get(provider, "(?s).*"), name))
        and (provider != "bedrock" or description != "")
        and (provider not in ("bedrock", "mcp") or "type" in (schema or {}))
    )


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
    if not isinstance(description, str | None):
        yield "the description must be text"
    if isinstance(root, dict) and root.get("type", "object") == "object":
        yield from (each for schema in walk(root) for each in _schema_problems(schema, root))
    elif root is not None:
        yield "the parameters must be the schema of an object"


def _schema_problems(schema: Json, root: Json) -> Iterator[str]:
    """The faults of one level of a schema."""
    yield from (f"{t!r} is not a JSON type" for t in listed_types(schema) if t not in _TYPES)
    properties, required = schema.get("properties", {}), schema.get("required", [])
    if not (isinstance(properties, dict) and _are(dict | bool, properties.values())):
        yield "`properties` must map names to schemas"
    elif not (isinstance(required, list) and _are(str, required)):
        yield "`required` must be a list of names"
    elif "properties" in schema or schema is root:
        absent = (name for name in required if name not in properties)
        yield from (f"`{name}` is required, but is no property" for name in absent)
    for key in sorted(IN_ORDER & schema.keys()):
        if not (isinstance(schema[key], list) and _are(dict | bool, schema[key])):
            yield f"`{key}` must be a list of schemas"
    if not isinstance(schema.get("items", True), dict | bool):
        yield "`items` must be a schema"
    if not isinstance(schema.get("enum", []), list):
        yield "`enum` must be a list"
    if "$ref" in schema and target(root, schema["$ref"]) is None:
        yield f"the reference {schema['$ref']!r} points to nothing in the schema"


def _are(kind: Any, values: Any) -> bool:
    return all(isinstance(value, kind) for value in values)
