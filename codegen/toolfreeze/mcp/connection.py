"""Requests to one server, over a session that is kept open and replaced when it drops."""

from __future__ import annotations

import asyncio
import atexit
import logging
import os
import weakref
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from typing import Any, TypeVar

import anyio
import httpx2
import mcp
from mcp.client.oauth import OAuthError
from mcp.server import MCPMessage, SendNext
from mcp_types import METHOD_NOT_FOUND, PARSE_ERROR, CallToolResult, Tool
from mcp_types.methods import validate_server_result
from pydantic import ValidationError

from . import background, credentials
from .descriptions import Server
from .errors import ServerError
from .schemas import input_schema
from .transports import LineTooLongError, Transport, statuses

_T = TypeVar("_T")
_MAX_PAGES = 10_000
_TIMEOUTS = (TimeoutError, mcp.RequestTimeoutError, httpx2.TimeoutException)
# The fields that are kept of a malformed tool. Its `_meta` may say that it is not for a model.
_KEPT = {"name": str, "description": str, "_meta": dict}
_log = logging.getLogger("toolfreeze.mcp")
_live: dict[Session, Transport] = {}


class Connection:
    """One server. Its coroutines run on the `background` loop, and raise only ServerError.

    It closes when it is garbage collected.

    Attributes:
        listing: The tools as the server last listed them.
        failure: Why the last attempt to list them failed, if it did.
    """

    def __init__(self, server: Server, label: str) -> None:
        self.server = server
        self.label = label
        self._transport = Transport(server)
        self.redact = self._transport.credentials.redact
        self.listing: list[Tool] = []
        self.failure: ServerError | None = None
        self._closed = False
        # At exit the sessions end themselves.
        weakref.finalize(self, _abandon, self._transport).atexit = False
        # The time that a person takes to sign in does not count against the server's timeout.
        oauth = server.oauth
        self._grace = oauth.sign_in_timeout if oauth and oauth.grant == "authorization_code" else 0

    async def refresh(self) -> None:
        """List the tools again. If that fails, set `failure` and keep the old listing."""
        timeout = self.server.connect_timeout
        try:
            self.listing = await self._request(_list_tools, timeout, repeatable=True)
            self.failure = None
        except ServerError as failure:
            self.failure = failure

    async def call(self, name: str, arguments: dict[str, Any]) -> CallToolResult:
        """Call a tool, and return the server's result whether or not it is an error."""
        timeout = self.server.timeout
        return await self._request(
            lambda client: client.call_tool(name, arguments, timeout), timeout, repeatable=False
        )

    async def close(self) -> None:
        """End the session and any child process permanently."""
        self._closed = True
        await _end_all(self._transport)

    def _session(self) -> Session:
        if self._closed:
            raise ServerError(f"the connection to the MCP server {self.label} has been closed")
        current = (each for each in _sessions(self._transport) if each.current)
        return next(current, None) or Session(self._transport)

    async def _request(
        self, send: Callable[[mcp.Client], Awaitable[_T]], timeout: float, *, repeatable: bool
    ) -> _T:
        credentials.in_use.set(self._transport.credentials)
        for _ in range(2):
            session, seen = self._session(), list[int]()
            statuses.set(seen)
            try:
                async with session.use(self.server.connect_timeout + self._grace) as client:
                    # The SDK's own timeout does not cover a write to a server that has hung.
                    with anyio.fail_after(timeout + self._grace):
                        return await send(client)
            except Exception as caught:
                problem = _innermost(caught)
            status = seen[-1] if seen and seen[-1] >= 400 else None
            if session.client is None:
                reason = _reason(problem, status, self.server.connect_timeout)
                message = f"could not be reached: {reason}"
                break
            dropped = isinstance(problem, mcp.ConnectionClosedError | mcp.SessionNotFoundError)
            # Many servers answer 400, not 404, for a session that they have forgotten.
            if dropped or status == 400:
                session.retire()
            cause = session.problem if isinstance(session.problem, LineTooLongError) else problem
            message = f"failed: {_reason(cause, status, timeout)}"
            if not (dropped and (repeatable or _never_ran(problem))):
                unanswered = dropped or isinstance(problem, _TIMEOUTS) or (status or 0) >= 500
                if unanswered and not repeatable:
                    message += ". The call may have run, so it was not repeated"
                break
        # Raised with no cause or context, which could hold a request and its headers.
        raise ServerError(self.redact(f"the MCP server {self.label} {message}"))


