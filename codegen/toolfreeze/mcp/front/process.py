"""The real server, as a supervised child process.

Pipes are read and written on threads, since Windows cannot wait on several at once.
"""

from __future__ import annotations

import os
import signal
import sys
import time
from contextlib import suppress
from threading import Thread

from .jsonrpc import read_lines

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from queue import SimpleQueue
    from typing import IO

    # The lines for a pipe, so that a peer that is not reading blocks nothing else. None closes it.
    Outbox = SimpleQueue[bytes | None]

STOP_SIGNALS = [getattr(signal, n) for n in ("SIGTERM", "SIGINT", "SIGHUP") if hasattr(signal, n)]
# How much of the end of stderr is given as the cause of a death, in bytes.
_STDERR_TAIL = 1000


def in_background(work: Callable[..., None], *arguments: object) -> Thread:
    """Start a thread that does not keep the process alive."""
    thread = Thread(target=work, args=arguments, daemon=True)
    thread.start()
    return thread


def write_lines(outbox: Outbox, stream: IO[bytes], on_end: Callable[[], None]) -> None:
    """Empty an outbox. `on_end` is called after the last line, or when the reader has gone."""
    lines = iter(outbox.get, None)
    with suppress(OSError), stream:
        for line in lines:
            stream.write(line)
            stream.flush()
    on_end()
    for _ in lines:
        pass


class ServerProcess:
    """Starts a server. The callbacks are called from other threads, and `on_exit` last.

    `on_line` gets each line of output, then `b""`. `on_exit` gets a shell's exit status and
    the cause in words. Output is left in the pipe for as long as `is_congested()`.
    `join` waits until `on_exit` has been called.
    """

    def __init__(
        self,
        command: list[str],
        grace: float,
        stdin: Outbox,
        on_line: Callable[[bytes], None],
        on_exit: Callable[[int, str], None],
        is_congested: Callable[[], bool] = lambda: False,
    ) -> None:
        # Imported here, so that neither the early answers nor an unused server pay for them.
        from subprocess import PIPE, Popen

        from .supervisor import supervised

        # In its own session, the supervisor survives a SIGKILL to the front's process group.
        self._process = process = Popen(
            supervised(command, grace), stdin=PIPE, stdout=PIPE, stderr=PIPE, start_new_session=True
        )
        self._stderr_tail = b""

        def read_stdout(stream: IO[bytes]) -> None:
            with stream:
                for line in read_lines(stream, stdin.put):
                    on_line(line)
                    while is_congested() and process.returncode is None:
                        time.sleep(0.005)
            on_line(b"")

        in_background(write_lines, stdin, process.stdin, lambda: None)
        stdout = in_background(read_stdout, process.stdout)
        stderr = in_background(self._copy, process.stderr)
        self.join = in_background(self._wait, [stdout, stderr], on_exit).join

    def stop(self, number: int = signal.SIGTERM) -> None:
        """Signal the server. It is killed if it has not ended when its grace is over."""
        self._process.send_signal(signal.SIGTERM if sys.platform == "win32" else number)

    def _copy(self, stderr: IO[bytes]) -> None:
        with stderr:
            while data := os.read(stderr.fileno(), 65536):
                self._stderr_tail = (self._stderr_tail + data)[-_STDERR_TAIL:]
                with suppress(OSError):
                    os.write(2, data)

    def _wait(self, readers: list[Thread], on_exit: Callable[[int, str], None]) -> None:
        status = self._process.wait()
        for reader in readers:
            # The limit is for a daemon that has escaped the supervisor and holds the pipe open.
            reader.join(2)
        if status < 0:
            cause = f"the MCP server was killed by signal {-status} ({signal.strsignal(-status)})"
        else:
            cause = f"the MCP server exited with status {status}"
        if tail := self._stderr_tail.decode(errors="replace").strip():
            cause += f". Its last output on stderr:\n{tail}"
        on_exit(128 - status if status < 0 else status, cause)
