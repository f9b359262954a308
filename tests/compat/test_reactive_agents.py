"""reactive-agents' Tool and decorator."""

import asyncio
import enum
import threading

import jsonschema
import pytest
from pydantic import BaseModel

from toolfreeze.compat.reactive_agents import (
    Tool,
    ToolInput,
    ToolOutput,
    create_tool_from_function,
    tool,
)
from toolfreeze.runtime.execution import result_cache as cache


class Deck(enum.Enum):
    UPPER = "upper"


class Guest(BaseModel):
    age: int


class Booking(ToolInput):
    guest: Guest
    deck: Deck = Deck.UPPER


def fare(miles: int, rate: float = 2) -> float:
    """Price a crossing.

    :param miles: How far.
    """
    return 10 / miles * rate


def use(tool, params, **options):
    return asyncio.run(tool.use(params, **options))


def test_an_undecorated_function_is_described_and_validated():
    made = Tool(fare)
    function = made.tool_definition["function"]
    assert (function["name"], function["description"]) == ("fare", "Price a crossing.")
    assert function["parameters"]["properties"]["miles"]["description"] == "How far."
    assert (use(made, {"miles": "5"}), use(made, {"miles": 0})) == (
        4,
        "Tool Execution Error: division by zero",
    )
    refused = use(made, {"miles": 1, "speed": 2})
    assert not refused.success and refused.error.startswith("Input validation failed: ")
    assert made.model_dump() == {
        "name": "fare",
        "description": "Price a crossing.",
        "category": "general",
        "requires_confirmation": False,
        "cacheable": False,
        "cache_ttl": 300,
    }


def test_identity_and_defaults():
    named = Tool.from_function(print, "fare")
    assert (named == Tool(fare), named == "fare", len({named, Tool(fare)})) == (True, False, 1)
    empty = Tool(name="idle", input_schema=Booking)
    assert empty.tool_definition["function"]["description"] == "Execute idle"
    assert use(empty, {}) == ToolOutput(success=False, error="Tool function not defined")
    assert use(Tool(lambda **given: given), {"a": 1}) == {"a": 1}


def test_an_input_schema():
    def typed(guest: Guest, deck):
        return guest

    made = Tool(lambda guest, deck: (guest, deck), name="book", input_schema=Booking)
    given = {"guest": {"age": "30"}}
    assert use(made, given) == ({"age": 30}, Deck.UPPER)
    assert use(Tool(typed, input_schema=Booking), given) == Guest(age=30)
    assert not use(made, {**given, "pet": 1}).success
    validator = jsonschema.Draft202012Validator(made.tool_definition["function"]["parameters"])
    assert validator.is_valid({"guest": {"age": 1}, "deck": "upper"})
    assert not validator.is_valid({"guest": {}})


def test_an_output_schema():
    class Priced(ToolOutput):
        currency: str = "GBP"

    class Demanding(ToolOutput):
        currency: str

    priced, demanding = (Tool(fare, output_schema=each) for each in (Priced, Demanding))
    error = "Tool Execution Error: division by zero"
    assert use(priced, {"miles": 5}) == Priced(result=4)
    assert use(priced, {"miles": 0}) == Priced(success=False, error=error)
    assert use(demanding, {"miles": 0}) == ToolOutput(success=False, error=error)
    unfit = use(demanding, {"miles": 5})
    assert (unfit.success, unfit.result, "currency" in unfit.error) == (False, 4, True)
    own = Demanding(currency="EUR")
    assert use(Tool(lambda: own, output_schema=Demanding), {}) is own


def test_the_decorator():
    flags = {"category": "sea", "requires_confirmation": True, "cacheable": True, "cache_ttl": 9}
    marked = tool("Quote.", {"rate": {"description": "A mile"}}, **flags)(fare)
    assert (marked(5), marked.tool_metadata) == (4, flags)
    assert Tool(marked).model_dump() == {"name": "fare", "description": "Quote.", **flags}
    assert Tool(marked).tool_definition == marked.tool_definition
    properties = marked.tool_definition["function"]["parameters"]["properties"]
    assert properties["rate"]["description"] == "A mile"
    assert tool(fare).tool_definition == Tool(fare).tool_definition
    schema = {"type": "object", "properties": {"n": {"type": "integer"}}, "required": ["n"]}
    made = create_tool_from_function(lambda n: n, "Echo.", schema, category="x")
    assert (made.tool_definition["function"]["parameters"], made.category) == (schema, "x")
    assert (use(made, {"n": "1"}), use(made, {"n": "x"}).success) == (1, False)


def test_a_decorated_method():
    class Ferry:
        @tool()
        async def board(self, count: int) -> int:
            """Take on passengers."""
            return count

    assert list(Ferry.board.tool_definition["function"]["parameters"]["properties"]) == ["count"]
    assert use(Tool(Ferry().board), {"count": "2"}) == 2


async def approve(sentence, details):
    return details == {"tool": "sail", "params": {"port": "Uig"}, "description": "Leave."}


@pytest.mark.parametrize(
    ("callback", "outcome"),
    [
        (approve, None),
        (lambda *_: (True, "go on"), None),
        (lambda *_: False, "Action cancelled by user: sail"),
        (lambda *_: 1 / 0, "Action cancelled by user: sail"),
        (lambda *_: (False, "fog"), "Action cancelled by user: sail - Feedback: fog"),
    ],
)
def test_confirmation(callback, outcome):
    sailed = []

    @tool("Leave.", requires_confirmation=True)
    def sail(port: str):
        sailed.append(port)

    made = Tool(sail, requires_confirmation=False)
    assert "needs confirmation" in use(made, {"port": "Uig"}).error
    assert use(made, {"port": "Uig"}, confirm=lambda call: "no").endswith("Feedback: no")
    assert sailed == []
    made.confirmation_callback = callback
    assert use(made, {"port": "Uig"}) == outcome
    assert sailed == ([] if outcome else ["Uig"])


def test_caching(monkeypatch):
    now, runs = [0], []
    monkeypatch.setattr(cache, "monotonic", lambda: now[0])
    made = Tool(lambda n: runs.append(n), cacheable=True, cache_ttl=10)
    for now[0], n in [(0, 1), (5, 1), (5, 2), (11, 1)]:
        use(made, {"n": n})
    assert runs == [1, 2, 1]
    made.cacheable = False
    use(made, {"n": 1})
    assert runs == [1, 2, 1, 1]


@pytest.mark.parametrize("is_async", [False, True])
def test_a_failed_output_is_not_cached(is_async):
    fog, clear = ToolOutput(success=False, error="fog"), ToolOutput(result="clear")
    outputs = iter([fog, clear, fog])

    async def forecast():
        return next(outputs)

    made = Tool(forecast if is_async else lambda: next(outputs), cacheable=True)
    assert [use(made, {}) for _ in range(3)] == [fog, clear, clear]


def test_sync_tools_overlap():
    barrier = threading.Barrier(2)
    made = Tool(lambda: barrier.wait(30))

    async def main():
        return await asyncio.gather(made.use({}), made.use({}))

    assert sorted(asyncio.run(main())) == [0, 1]


def test_a_frozen_tool_takes_no_new_policy(freeze):
    tools, _ = freeze('def a():\n    "A."\ndef b():\n    "B."\n')
    with pytest.raises(ValueError, match="choose one"):
        Tool(tools)
    with pytest.raises(ValueError, match="requires_confirmation"):
        Tool(tools, name="a", requires_confirmation=True)
