"""Recognises, checks and converts definitions that were written elsewhere, in any of the formats.

Besides the providers' formats there is `generic`: a bare name, description and parameters, as in
OpenAI's legacy `functions`. Every function here accepts it in place of a provider.
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from copy import deepcopy
from typing import TYPE_CHECKING, Any

from ...runtime.providers import UnknownResponseError
from ...runtime.providers import provider as module_of
from ...runtime.providers.definitions import name_and_description
from ...runtime.providers.detect import read
from ...runtime.subschemas import rewrite, target, walk

if TYPE_CHECKING:
    from ...runtime.providers.base import Json

GENERIC = "generic"
_TYPES = ("array", "boolean", "integer", "null", "number", "object", "string")
_NAME_RULES = {
    "openai": r"[A-Za-z0-9_-]{1,64}",
    "openai-responses": r"[A-Za-z0-9_-]{1,128}",
    "anthropic": r"[A-Za-z0-9_-]{1,128}",
    "gemini": r"[A-Za-z_][A-Za-z0-9_.:-]{0,127}",
    "bedrock": r"[A-Za-z0-9_-]{1,64}",
}
_NEED_SCHEMA = ("anthropic", "bedrock", "mcp")


def provider_of(response: object) -> str | None:
    """The provider whose response, message or calls this is, or None. Nothing is run."""
    try:
        # Reading may give a call the id that it lacks. What cannot be copied is no response.
        module = read(deepcopy(response))[0]
    except (UnknownResponseError, TypeError, RecursionError):
        return None
    return None if module is None else module.NAME


def format_of(definition: object) -> str | None:
    """The format of one definition, or None if it has none.

    Ollama's is given as `openai`, from which nothing sets it apart.
    """
    if not isinstance(definition, Mapping):
        return None
    if definition.get("type") == "function":
        return "openai" if "function" in definition else "openai-responses"
    for key, name in (
        ("toolSpec", "bedrock"),
        ("functionDeclarations", "gemini"),
        ("function_declarations", "gemini"),
    ):
        if key in definition:
            return name
    if "name" not in definition:
        return None
    for key, name in (
        ("input_schema", "anthropic"),
        ("inputSchema", "mcp"),
        ("parametersJsonSchema", "gemini"),
        ("parameters_json_schema", "gemini"),
    ):
        if key in definition:
            return name
    return GENERIC


def parts(definition: object) -> tuple[Any, Any, Any]:
    """A definition's name, description and parameters as they stand in it: None where absent.

    Raises ValueError if it has no known format, or is a Gemini tool with several declarations.
    """
    if (found := format_of(definition)) is None or not isinstance(definition, Mapping):
        raise ValueError("this is not a tool definition in any known format")
    if found == GENERIC:
        return definition["name"], definition.get("description"), definition.get("parameters")
    if found == "gemini" and "name" not in definition:
        declarations = _declarations(definition)
        if len(declarations) != 1:
            raise ValueError(f"this Gemini tool holds {len(declarations)} definitions, not one")
        definition = declarations[0]
    name, description, parameters = module_of(found).parts(dict(definition))
    return name, description, _plain_types(parameters) if found == "gemini" else parameters


def convert(definition: object, provider: str) -> Json:
    """A new definition in `provider`'s format, with the same name, description and parameters.

    Nothing else carries over, `strict` least of all, since each provider has its own dialect. One
    that is in that format already is copied whole. Gemini's result is one declaration.
    """
    module = None if provider == GENERIC else module_of(provider)
    name, description, schema = parts(definition)
    if isinstance(definition, Mapping) and format_of(definition) == provider:
        whole = provider != "gemini" or "name" in definition
        return deepcopy(dict(definition if whole else _declarations(definition)[0]))
    if faults := list(_content_problems(name, description, schema)):
        raise ValueError(f"the definition cannot be converted: {'; '.join(faults)}")
    record = {"name": name, "description": description}
    schema = {"type": "object", **deepcopy(schema or {"properties": {}})}
    if module is None:
        return {**name_and_description(record), "parameters": schema}
    return module.define(record, schema, False)


def problems(definition: object, provider: str | None = None) -> list[str]:
    """What is wrong with a definition as `provider`'s, by default as that of its own format."""
    if provider not in (None, GENERIC):
        module_of(provider)
    if (found := format_of(definition)) is None or not isinstance(definition, Mapping):
        return ["it is not a tool definition in any known format"]
    provider = provider or found
    if (found, provider) not in ((provider, provider), ("openai", "ollama"), (GENERIC, "gemini")):
        return [f"it is in the format of {found}, not of {provider}"]
    if found == "gemini" and "name" not in definition:
        if not (declarations := _declarations(definition)):
            return ["it holds no list of declarations"]
        return [fault for each in declarations for fault in problems(each, provider)]
    name, description, schema = parts(definition)
    faults = list(
        _content_problems(
            name, description, _plain_types(schema) if provider == "gemini" else schema
        )
    )
    rule = _NAME_RULES.get(provider)
    if rule and isinstance(name, str) and name.strip() and not re.fullmatch(rule, name):
        faults.append(f"the name {name!r} does not match {rule}")
    if provider == "bedrock" and description == "":
        faults.append("the description is empty")
    if provider in _NEED_SCHEMA and not (isinstance(schema, dict) and "type" in schema):
        faults.append("the parameters need a schema with `type: object`")
    return faults


def _declarations(tool: Mapping[str, Any]) -> list[Any]:
    found = tool.get("functionDeclarations", tool.get("function_declarations"))
    usable = isinstance(found, list) and all(isinstance(each, Mapping) for each in found)
    return found if usable else []


def _plain_types(schema: Any) -> Any:
    """Gemini's `parameters` is OpenAPI, with types in capitals and `nullable`."""
    if not isinstance(schema, dict):
        return schema
    schema = rewrite(schema, _plain_types)
    if isinstance(schema.get("type"), str):
        kind = schema["type"].lower()
        schema["type"] = [kind, "null"] if schema.pop("nullable", False) else kind
    return schema


def _content_problems(name: object, description: object, root: object) -> Iterator[str]:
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
    types = schema.get("type", [])
    for kind in types if isinstance(types, list) else [types]:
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
