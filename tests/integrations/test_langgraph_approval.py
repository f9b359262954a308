"""Approvals in a plain ToolNode, which LangGraph runs again from its start after each answer."""

import asyncio
import json
from dataclasses import dataclass
from typing import Annotated

import pytest
from langchain_core.tools import tool
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.func import entrypoint, task
from langgraph.graph import START, MessagesState, StateGraph, add_messages
from langgraph.prebuilt import ToolNode
from langgraph.types import Command, Send, interrupt

from integrations.drivers import ai_message
from toolfreeze.integrations.langchain import adapt

CONFIG = {"configurable": {"thread_id": "1"}}


def graph_of(node, state=MessagesState, saver=InMemorySaver):
    return StateGraph(state).add_node("tools", node).add_edge(START, "tools").compile(saver())


def asked_about(state):
    [asked] = state["__interrupt__"]
    return asked.value["action_requests"][0]["args"]


def refund_calls(*amounts):
    return [("refund", {"amount": amount}) for amount in amounts]


@pytest.fixture(params=["sync", "async"])
def invoke(request):
    if request.param == "sync":
        return lambda graph, given: graph.invoke(given, CONFIG)
    return lambda graph, given: asyncio.run(graph.ainvoke(given, CONFIG))


def test_each_call_gets_its_own_answer_and_runs_once(tools, refunds, invoke):
    notes = []
    graph = graph_of(ToolNode(adapt(tools.bind(user="ada", notes=notes))))
    calls = [("add_note", {"note": note}) for note in "abc"] + refund_calls(1, "all", 2, 3)
    state = invoke(graph, {"messages": [ai_message(*calls)]})
    for amount in (1, "all", 2, 3):
        assert asked_about(state) == {"amount": amount}
        state = invoke(graph, Command(resume=amount != 2))
    assert (sorted(refunds), sorted(notes)) == ([("ada", 1), ("ada", 3)], list("abc"))
    assert [each.status for each in state["messages"][-3:]] == ["error", "error", "success"]


def test_a_lone_invalid_call_is_not_asked_about(tools, invoke):
    graph = graph_of(ToolNode(adapt(tools.bind(user="ada"))))
    state = invoke(graph, {"messages": [ai_message(("echo", {"config": "a"}), *refund_calls("x"))]})
    assert "__interrupt__" not in state
    assert [each.status for each in state["messages"][1:]] == ["success", "error"]


def test_a_call_that_turns_invalid_during_a_pause_keeps_its_answer(freeze, invoke):
    tools, app = freeze('''
        from typing import Annotated
        from pydantic import AfterValidator
        from toolfreeze import tool

        FREE, BOOKED = {"a", "b"}, []

        def _is_free(seat: str) -> str:
            if seat not in FREE:
                raise ValueError("the seat is taken")
            return seat

        @tool(requires_confirmation=True)
        def book(seat: Annotated[str, AfterValidator(_is_free)]) -> None:
            """Book a seat.

            Args:
                seat: The seat.
            """
            BOOKED.append(seat)
    ''')
    graph = graph_of(ToolNode(adapt(tools)))
    invoke(graph, {"messages": [ai_message(("book", {"seat": "a"}), ("book", {"seat": "b"}))]})
    app.FREE.remove("a")
    assert asked_about(invoke(graph, Command(resume=True))) == {"seat": "b"}
    taken, denied = invoke(graph, Command(resume=False))["messages"][1:]
    assert (app.BOOKED, "taken" in taken.text, "denied" in denied.text) == ([], True, True)


@tool
def greet() -> str:
    """Greet."""
    return "hello"


@tool
def ask_if_well() -> str:
    """Ask the user."""
    return str(interrupt("Are you well?"))


@pytest.mark.parametrize("other", [greet, ask_if_well])
def test_a_tool_that_is_not_frozen_would_repeat(tools, refunds, invoke, other):
    graph = graph_of(ToolNode([other, *adapt(tools.bind(user="ada"))]))
    with pytest.raises(RuntimeError, match=f"{other.name} is not frozen"):
        invoke(graph, {"messages": [ai_message(*refund_calls(1), (other.name, {}))]})
        # The other tool's question may have paused the node first.
        invoke(graph, Command(resume=True))
    assert not refunds


@pytest.mark.parametrize("as_state", [False, True])
def test_several_calls_in_one_send(tools, refunds, invoke, as_state):
    def send(state):
        return Send("tools", state if as_state else state["messages"][-1].tool_calls)

    notes = []
    node = ToolNode(adapt(tools.bind(user="ada", notes=notes)))
    builder = StateGraph(MessagesState).add_node("tools", node).add_conditional_edges(START, send)
    graph = builder.compile(InMemorySaver())
    message = ai_message(("add_note", {"note": "a"}), *refund_calls(1, 2))
    state = invoke(graph, {"messages": [message]})
    for amount in (1, 2):
        assert asked_about(state) == {"amount": amount}
        state = invoke(graph, Command(resume=amount == 1))
    assert (refunds, notes) == ([("ada", 1)], ["a"])


@pytest.fixture
def refund(tools):
    [adapted] = adapt(tools.select("refund").bind(user="ada"))
    return lambda amount: adapted.invoke({"amount": amount}) and None


