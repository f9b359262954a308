"""Times frozen tools inside five frameworks, beside their own: `python benchmarks/agents.py`.

The project has 50 tools in 10 modules, which import the libraries in IMPORTS. The first result is
timed from the start of a process, to the end of a run in which a loopback model takes 2 s to ask
for one call. Frozen tools are preloaded just before the run. A call's time is the CPU time of a run
with 100 calls, divided by 100, so it includes the framework's own work. FastMCP and the Claude
Agent SDK have no agent loop in this process: an in-memory MCP client lists their tools, and the run
is its request to the model and its calls. The two sides take turns, and each ratio is the median of
those of the turns, which a change in the machine's load disturbs least. It takes six minutes.
"""

import argparse
import json
import subprocess
import sys
import tempfile
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from statistics import median
from typing import NamedTuple

from frameworks import ENVIRONMENT, FUNCTIONS, GENERATE, TOOL

Pairs = list[tuple[float, float]]

TOOLS, MODEL_SECONDS, CALLS, RUNS = 50, 2, 100, 8
IMPORTS = (
    *("sqlalchemy.orm", "pandas", "sqlalchemy.ext.asyncio", "numpy", "boto3"),
    *("requests", "jinja2", "yaml", "jsonschema", "email_validator"),
)
# It is in the module that imports pandas.
CALLED = "report_5"
FROZEN = "from generated import tools\nfrom toolfreeze.integrations.{} import adapt\n"
# Each contender defines `run(count)`, which makes the model ask for that many calls, and may
# replace `connect()`, which is open around the runs.
HEAD = "from contextlib import asynccontextmanager, nullcontext as connect\nURL = {!r}\n"
MAIN = f"""
import asyncio, sys, time
async def main():
    async with connect():
        {{preload}}
        assert "core" in await run(1)
        print(flush=True)
        {{settle}}
        for _ in sys.stdin:
            start = time.process_time()
            assert "core" in await run({CALLS})
            print((time.process_time() - start) / {CALLS}, flush=True)
asyncio.run(main())
"""
ASK = """
import asyncio, json, urllib.request
def ask(messages, tools):
    body = json.dumps({"messages": messages, "tools": tools}).encode()
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with opener.open(f"{URL}/chat/completions", body) as response:
        return json.load(response)["choices"][0]["message"]
"""
MCP_LOOP = f"""{ASK}
@asynccontextmanager
async def connect():
    global client, schemas
    async with Client(server) as client:
        listed = await client.list_tools()
        schemas = [each.input_schema for each in getattr(listed, "tools", listed)]
        yield
async def run(count):
    message = await asyncio.to_thread(ask, [{{"role": "user", "content": str(count)}}], schemas)
    for call in message["tool_calls"]:
        function = call["function"]
        result = await client.call_tool(function["name"], json.loads(function["arguments"]))
    return result.content[0].text
"""


class Contender(NamedTuple):
    """Two ways to make `made`, the framework's tools, and code that runs them."""

    own: str
    frozen: str
    run: str


CONTENDERS = {
    "pydantic-ai": Contender(
        "from pydantic_ai import FunctionToolset\nmade = FunctionToolset(functions)",
        FROZEN.format("pydantic_ai") + "made = adapt(tools)",
        """
from pydantic_ai import Agent
from pydantic_ai.models.openai import OpenAIChatModel
from pydantic_ai.providers.openai import OpenAIProvider
model = OpenAIChatModel("loopback", provider=OpenAIProvider(base_url=URL, api_key="none"))
agent = Agent(model, toolsets=[made])
async def run(count):
    return (await agent.run(str(count))).output
""",
    ),
    "LangChain": Contender(
        "from langchain_core.tools import tool\n"
        "made = [tool(f, parse_docstring=True) for f in functions]",
        FROZEN.format("langchain") + "made = adapt(tools)",
        f"""{ASK}
from langchain.agents import create_agent
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import convert_to_messages, convert_to_openai_messages
from langchain_core.outputs import ChatGeneration, ChatResult
from langchain_core.utils.function_calling import convert_to_openai_tool
class Model(BaseChatModel):
    _llm_type = "loopback"
    def bind_tools(self, tools, **options):
        return self.bind(tools=[convert_to_openai_tool(each) for each in tools])
    def _generate(self, messages, stop=None, run_manager=None, tools=()):
        [message] = convert_to_messages([ask(convert_to_openai_messages(messages), tools)])
        return ChatResult(generations=[ChatGeneration(message=message)])
agent = create_agent(Model(), made)
async def run(count):
    return (await agent.ainvoke({{"messages": [str(count)]}}))["messages"][-1].text
""",
    ),
    "OpenAI Agents": Contender(
        "from agents import function_tool\nmade = [function_tool(f) for f in functions]",
        FROZEN.format("openai_agents") + "made = adapt(tools)",
        """
from agents import Agent, OpenAIChatCompletionsModel, Runner
from openai import AsyncOpenAI
model = OpenAIChatCompletionsModel("loopback", AsyncOpenAI(base_url=URL, api_key="none"))
agent = Agent(name="analyst", model=model, tools=made)
async def run(count):
    return (await Runner.run(agent, str(count))).final_output
""",
    ),
    "FastMCP": Contender(
        "made = {'tools': functions}",
        FROZEN.format("fastmcp") + "made = {'providers': [adapt(tools)]}",
        f"from fastmcp import Client, FastMCP\nserver = FastMCP(**made){MCP_LOOP}",
    ),
    "Claude Agent SDK": Contender(
        """
from claude_agent_sdk import create_sdk_mcp_server, tool
def wrap(function):
    @tool(function.__name__, function.__doc__, {"team": str, "top": int, "unit": str})
    async def handler(arguments):
        return {"content": [{"type": "text", "text": function(**arguments)}]}
    return handler
made = create_sdk_mcp_server("tools", tools=[wrap(f) for f in functions])
""",
        FROZEN.format("claude_agent_sdk") + "made = adapt(tools)",
        f"from mcp import Client\nserver = made['instance']{MCP_LOOP}",
    ),
}


