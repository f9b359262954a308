"""Compare the frozen tools with what their framework, server or functions give."""

import argparse
import os
from collections.abc import Sequence
from contextlib import closing
from functools import partial

from .. import settings as configuration
from ..build import fact_files
from ..build.pipeline import build
from ..emit import output
from ..live.comparison import Verdict, compare, listed_entry, stored
from ..live.listings.listed_tool import Listing, LiveError, from_mcp
from ..live.project import LiveProject
from ..live.verify import verify
from ..mcp.errors import ServerError
from ..mcp.front.listing import list_server
from ..settings import Settings, UsageError
from . import record
from .isolated import Isolated, add_timeout
from .loading import load_toolset
from .report import counted, say


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "After `--`, give the command of a stdio MCP server to compare with."
    parser.add_argument(
        "--live", metavar="MODULE:ATTR", help="the real server, agent, toolset or list of tools"
    )
    parser.add_argument(
        "--toolset", metavar="MODULE:ATTR", help="a Toolset with nested tools attached"
    )
    parser.add_argument("--public", action="store_true", help="if `generate` was given it")
    add_timeout(parser)


def run(arguments: argparse.Namespace) -> int:
    settings = configuration.load(arguments.config)
    if arguments.public:
        settings = settings._replace(discover="public")
    if sum(map(bool, (arguments.live, arguments.toolset, arguments.command))) > 1:
        raise UsageError("give only one of --live, --toolset and a command")
    if arguments.live is not None and ":" not in arguments.live:
        raise UsageError(f"--live takes module:attr, not {arguments.live!r}")
    if not os.path.isfile(os.path.join(settings.output, "tools.json")):
        shown = os.path.relpath(settings.output)
        raise UsageError(f"{shown} is not there: run `toolfreeze generate`")
    # Output that was made from paths on the command line is left to the guard in its tables.
    made = build(settings) if settings.sources or settings.functions else None
    problems = []
    if made and output.changes(settings.output, made.files):
        problems.append(f"{os.path.relpath(settings.output)} is stale: run `toolfreeze generate`")
    try:
        with closing(Isolated(settings, arguments.timeout)) as process:
            verdicts, others = _ask(settings, arguments, process, made.skipped if made else ())
            has_facts = made and fact_files.read(settings)
            if has_facts and (drift := [*record.drift(settings, record.gather(settings, process))]):
                problems += [*drift, "the recorded facts have drifted: run `toolfreeze record`"]
    except (LiveError, ServerError) as problem:
        say(*problems, str(problem))
        return 1
    except (OSError, ValueError, KeyError) as problem:
        raise UsageError(
            f"the generated package is damaged ({problem}): run `toolfreeze generate`"
        ) from None
    return _report(verdicts, others, problems)


def _ask(
    settings: Settings, arguments: argparse.Namespace, process: Isolated, skipped: Sequence[str]
) -> tuple[list[Verdict], list[Verdict]]:
    """Return a verdict on each tool, and any on the server."""
    path = None if arguments.toolset else arguments.live or settings.live
    if not (path or arguments.command):
        return process.call(_of_functions, arguments.toolset), []
    listings = process.listing(path) if path else []
    if not arguments.command:
        return compare(settings, listings, skipped)
    features = list_server(arguments.command, arguments.timeout)
    served = Listing(list(map(from_mcp, features["tools"])), features, "server")
    # A command shows no functions, but `live` may, unless it names another server.
    document = stored(settings)
    entry_of = partial(listed_entry, document.get("servers", ()), records=document["tools"])
    same = (each for each in listings if entry_of(each) in (None, entry_of(served)))
    schemas = {tool.name: tool.function_schema for each in same for tool in each.tools}
    tools = [each._replace(function_schema=schemas.get(each.name)) for each in served.tools]
    return compare(settings, [served._replace(tools=tools)], skipped)


def _of_functions(project: LiveProject, spec: str | None) -> list[Verdict]:
    return list(verify(project.settings, load_toolset(project.settings, spec)))


def _report(verdicts: Sequence[Verdict], others: Sequence[Verdict], problems: list[str]) -> int:
    different = sum(bool(each.differences) for each in verdicts)
    partly = sum(bool(each.unchecked and not each.differences) for each in verdicts)
    if not any(each.is_compared for each in verdicts or others):
        problems.append("nothing was compared")
    for name, differences, unchecked, note, _ in (*verdicts, *others):
        lines = *differences, unchecked and f"not compared: {unchecked}", note and f"note: {note}"
        say(*(f"{name}: {line}" for line in lines if line))
    same = counted(len(verdicts) - different - partly, "tool")
    summary = f"{same} the same, {different} different, {partly} not fully compared"
    unlisted = ", ".join(each.name for each in others if not each.is_compared)
    say(*problems, f"{summary}; not listed: {unlisted}" if unlisted else summary)
    return int(bool(different or problems or any(each.differences for each in others)))
