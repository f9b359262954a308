"""Tools written for each real framework freeze as they are, and then run."""

import asyncio
import textwrap
from importlib.util import find_spec

import pytest

from frameworks.apps import EXAMPLES
from toolfreeze import ToolExecutionError, ToolValidationError

FASTMCP = "from fastmcp import FastMCP\nfrom fastmcp.tools import Tool, tool\napp = FastMCP()"
MCP = "from mcp.server.mcpserver import MCPServer\napp = MCPServer()"
LANGCHAIN = "from langchain_core.tools import StructuredTool, tool"
AGENTS = "from agents import Agent, function_tool"
PYDANTIC_AI = "from pydantic_ai import Agent, FunctionToolset, Tool\napp = Agent()"
STRANDS = "from strands import tool"
ANTHROPIC = "from anthropic import beta_async_tool, beta_tool"

# The head of the module, a decorator, a statement after the function, and the tool's name.
FORMS = [
    (FASTMCP, "@app.tool", "", "scale"),
    (FASTMCP, "@app.tool('grow')", "", "grow"),
    (FASTMCP, "@tool(name='grow')", "", "grow"),
    (FASTMCP, "", "app.tool(scale, name='grow')", "grow"),
    (FASTMCP, "", "app.add_tool(Tool.from_function(scale, name='grow'))", "grow"),
    (FASTMCP, "", "other = FastMCP(tools=[scale])", "scale"),
    (
        FASTMCP,
        "import os\nwrites = app.tool() if os.getenv('W') else lambda f: f\n"
        "@writes  # toolfreeze: ignore[TF308]",
        "",
        "scale",
    ),
    (FASTMCP, "", "def setup():\n mark = app.tool(name='grow')\n mark(scale)", "grow"),
    (
        FASTMCP,
        "",
        "class App(FastMCP):\n def __init__(self): super().__init__(tools=[scale])",
        "scale",
    ),
    ("from fastmcp.contrib.mcp_mixin import mcp_tool", "@mcp_tool(name='grow')", "", "grow"),
    (MCP, "@app.tool()", "", "scale"),
    (MCP, "", "app.add_tool(scale, 'grow')", "grow"),
    (MCP, "", "for each in [scale]: app.tool()(each)", "scale"),
    (LANGCHAIN, "@tool", "", "scale"),
    (LANGCHAIN, "@tool('grow')", "", "grow"),
    (LANGCHAIN, "", "scale = tool(scale)", "scale"),
    (LANGCHAIN, "", "made = StructuredTool.from_function(scale, name='grow')", "grow"),
    (LANGCHAIN, "@tool", "scale.name = 'grow'", "grow"),
    ("from langchain_core.tools import Tool", "", "made = Tool('grow', scale, 'Grow.')", "grow"),
    (AGENTS, "@function_tool", "", "scale"),
    (AGENTS, "@function_tool(name_override='grow')", "", "grow"),
    (AGENTS, "", "app = Agent('a', tools=[function_tool(scale)])", "scale"),
    (PYDANTIC_AI, "@app.tool_plain(name='grow')", "", "grow"),
    (PYDANTIC_AI, "", "other = Agent(tools=[Tool(scale, name='grow')])", "grow"),
    (PYDANTIC_AI, "", "other = FunctionToolset([scale])", "scale"),
    (STRANDS, "@tool", "", "scale"),
    (STRANDS, "@tool(name='grow')", "", "grow"),
    (ANTHROPIC, "@beta_tool(name='grow')", "", "grow"),
]
SCALE = '''
import functools
{head}

def audited(function):
    @functools.wraps(function)
    def wrapper(*args, **kwargs):
        return ["audited", function(*args, **kwargs)]
    return wrapper

{decorator}
@audited
def scale(size: int, by: int = 2) -> list:
    """Scale a size."""
    return size * by
{after}
'''


def skip_without_strands(source):
    if "strands" in source and not find_spec("strands"):
        pytest.skip("strands-agents pins another MCP SDK, so only .ci/run installs it")


@pytest.mark.parametrize("framework", EXAMPLES)
def test_an_app_calls_a_frameworks_tools(framework, project):
    source, app = EXAMPLES[framework]
    skip_without_strands(source)
    project.write({"shop.py": source, "pyproject.toml": "[tool.toolfreeze]\ndispatch = true\n"})
    assert project.cli("init").returncode == 0
    project.generate()
    project.python(app)


