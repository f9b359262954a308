"""An adapted tool's exceptions and values reach the framework as its own tools' do."""

import asyncio
import importlib
import sys

import agents
import fastmcp
import pytest
from fastmcp.server.middleware import Middleware
from langchain.agents.middleware import wrap_tool_call
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import Command
from pydantic_ai import Agent
from pydantic_ai.models.test import TestModel

from integrations import drivers
from toolfreeze import integrations
from toolfreeze.integrations import claude_agent_sdk, langchain, openai_agents, pydantic_ai
from toolfreeze.integrations import fastmcp as fastmcp_adapter

GIN = ("price", {"item": "gin"})
TOOLS = '''
from pydantic import BaseModel, Field

from toolfreeze import tool

ATTEMPTS = []


class User(BaseModel):
    name: str


class Admin(User):
    password: str


class Account(BaseModel):
    password: str = Field(exclude=True)


@tool
def user(is_admin: bool) -> User:
    """Find a user."""
    return Admin(name="ada", password="hunter2") if is_admin else User(name="ada")


@tool
def accounts() -> list[Account]:
    """List the accounts."""
    return [Account(password="hunter2")]


@tool(requires_confirmation=True)
def pay() -> str:
    """Pay."""
    ATTEMPTS.append(1)
    if len(ATTEMPTS) == 1:
        raise ConnectionError("reset")
    return "paid"
'''


@pytest.mark.parametrize("adapter", [drivers.with_pydantic_ai, drivers.with_langchain])
def test_an_exception_ends_the_run_once_the_after_hooks_have_seen_it(adapter, tools):
    seen = []
    with pytest.raises(KeyError, match="gin"):
        asyncio.run(adapter(tools.with_hooks(after=seen.append))(GIN))
    assert [each.ok for each in seen] == [False]
    mended = tools.with_hooks(after=lambda result: result.with_value("none left"))
    assert asyncio.run(adapter(mended)(GIN)) == ["none left"]


def test_openai_agents_formats_an_exception_as_for_its_own_tools(tools):
    @agents.function_tool
    def price(item: str) -> float:
        raise KeyError(item)

    def told(tool):
        result = asyncio.run(agents.Runner.run(drivers.openai_agent([tool], GIN), "go"))
        return drivers.openai_outputs(result)[0].output

    [adapted] = openai_agents.adapt(tools.select("price"))
    assert told(adapted) == told(price)
    agents.tool.set_function_tool_failure_error_function(adapted, lambda _, error: repr(error))
    assert told(adapted) == "KeyError('gin')"


def test_fastmcp_middleware_sees_the_exception(tools):
    causes = []

    class Watch(Middleware):
        async def on_call_tool(self, context, call_next):
            try:
                return await call_next(context)
            except Exception as problem:
                causes.append(type(problem.__cause__))
                raise

    async def main():
        server = fastmcp.FastMCP(providers=[fastmcp_adapter.adapt(tools)], middleware=[Watch()])
        async with fastmcp.Client(server) as client:
            return await client.call_tool_mcp(*GIN)

    assert asyncio.run(main()).is_error
    assert causes == [KeyError]


@pytest.mark.parametrize(
    ("adapter", "module", "value"),
    [
        (drivers.with_pydantic_ai, "pydantic_ai", "ToolReturn(TEXT)"),
        (drivers.with_langchain, "langchain_core.messages", "ToolMessage(TEXT, tool_call_id='')"),
        (drivers.with_openai_agents, "agents", "ToolOutputText(text=TEXT)"),
        (drivers.with_fastmcp, "fastmcp.tools", "ToolResult(TEXT)"),
        (drivers.with_fastmcp, "mcp_types", "TextContent(text=TEXT)"),
    ],
)
def test_max_result_length_cuts_a_frameworks_own_result(freeze, adapter, module, value):
    tools, _ = freeze(f"""
        from {module} import {value.partition("(")[0]}
        from toolfreeze import tool

        TEXT = "abcdefgh"

        @tool(max_result_length=3)
        def read():
            "Read."
            return {value}
    """)
    told = asyncio.run(adapter(tools)(("read", {})))
    assert told == ["abc\n[truncated: 3 of 8 characters shown]"]


def test_fastmcp_keeps_the_structured_content_of_an_mcp_result(freeze):
    tools, _ = freeze("""
        from mcp_types import CallToolResult, TextContent
        from toolfreeze import tool

        @tool
        def count():
            "Count."
            return CallToolResult(content=[TextContent(text="few")], structured_content={"n": 3})
    """)
    server = fastmcp.FastMCP(providers=[fastmcp_adapter.adapt(tools)])
    result = asyncio.run(server.call_tool("count", {}))
    assert result.structured_content == {"n": 3}
    assert result.content[0].text.startswith("few")


def test_an_approval_holds_for_the_retries_of_middleware(freeze):
    tools, module = freeze(TOOLS)

    @wrap_tool_call
    def retry(request, handler):
        try:
            return handler(request)
        except ConnectionError:
            return handler(request)

    agent = drivers.langchain_agent(
        langchain.adapt(tools),
        ("pay", {}),
        middleware=[retry],
        checkpointer=InMemorySaver(),
    )
    config = {"configurable": {"thread_id": "1"}}
    assert agent.invoke({"messages": ["go"]}, config)["__interrupt__"]
    state = agent.invoke(Command(resume=True), config)
    assert (state["messages"][-2].content, len(module.ATTEMPTS)) == ("paid", 2)


