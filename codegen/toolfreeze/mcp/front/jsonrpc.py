"""Reads and writes JSON-RPC lines, with no trust in their shape."""

from __future__ import annotations

import json
import re

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator
    from typing import IO, Any

    Object = dict[str, Any]
    # None stands for an id that is missing or invalid.
    RequestId = str | float | None

# The code that the MCP SDKs give to a request whose connection has closed.
CONNECTION_CLOSED = -32000
INVALID_REQUEST = -32600
METHOD_NOT_FOUND = -32601
INTERNAL_ERROR = -32603

# In bytes. It is well above the largest arguments that a tool takes.
MAX_LINE = 64 * 1024 * 1024
TOO_LONG = f"the message is over {MAX_LINE >> 20} MiB"
_EDGE = 1024
# How many times MAX_LINE is skipped of one line, before it is taken to have no end.
_MAX_SKIPPED = 8


def read_lines(stream: IO[bytes], reply: Callable[[bytes], None]) -> Iterator[bytes]:
    """Yield a peer's lines, and skip each that is too long as it comes.

    If that was a response, an error is yielded in its place. Otherwise `reply` is given the error.
    """
    while line := stream.readline(MAX_LINE):
        if len(line) < MAX_LINE or line.endswith(b"\n"):
            yield line
            continue
        head, *payload = re.split(rb'[, ]*"(params|result|error)"', line[:_EDGE], maxsplit=1)
        tail = line[-_EDGE:]
        for _ in range(_MAX_SKIPPED):
            if not tail.endswith(b"\n"):
                tail = tail[-_EDGE:] + stream.readline(MAX_LINE)[-_EDGE:]
        # The SDKs write the id either before the payload or last.
        edges = decode(head + b"}") + decode(b'{"id"' + tail.rpartition(b'"id"')[2])
        request_id = next((each["id"] for each in edges if id_at(each) is not None), None)
        refusal = encode(id=request_id, error={"code": INVALID_REQUEST, "message": TOO_LONG})
        if payload and payload[0] != b"params":
            yield refusal
        else:
            reply(refusal)
        if not tail.endswith(b"\n"):
            return


def decode(line: bytes) -> list[Object]:
    """Return the messages on a line: one, several for a batch, or none if it is not JSON."""
    try:
        value = json.loads(line.decode("utf-8-sig", "replace"), strict=False)
    except (ValueError, RecursionError):
        return []
    values = value if isinstance(value, list) else [value]
    return [each for each in values if isinstance(each, dict)]


def encode(**fields: object) -> bytes:
    """Build the line for one message."""
    message = {"jsonrpc": "2.0", **fields}
    # Parsed JSON has no cycles, and looking for them is a third of the cost of a long listing.
    return json.dumps(message, separators=(",", ":"), check_circular=False).encode() + b"\n"


def member(value: Object, *path: str) -> Object:
    """Return the object at a path of keys, or an empty one if anything else is there."""
    for key in path:
        found = value.get(key)
        value = found if isinstance(found, dict) else {}
    return value


def id_at(value: Object, key: str = "id") -> RequestId:
    found = value.get(key)
    return found if type(found) in (str, int, float) else None


def method_of(message: Object) -> str | None:
    """Return the method of a request or notification, or None for a response."""
    method = message.get("method")
    return method if isinstance(method, str) else None
