"""One session with a server, from its opening to its end."""

from __future__ import annotations

import asyncio
import atexit
import logging
import os
from collections.abc import AsyncIterator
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
_live: dict[Session, Transport] = {}
# The fields that are kept of a malformed tool. Its `_meta` may say that it is not for a model.
_KEPT = {"name": str, "description": str, "_meta": dict}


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
                    problem = innermost(caught)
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


def innermost(problem: Exception) -> Exception:
    """Unwrap an exception from the groups in which the SDK's tasks wrap it."""
    while isinstance(problem, ExceptionGroup):
        problem = problem.exceptions[0]
    return problem


def _ours(transport: Transport | None) -> list[Session]:
    """List the sessions that this process has open: those of one transport, or all."""
    live = _live.copy().items()
    return [each for each, own in live if each.process == os.getpid() and transport in (own, None)]


async def end_all(transport: Transport | None) -> None:
    """End the sessions of one transport, or all, and wait for their child processes."""
    if sessions := _ours(transport):
        for session in sessions:
            session.end()
        await asyncio.wait([session.task for session in sessions])


def abandon(transport: Transport) -> None:
    """`end_all` without waiting, so that even the loop's own thread may call it."""
    if _ours(transport):
        asyncio.run_coroutine_threadsafe(end_all(transport), background.loop())


@atexit.register
def _end_at_exit() -> None:
    if _ours(None):
        background.run(end_all(None))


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
