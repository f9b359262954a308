"""What a provider does, and the parts of it that most do in the same way."""

from __future__ import annotations

import json
from collections.abc import Iterable, Mapping

from ..content import File, Image
from .wire import Call, Fields, Items, Json, ModelTurn, as_object, fields, refuse

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, Protocol

    class Answer(Protocol):
        """The part of a result that a provider reads."""

        call: Call
        ok: bool
        text: str
        images: tuple[Image, ...]
        files: tuple[File, ...]


Answers = Iterable["Answer"]
# A definition's name, description and parameters, unchecked.
Parts = tuple["Any", "Any", "Any"]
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


class Provider:
    """A format for tool definitions, for the calls in a model's response, and for their results.

    Attributes:
        HOLDER: The key under which a definition has its name, if that is not at its top.
        PARAMETERS: The key of the schema, beside the name.
        SEARCH_TOOL: The provider's own tool that finds deferred ones, if it has one.
    """

    NAME: str
    HOLDER = ""
    PARAMETERS = "parameters"
    SEARCH_TOOL: Mapping[str, str] = {}

    def define(self, record: Json, schema: Json, strict: bool) -> Json:
        """Build one tool's definition, which may share objects with the arguments.

        `schema` may be that of an earlier definition. Raises ProviderOptionError.
        """
        raise NotImplementedError

    def with_options(self, definition: Json, record: Json) -> Json:
        """Add a tool's options for this provider to its definition."""
        given = (option(record, "provider_options") or {}).get(self.NAME)
        return _added(definition, given, self.NAME) if given else definition

    def collect(self, definitions: list[Json]) -> list[Json]:
        """Combine definitions into the list that is sent."""
        return definitions

    def split(self, tools: list[Json]) -> list[Json]:
        """Undo `collect`."""
        return tools

    def rename(self, definition: Json, name: str) -> Json:
        """Copy a definition under another name."""
        if self.HOLDER:
            return {**definition, self.HOLDER: {**definition[self.HOLDER], "name": name}}
        return {**definition, "name": name}

    def parts(self, definition: Json) -> Parts:
        held = fields(definition.get(self.HOLDER, definition))
        return held.get("name"), held.get("description"), held.get(self.PARAMETERS)

    def defer(self, definitions: list[Json]) -> list[Json]:
        """Mark definitions to stay out of the prompt until SEARCH_TOOL finds them."""
        # A tool that is not in the prompt cannot be a cache breakpoint.
        kept = ({k: v for k, v in each.items() if k != "cache_control"} for each in definitions)
        return [{**each, "defer_loading": True} for each in kept]

    def read(self, data: Fields) -> ModelTurn | None:
        """Read a whole response, or return None if it is not this provider's."""
        return None

    def owns(self, item: Fields) -> bool:
        """Whether a call, block or part taken out of a response is this provider's."""
        return False

    def call_in(self, item: object, data: Fields) -> Call | None:
        """Return the call that such an item holds, if it is for the app. `data` has its fields."""
        raise NotImplementedError

    def calls(self, items: Items, cut: str = "") -> list[Call]:
        """Return the calls among such items. If the response was `cut` off, none may run."""
        found = []
        for item in items:
            if call := self.call_in(item, as_object(item, "each item")):
                found.append(call)
        return refuse(found, cut) if cut else found

    def turn(self, items: list[Json]) -> list[Json]:
        """Build the messages that hold a turn's items, less what a server would refuse."""
        raise NotImplementedError

    def reply(self, results: Answers, model: str | None = None) -> list[Json]:
        """Build the messages that answer a response, for `model` if its id is known."""
        raise NotImplementedError


def option(record: Json, name: str) -> Any:
    """Return one of a tool's options, or None."""
    return (record.get("options") or {}).get(name)


def name_and_description(record: Json, *, examples: bool = True) -> Json:
    """Build a definition's name and description, which ends with the tool's examples.

    An empty description is left out, since some providers refuse one.
    """
    description = record.get("description")
    if examples and (given := option(record, "examples")):
        lines = "\n".join(json.dumps(each, ensure_ascii=False) for each in given)
        description = f"{description or ''}\n\nExample arguments:\n{lines}".lstrip()
    return {"name": record["name"], **({"description": description} if description else {})}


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
