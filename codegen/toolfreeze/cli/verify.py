"""Import the tools in a process of their own, and compare their schemas with the frozen ones."""

import argparse
import multiprocessing
import os
import sys
from multiprocessing.connection import Connection

from .. import settings as configuration
from ..settings import Settings, UsageError
from .loading import load_toolset
from .report import counted, printable


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--toolset", metavar="MODULE:ATTR", help="a Toolset with nested tools attached"
    )


def run(arguments: argparse.Namespace) -> int:
    context = multiprocessing.get_context("spawn")
    receiver, sender = context.Pipe(duplex=False)
    settings = configuration.load(arguments.config)
    process = context.Process(target=_child, args=(settings, arguments.toolset, sender))
    process.start()
    sender.close()
    same = different = partly = 0
    try:
        while (message := receiver.recv()) is not None:
            if isinstance(message, str):
                raise UsageError(message)
            name, differences, unchecked = message
            for line in [*differences, *([f"not compared: {unchecked}"] if unchecked else [])]:
                print(printable(f"{name}: {line}"))
            different += bool(differences)
            partly += bool(unchecked and not differences)
            same += not (differences or unchecked)
    except EOFError:
        process.join()
        print(f"importing the tools ended the process, with status {process.exitcode}")
        return 1
    finally:
        # A thread that an import has started must not keep it alive.
        process.kill()
        process.join()
    print(f"{counted(same, 'tool')} the same, {different} different, {partly} not fully compared")
    return int(different > 0)


def _child(settings: Settings, spec: str | None, sender: Connection) -> None:
    from ..live.verify import verify

    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
    try:
        toolset = load_toolset(settings, spec)
        for verdict in verify(settings, toolset):
            sender.send(tuple(verdict))
    except UsageError as problem:
        sender.send(str(problem))
    except (OSError, ValueError, KeyError) as problem:
        sender.send(f"the generated package is damaged ({problem}): run `toolfreeze generate`")
    sender.send(None)
