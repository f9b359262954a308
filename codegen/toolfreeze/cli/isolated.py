"""Runs the user's code in a process of its own, for `verify` and `record`."""

import argparse
import multiprocessing
import os
import sys
from collections.abc import Callable
from functools import cache, partial
from multiprocessing.connection import Connection
from typing import Any, TypeVar

from ..live.listings import LiveError
from ..live.project import LiveProject
from ..settings import Settings

_R = TypeVar("_R")


def add_timeout(parser: argparse.ArgumentParser) -> None:
    what = "how long to wait for an import or a listing (default: 300)"
    parser.add_argument("--timeout", type=_seconds, default=300.0, metavar="SECONDS", help=what)


def _seconds(text: str) -> float:
    if not 0 < (value := float(text)) <= 86400:
        raise argparse.ArgumentTypeError("expected a positive number of seconds, up to a day")
    return value


class Isolated:
    """A process that holds a LiveProject. It starts at the first call."""

    def __init__(self, settings: Settings, timeout: float) -> None:
        context = multiprocessing.get_context("spawn")
        self._connection, self._theirs = context.Pipe()
        self._process = context.Process(target=_serve, args=(settings, self._theirs))
        self._timeout = timeout
        self.listing = cache(partial(self.call, LiveProject.listing))

    def close(self) -> None:
        if self._process.pid:
            # A thread that an import has started must not keep it alive.
            self._process.kill()
            self._process.join()
        self._connection.close()
        self._theirs.close()

    def call(self, function: Callable[..., _R], *arguments: Any) -> _R:
        """Call a function there, on the LiveProject. Raises what it raises, or LiveError."""
        if not self._process.pid:
            self._process.start()
            self._theirs.close()
        result: _R
        try:
            self._connection.send((function, arguments))
            if not self._connection.poll(self._timeout):
                raise LiveError(f"importing the tools took over {self._timeout:g} seconds")
            result, error = self._connection.recv()
        except (EOFError, OSError):
            self._process.join()
            code = self._process.exitcode
            raise LiveError(f"importing the tools ended the process, with status {code}") from None
        if error:
            raise error
        return result


def _serve(settings: Settings, connection: Connection) -> None:
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
    # A module that reads its command line when it is imported must not see ours.
    del sys.argv[1:]
    project = LiveProject(settings)
    sys.addaudithook(project.note_opened)
    while True:
        try:
            function, arguments = connection.recv()
        except EOFError:
            os._exit(0)
        try:
            connection.send((function(project, *arguments), None))
        except Exception as error:
            connection.send((None, error))
