"""Reads and writes JSON-RPC lines, with no trust in their shape."""

from __future__ import annotations

import json

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator
    from typing import Any, BinaryIO

    Object = dict[str, Any]
    RequestId = str | float

# The code that the MCP SDKs give to a request whose connection has closed.
CONNECTION_CLOSED = -32000
INVALID_REQUEST = -32600
METHOD_NOT_FOUND = -32601
INTERNAL_ERROR = -32603

# In bytes. It is well above the largest arguments that a tool takes.
MAX_LINE = 64 * 1024 * 1024
_EDGE = 1024


def client_lines(stream: BinaryIO, refuse: Callable[[bytes], None]) -> Iterator[bytes]:
    """Yield a client's lines. One that is too long is skipped, and `refuse` gets its answer."""
    while line := stream.readline(MAX_LINE):
        if len(line) < MAX_LINE or line.endswith(b"\n"):
            yield line
            continue
        head, tail = line[:_EDGE], line[-_EDGE:]
        while not tail.endswith(b"\n") and (line := stream.readline(MAX_LINE)):
            tail = tail[-_EDGE:] + line[-_EDGE:]
        # The SDKs write the id either before the parameters or last.
        before = head.partition(b'"params"')[0].rstrip(b", ") + b"}"
        last = b'{"id"' + tail.rpartition(b'"id"')[2]
        ids = (each["id"] for each in decode(before) + decode(last) if id_at(each) is not None)
        error = {"code": INVALID_REQUEST, "message": f"the message is over {MAX_LINE >> 20} MiB"}
        refuse(encode(id=next(ids, None), error=error))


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


def id_at(value: Object, key: str = "id") -> RequestId | None:
    """Return the request id under a key, or None if there is no valid one."""
    found = value.get(key)
    return found if type(found) in (str, int, float) else None


def method_of(message: Object) -> str | None:
    """Return the method of a request or notification, or None for a response."""
    method = message.get("method")
    return method if isinstance(method, str) else None
