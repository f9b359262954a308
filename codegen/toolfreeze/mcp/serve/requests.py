"""Run each request with its own bindings, and keep a cancellation from cutting clean-up short."""

from __future__ import annotations

import asyncio
import hashlib
import logging
import re
from collections.abc import Awaitable, Callable
from contextlib import AbstractAsyncContextManager, nullcontext
from typing import TYPE_CHECKING, TypeVar

from mcp import MCPError
from mcp.server.auth.middleware.bearer_auth import AuthenticatedUser
from mcp_types import INTERNAL_ERROR

from .lifespan import bind_request

if TYPE_CHECKING:
    from mcp.server import ServerRequestContext
    from starlette.requests import Request

    from ...runtime.toolset import Toolset
    from .lifespan import Bind

_T = TypeVar("_T")
_log = logging.getLogger("toolfreeze.mcp")
# Seconds that a cancelled request is given to end, before the lifespan closes in spite of it.
_DRAIN_TIMEOUT = 3
# Headers that differ between one user's requests, and so say nothing of who is calling.
_PER_REQUEST_HEADER = re.compile(
    r"content-length|mcp-(method|name|param-.*|protocol-version|session-id)|trace(parent|state)"
    r"|x-b3-.*|cf-ray|.*-(trace|trace-id|trace-context|request-id|request-start|correlation-id)"
)


class Requests:
    """The listings and calls in progress.

    The SDK cancels a request by failing each `await` in it, those of clean-up code included. So
    each runs in a task of its own, which is cancelled once, and never during the exit of `bind`.
    """

    def __init__(self, bind: Bind | None) -> None:
        self._bind = bind
        self._tasks: set[asyncio.Task[object]] = set()

    async def run(
        self, context: ServerRequestContext[Toolset], work: Callable[[Toolset], Awaitable[_T]]
    ) -> _T:
        """Call `work` with the request's Toolset, and return once its bindings are closed."""
        is_closing = False

        async def run_bound() -> _T:
            nonlocal is_closing
            try:
                async with self._toolset(context) as toolset:
                    try:
                        return await work(toolset)
                    finally:
                        is_closing = True
            except MCPError:
                raise
            except Exception:
                # The SDK would send the message to a client of the handshake era.
                _log.exception("a request failed")
                raise MCPError(INTERNAL_ERROR, "Internal server error") from None

        task = asyncio.create_task(run_bound())
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
        try:
            # Unlike awaiting the task, this does not pass a cancellation on.
            await asyncio.wait([task])
        except asyncio.CancelledError:
            # Nobody is left to be told, and asyncio would log an exception that is never read.
            task.add_done_callback(lambda _: task.cancelled() or task.exception())
            if not is_closing:
                task.cancel()
            raise
        return task.result()

    async def drain(self) -> None:
        """Wait for the requests that are still using the lifespan's objects."""
        if self._tasks:
            await asyncio.wait(self._tasks, timeout=_DRAIN_TIMEOUT)

    def cache_scope(self, context: ServerRequestContext[Toolset]) -> bytes | None:
        """Return what keeps one user's cached results apart from another's."""
        return (credentials_of if self._bind is None else sender_of)(context.request)

    def _toolset(
        self, context: ServerRequestContext[Toolset]
    ) -> AbstractAsyncContextManager[Toolset]:
        if self._bind is None or context.request is None:
            return nullcontext(context.lifespan_context)
        # From this request, not the SDK's context variable: a session outlives its first token.
        user = context.request.scope.get("user")
        identity = user.access_token if isinstance(user, AuthenticatedUser) else None
        return bind_request(context.lifespan_context, self._bind, context.request, identity)


def sender_of(request: Request | None) -> bytes | None:
    """Hash every part of a request by which the app may know its user."""
    if request is None:
        return None
    # The app may pass the user on unseen, as in a context variable.
    headers = [
        each for each in request.headers.items() if not _PER_REQUEST_HEADER.fullmatch(each[0])
    ]
    return hashlib.sha256(repr((str(request.url), sorted(headers))).encode()).digest()


def client_of(request: Request | None) -> str | bytes | None:
    """Identify the client, whose calls take turns. Those that cannot be told apart count as one."""
    session = None if request is None else request.headers.get("mcp-session-id")
    return session or credentials_of(request)


def credentials_of(request: Request | None) -> bytes | None:
    """Hash a request's credentials. A verifier need not name the user, so only they are sure."""
    header = None if request is None else request.headers.get("authorization")
    return None if header is None else hashlib.sha256(header.encode()).digest()
