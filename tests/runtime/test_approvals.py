"""An approval belongs to one call, which runs at most once and as it was shown."""

import asyncio
import json
import random
import time
from contextlib import contextmanager
from contextvars import ContextVar
from decimal import Decimal
from pathlib import Path

import pytest

from chat import either_run, response, texts

SOURCE = '''
import asyncio, datetime, decimal, os, threading, time, uuid
from typing import Annotated
from pydantic import AfterValidator, BaseModel, Field
from toolfreeze import Injected, tool

ran = []
Cents = Annotated[int, AfterValidator(lambda euros: euros * 100)]

class Order(BaseModel):
    amount: Cents
    key: uuid.UUID = Field(default_factory=uuid.uuid4)

@tool(requires_confirmation=True)
async def pay(n: int, order: Order, to: str = "ann") -> None:
    """Pay."""
    ran.append((n, order.amount, order.key, to))
    await asyncio.sleep(0.002)

@tool(requires_confirmation=True, timeout=0.002, retries=2)
def wire(n: int, order: Order, to: str = "ann") -> None:
    """Pay, slowly."""
    ran.append((n, order.amount, order.key, to))
    time.sleep(0.01 * (n % 2))

@tool(requires_confirmation=True, retries=2)
def flaky(order: Order, on: datetime.date = datetime.date(2020, 1, 1)) -> None:
    """Fail twice."""
    ran.append(order.key)
    assert len(ran) == 3

@tool(requires_confirmation=True)
def export(rows: Injected[list]) -> int:
    """Count the rows."""
    return len(rows)

@tool
def clear(rows: Injected[list]) -> None:
    """Drop the rows."""
    rows.clear()

@tool(cacheable=True)
def whose(read: Injected[object]) -> str:
    """Name the user."""
    ran.append(1)
    return read()

class Line(BaseModel, populate_by_name=True):
    sku: str
    colour: str = Field("red", alias="Colour")

@tool(requires_confirmation=True)
def ship(lines: list[Line]) -> str:
    """Ship."""
    return " ".join(f"{line.sku}:{line.colour}" for line in lines)

request = threading.local()

@tool(cacheable=True)
def me() -> str:
    """Name the user."""
    ran.append(1)
    return request.user

@tool(requires_confirmation=True)
def refund(
    amount: Annotated[decimal.Decimal, AfterValidator(lambda amount: round(amount, 2))],
    count: int = 1,
    region: str = os.getenv("NO_SUCH_VARIABLE", "north"),
) -> str:
    """Refund."""
    return f"{count} x {amount} in {region}"

@tool
async def survey() -> str:
    """Survive a failed task."""
    async def fail():
        raise OSError

    try:
        async with asyncio.TaskGroup() as group:
            group.create_task(fail())
    except* OSError:
        pass
    return "done"
'''
PAY = "pay", {"n": 0, "order": {"amount": 5}}


def approve(call):
    return True


@pytest.fixture
def app(freeze):
    return freeze(SOURCE, discover="marked")


def test_random_interleavings_run_each_call_at_most_once_as_approved(app):
    tools, module = app
    generator = random.Random(20)
    approved, keys, reported = set(), {}, []
    tools = tools.with_hooks(after=lambda result: reported.append(result.call.arguments))

    def confirm(call):
        n, order, to = (call.arguments[name] for name in ("n", "order", "to"))
        assert keys.setdefault(n, order.key) == order.key
        edits = [{**call.arguments, "to": "bo"}, {"n": n, "order": order.model_dump(), "to": "bo"}]
        decision = generator.choice([True, True, False, None, None, *edits])
        if decision:
            approved.add((n, 500, keys[n], to if decision is True else "bo"))
        return decision

    async def resume(results):
        given = generator.choice([results, results.to_json()])
        parallel = generator.random() < 0.5
        task = asyncio.create_task(tools.aresume(given, confirm=confirm, parallel=parallel))
        await asyncio.wait([task], timeout=generator.choice([0, 0.001, 0.003, 10]))
        task.cancel()
        await asyncio.wait([task])
        assert task.cancelled() or "AssertionError" not in str(texts(task.result()))

    async def main():
        for start in range(0, 120, 3):
            calls = [
                (generator.choice(["pay", "wire"]), {"n": n, "order": {"amount": 5}})
                for n in range(start, start + 3)
            ]
            results = await tools.arun(response(*calls))
            for _ in range(2):
                await asyncio.gather(*(resume(results) for _ in range(3)))

    asyncio.run(main())
    time.sleep(0.05)
    numbers = [each[0] for each in module.ran]
    assert len(numbers) == len(set(numbers)) > 40
    assert set(module.ran) <= approved


def test_defaults_are_drawn_once_and_each_attempt_has_its_own_around(app):
    tools, module = app
    shown, log = [], []

    @contextmanager
    def transaction(call):
        log.append("rollback")
        yield
        log[-1] = "commit"

    stored = tools.run(
        response(("flaky", {"order": {"amount": 1}})), confirm=shown.append
    ).to_json()
    assert tools.with_hooks(around=transaction).resume(stored, confirm=approve)[0].ok
    assert module.ran == [shown[0].arguments["order"].key] * 3
    assert shown[0].arguments["on"].year == 2020
    assert log == ["rollback", "rollback", "commit"]