@pytest.mark.parametrize("checkpointer", [None, True])
def test_an_approval_in_a_subgraph(refund, refunds, invoke, checkpointer):
    graph = graph_of(graph_of(lambda state: refund(1), saver=lambda: checkpointer))
    invoke(graph, {"messages": []})
    invoke(graph, Command(resume=True))
    assert refunds == [("ada", 1)]


def test_an_approval_in_the_functional_api(refund, refunds):
    @entrypoint(InMemorySaver())
    def flow(amounts):
        refund(amounts[0])

    @entrypoint(InMemorySaver())
    def tasks(amounts):
        for amount in amounts:
            task(refund)(amount).result()

    for graph, amounts in ((flow, [1]), (tasks, [2, 3])):
        graph.invoke(amounts, CONFIG)
        for _ in amounts:
            graph.invoke(Command(resume=True), CONFIG)
    assert [amount for _, amount in refunds] == [1, 2, 3]


def test_an_answer_reaches_only_the_call_that_was_shown(refund, refunds, invoke):
    amounts = [9000, 5]
    graph = graph_of(lambda state: refund(amounts.pop()))
    assert asked_about(invoke(graph, {"messages": []})) == {"amount": 5}
    with pytest.raises(RuntimeError, match="not the one that was last shown"):
        invoke(graph, Command(resume=True))
    assert not refunds


@pytest.mark.parametrize("asks_itself", [False, True])
def test_a_node_that_pauses_again_repeats_no_call(refund, refunds, invoke, asks_itself):
    graph = graph_of(lambda state: refund(1) or (interrupt("?") if asks_itself else refund(2)))
    invoke(graph, {"messages": []})
    if asks_itself:
        invoke(graph, Command(resume=True))
    for given in (Command(resume=True), None):
        with pytest.raises(RuntimeError, match="a Send for each call"):
            invoke(graph, given)
    assert refunds == [("ada", 1)]


def test_a_state_with_slots(tools, refunds, invoke):
    @dataclass(slots=True)
    class State:
        messages: Annotated[list, add_messages]

    graph = graph_of(ToolNode(adapt(tools.bind(user="ada"))), State)
    invoke(graph, {"messages": [ai_message(*refund_calls(1, 2))]})
    assert (asked_about(invoke(graph, Command(resume=True))), refunds) == ({"amount": 2}, [])
    invoke(graph, Command(resume=False))
    assert refunds == [("ada", 1)]


def test_a_call_whose_arguments_are_rewritten_keeps_its_answer(tools, refunds, invoke):
    def in_cents(request, run):
        call = request.tool_call
        return run(
            request.override(tool_call={**call, "args": {"amount": call["args"]["amount"] * 100}})
        )

    graph = graph_of(ToolNode(adapt(tools.bind(user="ada")), wrap_tool_call=in_cents))
    invoke(graph, {"messages": [ai_message(*refund_calls(1, 2))]})
    invoke(graph, Command(resume=False))
    assert "__interrupt__" not in invoke(graph, Command(resume=True))
    assert refunds == [("ada", 200)]


def test_only_the_calls_that_meet_a_condition_are_asked_about(tools, refunds, invoke):
    graph = graph_of(ToolNode(adapt(tools)))
    calls = [("tip", {"amount": amount}) for amount in (1, 50, 2, 60)]
    state = invoke(graph, {"messages": [ai_message(*calls)]})
    for amount in (50, 60):
        assert (asked_about(state), refunds) == ({"amount": amount}, [])
        state = invoke(graph, Command(resume=amount == 60))
    assert sorted(refunds) == [1, 2, 60]


def test_a_denial_holds_where_the_condition_had_to_wait_for_bind(freeze, invoke):
    tools, module = freeze(
        '''
        from toolfreeze import Injected, tool

        PAID = []

        @tool(requires_confirmation=lambda user: user != "root")
        def pay(user: Injected[str], amount: int) -> None:
            """Pay."""
            PAID.append(amount)
        '''
    )
    graph = graph_of(ToolNode(adapt(tools, lambda runtime: {"user": "root"})))
    invoke(graph, {"messages": [ai_message(("pay", {"amount": 1}), ("pay", {"amount": 2}))]})
    for answer in (False, True):
        invoke(graph, Command(resume=answer))
    assert module.PAID == [2]


@pytest.mark.parametrize(
    ("sent", "choices", "runs_with"),
    [
        ({}, {}, {"days": 30, "limit": 5}),
        ({"days": None, "limit": None}, {}, {"days": None, "limit": 5}),
        ({"days": None}, {"days": [7, 30]}, {"days": 30, "limit": 5}),
    ],
)
def test_a_null_is_shown_as_what_it_will_run_with(freeze, sent, choices, runs_with):
    tools, _ = freeze('''
        from toolfreeze import tool

        @tool(requires_confirmation=True)
        def purge(days: int | None = 30, limit: int = 5) -> dict[str, int | None]:
            """Delete what is older than `days`, or else everything."""
            return {"days": days, "limit": limit}
    ''')
    graph = graph_of(ToolNode(adapt(tools.refine("purge", choices=choices))))
    state = graph.invoke({"messages": [ai_message(("purge", sent))]}, CONFIG)
    assert asked_about(state) == runs_with
    assert json.loads(graph.invoke(Command(resume=True), CONFIG)["messages"][-1].text) == runs_with
