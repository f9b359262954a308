"""Times `generate --watch` from a save to fresh output: `python benchmarks/watch.py`.

The project and the frameworks' starts are those of frameworks.py. The watcher starts on a full
cache, and each save edits a docstring in another module. The clock stops when the watcher reports
that it has written the output. It exits 1 if the median is over a tenth of the fastest start.
"""

import argparse
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from frameworks import CONTENDERS, ENVIRONMENT, GENERATE, run, write_project

TARGET = 0.1
FRAMEWORKS = [name for name in CONTENDERS if name not in ("toolfreeze", "bare pydantic")]


def saves(folder: Path, count: int) -> list[float]:
    run(GENERATE, folder)
    modules = sorted(folder.glob("app/m0*.py"))
    seconds = []
    with subprocess.Popen(
        [*GENERATE, "--watch"],
        cwd=folder,
        env=ENVIRONMENT,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
    ) as watcher:
        assert watcher.stdout
        try:
            next(line for line in watcher.stdout if line.startswith(b"watching"))
            for number in range(count):
                time.sleep(0.2)
                module, mark = modules[number % len(modules)], f"Report {number} "
                text = module.read_text().replace("Report ", mark, 1)
                start = time.perf_counter()
                module.write_text(text)
                next(line for line in watcher.stdout if b"changed" in line)
                seconds.append(time.perf_counter() - start)
                assert mark in (folder / "generated/tools.json").read_text()
        finally:
            watcher.terminate()
    return seconds


def start_time(name: str, folder: Path, rounds: int) -> float:
    command = [sys.executable, "-c", CONTENDERS[name].start]
    # The first start compiles the bytecode.
    run(command, folder)
    return statistics.median(run(command, folder)[0] for _ in range(rounds))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tools", type=int, default=1000)
    parser.add_argument("--saves", type=int, default=15)
    parser.add_argument("--rounds", type=int, default=3)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        write_project(folder, arguments.tools)
        seconds = saves(folder, arguments.saves)
        start, name = min((start_time(name, folder, arguments.rounds), name) for name in FRAMEWORKS)
    median = statistics.median(seconds)
    rows = {"The first save": seconds[0], "The median save": median, f"{name}'s start": start}
    print("| | Time | Against the fastest start |\n|---|--:|--:|")
    for title, each in rows.items():
        print(f"| {title} | {each * 1000:,.0f} ms | {each / start:.3f} |")
    sys.exit(median > TARGET * start)


if __name__ == "__main__":
    main()
