"""A model API on loopback that plays given turns, and keeps the requests that it was sent."""

import contextlib
import json
import struct
import threading
import zlib
from http.server import BaseHTTPRequestHandler, HTTPServer

from providers import turns


def _server_event(event):
    name = f"event: {event['type']}\n" if "type" in event else ""
    return f"{name}data: {json.dumps(event)}\n\n".encode()


def _aws_event(event):
    [(kind, body)] = event.items()
    headers = b"".join(
        struct.pack(f"!B{len(name)}sBH{len(value)}s", len(name), name, 7, len(value), value)
        for name, value in ((b":message-type", b"event"), (b":event-type", kind.encode()))
    )
    payload = json.dumps(body).encode()
    message = struct.pack("!II", 16 + len(headers) + len(payload), len(headers))
    message += struct.pack("!I", zlib.crc32(message)) + headers + payload
    return message + struct.pack("!I", zlib.crc32(message))


_FRAMING = {
    "bedrock": ("application/vnd.amazon.eventstream", _aws_event),
    "ollama": ("application/x-ndjson", lambda chunk: json.dumps(chunk).encode() + b"\n"),
}


@contextlib.contextmanager
def model(provider, script, *, stream, events=None):
    """Gives (URL, requests). `script` has the calls of each turn; a stream ends after `events`."""
    requests = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            calls = script[len(requests)]
            requests.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            if stream:
                kind, frame = _FRAMING.get(provider, ("text/event-stream", _server_event))
                body = b"".join(map(frame, turns.STREAM[provider](calls)[:events]))
            else:
                kind, body = "application/json", json.dumps(turns.WHOLE[provider](calls)).encode()
            self.send_response(200)
            self.send_header("Content-Type", kind)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *words):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        thread = threading.Thread(target=server.serve_forever, args=[0.01])
        thread.start()
        try:
            yield f"http://127.0.0.1:{server.server_port}", requests
        finally:
            server.shutdown()
            thread.join()