@pytest.mark.parametrize(("head", "decorator", "after", "name"), FORMS, ids=lambda x: x[:40])
def test_a_tool_runs_through_its_other_decorators(head, decorator, after, name, freeze):
    skip_without_strands(head)
    tools, _ = freeze(SCALE.format(head=head, decorator=decorator, after=after), discover="marked")
    assert list(tools.names()) == [name]
    assert tools.call(name, {"size": "3"}) == ["audited", 6]


@pytest.mark.parametrize(
    ("head", "decorator"),
    [
        (FASTMCP, "@app.tool(timeout=0.01)"),
        (AGENTS, "@function_tool(timeout=0.01)"),
        (PYDANTIC_AI, "@app.tool_plain(timeout=0.01)"),
        (PYDANTIC_AI, "slow = Agent(tool_timeout=0.01)\n@slow.tool_plain"),
    ],
    ids=lambda x: x[:40],
)
def test_a_timeout_is_kept(head, decorator, freeze):
    body = "async def wait() -> None:\n    'Wait.'\n    await asyncio.Event().wait()"
    tools, _ = freeze(f"import asyncio\n{head}\n{decorator}\n{body}", discover="marked")
    with pytest.raises(ToolExecutionError, match=r"0\.01"):
        tools.call("wait", {})


@pytest.mark.parametrize(
    ("head", "decorator"),
    [
        (AGENTS, "@function_tool(needs_approval=True)"),
        (PYDANTIC_AI, "@app.tool_plain(requires_approval=True)"),
        (PYDANTIC_AI, "box = FunctionToolset(requires_approval=True)\n@box.tool_plain"),
        (
            PYDANTIC_AI,
            "def make():\n"
            "    made = FunctionToolset(requires_approval=True)\n"
            "    return made\n"
            "box = make()\n"
            "@box.tool_plain",
        ),
        (
            PYDANTIC_AI,
            "class Box(FunctionToolset):\n"
            "    def __init__(self): super().__init__(requires_approval=True)\n"
            "box = Box()\n"
            "@box.tool_plain",
        ),
        (
            PYDANTIC_AI,
            "class App:\n"
            "    def __init__(self): self.box = FunctionToolset(requires_approval=True)\n"
            "app = App()\n"
            "@app.box.tool_plain",
        ),
    ],
    ids=lambda x: x[:40],
)
def test_an_approval_flag_is_kept(head, decorator, freeze):
    tools, _ = freeze(SCALE.format(head=head, decorator=decorator, after=""), discover="marked")
    calls = [{"type": "tool_use", "id": "1", "name": "scale", "input": {"size": 1}}]
    assert tools.run(calls)[0].pending


@pytest.mark.parametrize(
    ("head", "decorator"),
    [
        (FASTMCP, "@app.tool(auth=check)"),
        (AGENTS, "@function_tool(is_enabled=False)"),
        (AGENTS, "@function_tool(tool_input_guardrails=[check])"),
        (AGENTS, "@function_tool(needs_approval=lambda *args: True)"),
        (PYDANTIC_AI, "@app.tool_plain(prepare=check)"),
        (PYDANTIC_AI, "@app.tool_plain(args_validator=check)"),
    ],
    ids=lambda x: x[:40],
)
def test_a_protection_that_would_be_lost_refuses_the_tool(head, decorator, project):
    project.write({"t.py": SCALE.format(head=head, decorator=decorator, after="")})
    found = project.configure(sources=["t.py"], discover="marked").diagnostics()
    assert [each["code"] for each in found if each["severity"] == "error"] == ["TF305"]


@pytest.mark.parametrize(
    ("head", "decorator", "after", "code"),
    [
        (AGENTS, "@function_tool", "scale.is_enabled = False", "TF305"),
        (AGENTS, "", "made = function_tool(scale)\nmade.tool_input_guardrails = [check]", "TF305"),
        (PYDANTIC_AI, "", "FunctionToolset([scale]).approval_required()", "TF305"),
        (PYDANTIC_AI, "", "a = FunctionToolset([scale]).prefixed('x')\na.filtered(check)", "TF305"),
        (PYDANTIC_AI, "", "Agent(tools=[scale], prepare_tools=check)", "TF305"),
        (FASTMCP, "@app.tool(tags={'admin'})", "app.disable(tags={'admin'})", "TF305"),
        (FASTMCP, "@app.tool", "def lock(server: FastMCP): server.remove_tool('scale')", "TF305"),
        (
            LANGCHAIN,
            "@tool",
            "from langchain.agents import middleware\nmiddleware.HumanInTheLoopMiddleware({})",
            "TF305",
        ),
        (FASTMCP, "@app.tool", "app.add_middleware(check)", "TF307"),
        (FASTMCP, "@app.tool", "import logging\nlogging.disable()\nFastMCP().mount(app)", None),
    ],
    ids=lambda x: str(x)[-30:],
)
def test_what_is_done_to_a_tool_afterwards(head, decorator, after, code, project):
    project.write({"t.py": SCALE.format(head=head, decorator=decorator, after=after)})
    found = project.configure(sources=["t.py"], discover="marked", ignore=["TF103"]).diagnostics()
    assert (found[-1]["code"] if found else None) == code