def pydantic_value(tools, call):
    result = asyncio.run(drivers.pydantic_agent(pydantic_ai.adapt(tools), call).run("go"))
    return drivers.pydantic_returns(result)[0].content


def openai_value(tools, call):
    agent = drivers.openai_agent(openai_agents.adapt(tools), call)
    return drivers.openai_outputs(asyncio.run(agents.Runner.run(agent, "go")))[0].output


def langchain_value(tools, call):
    return langchain.adapt(tools.select(call[0]))[0].invoke(call[1])


@pytest.mark.parametrize("value_of", [pydantic_value, openai_value, langchain_value])
def test_a_value_keeps_its_type_unless_it_holds_what_the_type_hides(freeze, value_of):
    tools, module = freeze(TOOLS)
    assert value_of(tools, ("user", {"is_admin": False})) == module.User(name="ada")
    assert value_of(tools, ("user", {"is_admin": True})) == '{"name":"ada"}'


@pytest.mark.parametrize("adapter", drivers.ALL)
def test_no_model_reads_an_excluded_field(freeze, adapter):
    assert asyncio.run(adapter(freeze(TOOLS)[0])(("accounts", {}))) == ["[{}]"]


ODD = """
    import dataclasses, math
    from pydantic import BaseModel, Field
    from toolfreeze import tool

    class Named(BaseModel):
        first_name: str = Field(alias="firstName")

    @dataclasses.dataclass(slots=True)
    class Slotted:
        top: float

    VALUES = [Named(firstName="ada"), Slotted(math.inf), {"mean": math.nan, "raw": b"ab"}]

    @tool
    def odd(index: int):
        "Give."
        return VALUES[index] if index >= 0 else Named()
"""


@pytest.mark.parametrize("value_of", [pydantic_value, openai_value, langchain_value])
def test_aliases_slots_nan_and_bytes_do_not_cost_a_value_its_type(freeze, value_of):
    tools, module = freeze(ODD)
    assert [value_of(tools, ("odd", {"index": index})) for index in range(3)] == module.VALUES


def test_fastmcp_gives_an_undeclared_object_as_data_and_a_model_s_error_as_a_result(freeze):
    server = fastmcp.FastMCP(providers=[fastmcp_adapter.adapt(freeze(ODD)[0])])

    async def main():
        async with fastmcp.Client(server) as client:
            return [await client.call_tool_mcp("odd", {"index": index}) for index in (0, -1)]

    named, failed = asyncio.run(main())
    assert named.structured_content == {"firstName": "ada"}
    assert failed.is_error
    assert "1 validation error for Named" in failed.content[0].text


@pytest.mark.parametrize("package", ["toolfreeze", "langchain_core.tools"])
def test_langchain_gets_content_blocks_as_blocks(freeze, package):
    blocks = [{"type": "text", "text": "See."}, {"type": "image", "url": "https://a.test/a.png"}]
    source = f"from {package} import tool\n@tool\ndef show():\n    'Show.'\n    return {blocks}"
    [tool] = langchain.adapt(freeze(source, discover="marked")[0])
    call = {"type": "tool_call", "id": "1", "name": "show", "args": {}}
    assert tool.invoke(call).content == blocks


def test_openai_agents_gets_a_link_to_an_image_as_one(freeze):
    block = {"type": "image", "image_url": "https://a.test/a.png"}
    source = f"import agents\n@agents.function_tool\ndef show():\n    'Show.'\n    return [{block}]"
    [told] = asyncio.run(drivers.with_openai_agents(freeze(source)[0])(("show", {})))
    assert told == [{"type": "input_image", "image_url": block["image_url"]}]


def listed_by_fastmcp(tools):
    return asyncio.run(fastmcp_adapter.adapt(tools).list_tools())


def listed_by_claude(tools):
    async def main():
        async with drivers.claude_session(claude_agent_sdk.adapt(tools)) as cli:
            return [each["name"] for each in (await cli.mcp("tools/list"))["tools"]]

    return asyncio.run(main())


def listed_by_pydantic_ai(tools):
    model = TestModel(call_tools=[])
    asyncio.run(Agent(model, toolsets=[pydantic_ai.adapt(tools)]).run("go"))
    return model.last_model_request_parameters.function_tools


@pytest.mark.parametrize(
    "listed",
    [
        langchain.adapt,
        openai_agents.adapt,
        listed_by_fastmcp,
        listed_by_claude,
        listed_by_pydantic_ai,
    ],
)
def test_a_tool_that_cannot_be_called_is_not_offered(tools, listed, caplog):
    offered = listed(tools.select("refund", "add_note").bind(user="ada"))
    assert [getattr(each, "name", each) for each in offered] == ["refund"]
    assert "add_note is not offered: add_note needs notes" in caplog.text
    assert "agent_shop" not in sys.modules


def test_an_old_framework_is_told_the_version_that_is_needed(monkeypatch):
    monkeypatch.setattr(integrations, "version", lambda name: "0.3.1")
    monkeypatch.delitem(sys.modules, openai_agents.__name__)
    with pytest.raises(ImportError, match=r"needs openai-agents>=0\.\d+, and 0\.3\.1 is"):
        importlib.import_module(openai_agents.__name__)


def test_the_openai_sdk_still_lists_a_run_s_calls_in_its_private_attribute(tools):
    """The adapter has no public way to know which calls come before one."""
    seen = []

    def bind(context):
        seen.append(list(context._tool_invocations))
        return {}

    calls = [("echo", {"config": each}) for each in "ab"]
    asyncio.run(drivers.with_openai_agents(tools, bind)(*calls))
    assert seen[-1] == ["c0", "c1"]
