"""Times tool search on a made-up catalogue: `python benchmarks/search.py [--tools N]`.

A search is timed as an app meets it, from a model's response to the reply, through `run`. The
yardstick is one plain pass that looks for the query's words in each tool's text. Exits 1 if the
median of any kind of search is over the target.
"""

import argparse
import json
import random
import statistics
import sys
import time

from toolfreeze import Toolset
from toolfreeze.runtime.table import MemoryTable, Tool
from toolfreeze.search import Catalogue

TARGET_MS = 50
VERBS = ["get", "list", "create", "update", "delete", "search", "export", "send", "sync", "merge"]
NOUNS = ["user", "order", "invoice", "ticket", "file", "event", "report", "email", "task", "page"]
# Every tool has all of these words, so a query made of them has to score the whole catalogue.
COMMON = (
    "Requires account access, returns paged records sorted newest first, counts against daily "
    "quota, may fail during maintenance windows, logs each request, accepts optional filters."
)


def catalogue_of(size: int, rng: random.Random) -> Toolset:
    words = ["".join(rng.choices("bdgklmnprtvzaiou", k=7)) for _ in range(5000)]
    entries = []
    for number in range(size):
        verb, noun = rng.choice(VERBS), rng.choice(NOUNS)
        name = f"service{number // 20}_{verb}_{noun}_{number % 20}"
        properties = {
            word: {"type": "string", "description": " ".join(rng.sample(words, 6))}
            for word in (f"{noun}Id", "limit", *rng.sample(words, 2))
        }
        record = {
            "name": name,
            "description": f"{verb} the {noun}s {' '.join(rng.sample(words, 8))}.\n\n{COMMON}",
            "input_schema": {"type": "object", "properties": properties},
            "options": {},
        }
        entries.append((record, Tool(name, dict, str)))
    return Toolset(MemoryTable(entries))


def milliseconds(action, *arguments, repeats: int) -> list[float]:
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        action(*arguments)
        times.append((time.perf_counter() - start) * 1000)
    return times


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tools", type=int, default=10_000)
    parser.add_argument("--repeats", type=int, default=30)
    options = parser.parse_args()
    tools = catalogue_of(options.tools, random.Random(0))
    texts = [json.dumps(tools.record(name)).lower() for name in tools]

    start = time.perf_counter()
    conversation = Catalogue(tools).conversation()
    print(f"{len(tools):,} tools, indexed once in {time.perf_counter() - start:.2f} s")

    def search(query: str) -> None:
        call = {"type": "tool_use", "id": "c", "name": "tool_search", "input": {"query": query}}
        (result,) = conversation.run([call])
        if not result.ok or result.text.startswith("No tools matched"):
            raise SystemExit(f"the search found nothing: {result.text}")
        conversation.schemas("anthropic")

    def scan(query: str) -> list[int]:
        words = query.lower().split()
        return sorted(sum(word in text for word in words) for text in texts)

    queries = {
        "select": f"select:{','.join(tools.names()[:3])}",
        "keywords": "send invoices",
        "sentence": "I need to export the newest reports for a user account",
        "words in every tool": COMMON,
    }
    print(f"{'search, then schemas':<22}{'median ms':>10}{'worst ms':>10}{'of a scan':>11}")
    medians = []
    for label, query in queries.items():
        search(query)
        times = milliseconds(search, query, repeats=options.repeats)
        plain = statistics.median(milliseconds(scan, query, repeats=5))
        medians.append(statistics.median(times))
        print(f"{label:<22}{medians[-1]:>10.1f}{max(times):>10.1f}{medians[-1] / plain:>11.2f}")
    return int(max(medians) > TARGET_MS)


if __name__ == "__main__":
    sys.exit(main())
