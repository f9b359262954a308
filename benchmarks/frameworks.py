"""Times toolfreeze beside five frameworks and bare pydantic: `python benchmarks/frameworks.py`.

All get the same made-up project, in which one tool in five takes a model. A start is a new process,
with bytecode already compiled, that ends once it holds every tool's definition. A call goes from
JSON text to the tool's value, through the contender's own validation and dispatch. The contenders
take turns, and each figure is the median of its rounds.
"""

import argparse
import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

from chart import bars

TOOLS_PER_MODULE = 25
GENERATE = [str(Path(sys.executable).with_name("toolfreeze")), "generate"]
ENVIRONMENT = {
    **os.environ,
    "FASTMCP_CHECK_FOR_UPDATES": "off",
    "LANGSMITH_TRACING": "false",
    "OPENAI_AGENTS_DISABLE_TRACING": "1",
    "OTEL_SDK_DISABLED": "true",
    "PYTHONDONTWRITEBYTECODE": "",
}
MODELS = """from pydantic import BaseModel, Field
class Period(BaseModel):
    days: int = Field(7, ge=1, description="How far back to look.")
    weekends: bool = True
"""
TOOL = '''
def report_{n}(team: str, top: int = {n}, unit: Literal["day", "week"] = "day"{period}) -> str:
    """Report on metric {n} for a team.

    Args:
        team: The team's name.
        top: How many rows to show.
        unit: What each row covers.
    """
    return team
'''
FUNCTIONS = """
import importlib, pkgutil, app
modules = [importlib.import_module(f"app.{m.name}") for m in pkgutil.iter_modules(app.__path__)]
functions = [f for m in modules for name, f in vars(m).items() if name.startswith("report_")]
"""
CALLS = """
import asyncio, inspect, json, time
text = '{{"team": "core", "top": 3, "unit": "week"}}'
async def time_calls():
    first = {call}
    if waits := inspect.isawaitable(first):
        first = await first
    assert "core" in str(first), first
    count, start = 0, time.perf_counter()
    while (spent := time.perf_counter() - start) < 0.5:
        for count in range(count + 1, count + 101):
            await {call} if waits else {call}
    print(spent / count)
asyncio.run(time_calls())
"""


class Contender(NamedTuple):
    """Code that makes the list `listed`, and an expression that calls its first tool."""

    start: str
    call: str


CONTENDERS = {
    "toolfreeze": Contender(
        "from generated import tools\nlisted = tools.schemas('openai')",
        "tools.call('report_0', text)",
    ),
    "bare pydantic": Contender(
        f"{FUNCTIONS}from pydantic import TypeAdapter\n"
        "made = [TypeAdapter(f) for f in functions]\nlisted = [t.json_schema() for t in made]",
        "made[0].validate_json(text)",
    ),
    "pydantic-ai": Contender(
        f"{FUNCTIONS}from pydantic_ai import Tool\n"
        "made = [Tool(f) for f in functions]\nlisted = [t.tool_def for t in made]\n"
        "schema = made[0].function_schema",
        "schema.call(schema.validator.validate_json(text), None)",
    ),
    "FastMCP": Contender(
        f"{FUNCTIONS}from fastmcp.tools import Tool\n"
        "made = [Tool.from_function(f) for f in functions]\nlisted = [t.parameters for t in made]",
        "made[0].run(json.loads(text))",
    ),
    "MCP SDK": Contender(
        f"{FUNCTIONS}from mcp.server.mcpserver.tools import Tool\n"
        "made = [Tool.from_function(f) for f in functions]\nlisted = [t.parameters for t in made]",
        "made[0].run(json.loads(text), None)",
    ),
    "OpenAI Agents": Contender(
        f"{FUNCTIONS}from agents import function_tool\n"
        "from agents.tool_context import ToolContext\n"
        "made = [function_tool(f) for f in functions]\n"
        "listed = [t.params_json_schema for t in made]\n"
        "context = ToolContext(None, tool_name='report_0', tool_call_id='1', tool_arguments='')",
        "made[0].on_invoke_tool(context, text)",
    ),
    "LangChain": Contender(
        f"{FUNCTIONS}from langchain_core.tools import tool\n"
        "from langchain_core.utils.function_calling import convert_to_openai_tool\n"
        "made = [tool(f) for f in functions]\nlisted = [convert_to_openai_tool(t) for t in made]",
        "made[0].invoke(json.loads(text))",
    ),
}


