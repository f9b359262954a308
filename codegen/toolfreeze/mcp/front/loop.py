"""Joins a relay to this process's stdio and to the server, and decides when each starts and stops.

Threads and signal handlers only queue events. All state changes on the main thread.
"""

from __future__ import annotations

import signal
import sys
import time
from queue import Empty, SimpleQueue

from .jsonrpc import client_lines
from .pipes import PipeWriter, in_background
from .relay import Relay

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from .process import ServerProcess
    from .questions import Answers

# All in seconds. The server starts once the client has been quiet for the first, so that it does
# not compete with the early answers for the CPU.
_START_DELAY = 0.03
# For a server to end after its stdin is closed, and again after SIGTERM.
_GRACE = 5.0
# For a server to come up and take the requests that a client left before it closed stdin.
_START_TIMEOUT = 60.0
# After the server's death, for the client's first request, or for any that is on its way.
_FIRST_REQUEST_WAIT, _LATE_REQUEST_WAIT = 2.0, 0.1
# A signal that comes just before a wait, or to another thread, is not handled until the wait ends.
_SIGNAL_POLL = 0.25

# The number of lines that may wait for the client before the server is made to wait too.
_MAX_BACKLOG = 64


def run_front(
    command: list[str], answers: Answers, *, lazy: bool = False, warn: Callable[[str], None]
) -> int:
    """Serve MCP on stdio with `command` behind, and return its exit status.

    With `lazy`, the command starts at the first request that `answers` cannot answer for sure.
    Call this from the main thread, since it handles signals.
    """
    return _Front(command, answers, warn).run(lazy)


class _Front:
    def __init__(self, command: list[str], answers: Answers, warn: Callable[[str], None]) -> None:
        self._command = command
        self._answers = answers
        self._events: SimpleQueue[Callable[[], None]] = SimpleQueue()
        self._timers: dict[Callable[[], None], float] = {}
        self._to_client, self._to_server = PipeWriter(), PipeWriter()
        self._relay = Relay(answers, self._to_client.write, self._to_server.write, warn)
        self._warn = warn
        self._server: ServerProcess | None = None
        self._status: int | None = None
        self._client_is_done = self._stdin_is_closed = self._is_finished = False
        self._was_refused = self._was_signalled = False

    def run(self, lazy: bool) -> int:
        for name in ("SIGTERM", "SIGINT", "SIGHUP"):
            if hasattr(signal, name):
                signal.signal(getattr(signal, name), self._queue_signal)
        output = self._to_client.start(1, lambda: self._events.put(self._on_client_end))
        in_background(self._read_client)
        if not lazy:
            self._after(_START_DELAY, self._start_server)
        while not self._is_finished:
            self._next_event()()
            self._advance()
        self._to_client.close()
        while output.is_alive():
            output.join(1)
            if self._was_signalled:
                break
        return self._status or int(self._was_refused)

    def _after(self, seconds: float, action: Callable[[], None]) -> None:
        self._timers[action] = time.monotonic() + seconds

    def _next_event(self) -> Callable[[], None]:
        while True:
            action = min(self._timers, key=self._timers.__getitem__, default=None)
            remaining = self._timers[action] - time.monotonic() if action else _SIGNAL_POLL
            if action and remaining <= 0:
                del self._timers[action]
                return action
            try:
                return self._events.get(timeout=min(remaining, _SIGNAL_POLL))
            except Empty:
                continue

    def _advance(self) -> None:
        """Start the server, close its stdin or finish, if the last event calls for that."""
        relay = self._relay
        if self._status is not None:
            if self._client_is_done or self._was_signalled:
                self._finish()
        elif relay.failure is not None:
            if not self._was_refused:
                self._was_refused = True
                self._warn(relay.failure)
                self._close_server_stdin()
        elif self._server is None and relay.needs_server:
            self._start_server()
        elif self._client_is_done and self._server is None:
            # A server that is not lazy still starts, to check the recording and give its status.
            if self._start_server not in self._timers:
                self._finish()
        elif self._client_is_done and not relay.is_checking:
            self._close_server_stdin()

    def _read_client(self) -> None:
        # Not sys.stdin: the interpreter cannot shut down while a thread holds that one's lock.
        try:
            with open(0, "rb", closefd=False) as stream:
                for line in client_lines(stream, self._refuse):
                    self._queue_line(self._on_client_line, line)
        finally:
            self._events.put(self._on_client_end)

    def _refuse(self, answer: bytes) -> None:
        self._queue_line(self._to_client.write, answer)

    def _queue_line(self, handler: Callable[[bytes], None], line: bytes) -> None:
        self._events.put(lambda: handler(line))

    def _queue_signal(self, number: int, frame: object) -> None:
        self._was_signalled = True
        self._events.put(lambda: self._on_signal(number))

    def _on_client_line(self, line: bytes) -> None:
        self._relay.from_client(line if line.endswith(b"\n") else line + b"\n")
        if self._server is None and (
            self._answers.has_guessed or self._start_server in self._timers
        ):
            self._after(_START_DELAY, self._start_server)
        if self._status is not None and self._relay.has_had_request:
            limit = time.monotonic() + _LATE_REQUEST_WAIT
            self._timers[self._finish] = min(limit, self._timers.get(self._finish, limit))

    def _on_client_end(self) -> None:
        if not self._client_is_done:
            self._client_is_done = True
            self._after(self._patience(), self._stop_server)

    def _on_signal(self, number: int) -> None:
        if self._server is None:
            self._status = 128 + number
        elif self._status is None:
            self._server.stop(number)

    def _on_server_line(self, line: bytes) -> None:
        if line:
            self._relay.from_server(line)
        else:
            # A server that has closed its stdout can answer nothing more.
            self._close_server_stdin()

    def _on_server_exit(self, status: int, cause: str) -> None:
        self._status = status
        self._relay.fail(cause)
        had_request = self._relay.has_had_request
        self._after(_LATE_REQUEST_WAIT if had_request else _FIRST_REQUEST_WAIT, self._finish)

    def _start_server(self) -> None:
        if self._server is not None or self._status is not None:
            return
        # Imported here, so that neither the early answers nor an unused server pay for subprocess.
        from .process import ServerProcess

        try:
            self._server = ServerProcess(
                self._command,
                _GRACE,
                self._to_server,
                lambda line: self._queue_line(self._on_server_line, line),
                lambda status, cause: self._events.put(lambda: self._on_server_exit(status, cause)),
                lambda: self._to_client.backlog + self._events.qsize() > _MAX_BACKLOG,
            )
        except OSError as problem:
            self._on_server_exit(126, f"cannot start {sys.executable!r}: {problem}")

    def _patience(self) -> float:
        is_awaited = self._relay.needs_server and not self._relay.server_is_up
        return _START_TIMEOUT if is_awaited and self._client_is_done else _GRACE

    def _close_server_stdin(self) -> None:
        if not self._stdin_is_closed:
            self._stdin_is_closed = True
            self._to_server.close()
            self._after(self._patience(), self._stop_server)

    def _stop_server(self) -> None:
        if self._server is not None and self._status is None:
            self._server.stop()

    def _finish(self) -> None:
        self._is_finished = True
