"""The MCP client, which offers remote servers' tools as a Toolset."""

from __future__ import annotations

from typing import Self

from ..runtime.toolset import Toolset
from . import background
from .descriptions import Server
from .errors import ServerError, require_sdk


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
        require_sdk()
        from .table import RemoteTable

        self._table = RemoteTable(
            Server(each) if isinstance(each, str) else each for each in servers
        )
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
        try:
            self.refresh()
        except BaseException:
            self.close()
            raise
        return self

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
