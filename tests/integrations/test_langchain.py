import asyncio

import pytest
from langchain_core.tools import ToolException
from langchain_core.utils.function_calling import convert_to_openai_tool
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode
from langgraph.store.memory import InMemoryStore
from langgraph.types import Command

from integrations.drivers import ai_message, langchain_agent
from toolfreeze.integrations.langchain import adapt
from toolfreeze.runtime.tool_info import ToolInfo

RUN = {"config": {"configurable": {"thread_id": "1"}}, "context": {"user": "ada"}}
REFUND = ("refund", {"amount": 5})


class State(MessagesState):
    city: str


def graph_of(tools):
    builder = StateGraph(State).add_node("tools", ToolNode(tools)).add_edge(START, "tools")
    return builder.compile(InMemorySaver(), store=InMemoryStore())


def answers(tools, *calls):
    state = graph_of(adapt(tools)).invoke({"messages": [ai_message(*calls)], "city": "Oslo"}, **RUN)
    return state["messages"][1:]


@pytest.fixture(params=["sync", "async"])
def invoke(request):
    if request.param == "sync":
        return lambda graph, given: graph.invoke(given, **RUN)
    return lambda graph, given: asyncio.run(graph.ainvoke(given, **RUN))


def test_the_model_is_given_the_frozen_definitions(tools):
    adapted = {each.name: each for each in adapt(tools, bind=lambda context: {})}
    assert {n: convert_to_openai_tool(t)["function"]["parameters"] for n, t in adapted.items()} == {
        each["name"]: each["parameters"] for each in tools.schemas("openai-responses")
    }
    assert adapted["echo"].extras["cache_control"] == {"type": "ephemeral"}
    assert adapted["echo"].extras["input_examples"] == [{"config": "a"}]


def test_an_agent_pauses_and_resumes(tools, refunds, invoke):
    notes = []

    async def bind(runtime):
        return {**runtime.context, "notes": notes}

    calls = REFUND, ("add_note", {"note": "a"})
    agent = langchain_agent(adapt(tools, bind), *calls, checkpointer=InMemorySaver())
    [asked] = invoke(agent, {"messages": ["go"]})["__interrupt__"]
    assert (asked.value["action_requests"][0]["args"], refunds) == ({"amount": 5}, [])
    last = invoke(agent, Command(resume=True))["messages"][-1]
    assert (last.text, refunds, notes) == ("done", [("ada", 5)], ["a"])


def edit(name):
    return {"type": "edit", "edited_action": {"name": name, "args": {"amount": 2}}}


@pytest.mark.parametrize(
    ("answer", "amounts", "told"),
    [
        ({"decisions": [{"type": "approve"}]}, [5], "refunded"),
        ({"decisions": [edit("refund")]}, [2], "refunded"),
        ({"amount": 2}, [2], "refunded"),
        ({"amount": "all"}, [], "amount"),
        (False, [], "denied"),
        ("too much", [], "too much"),
        ({"decisions": [{"type": "reject", "message": "too much"}]}, [], "too much"),
        ({"decisions": [edit("price")]}, [], "not understood"),
        ({"approved": False}, [], "not understood"),
        (1, [], "not understood"),
    ],
)
def test_answers_to_an_approval(tools, refunds, answer, amounts, told):
    graph = graph_of(adapt(tools.bind(user="ada")))
    graph.invoke({"messages": [ai_message(REFUND)]}, **RUN)
    assert told in graph.invoke(Command(resume=answer), **RUN)["messages"][-1].text
    assert [amount for _, amount in refunds] == amounts


def test_outside_a_graph(tools, refunds):
    adapted = {each.name: each for each in adapt(tools.bind(user="ada"))}
    assert adapted["echo"].invoke({"config": "a", "run_manager": "b"}) == "ab"
    assert adapted["echo"].run({"config": "a"}) == "a"
    assert adapted["echo"].invoke({"config": "a"}, {"configurable": {"user": "ada"}}) == "a"
    with pytest.raises(ToolException, match="needs confirmation"):
        adapted["refund"].invoke({"amount": 5})
    assert not refunds


def test_a_node_that_invokes_a_tool_itself_is_interrupted_too(tools, refunds):
    [refund] = adapt(tools.select("refund"), lambda runtime: runtime.context)
    builder = StateGraph(State).add_node("act", lambda state: {"city": refund.invoke(REFUND[1])})
    graph = builder.add_edge(START, "act").compile(InMemorySaver())
    assert "__interrupt__" in graph.invoke({"city": ""}, **RUN)
    assert graph.invoke(Command(resume=True), **RUN)["city"] == "refunded"
    assert refunds == [("ada", 5)]


def test_media_metadata_and_bad_arguments(tools):
    ticket, stock, bad = answers(tools, ("ticket", {}), ("count_stock", {}), ("price", {}))
    assert [(b["type"], b.get("mime_type")) for b in ticket.content_blocks] == [
        ("text", None),
        ("image", "image/png"),
        ("file", "application/pdf"),
    ]
    assert (stock.text, stock.artifact, stock.tool_call_id) == ("3 left", {"rows": 3}, "c1")
    assert (bad.status, "item" in bad.text) == ("error", True)


def test_progress_is_streamed(tools):
    given = {"messages": [ai_message(("restock", {}))]}
    events = graph_of(adapt(tools)).stream(given, stream_mode="custom", **RUN)
    assert [(each["call_id"], each["progress"], each["message"]) for each in events] == [
        ("c0", 1, "ordered"),
        ("c0", None, "no tea"),
    ]


