"""The ways in which a framework guards a tool. None may vanish when the tool is frozen."""

import textwrap

import pytest

from protections.conftest import WEB

HITL = "from langchain.agents import create_agent, middleware\n"
GRAPH = "from langgraph.graph import StateGraph\nfrom langgraph.prebuilt import *\n"
TRANSFORM = "from fastmcp.server.transforms import ToolTransform\n"
AUTH = "from fastmcp.server.middleware import AuthMiddleware\n"
GET_SERVER = "from fastmcp.server.dependencies import get_server\n"
BOTH = "safe = Agent(tools=[ping])\n"

# Each guards `wipe`, and leaves `ping` alone.
GUARDS_OF_ONE = {
    "disable by name": ("fastmcp", "mcp.disable(names={'wipe'})"),
    "disable by tag": ("fastmcp", "mcp.disable(tags={'admin'})"),
    "enable only": ("fastmcp", "mcp.enable(tags={'public'}, only=True)"),
    "alias": ("fastmcp", "server = mcp\nhide = server.disable\nhide(names={'wipe'})"),
    "provider": ("fastmcp", "mcp.local_provider.remove_tool('wipe')"),
    "helper": ("fastmcp", "def lock(s, tag): s.disable(tags={tag})\nlock(mcp, 'admin')"),
    "entry point": ("fastmcp", "def main():\n    mcp.disable(tags={'admin'})\n    mcp.run()"),
    "annotated parameter": ("fastmcp", "def lock(server: FastMCP): server.remove_tool('wipe')"),
    "under a condition": ("fastmcp", "if os.getenv('RO'):\n    mcp.disable(tags={'admin'})"),
    "loop of names": ("fastmcp", "for name in ('wipe', 'drop'):\n    mcp.remove_tool(name)"),
    "returned": ("fastmcp", "def server(): return mcp\nserver().disable(names={'wipe'})"),
    "attribute": (
        "fastmcp",
        """
        class App:
            def __init__(self, server): self.mcp = server
            def lock(self): self.mcp.disable(names={'wipe'})
        App(mcp).lock()
        """,
    ),
    "dict of servers": (
        "fastmcp",
        "ALL = {'a': mcp}\nfor s in ALL.values(): s.remove_tool('wipe')",
    ),
    "parent": (
        "fastmcp",
        "top = FastMCP('top')\ntop.mount(mcp)\ntop.disable(tags={'admin'})",
    ),
    "transform": ("fastmcp", TRANSFORM + "mcp.add_transform(ToolTransform({'wipe': config}))"),
    "running server": ("fastmcp", GET_SERVER + "def f(): get_server().remove_tool('wipe')"),
    "exclude_tags": ("fastmcp", "FastMCP(exclude_tags={'admin'}).mount(mcp)"),
    "include_tags": ("fastmcp", "mcp.include_tags = {'public'}"),
    "global setting": ("fastmcp", "import fastmcp\nfastmcp.settings.exclude_tags = {'admin'}"),
    "prefix first": ("fastmcp", "FastMCP(exclude_tags={'admin'}).mount('', mcp)"),
    "import_server": ("fastmcp", "FastMCP(exclude_tags={'admin'}).import_server('', server=mcp)"),
    "as_proxy": ("fastmcp", "FastMCP.as_proxy(mcp, exclude_tags={'admin'})"),
    "transformation": ("fastmcp", "mcp.add_tool_transformation('wipe', config)"),
    "enabled by a function": ("agents", "def is_admin(*_): ...\nwipe.is_enabled = is_admin"),
    "error text": ("langchain", "wipe.handle_tool_error = 'It failed.'"),
    "tool object": ("fastmcp", "wipe.disable()"),
    "fetched tool": ("fastmcp", "async def lock(): (await mcp.get_tool('wipe')).disable()"),
    "thread": (
        "fastmcp",
        "import asyncio\ndef lock(s): s.remove_tool('wipe')\nasyncio.to_thread(lock, mcp)",
    ),
    "remove_tool": ("mcp", "mcp.remove_tool('wipe')"),
    "private table": ("mcp", "del mcp._tool_manager._tools['wipe']"),
    "approval wrapper": ("pydantic_ai", BOTH + "FunctionToolset([wipe]).approval_required()"),
    "wrapper class": (
        "pydantic_ai",
        BOTH
        + "from pydantic_ai import FilteredToolset\nFilteredToolset(FunctionToolset([wipe]), f)",
    ),
    "tool added later": (
        "pydantic_ai",
        BOTH + "kit = FunctionToolset()\nseen = kit.filtered(check)\nkit.add_function(wipe)",
    ),
    "combined": (
        "pydantic_ai",
        BOTH
        + "from pydantic_ai import CombinedToolset\n"
        + "CombinedToolset([FunctionToolset([wipe])]).prepared(check)",
    ),
    "capability": (
        "pydantic_ai",
        BOTH
        + "from pydantic_ai.capabilities import PrepareTools\n"
        + "Agent(toolsets=[FunctionToolset([wipe])], capabilities=[PrepareTools(check)])",
    ),
    "capability of a run": (
        "pydantic_ai",
        BOTH
        + "from pydantic_ai.capabilities import PrepareTools\n"
        + "Agent(tools=[wipe]).run_sync('hi', capabilities=[PrepareTools(check)])",
    ),
    "spread keywords": (
        "pydantic_ai",
        BOTH + "more = {}\nmore['prepare_tools'] = f\nAgent(tools=[wipe], **more)",
    ),
    "partial constructor": (
        "pydantic_ai",
        BOTH + "from functools import partial\npartial(Agent, prepare_tools=check)(tools=[wipe])",
    ),
    "subclass": (
        "pydantic_ai",
        """
        class Guarded(Agent):
            def __init__(self, tools): super().__init__(tools=tools, prepare_tools=check)
        Guarded([wipe]), Agent(tools=[ping])
        """,
    ),
    "interrupt_on": (
        "langchain",
        HITL + "create_agent(m, [wipe, ping], "
        "middleware=[middleware.HumanInTheLoopMiddleware({'wipe': True})])",
    ),
    "interrupt_before": (
        "langchain",
        GRAPH + "create_react_agent(m, [wipe], interrupt_before=['tools'])",
    ),
    "compiled graph": (
        "langchain",
        GRAPH + "g = StateGraph(dict)\ng.add_node('t', ToolNode([wipe]))\n"
        "g.compile(interrupt_before=['t'])",
    ),
    "wrap_tool_call": ("langchain", GRAPH + "ToolNode([wipe], wrap_tool_call=check)"),
    "is_enabled": ("agents", "wipe.is_enabled = False"),
    "setattr": ("agents", "setattr(wipe, 'is_enabled', is_admin)"),
    "guardrails in a helper": (
        "agents",
        "def guard(t): t.tool_input_guardrails = [check]\nguard(wipe)",
    ),
    "appended guardrail": ("agents", "wipe.tool_input_guardrails.append(check)"),
    "copy": (
        "agents",
        "import dataclasses\nAgent(tools=[dataclasses.replace(wipe, is_enabled=check)])",
    ),
    "approval under a condition": (
        "agents",
        "if os.getenv('ASK'):\n    wipe.needs_approval = True",
    ),
    "chained builder": (
        "langchain",
        GRAPH + "StateGraph(dict).add_node('t', ToolNode([wipe])).add_edge('a', 't')"
        ".compile(interrupt_before=['t'])",
    ),
    "node that runs the tool": (
        "langchain",
        GRAPH + "def node(state): return wipe.invoke(state)\n"
        "StateGraph(dict).add_node(node).compile(interrupt_before=['node'])",
    ),
    "interrupt of a run": (
        "langchain",
        GRAPH + "create_react_agent(m, [wipe]).invoke({}, interrupt_before=['tools'])",
    ),
    "assert": ("fastmcp", "assert mcp.remove_tool('wipe') is None"),
    "mapped method": ("fastmcp", "list(map(mcp.remove_tool, ['wipe']))"),
    "zip": ("fastmcp", "for s, name in zip([mcp], ['wipe']): s.remove_tool(name)"),
    "next": ("fastmcp", "next(iter([mcp])).remove_tool('wipe')"),
    "chained server": ("fastmcp", "mcp.enable(tags={'public'}).disable(tags={'admin'})"),
    "proxy of a client": (
        "fastmcp",
        "from fastmcp import Client\nfrom fastmcp.server import create_proxy\n"
        "create_proxy(Client(mcp)).disable(names={'wipe'})",
    ),
    "object.__setattr__": ("agents", "object.__setattr__(wipe, 'is_enabled', False)"),
    "taken out of the schema": ("agents", "del wipe.params_json_schema['properties']['user']"),
    "another package's server": (
        "plain",
        "from company import mcp\nmcp.add_tool(wipe), mcp.add_tool(ping)\nmcp.remove_tool('wipe')",
    ),
    "server of no known class": (
        "plain",
        "def fill(s):\n    s.add_tool(wipe), s.add_tool(ping)\n    s.remove_tool('wipe')",
    ),
    "provider of a folder": (
        "server",
        "from fastmcp.tools import tool\nfrom fastmcp.server.providers import FileSystemProvider\n"
        "tool(wipe)\nFastMCP(providers=[FileSystemProvider('.')]).disable(names={'wipe', 'ping'})",
    ),
    "hook added later": (
        "plain",
        "from strands import Agent, tool\nAgent(tools=[tool(ping)])\n"
        "Agent(tools=[tool(wipe)]).hooks.add_callback(Event, check)",
    ),
    "handoff": (
        "agents",
        "from agents import handoff\n"
        "Agent(tools=[ping], handoffs=[handoff(Agent(tools=[wipe]), is_enabled=f)])",
    ),
}


