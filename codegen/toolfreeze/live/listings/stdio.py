"""Starts an MCP server and asks it for its tools over stdio. It needs no SDK."""

import contextlib
import json
import os
import queue
import signal
import subprocess
import sys
import threading
import time
from typing import IO, Any

from ...model.version import VERSION
from .listed_tool import ListedTool, ListingError, from_mcp

_CLIENT = {"name": "toolfreeze", "version": VERSION}
_GREETING = {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": _CLIENT}
# A server of the 2026-07-28 protocol has no handshake, and takes this with each request.
_ENVELOPE = {
    "io.modelcontextprotocol/protocolVersion": "2026-07-28",
    "io.modelcontextprotocol/clientCapabilities": {},
    "io.modelcontextprotocol/clientInfo": _CLIENT,
}
_GRACE_SECONDS = 2


def tools_of_command(command: list[str], timeout: float) -> list[ListedTool]:
    """List the tools of the server that a command starts, then end it. Raises ListingError."""
    try:
        process = subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, start_new_session=True
        )
    except OSError as problem:
        raise ListingError(f"{command[0]} cannot be started: {problem.strerror}") from None
    assert process.stdin and process.stdout
    try:
        return _StdioPeer(process.stdin, process.stdout, timeout).tools()
    except (KeyError, TypeError, AttributeError) as problem:
        raise ListingError(f"the server's listing is malformed: {problem!r}") from None
    finally:
        with contextlib.suppress(OSError, subprocess.TimeoutExpired):
            process.stdin.close()
            process.wait(_GRACE_SECONDS)
        if sys.platform != "win32":
            # A launcher such as uvx leaves the real server in its process group.
            with contextlib.suppress(OSError):
                os.killpg(process.pid, signal.SIGKILL)
        process.kill()
        process.wait()


class _StdioPeer:
    def __init__(self, outgoing: IO[bytes], incoming: IO[bytes], timeout: float) -> None:
        self._outgoing = outgoing
        self._timeout = timeout
        self._deadline = time.monotonic() + timeout
        self._lines: queue.SimpleQueue[bytes] = queue.SimpleQueue()
        self._requests = 0
        threading.Thread(target=self._read, args=(incoming,), daemon=True).start()

    def tools(self) -> list[ListedTool]:
        params: dict[str, Any] = {}
        if "result" in self._ask("initialize", _GREETING):
            self._send(method="notifications/initialized")
        else:
            params["_meta"] = _ENVELOPE
        tools: list[ListedTool] = []
        while "result" in (answer := self._ask("tools/list", params)):
            tools += map(from_mcp, answer["result"]["tools"])
            if not (cursor := answer["result"].get("nextCursor")):
                return tools
            params["cursor"] = cursor
        raise ListingError(f"the server refused to list its tools: {answer['error']['message']}")

    def _read(self, incoming: IO[bytes]) -> None:
        with incoming:
            for line in incoming:
                self._lines.put(line)
        self._lines.put(b"")

    def _send(self, **message: Any) -> None:
        # If the server has ended, the end of its output says so.
        with contextlib.suppress(OSError):
            self._outgoing.write(json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n")
            self._outgoing.flush()

    def _ask(self, method: str, params: dict[str, Any]) -> dict[str, Any]:
        self._requests += 1
        self._send(id=self._requests, method=method, params=params)
        while line := self._next_line(method):
            try:
                message = json.loads(line)
            except ValueError:
                continue
            match message:
                case {"id": number, "method": "ping"}:
                    self._send(id=number, result={})
                case {"id": number, "method": _}:
                    self._send(id=number, error={"code": -32601, "message": "Method not found"})
                case {"id": self._requests}:
                    return dict(message)
        raise ListingError(f"the server ended before it answered {method}")

    def _next_line(self, method: str) -> bytes:
        with contextlib.suppress(queue.Empty):
            if (left := self._deadline - time.monotonic()) > 0:
                return self._lines.get(timeout=left)
        raise ListingError(f"the server did not answer {method} within {self._timeout:g} seconds")
