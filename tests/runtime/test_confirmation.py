import asyncio
import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from chat import either_call, either_run, response, texts
from toolfreeze import ToolExecutionError, ToolValidationError

SOURCE = '''
from toolfreeze import Image, tool

paid = []

@tool(requires_confirmation=True)
def pay(amount: int) -> str:
    """Pay."""
    paid.append(amount)
    return f"paid {amount}"

def balance() -> dict[str, int]:
    """Show the balance."""
    paid.append("balance")
    return {"left": 5}

def chart():
    """Draw."""
    return Image(b"png", "image/png")
'''


def approve(call):
    return True


def payments(*amounts):
    return [("pay", {"amount": amount}) for amount in amounts]


@pytest.fixture
def app(freeze):
    return freeze(SOURCE)


@either_run
@pytest.mark.parametrize("awaited", [False, True])
def test_each_decision(app, run, awaited):
    tools, module = app
    decisions = [True, False, "too much", {"amount": "40"}, None, 1, {"amount": "x"}]

    def decide(call):
        decision = decisions[call.arguments["amount"]]
        return asyncio.sleep(0, decision) if awaited else decision

    results = run(tools, *payments(*range(8)), "balance", confirm=decide)
    assert texts(results)[:4] == [
        "paid 0",
        "ERROR: ToolExecutionError: the call to pay was denied",
        "ERROR: ToolExecutionError: the call to pay was denied: too much",
        'paid 40\n[The approver edited this call. It ran with {"amount": "40"}]',
    ]
    assert results.pending == [results[4]]
    assert "`confirm` must return" in results[5].text
    assert isinstance(results[6].error, ToolValidationError)
    assert results[7].text.startswith("ERROR: IndexError")
    assert sorted(module.paid, key=str) == [0, 40, "balance"]


@either_run
def test_nobody_is_asked_about_a_call_that_could_not_run(app, run):
    tools, module = app
    asked = []
    guarded = tools.with_hooks(before=lambda call: call.arguments["amount"] < 10)
    results = run(guarded, *payments("x", 99), confirm=asked.append)
    assert (asked, results.pending) == ([], [])
    (edited,) = run(guarded, *payments(1), confirm=lambda call: {"amount": 99})
    assert "not allowed" in edited.text
    assert module.paid == []


@either_call
def test_a_direct_call_needs_confirmation_too(app, call):
    tools, module = app
    assert call(tools, "pay", {"amount": 1}, confirm=lambda call: True) == "paid 1"
    with pytest.raises(ToolExecutionError, match=r"needs confirmation.*confirm="):
        call(tools, "pay", {"amount": 2})
    assert module.paid == [1]


def test_pending_results_block_messages_until_they_are_resumed(app):
    tools, module = app
    tools = tools.with_hooks(after=lambda result: result.with_value(result.text))
    results = tools.run(response(*payments(1, 2), "balance"))
    with pytest.raises(ToolExecutionError, match=r"pay \(c0\), pay \(c1\)"):
        results.messages()
    tools.resume(results, confirm=lambda call: call.id == "c1" or None)
    assert [result.call_id for result in results.pending] == ["c0"]
    for _ in range(2):
        assert asyncio.run(tools.aresume(results, confirm=lambda call: True)) is results
    assert len(results.messages()) == 3
    assert module.paid == ["balance", 2, 1]


