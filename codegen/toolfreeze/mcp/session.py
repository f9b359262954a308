"""One session with a server, from its opening to its end."""

from __future__ import annotations

import asyncio
import atexit
import logging
import os
from collections.abc import AsyncIterator, Iterable
from contextlib import asynccontextmanager
from typing import Any

import anyio
import mcp
from mcp.server import MCPMessage, SendNext
from mcp_types.methods import validate_server_result
from pydantic import ValidationError

from . import background
from .schemas import input_schema
from .transports import Transport, statuses

_log = logging.getLogger("toolfreeze.mcp")
_live: set[Session] = set()


class Session:
    """A session, which starts to open on the running loop as soon as it is made.

    A task of its own holds the SDK's client, which must be entered and left by the same task.
    """

    def __init__(self, transport: Transport, timeout: float) -> None:
        self.process = os.getpid()
        # Whether new requests may use it.
        self.current = True
        self._transport = transport
        self._client: mcp.Client | None = None
        self._problem: Exception = TimeoutError()
        self._statuses: list[int] = []
        self._settled = asyncio.Event()
        self._users = 0
        self._scope = anyio.CancelScope()
        self._timer = asyncio.get_running_loop().call_later(timeout, self._fail, TimeoutError())
        self.task = asyncio.create_task(self._hold())
        _live.add(self)

    @asynccontextmanager
    async def use(self) -> AsyncIterator[mcp.Client]:
        """The open client. Raises whatever kept it from opening."""
        self._users += 1
        try:
            await self._settled.wait()
            if self._client is None:
                statuses.get().extend(self._statuses)
                raise self._problem
            yield self._client
        finally:
            self._users -= 1
            if not self.current:
                self.retire()

    @property
    def opened(self) -> bool:
        """Whether the session was ever ready to take a request."""
        return self._client is not None

    def retire(self) -> None:
        """Take no new request, and end once those under way are answered."""
        self.current = False
        if not self._users:
            self.end()

    def end(self) -> None:
        """End now: requests under way fail, and a child process is stopped."""
        self._fail(mcp.ConnectionClosedError(mcp.types.CONNECTION_CLOSED, "Connection closed"))

    def _fail(self, problem: Exception) -> None:
        self.current = False
        if not self._settled.is_set():
            self._problem = problem
            self._settle()
        # The SDK shields its own clean-up from this, and bounds every wait in it.
        self._scope.cancel()

    def _settle(self) -> None:
        self._timer.cancel()
        self._settled.set()

    async def _hold(self) -> None:
        statuses.set(self._statuses)
        try:
            with self._scope:
                for mode in self._transport.modes:
                    try:
                        await self._stay_open(mode)
                    except Exception as caught:
                        problem = innermost(caught)
                    # The subclasses mean a timeout or a lost connection, not a protocol mismatch.
                    if self.opened or type(problem) is not mcp.MCPError:
                        break
                self._fail(problem)
        finally:
            _live.discard(self)

    async def _stay_open(self, mode: str) -> None:
        async with mcp.Client(
            self._streams(),
            mode=mode,
            client_info=mcp.Implementation(name="toolfreeze", version=""),
            middleware=[_repair_listing],
            # The call has already run, so keep its result even if it does not fit its schema.
            validate_tool_results=False,
            cache=None,
        ) as client:
            if not self._settled.is_set():
                self._client = client
                self._settle()
            await anyio.sleep_forever()

    @asynccontextmanager
    async def _streams(self) -> AsyncIterator[tuple[Any, Any]]:
        """The transport's streams, watched so that no call is sent to a server known to be gone."""

        async def relay() -> None:
            with sink:
                try:
                    async for message in incoming:
                        await sink.send(message)
                except (anyio.BrokenResourceError, anyio.ClosedResourceError):
                    pass
                if self.opened:
                    self.retire()

        async with self._transport.open(self.end) as (incoming, outgoing):
            sink, source = anyio.create_memory_object_stream[Any]()
            with sink, source:
                async with anyio.create_task_group() as tasks:
                    tasks.start_soon(relay)
                    yield source, outgoing
                    tasks.cancel_scope.cancel()


def innermost(problem: Exception) -> Exception:
    """Unwrap an exception from the groups in which the SDK's tasks wrap it."""
    while isinstance(problem, ExceptionGroup):
        problem = problem.exceptions[0]
    return problem


async def end_all(sessions: Iterable[Session]) -> None:
    """End the sessions that this process opened, and wait for their child processes."""
    ours = [session for session in sessions if session.process == os.getpid()]
    for session in ours:
        session.end()
    if ours:
        await asyncio.wait([session.task for session in ours])


@atexit.register
def _end_at_exit() -> None:
    if any(session.process == os.getpid() for session in _live.copy()):
        background.run(end_all(_live))


async def _repair_listing(message: MCPMessage[mcp.ClientSession], send: SendNext) -> dict[str, Any]:
    """Keep one malformed tool from making the SDK reject the whole page of tools."""
    page = await send(message)
    if message.method != "tools/list" or not isinstance(page.get("tools"), list):
        return page

    def accepted(tools: list[Any]) -> bool:
        version = message.context.protocol_version or ""
        try:
            validate_server_result("tools/list", version, {**page, "tools": tools})
        except ValidationError:
            return False
        return True

    if accepted(page["tools"]) or not accepted([]):
        return page
    tools = []
    for tool in page["tools"]:
        if accepted([tool]):
            tools.append(tool)
        elif isinstance(tool, dict) and isinstance(tool.get("name"), str):
            kept = {key: tool[key] for key in ("name", "description") if type(tool.get(key)) is str}
            if isinstance(tool.get("_meta"), dict):
                # It may say that the tool is not for a model.
                kept["_meta"] = tool["_meta"]
            tools.append({**kept, "inputSchema": input_schema(tool.get("inputSchema"))})
        else:
            _log.warning("an MCP server listed a tool with no name, which is left out")
    return {**page, "tools": tools}