class Session:
    """A session, which starts to open on the running loop as soon as it is made.

    A task of its own holds the SDK's client, which must be entered and left by the same task.
    """

    def __init__(self, transport: Transport) -> None:
        self.process = os.getpid()
        # Whether new requests may use it.
        self.current = True
        # None until it has opened.
        self.client: mcp.Client | None = None
        # Why it has ended.
        self.problem: Exception | None = None
        self._statuses: list[int] = []
        self._settled = asyncio.Event()
        self._users = 0
        self._scope = anyio.CancelScope()
        self.task = asyncio.create_task(self._hold(transport))
        self.task.add_done_callback(lambda _: _live.pop(self))
        _live[self] = transport

    @asynccontextmanager
    async def use(self, timeout: float) -> AsyncIterator[mcp.Client]:
        """The client, if it opens within `timeout`. Raises whatever kept it from opening."""
        self._users += 1
        try:
            with anyio.move_on_after(timeout):
                await self._settled.wait()
            if self.client is None:
                statuses.get().extend(self._statuses)
                raise self.end(TimeoutError())
            yield self.client
        finally:
            self._users -= 1
            if not self.current:
                self.retire()

    def retire(self) -> None:
        """Take no new request, and end once those under way are answered."""
        self.current = False
        if not self._users:
            self.end()

    def end(self, problem: Exception | None = None) -> Exception:
        """End now, and return why: requests under way fail, and a child process is stopped."""
        closed = mcp.ConnectionClosedError(mcp.types.CONNECTION_CLOSED, "Connection closed")
        self.current, self.problem = False, self.problem or problem or closed
        self._settled.set()
        # The SDK shields its own clean-up from this, and bounds every wait in it.
        self._scope.cancel()
        return self.problem

    async def _hold(self, transport: Transport) -> None:
        statuses.set(self._statuses)
        with self._scope:
            for mode in transport.modes:
                try:
                    await self._stay_open(transport, mode)
                except Exception as caught:
                    problem = _innermost(caught)
                # The subclasses mean a timeout or a lost connection, not a protocol mismatch.
                if self.client or type(problem) is not mcp.MCPError:
                    break
            self.end(problem)

    async def _stay_open(self, transport: Transport, mode: str) -> None:
        async with mcp.Client(
            # No call is sent to a server that is known to be gone.
            transport.open(lambda: self.retire() if self.client else None, self.end),
            mode=mode,
            client_info=mcp.Implementation(name="toolfreeze", version=""),
            middleware=[_repair_listing],
            # The call has already run, so keep its result even if it does not fit its schema.
            validate_tool_results=False,
            cache=None,
        ) as client:
            if self.current:
                self.client = client
                self._settled.set()
            await anyio.sleep_forever()


def _sessions(transport: Transport | None) -> list[Session]:
    """List the sessions that this process has open: those of one transport, or all."""
    live = _live.copy().items()
    return [each for each, own in live if each.process == os.getpid() and transport in (own, None)]


async def _end_all(transport: Transport | None) -> None:
    """End those sessions, and wait for their child processes."""
    if sessions := _sessions(transport):
        for session in sessions:
            session.end()
        await asyncio.wait([session.task for session in sessions])


def _abandon(transport: Transport) -> None:
    """End a transport's sessions without waiting, so that even the loop's own thread may."""
    for session in _sessions(transport):
        background.loop().call_soon_threadsafe(session.end)


@atexit.register
def _end_at_exit() -> None:
    if _sessions(None):
        background.run(_end_all(None))


async def _repair_listing(message: MCPMessage[mcp.ClientSession], send: SendNext) -> dict[str, Any]:
    """Keep one malformed tool from making the SDK reject the whole page of tools."""
    page = await send(message)
    if message.method != "tools/list" or not isinstance(page.get("tools"), list):
        return page
    version, tools = message.context.protocol_version or "", []
    for tool in page["tools"]:
        try:
            validate_server_result("tools/list", version, {**page, "tools": [tool]})
        except ValidationError:
            if not (isinstance(tool, dict) and isinstance(tool.get("name"), str)):
                _log.warning("an MCP server listed a tool with no name, which is left out")
                continue
            kept = {key: tool[key] for key, kind in _KEPT.items() if type(tool.get(key)) is kind}
            tool = {**kept, "inputSchema": input_schema(tool.get("inputSchema"))}
        tools.append(tool)
    return {**page, "tools": tools}


async def _list_tools(client: mcp.Client) -> list[Tool]:
    tools: list[Tool] = []
    cursors: set[str] = set()
    cursor = None
    while True:
        try:
            page = await client.list_tools(cursor=cursor)
        except mcp.MCPError as problem:
            if problem.code == METHOD_NOT_FOUND and client.server_capabilities.tools is None:
                return []
            raise
        tools += page.tools
        # Some servers mark their last page with an empty cursor, or with that page's own.
        if not (cursor := page.next_cursor) or cursor in cursors:
            return tools
        if len(cursors) >= _MAX_PAGES:
            raise ValueError("its listing never ends")
        cursors.add(cursor)


def _innermost(problem: Exception) -> Exception:
    """Unwrap an exception from the groups in which the SDK's tasks wrap it."""
    while isinstance(problem, ExceptionGroup):
        problem = problem.exceptions[0]
    return problem


def _never_ran(problem: BaseException) -> bool:
    """Whether the request is known not to have reached the tool."""
    return isinstance(problem, mcp.SessionNotFoundError) or isinstance(
        problem.__cause__, httpx2.ConnectError | httpx2.ConnectTimeout
    )


def _reason(problem: BaseException, status: int | None, timeout: float) -> str:
    if isinstance(problem, mcp.ConnectionClosedError) and problem.__cause__:
        problem = problem.__cause__
    if isinstance(problem, _TIMEOUTS):
        return f"no answer within {timeout:g} s"
    if isinstance(problem, OAuthError):
        return f"OAuth: {problem}"
    if isinstance(problem, ValidationError):
        # pydantic's own text quotes a part of the input, where a secret could not be recognised.
        first = problem.errors()[0]
        return f"{'.'.join(map(str, first['loc']))}: {first['msg']}"
    text = str(problem) or type(problem).__name__
    if isinstance(problem, mcp.MCPError) and problem.code == PARSE_ERROR:
        # The lines below the first are pydantic's too.
        text = text.partition("\n")[0]
    if isinstance(problem, httpx2.HTTPStatusError):
        status, text = problem.response.status_code, problem.response.reason_phrase
    return f"{text} (HTTP {status})" if status else text
