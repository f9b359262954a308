"""Open the SDK's transport for a server: stdio, streamable HTTP or SSE."""

import os
import shutil
import sys
from collections.abc import AsyncIterator, Callable
from contextlib import AbstractAsyncContextManager, asynccontextmanager
from contextvars import ContextVar
from typing import Any, TextIO, cast
from urllib.parse import urlsplit

import httpx2
from mcp import StdioServerParameters, stdio_client
from mcp.client.sse import sse_client
from mcp.client.stdio import get_default_environment
from mcp.client.streamable_http import streamable_http_client

from .credentials import Credentials
from .descriptions import Server
from .front import supervisor
from .oauth import authorizer, token_store

# The SDK's own limit of 1 MiB would refuse a screenshot.
_MAX_EVENT_SIZE = 64 * 1024 * 1024
# Seconds of silence after which an event stream is considered dead and reopened.
_IDLE_TIMEOUT = 300
# Seconds from SIGTERM to SIGKILL. The SDK kills the supervisor itself after 2.
_STOP_GRACE = 1.5

# The SDK's errors leave out the HTTP status, so it is noted here for the task that asked.
statuses: ContextVar[list[int]] = ContextVar("statuses")


def open_program(program: StdioServerParameters) -> AbstractAsyncContextManager[tuple[Any, Any]]:
    """Start a stdio server so that none of its processes outlives the connection, or this one."""
    if _can_supervise(program):
        command, *args = supervisor.supervised([program.command, *program.args], _STOP_GRACE)
        program = program.model_copy(update={"command": command, "args": args})
    # The real stderr, since a notebook's or a test runner's has no file descriptor.
    return stdio_client(program, cast(TextIO, sys.__stderr__))


def _can_supervise(program: StdioServerParameters) -> bool:
    # A bundled app has no interpreter to run the supervisor with, and a zipped one has no file.
    if getattr(sys, "frozen", False) or not os.path.isfile(supervisor.__file__):
        return False
    # A program that cannot be run is left to the SDK, whose error gives the system's reason.
    command = program.command
    if os.path.dirname(command):
        command = os.path.join(program.cwd or "", command)
    environment = get_default_environment() | (program.env or {})
    return shutil.which(command, path=environment.get("PATH")) is not None


class Transport:
    """Opens connections to one server, and keeps its tokens between them."""

    def __init__(self, server: Server, credentials: Credentials) -> None:
        self._server = server
        self._credentials = credentials
        self.store = token_store(server.oauth) if server.oauth else None
        path = urlsplit(server.url or "").path.rstrip("/")
        self._is_sse = server.transport == "sse" if server.transport else path.endswith("/sse")

    @property
    def modes(self) -> tuple[str, ...]:
        """The SDK's modes of protocol negotiation, in the order in which to try them."""
        if not self._server.url:
            # Programs built on older SDKs, such as 1.9, crash on the probe that `auto` sends.
            return "legacy", "auto"
        return ("legacy",) if self._is_sse else ("auto",)

    @asynccontextmanager
    async def open(self, on_broken: Callable[[], None]) -> AsyncIterator[tuple[Any, Any]]:
        """Open a read and a write stream. `on_broken` is told of errors that the SDK swallows."""
        server = self._server
        if not server.url:
            async with open_program(self._command()) as streams:
                yield streams
            return
        http = await self._http_client(server.url, on_broken)
        if self._is_sse:
            async with sse_client(
                server.url,
                httpx_client_factory=lambda headers=None, timeout=None, auth=None: http,
                max_sse_event_size=_MAX_EVENT_SIZE,
            ) as streams:
                yield streams
            return
        async with (
            http,
            streamable_http_client(
                server.url,
                http_client=http,
                max_sse_event_size=_MAX_EVENT_SIZE,
                keep_open_on_network_error=True,
            ) as streams,
        ):
            yield streams

    def _command(self) -> StdioServerParameters:
        server = self._server
        return StdioServerParameters(
            command=os.fspath(server.command or ""),
            args=[os.fspath(word) for word in server.args],
            env=self._credentials.environment(),
            cwd=None if server.cwd is None else os.fspath(server.cwd),
        )

    async def _http_client(self, url: str, on_broken: Callable[[], None]) -> httpx2.AsyncClient:
        server, credentials = self._server, self._credentials
        headers, auth = credentials.headers(), None
        if server.oauth and self.store is not None:
            auth = await authorizer(url, server.oauth, credentials, self.store)

        async def on_response(response: httpx2.Response) -> None:
            credentials.remember(response.request.headers.get("authorization", ""))
            if response.request.method != "POST":
                return
            statuses.get([]).append(response.status_code)
            challenged = auth and response.status_code in (401, 403)
            if self._is_sse and response.is_error and not challenged:
                on_broken()

        read_timeout = server.read_timeout or server.timeout + _IDLE_TIMEOUT
        # Each server has a client of its own, and the SDK follows no redirect to another origin.
        return httpx2.AsyncClient(
            headers=headers,
            auth=auth,
            timeout=httpx2.Timeout(None, connect=server.connect_timeout, read=read_timeout),
            event_hooks={"response": [on_response]},
        )
