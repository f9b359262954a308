"""Open the SDK's transport for a server: stdio, streamable HTTP or SSE."""

import codecs
import os
import shutil
import sys
from collections.abc import AsyncGenerator, AsyncIterator, Callable
from contextlib import AbstractAsyncContextManager, AsyncExitStack, aclosing, asynccontextmanager
from contextvars import ContextVar
from encodings import utf_8
from functools import partial
from typing import Any, TextIO, cast
from urllib.parse import urlsplit

import httpx2
from anyio.abc import ObjectReceiveStream
from mcp import StdioServerParameters, stdio_client
from mcp.client.sse import sse_client
from mcp.client.stdio import get_default_environment
from mcp.client.streamable_http import streamable_http_client

from .credentials import Credentials
from .descriptions import Server
from .front import supervisor
from .front.jsonrpc import MAX_LINE, TOO_LONG

OnBroken = Callable[[Exception | None], object]

# Seconds of silence after which an event stream is considered dead and reopened.
_IDLE_TIMEOUT = 300
# Seconds from SIGTERM to SIGKILL. The SDK kills the supervisor itself after 2.
_STOP_GRACE = 1.5

# The SDK's errors leave out the HTTP status, so it is noted here for the task that asked.
statuses: ContextVar[list[int]] = ContextVar("statuses")
_on_broken: ContextVar[OnBroken] = ContextVar("on_broken")


class LineTooLongError(ConnectionError):
    """A program has written more than MAX_LINE with no line break. The SDK stops reading."""


class _LimitedDecoder(utf_8.IncrementalDecoder):
    """The SDK keeps a line of any length, and only its decoder sees the pieces come."""

    _length = 0

    def decode(self, input: Any, final: bool = False) -> str:
        first, *others = input.split(b"\n")
        if self._length + len(first) >= MAX_LINE:
            _on_broken.get(bool)(problem := LineTooLongError(TOO_LONG))
            raise problem
        self._length = len(others[-1]) if others else self._length + len(first)
        return super().decode(input, final)


_ENCODING = "toolfreeze_lines"
_CODEC = codecs.CodecInfo(utf_8.encode, utf_8.decode, incrementaldecoder=_LimitedDecoder)
codecs.register({_ENCODING: _CODEC}.get)


async def _limited(response: httpx2.Response, *options: Any) -> AsyncGenerator[bytes]:
    """Stand in for `aiter_bytes`, through which the SDK would read a body of any length."""
    length = 0
    async with aclosing(httpx2.Response.aiter_bytes(response, *options)) as chunks:
        async for chunk in chunks:
            if (length := length + len(chunk)) >= MAX_LINE:
                raise httpx2.DecodingError(TOO_LONG)
            yield chunk


def open_program(program: StdioServerParameters) -> AbstractAsyncContextManager[tuple[Any, Any]]:
    """Start a stdio server so that none of its processes outlives the connection, or this one."""
    changes: dict[str, object] = {"encoding": _ENCODING} if program.encoding == "utf-8" else {}
    if _can_supervise(program):
        command, *args = supervisor.supervised([program.command, *program.args], _STOP_GRACE)
        changes |= {"command": command, "args": args}
    # The real stderr, since a notebook's or a test runner's has no file descriptor.
    return stdio_client(program.model_copy(update=changes), cast(TextIO, sys.__stderr__))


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


class _Watched(ObjectReceiveStream[Any]):
    """A read stream that tells when the SDK closes it, as it does at the end."""

    def __init__(self, stream: ObjectReceiveStream[Any], on_closed: Callable[[], object]) -> None:
        self._stream, self._on_closed = stream, on_closed

    async def receive(self) -> Any:
        return await self._stream.receive()

    async def aclose(self) -> None:
        self._on_closed()
        await self._stream.aclose()


class Transport:
    """Opens connections to one server, and keeps its tokens between them."""

    def __init__(self, server: Server) -> None:
        self._server = server
        self.credentials = Credentials(server)
        path = urlsplit(server.url or "").path.rstrip("/")
        self._is_sse = server.transport == "sse" if server.transport else path.endswith("/sse")
        # The SDK's modes of protocol negotiation, in the order in which to try them. Programs built
        # on older SDKs, such as 1.9, crash on the probe that `auto` sends.
        http_mode = "legacy" if self._is_sse else "auto"
        self.modes = [http_mode] if server.url else ["legacy", "auto"]

    @asynccontextmanager
    async def open(
        self, on_closed: Callable[[], object], on_broken: OnBroken
    ) -> AsyncIterator[tuple[Any, Any]]:
        """Open a read and a write stream. `on_broken` is told of errors that the SDK swallows."""
        _on_broken.set(on_broken)
        # The SDK's own limit on an event, of 1 MiB, would refuse a screenshot.
        limit: dict[str, Any] = {"max_sse_event_size": MAX_LINE}
        async with AsyncExitStack() as stack:
            if not (url := self._server.url):
                streams = open_program(self._command())
            elif self._is_sse:
                http = await self._http_client(url, on_broken)
                streams = sse_client(url, httpx_client_factory=lambda *_, **__: http, **limit)
            else:
                http = await stack.enter_async_context(await self._http_client(url, on_broken))
                streams = streamable_http_client(
                    url, http_client=http, keep_open_on_network_error=True, **limit
                )
            incoming, outgoing = await stack.enter_async_context(streams)
            yield _Watched(incoming, on_closed), outgoing

    def _command(self) -> StdioServerParameters:
        server = self._server
        return StdioServerParameters(
            command=os.fspath(server.command or ""),
            args=[os.fspath(word) for word in server.args],
            env=self.credentials.environment(),
            cwd=None if server.cwd is None else os.fspath(server.cwd),
        )

    async def _http_client(self, url: str, on_broken: OnBroken) -> httpx2.AsyncClient:
        server, credentials = self._server, self.credentials
        headers = credentials.headers()
        auth = await credentials.authorizer(url, server.oauth) if server.oauth else None

        async def on_response(response: httpx2.Response) -> None:
            credentials.remember(response.request.headers.get("authorization", ""))
            if "text/event-stream" not in response.headers.get("content-type", "").lower():
                vars(response)["aiter_bytes"] = partial(_limited, response)
            if response.request.method != "POST":
                return
            statuses.get([]).append(response.status_code)
            challenged = auth and response.status_code in (401, 403)
            if self._is_sse and response.is_error and not challenged:
                on_broken(None)

        read_timeout = server.read_timeout or server.timeout + _IDLE_TIMEOUT
        # Each server has a client of its own, and the SDK follows no redirect to another origin.
        return httpx2.AsyncClient(
            headers=headers,
            auth=auth,
            timeout=httpx2.Timeout(None, connect=server.connect_timeout, read=read_timeout),
            event_hooks={"response": [on_response]},
        )