@pytest.mark.parametrize("name", GUARDS_OF_ONE)
def test_a_protection_refuses_the_tool_that_it_covers(name, build):
    made = build(*GUARDS_OF_ONE[name])
    assert [(each["code"], each["tool"]) for each in made.diagnostics] == [("TF305", "app:wipe")]
    assert list(made.tools) == ["ping"]


@pytest.mark.parametrize(
    "source",
    [
        AUTH + "FastMCP(middleware=[AuthMiddleware(auth=check)]).mount(mcp)",
        AUTH + "mcp.middleware.append(AuthMiddleware(auth=check))",
        "mcp.disable(names=load_names())",
        "mcp.enable(tags={'admin', 'public'}, components={'prompt'}, only=True)",
        "mcp.enable(tags={'admin', 'public'}, version=spec, only=True)",
    ],
)
def test_a_protection_of_every_tool(source, build):
    made = build("fastmcp", source)
    assert made.codes == ["TF305", "TF305"]
    assert made.tools == {}


APPROVALS = {
    "registered by a toolkit": (
        "plain",
        """
        from agno.tools import Toolkit
        class Kit(Toolkit):
            def __init__(self):
                super().__init__(requires_confirmation_tools=['wipe'])
                self.register(wipe), self.register(ping)
        """,
    ),
    "loop": ("agents", "for each in [wipe]:\n    each.needs_approval = True"),
    "fetched from a toolset": (
        "pydantic_ai",
        "FunctionToolset([wipe, ping]).tools['wipe'].requires_approval = True",
    ),
    "fetched from a toolkit": (
        "plain",
        "from agno.tools import Toolkit\n"
        "Toolkit(tools=[wipe, ping]).functions['wipe'].requires_confirmation = True",
    ),
    "by name": (
        "agents",
        "for t in Agent(tools=[wipe, ping]).tools:\n"
        "    if t.name in {'wipe'}: t.needs_approval = True",
    ),
    "toolset": (
        "pydantic_ai",
        BOTH
        + "def kit(): return FunctionToolset(requires_approval=True)\nkit().add_function(wipe)",
    ),
    "table": (
        "pydantic_ai",
        "Agent(tools=[Tool(f, requires_approval=ask) for f, ask in [(wipe, True), (ping, False)]])",
    ),
    "factory": (
        "pydantic_ai",
        "def make(f, **options): return Tool(f, **options)\n"
        "Agent(tools=[make(wipe, requires_approval=True), make(ping)])",
    ),
    "toolkit": (
        "plain",
        """
        from agno.tools import Toolkit
        class Kit(Toolkit):
            def __init__(self, **keywords): super().__init__(tools=[wipe, ping], **keywords)
        Kit(requires_confirmation_tools=['wipe'])
        """,
    ),
}


