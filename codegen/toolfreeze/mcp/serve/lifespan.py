"""Open what an app gives the server: its Toolset at start-up, and bindings for each request."""

from __future__ import annotations

import asyncio
import inspect
import signal
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from contextlib import (
    AbstractAsyncContextManager,
    AbstractContextManager,
    AsyncExitStack,
    asynccontextmanager,
)
from typing import TypeAlias, TypeVar

from mcp.server.auth.middleware.bearer_auth import AuthenticatedUser
from mcp.server.auth.provider import AccessToken
from starlette.requests import Request

from ...runtime.toolset import Toolset, adopt, is_toolset

_SIGNALS = [getattr(signal, n) for n in ("SIGTERM", "SIGINT", "SIGHUP") if hasattr(signal, n)]
# Seconds that a lifespan which is still opening is given after a signal, before it is cancelled.
_OPENING_GRACE = 1.0

_T = TypeVar("_T")
_Supplied: TypeAlias = (
    _T | Awaitable[_T] | AbstractContextManager[_T] | AbstractAsyncContextManager[_T]
)
ToolsetSource: TypeAlias = _Supplied[Toolset] | Callable[[], _Supplied[Toolset]]
Bind: TypeAlias = Callable[[Request, AccessToken | None], _Supplied[Mapping[str, object] | Toolset]]


class NotAToolsetError(TypeError):
    """What the app gave the server to serve is not a Toolset, and does not yield one."""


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


async def bind_request(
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


def serve_until_signal(
    source: object, serve: Callable[[Toolset, asyncio.Event], Awaitable[None]]
) -> int:
    """Open a `ToolsetSource`, await `serve(toolset, stop)`, and return the exit status.

    A signal sets `stop`. Nothing is raised at the lifespan's `yield`, so the code after it runs
    even without a `finally`. A second signal ends the process at once.
    """
    status = 0

    async def main() -> None:
        loop, stop = asyncio.get_running_loop(), asyncio.Event()
        task, is_open = asyncio.current_task(), False

        def on_signal(number: int, frame: object) -> None:
            nonlocal status
            status = 128 + number
            restore_defaults()
            loop.call_soon_threadsafe(stop.set)
            loop.call_soon_threadsafe(loop.call_later, _OPENING_GRACE, cancel_opening)

        def cancel_opening() -> None:
            if task and not is_open:
                task.cancel()

        def restore_defaults() -> None:
            for number in handled:
                signal.signal(number, signal.SIG_DFL)

        # One that is ignored, as SIGHUP is under nohup, stays so.
        handled = [each for each in _SIGNALS if signal.getsignal(each) != signal.SIG_IGN]
        for number in handled:
            signal.signal(number, on_signal)
        try:
            async with open_toolset(source) as toolset:
                is_open = True
                await serve(toolset, stop)
        except asyncio.CancelledError:
            if not status:
                raise
        finally:
            restore_defaults()

    asyncio.run(main())
    return status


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
