"""The parts of a tool's definition that every provider builds in the same way."""

from __future__ import annotations

import json

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from ..table import Record
    from .base import Json

# What a model is told about a tool must be what its calls are validated against.
_RESERVED = frozenset(
    {
        *("name", "description", "type", "strict"),
        *("parameters", "parametersJsonSchema", "parameters_json_schema"),
        *("input_schema", "inputSchema", "outputSchema"),
    }
)


class ProviderOptionError(ValueError):
    """A tool's `provider_options` would replace a part of its definition."""


def option(record: Record, name: str) -> Any:
    """Return one of a tool's options, or None."""
    return (record.get("options") or {}).get(name)


def name_and_description(record: Record, *, examples: bool = True) -> Json:
    """Build a definition's name and description, which ends with the tool's examples.

    An empty description is left out, since some providers refuse one.
    """
    description = record.get("description")
    if examples and (given := option(record, "examples")):
        lines = "\n".join(json.dumps(each, ensure_ascii=False) for each in given)
        description = f"{description or ''}\n\nExample arguments:\n{lines}".lstrip()
    return {"name": record["name"], **({"description": description} if description else {})}


def with_name(definition: Json, name: str) -> Json:
    return {**definition, "name": name}


def with_provider_options(definition: Json, record: Record, provider: str) -> Json:
    """Add a tool's options for `provider` to its definition. Raises ProviderOptionError."""
    if not (given := (option(record, "provider_options") or {}).get(provider)):
        return definition
    return _added(definition, given, provider)


def _added(own: Json, given: Json, path: str) -> Json:
    merged = dict(own)
    for key, value in given.items():
        # Below the level that names the tool, as in MCP's `_meta`, these keys are the user's own.
        reserved = key in _RESERVED and ("name" in own or "function" in own)
        if not reserved and isinstance(value, dict) and isinstance(own.get(key), dict):
            merged[key] = _added(own[key], value, f"{path}.{key}")
        elif not reserved and own.get(key, value) == value:
            merged[key] = value
        else:
            raise ProviderOptionError(
                f"`provider_options` cannot set `{path}.{key}`, which comes from the tool's "
                "signature, docstring or other options"
            )
    return merged
