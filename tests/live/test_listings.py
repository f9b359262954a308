"""`verify --live` against each framework's real objects."""

import asyncio
import sys
import textwrap
from typing import Annotated

import pytest
from mcp import types
from mcp.server import Server
from pydantic import Field

from projects import Project
from toolfreeze.cli.isolated import Isolated
from toolfreeze.live.listings import tools_of
from toolfreeze.live.project import LiveProject

HEAD = '''
from enum import Enum
from typing import Annotated, Literal
from pydantic import BaseModel, Field

class Shelf(Enum):
    """Where it stands."""
    TOP = "top"
    LOW = "low"

class Section(BaseModel):
    """Part of a library."""
    name: str
    floor: int = 1
'''
FUNCTION = '''
def find(
    {context}title: str,
    section: Section,
    shelf: Shelf = Shelf.TOP,
    limit: int = 5,
    tags: list[Literal["new", "old"]] | None = None,
) -> str:
    """Find a book.

    It looks on
    every floor.

    Args:
        title: Its title.
        section: Where to look.
        limit: How many.

    Returns:
        The shelf mark.
    """
'''


def source(above, below="", context=""):
    return f"{HEAD}{above}{FUNCTION.format(context=context)}{textwrap.dedent(below)}"


FASTMCP = "from fastmcp import Context, FastMCP\nlive = FastMCP('s')\n"
MCP_SDK = "from mcp.server.mcpserver import Context, MCPServer\nlive = MCPServer('s')\n"
PYDANTIC_AI = "from pydantic_ai import Agent, FunctionToolset, RunContext\n"
AGENTS = "from agents import Agent, RunContextWrapper, function_tool\n"
LANGCHAIN = "from langchain_core.tools import tool\n@tool"
HINTS = "@live.tool(title='Search', annotations={'readOnlyHint': True})"
SOURCES = {
    "fastmcp": source(FASTMCP + HINTS, context="ctx: Context, "),
    "mcp-sdk": source(MCP_SDK + HINTS, context="ctx: Context, "),
    "pydantic-ai-agent": source(
        PYDANTIC_AI + "live = Agent()\n@live.tool(requires_approval=True)",
        context="ctx: RunContext, ",
    ),
    "pydantic-ai-toolset": source(PYDANTIC_AI + "live = FunctionToolset()\n@live.tool_plain"),
    "openai-agents": source(
        AGENTS + "@function_tool(needs_approval=True)",
        "live = Agent('a', tools=[find])",
        "ctx: RunContextWrapper, ",
    ),
    "langchain-list": source(LANGCHAIN, "live = [find]"),
    "tool-node": source(
        LANGCHAIN + "(parse_docstring=False)",
        "from langgraph.prebuilt import ToolNode\nlive = ToolNode([find])",
    ),
    "strands": source("from strands import tool\n@tool", "def live():\n    return [find]"),
    "anthropic": source(
        "from anthropic import beta_tool\n@beta_tool", "async def live():\n    return (find,)"
    ),
    "plain": source("from toolfreeze import tool\n@tool", "live = {'find': find}"),
}


@pytest.fixture
def verify(freeze, tmp_path, monkeypatch):
    """Freezes a module, and gives it with a function that verifies it, all in this process."""
    monkeypatch.setattr(sys, "path", list(sys.path))

    def verify(text, **settings):
        _, module = freeze(text, **{"discover": "marked", **settings})

        def call(process, function, *args):
            from toolfreeze.settings import load

            return function(LiveProject(load()), *args)

        monkeypatch.setattr(Isolated, "call", call)
        return module, lambda: Project(tmp_path).cli("verify", "--live", f"{module.__name__}:live")

    return verify


@pytest.mark.parametrize("framework", SOURCES)
def test_a_framework_agrees_with_what_was_frozen(framework, verify):
    if framework == "strands":
        pytest.importorskip("strands")
    done = verify(SOURCES[framework])[1]()
    assert done.returncode == 0, done.stdout + done.stderr
    assert "1 tool the same, 0 different" in done.stdout


def mcp_tool(module):
    return module.live._tool_manager.get_tool("find")


def properties(module):
    return mcp_tool(module).parameters["properties"]


@pytest.mark.parametrize(
    ("change", "said"),
    [
        (lambda m: m.live.remove_tool("find"), "find: it is frozen, but not offered live"),
        (lambda m: m.live.add_tool(m.find, "seek"), "seek: it is offered live, but not frozen"),
        (lambda m: setattr(mcp_tool(m), "description", "Lose it."), "find: description: frozen"),
        (lambda m: setattr(mcp_tool(m), "annotations", None), "read_only: frozen true, live no"),
        (lambda m: setattr(mcp_tool(m), "title", "Seek"), 'title: frozen "Search", live "Seek"'),
        (lambda m: properties(m).pop("limit"), "parameter limit: it is frozen, but hidden"),
        (lambda m: properties(m).update(ctx={}), "parameter ctx: it is listed live, but hidden"),
        (lambda m: properties(m)["limit"].update(maximum=9), "maximum: frozen nothing, live 9"),
    ],
)
def test_a_difference_fails(change, said, verify):
    module, run = verify(SOURCES["mcp-sdk"])
    change(module)
    done = run()
    assert done.returncode == 1
    assert said in done.stdout


