"""How swarms' BaseTool tells what is a call, and to which tool."""

import json

import pytest

from toolfreeze import ToolExecutionError, ToolValidationError
from toolfreeze.compat.swarms import BaseTool, ToolStorage


def chime(times: int = 1) -> str:
    """Ring the bell."""
    return "ding" * times


def engrave(name: str, input: str) -> str:
    """Cut a name into something."""
    return f"{name} on {input}"


def by_name(tool, **data):
    return BaseTool(tools=[chime, engrave]).execute_tool_by_name(tool, json.dumps(data))


def test_a_call_is_told_from_bare_arguments():
    remarked = by_name("chime", name="chime", parameters={"times": 2}, reason="noon")
    assert json.loads(remarked)["results"] == {"chime": "dingding"}
    assert json.loads(by_name("chime", name="chime", id="c"))["results"] == {"chime": "ding"}
    assert by_name("engrave", name="engrave", input="brass") == "engrave on brass"
    nested = by_name("engrave", name="engrave", input={"name": "Al", "input": "oak"})
    assert json.loads(nested)["results"] == {"engrave": "Al on oak"}
    with pytest.raises(ToolValidationError, match="name: no such parameter"):
        by_name("chime", name="chime", times=2)


NAMED = {"name": "chime"}
BLOCK = {"type": "tool_use", "id": "a", "name": "chime", "input": {"times": 2}}
CALL = {"type": "function", "id": "b", "function": {"name": "chime", "arguments": '{"times": 3}'}}


@pytest.mark.parametrize(
    ("response", "times"),
    [
        ({"function_calls": [NAMED]}, [1]),
        ({"tool_calls": [NAMED, CALL]}, [1, 3]),
        ([NAMED, NAMED], [1, 1]),
        ([BLOCK, {"type": "text", "text": "And."}, CALL], [2, 3]),
        ([1, {"colour": "red"}], []),
    ],
)
def test_no_call_in_a_list_is_dropped(response, times):
    run = BaseTool(tools=[chime]).execute_function_calls_from_api_response
    assert run(response, return_as_string=False) == ["ding" * each for each in times]


def test_a_pool_needs_a_worker():
    with pytest.raises(ToolExecutionError, match="max_workers"):
        BaseTool(tools=[chime]).execute_function_calls_from_api_response(CALL, max_workers=0)


def test_an_alias_of_a_frozen_tool_is_not_taken_for_its_namesake(freeze):
    tools, _ = freeze('def chime() -> str:\n    "Strike the gong."\n    return "bong"\n')
    gong = ToolStorage(tools=tools).get_tool("chime")
    manager = BaseTool(function_map={"gong": gong, "chime": chime})
    text = manager.execute_tool(json.dumps({"functions": [{"name": "gong"}, NAMED]}))
    assert json.loads(text)["results"] == {"gong": "bong", "chime": "ding"}
