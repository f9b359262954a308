"""Ordinary programs that guard nothing. A build that reported them would be ignored."""

import pytest

from protections.conftest import WEB

GRAPH = "from langgraph.graph import StateGraph\nfrom langgraph.prebuilt import ToolNode\n"
AGENT = "agent = Agent('model', tools=[wipe, ping])\n"
OPENAI = "agent = Agent(name='a', instructions='Help.', tools=[wipe, ping])\n"

PROGRAMS = {
    "run": ("fastmcp", "if __name__ == '__main__':\n    mcp.run(transport='http', port=80)"),
    "transports": ("fastmcp", "def main(a):\n    if a.http: mcp.run('http')\n    else: mcp.run()"),
    "http_app": (
        "fastmcp",
        WEB + "import uvicorn\napp = mcp.http_app()\n"
        "app.add_middleware(CORSMiddleware, allow_origins=['*'])\nuvicorn.run(app)",
    ),
    "routes": (
        "fastmcp",
        WEB + "cors = [Middleware(CORSMiddleware, allow_origins=['*'])]\n"
        "Starlette(routes=[Mount('/', mcp.http_app(middleware=cors))], middleware=cors)",
    ),
    "mounted under a condition": (
        "fastmcp",
        WEB + "api = FastAPI()\nif os.getenv('MCP'): api.mount('/', mcp.http_app())",
    ),
    "auth of another web app": ("fastmcp", WEB + "FastAPI().add_middleware(Auth)"),
    "cached builder": (
        "fastmcp",
        "import streamlit\n@streamlit.cache_resource\ndef f(): return mcp",
    ),
    "guardrail around frozen tools": (
        "agents",
        "from toolfreeze.integrations.openai_agents import adapt\n"
        "Agent(name='a', tools=[*adapt(tools)], input_guardrails=[check])",
    ),
    "middleware around frozen tools": (
        "plain",
        "import fastmcp\nfrom toolfreeze.integrations.fastmcp import adapt\n"
        "fastmcp.tools.tool(wipe), fastmcp.tools.tool(ping)\n"
        "fastmcp.FastMCP(providers=[adapt(tools)], middleware=[check], auth=verifier)",
    ),
    "interrupt before frozen tools": (
        "langchain",
        GRAPH + "from toolfreeze.integrations.langchain import adapt\n"
        "from langgraph.types import interrupt\ndef review(state): interrupt('Go on?')\n"
        "ToolNode(adapt(tools))",
    ),
    "in a web app": (
        "fastmcp",
        "from fastapi import FastAPI\ninner = mcp.http_app()\n"
        "FastAPI(lifespan=inner.lifespan).mount('/', inner)",
    ),
    "prompts and resources": (
        "fastmcp",
        "@mcp.prompt\ndef p(): ...\n@mcp.resource('a://b')\ndef r(): ...\n"
        "@mcp.custom_route('/', ['GET'])\ndef h(q): ...",
    ),
    "mount": ("fastmcp", "top = FastMCP('top', instructions='Hello.')\ntop.mount(mcp)\ntop.run()"),
    "enable": ("fastmcp", "mcp.enable(tags={'admin'})"),
    "another tag": ("fastmcp", "mcp.disable(tags={'beta'})"),
    "another server": ("fastmcp", "other = FastMCP(auth=verifier)\nother.disable(tags={'admin'})"),
    "logging": (
        "fastmcp",
        "import logging\nlogging.disable()\nlog = logging.getLogger()\nlog.info('%s', mcp)\n"
        "print(mcp.name.upper(), mcp)",
    ),
    "logging middleware": (
        "fastmcp",
        "from fastmcp.server.middleware.logging import LoggingMiddleware\n"
        "mcp.add_middleware(LoggingMiddleware())",
    ),
    "no auth": (
        "fastmcp",
        "def make(auth=None): return FastMCP(auth=auth, middleware=[])\nmake().mount(mcp)",
    ),
    "client": (
        "fastmcp",
        "from fastmcp import Client\nasync def demo():\n"
        "    async with Client(mcp) as c: await c.call_tool('ping')",
    ),
    "listing": (
        "fastmcp",
        "async def show():\n"
        "    for t in await mcp.list_tools(): print(t.name, t.description.strip())",
    ),
    "asyncio": (
        "fastmcp",
        "import anyio, asyncio\nasyncio.run(mcp.run_async())\nanyio.run(mcp.run_async)",
    ),
    "direct call": ("fastmcp", "import jobs\njobs.every_day(wipe)\nping()"),
    "settings": ("mcp", "mcp.settings.port = 80\nmcp.run()"),
    "interrupt": (
        "server",
        "def main():\n    try:\n        s = FastMCP()\n        s.add_tool(wipe)\n"
        "        s.run()\n    except KeyboardInterrupt: pass",
    ),
    "missing key": (
        "server",
        "if not os.getenv('KEY'):\n    raise SystemExit(1)\nmcp.add_tool(wipe)",
    ),
    "exit": (
        "server",
        "import sys\ntry:\n    mcp.add_tool(wipe)\nexcept Exception:\n    sys.exit(1)",
    ),
    "version flag": (
        "server",
        "def main(a):\n    if a.version: return\n    s = FastMCP()\n    s.add_tool(wipe)",
    ),
    "subcommand": (
        "server",
        "def make():\n    s = FastMCP()\n    s.add_tool(wipe)\n    return s\ndef main(a):\n"
        "    if a.serve: make().run()",
    ),
    "register function": ("server", "def register(server): server.add_tool(wipe)\nregister(mcp)"),
    "optional import": (
        "plain",
        "try:\n    from fastmcp import FastMCP\nexcept ImportError:\n    FastMCP = None\n"
        "FastMCP(tools=[wipe, ping])",
    ),
    "singleton": (
        "server",
        "_s = None\ndef get():\n    global _s\n    if _s is None: _s = FastMCP()\n"
        "    return _s\nget().add_tool(wipe)",
    ),
    "run_sync": ("pydantic_ai", AGENT + "print(agent.run_sync('hi', deps=1).output.strip())"),
    "chat loop": (
        "pydantic_ai",
        AGENT + "while True:\n    if text := input(): agent.run_sync(text)",
    ),
    "instructions": (
        "pydantic_ai",
        AGENT + "@agent.instructions\ndef i(): ...\n@agent.output_validator\ndef v(o): ...",
    ),
    "stream": (
        "pydantic_ai",
        AGENT + "async def go():\n    async with agent.run_stream('a') as r: await r.get_output()",
    ),
    "toolset": ("pydantic_ai", "Agent(toolsets=[FunctionToolset([wipe, ping])], retries=2)"),
    "thinking": (
        "pydantic_ai",
        "from pydantic_ai.capabilities import Thinking\n"
        "Agent(tools=[wipe, ping], capabilities=[Thinking()])",
    ),
    "foreign tools": (
        "pydantic_ai",
        "import search\n"
        "Agent(tools=[wipe, ping, search.make_tool(), search.TOOL, *search.all_tools()])",
    ),
    "either model": (
        "pydantic_ai",
        "if os.getenv('A'): agent = Agent('a', tools=[wipe, ping])\n"
        "else: agent = Agent('b', tools=[wipe, ping])",
    ),
    "runner": (
        "agents",
        OPENAI + "def ask(q):\n    if q: return Runner.run_sync(agent, q, max_turns=3)",
    ),
    "result of a run": (
        "agents",
        OPENAI + "import ui\nresult = Runner.run_sync(agent, 'a')\n"
        "result.to_input_list()\nui.show(result)",
    ),
    "prompts alone": ("fastmcp", "mcp.disable(tags={'admin'}, components={'prompt'})"),
    "inner server": (
        "mcp",
        "inner = mcp._mcp_server\ninner.version = '1'\n"
        "inner.run(r, w, inner.create_initialization_options())",
    ),
    "list for a second agent": (
        "pydantic_ai",
        "fs = [ping]\nAgent(tools=fs)\nfs.append(wipe)\nAgent(tools=fs)",
    ),
    "workflow": (
        "plain",
        "from google.adk.agents import Agent, SequentialAgent\n"
        "SequentialAgent(name='s', sub_agents=[Agent(name='a', tools=[wipe, ping])])",
    ),
    "team": (
        "plain",
        "from autogen_agentchat import agents, teams\n"
        "teams.RoundRobinGroupChat([agents.AssistantAgent('a', m, tools=[wipe, ping])]).run()",
    ),
    "model of no known class": (
        "plain",
        "import langgraph\ndef ask(llm): return llm.bind_tools([wipe, ping])",
    ),
    "clone": ("agents", OPENAI + "Agent(name='b', handoffs=[agent.clone(name='c')])"),
    "as_tool": ("agents", OPENAI + "Agent(name='b', tools=[agent.as_tool('a', 'Asks.')])"),
    "enabled": ("agents", "wipe.is_enabled = True\nprint(wipe.name, wipe.params_json_schema)"),
    "invoke": (
        "langchain",
        "by_name = {t.name: t for t in [wipe, ping]}\nby_name[input()].invoke({})",
    ),
    "bind_tools": ("langchain", "def ask(llm): return llm.bind_tools([wipe, ping]).invoke('hi')"),
    "graph": (
        "langchain",
        GRAPH
        + "g = StateGraph(dict)\ng.add_node('t', ToolNode([wipe, ping]))\ng.add_node('m', print)\n"
        "g.add_edge('m', 't')\ng.compile(checkpointer=saver).invoke({})",
    ),
}


