"""The real server, as a supervised child process."""

from __future__ import annotations

import os
import signal
import subprocess
import sys
import time

from .pipes import in_background, write_all
from .supervisor import supervised

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from .pipes import PipeWriter

# How much of the end of stderr is given as the cause of a death, in bytes.
_STDERR_TAIL = 1000


class ServerProcess:
    """Starts a server. The callbacks are called from other threads, and `on_exit` last.

    `on_line` gets each line of output, then `b""`. `on_exit` gets a shell's exit status and
    the cause in words. Output is left in the pipe for as long as `is_congested()`.
    """

    def __init__(
        self,
        command: list[str],
        grace: float,
        stdin: PipeWriter,
        on_line: Callable[[bytes], None],
        on_exit: Callable[[int, str], None],
        is_congested: Callable[[], bool] = lambda: False,
    ) -> None:
        self._on_line, self._on_exit, self._is_congested = on_line, on_exit, is_congested
        self._stderr_tail = b""
        (their_in, our_in), (our_out, their_out), (our_err, their_err) = (
            os.pipe() for _ in range(3)
        )
        # In its own session, the supervisor survives a SIGKILL to the front's process group.
        self._process = subprocess.Popen(
            supervised(command, grace),
            stdin=their_in,
            stdout=their_out,
            stderr=their_err,
            start_new_session=True,
        )
        for descriptor in (their_in, their_out, their_err):
            os.close(descriptor)
        stdin.start(our_in, lambda: os.close(our_in))
        self._readers = [
            in_background(lambda: self._read_stdout(our_out)),
            in_background(lambda: self._copy_stderr(our_err)),
        ]
        in_background(self._wait)

    def stop(self, number: int = signal.SIGTERM) -> None:
        """Signal the server. It is killed if it has not ended when its grace is over."""
        self._process.send_signal(signal.SIGTERM if sys.platform == "win32" else number)

    def _read_stdout(self, descriptor: int) -> None:
        with open(descriptor, "rb") as lines:
            for line in lines:
                self._on_line(line)
                while self._is_congested() and self._process.returncode is None:
                    time.sleep(0.005)
        self._on_line(b"")

    def _copy_stderr(self, descriptor: int) -> None:
        while data := os.read(descriptor, 65536):
            self._stderr_tail = (self._stderr_tail + data)[-_STDERR_TAIL:]
            write_all(2, data)

    def _wait(self) -> None:
        status = self._process.wait()
        for reader in self._readers:
            # The limit is for a daemon that has escaped the supervisor and holds the pipe open.
            reader.join(2)
        if status < 0:
            cause = f"the MCP server was killed by signal {-status} ({signal.strsignal(-status)})"
        else:
            cause = f"the MCP server exited with status {status}"
        if tail := self._stderr_tail.decode(errors="replace").strip():
            cause += f". Its last output on stderr:\n{tail}"
        self._on_exit(128 - status if status < 0 else status, cause)
