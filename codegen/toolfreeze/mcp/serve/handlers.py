"""A Toolset as the SDK's server, for clients of either protocol era and any transport."""

import asyncio
import inspect
import logging
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from contextlib import (
    AbstractAsyncContextManager,
    AbstractContextManager,
    AsyncExitStack,
    asynccontextmanager,
)
from functools import partial
from typing import Any, TypeAlias, TypeVar, get_args

import mcp_types as types
from mcp import MCPError, UrlElicitationRequiredError
from mcp.server import Server, ServerRequestContext
from mcp.server.auth.middleware.bearer_auth import AuthenticatedUser
from mcp.server.auth.provider import AccessToken
from mcp_types.version import MODERN_PROTOCOL_VERSIONS
from starlette.requests import Request

from ...runtime import bindings
from ...runtime.providers.mcp import output_schema
from ...runtime.toolset import Toolset, adopt, is_toolset, registry_of
from . import ServerInfo
from .calls import answer, call_result, client_of, credentials_of, reporter, sender_of

_T = TypeVar("_T")
_Manager: TypeAlias = AbstractContextManager[_T] | AbstractAsyncContextManager[_T]
_Supplied: TypeAlias = _T | Awaitable[_T] | _Manager[_T]
ToolsetSource: TypeAlias = _Supplied[Toolset] | Callable[[], _Supplied[Toolset]]
Bind: TypeAlias = Callable[[Request, AccessToken | None], _Supplied[Mapping[str, object] | Toolset]]
Context: TypeAlias = ServerRequestContext[Toolset]
CallAnswer: TypeAlias = types.CallToolResult | types.InputRequiredResult | types.ErrorData

_log = logging.getLogger("toolfreeze.mcp")
_MAX_SHOWN = 200
_MAX_REASONS = 10
# Seconds that a cancelled request is given to end, before the lifespan closes in spite of it.
_DRAIN_TIMEOUT = 3
# From the least severe to the most.
_LEVELS: tuple[str, ...] = get_args(types.LoggingLevel)
# As many as the SDK keeps open. It does not say when one ends, so the oldest is forgotten.
_MAX_SESSIONS = 10_000


class NotAToolsetError(TypeError):
    """What the app gave the server to serve is not a Toolset, and does not yield one."""


class ToolServer(Server[Toolset]):
    """The server for a `ToolsetSource`, which is open while it runs. Only a call imports a tool."""

    def __init__(self, source: object, info: ServerInfo, bind: Bind | None = None) -> None:
        super().__init__(
            info.name,
            version=info.version,
            instructions=info.instructions,
            lifespan=lambda server: self.opened(source),
            on_list_tools=lambda context, params: self._run(context, _list),
            # Without this, the SDK lists every tool to check the headers of each HTTP call.
            get_tool_input_schema=self._input_schema,
        )
        self.add_request_handler("tools/call", types.CallToolRequestParams, self._on_call)
        self.add_request_handler("logging/setLevel", types.SetLevelRequestParams, self._set_level)
        self._bind = bind
        self._tasks: set[asyncio.Task[object]] = set()
        # By session, the least severe level that its client wants to be sent.
        self._levels: dict[str, str] = {}

    @asynccontextmanager
    async def opened(self, source: object) -> AsyncIterator[Toolset]:
        """The server's lifespan, which outlasts the requests that use its objects."""
        async with open_toolset(source) as self._toolset:
            if self._bind is None:
                _warn_of_unlisted(self._toolset)
            try:
                yield self._toolset
            finally:
                if self._tasks:
                    await asyncio.wait(self._tasks, timeout=_DRAIN_TIMEOUT)

    def _input_schema(self, name: str) -> dict[str, Any] | None:
        return self._toolset.record(name)["input_schema"] if name in self._toolset else None

    async def _run(self, context: Context, work: Callable[[Toolset], Awaitable[_T]]) -> _T:
        """Call `work` with the request's Toolset, and return once its bindings are closed.

        The SDK cancels a request by failing each `await` in it, those of clean-up code included. So
        it runs in a task of its own, which is cancelled once, and never during the exit of `bind`.
        """
        is_closing = False

        async def run_bound() -> _T:
            nonlocal is_closing
            try:
                async with AsyncExitStack() as stack:
                    toolset = context.lifespan_context
                    if self._bind and context.request is not None:
                        toolset = await _bind_request(toolset, self._bind, context.request, stack)
                    try:
                        return await work(toolset)
                    finally:
                        is_closing = True
            except MCPError:
                raise
            except Exception:
                _log.exception("a request failed")
            # The SDK would send an exception's message to a client of the handshake era.
            raise MCPError(types.INTERNAL_ERROR, "Internal server error")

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

    async def _on_call(self, context: Context, params: types.CallToolRequestParams) -> CallAnswer:
        return await self._run(context, partial(self._call, context, params))

    async def _call(
        self, context: Context, params: types.CallToolRequestParams, toolset: Toolset
    ) -> CallAnswer:
        name = params.name
        part = registry_of(toolset).owner(name) if name in toolset else None
        # A tool that this user is not offered must look like one that does not exist.
        if part is None or bindings.missing(part, name):
            message = f"there is no tool named {name[:_MAX_SHOWN]!r}"
            return types.ErrorData(code=types.INVALID_PARAMS, message=message)
        outcome = await answer(
            toolset,
            context,
            params,
            on_progress=reporter(context.session.report_progress, partial(self._send_log, context)),
            group=(self, client_of(context.request)),
            # This keeps one user's cached results apart from another's.
            cache_scope=(credentials_of if self._bind is None else sender_of)(context.request),
            passthrough=(UrlElicitationRequiredError,),
        )
        if isinstance(outcome, types.InputRequiredResult):
            return outcome
        return call_result(outcome, output_schema(toolset.record(name)), is_checked=True)

    async def _set_level(self, context: Context, params: types.SetLevelRequestParams) -> Any:
        # Over HTTP with no session there is nowhere to keep it.
        if session := _session_id(context):
            self._levels[session] = params.level
            if len(self._levels) > _MAX_SESSIONS:
                del self._levels[next(iter(self._levels))]
        return types.EmptyResult()

    async def _send_log(self, context: Context, message: str, level: Any, tool: str) -> None:
        least: object = self._levels.get(_session_id(context), _LEVELS[0])
        # A stateless client must ask each time.
        if context.protocol_version in MODERN_PROTOCOL_VERSIONS:
            least = (context.meta or {}).get(types.LOG_LEVEL_META_KEY)
        if least in _LEVELS and level in _LEVELS[_LEVELS.index(least) :]:
            params = types.LoggingMessageNotificationParams(level=level, logger=tool, data=message)
            notification = types.LoggingMessageNotification(params=params)
            await context.session.send_notification(notification, context.request_id)