@pytest.mark.parametrize("name", PROGRAMS)
def test_nothing_is_reported(name, build):
    made = build(*PROGRAMS[name])
    assert [each["message"] for each in made.diagnostics] == []
    assert list(made.tools) == ["ping", "wipe"]


def test_tests_are_not_part_of_the_project(build):
    assert build("fastmcp", test_app="from app import mcp\nmcp.remove_tool('wipe')").codes == []


def test_a_dict_that_doubles_under_conditions_is_not_listed(build, monkeypatch):
    monkeypatch.setattr("toolfreeze.discover.flow.tracer.MAX_STEPS", 5000)
    source = "d = {'a': 1}\n" + "if os.getenv('A'): d.update(d)\n" * 20
    assert build("fastmcp", source).codes == []


def test_a_schema_that_is_assigned_to_a_listed_tool_is_refused(build):
    source = (
        "async def trim():\n    for t in await mcp.list_tools(): t.parameters = trimmed(t.name)"
    )
    made = build("fastmcp", source)
    assert (made.codes, list(made.tools)) == (["TF310", "TF310"], [])


def test_a_tool_that_asks_for_itself_still_asks(build):
    source = (
        "from langgraph.types import interrupt\n@tool\ndef pay() -> str:\n 'Pay.'\n interrupt(1)"
    )
    assert build("langchain", source).codes == []
