"""The methods of BaseTool that check, convert and print definitions that were made elsewhere."""

import builtins
from copy import deepcopy
from typing import Any

from ...runtime.errors import FunctionSchemaError, ToolValidationError
from ...runtime.providers import NAMES
from ...runtime.providers.wire import fields
from ..handles import Json, types_of
from . import calls, convert
from .convert import GENERIC

# For these, swarms leaves a name's characters unchecked and the parameters optional.
_LENIENT = ("openai", "anthropic", GENERIC)


class Formats:
    """Stateless methods that accept any provider's name, or `generic`."""

    def dict_to_openai_schema_str(self, dict: Json) -> str:
        """A definition as a block of text, for a prompt."""
        if not isinstance(dict, builtins.dict):
            raise ToolValidationError("the schema must be a dict")
        try:
            name, description, schema = convert.parts(_respelled(dict))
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
        found = convert.format_of(schema)
        is_nameless = found == "openai-responses" and "name" not in schema
        return GENERIC if found is None or is_nameless else found

    def convert_schema_between_providers(self, schema: Json, target_provider: str) -> Json:
        """A new definition with the same name, description and parameters."""
        if not isinstance(schema, dict):
            raise ToolValidationError("the schema must be a dict")
        target, source = str(target_provider).lower(), _respelled(schema)
        try:
            if target not in _LENIENT or target == convert.format_of(source):
                return convert.convert(source, target)
            name, description, parameters = convert.parts(source)
            heading = {"name": name, "description": description}
            converted = convert.convert(heading, target)
        except ValueError as problem:
            raise ToolValidationError(str(problem)) from None
        # The parameters are carried over as they stand, unchecked. What is empty is left out.
        body = converted.get("function", converted)
        body["input_schema" if target == "anthropic" else "parameters"] = deepcopy(parameters)
        for key in [key for key, value in body.items() if not value]:
            del body[key]
        return converted

    def detect_api_response_format(self, response: object) -> str:
        """The provider whose calls a response holds, or else `generic` or `unknown`."""
        return calls.format_of(response)


def _respelled(definition: Json) -> Json:
    """Rename a generic definition's `arguments` to `parameters`."""
    if "arguments" not in definition or "parameters" in definition:
        return definition
    return {"parameters" if key == "arguments" else key: each for key, each in definition.items()}


def _is_valid(definition: Any, provider: str) -> bool:
    if not isinstance(definition, dict):
        return False
    definition = _respelled(definition)
    found = convert.format_of(definition)
    provider = (found or GENERIC) if provider == "auto" else provider
    if provider in NAMES and provider not in _LENIENT:
        return not convert.problems(definition, provider)
    if provider == "openai":
        fits = found == provider
    elif provider == "anthropic":
        fits = found == provider or (found == GENERIC and "parameters" not in definition)
    else:
        fits = "name" in definition
    if not fits or fields(definition.get("function", definition)).get("description", "") is None:
        return False
    name, description, schema = convert.parts(definition)
    return not convert.problems({"name": name, "description": description, "parameters": schema})