def test_an_approval_that_is_set_afterwards_is_kept(freeze):
    source = SCALE.format(
        head=AGENTS, decorator="@function_tool", after="scale.needs_approval = True"
    )
    calls = [{"type": "tool_use", "id": "1", "name": "scale", "input": {"size": 1}}]
    assert freeze(source, discover="marked")[0].run(calls)[0].pending


def test_stacked_markers_give_a_tool_for_each_name(freeze):
    source = SCALE.format(head=FASTMCP, decorator="@app.tool('a')\n@app.tool(name='b')", after="")
    tools, _ = freeze(source, discover="marked")
    assert [tools.call(name, {"size": 1}) for name in "ab"] == [["audited", 2]] * 2


def test_subclasses_of_langchains_base_tool(freeze):
    source = """
        from langchain_core.tools import BaseTool
        from pydantic import BaseModel, Field
        class Query(BaseModel):
            words: str = Field(min_length=2)
        class Base(BaseTool):
            index: str
            def _run(self, words: str, run_manager=None) -> str:
                return f"{self.index}: {words}"
        class Search(Base):
            name: str = "search"
            description: str = "Search."
            args_schema: type[BaseModel] = Query
        class Fetch(BaseTool):
            name: str = "fetch"
            description: str = "Fetch."
            def _run(self, key: int) -> int:
                raise NotImplementedError
            async def _arun(self, key: int) -> int:
                return key
    """
    tools, module = freeze(source, discover="marked")
    bound = tools.bind(module.Search(index="books"), module.Fetch())
    assert bound.names() == ["fetch", "search"]
    assert bound.call("search", {"words": "tea"}) == "books: tea"
    assert bound.call("fetch", {"key": "1"}) == 1
    with pytest.raises(ToolValidationError):
        bound.call("search", {"words": "t"})


def test_an_argument_model_may_describe_the_tool_and_hide_a_field(freeze):
    source = """
        from typing import Annotated
        from langchain_core.tools import InjectedToolArg, tool
        from pydantic import BaseModel
        class Note(BaseModel):
            "Save a note."
            text: str
            user: Annotated[str, InjectedToolArg]
        @tool(args_schema=Note)
        def save(text, user) -> str:
            return f"{user}: {text}"
    """
    tools, _ = freeze(source, discover="marked")
    (definition,) = tools.schemas("anthropic")
    assert definition["description"] == "Save a note."
    assert list(definition["input_schema"]["properties"]) == ["text"]
    assert tools.bind(user="u1").call("save", {"text": "hi"}) == "u1: hi"
    with pytest.raises(ToolValidationError):
        tools.bind(user="u1").call("save", {"text": "hi", "user": "forged"})


@pytest.mark.parametrize(
    ("base", "fields", "reason"),
    [
        ("BaseModel", "text: str; tag: str", "Note has tag, which the function does not take"),
        ("BaseModel", "pass", "Note leaves out text, which the function needs"),
        ("TypedDict", "text: str", "neither a pydantic model nor a dict"),
    ],
)
def test_an_argument_model_that_does_not_fit_is_refused(base, fields, reason, project):
    source = f"""
        from langchain_core.tools import tool
        from pydantic import BaseModel
        from typing_extensions import TypedDict
        class Note({base}):
            {fields}
        @tool(args_schema=Note)
        def save(text: str) -> str:
            "Save a note."
    """
    project.write({"app.py": source}).configure(sources=["app.py"], discover="marked")
    done = project.cli("generate")
    assert done.returncode == 1
    assert reason in done.stdout + done.stderr


