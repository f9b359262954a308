"""Functions that reach a framework indirectly, and those that the `functions` setting names."""

import pytest

FOUND = {
    "appended": "fs = [ping]\nfs.append(wipe)\nAgent(tools=fs)",
    "extended": "fs = []\nfs += [ping]\nfs.extend((wipe,))\nAgent(tools=sorted(fs))",
    "returned": "def tools(): return [ping, wipe]\nAgent(tools=tools())",
    "yielded": "def tools():\n    yield ping\n    yield from [wipe]\nAgent(tools=list(tools()))",
    "parameter": "def make(*tools): return Agent(tools=tools)\nmake(ping, wipe)",
    "dict": "ALL = {'a': ping}\nALL['b'] = wipe\nAgent(tools=[*ALL.values()])",
    "mapped": "Agent(tools=list(map(Tool, [ping, wipe])))",
    "property": """
        class Bot:
            @property
            def tools(self): return [ping, wipe]
            def start(self): Agent(tools=self.tools)
        """,
    "dataclass": """
        from dataclasses import dataclass
        @dataclass
        class Job:
            run: object
        kit = FunctionToolset()
        for job in [Job(ping), Job(run=wipe)]: kit.add_function(job.run)
        """,
    "method as a value": "def fill(add): add(ping), add(wipe)\n"
    "fill(FunctionToolset().add_function)",
}


@pytest.mark.parametrize("name", FOUND)
def test_a_list_that_is_built_up(name, build):
    made = build("pydantic_ai", FOUND[name])
    assert (made.codes, list(made.tools)) == ([], ["ping", "wipe"])


def test_a_list_from_a_module_that_is_no_source(build):
    other = "from app import wipe\ndef tools(): return [wipe]"
    made = build("pydantic_ai", "import other\nAgent(tools=other.tools())", other=other)
    assert (made.codes, list(made.tools)) == ([], ["wipe"])


@pytest.mark.parametrize(
    "source",
    [
        "def make(tools): return Agent(tools=tools)",
        "Agent(tools=[globals()[name] for name in os.environ])",
        "Agent(tools=[lambda: 1])",
    ],
)
def test_a_list_that_cannot_be_read_is_reported(source, build):
    assert build("pydantic_ai", source).codes == ["TF405"]


def test_a_listing_by_hand_is_reported(build):
    source = "from mcp.server import Server\ns = Server('s')\n@s.list_tools()\ndef listed(): ..."
    assert build("plain", source).codes == ["TF407"]


def test_a_listing_outside_the_sources_is_not_reported(build):
    other = "import app\nfrom mcp.server import Server\nServer(app.mcp.name, on_list_tools=print)"
    assert build("mcp", other=other).codes == []
    assert build("mcp", settings={"sources": ["app.py", "other.py"]}).codes == ["TF407"]


REGISTRY = """
import functools
from fastmcp import FastMCP
WAITING = []
def chore(name=None):
    def collect(function):
        @functools.wraps(function)
        def logged(**arguments):
            return function(**arguments) + "!"
        WAITING.append((name or function.__name__, logged))
        return {returned}
    return collect
@chore()
def water() -> str:
    "Water."
    return "wet"
@chore("cut")
def prune() -> str:
    "Prune."
def serve():
    server = FastMCP()
    for name, function in WAITING:
        server.tool(name=name)(function)
"""


def test_a_registry_that_a_loop_registers(freeze):
    tools, _ = freeze(REGISTRY.format(returned="logged"), discover="marked")
    assert tools.names() == ["cut", "water"]
    assert tools.call("water", {}) == "wet!"


def test_a_wrapper_that_only_the_registry_holds_is_refused(build):
    assert build("plain", REGISTRY.format(returned="function")).codes == ["TF404", "TF404"]


def test_a_registry_of_modules_that_are_imported_by_name(build):
    made = build(
        "server",
        """
        import importlib, registry
        for name in os.listdir(): importlib.import_module(name)
        for each in registry.ALL: mcp.add_tool(each)
        """,
        {"sources": ["*.py"]},
        registry="ALL = []\ndef offer(f):\n    ALL.append(f)\n    return f",
        plugin="from registry import offer\n@offer\ndef rake() -> str:\n    'Rake.'",
    )
    assert list(made.tools) == ["ping", "rake"]


PARTIALS = '''
from functools import partial
from pydantic_ai import Agent, Tool
SEEN = []
def stock(seen: list, warehouse: str, item: str) -> str:
    """Count.

    Args:
        item: What to count.
    """
    seen.append(item)
    return f"{item} in {warehouse}"
north = partial(stock, SEEN, "north")
def serve():
    south = Tool(partial(stock, SEEN, warehouse="south"), name="south")
    Agent(tools=[Tool(north, name="north"), south])
'''


def test_a_partial_is_called_with_what_it_binds(freeze):
    tools, module = freeze(PARTIALS, discover="marked")
    assert [list(each["input_schema"]["properties"]) for each in tools.schemas("anthropic")] == [
        ["item"]
    ] * 2
    assert tools.call("north", {"item": "tea"}) == "tea in north"
    assert tools.call("south", {"item": "jam"}) == "jam in south"
    assert module.SEEN == ["tea", "jam"]


def test_a_partial_of_an_object_with_no_name_is_refused(build):
    source = (
        "from functools import partial\ndef f(db) -> str:\n    'F.'\n"
        "mcp.add_tool(partial(f, connect()))"
    )
    assert build("server", source).codes == ["TF404"]


