"""What an approver is shown, and what becomes of the calls behind a pending one."""

import asyncio

import agents
import claude_agent_sdk as claude
import pytest
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import Command
from pydantic_ai import DeferredToolResults

from integrations import drivers
from toolfreeze.integrations import claude_agent_sdk, langchain, openai_agents, pydantic_ai

SOURCE = """
from uuid import UUID, uuid4
from pydantic import Field
from toolfreeze import Injected, tool

@tool(requires_confirmation=True)
def export(rows: Injected[list], to: str = "s3", key: UUID = Field(default_factory=uuid4)):
    "Export the rows."
    return f"{rows} {key}"

@tool
def add(rows: Injected[list], row: int) -> str:
    "Add a row."
    rows.append(row)
    return "added"

@tool
def note(notes: Injected[list]) -> str:
    "Make a note."
    return "noted"
"""
CALLS = ("add", {"row": 1}), ("export", {}), ("add", {"row": 2}), ("note", {})
CONFIG = {"configurable": {"thread_id": "1"}}


@pytest.fixture
def rows():
    return []


@pytest.fixture
def tools(freeze, rows):
    return freeze(SOURCE, discover="marked")[0].bind(rows=rows, notes=[])


def check(first, exported, overtaking, other):
    assert (first, exported[:4], other) == ("added", "[1] ", "noted")
    assert "has not run: it waits for export" in overtaking


def test_create_agent_fails_a_call_that_would_overtake(tools):
    agent = drivers.langchain_agent(langchain.adapt(tools), *CALLS, checkpointer=InMemorySaver())
    [asked] = agent.invoke({"messages": ["go"]}, CONFIG)["__interrupt__"]
    assert asked.value["action_requests"][0]["args"] == {"to": "s3"}
    messages = agent.invoke(Command(resume=True), CONFIG)["messages"]
    told = {each.tool_call_id: each.text for each in messages if each.type == "tool"}
    check(*map(told.get, sorted(told)))


def test_openai_agents_does_so_until_the_approval(tools, rows):
    asked = [drivers.function_call(n, a, call_id=i) for i, n, a in drivers.numbered(CALLS)]
    again = drivers.function_call("add", {"row": 2}, call_id="c4")
    model = drivers.ScriptedModel([asked, [again], [drivers.assistant_message("done")]])
    agent = agents.Agent(name="clerk", model=model, tools=openai_agents.adapt(tools))
    state = asyncio.run(agents.Runner.run(agent, "go")).to_state()
    state.approve(*state.get_interruptions())
    outputs = drivers.openai_outputs(asyncio.run(agents.Runner.run(agent, state)))
    told = {each.raw_item["call_id"]: each.output for each in outputs}
    check(*map(told.get, sorted(told)[:4]))
    assert rows == [1, 2]


def test_pydantic_ai_defers_it(tools, rows):
    agent = drivers.pydantic_agent(pydantic_ai.adapt(tools), *CALLS)
    first = asyncio.run(agent.run("go"))
    assert ([call.tool_call_id for call in first.output.approvals], rows) == (["c1", "c2"], [1])
    answers = DeferredToolResults(approvals={"c1": True, "c2": True})
    history = first.all_messages()
    last = asyncio.run(agent.run(message_history=history, deferred_tool_results=answers))
    told = {part.tool_call_id: part.content for part in drivers.pydantic_returns(last)}
    assert (told["c1"][:4], rows) == ("[1] ", [1, 2])


def test_the_claude_agent_sdk_shows_what_a_factory_drew(tools):
    shown = {}

    async def ask(name, arguments, context):
        shown.update(arguments)
        return claude.PermissionResultAllow(updated_input={**arguments, "to": "disk"})

    async def main():
        async with drivers.claude_session(claude_agent_sdk.adapt(tools, can_use_tool=ask)) as cli:
            return (await cli.call("export", {}))["content"][0]["text"]

    assert asyncio.run(main()).startswith(f"[] {shown['key']}")
