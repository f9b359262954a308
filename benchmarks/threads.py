"""Makes 1,000,000 calls from 16 threads that share one Toolset.

Fails if a call is lost, run twice or answered with another's result, or if memory grows.
"""

import argparse
import asyncio
import importlib
import itertools
import json
import resource
import subprocess
import sys
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

SETTINGS = '[tool.toolfreeze]\nsources = ["app.py"]\n'
SOURCE = '''
import itertools
from toolfreeze import Injected, tool

entries = itertools.count()

@tool
def echo(n: int) -> int:
    """Echo."""
    next(entries)
    return n

@tool
async def aecho(n: int) -> int:
    """Echo."""
    next(entries)
    return n

@tool
def mine(n: int, user: Injected[int]) -> list[int]:
    """Echo, with the user."""
    next(entries)
    return [n, user]

@tool(cacheable=True, timeout=60)
def cached(n: int, user: Injected[int]) -> list[int]:
    """Echo, with the user."""
    return [n, user]
'''
CALLS_A_ROUND = 20
STAGES = 10
MOST_GROWTH_MB = 5


def response(*calls):
    items = [
        {"id": str(n), "function": {"name": name, "arguments": json.dumps({"n": n})}}
        for name, n in calls
    ]
    return {"choices": [{"finish_reason": "tool_calls", "message": {"tool_calls": items}}]}


def one_round(tools, user, numbers, runner):
    """Makes CALLS_A_ROUND calls by every route, and gives how many were answered rightly."""
    bound = tools.bind(user=user)
    right = sum(tools.call("echo", f'{{"n": {n}}}') == n for n in itertools.islice(numbers, 8))
    # Every user asks for the same few numbers, so a cache that mixed them up would show.
    shared = next(numbers) % 100
    right += bound.call("cached", {"n": shared}) == [shared, user]
    routes = [(["echo"], bound.run)] * 4 + [
        (["echo", "mine", "aecho", "echo"], bound.run),
        (["echo", "mine", "aecho"], lambda sent: runner.run(bound.arun(sent))),
    ]
    for names, run in routes:
        calls = [(name, next(numbers)) for name in names]
        messages = run(response(*calls)).messages()
        for (name, n), message in zip(calls, messages, strict=True):
            expected = str(n), [n, user] if name == "mine" else n
            right += (message["tool_call_id"], json.loads(message["content"])) == expected
    return right


def peak_mb():
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return peak / (2**20 if sys.platform == "darwin" else 2**10)


def measure(tools, threads, rounds):
    """The number of right answers, and the peak memory after each stage."""
    peaks = []
    barrier = threading.Barrier(threads, lambda: peaks.append(peak_mb()))

    def work(user):
        numbers = itertools.count(user * 10**9)
        right = 0
        try:
            with asyncio.Runner() as runner:
                for stage in range(STAGES):
                    for _ in range(stage, rounds, STAGES):
                        right += one_round(tools, user, numbers, runner)
                    barrier.wait()
        except threading.BrokenBarrierError:
            pass  # Another thread has the failure to report.
        except BaseException:
            barrier.abort()
            raise
        return right

    with ThreadPoolExecutor(threads) as pool:
        return sum(pool.map(work, range(threads))), peaks


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--calls", type=int, default=1_000_000)
    parser.add_argument("--threads", type=int, default=16)
    options = parser.parse_args()
    rounds = -(-options.calls // (options.threads * CALLS_A_ROUND))
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "pyproject.toml").write_text(SETTINGS)
        Path(folder, "app.py").write_text(SOURCE)
        command = [Path(sys.executable).with_name("toolfreeze"), "generate"]
        subprocess.run(command, cwd=folder, check=True, capture_output=True)
        sys.path.insert(0, folder)
        began = time.perf_counter()
        right, peaks = measure(importlib.import_module("generated").tools, options.threads, rounds)
        seconds = time.perf_counter() - began
    calls = rounds * options.threads * CALLS_A_ROUND
    entered, uncached = next(sys.modules["app"].entries), calls - calls // CALLS_A_ROUND
    print(f"{calls:,} calls from {options.threads} threads in {seconds:.1f} s")
    print(f"answered rightly: {right:,}; uncached tools entered: {entered:,} of {uncached:,}")
    print("peak MB after each tenth:", *(f"{peak:.1f}" for peak in peaks))
    return right != calls or entered != uncached or peaks[-1] - peaks[0] > MOST_GROWTH_MB


if __name__ == "__main__":
    sys.exit(main())