@pytest.fixture
def native(freeze):
    return freeze('''
        from __future__ import annotations

        from typing import Annotated

        from langchain_core.messages import ToolMessage
        from langchain_core.runnables import RunnableConfig
        from langchain_core.tools import InjectedToolCallId, tool
        from langgraph.prebuilt import InjectedState, InjectedStore, ToolRuntime
        from langgraph.store.base import BaseStore
        from langgraph.types import Command, interrupt

        @tool
        def look(
            runtime: ToolRuntime,
            settings: RunnableConfig,
            state: Annotated[dict, InjectedState],
            where: Annotated[str, InjectedState("city")],
            store: Annotated[BaseStore, InjectedStore()],
            id: Annotated[str, InjectedToolCallId],
        ) -> str:
            """Show what was injected."""
            thread = settings["configurable"]["thread_id"]
            return f"{runtime.context} {thread} {sorted(state)} {where} {type(store).__name__} {id}"

        @tool
        def move(id: Annotated[str, InjectedToolCallId]) -> Command:
            """Ask for a city, and move there."""
            said = ToolMessage("moved", tool_call_id=id)
            return Command(update={"city": interrupt("where?"), "messages": [said]})
    ''')[0]


def test_what_langgraph_injects_is_supplied_unless_it_is_bound(native):
    expected = "{'user': 'ada'} 1 ['city', 'messages'] Oslo InMemoryStore c0"
    assert answers(native, ("look", {}))[0].text == expected
    assert " Rome " in answers(native.bind(where="Rome"), ("look", {}))[0].text


def test_an_interrupt_and_a_command_pass_through(native, invoke):
    graph = graph_of(adapt(native))
    [asked] = invoke(graph, {"messages": [ai_message(("move", {}))]})["__interrupt__"]
    state = invoke(graph, Command(resume="Rome"))
    assert (asked.value, state["city"], state["messages"][-1].text) == ("where?", "Rome", "moved")


def test_parallel_subgraphs_of_one_run_take_turns(tools, invoke):
    notes = []
    adapted = adapt(tools.bind(notes=notes))
    builder = StateGraph(State)
    for note in "abc":
        agent = langchain_agent(adapted, ("add_note", {"note": note}))
        builder.add_node(note, agent).add_edge(START, note)
    invoke(builder.compile(), {"messages": ["go"]})
    assert sorted(notes) == list("abc")


def test_an_agents_approvals_are_answered_by_id(tools, refunds):
    calls = ("refund", {"amount": 1}), ("refund", {"amount": 2})
    agent = langchain_agent(adapt(tools.bind(user="ada")), *calls, checkpointer=InMemorySaver())
    asked = agent.invoke({"messages": ["go"]}, **RUN)["__interrupt__"]
    resume = {each.id: each.value["tool_call_id"] == "c1" for each in asked}
    assert agent.invoke(Command(resume=resume), **RUN)["messages"][-1].text == "done"
    assert refunds == [("ada", 2)]


def test_a_tool_class_gets_its_run_manager(freeze, invoke):
    tools, app = freeze("""
        from langchain_core.callbacks import CallbackManagerForToolRun
        from langchain_core.tools import BaseTool

        class Probe(BaseTool):
            name: str = "probe"
            description: str = "Name the manager."

            def _run(self, run_manager: CallbackManagerForToolRun | None = None) -> str:
                return type(run_manager).__name__
    """)
    graph = graph_of(adapt(tools.bind(app.Probe())))
    state = invoke(graph, {"messages": [ai_message(("probe", {}))]})
    assert state["messages"][-1].text == "CallbackManagerForToolRun"


def test_its_own_message_keeps_its_blocks(freeze):
    tools, _ = freeze('''
        from langchain_core.messages import ToolMessage

        def photo():
            """Link to a photo."""
            return ToolMessage([{"type": "image", "file_id": "file-1"}], tool_call_id="")
    ''')
    [message] = answers(tools, ("photo", {}))
    assert message.content == [{"type": "image", "file_id": "file-1"}]
    assert message.tool_call_id == "c0"


def test_callbacks_are_given_only_the_models_arguments(tools):
    async def main():
        given = {"messages": [ai_message(("echo", {"config": "a"}))]}
        events = graph_of(adapt(tools)).astream_events(given, version="v2", **RUN)
        return [each["data"] async for each in events if each["event"] == "on_tool_end"]

    [ended] = asyncio.run(main())
    assert (ended["input"], ended["output"].text) == ({"config": "a"}, "a")


def test_the_build_has_written_the_markers_down(native, monkeypatch):
    monkeypatch.setattr(ToolInfo, "function", lambda info: pytest.fail("it read the function"))
    assert answers(native, ("look", {}))[0].text.endswith("Oslo InMemoryStore c0")


def test_markers_that_only_the_function_shows_and_parameters_that_have_none(freeze):
    source = """
        from typing import Annotated

        from langchain_core.tools import InjectedToolArg, tool
        from langgraph.prebuilt import InjectedState

        KEY = "CITY".lower()
        City = Annotated[str, InjectedState("city")]

        @tool
        def look(aliased: City, computed: Annotated[str, InjectedState(KEY)]) -> str:
            "Look."
            return aliased + computed

        @tool
        def by_setting(db: str) -> None:
            "Need a value."

        @tool
        def by_marker(user: Annotated[str, InjectedToolArg]) -> None:
            "Need another."
    """
    tools, _ = freeze(source, inject=["db"])
    assert [each.name for each in adapt(tools)] == ["look"]
    assert answers(tools, ("look", {}))[0].text == "OsloOslo"