@asynccontextmanager
async def open_toolset(source: object) -> AsyncIterator[Toolset]:
    """Yield the Toolset of a `ToolsetSource`, and close its context manager afterwards."""
    # What `@contextmanager` returns is callable too, as a decorator.
    is_manager = isinstance(source, AbstractContextManager | AbstractAsyncContextManager)
    async with AsyncExitStack() as stack:
        toolset = await _enter(source() if callable(source) and not is_manager else source, stack)
        if not is_toolset(toolset):
            raise NotAToolsetError(
                f"expected a Toolset or a context manager that yields one, not {_kind(toolset)}"
            )
        yield adopt(toolset)


async def _bind_request(
    toolset: Toolset, bind: Bind, request: Request, stack: AsyncExitStack
) -> Toolset:
    """Return the Toolset that `bind` gives one request. Its clean-up goes on `stack`."""
    request.state.tools = toolset
    # From this request, not the SDK's context variable: a session outlives its first token.
    user = request.scope.get("user")
    identity = user.access_token if isinstance(user, AuthenticatedUser) else None
    bound = await _enter(bind(request, identity), stack)
    if is_toolset(bound):
        return adopt(bound)
    if isinstance(bound, Mapping):
        return toolset.bind(**bound)
    # None is refused too: a forgotten `return` must not offer every tool.
    raise TypeError(f"`bind` must give values by parameter name or a Toolset, not {_kind(bound)}")


async def _enter(supplied: object, stack: AsyncExitStack) -> object:
    """Await `supplied` if it is awaitable, then enter it if it is a context manager."""
    if inspect.isawaitable(supplied):
        supplied = await supplied
    if isinstance(supplied, AbstractAsyncContextManager):
        return await stack.enter_async_context(supplied)
    if isinstance(supplied, AbstractContextManager):
        return stack.enter_context(supplied)
    return supplied


def _kind(value: object) -> str:
    if inspect.isgenerator(value) or inspect.isasyncgen(value):
        return "a generator: add `@contextmanager` or `@asynccontextmanager` to its function"
    return type(value).__name__


def _session_id(context: Context) -> str:
    if context.request is None:
        return "stdio"
    # With no sessions, the server cannot send requests, and the header is only the client's claim.
    has_session = context.session.can_send_request
    return context.request.headers.get("mcp-session-id", "") if has_session else ""


async def _list(toolset: Toolset) -> types.ListToolsResult:
    offered = [tool.definition for tool in toolset.describe("mcp") if tool.missing is None]
    return types.ListToolsResult.model_validate({"tools": offered})


def _warn_of_unlisted(toolset: Toolset) -> None:
    tools = toolset.describe("mcp")
    if reasons := [reason for tool in tools if (reason := tool.missing)]:
        shown = reasons if len(reasons) <= _MAX_REASONS else [*reasons[:_MAX_REASONS], "..."]
        _log.warning(
            "%d of %d tools cannot be called, and so are not listed:\n  %s\n"
            "Serve a Toolset that has what they need, as with `--toolset`. If they belong to an "
            "existing MCP server, run that behind `toolfreeze front -- COMMAND` instead.",
            len(reasons),
            len(tools),
            "\n  ".join(shown),
        )
