import asyncio
import threading

import pytest

from toolfreeze.runtime.providers import Call

TOOLS = '''
import asyncio

from toolfreeze import tool

HEARD = None


@tool(read_only=True)
def slow() -> bool:
    """End once another result has been heard."""
    return HEARD.wait(10)


@tool(read_only=True)
def fast() -> str:
    """End at once."""
    return "secret"


@tool
async def aslow() -> bool:
    """End once another result has been heard."""
    return await asyncio.to_thread(HEARD.wait, 10)


@tool
def serial() -> str:
    """End at once."""
    return "secret"


@tool
def second() -> bool:
    """Say whether a result has been heard."""
    return HEARD.is_set()
'''


@pytest.mark.parametrize("is_async", [False, True])
@pytest.mark.parametrize("names", [("slow", "fast"), ("aslow", "serial"), ("serial", "second")])
def test_each_result_is_heard_once_as_it_ends_and_after_the_hooks(freeze, names, is_async):
    tools, module = freeze(TOOLS)
    module.HEARD, heard = threading.Event(), []

    async def on_result(result):
        heard.append(result.text)
        module.HEARD.set()
        raise ValueError("a listener cannot fail a call")

    tools = tools.with_hooks(after=lambda each: each.value == "secret" and each.with_value("***"))
    calls = [Call(name, name, {}) for name in names]
    results = (tools.arun_calls if is_async else tools.run_calls)(calls, on_result=on_result)
    results = asyncio.run(results) if is_async else results
    assert heard == ["***", "true"]
    assert sorted(each.text for each in results) == heard


def test_failures_and_lone_calls_are_heard(freeze):
    tools, _ = freeze(TOOLS)
    uses = [{"type": "tool_use", "id": name, "name": name, "input": {}} for name in ("no", "fast")]
    heard = []
    for content in (uses, uses[1:]):
        tools.run({"role": "assistant", "content": content}, on_result=heard.append)
    assert [each.ok for each in heard] == [False, True, True]


def test_the_failures_of_too_many_calls_are_heard(freeze):
    tools, _ = freeze(TOOLS)
    calls, heard = [Call(str(number), "fast", {}) for number in range(1001)], []
    results = tools.run_calls(calls, on_result=heard.append)
    results += asyncio.run(tools.arun_calls(calls, on_result=heard.append))
    assert heard == results
    assert len(heard) == 2002