def test_a_callable_instance(freeze):
    source = '''
        from fastmcp import FastMCP
        class Counter:
            def __init__(self, count): self.count = count
            def __call__(self) -> int:
                """Count."""
                return self.count
        def serve(): FastMCP().add_tool(Counter(3))
    '''
    tools, module = freeze(source, discover="marked")
    assert tools.bind(module.Counter(4)).call("Counter", {}) == 4


def test_overloaded_and_singledispatch_tools(freeze):
    source = '''
        from functools import singledispatch
        from typing import overload
        from pydantic_ai import Agent
        @overload
        def twice(x: int) -> int: ...
        @overload
        def twice(x: str) -> str: ...
        def twice(x: int | str) -> int | str:
            """Double."""
            return x * 2
        @singledispatch
        def kind(x: int | str) -> str:
            """Name its kind."""
            return "other"
        @kind.register
        def _(x: int) -> str:
            return "number"
        def serve(): Agent(tools=[twice, kind])
    '''
    tools, _ = freeze(source, discover="marked")
    assert tools.call("twice", {"x": "a"}) == "aa"
    assert [tools.call("kind", {"x": x}) for x in (1, "a")] == ["number", "other"]


DESK = """
from os.path import join
class Counting:
    def count(self) -> int:
        "Count."
        return 7
class Tickets(Counting):
    def close(self) -> str:
        "Close."
    def _load(self) -> str:
        "Load."
    @property
    def size(self) -> int: ...
def get_one() -> int:
    "One."
"""


@pytest.mark.parametrize(
    ("pattern", "names"),
    [
        ("desk:Tickets.*", ["close", "count"]),
        ("desk:Tickets.cl*", ["close"]),
        ("desk:Tickets._load", ["_load"]),
        ("desk:*", ["get_one"]),
        ("desk:get_one", ["get_one"]),
    ],
)
def test_functions_names_tools_outside_the_sources(pattern, names, build):
    made = build("plain", "", {"functions": [pattern]}, desk=DESK)
    assert (made.codes, list(made.tools)) == ([], names)


def test_functions_needs_no_sources(project):
    project.write({"desk.py": DESK}).configure(functions=["desk:Tickets.*"], discover="marked")
    project.generate()
    code = "import desk, generated; print(generated.tools.bind(desk.Tickets()).call('count', {}))"
    assert project.python(code) == "7\n"


def test_functions_that_names_nothing(build, project):
    assert build("plain", "", {"functions": ["app:Tickets.*"]}).codes == ["TF408"]
    done = project.configure(functions=["shop:find"]).cli("generate")
    assert (done.returncode, "no module shop" in done.stderr) == (2, True)


UNREAD = {
    "unknown agent": ("TF405", "import deepagents\ndeepagents.create_new_agent(tools=[wipe])"),
    "unknown classmethod": (
        "TF405",
        "from llama_index.core.agent import ReActAgent\nReActAgent.from_tools([wipe])",
    ),
    "as_tool": (
        "TF405",
        "from langchain_core.runnables import RunnableLambda\nRunnableLambda(wipe).as_tool()",
    ),
    "AG2": ("TF405", "import autogen\nautogen.register_function(wipe, caller=a, executor=b)"),
    "raw handler": (
        "TF405",
        "from strands.tools import PythonAgentTool\nPythonAgentTool('wipe', SPEC, wipe)",
    ),
    "module": ("TF211", "TOOL_SPEC = {'name': 'app'}\ndef app(tool, **kwargs): ..."),
    "listing on a parameter": (
        "TF407",
        "import mcp\ndef fill(server):\n    @server.list_tools()\n    def listing(): ...",
    ),
}


@pytest.mark.parametrize("name", UNREAD)
def test_a_tool_that_cannot_be_read_is_reported(name, build):
    code, source = UNREAD[name]
    assert build("plain", source).codes == [code]


def test_an_inherited_classmethod_is_called_on_the_listed_class(freeze, project):
    source = """
class Base:
    @classmethod
    def kind(cls) -> str:
        "Name the kind."
        return cls.__name__

class Ticket(Base): ...
"""
    project.write({"desk.py": source})
    tools, _ = freeze("", functions=["desk:Ticket.*"])
    assert tools.call("kind", {}) == "Ticket"


def test_of_two_toolkits_with_one_name_the_first_is_kept(build):
    kit = """
from agno.tools import Toolkit
class {}(Toolkit):
    def __init__(self): super().__init__(tools=[self.read])
    def read(self) -> str:
        "Read."
"""
    made = build("plain", kit.format("Disk") + kit.format("Web"))
    assert [(each["code"], each["tool"]) for each in made.diagnostics] == [
        ("TF301", "app:Web.read")
    ]
    assert made.tools["read"]["source"] == "app:Disk.read"


def test_agno_offers_kwargs_as_one_parameter(freeze):
    tools, _ = freeze(
        """
def send(**extra) -> dict[str, str]:
    "Send."
    return extra

def _toolkit():
    from agno.tools import Toolkit
    return Toolkit(tools=[send])
""",
        discover="marked",
    )
    assert tools.schemas("mcp")[0]["inputSchema"]["required"] == ["extra"]
    assert tools.call("send", {"extra": "a"}) == {"extra": "a"}