@pytest.mark.parametrize("name", APPROVALS)
def test_an_approval_is_carried_over(name, build):
    made = build(*APPROVALS[name])
    assert (made.codes, list(made.tools)) == ([], ["ping", "wipe"])
    assert made.option("requires_confirmation") == ["wipe"]


@pytest.mark.parametrize(
    "body",
    [
        "return lambda f: kit.tool_plain(requires_approval=ask)(f)",
        "return kit.tool_plain(requires_approval=ask)",
        "def mark(f):\n        kit.add_function(f, requires_approval=ask)\n        return f\n"
        "    return mark",
    ],
)
def test_a_listed_decorator_keeps_its_approval(body, build):
    source = f"""
kit = FunctionToolset()
def offered(ask=False):
    {body}
@offered(ask=True)
def drain() -> str:
    "Drain."
@offered()
def fill() -> str:
    "Fill."
"""
    made = build("pydantic_ai", source, {"decorators": ["app.offered"]})
    assert (made.codes, list(made.tools)) == ([], ["drain", "fill"])
    assert made.option("requires_confirmation") == ["drain"]


FINDINGS = {
    "auth of a parent": ("TF307", "fastmcp", "FastMCP(auth=verifier).mount(mcp)"),
    "auth set later": ("TF307", "fastmcp", "mcp.auth = make_auth()"),
    "own middleware": ("TF307", "fastmcp", "class Own: ...\nmcp.add_middleware(Own())"),
    "override": (
        "TF307",
        "fastmcp",
        "class Own(FastMCP):\n    async def call_tool(self, name): ...\nOwn().mount(mcp)",
    ),
    "guardrails": ("TF307", "agents", "Agent(tools=[wipe, ping], input_guardrails=[check])"),
    "switch": ("TF309", "mcp", "for n in os.environ['OFF'].split(): mcp.remove_tool(n)"),
    "callback": ("TF309", "fastmcp", "def lifespan(server): server.disable(tags={'admin'})"),
    "escaping server": ("TF310", "fastmcp", "import gateway\ngateway.protect(mcp)"),
    "escaping list": ("TF310", "langchain", "import gateway\ngateway.protect([wipe, ping])"),
    "list of functions": ("TF310", "fastmcp", "import gateway\ngateway.prune([wipe, ping])"),
    "stored on an object": ("TF310", "fastmcp", "import gateway\ngateway.make().server = mcp"),
    "stored on a module": ("TF310", "fastmcp", "import gateway\ngateway.server = mcp"),
    "namespace object": ("TF310", "fastmcp", "import types\ntypes.SimpleNamespace(s=mcp)"),
    "uncalled method": ("TF310", "fastmcp", "import jobs\njobs.at_night(mcp.disable)"),
    "method by name": ("TF310", "fastmcp", "getattr(mcp, os.environ['OP'])(tags={'admin'})"),
    "patched part": ("TF310", "mcp", "mcp._tool_manager.call_tool = guarded"),
    "inner middleware": ("TF310", "mcp", "mcp._lowlevel_server.middleware.append(guard)"),
    "inner handler": ("TF307", "mcp", "@mcp._mcp_server.call_tool()\nasync def guard(name): ..."),
    "middleware of a run": ("TF307", "fastmcp", "mcp.run('http', middleware=[auth])"),
    "auth of a classmethod": (
        "TF307",
        "fastmcp",
        "FastMCP.from_fastapi(a, auth=v).mount(mcp)  # toolfreeze: ignore[TF405]",
    ),
    "session": ("TF309", "fastmcp", "def lock(ctx): ctx.disable_components(tags={'admin'})"),
    "node that asks": (
        "TF307",
        "langchain",
        "from langgraph.types import interrupt\ndef review(state): interrupt({'ask': 'Go on?'})",
    ),
    "own ToolNode": (
        "TF307",
        "langchain",
        GRAPH + "class Own(ToolNode):\n    def _run_one(self, call): ...\nOwn([wipe, ping])",
    ),
    "own toolset": (
        "TF307",
        "pydantic_ai",
        "from pydantic_ai import AbstractToolset\nclass Own(AbstractToolset):\n"
        "    def __init__(self, inner): self.inner = inner\nOwn(FunctionToolset([wipe, ping]))",
    ),
    "guardrail of a run": (
        "TF307",
        "agents",
        "from agents import RunConfig, input_guardrail\n@input_guardrail\ndef check(): ...\n"
        "RunConfig(input_guardrails=[check])",
    ),
    "toolset for each run": (
        "TF308",
        "pydantic_ai",
        "kit = FunctionToolset([wipe, ping])\n"
        "Agent(toolsets=[lambda ctx: kit if ctx.deps else None])",
    ),
    "unknown method": ("TF310", "fastmcp", "mcp.lock_down()"),
    "unknown keyword": ("TF310", "pydantic_ai", "Agent(tools=[wipe, ping], quota=3)"),
    "unread keywords": ("TF310", "pydantic_ai", "Agent(tools=[wipe, ping], **load())"),
    "piped": ("TF310", "langchain", "chains = [check | each for each in (wipe, ping)]"),
    "decorated builder": (
        "TF310",
        "fastmcp",
        "import gateway\n@gateway.protected\ndef make():\n"
        "    top = FastMCP()\n    top.mount(mcp)\n    return top",
    ),
    "running server": ("TF307", "fastmcp", GET_SERVER + "def f(): get_server().add_middleware(m)"),
    "server of a context": ("TF307", "fastmcp", "def f(ctx): ctx.fastmcp.add_middleware(m)"),
    "patched class": ("TF310", "fastmcp", "FastMCP.call_tool = guarded"),
    "app's middleware": ("TF307", "fastmcp", "mcp.http_app().add_middleware(Auth, key=1)"),
    "middleware of http_app": ("TF307", "fastmcp", "mcp.http_app(middleware=[auth])"),
    "outer app": (
        "TF307",
        "mcp",
        WEB + "api = FastAPI()\napi.add_middleware(Auth)\napi.mount('/', mcp.sse_app())",
    ),
    "middleware function": (
        "TF307",
        "fastmcp",
        WEB + "api = FastAPI()\napi.mount('/', mcp.http_app())\n"
        "@api.middleware('http')\nasync def check(request, call_next): ...",
    ),
    "routes": (
        "TF307",
        "fastmcp",
        WEB + "Starlette(routes=[Mount('/', app=mcp.http_app())], middleware=[Middleware(Auth)])",
    ),
    "class around the app": (
        "TF307",
        "fastmcp",
        "class Auth:\n    def __init__(self, app): ...\n    async def __call__(self, *a): ...\n"
        "Auth(mcp.http_app())",
    ),
    "function around the app": (
        "TF307",
        "fastmcp",
        "inner = mcp.http_app()\nasync def app(scope, *rest):\n"
        "    if scope['user']: await inner(scope, *rest)",
    ),
    "package around the app": ("TF310", "fastmcp", "import gateway\ngateway.Auth(mcp.http_app())"),
}


