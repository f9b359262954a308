"""Import the project once, and write down what its source cannot tell."""

import argparse
import os
from collections.abc import Iterator
from contextlib import closing

from .. import settings as configuration
from ..build import fact_files, private_values, recording
from ..build.recording import RecordedFacts
from ..live.answers import answer
from ..live.comparison import HANDOFF_NOT_FROZEN
from ..live.equivalence import json_differences, shown
from ..live.listings import LiveError
from ..live.project import LiveProject
from ..model.facts import Fact
from ..settings import Settings
from .isolated import Isolated, add_timeout
from .report import counted, say


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--check", action="store_true", help="write nothing, and fail if a fact has drifted"
    )
    add_timeout(parser)


def run(arguments: argparse.Namespace) -> int:
    settings = configuration.load(arguments.config)
    try:
        with closing(Isolated(settings, arguments.timeout)) as process:
            made = gather(settings, process)
            inputs = process.call(LiveProject.inputs) if made.facts else ({}, set())
    except LiveError as problem:
        say(f"{problem}; nothing was written")
        return 1
    if private := list(private_values.find(settings, made.facts, *inputs)):
        say(*(f"{_label(fact)} holds a value from {where}" for fact, where in private))
        print("facts are committed, so give constants instead; nothing was written")
        return 1
    say(*_notes(made))
    head = f"{os.path.relpath(fact_files.folder_of(settings))}: {counted(len(made.facts), 'fact')}"
    if not arguments.check:
        fact_files.write(settings, made.facts)
        print(head)
        return int(bool(made.unanswered))
    changes = list(drift(settings, made))
    say(*changes, f"{head}, {'out of date; run `toolfreeze record`' if changes else 'up to date'}")
    return int(bool(changes or made.unanswered))


def gather(settings: Settings, process: Isolated) -> RecordedFacts:
    """Work out the facts. Raises LiveError."""
    listings = process.listing(settings.live) if settings.live else []
    tools = [tool for each in listings for tool in each.tools]
    if settings.live and not tools:
        # Recording that would leave every tool out.
        raise LiveError(f"{settings.live} offers no tools")
    handoffs = [each for each in tools if each.is_handoff and settings.dispatch]
    kept = [e._replace(tools=[t for t in e.tools if t not in handoffs]) for e in listings]
    made = recording.record(settings, kept, lambda question: process.call(answer, *question))
    return made._replace(foreign=made.foreign + handoffs)


def drift(settings: Settings, made: RecordedFacts) -> Iterator[str]:
    """Say how the facts on disk differ from those just gathered."""
    stored = {each[:5]: each for facts in fact_files.read(settings).values() for each in facts}
    fresh = {each[:5]: each for each in made.facts}
    for key in sorted(stored.keys() | fresh.keys()):
        old, new = stored.get(key), fresh.get(key)
        if old and new and old.value != new.value:
            found = json_differences("value", old.value, new.value, "recorded")
            for line in [each.text for each in found] or ["its value has changed"]:
                yield f"{_label(old)}: {line}"
        elif old and new and not old.is_tied_to(new):
            yield f"{_label(old)}: its source has changed"
        elif old and not new:
            yield f"{_label(old)}: it is recorded, but no longer holds"
        elif new and not old:
            yield f"{_label(new)}: it is not recorded, and is {shown(new.value)}"


def _notes(made: RecordedFacts) -> Iterator[str]:
    for fact in made.facts:
        if fact.kind == "tool" and not fact.value.get("offered", True):
            yield f"{_label(fact)}: the listing does not offer it, so it is left out"
    for tool in made.foreign:
        why = f"{tool.source} is not a `def` in `sources`" if tool.source else "it has no function"
        why = HANDOFF_NOT_FROZEN if tool.is_handoff else why
        yield f"tool {tool.name}: not recorded, since {why}"
    for source in made.unlisted:
        yield f"{source}: not recorded, since it was not listed: `live` may name a list of several"
    for fact in made.unanswered:
        yield f"{_label(fact)} cannot be recorded: {fact.value.reason}"


def _label(fact: Fact) -> str:
    return f"{fact.source.rstrip(':')}: {fact.subject}"
