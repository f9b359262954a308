"""What another framework is told of a tool is part of its declaration, wherever that is written."""

import importlib

import pytest

from projects import Project
from stale.sample import edited, importable

FILES = {
    "stale_shop/__init__.py": "",
    "stale_shop/server.py": """\
from fastmcp import FastMCP

MASKED = False


def make():
    return FastMCP("shop", mask_error_details=MASKED)


mcp = make()
""",
    "stale_shop/plain.py": '''\
def find(query: str) -> str:
    """Find it."""
    return query


def count() -> int:
    """Count them."""
    return 1


def ship(order: int) -> str:
    """Ship it."""
    return "shipped"
''',
    "stale_shop/agent.py": """\
from langchain.agents import create_agent

from .tools import track

PROMPT = "Be brief."
agent = create_agent("small", tools=[track], system_prompt=PROMPT)


def chat():
    helper = create_agent("small", tools=[track])
    print(helper)
""",
    "stale_shop/tools.py": '''\
from fastmcp import FastMCP
from langchain_core.tools import BaseTool, tool

from . import plain
from .plain import find
from .server import mcp

TEXT = "Find an order."
mcp.add_tool(plain.count)


def setup():
    mcp.tool(find, description=TEXT)
    return "done"


@mcp.tool
def cancel(order: int) -> str:
    """Cancel it."""
    return "cancelled"


@tool
def track(order: int) -> str:
    """Track it."""
    return "on its way"


class App:
    def __init__(self):
        self.server = FastMCP("app")
        self.calls = 0

    def register(self):
        self.registered = True

        @self.server.tool
        def label(order: int) -> str:
            """Print a label."""
            return "printed"


class Weigh(BaseTool):
    name: str = "weigh"
    description: str = "Weigh it."

    def _run(self, order: int) -> float:
        return 1.5
''',
}
SERVED = "cancel count find"


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("registered")).write(FILES)
    project.configure(sources=["stale_shop"], output="stale_frozen", discover="marked").generate()
    assert project.records("stale_frozen").keys() == {*SERVED.split(), "label", "track", "weigh"}
    return project


@pytest.mark.parametrize(
    ("module", "old", "new", "stale"),
    [
        ("server", "MASKED = False", "MASKED = True", SERVED),
        ("server", '"shop",', '"shop", auth=None,', SERVED),
        ("server", None, "mcp.add_middleware(Approval())", SERVED),
        ("tools", None, "protect(mcp)", SERVED),
        ("tools", "Find an order.", "Find one.", "find"),
        ("tools", "description=TEXT", "description=TEXT, timeout=5", "find"),
        ("tools", "mcp.add_tool(plain.count)", "", "count"),
        ("plain", "query: str", "query: int", "find"),
        ("tools", None, "track.description = 'Where is it?'", "track"),
        ("tools", "Weigh it.", "Weigh the parcel.", "weigh"),
        ("tools", None, "    async def _arun(self, order: int): ...", "weigh"),
        ("tools", 'FastMCP("app")', 'FastMCP("app", mask_error_details=True)', "label"),
        ("tools", "self.calls = 0", "self.server.add_middleware(Approval())", "label"),
        ("agent", "[track]", "[track], middleware=[Approval()]", "track"),
        ("agent", "[track])", "[track], middleware=[Approval()])", "track"),
        ("agent", "print(helper)", "print(helper.name)", ""),
        ("agent", "Be brief.", "Be kind.", ""),
        ("agent", "=PROMPT", "='Be kind.'", ""),
        ("agent", "small", "large", ""),
        ("server", '"shop",', '"store",', ""),
        ("tools", "self.calls = 0", "self.calls = 1", ""),
        ("tools", "self.registered = True", "self.registered = 1", ""),
        ("tools", 'return "done"', 'return "ready"', ""),
        ("tools", "return 1.5", "return 2.5", ""),
        ("tools", None, "mcp.add_tool(plain.ship)", ""),
        ("tools", None, "if __name__ == '__main__':\n    mcp.run()", ""),
    ],
)
def test_an_edit(built, module, old, new, stale):
    built.write(edited(FILES, module, old, new))
    with importable(built.folder):
        tools = importlib.import_module("stale_frozen").tools
        # Asking the table imports neither the tools nor their frameworks.
        table = tools._parts[0].table
        assert {name for name in tools if table.stale(name)} == set(stale.split())