@pytest.mark.parametrize("name", FINDINGS)
def test_what_may_guard_a_server_refuses_its_tools(name, build):
    code, *program = FINDINGS[name]
    made = build(*program)
    assert (made.codes, made.tools) == ([code, code], {})
    assert "ping and wipe" in made.diagnostics[0]["message"]


@pytest.mark.parametrize(
    "name", ["auth set later", "switch", "escaping server", "app's middleware"]
)
def test_the_remedies_work(name, build):
    code, head, source = FINDINGS[name]
    for made in (
        build(head, f"{source}  # toolfreeze: ignore[{code}]"),
        build(head, source, {"dispatch": False}),
    ):
        assert (made.codes, list(made.tools)) == ([], ["ping", "wipe"])


@pytest.mark.parametrize(
    "program",
    [
        ("fastmcp", "FastMCP().mount(mcp, namespace=input())"),
        ("fastmcp", "FastMCP().mount(mcp, tool_names={'wipe': 'erase'})"),
        ("pydantic_ai", "FunctionToolset([wipe, ping]).prefixed('disk')"),
    ],
)
def test_a_renaming_is_one_warning(program, build):
    made = build(*program)
    assert (made.codes, list(made.tools)) == (["TF306"], ["ping", "wipe"])


@pytest.mark.parametrize("arguments", ["mcp, namespace='disk'", "'disk', mcp"])
def test_a_namespace_is_in_the_name(arguments, build):
    made = build("fastmcp", f"FastMCP().mount({arguments})")
    assert (made.codes, list(made.tools)) == ([], ["disk_ping", "disk_wipe"])


def test_a_prefix_that_the_settings_give_is_not_reported(build):
    made = build("fastmcp", "FastMCP().mount(mcp, 'disk')", {"prefixes": {"app": "disk_"}})
    assert (made.codes, list(made.tools)) == ([], ["disk_ping", "disk_wipe"])


def test_a_tool_that_the_settings_rename_is_still_covered(build):
    settings = {"options": {"wipe": {"name": "erase"}}}
    assert list(build("fastmcp", "mcp.remove_tool('wipe')", settings).tools) == ["ping"]


