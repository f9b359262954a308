"""What holds in every framework."""

import asyncio
import sys
from contextlib import contextmanager

import pytest

from integrations import drivers

pytestmark = pytest.mark.parametrize("adapter", drivers.ALL)
NOTES = [("add_note", {"note": note}) for note in "abc"]


def test_a_tool_is_imported_only_when_it_is_called(adapter, tools):
    run = adapter(tools)
    assert "agent_shop" not in sys.modules
    assert asyncio.run(run(("price", {"item": "tea", "count": 2}))) == ["5.0"]


def test_parallel_calls_take_turns(adapter, tools):
    notes = []

    async def bind(context):
        return {"notes": notes}

    assert asyncio.run(adapter(tools, bind)(*NOTES)) == ["saved"] * 3
    assert sorted(notes) == list("abc")


def test_separate_runs_do_not_wait_for_each_other(adapter, tools):
    async def main():
        run = adapter(tools.bind(notes=[], barrier=asyncio.Barrier(2)))
        return await asyncio.gather(run(("meet", {})), run(("meet", {})))

    assert asyncio.run(main()) == [["met"], ["met"]]


def test_async_calls_that_take_nothing_mutable_overlap(adapter, tools):
    barrier = asyncio.Barrier(2)
    run = adapter(tools, lambda context: {"notes": (), "barrier": barrier})
    assert asyncio.run(run(("meet", {}), ("meet", {}))) == ["met", "met"]


def test_bind_may_return_a_toolset(adapter, tools):
    run = adapter(tools, lambda context: tools.select("price"))
    allowed, refused = asyncio.run(run(("price", {"item": "tea"}), ("echo", {"config": "x"})))
    assert allowed == "2.5"
    assert "no tool named 'echo'" in refused


def test_hooks_see_each_call(adapter, tools):
    entered = []

    @contextmanager
    def around(call):
        entered.append(call.arguments["note"])
        yield

    hooked = tools.bind(notes=[]).with_hooks(
        before=lambda call: call.arguments["note"] != "b",
        around=around,
        after=lambda result: result.with_value("redacted") if result.ok else None,
    )
    first, second, third = asyncio.run(adapter(hooked)(*NOTES))
    assert (first, third, sorted(entered)) == ("redacted", "redacted", ["a", "c"])
    assert "not allowed" in second


def test_failures_are_told_to_the_model_and_masked_ones_stay_masked(adapter, tools):
    calls = ("leak", {}), ("price", {"item": "gin"}), ("add_note", {"note": "a"})
    run = adapter(tools, lambda context: {}, errors="reply")
    masked, plain, unbound = asyncio.run(run(*calls))
    assert masked.endswith("leak failed")
    assert "hunter2" not in masked
    assert "KeyError: 'gin'" in plain
    assert "needs notes from the app" in unbound


def test_a_masked_tool_and_a_hook_s_refusal_are_answered_by_default(adapter, tools):
    def before(call):
        if call.name == "echo":
            raise PermissionError("not today")

    run = adapter(tools.with_hooks(before=before))
    masked, refused = asyncio.run(run(("leak", {}), ("echo", {"config": "a"})))
    assert masked.endswith("leak failed")
    assert "PermissionError" in refused


def test_a_condition_lets_a_small_call_through_and_fails_one_if_it_raises(adapter, tools, refunds):
    small, broken = asyncio.run(adapter(tools)(("tip", {"amount": 1}), ("tip", {"amount": 0})))
    assert (small, refunds) == ("tipped", [1])
    assert "ZeroDivisionError" in broken


def test_a_condition_holds_a_large_call_back(adapter, tools, refunds):
    asyncio.run(adapter(tools)(("tip", {"amount": 50})))
    assert not refunds


def test_nobody_is_asked_to_approve_bad_arguments(adapter, tools, refunds):
    run = adapter(tools.bind(user="ada").refine("refund", choices={"amount": [1]}))
    wrong_type, not_offered = asyncio.run(run(*[("refund", {"amount": n}) for n in ("all", 5)]))
    assert "amount" in wrong_type
    assert "must be one of 1" in not_offered
    assert not refunds


def test_the_model_cannot_supply_a_hidden_value(adapter, tools):
    notes = []
    run = adapter(tools, lambda context: {"notes": notes})
    asyncio.run(run(("add_note", {"note": "a", "notes": ["theirs"]})))
    assert "theirs" not in notes


def test_a_flattened_model_and_a_tools_own_length_limit(adapter, freeze):
    source = """
        from pydantic import BaseModel
        from toolfreeze import Flatten, tool

        class Span(BaseModel):
            start: int
            stop: int = 9

        @tool(max_result_length=8)
        def count(span: Flatten[Span]) -> list[int]:
            "Count."
            return list(range(span.start, span.stop))
    """
    told = asyncio.run(adapter(freeze(source)[0])(("count", {"start": 2})))
    assert told == ["[2,3,4]\n[truncated: 3 of 7 items shown]"]