class Model(BaseHTTPRequestHandler):
    """Asks for as many calls as the prompt says, and then repeats the last result."""

    def do_POST(self) -> None:
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        assert len(request["tools"]) == TOOLS
        last = request["messages"][-1]
        message = {"role": "assistant", "content": last["content"]}
        if last["role"] == "user":
            count = int(last["content"])
            time.sleep(MODEL_SECONDS if count == 1 else 0)
            arguments = json.dumps({"team": "core", "top": 3, "unit": "week"})
            call = {"type": "function", "function": {"name": CALLED, "arguments": arguments}}
            message |= {
                "content": "",
                "tool_calls": [{"id": f"c{n}", **call} for n in range(count)],
            }
        choice = {"index": 0, "message": message, "finish_reason": "stop"}
        reply = {"id": "1", "object": "chat.completion", "created": 1, "model": "loopback"}
        body = json.dumps({**reply, "choices": [choice]}).encode()
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, format: str, *args: object) -> None:
        pass


def write_project(folder: Path) -> None:
    (folder / "app").mkdir()
    (folder / "app/__init__.py").touch()
    size = TOOLS // len(IMPORTS)
    for index, library in enumerate(IMPORTS):
        tools = "".join(TOOL.format(n=index * size + n, period="") for n in range(size))
        head = f"from typing import Literal\nimport {library}\n"
        (folder / f"app/m{index}.py").write_text(head + tools)
    settings = 'sources = ["app"]\ndiscover = "public"\nproviders = ["openai", "mcp"]\n'
    (folder / "pyproject.toml").write_text(f"[tool.toolfreeze]\n{settings}")
    subprocess.run(GENERATE, cwd=folder, check=True, stdout=subprocess.DEVNULL)


class Timed:
    """A contender's process, which has given its first result and now makes calls when asked."""

    def __init__(self, code: str, folder: Path) -> None:
        start = time.perf_counter()
        self._code = code
        self.process = subprocess.Popen(
            [sys.executable, "-c", code],
            cwd=folder,
            env={**ENVIRONMENT, "NO_PROXY": "127.0.0.1"},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            bufsize=0,
        )
        self._line()
        self.first_result = time.perf_counter() - start
        # The first run of many calls starts threads and waits for any import in progress.
        self.call()

    def call(self) -> float:
        """Return the CPU seconds of one call, from one more run."""
        assert self.process.stdin
        self.process.stdin.write(b"\n")
        return float(self._line())

    def _line(self) -> bytes:
        assert self.process.stdout
        return self.process.stdout.readline() or sys.exit(f"this failed:\n{self._code}")


def compare(contender: Contender, url: str, folder: Path, rounds: int) -> tuple[Pairs, Pairs]:
    """Time first results and calls, each as pairs of the framework's own tools and frozen ones."""
    own = f"{HEAD.format(url)}{FUNCTIONS}{contender.own}\n{contender.run}"
    frozen = f"{HEAD.format(url)}{contender.frozen}\n{contender.run}"
    own += MAIN.format(preload="", settle="")
    frozen += MAIN.format(preload="loading = tools.preload()", settle="loading.join()")
    firsts, calls = [], []
    for _ in range(rounds + 1):
        theirs, ours = Timed(own, folder), Timed(frozen, folder)
        with theirs.process, ours.process:
            firsts.append((theirs.first_result, ours.first_result))
            calls += [(theirs.call(), ours.call()) for _ in range(RUNS)]
    # The first round compiles bytecode.
    return firsts[1:], calls


def cells(pairs: Pairs, form: str, scale: float) -> str:
    """Write the median of each side, and the median of the pairs' ratios."""
    own, frozen = (form.format(median(each) * scale) for each in zip(*pairs, strict=True))
    return f"{own} | {frozen} | {median(ours / theirs for theirs, ours in pairs):.2f}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--only", choices=CONTENDERS, action="append")
    arguments = parser.parse_args()
    server = ThreadingHTTPServer(("127.0.0.1", 0), Model)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    url = f"http://127.0.0.1:{server.server_port}"
    print("| | First result, own | Frozen | Ratio | A call, own | Frozen | Ratio |")
    print("|---|--:|--:|--:|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as scratch:
        write_project(Path(scratch))
        for name in arguments.only or CONTENDERS:
            firsts, calls = compare(CONTENDERS[name], url, Path(scratch), arguments.rounds)
            row = name, cells(firsts, "{:.2f} s", 1), cells(calls, "{:,.0f} µs", 1e6)
            print(f"| {' | '.join(row)} |", flush=True)


if __name__ == "__main__":
    main()