def test_stored_results_are_decided_in_another_process(project):
    project.write({"app.py": SOURCE}).configure(sources=["app.py"]).generate()
    calls = [*payments(1, 2, 3), ("balance", {}), ("chart", {}), ("nope", {})]
    blocks = [
        {"type": "tool_use", "id": f"c{number}", "name": name, "input": arguments}
        for number, (name, arguments) in enumerate(calls)
    ]
    message = {"role": "assistant", "content": blocks}
    stored = project.python(f"from generated import tools; print(tools.run({message}).to_json())")
    # A denial holds even if the tool has stopped asking in the meantime.
    project.write({"app.py": SOURCE.replace("requires_confirmation=True", "")}).generate()
    paid, value, error, (reply,) = json.loads(
        project.python(f"""
            import json, app
            from generated import tools

            assert len(tools.resume({stored!r}).pending) == 3
            decisions = {{"c0": True, "c1": {{"amount": 20}}, "c2": False}}
            results = tools.resume({stored!r}, confirm=lambda call: decisions[call.id])
            error = type(results[5].error).__name__
            print(json.dumps([sorted(app.paid), results[3].value, error, results.messages()]))
        """)
    )
    assert (paid, value, error) == ([1, 20], {"left": 5}, "ToolNotFoundError")
    failed = [block.get("is_error", False) for block in reply["content"]]
    assert failed == [False, False, True, False, False, True]
    assert reply["content"][4]["content"][0]["source"]["data"] == "cG5n"


@pytest.mark.parametrize("text", ["", "[]", '{"format": 2}', '{"format": 1, "provider": "x"}'])
def test_other_text_is_refused(app, text):
    tools, _ = app
    with pytest.raises(ValueError, match="not results from"):
        tools.resume(text)


@either_run
def test_arguments_are_edited_by_returning_them_and_never_in_place(app, run):
    tools, module = app

    def lower(call):
        call.arguments["amount"] = "5"
        return True

    hooked = tools.with_hooks(before=lower)
    for results in (
        run(tools, *payments(30), confirm=lower),
        run(hooked, *payments(30), confirm=lambda call: True),
    ):
        assert "`call.arguments` must not be changed" in results[0].text
    assert module.paid == []
    run(tools, *payments(30), confirm=lambda call: lower(call) and call.arguments)
    assert module.paid == [5]


def test_the_fields_of_an_argument_model_are_shown_by_name(freeze):
    tools, _ = freeze(
        """
        from langchain_core.tools import tool
        from pydantic import BaseModel

        class Payment(BaseModel):
            amount: int

        @tool(args_schema=Payment)
        def pay(amount):
            "Pay."
            return amount
        """
    )
    seen = []
    hooked = tools.with_hooks(before=lambda call: seen.append(call.arguments))
    assert hooked.call("pay", {"amount": "3"}) == 3
    assert seen == [{"amount": 3}]


SLOW_PAYMENT = '''
import asyncio
from toolfreeze import tool

paid = []

@tool(requires_confirmation=True)
async def pay(amount: int) -> str:
    """Pay."""
    paid.append(amount)
    await asyncio.sleep(amount / 100)
    return f"paid {amount}"
'''


@pytest.mark.parametrize("parallel", [False, True])
def test_a_cancelled_resume_never_runs_a_call_again(freeze, parallel):
    tools, module = freeze(SLOW_PAYMENT)
    results = tools.run(response(*payments(0, 3000, 1)))

    async def main():
        task = asyncio.create_task(tools.aresume(results, confirm=approve, parallel=parallel))
        while 3000 not in module.paid:
            await asyncio.sleep(0.001)
        await asyncio.sleep(0.05)
        task.cancel()
        await asyncio.wait([task])
        await tools.aresume(results, confirm=approve)

    asyncio.run(main())
    assert module.paid == [0, 3000, 1]
    first, interrupted, last = texts(results)
    assert (first, last) == ("paid 0", "paid 1")
    assert "may have taken effect" in interrupted


def test_resumes_that_race_run_each_call_once_and_all_see_its_result(freeze):
    tools, module = freeze(SLOW_PAYMENT)
    results = tools.run(response(*payments(2, 3)))

    async def twice():
        await asyncio.gather(*(tools.aresume(results, confirm=approve) for _ in range(2)))

    def resume(number):
        asyncio.run(twice()) if number % 2 else tools.resume(results, confirm=approve)
        return texts(results)

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(resume, range(4))) == [["paid 2", "paid 3"]] * 4
    assert module.paid == [2, 3]
