"""A framework's context counts, for taking turns, as the app's objects in it."""

import asyncio
from collections import namedtuple
from types import SimpleNamespace

import pytest
from agents import Runner

from integrations import drivers
from toolfreeze.integrations import langchain, openai_agents, pydantic_ai

SOURCE = """
    import asyncio

    from agents import RunContextWrapper
    from langchain_core.runnables import RunnableConfig
    from langgraph.prebuilt import ToolRuntime
    from pydantic_ai import RunContext
    from toolfreeze import Injected

    MET = []

    async def _use(db):
        if isinstance(db, asyncio.Barrier):
            await asyncio.wait_for(db.wait(), 5)
            return MET.append(True)
        before = db[:]
        await asyncio.sleep(0.01)
        db[:] = [*before, "used"]

    async def bound(db: Injected[list]) -> None:
        "Use the session."
        await _use(db)

    async def by_context(ctx: {annotation}) -> None:
        "Use the context's session."
        await _use({session})
"""


def in_pydantic_ai(tools, data, calls):
    return drivers.pydantic_agent(pydantic_ai.adapt(tools), *calls).run("go", deps=data)


def in_openai_agents(tools, data, calls):
    return Runner.run(drivers.openai_agent(openai_agents.adapt(tools), *calls), "go", context=data)


def in_langchain(tools, data, calls):
    agent = drivers.langchain_agent(langchain.adapt(tools), *calls)
    return agent.ainvoke({"messages": ["go"]}, context=data)


def in_langchain_config(tools, data, calls):
    agent = drivers.langchain_agent(langchain.adapt(tools), *calls)
    return agent.ainvoke({"messages": ["go"]}, {"configurable": {"db": data.db}})


@pytest.mark.parametrize(
    ("run", "annotation", "session"),
    [
        (in_pydantic_ai, "RunContext", "ctx.deps.db"),
        (in_openai_agents, "RunContextWrapper", "ctx.context.db"),
        (in_langchain, "ToolRuntime", "ctx.context.db"),
        (in_langchain_config, "RunnableConfig", "ctx['configurable']['db']"),
    ],
)
def test_calls_take_turns_only_for_what_the_context_holds(freeze, run, annotation, session):
    source = SOURCE.format(annotation=annotation, session=session)
    if "Config" in annotation:
        marker = "    from langchain_core.tools import tool\n    @tool\n    async def by_context"
        source = source.replace("    async def by_context", marker)
    tools, app = freeze(source)
    db = []
    calls = [("bound", {}), ("by_context", {})] * 2
    asyncio.run(run(tools.bind(db=db), SimpleNamespace(db=db), calls))
    assert db == ["used"] * 4

    immutable = namedtuple("Data", "db")(asyncio.Barrier(2))
    asyncio.run(run(tools, immutable, [("by_context", {})] * 2))
    assert app.MET == [True, True]
