"""Approvals in a plain ToolNode, which LangGraph runs again from its start after each answer."""

import asyncio
from dataclasses import dataclass
from typing import Annotated

import pytest
from langchain_core.tools import tool
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph, add_messages
from langgraph.prebuilt import ToolNode
from langgraph.types import Command, interrupt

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


def test_a_tool_that_is_not_frozen_may_share_the_node(tools, refunds, invoke):
    graph = graph_of(ToolNode([greet, *adapt(tools.bind(user="ada"))]))
    invoke(graph, {"messages": [ai_message(("greet", {}), *refund_calls(1, 2))]})
    assert asked_about(invoke(graph, Command(resume=False))) == {"amount": 2}
    assert invoke(graph, Command(resume=True))["messages"][1].text == "hello"
    assert refunds == [("ada", 2)]


@pytest.mark.parametrize("nested", [False, True])
def test_the_answer_to_another_tools_question_approves_nothing(tools, refunds, invoke, nested):
    asked = asyncio.Event()

    async def refund_last(request, run):
        if request.tool_call["name"] == "refund":
            await asked.wait()
        try:
            return await run(request)
        finally:
            asked.set()

    node = ToolNode([ask_if_well, *adapt(tools.bind(user="ada"))], awrap_tool_call=refund_last)
    graph = graph_of(graph_of(node, saver=lambda: None) if nested else node)
    state = invoke(graph, {"messages": [ai_message(("ask_if_well", {}), *refund_calls(1))]})
    assert [each.value for each in state["__interrupt__"]] == ["Are you well?"]
    with pytest.raises(RuntimeError, match="Use create_agent, or a Send for each call"):
        invoke(graph, Command(resume=True))
    assert not refunds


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
