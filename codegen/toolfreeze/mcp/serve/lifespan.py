"""Open what an app gives the server: its Toolset at start-up, and bindings for each request."""

from __future__ import annotations

import inspect
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from contextlib import (
    AbstractAsyncContextManager,
    AbstractContextManager,
    AsyncExitStack,
    asynccontextmanager,
)
from typing import TYPE_CHECKING, TypeAlias, TypeGuard, TypeVar

from ...runtime.toolset import Toolset, adopt

if TYPE_CHECKING:
    from mcp.server.auth.provider import AccessToken
    from starlette.requests import Request

_T = TypeVar("_T")
_Supplied: TypeAlias = (
    _T | Awaitable[_T] | AbstractContextManager[_T] | AbstractAsyncContextManager[_T]
)
ToolsetSource: TypeAlias = _Supplied[Toolset] | Callable[[], _Supplied[Toolset]]
Bind: TypeAlias = Callable[
    ["Request", "AccessToken | None"], _Supplied[Mapping[str, object] | Toolset]
]


class NotAToolsetError(TypeError):
    """What the app gave the server to serve is not a Toolset, and does not yield one."""


def is_toolset(value: object) -> TypeGuard[Toolset]:
    """Whether `value` is a Toolset. A standalone package has a class of its own."""
    return hasattr(value, "run_calls") and not isinstance(value, type)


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


@asynccontextmanager
async def bind_request(
    toolset: Toolset, bind: Bind, request: Request, identity: AccessToken | None
) -> AsyncIterator[Toolset]:
    """Yield the Toolset that `bind` gives one request, and run its clean-up afterwards."""
    request.state.tools = toolset
    async with AsyncExitStack() as stack:
        bound = await _enter(bind(request, identity), stack)
        if is_toolset(bound):
            yield adopt(bound)
        elif isinstance(bound, Mapping):
            yield toolset.bind(**bound)
        else:
            # None is refused too: a forgotten `return` must not offer every tool.
            raise TypeError(
                f"`bind` must give values by parameter name or a Toolset, not {_kind(bound)}"
            )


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