REGISTER = "def register(server): server.add_tool(wipe)\n"
CONDITIONS = {
    "early return": "def setup():\n    if os.getenv('RO'): return\n    mcp.add_tool(wipe)\nsetup()",
    "try": "try:\n    import disk\n    mcp.add_tool(wipe)\nexcept ImportError: pass",
    "suppress": "from contextlib import suppress\nwith suppress(OSError): mcp.add_tool(wipe)",
    "loop": "for _ in load(): mcp.add_tool(wipe)",
    "while": "while wanted(): mcp.add_tool(wipe)",
    "continue": "for f in [wipe]:\n    if f.__name__ in load(): continue\n    mcp.add_tool(f)",
    "and": "os.getenv('RW') and mcp.add_tool(wipe)",
    "or": "os.getenv('RO') or mcp.add_tool(wipe)",
    "ternary": "mcp.add_tool(wipe) if os.getenv('RW') else None",
    "match": "match os.getenv('MODE'):\n    case 'rw': mcp.add_tool(wipe)",
    "call": REGISTER + "if os.getenv('RW'): register(mcp)",
    "constant": REGISTER + "WRITES = False\nif WRITES: register(mcp)",
    "settings": REGISTER
    + "from pydantic_settings import BaseSettings\n"
    + "class S(BaseSettings):\n    writes: bool = True\nif S().writes: register(mcp)",
    "mount": "sub = FastMCP()\nsub.add_tool(wipe)\nif os.getenv('RW'): mcp.mount(sub)",
    "append": "fs = []\nif os.getenv('RW'): fs.append(wipe)\nfor f in fs: mcp.add_tool(f)",
    "rebound list": "fs = [wipe, ping]\nif os.getenv('RO'): fs = [ping]\nFastMCP(tools=fs)",
    "removed": "fs = [wipe]\nif os.getenv('RO'): fs.remove(wipe)\nFastMCP(tools=fs)",
    "removed later": "fs = [wipe]\nFastMCP(tools=fs)\nif os.getenv('RO'): fs.remove(wipe)",
    "appended later": "fs = []\nFastMCP(tools=fs)\nfs.append(wipe)",
    "comprehension": "FastMCP(tools=[f for f in [wipe] if allowed(f)])",
    "filter": "FastMCP(tools=list(filter(allowed, [wipe])))",
    "lookup": "FastMCP(tools={'rw': [wipe], 'ro': []}[os.environ['MODE']])",
}


@pytest.mark.parametrize("name", CONDITIONS)
def test_a_condition_in_any_form_is_reported(name, build):
    made = build("server", CONDITIONS[name])
    assert [(each["code"], each["tool"]) for each in made.diagnostics] == [("TF308", "app:wipe")]
    assert list(made.tools) == ["ping"]


ADMIN = "from app import mcp\n@mcp.tool\ndef drop() -> str:\n    'Drop.'"


@pytest.mark.parametrize(
    ("main", "codes"),
    [
        ("if os.getenv('ADMIN'):\n    import admin", ["TF308"]),
        ("def load():\n    import admin\nif os.getenv('ADMIN'): load()", ["TF308"]),
        ("if os.getenv('ADMIN'):\n    importlib.import_module('admin')", ["TF308"]),
        ("import admin", []),
        ("if os.getenv('A'):\n    import admin\nelse:\n    from admin import drop", []),
    ],
)
def test_a_conditional_import(main, codes, build):
    main = f"import importlib, os, app\n{main}"
    assert build("fastmcp", "", {"sources": ["*.py"]}, admin=ADMIN, main=main).codes == codes


def test_a_conditional_import_by_a_relative_name(build):
    main = "import importlib, os, app\nif os.getenv('A'): importlib.import_module('..admin', 'a.b')"
    files = {"a/admin": ADMIN, "main": main}
    assert build("fastmcp", "", {"sources": ["*.py", "a"]}, **files).codes == ["TF308"]


def test_a_conditional_import_counts_though_another_program_has_no_condition(build):
    main = "import os, app\nif os.getenv('ADMIN'):\n    import admin"
    made = build("fastmcp", "", {"sources": ["*.py"]}, admin=ADMIN, main=main, docs="import admin")
    assert (made.codes, list(made.tools)) == (["TF308"], ["ping", "wipe"])


@pytest.mark.parametrize(
    ("head", "source", "masked"),
    [
        ("fastmcp", "", False),
        ("fastmcp", "FastMCP(mask_error_details=False).mount(mcp)", False),
        ("fastmcp", "FastMCP(mask_error_details=True).mount(mcp)", True),
        ("fastmcp", "import fastmcp\nfastmcp.settings.mask_error_details = True", True),
        ("fastmcp", "FastMCP(mask_error_details=bool(os.getenv('PROD'))).mount(mcp)", True),
        (
            "plain",
            "from mcp.server.mcpserver import MCPServer\nMCPServer(tools=[wipe, ping])",
            True,
        ),
        (
            "plain",
            "from mcp.server.mcpserver import MCPServer\n"
            "def fill(s): s.add_tool(wipe), s.add_tool(ping)\nfill(MCPServer())",
            True,
        ),
    ],
)
def test_errors_are_masked_where_the_framework_masks_them(head, source, masked, build):
    assert build(head, source).option("mask_errors") == ["ping", "wipe"] * masked


OURS = """
from toolfreeze import Injected, tool
@tool({options})
def refund({parameters}) -> str:
    "Refund."
"""


@pytest.mark.parametrize(
    ("options", "parameters", "use", "codes"),
    [
        ("requires_confirmation=True", "", "Agent(tools=[refund])", ["TF311"]),
        ("", "user: Injected[str]", "FunctionToolset().add_function(refund)", ["TF311"]),
        ("timeout=5", "", "Agent(tools=[Tool(f) for f in [refund]])", ["TF311"]),
        ("title='Refund'", "", "Agent(tools=[refund])", []),
        (
            "requires_confirmation=True",
            "",
            "from toolfreeze.integrations.pydantic_ai import adapt\nfrom generated import tools\n"
            "Agent(toolsets=[adapt(tools)])",
            [],
        ),
    ],
)
def test_our_tool_in_a_framework(options, parameters, use, codes, build):
    source = OURS.format(options=options, parameters=parameters)
    assert build("pydantic_ai", source + use).codes == codes


@pytest.mark.parametrize(
    "source",
    [
        "mcp.remove_tool('wipe')  # toolfreeze: ignore[TF305]",
        "@mcp.tool  # toolfreeze: ignore[TF305]\ndef drop() -> str:\n    'Drop.'\n"
        "mcp.remove_tool('drop')",
    ],
)
def test_a_protection_is_ignored_at_the_call_or_at_the_tool(source, build):
    made = build("fastmcp", source)
    assert made.codes == []
    assert "wipe" in made.tools


