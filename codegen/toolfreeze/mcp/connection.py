"""Requests to one server, over a session that is kept open and replaced when it drops."""

import os
import weakref
from collections.abc import Awaitable, Callable
from typing import Any, TypeVar

import anyio
import httpx2
import mcp
from mcp.client.oauth import OAuthError
from mcp_types import METHOD_NOT_FOUND, PARSE_ERROR, CallToolResult, Tool
from pydantic import ValidationError

from .credentials import Credentials
from .descriptions import Server
from .errors import ServerError
from .session import Session, abandon, end_all, innermost
from .transports import LineTooLongError, Transport, statuses

_T = TypeVar("_T")
_MAX_PAGES = 10_000
_TIMEOUTS = (TimeoutError, mcp.RequestTimeoutError, httpx2.TimeoutException)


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
        self.credentials = Credentials(server)
        self._transport = Transport(server, self.credentials)
        self.listing: list[Tool] = []
        self.failure: ServerError | None = None
        self._last: Session | None = None
        self._closed = False
        # At exit the sessions end themselves.
        weakref.finalize(self, abandon, self._transport).atexit = False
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
        await end_all(self._transport)

    def _session(self) -> Session:
        if self._closed:
            raise ServerError(f"the connection to the MCP server {self.label} has been closed")
        if not (self._last and self._last.current and self._last.process == os.getpid()):
            self._last = Session(self._transport)
        return self._last

    async def _request(
        self, send: Callable[[mcp.Client], Awaitable[_T]], timeout: float, *, repeatable: bool
    ) -> _T:
        self.credentials.guard_logs()
        for _ in range(2):
            session, seen = self._session(), list[int]()
            statuses.set(seen)
            try:
                async with session.use(self.server.connect_timeout + self._grace) as client:
                    # The SDK's own timeout does not cover a write to a server that has hung.
                    with anyio.fail_after(timeout + self._grace):
                        return await send(client)
            except Exception as caught:
                problem = innermost(caught)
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
        raise ServerError(self.credentials.redact(f"the MCP server {self.label} {message}"))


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
