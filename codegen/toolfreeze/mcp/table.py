"""The tools of several remote servers as one Table."""

from __future__ import annotations

import asyncio
import logging
from collections.abc import Callable, Collection, Iterable
from typing import TYPE_CHECKING, Any, NamedTuple

import mcp_types
from pydantic_core import from_json, to_json

from ..runtime.errors import ToolExecutionError, ToolValidationError
from ..runtime.providers.mcp import HINTS, is_app_only
from ..runtime.results.blocks import Summarized, adds_to, read_mcp_block
from ..runtime.table import Table, Tool
from ..runtime.validation.decoding import decode
from ..runtime.validation.repair import repair
from . import background, schemas
from .connection import Connection
from .descriptions import Server
from .errors import ServerError

if TYPE_CHECKING:
    from ..runtime.table import Arguments, Record

_log = logging.getLogger("toolfreeze.mcp")


class Route(NamedTuple):
    """The server that owns a name, and the tool as that server listed it."""

    connection: Connection
    listed: mcp_types.Tool
    record: Record
    tool: Tool


class RemoteTable(Table):
    """Lists its servers when first asked, and again only on `refresh`."""

    def __init__(self, servers: Iterable[Server]) -> None:
        self.connections: list[Connection] = []
        for number, server in enumerate(servers, 1):
            taken = any(server.label == each.label for each in self.connections)
            label = f"{server.label} #{number}" if taken else server.label
            self.connections.append(Connection(server, label))
        self._routes: dict[str, Route] | None = None

    def routes(self) -> dict[str, Route]:
        """Each offered name's route, in the order of the servers and of their listings."""
        if self._routes is None:
            background.run(self.refresh())
        return self._routes or {}

    def names(self) -> Collection[str]:
        return self.routes().keys()

    def record(self, name: str) -> Record:
        return self.routes()[name].record

    def tool(self, name: str, function: Callable[..., Any] | None = None) -> Tool:
        return self.routes()[name].tool

    async def refresh(self) -> None:
        """Lists every server at once, on the `background` loop. Raises only if they all fail."""
        await asyncio.gather(*(each.refresh() for each in self.connections))
        failures = [str(each.failure) for each in self.connections if each.failure]
        if failures and len(failures) == len(self.connections):
            raise ServerError("; ".join(failures))
        for failure in failures:
            _log.warning("%s", failure)
        routes: dict[str, Route] = {}
        for connection in self.connections:
            for name, route in routes_of(connection).items():
                if routes.setdefault(name, route) is not route:
                    raise ValueError(
                        f"the MCP servers {routes[name].connection.label} and {connection.label} "
                        f"both have a tool named {name!r}: give one of them a prefix"
                    )
        self._routes = routes

    async def close(self) -> None:
        """Closes every connection, on the `background` loop."""
        await asyncio.gather(*(each.close() for each in self.connections))


def routes_of(connection: Connection) -> dict[str, Route]:
    """Route each tool of a server's last listing, under a name that every provider accepts."""
    listing = {listed.name: listed for listed in connection.listing}
    names = schemas.portable_names(listing, connection.server.prefix)
    return {name: _route(name, connection, listing[remote]) for remote, name in names.items()}


def _route(name: str, connection: Connection, listed: mcp_types.Tool) -> Route:
    schema, originals = schemas.with_portable_parameters(schemas.input_schema(listed.input_schema))
    hints = listed.annotations.model_dump(by_alias=True) if listed.annotations else {}
    options = {key: hints[hint] for key, hint in HINTS.items() if hints.get(hint) is not None}
    if title := listed.title or hints.get("title"):
        options["title"] = title
    if listed.meta:
        options["provider_options"] = {"mcp": {"_meta": listed.meta}}
    if is_app_only(listed.meta):
        options["app_only"] = True
    record = {
        "name": name,
        "source": f"{connection.label}:{listed.name}",
        "description": listed.description or title or "",
        "input_schema": schema,
        "output_schema": schemas.output_schema(listed.output_schema),
        "options": options,
    }

    def validate(arguments: Arguments) -> dict[str, Any]:
        # The server validates the values. This only checks that they can be sent.
        try:
            data = from_json(to_json(decode(name, arguments)), allow_inf_nan=False)
        except ValueError as problem:
            raise ToolValidationError(f"the arguments for {name} are not JSON: {problem}") from None
        data = repair(data, schema, strings=True)
        return {originals.get(key, key): value for key, value in data.items()}

    async def call(arguments: dict[str, Any]) -> Any:
        result = await connection.call(listed.name, arguments)
        if result.is_error:
            texts = [each for each in _contents(result) if isinstance(each, str)]
            message = _text(texts or [f"{name} failed"], result.structured_content)
            raise ToolExecutionError(connection.credentials.redact(message))
        return _value(result, listed.output_schema)

    def invoke(arguments: dict[str, Any]) -> Any:
        return background.run(call(arguments))

    async def ainvoke(arguments: dict[str, Any]) -> Any:
        return await background.arun(call(arguments))

    tool = Tool(name, validate, invoke, ainvoke=ainvoke, options=options)
    return Route(connection, listed, record, tool)


def _value(result: mcp_types.CallToolResult, output_schema: dict[str, Any] | None) -> Any:
    """Convert a result to its data or text, plus any other content. Several items make a list."""
    contents = _contents(result)
    texts = [each for each in contents if isinstance(each, str)]
    others = [each for each in contents if not isinstance(each, str)]
    data = result.structured_content
    parts: list[Any]
    if data is None or (texts and output_schema is None):
        parts = [_text(texts, data)] if texts else []
    else:
        if schemas.is_wrapped(output_schema or {}) and isinstance(data, dict):
            data = data.get("result", data)
        summary = "\n".join(texts)
        if not adds_to(texts, data):
            parts = [data]
        else:
            parts = [Summarized(data, summary)] if isinstance(data, dict) else [data, summary]
    parts += others
    return parts if len(parts) > 1 else next(iter(parts), None)


def _text(texts: list[str], data: object) -> str:
    """Join a result's text blocks, and its structured content unless they repeat it."""
    is_new = data is not None and adds_to(data, texts)
    return "\n".join([*texts, to_json(data).decode()] if is_new else texts)


def _contents(result: mcp_types.CallToolResult) -> list[object]:
    return [
        read_mcp_block(block.model_dump(mode="json", by_alias=True, exclude_none=True))
        for block in result.content
    ]