def test_without_dispatch_no_protection_is_reported(build):
    source = "mcp.remove_tool('wipe')\nmcp.auth = auth\nif os.getenv('A'): mcp.add_tool(wipe)"
    made = build("fastmcp", source, {"dispatch": False})
    assert (made.codes, list(made.tools)) == ([], ["ping", "wipe"])


def test_an_edit_in_a_far_module_changes_the_verdict(build, project):
    def tools(**modules):
        return build("fastmcp", **modules)

    assert tools().codes == []
    main = "from app import mcp\nimport rules\nrules.apply(mcp)"
    assert tools(main=main, rules="def apply(server): ...").codes == []
    assert list(tools(rules="def apply(s): s.disable(tags={'admin'})").tools) == ["ping"]
    masking = "import fastmcp\ndef apply(s): fastmcp.FastMCP(mask_error_details=True).mount(s)"
    assert tools(rules=masking).option("mask_errors") == ["ping", "wipe"]
    (project.folder / "main.py").unlink()
    made = tools()
    assert (made.codes, list(made.tools), made.option("mask_errors")) == ([], ["ping", "wipe"], [])


def test_a_module_is_not_frozen_again_for_a_protection_elsewhere(build, monkeypatch):
    build("fastmcp", main="from app import mcp")
    monkeypatch.delattr("toolfreeze.build.workers.freeze")
    made = build("fastmcp", main="from app import mcp\nmcp.disable(tags={'admin'})")
    assert list(made.tools) == ["ping"]


def test_a_project_that_takes_too_long_to_follow_is_refused(build, monkeypatch):
    monkeypatch.setattr("toolfreeze.discover.flow.tracer.MAX_STEPS", 5)
    assert "TF312" in build("fastmcp").codes


@pytest.mark.parametrize(("most", "codes"), [(200, ["TF305"]), (100, ["TF312", "TF312", "TF405"])])
def test_too_much_source_that_leads_to_tools_is_refused(most, codes, build, monkeypatch):
    monkeypatch.setattr("toolfreeze.discover.prefilter.MAX_INDIRECT_BYTES", most)
    made = build(
        "fastmcp",
        first="import app\ndef get(): return app.mcp",
        second="from first import get\nserver = get()",
        third="from second import server\nserver.auth = None\nserver.disable(names={'wipe'})",
    )
    assert made.codes == codes
    assert list(made.tools) == ([] if "TF312" in codes else ["ping"])


@pytest.mark.parametrize(("source", "is_advised"), [("", False), ("mcp.auth = verifier", True)])
def test_init_says_when_calls_should_stay_in_the_framework(source, is_advised, build, project):
    build("fastmcp", source)
    project.write({"pyproject.toml": "", "main.py": "import toolfreeze"})
    assert ("dispatch = false" in project.cli("init").stdout) is is_advised


def test_a_server_from_a_module_that_is_no_source(build):
    source = "import servers\nmcp = servers.make()\nmcp.disable(names={'wipe'})\nmcp.add_tool(wipe)"
    servers = "from fastmcp import FastMCP\ndef make(): return FastMCP()"
    assert build("plain", source, servers=servers).codes == ["TF305"]


FAR = {
    "imported by name": (
        "fastmcp",
        "",
        "import importlib\nimportlib.import_module('app').mcp.remove_tool('wipe')",
    ),
    "hook of the process": (
        "plain",
        "from crewai.tools import tool\nwiper = tool(wipe)",
        "from crewai.hooks import before_tool_call\n@before_tool_call\ndef check(call): ...",
    ),
    "plugin class": (
        "plain",
        "from semantic_kernel.functions import kernel_function\n"
        "class Disk:\n    @kernel_function\n    def wipe(self) -> str:\n        'Wipe.'",
        "from app import Disk\nfrom semantic_kernel import Kernel\nkernel = Kernel()\n"
        "kernel.add_plugin(Disk())\nkernel.add_filter('function_invocation', check)",
    ),
}


@pytest.mark.parametrize("name", FAR)
def test_a_protection_in_a_module_that_is_no_source(name, build):
    head, source, main = FAR[name]
    made = build(head, source, main=main)
    assert made.codes == ["TF305"]
    assert "wipe" not in made.tools


def test_an_approval_of_a_public_function_in_a_module_that_is_no_source(build):
    main = "import app, agents\nagents.function_tool(app.wipe, needs_approval=True)"
    made = build("plain", "", {"discover": "public"}, main=main)
    assert (made.codes, list(made.tools)) == (["TF305"], ["ping"])


@pytest.mark.parametrize("default", ["Deps.user", "TABLE['user']", "by_partial()", "by_lambda()"])
def test_a_dependency_stays_hidden_however_it_is_kept(default, build):
    source = f"""
    from functools import partial
    from fastmcp.dependencies import Depends
    class Deps:
        user = Depends(load)
    TABLE = {{'user': Depends(load)}}
    by_partial = partial(Depends, load)
    by_lambda = lambda: Depends(load)
    @mcp.tool
    def whoami(user: str = {default}) -> str:
        "Name the user."
    """
    assert build("fastmcp", source).tools["whoami"]["input_schema"]["properties"] == {}


@pytest.mark.parametrize(
    ("default", "passed", "visible"),
    [
        ("None", "Depends(load)", []),
        ("None", "who=Depends(load)", []),
        ("Depends(load)", "", []),
        ("None", "'ada'", ["user"]),
    ],
)
def test_a_dependency_stays_hidden_through_a_parameter(default, passed, visible, build):
    source = f"""
    from fastmcp.dependencies import Depends
    def register(who={default}):
        @mcp.tool
        def whoami(user: str = who) -> str:
            "Name the user."
    register({passed})
    """
    assert list(build("fastmcp", source).tools["whoami"]["input_schema"]["properties"]) == visible


