"""The MCP client, which offers remote servers' tools as a Toolset."""

from __future__ import annotations

import asyncio
import logging
from collections.abc import Callable, Collection, Iterable
from typing import TYPE_CHECKING, Any, NamedTuple, Self

from pydantic_core import from_json, to_json

from ..runtime.errors import ToolExecutionError, ToolValidationError
from ..runtime.providers.mcp import HINTS, is_app_only
from ..runtime.results.blocks import Summarized, adds_to, read_mcp_block
from ..runtime.table import Table, Tool
from ..runtime.toolset import Toolset
from ..runtime.validation.decoding import decode
from ..runtime.validation.repair import repair
from . import background, schemas
from .descriptions import Server
from .errors import ServerError, require_sdk

if TYPE_CHECKING:
    import mcp_types

    from ..runtime.table import Arguments, Record
    from .connection import Connection

_log = logging.getLogger("toolfreeze.mcp")


class Client:
    """Connections to MCP servers, each given as a `Server` or a URL.

    Nothing is opened until the tools are first needed, or the client is entered with `with` or
    `async with`. Any thread and any event loop may use it.

    Attributes:
        tools: The tools of all the servers.
    """

    def __init__(self, *servers: Server | str) -> None:
        if not all(isinstance(each, Server | str) for each in servers):
            raise TypeError("Client takes each server as an argument: a Server or a URL")
        self._table = _RemoteTable(Server(s) if isinstance(s, str) else s for s in servers)
        self.tools = Toolset(self._table)

    @property
    def failures(self) -> dict[str, ServerError]:
        """By label, the servers that the last listing could not reach, and why."""
        return {each.label: each.failure for each in self._table.connections if each.failure}

    def refresh(self) -> None:
        """List the tools again. A server that fails keeps the tools that it had.

        Raises ServerError if every server fails, and ValueError if two offer the same name.
        """
        background.run(self._table.refresh())

    async def arefresh(self) -> None:
        """`refresh`, without blocking the event loop."""
        await background.arun(self._table.refresh())

    def close(self) -> None:
        """Close every connection permanently, and wait for the child processes to end."""
        background.run(self._table.close())

    async def aclose(self) -> None:
        """`close`, without blocking the event loop."""
        await background.arun(self._table.close())

    def __enter__(self) -> Self:
        return background.run(self.__aenter__())

    def __exit__(self, *exception: object) -> None:
        self.close()

    async def __aenter__(self) -> Self:
        try:
            await self.arefresh()
        except BaseException:
            await self.aclose()
            raise
        return self

    async def __aexit__(self, *exception: object) -> None:
        await self.aclose()


class Route(NamedTuple):
    """The server that owns a name, and the tool as that server listed it."""

    connection: Connection
    listed: mcp_types.Tool
    record: Record
    tool: Tool

    async def send(self, arguments: dict[str, Any]) -> tuple[mcp_types.CallToolResult, str]:
        """Return a call's raw result, and its text blocks. An error's text has no credentials."""
        result = await background.arun(self.connection.call(self.listed.name, arguments))
        text = "\n".join(block.text for block in result.content if block.type == "text")
        return result, self.connection.redact(text) if result.is_error else text


class _RemoteTable(Table):
    """Lists its servers when first asked, and again only on `refresh`."""

    def __init__(self, servers: Iterable[Server]) -> None:
        self.connections: list[Connection] = []
        for number, server in enumerate(servers, 1):
            taken = any(server.label == each.label for each in self.connections)
            self.connections.append(connect(server, f" #{number}" if taken else ""))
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
            for name, route in _routes_of(connection).items():
                if routes.setdefault(name, route) is not route:
                    raise ValueError(
                        f"the MCP servers {routes[name].connection.label} and {connection.label} "
                        f"both have a tool named {name!r}: give one of them a prefix"
                    )
        self._routes = routes

    async def close(self) -> None:
        """Closes every connection, on the `background` loop."""
        await asyncio.gather(*(each.close() for each in self.connections))


def connect(server: Server, suffix: str = "") -> Connection:
    """Make a connection, which opens at its first request. Only this imports the SDK."""
    require_sdk()
    from .connection import Connection

    return Connection(server, server.label + suffix)


def offered(connection: Connection) -> list[Route]:
    """List a server's tools but the app-only ones, for an interface that shows a model all."""
    return [each for each in _routes_of(connection).values() if "app_only" not in each.tool.options]


def _routes_of(connection: Connection) -> dict[str, Route]:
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
        contents = [read_mcp_block(dump(block)) for block in result.content]
        texts = [each for each in contents if isinstance(each, str)]
        data = result.structured_content
        if result.is_error:
            raise ToolExecutionError(connection.redact(_text(texts or [f"{name} failed"], data)))
        parts = _value(texts, data, listed.output_schema)
        parts += [each for each in contents if not isinstance(each, str)]
        return parts if len(parts) > 1 else next(iter(parts), None)

    def invoke(arguments: dict[str, Any]) -> Any:
        return background.run(call(arguments))

    async def ainvoke(arguments: dict[str, Any]) -> Any:
        return await background.arun(call(arguments))

    tool = Tool(name, validate, invoke, ainvoke=ainvoke, options=options)
    return Route(connection, listed, record, tool)


def _value(texts: list[str], data: object, output_schema: dict[str, Any] | None) -> list[Any]:
    """List the parts of a call's value: its structured content, its text, or both."""
    if data is None or (texts and output_schema is None):
        return [_text(texts, data)] if texts else []
    if schemas.is_wrapped(output_schema or {}) and isinstance(data, dict):
        data = data.get("result", data)
    if not adds_to(texts, data):
        return [data]
    summary = "\n".join(texts)
    return [Summarized(data, summary)] if isinstance(data, dict) else [data, summary]


def _text(texts: list[str], data: object) -> str:
    """Join a result's text blocks, and its structured content unless they repeat it."""
    is_new = data is not None and adds_to(data, texts)
    return "\n".join([*texts, to_json(data).decode()] if is_new else texts)


def dump(block: mcp_types.ContentBlock) -> dict[str, Any]:
    return block.model_dump(mode="json", by_alias=True, exclude_none=True)
