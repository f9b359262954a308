"""Times `toolfreeze serve` against FastMCP: `python benchmarks/mcp_server.py [--tools N]`.

Both serve the same functions to the official client, over both transports and in both protocol
eras. The two take turns, and each figure is the median of its rounds. Launch is timed from
starting the process to holding the whole listing, with bytecode already compiled. Calls are made
one after another, spread over 50 tools that have each been called once. The `front` rows are
FastMCP's server behind `toolfreeze front`, once recorded. Exits 1 if a launch takes over half of
FastMCP's time, or if `serve` makes fewer calls a second.
"""

import argparse
import asyncio
import contextlib
import itertools
import os
import socket
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import mcp

TOOLS_PER_MODULE = 50
COMMAND = str(Path(sys.executable).with_name("toolfreeze"))
QUIET = {"FASTMCP_CHECK_FOR_UPDATES": "off", "OTEL_SDK_DISABLED": "true"}
TOOL = '''
def search_{number}(
    query: str,
    limit: int = 10,
    order: Literal["newest", "oldest"] = "newest",
    labels: list[str] | None = None,
) -> list[str]:
    """Search collection {number}.

    Args:
        query: The words to look for.
        limit: The most results to give.
        order: Which results come first.
        labels: Only records that have these labels.
    """
    return [query] * limit
'''
FASTMCP = """
import importlib, sys
from fastmcp import FastMCP

server = FastMCP("benchmark")
for module in {modules}:
    for name, function in vars(importlib.import_module(module)).items():
        if name.startswith("search_"):
            server.tool(function)
http = dict(transport="http", host="127.0.0.1", port=int(sys.argv[2])) if sys.argv[1:] else dict()
server.run(show_banner=False, log_level="WARNING", **http)
"""
# The command for stdio, and the words that come before the port for HTTP.
SERVERS = {
    "serve": ([COMMAND, "serve"], ["--http", "--port"]),
    "FastMCP": ([sys.executable, "with_fastmcp.py"], ["--port"]),
    "front": ([COMMAND, "front", "--", sys.executable, "with_fastmcp.py"], []),
}


def write_project(folder: Path, size: int) -> None:
    modules = []
    for first in range(0, size, TOOLS_PER_MODULE):
        modules.append(f"tools_{first}")
        numbers = range(first, min(first + TOOLS_PER_MODULE, size))
        source = "\n".join(TOOL.format(number=number) for number in numbers)
        (folder / f"{modules[-1]}.py").write_text(f"from typing import Literal\n\n{source}")
    (folder / "with_fastmcp.py").write_text(FASTMCP.format(modules=modules))
    settings = '[tool.toolfreeze]\nsources = ["tools_*.py"]\ndiscover = "public"\n'
    (folder / "pyproject.toml").write_text(settings)
    subprocess.run([COMMAND, "generate"], cwd=folder, check=True, capture_output=True)
    subprocess.run([sys.executable, "-m", "compileall", "-q", "."], cwd=folder, check=True)


@contextlib.contextmanager
def launch(server: str, transport: str, folder: Path):
    """Gives what the client is to connect to."""
    command, for_http = SERVERS[server]
    if transport == "stdio":
        env = {**QUIET, "XDG_CACHE_HOME": str(folder / "cache")}
        yield mcp.StdioServerParameters(command=command[0], args=command[1:], cwd=folder, env=env)
        return
    with socket.create_server(("127.0.0.1", 0)) as spare:
        address = spare.getsockname()
    with subprocess.Popen(
        [*command, *for_http, str(address[1])],
        cwd=folder,
        env={**os.environ, **QUIET},
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
    ) as child:
        try:
            while not listening(address):
                if child.poll() is not None:
                    raise SystemExit(f"{server} ended before it listened")
                time.sleep(0.005)
            yield f"http://127.0.0.1:{address[1]}/mcp"
        finally:
            child.terminate()


def listening(address: tuple[str, int]) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(address) == 0


async def measure(
    server: str, transport: str, mode: str, folder: Path, options: argparse.Namespace
) -> tuple[float, float]:
    """Seconds from launch to the listing, and calls a second."""
    began = time.perf_counter()
    with launch(server, transport, folder) as target:
        async with mcp.Client(target, mode=mode, validate_tool_results=False) as client:
            tools = (await client.list_tools()).tools
            launched = time.perf_counter() - began
            assert len(tools) == options.tools

            async def call(name: str) -> None:
                result = await client.call_tool(name, {"query": "q", "limit": 3, "labels": ["a"]})
                assert result.structured_content == {"result": ["q"] * 3}

            names = [f"search_{n}" for n in range(0, options.tools, max(options.tools // 50, 1))]
            for name in names:
                await call(name)
            began = time.perf_counter()
            for name in itertools.islice(itertools.cycle(names), options.calls):
                await call(name)
            return launched, options.calls / (time.perf_counter() - began)


def compare(transport: str, mode: str, folder: Path, options: argparse.Namespace) -> bool:
    """Print a row for each of our servers, and tell whether they meet the limits."""
    ours = ["serve", "front"] if transport == "stdio" else ["serve"]
    if "front" in ours:
        asyncio.run(measure("front", transport, mode, folder, options))
    rounds = {server: [] for server in [*ours, "FastMCP"]}
    for _, server in itertools.product(range(options.rounds), rounds):
        rounds[server].append(asyncio.run(measure(server, transport, mode, folder, options)))
    their_launch, their_rate = map(statistics.median, zip(*rounds["FastMCP"], strict=True))
    met = True
    for server in ours:
        launched, rate = map(statistics.median, zip(*rounds[server], strict=True))
        met &= launched <= their_launch / 2 and (server == "front" or rate >= their_rate)
        print(
            f"{server:<6}{transport:<6}{'2026' if mode == 'auto' else 'handshake':<10}"
            f"launch {launched:.2f} s / {their_launch:.2f} s = {launched / their_launch:.2f}   "
            f"calls a second {rate:.0f} / {their_rate:.0f} = {rate / their_rate:.2f}",
            flush=True,
        )
    return met


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--tools", type=int, default=1000)
    parser.add_argument("--calls", type=int, default=300)
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    met = True
    with tempfile.TemporaryDirectory() as scratch:
        write_project(Path(scratch), options.tools)
        print(f"{options.tools} tools; toolfreeze / FastMCP")
        for transport, mode in itertools.product(("stdio", "http"), ("auto", "legacy")):
            met &= compare(transport, mode, Path(scratch), options)
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main())