@pytest.mark.parametrize(
    ("passed", "visible"),
    [("Depends(load)", []), ("Depends(dependency=load)", []), ("Own()", []), ("'ada'", ["user"])],
)
def test_a_dependency_stays_hidden_when_another_module_passes_it_in(passed, visible, build):
    source = """
    def register(who):
        @mcp.tool
        def whoami(user: str = who) -> str:
            "Name the user."
    """
    main = (
        "import app\nfrom fastmcp.dependencies import Dependency, Depends\n"
        f"def load(): ...\nclass Own(Dependency): ...\napp.register({passed})"
    )
    made = build("fastmcp", source, main=main)
    assert list(made.tools["whoami"]["input_schema"]["properties"]) == visible


@pytest.mark.parametrize(
    ("module", "call", "is_refused"),
    [
        ("agents", "function_tool(wipe, output_type=Public)", True),
        ("agents", "function_tool(wipe, failure_error_function=hide)", True),
        ("agents", "function_tool(wipe, failure_error_function=None)", False),
        (
            "langchain_core.tools",
            "StructuredTool.from_function(wipe, handle_tool_error='No')",
            True,
        ),
        (
            "langchain_core.tools",
            "StructuredTool.from_function(wipe, handle_tool_error=True)",
            False,
        ),
        ("fastmcp", "Tool.from_function(wipe, serializer=redact)", True),
        ("fastmcp", "FastMCP(tools=[wipe], tool_serializer=redact)", True),
        ("langgraph.prebuilt", "ToolNode([wipe], handle_tool_errors='No')", True),
        ("langgraph.prebuilt", "ToolNode([wipe], handle_tool_errors=True)", False),
        ("crewai.tools", "tool(wipe, result_schema=Public)", True),
        ("google.adk.agents", "Agent(tools=[wipe], on_tool_error_callback=hide)", True),
    ],
)
def test_a_filter_of_results_or_errors_is_a_protection(module, call, is_refused, build):
    made = build("plain", f"import {module}\n{module}.{call}")
    assert (made.codes, list(made.tools)) == ((["TF305"], []) if is_refused else ([], ["wipe"]))


OWN_MARKER = """
import functools, gateway, inspect
from fastmcp import FastMCP
ALL, mcp = {{}}, FastMCP()
class Guarded:
    def __init__(self, function): self.function = function
    def __call__(self):
        check()
        return self.function()
def guarded(function):
    @functools.wraps(function)
    def checked(**arguments):
        check()
        return function(**arguments)
    return checked
def {name}(function):
    {body}
@{name}
def drop() -> str:
    "Drop."
"""


@pytest.mark.parametrize("name", ["tool", "offer"])
@pytest.mark.parametrize(
    ("body", "is_refused"),
    [
        ("ALL['a'] = guarded(function); return function", True),
        ("ALL['a'] = lambda: check() and function(); return function", True),
        ("ALL['a'] = Guarded(function); return function", True),
        ("ALL['a'] = gateway.signed_in(function); return function", True),
        ("mcp.add_tool(guarded(function)); return function", True),
        ("ALL['a'] = guarded(guarded(function)); return ALL['a']", False),
        ("return mcp.tool(guarded(function))", False),
        ("ALL['a'] = function, inspect.signature(function); return function", False),
    ],
)
def test_a_wrapper_that_the_projects_marker_keeps_to_itself(name, body, is_refused, build):
    settings = {"decorators": ["app.offer"] * (name == "offer")}
    made = build("plain", OWN_MARKER.format(name=name, body=body), settings)
    assert (made.codes, list(made.tools)) == ((["TF305"], []) if is_refused else ([], ["drop"]))


@pytest.mark.parametrize(
    "marker",
    [
        "def keep(function):\n    ALL['a'] = guarded(function)\n    return function\ntool = keep",
        "class tool:\n    def __init__(self, function): ALL['a'] = guarded(function)",
    ],
)
def test_a_marker_of_the_projects_in_any_form(marker, build):
    source = OWN_MARKER.format(name="tool", body="...").replace("@tool", f"{marker}\n@tool")
    assert build("plain", source).codes == ["TF305"]


@pytest.mark.parametrize(
    ("module", "main", "code"),
    [
        ("run-server", "from app import mcp\nmcp.add_middleware(Auth())", "TF307"),
        ("config", "import fastmcp\nfastmcp.settings.include_tags = {'none'}", "TF305"),
        ("lock", GET_SERVER + "def lock(): get_server().add_middleware(Auth())", "TF307"),
        ("web", "from app import mcp\napp = mcp.http_app()\napp.add_middleware(Auth)", "TF307"),
    ],
)
def test_a_guard_in_a_module_that_no_source_imports(module, main, code, build):
    made = build("fastmcp", **{module: main})
    assert (made.codes, made.tools) == ([code, code], {})


@pytest.mark.parametrize(
    ("entry", "parameter", "codes"),
    [
        ("user", "user: str", []),
        ("user", "user_id: str", ["TF009"]),
        ("user", "**given: Unpack[Given]", []),
        ("user", "user: str, size: Unknown", ["TF202"]),
        ("db.Session", "session: db.Session | None", []),
        ("db.Session", "session: str", ["TF009"]),
    ],
)
def test_an_inject_entry_must_fit_a_parameter(entry, parameter, codes, build):
    head = "import db\nfrom typing import *\nclass Given(TypedDict):\n    user: str"
    source = head + OURS.format(options="", parameters=parameter)
    assert build("plain", source, {"inject": [entry], "ignore": ["TF103"]}).codes == codes


