"""Show each tool, its source and its cost; then what was left out, and why."""

import argparse
import json

from ..checks.registration import UNFOLLOWED_REGISTRATION
from ..schema.limits import tokens
from . import building
from .report import counted, say


def configure(parser: argparse.ArgumentParser) -> None:
    building.add_flags(parser)
    parser.add_argument("--format", choices=("text", "json"), default="text")


def run(arguments: argparse.Namespace) -> int:
    build = building.run_build(building.settings_of(arguments, writes=False), arguments)
    tools = [
        {"name": r["name"], "source": r["source"], "tokens": tokens(r)} for r in build.records()
    ]
    skipped = [
        {"source": source, "reason": "a `# toolfreeze:` comment or `ignore` leaves it out"}
        for source in build.skipped
    ]
    skipped += [
        {
            "source": each.tool or f"{each.location.path}:{each.location.line}",
            "reason": f"{each.code} {each.message}",
        }
        for each in build.diagnostics
        if each.severity == "error" or each.code == UNFOLLOWED_REGISTRATION.code
    ]
    if arguments.format == "json":
        print(json.dumps({"tools": tools, "skipped": skipped}, indent=2))
        return int(build.failed)
    width = max((len(tool["name"]) for tool in tools), default=0)
    for tool in tools:
        print(f"{tool['name']:{width}}  {'~' + str(tool['tokens']):>6} tokens  {tool['source']}")
    print(f"{counted(len(tools), 'tool')}, about {sum(tool['tokens'] for tool in tools):,} tokens")
    say(*(f"skipped {each['source']}: {each['reason']}" for each in skipped))
    return int(build.failed)
