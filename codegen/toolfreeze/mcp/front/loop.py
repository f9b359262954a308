"""Joins a relay to this process's stdio and to the server, and decides when each starts and stops.

The threads that read the pipes feed the relay, under a lock. The main thread waits for each stage.
"""

from __future__ import annotations

import os
import signal
from contextlib import contextmanager
from queue import SimpleQueue
from threading import Condition
from time import monotonic

from .jsonrpc import read_lines
from .process import STOP_SIGNALS, ServerProcess, in_background, write_lines
from .relay import Relay

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator

    from .process import Outbox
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
# A signal does not end a wait, and one that goes to another thread is not even handled during it.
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
    return _Front(answers, warn).run(command, lazy)


class _Front:
    def __init__(self, answers: Answers, warn: Callable[[str], None]) -> None:
        self._answers = answers
        self._to_client: Outbox = SimpleQueue()
        self._to_server: Outbox = SimpleQueue()
        self._relay = Relay(answers, self._to_client.put, self._to_server.put, warn)
        self._lock = Condition()
        self._awaited: Callable[[], object] = bool
        self._server: ServerProcess | None = None
        self._signal = 0
        self._last_heard = monotonic()
        self._client_is_done = self._server_is_done = False
        self._status: int | None = None

    def run(self, command: list[str], lazy: bool) -> int:
        for number in STOP_SIGNALS:
            signal.signal(number, self._on_signal)
        # Not sys.stdin and sys.stdout: Python cannot shut down while a thread holds their locks.
        stdout = os.fdopen(1, "wb", closefd=False)
        output = in_background(write_lines, self._to_client, stdout, self._on_client_end)
        in_background(self._read_client)
        is_needed = self._wait_for_need(lazy)
        status = 128 + self._signal if self._signal else self._serve(command) if is_needed else 0
        self._to_client.put(None)
        output.join(1)
        while output.is_alive() and not self._signal:
            output.join(1)
        return status

    def _wait_for_need(self, lazy: bool) -> bool:
        """Wait until the server should start. Return False if it never need."""

        def is_urgent() -> object:
            return self._relay.needs_server or self._signal

        # A server that is not lazy always starts, to check the recording and give its status.
        def is_needed() -> object:
            return not lazy or is_urgent() or self._answers.has_guessed

        self._wait(lambda: is_needed() or self._client_is_done)
        while self._wait(is_needed, 0):
            left = self._last_heard + _START_DELAY - monotonic()
            if left <= 0 or self._wait(is_urgent, left):
                return True
        return False

    def _serve(self, command: list[str]) -> int:
        """Run the server until either side is done, and return the exit status."""
        relay = self._relay

        def is_over() -> object:
            return self._server_is_done or relay.failure

        def wait_patiently(is_met: Callable[[], object]) -> bool:
            is_awaited = self._wait(lambda: relay.needs_server and not relay.server_is_up, 0)
            is_left_work = is_awaited and self._client_is_done
            return self._wait(is_met, _START_TIMEOUT if is_left_work else _GRACE)

        self._server = server = ServerProcess(
            command,
            _GRACE,
            self._to_server,
            self._on_server_line,
            self._on_server_exit,
            lambda: self._to_client.qsize() > _MAX_BACKLOG,
        )
        if self._signal:
            server.stop(self._signal)
        self._wait(lambda: is_over() or self._client_is_done)
        is_checked = wait_patiently(lambda: is_over() or not relay.is_checking)
        self._to_server.put(None)
        if not (is_checked and wait_patiently(lambda: self._status is not None)):
            server.stop()
            self._wait(lambda: self._status is not None)
        self._wait(lambda: self._is_left() or relay.has_had_request, _FIRST_REQUEST_WAIT)
        self._wait(self._is_left, _LATE_REQUEST_WAIT)
        return self._status or int(relay.was_refused)

    def _is_left(self) -> object:
        return self._client_is_done or self._signal

    def _wait(self, is_met: Callable[[], object], seconds: float = float("inf")) -> bool:
        deadline = monotonic() + seconds
        with self._lock:
            self._awaited = is_met
            while not is_met() and (left := deadline - monotonic()) > 0:
                self._lock.wait(min(left, _SIGNAL_POLL))
            return bool(is_met())

    @contextmanager
    def _changing(self) -> Iterator[None]:
        """Hold the lock, and then wake the main thread if it has what it waits for."""
        with self._lock:
            yield
            if self._awaited():
                self._lock.notify()

    def _read_client(self) -> None:
        try:
            with open(0, "rb", closefd=False) as stream:
                for line in read_lines(stream, self._to_client.put):
                    with self._changing():
                        self._last_heard = monotonic()
                        self._relay.from_client(line if line.endswith(b"\n") else line + b"\n")
        finally:
            self._on_client_end()

    def _on_client_end(self) -> None:
        with self._changing():
            self._client_is_done = True

    def _on_signal(self, number: int, frame: object) -> None:
        self._signal = number
        if self._server:
            self._server.stop(number)

    def _on_server_line(self, line: bytes) -> None:
        with self._changing():
            # A server that has closed its stdout can answer nothing more.
            self._server_is_done = not line
            self._relay.from_server(line)

    def _on_server_exit(self, status: int, cause: str) -> None:
        with self._changing():
            self._status = status
            self._relay.fail(cause)
