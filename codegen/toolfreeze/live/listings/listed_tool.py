"""A tool as its framework offers it."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from ...runtime.providers.mcp import HINTS, is_app_only

# Among a tool's options in place of `requires_confirmation`, if a function decides for each call.
ASKS_SOMETIMES = "asks_sometimes"


class LiveError(Exception):
    """The project cannot be imported, or its tools cannot be listed."""


class ListedTool(NamedTuple):
    """One tool of a listing.

    Attributes:
        function: What the framework calls, if that can be found.
        options: The hints and flags that the framework has a place for. None means not set.
        guards: What else the framework runs on each call, such as an auth check.
        is_strict: Whether the schema was rewritten to make every property required.
        output_schema: It is empty if there is none, and None if the framework has no place for one.
        may_be_shortened: Whether it may come from a FastMCP that cuts a docstring at a section.
        is_handwritten: Whether it is sent as it was written, so that no spelling is a framework's.
        is_handoff: Whether it hands over to another agent, or calls one.
        source, parameters, function_schema: What stands for `function` in another process: the
            `module:qualname` of its `def`, the names that it takes once decorated, and its schema.
    """

    name: str
    description: str | None
    schema: Mapping[str, Any]
    function: Any = None
    options: Mapping[str, Any] = {}
    guards: tuple[str, ...] = ()
    is_strict: bool = False
    output_schema: Mapping[str, Any] | None = None
    may_be_shortened: bool = False
    is_handwritten: bool = False
    is_handoff: bool = False
    source: str = ""
    parameters: tuple[str, ...] = ()
    function_schema: Mapping[str, Any] | None = None


class Listing(NamedTuple):
    """What one server or agent offers, or some tools that belong to neither.

    Attributes:
        features: All else that an MCP server lists.
        kind: "server" or "agent", if it is known to be one.
        paths: Each `module:attr` that gives it, starting with any that was asked for.
    """

    tools: list[ListedTool]
    features: dict[str, Any] | None = None
    kind: str | None = None
    paths: tuple[str, ...] = ()


def from_mcp(definition: Any) -> ListedTool:
    """Read a tool definition of MCP, as JSON or as the SDK's model."""
    try:
        data = _as_json(definition)
        options = hints_of(data.get("annotations"))
        options["title"] = data.get("title") or options["title"]
        options["app_only"] = is_app_only(data.get("_meta"))
        tool = ListedTool(data["name"], data.get("description"), data["inputSchema"], None, options)
        return tool._replace(output_schema=data.get("outputSchema") or {}, may_be_shortened=True)
    except (KeyError, AttributeError) as problem:
        raise LiveError(f"the server's listing is malformed: {problem!r}") from None


def hints_of(annotations: Any) -> dict[str, Any]:
    """Read MCP's tool annotations as options."""
    data = _as_json(annotations) or {}
    return {"title": data.get("title")} | {name: data.get(key) for name, key in HINTS.items()}


def approval(value: object) -> dict[str, bool]:
    """Read a framework's approval flag as options."""
    return {ASKS_SOMETIMES: True} if callable(value) else {"requires_confirmation": bool(value)}


def guards_of(holder: object, *attributes: str) -> tuple[str, ...]:
    """Name those of an object's attributes that are set to something other than a flag."""
    values = ((name, getattr(holder, name, None)) for name in attributes)
    return tuple(
        f"{type(holder).__name__}.{name}" for name, value in values if value and value is not True
    )


def _as_json(value: Any) -> Any:
    return value.model_dump(mode="json", by_alias=True) if hasattr(value, "model_dump") else value