@pytest.mark.parametrize("future", ["", "from __future__ import annotations"])
@pytest.mark.parametrize(
    ("imports", "parameter"),
    [
        ("from fastmcp import Context as Ctx", "secret: Ctx | None = None"),
        ("import fastmcp.dependencies as di", "secret: dict = di.CurrentHeaders()"),
        ("import mcp.server.mcpserver as sdk", "*, secret: sdk.Context"),
        ("if TYPE_CHECKING:\n from agents import RunContextWrapper", "secret: 'RunContextWrapper'"),
        (
            "from agents.tool_context import ToolContext\nC = ToolContext[int]",
            "secret: Optional[C]",
        ),
        ("from pydantic_ai import RunContext", "secret: RunContext[int]"),
        ("from langchain_core.tools import *", "secret: Annotated[str, InjectedToolCallId]"),
        (
            "from langgraph.prebuilt import InjectedState",
            "secret: Annotated[str, InjectedState('a')]",
        ),
        ("from langgraph.prebuilt import ToolRuntime", "secret: ToolRuntime"),
        (
            "from fastmcp.dependencies import Depends\ndef _me(): return Depends(str)",
            "secret: str = _me()",
        ),
        (
            "from fastmcp import Context\nfrom typing import NewType\nC = NewType('C', Context)",
            "secret: C",
        ),
        (
            "from fastmcp import Context\n"
            "from typing import TypeVar\n"
            "C = TypeVar('C', bound=Context)",
            "secret: C",
        ),
        (
            "from fastmcp import Context\n"
            "from typing import TypeVar\n"
            "T = TypeVar('T')\n"
            "Maybe = Optional[T]",
            "secret: Maybe[Context]",
        ),
        ("from toolfreeze import Injected\nUser = Injected[str]", "secret: User"),
    ],
    ids=lambda x: x[-30:],
)
def test_the_model_cannot_see_or_set_a_hidden_parameter(imports, parameter, future, freeze):
    head = f"{future}\nfrom typing import TYPE_CHECKING, Annotated, Optional\n{imports}"
    tools, _ = freeze(f"{head}\ndef peek(a: int, {parameter}) -> str:\n 'Peek.'\n return secret")
    assert list(tools.schemas("anthropic")[0]["input_schema"]["properties"]) == ["a"]
    assert tools.bind(secret="bound").call("peek", {"a": 1}) == "bound"
    with pytest.raises(ToolValidationError):
        tools.bind(secret="bound").call("peek", {"a": 1, "secret": "forged"})


def test_a_class_of_the_project_named_context_is_an_ordinary_type(freeze):
    source = """
        from pydantic import BaseModel
        class Context(BaseModel):
            topic: str
        def ask(context: Context) -> str:
            "Ask."
            return context.topic
    """
    assert freeze(source)[0].call("ask", {"context": {"topic": "tea"}}) == "tea"


def test_the_context_of_a_vendored_framework_is_hidden(project):
    source = "from app._vendor.fastmcp import Context\ndef f(ctx: Context) -> str:\n    'F.'"
    copy = "from dataclasses import dataclass\n@dataclass\nclass Context: ..."
    project.write({"app/t.py": source, "app/_vendor/fastmcp.py": copy})
    project.configure(sources=["app/t.py"]).generate()
    assert project.records()["f"]["input_schema"]["properties"] == {}


def test_an_async_variant_answers_async_calls(freeze):
    source = """
        def fetch(key: str) -> str:
            "Fetch."
            return "sync"
        async def afetch(key: str) -> str:
            return "async"
        made = StructuredTool.from_function(func=fetch, coroutine=afetch)
    """
    tools, _ = freeze(LANGCHAIN + textwrap.dedent(source), discover="marked")
    assert tools.call("fetch", {"key": "a"}) == "sync"
    assert asyncio.run(tools.acall("fetch", {"key": "a"})) == "async"


@pytest.mark.parametrize(
    ("head", "marker"),
    [(LANGCHAIN, "tool"), (AGENTS, "function_tool"), (ANTHROPIC, "beta_async_tool")],
    ids=lambda x: x[:20],
)
def test_a_frameworks_object_can_be_attached(head, marker, freeze):
    source = f"""
        {head}
        def make(step):
            @{marker}
            async def advance(start: int) -> int:
                "Advance."
                return start + step
            return advance
    """
    tools, module = freeze(source, discover="marked")
    assert [tools.attach(module.make(n)).call("advance", {"start": 1}) for n in (1, 5)] == [2, 6]
