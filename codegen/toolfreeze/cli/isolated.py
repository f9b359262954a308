"""Runs the user's code in a process of its own, for `verify` and `record`."""

from __future__ import annotations

import argparse
import multiprocessing
import os
import sys
from collections.abc import Callable
from multiprocessing.connection import Connection
from typing import Concatenate, ParamSpec, TypeVar

from ..live.listings import LiveError
from ..live.project import LiveProject
from ..settings import Settings

_P = ParamSpec("_P")
_R = TypeVar("_R")


def add_timeout(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--timeout",
        type=_seconds,
        default=300.0,
        metavar="SECONDS",
        help="how long to wait for an import or a listing (default: 300)",
    )


def _seconds(text: str) -> float:
    if not 0 < (value := float(text)) <= 86400:
        raise argparse.ArgumentTypeError("expected a positive number of seconds, up to a day")
    return value


class Isolated:
    """A process that holds a LiveProject. It starts at the first call, and ends with the block."""

    def __init__(self, settings: Settings, timeout: float) -> None:
        context = multiprocessing.get_context("spawn")
        self._connection, self._theirs = context.Pipe()
        self._process = context.Process(target=_serve, args=(settings, self._theirs))
        self._timeout = timeout

    def __enter__(self) -> Isolated:
        return self

    def __exit__(self, *problem: object) -> None:
        if self._process.pid:
            # A thread that an import has started must not keep it alive.
            self._process.kill()
            self._process.join()
        self._connection.close()
        self._theirs.close()

    def call(
        self, function: Callable[Concatenate[LiveProject, _P], _R], *a: _P.args, **k: _P.kwargs
    ) -> _R:
        """Call a function there. Raises what it raises, or LiveError."""
        if not self._process.pid:
            self._process.start()
            self._theirs.close()
        result: _R
        try:
            self._connection.send((function, a, k))
            if not self._connection.poll(self._timeout):
                raise LiveError(f"importing the tools took over {self._timeout:g} seconds")
            result, error = self._connection.recv()
        except (EOFError, OSError):
            self._process.join()
            raise LiveError(
                f"importing the tools ended the process, with status {self._process.exitcode}"
            ) from None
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
            function, args, keywords = connection.recv()
        except EOFError:
            os._exit(0)
        try:
            connection.send((function(project, *args, **keywords), None))
        except Exception as error:
            connection.send((None, error))
