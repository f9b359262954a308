"""swarms' MCPManager, over our MCP client."""

from __future__ import annotations

import asyncio
import json
import logging
import warnings
from collections import defaultdict
from collections.abc import Iterable, Mapping
from contextlib import suppress
from copy import deepcopy
from typing import TYPE_CHECKING, Any, TypeAlias

from ...mcp import ServerError, background
from ...mcp.client import Route, connect, dump, offered
from ...runtime.errors import BaseToolError
from ...runtime.providers import Call
from ...runtime.validation.decoding import decode
from ..handles import Json, format_tool_definition
from . import connections
from .calls import calls_in
from .connections import MCPConnection, MCPOAuthConfig
from .errors import AgentMCPConnectionError, AgentMCPError, AgentMCPToolError, raised_as

if TYPE_CHECKING:
    from ...mcp.connection import Connection

Described: TypeAlias = str | Mapping[str, Any] | MCPConnection

_log = logging.getLogger("toolfreeze.compat")


class MCPManager:
    """The tools of several MCP servers. A name that two have belongs to the earlier one.

    Nothing is opened until it is needed. Connections then stay open until `close`, or until the
    manager is collected. `api_key`, `authorization_token`, `oauth` and `headers` go to every
    server that lacks its own; `transport` and `timeout` override each server's.
    """

    def __init__(
        self,
        mcp_url: Described | None = None,
        mcp_urls: Iterable[Described] | None = None,
        mcp_config: Described | None = None,
        mcp_configs: Iterable[Described] | None = None,
        api_key: str | None = None,
        authorization_token: str | None = None,
        oauth: MCPOAuthConfig | Mapping[str, Any] | None = None,
        headers: Mapping[str, str] | None = None,
        transport: str | None = None,
        timeout: float | None = None,
        agent_name: str = "agent",
        verbose: bool = False,
        retry_attempts: int = 3,
    ) -> None:
        self.agent_name = agent_name
        self.verbose = verbose
        self.retry_attempts = max(1, retry_attempts)
        self.connections: list[MCPConnection] = []
        self._defaults: Json = {"api_key": api_key, "authorization_token": authorization_token}
        self._defaults["oauth"] = None if oauth is None else MCPOAuthConfig.model_validate(oauth)
        self._overrides = {"transport": transport, "timeout": timeout}
        self._headers = dict(headers or {})
        # What follows is changed only on the `background` loop, but for dropping `_routes`.
        self._labels: dict[Connection, str] = {}
        self._routes: dict[str, Route] | None = None
        self._unusable: list[str] = []
        self._listing = asyncio.Lock()
        for server in (mcp_url, mcp_config, *_several(mcp_urls), *_several(mcp_configs)):
            if server:
                self.add_server(server)

    def __len__(self) -> int:
        return len(self.connections)

    @property
    def enabled(self) -> bool:
        """Whether there is any server."""
        return bool(self.connections)

    @staticmethod
    def label(connection: MCPConnection) -> str:
        """The server's name, or else its command or its URL."""
        return connection.name or connection.command or connection.url or ""

    def to_dict(self) -> Json:
        """The servers, without their credentials."""
        servers = [
            {
                "name": self.label(each),
                "url": None if each.command else each.url,
                "transport": connections.transport_of(each),
                "auth_type": connections.auth_type_of(each),
                "timeout": each.timeout,
            }
            for each in self.connections
        ]
        return {"enabled": self.enabled, "servers": servers}

    def add_server(self, server: Described) -> None:
        """Adds a URL, a dict or a copy of an MCPConnection, unless the server is here already."""
        given = MCPConnection.model_validate({"url": server} if isinstance(server, str) else server)
        changes: Json = {k: v for k, v in self._defaults.items() if not getattr(given, k)}
        changes |= {key: value for key, value in self._overrides.items() if value}
        changes["headers"] = self._headers | (given.headers or {}) or None
        if _identity(given) not in map(_identity, self.connections):
            self.connections.append(given.model_copy(update=changes, deep=True))
            if unused := connections.unused_fields(self.connections[-1]):
                warnings.warn(f"MCPManager does not use {', '.join(unused)}", stacklevel=2)
        self.clear_cache()

    def clear_cache(self) -> None:
        """Clear the listing, so that tools are listed again when next needed."""
        self._routes = None

    def clear_auth_cache(self) -> None:
        """Drops the tokens that are in memory, and with them the connections. Files stay."""
        self.close()

    def close(self) -> None:
        """Closes every connection and ends child processes. A later use opens them again."""
        background.run(self._close())

    def get_tools(self, format: str = "openai", force_refresh: bool = False) -> list[Any]:
        """Each tool's definition in OpenAI's format, or for `mcp` as the SDK's own object."""
        return background.run(self.aget_tools(format, force_refresh))

    async def aget_tools(self, format: str = "openai", force_refresh: bool = False) -> list[Any]:
        """`get_tools` for async code."""
        if format not in ("openai", "mcp"):
            raise ValueError("format is 'openai' or 'mcp'")
        routes = await background.arun(self._discover(force_refresh or format == "mcp"))
        if format == "mcp":
            return [deepcopy(route.listed) for route in routes.values()]
        return [_definition(name, route) for name, route in routes.items()]

    def list_tool_names(self) -> list[str]:
        """The names, in the order of the servers and of their listings."""
        return list(background.run(self._discover()))

    def call_tool(self, name: str, arguments: Mapping[str, Any] | None = None) -> Json:
        """One call's envelope, in which `is_error` tells whether the server reported a failure."""
        return background.run(self.acall_tool(name, arguments))

    async def acall_tool(self, name: str, arguments: Mapping[str, Any] | None = None) -> Json:
        """`call_tool` for async code."""
        routes = await background.arun(self._discover())
        return await self._send(routes.get(name), Call(None, name, arguments))

    def execute_tool_calls(self, response: object, output_type: str = "dict") -> Any:
        """An envelope for each call in a response, in call order, as `format_results` gives them.

        Servers work side by side, and each takes its own calls in turn.
        """
        return background.run(self.aexecute_tool_calls(response, output_type))

    async def aexecute_tool_calls(self, response: object, output_type: str = "dict") -> Any:
        """`execute_tool_calls` for async code."""
        # A wrong `output_type` must be found before anything has run.
        nothing = self.format_results([], output_type)
        if not (calls := calls_in(response, name_suffices=True)):
            return nothing
        if not self.connections:
            raise AgentMCPConnectionError("No MCP servers are configured.")
        routes = await background.arun(self._discover())
        # A Lock wakes its waiters in the order in which they came, which is call order.
        turns: defaultdict[object, asyncio.Lock] = defaultdict(asyncio.Lock)

        async def answer(call: Call) -> Json:
            route = routes.get(call.name)
            try:
                async with turns[route and route.connection]:
                    return await self._send(route, call)
            except AgentMCPError as error:
                text = str(error) if route else f"{error} Available: {list(routes)}"
                return self._envelope(route, call) | {"is_error": True, "error": text}

        return self.format_results(await asyncio.gather(*map(answer, calls)), output_type)

    @staticmethod
    def format_results(results: list[Json], output_type: str = "dict") -> Any:
        """Format results: unchanged for `dict`, as JSON for `json`, or as text for `str`."""
        if output_type == "dict":
            return results
        if output_type == "json":
            return json.dumps(results, indent=2, default=str)
        if output_type == "str":
            return "\n\n".join(map(_paragraph, results))
        raise ValueError("output_type must be one of dict, json, str")

    async def _close(self) -> None:
        async with self._listing:
            opened, self._labels, self._unusable, self._routes = self._labels, {}, [], None
            await asyncio.gather(*(each.close() for each in opened))

    async def _discover(self, refresh: bool = False) -> dict[str, Route]:
        async with self._listing:
            # Only the servers that were added since the last listing lack a connection.
            for described in self.connections[len(self._labels) + len(self._unusable) :]:
                label = self.label(described)
                try:
                    self._labels[connect(connections.server_of(described))] = label
                except ValueError as problem:
                    label = label.partition("?")[0].rpartition("@")[2]
                    self._unusable.append(f"the MCP server {label} cannot be used: {problem}")
            if (routes := self._routes) is None or refresh:
                routes = self._routes = await self._list()
            return routes

    async def _list(self) -> dict[str, Route]:
        for attempt in range(self.retry_attempts):
            await asyncio.sleep(attempt and 2 ** (attempt - 1))
            await asyncio.gather(*(each.refresh() for each in self._labels))
            if not any(each.failure for each in self._labels):
                break
        routes: dict[str, Route] = {}
        for route in (route for each in self._labels for route in offered(each)):
            name, label = route.listed.name, route.connection.label
            if routes.setdefault(name, route) is not route:
                _log.warning("%r of %s is hidden by an earlier server's", name, label)
        failures = self._unusable + [str(each.failure) for each in self._labels if each.failure]
        if failures and (not routes or all(each.failure for each in self._labels)):
            raise AgentMCPConnectionError("; ".join(failures))
        for failure in failures:
            _log.warning("%s", failure)
        if self.verbose:
            _log.info("%s found %d MCP tools", self.agent_name, len(routes))
        return routes

    async def _send(self, route: Route | None, call: Call) -> Json:
        if route is None:
            raise AgentMCPToolError(f"No configured MCP server exposes a tool named '{call.name}'.")
        with raised_as(AgentMCPToolError, BaseToolError):
            arguments = route.tool.validate(call.arguments)
        if call.refusal:
            raise AgentMCPToolError(call.refusal)
        with raised_as(AgentMCPConnectionError, ServerError):
            result, text = await route.send(arguments)
        # The text, with any other blocks beside it. With no blocks, the structured content.
        others = [dump(each) for each in result.content if each.type != "text"]
        payload: Any = {"text": text, "content": others} if others else text
        if not result.content and result.structured_content is not None:
            payload = result.structured_content
        outcome = {"arguments": arguments, "is_error": result.is_error, "result": payload}
        return self._envelope(route, call) | outcome

    def _envelope(self, route: Route | None, call: Call) -> Json:
        server = route and self._labels.get(route.connection, route.connection.label)
        envelope = {"tool": call.name, "server": server, "arguments": call.arguments}
        with suppress(BaseToolError):
            envelope["arguments"] = decode(call.name, call.arguments)
        return envelope


def _several(servers: Iterable[Described] | None) -> Iterable[Described]:
    return [servers] if isinstance(servers, str | Mapping | MCPConnection) else servers or ()


def _identity(connection: MCPConnection) -> object:
    return (connection.command, connection.args or []) if connection.command else connection.url


def _definition(name: str, route: Route) -> Json:
    schema = deepcopy(route.record["input_schema"])
    definition = format_tool_definition(name, route.listed.description or "", schema)
    definition["function"]["strict"] = False
    return definition


def _paragraph(envelope: Json) -> str:
    payload = envelope.get("error") or envelope.get("result")
    text = payload if isinstance(payload, str) else json.dumps(payload, default=str)
    mark = "ERROR: " if envelope.get("is_error") else ""
    return f"{envelope.get('tool')} @ {envelope.get('server')} -> {mark}{text}"