def write_project(folder: Path, count: int) -> None:
    files = {"__init__": "", "models": MODELS}
    for n in range(count):
        module = n // TOOLS_PER_MODULE
        has_model = module % 5 == 4
        head = "from typing import Literal\n" + "from .models import Period\n" * has_model
        period = ", period: Period | None = None" * has_model
        name = f"m{module:04}"
        files[name] = files.get(name, head) + TOOL.format(n=n, period=period)
    (folder / "app").mkdir()
    for name, text in files.items():
        (folder / f"app/{name}.py").write_text(text)
    settings = '[tool.toolfreeze]\nsources = ["app"]\ndiscover = "public"\n'
    (folder / "pyproject.toml").write_text(settings)


def run(command: list[str], folder: Path) -> tuple[float, float, bytes]:
    """Seconds, the peak megabytes of its largest process, and what it printed."""
    start = time.perf_counter()
    with subprocess.Popen(command, cwd=folder, env=ENVIRONMENT, stdout=subprocess.PIPE) as process:
        assert process.stdout
        printed = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
    if status:
        sys.exit(f"{command} failed")
    return seconds, usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10), printed


def one_round(folder: Path, count: int) -> dict[str, list[float]]:
    ENVIRONMENT["XDG_CACHE_HOME"] = str(folder / "cache")
    for made in ("generated", "cache"):
        shutil.rmtree(folder / made, ignore_errors=True)
    figures = {"generate, from nothing": list(run(GENERATE, folder)[:2])}
    edited = folder / "app/m0000.py"
    edited.write_text(edited.read_text().replace("metric 0", "metric 00", 1))
    figures["generate, one edit"] = list(run(GENERATE, folder)[:2])
    figures["generate, no change"] = list(run(GENERATE, folder)[:2])
    figures["python -c 'import json'"] = list(
        run([sys.executable, "-c", "import json"], folder)[:2]
    )
    for name, (start, call) in CONTENDERS.items():
        start += f"\nassert len(listed) == {count}"
        # The calls come first, and leave the bytecode compiled.
        each = json.loads(run([sys.executable, "-c", start + CALLS.format(call=call)], folder)[2])
        figures[name] = [*run([sys.executable, "-c", start], folder)[:2], each]
    return figures


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tools", type=int, default=1000)
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--chart", type=Path, help="an SVG file for the start times")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        write_project(Path(scratch), arguments.tools)
        rounds = [one_round(Path(scratch), arguments.tools) for _ in range(arguments.rounds)]
    medians = {
        name: [statistics.median(each) for each in zip(*(r[name] for r in rounds), strict=True)]
        for name in rounds[0]
    }
    print("| | Time | Against toolfreeze's start | Peak memory | A call |\n|---|--:|--:|--:|--:|")
    for name, (seconds, megabytes, *call) in medians.items():
        ratio = seconds / medians["toolfreeze"][0]
        each = f"{call[0] * 1e6:.1f} µs" if call else ""
        print(f"| {name} | {seconds * 1000:,.0f} ms | {ratio:.1f} | {megabytes:.0f} MB | {each} |")
    if arguments.chart:
        title = f"From a new process to the definitions of {arguments.tools:,} tools"
        arguments.chart.write_text(bars(title, {name: medians[name][0] for name in CONTENDERS}))


if __name__ == "__main__":
    main()