def test_an_edit_is_told_to_the_model_and_one_in_unclear_units_is_refused(app):
    tools, module = app
    [moved] = tools.run(response(PAY), confirm=lambda call: {**call.arguments, "to": "bo"})
    assert '"to": "bo"' in moved.text
    for amount in (300, "300"):
        edit = {"n": 0, "order": {"amount": amount}}
        [capped] = tools.run(response(PAY), confirm=lambda call, edit=edit: edit)
        assert "to 300, which its validator would turn into 30000" in capped.text
    assert [each[1] for each in module.ran] == [500]


@pytest.mark.parametrize("id", [None, "same"])
def test_each_pending_call_has_an_id_of_its_own(app, id):
    tools, module = app
    part = {"functionCall": {"id": id, "name": PAY[0], "args": PAY[1]}}
    results = tools.run(json.dumps({"role": "model", "parts": [part, part]}))
    second = results[1].call_id
    resumed = tools.resume(results.to_json(), confirm=lambda call: call.id == second or None)
    assert ([each.pending for each in resumed], len(module.ran)) == ([True, False], 1)


def test_a_call_that_the_apps_store_has_seen_does_not_run(app):
    tools, module = app
    stored = tools.run(response(PAY)).to_json()
    assert not tools.resume(stored, confirm=approve, claim=lambda key: 1 / 0)[0].ok
    [result] = tools.resume(stored, confirm=approve, claim=lambda key: asyncio.sleep(0, False))
    assert "already decided" in result.text
    assert module.ran == []


def test_the_sample_of_format_3_runs_with_its_stored_defaults(app):
    tools, module = app
    stored = Path(__file__).parents[1].joinpath("results/stored-3.json").read_text()
    assert texts(tools.bind(rows=[1]).resume(stored, confirm=approve)) == ["null", "1", "null"]
    assert str(module.ran[0][2]) in stored


@either_run
def test_a_call_waits_behind_a_pending_one_that_takes_its_object(app, run):
    rows, asked = [1, 2], []
    tools = app[0].bind(rows=rows)
    stored = run(tools, "export", "clear").to_json()
    assert len(tools.resume(stored, confirm=asked.append).pending) == 2
    assert ([call.name for call in asked], rows) == (["export"], [1, 2])
    assert (texts(tools.resume(stored, confirm=approve)), rows) == (["2", "null"], [])


def test_finished_calls_reach_the_after_hooks_of_a_cancelled_run(app):
    tools, module = app
    seen = []

    async def main():
        hooked = tools.with_hooks(after=seen.append)
        task = asyncio.create_task(hooked.arun(response("survey", PAY), confirm=approve))
        while not module.ran:
            await asyncio.sleep(0)
        task.cancel()
        await asyncio.wait([task])

    asyncio.run(main())
    assert [each.name for each in seen] == ["survey", "pay"]


@either_run
def test_a_failure_in_a_task_group_is_the_tools_own(app, run):
    assert texts(run(app[0], "survey", "survey")) == ["done"] * 2


user = ContextVar("user")


class Session:
    def __call__(self):
        return self.user + user.get("")


def test_the_cache_tells_users_apart_by_context_and_by_attribute(app):
    tools, module = app
    session = Session()
    for session.user, name in ["ax", "ay", "bx"] * 2:
        token = user.set(name)
        assert tools.bind(read=session).call("whose") == session.user + name
        user.reset(token)
    assert len(module.ran) == 3


def test_the_cache_tells_users_apart_by_a_thread_local(app):
    tools, module = app
    for module.request.user in "abab":
        assert tools.call("me") == module.request.user
    assert len(module.ran) == 2


@pytest.mark.parametrize("amount", [19.9, "19.9", Decimal("19.9")])
def test_an_approver_changes_an_amount(app, amount):
    def lower(call):
        return {**call.arguments, "amount": amount, "count": 2}

    assert app[0].call("refund", {"amount": 50}, confirm=lower) == "2 x 19.90 in north"


def test_a_default_that_only_python_knows_is_shown_and_not_stored(app):
    shown = []
    stored = app[0].run(response(("refund", {"amount": 1})), confirm=shown.append).to_json()
    assert shown[0].arguments == {"amount": 1, "count": 1, "region": "north"}
    assert "north" not in stored


@pytest.mark.parametrize(
    ("lines", "told"),
    [
        ([{"sku": "a", "Colour": "green"}], "a:green\n"),
        ([{"sku": "b", "Colour": "red"}], "b:red\n"),
        ([{"sku": "a"}], "a:red\n"),
        ([{"sku": "c", "colour": "blue"}], "c:blue\n"),
        ([{"sku": "a", "colour": "green"}], "a:green\n"),
        ([{"sku": "a", "colour": "blue", "Colour": "green"}], "did not run"),
    ],
)
def test_an_edit_under_either_name_of_a_field_is_what_runs(app, lines, told):
    call = "ship", {"lines": [{"sku": "a", "Colour": "blue"}, {"sku": "b"}]}
    assert told in app[0].run(response(call), confirm=lambda call: {"lines": lines})[0].text