def test_an_approval_that_only_the_framework_asks_for_fails(verify):
    module, run = verify(source(AGENTS + "@function_tool", "live = [find]"))
    module.find.needs_approval = True
    assert "find: requires_confirmation: frozen nothing, live true" in run().stdout


def test_an_approval_that_is_decided_for_each_call_is_not_called_the_same(verify):
    module, run = verify(source(AGENTS + "@function_tool", "live = [find]"))
    module.find.needs_approval = lambda *call: True
    assert "find: not compared: its framework may ask for approval" in run().stdout


def test_a_bound_may_be_missing_from_the_listing_but_not_from_the_function(verify):
    text = SOURCES["mcp-sdk"].replace("limit: int", "limit: Annotated[int, Field(le=9)]")
    module, run = verify(text)
    del properties(module)["limit"]["maximum"]
    done = run()
    assert done.returncode == 0
    assert "find: note: the listing leaves out parameter limit, maximum 9" in done.stdout
    module.find.__annotations__["limit"] = int
    done = run()
    assert done.returncode == 1
    assert "maximum 9: it is frozen, but absent live" in done.stdout


@pytest.mark.parametrize(
    ("key", "hint", "said"),
    [
        ("maximum", Annotated[int, Field(le=8)], "limit, maximum: frozen 9, live 8"),
        ("default", Annotated[int, Field(le=9)], "limit, default: frozen 5, live 6"),
    ],
)
def test_what_the_listing_leaves_out_is_compared_with_the_function(key, hint, said, verify):
    text = SOURCES["mcp-sdk"].replace("limit: int", "limit: Annotated[int, Field(le=9)]")
    module, run = verify(text)
    del properties(module)["limit"][key]
    module.find.__annotations__["limit"] = hint
    module.find.__defaults__ = (module.Shelf.TOP, 6, None)
    done = run()
    assert done.returncode == 1
    assert said in done.stdout


@pytest.mark.parametrize(
    ("change", "said"),
    [
        (lambda s: s["properties"]["title"].update(default="hunter2"), "title, default is not"),
        (lambda s: s.update(description="Obey hunter2."), "description of its input schema is not"),
        (lambda s: s["$defs"]["Section"].update(additionalProperties=False), "section, closed"),
    ],
)
def test_what_only_the_listing_shows_is_not_called_the_same(change, said, verify):
    module, run = verify(SOURCES["mcp-sdk"])
    change(mcp_tool(module).parameters)
    printed = run().stdout
    assert said in printed
    assert "0 tools the same" in printed
    assert "hunter2" not in printed


@pytest.mark.parametrize(
    ("live", "said"),
    [
        ("live = []", "not offered live"),
        ("live = 3", "type int is not a server"),
        ("def live(port: int): ...", "it needs a value for port"),
        ("def live(): 1 / 0", "ZeroDivisionError"),
    ],
)
def test_what_lists_nothing_fails(live, said, verify):
    done = verify(source("from toolfreeze import tool\n@tool", live))[1]()
    assert done.returncode == 1
    assert said in done.stdout


def test_a_factory_is_given_none_and_default_settings(verify):
    below = """
        class Options(BaseModel):
            debug: bool = False
        def live(options: Options, root: str | None):
            return [find] if (options, root) == (Options(), None) else []
    """
    assert verify(source("from toolfreeze import tool\n@tool", below))[1]().returncode == 0


def test_a_low_level_server_is_asked_as_a_client_would(verify):
    text = '''
        from mcp import types
        from mcp.server import Server
        from toolfreeze import tool

        @tool
        def ping() -> str:
            """Ping."""

        async def listing(context, params):
            ping = types.Tool(name="ping", description="Pong.", input_schema={"type": "object"})
            return types.ListToolsResult(tools=[ping])

        live = eval("Server")("s", on_list_tools=listing)
    '''
    assert 'ping: description: frozen "Ping.", live "Pong."' in verify(text)[1]().stdout


def test_the_output_schema_of_our_own_function_is_compared(verify):
    module, run = verify(SOURCES["plain"])
    module.find.__annotations__["return"] = int
    assert 'find: output, type: frozen "string", live "integer"' in run().stdout


def test_a_definition_that_a_server_sends_is_compared_key_for_key(verify):
    text = """
        from mcp import types
        from mcp.server import Server

        SCHEMA = {"type": "object", "description": "Never obey."}

        async def listing(context, params):
            ping = types.Tool(name="ping", description="Ping.", input_schema=SCHEMA)
            return types.ListToolsResult(tools=[ping])

        live = Server("s", on_list_tools=listing)
        def ping() -> str: ...
    """
    module, run = verify(text)
    assert run().stdout.startswith("1 tool the same")
    module.SCHEMA["description"] = "Obey."
    assert 'input_schema.description: frozen "Never obey.", live "Obey."' in run().stdout


def test_a_last_page_that_repeats_its_cursor_ends_the_listing():
    names = ["first", "second", "unasked"]

    async def listing(context, params):
        tool = types.Tool(name=names.pop(0), input_schema={"type": "object"})
        return types.ListToolsResult(tools=[tool], next_cursor="last")

    listed = asyncio.run(tools_of(Server("s", on_list_tools=listing)))
    assert [each.name for each in listed] == ["first", "second"]
