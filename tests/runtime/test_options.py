"""The table of options, and all that must agree with it."""

import json
import typing
from collections.abc import Callable, Iterable, Mapping, Sequence

import pytest

from chat import response
from toolfreeze import ToolExecutionError, tool
from toolfreeze.runtime import marker, options

HINTS = {
    "a string": str,
    "true or false": bool,
    "a whole number": int,
    "a positive whole number": int,
    "a positive number of seconds": float,
    "true, false or a function of the arguments": bool | Callable[..., object],
    "a list of strings": Iterable[str],
    "a list of JSON objects": Sequence[Mapping[str, typing.Any]],
    "a mapping from providers' names to JSON objects": Mapping[str, Mapping[str, typing.Any]],
}
SOURCE = '''
from toolfreeze import tool

ran = []

@tool(category="money")
def pay() -> str:
    """Pay."""
    ran.append(1)
    return "paid"
'''


def test_the_marker_is_typed_as_the_table_says():
    expected = {name: HINTS[each.description] for name, each in options.OPTIONS.items()}
    assert typing.get_type_hints(marker.Options) == expected


def test_the_marker_refuses_an_unknown_option():
    with pytest.raises(TypeError, match="no option 'timout'"):
        tool(timout=1)


@pytest.mark.parametrize(
    ("name", "value"), [("retries", 0), ("cacheable", False), ("tags", []), ("title", "")]
)
def test_a_false_value_is_valid_and_no_policy(name, value):
    assert options.checked(name, value) == value
    assert not options.policies_of({name: value})


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("examples", {"seats": 2}),
        ("examples", [{"seats": float("nan")}]),
        ("examples", [{"seats": {1: 2}}]),
        ("examples", [{"seats": {2}}]),
        ("provider_options", {"antropic": {}}),
        ("provider_options", {"anthropic": 1}),
    ],
)
def test_a_value_that_is_not_the_right_json_is_refused(name, value):
    with pytest.raises(ValueError, match=f"{name} must be"):
        options.checked(name, value)


def test_a_change_to_an_unknown_option_is_breaking():
    assert options.severity("rate_limit", 1, 2) == "breaking"


def test_an_option_that_would_be_ignored_stops_the_call(freeze, tmp_path):
    tools, module = freeze(SOURCE)
    [path] = tmp_path.glob("*_frozen/dispatch/app*.json")
    entries = json.loads(path.read_bytes())
    entries["pay"].setdefault("options", {})["rate_limit"] = 1
    path.write_text(json.dumps(entries))
    for _ in range(2):
        with pytest.raises(ToolExecutionError, match="cannot enforce its option 'rate_limit'"):
            tools.call("pay")
    [result] = tools.run(response(("pay", {})))
    assert "cannot enforce its option 'rate_limit'" in result.text
    assert module.ran == []
