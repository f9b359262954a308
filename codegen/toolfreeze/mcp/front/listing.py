"""Starts an MCP server and asks what it offers over stdio. It needs no SDK."""

import time
from contextlib import closing, suppress
from queue import Empty, SimpleQueue
from typing import Any

from ...model.features import SECTIONS
from ...model.version import VERSION
from ..errors import ServerError
from .jsonrpc import METHOD_NOT_FOUND, decode, encode, member
from .process import ServerProcess
from .questions import LISTINGS, VERSION_META, next_cursor

_CLIENT = {"name": "toolfreeze", "version": VERSION}
_GREETING = {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": _CLIENT}
# A server of the 2026-07-28 protocol has no handshake, and takes this with each request.
_ENVELOPE = {
    VERSION_META: "2026-07-28",
    "io.modelcontextprotocol/clientCapabilities": {},
    "io.modelcontextprotocol/clientInfo": _CLIENT,
}
# Seconds for the server to end after its stdin is closed, and again after SIGTERM.
_GRACE = 2.0


def list_server(command: list[str], timeout: float) -> dict[str, Any]:
    """List the server that a command starts, then end it. Raises ServerError.

    The keys are those of its entry in tools.json. One that it fails to list is left out.
    """
    with closing(_Peer(command, timeout)) as server:
        params: dict[str, object] = {}
        if "result" in (greeting := server.ask("initialize", _GREETING)):
            server.stdin.put(encode(method="notifications/initialized"))
        else:
            params["_meta"] = _ENVELOPE
            greeting = server.ask("server/discover", params)
        about = member(greeting, "result")
        found: dict[str, Any] = {"tools": server.pages("tools/list", params)}
        for section in SECTIONS if about else ():
            with suppress(ServerError):
                method = f"{section.replace('_', 's/')}/list"
                is_offered = method.partition("/")[0] in member(about, "capabilities")
                found[section] = server.pages(method, params) if is_offered else []
        return found | ({"instructions": about.get("instructions")} if about else {})


class _Peer:
    def __init__(self, command: list[str], timeout: float) -> None:
        self.stdin: SimpleQueue[bytes | None] = SimpleQueue()
        self._timeout = timeout
        self._deadline = time.monotonic() + timeout
        self._requests = 0
        # Each line of output, and last the cause of the server's end.
        self._events: SimpleQueue[bytes | str] = SimpleQueue()
        put = self._events.put
        self._process = ServerProcess(command, _GRACE, self.stdin, put, lambda _, cause: put(cause))

    def ask(self, method: str, params: object) -> dict[str, Any]:
        self._requests += 1
        self.stdin.put(encode(id=self._requests, method=method, params=params))
        with suppress(Empty):
            while (left := self._deadline - time.monotonic()) > 0:
                if isinstance(event := self._events.get(timeout=left), str):
                    raise ServerError(f"the server ended before it answered {method}: {event}")
                match decode(event):
                    case [{"id": number, "method": "ping"}]:
                        self.stdin.put(encode(id=number, result={}))
                    case [{"id": number, "method": _}]:
                        error = {"code": METHOD_NOT_FOUND, "message": "Method not found"}
                        self.stdin.put(encode(id=number, error=error))
                    case [{"id": self._requests} as response]:
                        return response
        raise ServerError(f"the server did not answer {method} within {self._timeout:g} seconds")

    def pages(self, method: str, params: dict[str, object]) -> list[Any]:
        """Return the items of every page of a listing."""
        key, _ = LISTINGS[method]
        items, cursors = [], set()
        while True:
            page = self.ask(method, params)
            if key != "tools" and member(page, "error").get("code") == METHOD_NOT_FOUND:
                return []
            if not isinstance(listed := member(page, "result").get(key), list):
                reason = member(page, "error").get("message", "its answer is malformed")
                raise ServerError(f"the server did not list its {key}: {reason}")
            items += listed
            if not (cursor := next_cursor(page)) or cursor in cursors:
                return items
            cursors.add(cursor)
            params = {**params, "cursor": cursor}

    def close(self) -> None:
        self.stdin.put(None)
        self._process.join(_GRACE)
        self._process.stop()
        self._process.join()