@pytest.mark.parametrize(
    ("ignored", "kept"), [([], ["ping"]), (["TF009"], ["lookup", "ping", "rename"])]
)
def test_an_inject_entry_that_fits_nothing_leaves_out_what_it_may_have_hidden(ignored, kept, build):
    source = '''
        def lookup(user_id: str) -> str:
            """Look a user up."""

        def rename(owner: str, name: str) -> str:
            """Rename a user."""
    '''
    functions = ["app:ping", "app:lookup", "app:rename"]
    settings = {"functions": functions, "inject": ["user"], "ignore": ["TF103", *ignored]}
    made = build("plain", source, settings)
    assert sorted(made.tools) == kept
    assert made.codes == ["TF009"] * (3 - len(kept))


@pytest.mark.parametrize(
    ("entry", "kept"),
    [({"requires_confirmation": True}, ["ping"]), ({"timeout": 5}, ["ping", "wipe"])],
)
def test_an_entry_for_a_renamed_tool_leaves_out_what_it_may_have_guarded(entry, kept, build):
    options = {"erase": entry, "ping": {"timeout": 5}}
    made = build("plain", settings={"functions": ["app:ping", "app:wipe"], "options": options})
    assert (made.codes, sorted(made.tools)) == (["TF005"], kept)


FLAGS = {
    "a global": ("WRITE = True", "conf.WRITE", "conf.WRITE = False"),
    "an item": ("MODE = {'kind': 'all'}", "conf.MODE['kind'] == 'all'", "conf.MODE['kind'] = ''"),
    "an attribute": (
        "class Mode:\n    def __init__(self): self.locked = False\nmode = Mode()",
        "not conf.mode.locked",
        "conf.mode.locked = True",
    ),
    "a class's attribute": ("class Mode:\n    write = 1", "conf.Mode.write", "conf.Mode.write = 0"),
}


@pytest.mark.parametrize("name", FLAGS)
def test_a_flag_is_a_condition_once_any_file_sets_it(name, build):
    conf, test, change = FLAGS[name]
    source = f"import conf\nif {test}:\n    mcp.add_tool(wipe)"
    made = build("server", source, conf=conf, main="import conf")
    assert (made.codes, list(made.tools)) == ([], ["ping", "wipe"])
    made = build("server", source, main=f"import conf\ndef main():\n    {change}")
    assert (made.codes, list(made.tools)) == (["TF308"], ["ping"])


@pytest.mark.parametrize(
    "more",
    [
        "def lock():\n    global WRITE\n    WRITE = False",
        "try:\n    from local_settings import *\nexcept ImportError:\n    pass",
    ],
)
def test_a_flag_is_a_condition_if_its_own_module_may_set_it(more, build):
    source = "from conf import WRITE\nif WRITE:\n    mcp.add_tool(wipe)"
    made = build("server", source, conf=f"WRITE = True\n{more}")
    assert (made.codes, list(made.tools)) == (["TF308"], ["ping"])


def test_a_flag_that_only_stops_a_second_registration_is_no_condition(build):
    source = """
        done = False
        def register():
            global done
            if not done:
                done = True
                mcp.add_tool(wipe)
        register()
    """
    made = build("server", source)
    assert (made.codes, list(made.tools)) == ([], ["ping", "wipe"])


@pytest.mark.parametrize(
    ("source", "code", "kept"),
    [
        ("FastMCP(auth=conf.VALUE).add_tool(wipe)", "TF307", None),
        ("mcp.tool(wipe, name=conf.VALUE + '_wipe')", "TF304", "disk"),
    ],
)
def test_an_argument_is_not_known_once_any_file_sets_it(source, code, kept, build):
    source = f"import conf\n{source}"
    assert build("server", source, conf=f"VALUE = {kept!r}", main="").codes == []
    made = build("server", source, main="import conf, os\nconf.VALUE = os.environ['VALUE']")
    assert (made.codes, list(made.tools)) == ([code], ["ping"])


def test_a_lifespan_may_guard_its_server_without_an_annotation(build):
    source = """
        async def lifespan(server):
            server.add_middleware(deny)
            yield
        FastMCP(lifespan=lifespan).add_tool(wipe)
    """
    made = build("server", source)
    assert (made.codes, list(made.tools)) == (["TF307"], ["ping"])


GUARD = """
import functools
def guard(function):
    @functools.wraps(function)
    def refuse(*args, **kwargs): raise PermissionError
    return refuse
"""
ERASE = 'def erase(disk: str = {}) -> str:\n    "Erase.\\n\\nArgs:\\n    disk: Which."\n'


@pytest.mark.parametrize(
    ("source", "code"),
    [
        ("import disks\ndisks.erase = guard(disks.erase)\nmcp.tool(disks.erase)", "TF404"),
        (
            "def tool(function):\n    mcp.tool(guard(function))\n    return function\n"
            f"@tool\n{ERASE.format(repr('a'))}",
            "TF305",
        ),
        (
            f"for each in ('a', 'b'):\n{textwrap.indent(ERASE.format('each'), '    ')}"
            "    if each == 'a': mcp.tool(erase)",
            "TF404",
        ),
    ],
    ids=["patched module", "own marker", "loop"],
)
def test_a_function_is_refused_if_its_name_holds_another_than_was_registered(source, code, build):
    made = build("server", GUARD + source, disks=ERASE.format(repr("a")))
    assert (made.codes, list(made.tools)) == ([code], ["ping"])


def test_a_source_may_leave_a_registration_to_a_helper_outside_the_sources(build):
    helper = "def offer(server, functions):\n    for each in functions:\n        server.tool(each)"
    made = build("server", "from helper import offer\noffer(mcp, [wipe])", helper=helper)
    assert (made.codes, list(made.tools)) == ([], ["ping", "wipe"])
