import asyncio
import json
import logging

import pytest

from chat import either_call, either_run, response, texts
from toolfreeze import ToolExecutionError, ToolNotFoundError, ToolValidationError

SOURCE = '''
import asyncio
import functools
from collections.abc import AsyncIterator, Iterator

loops = []

class Mute(Exception):
    def __str__(self):
        raise ValueError

PROBLEMS = {
    "ValueError": ValueError("no good"),
    "SystemExit": SystemExit(3),
    "StopIteration": StopIteration("spent"),
    "CancelledError": asyncio.CancelledError("stray"),
    "TimeoutError": TimeoutError("upstream"),
    "Mute": Mute(),
    "KeyboardInterrupt": KeyboardInterrupt(),
}

def _later(function):
    @functools.wraps(function)
    def wrapper(*args, **kwargs):
        return asyncio.sleep(0, function(*args, **kwargs))
    return wrapper

def add(a: int, b: int = 2) -> int:
    """Add."""
    return a + b

async def double(a: int) -> int:
    """Double."""
    loops.append(asyncio.get_running_loop())
    await asyncio.sleep(0)
    return a * 2

@_later
def wrapped(a: int) -> int:
    """Negate."""
    return -a

def fail(kind: str) -> None:
    """Fail."""
    raise PROBLEMS[kind]

async def afail(kind: str) -> None:
    """Fail."""
    await asyncio.sleep(0)
    raise PROBLEMS[kind]

def count(n: int) -> Iterator[int]:
    """Count."""
    yield from range(n)

async def acount(n: int) -> AsyncIterator[int]:
    """Count."""
    for number in range(n):
        yield number
'''


@pytest.fixture
def app(freeze):
    return freeze(SOURCE)


@either_call
def test_every_kind_of_tool_gives_its_value_cold_and_warm(app, call):
    tools, _ = app
    for _ in range(2):
        assert [call(tools, "add", a) for a in ('{"a": 1}', b'{"a": 1}', {"a": "1"})] == [3] * 3
        assert call(tools, "double", {"a": 4}) == 8
        assert call(tools, "wrapped", {"a": 4}) == -4
        assert call(tools, "count", {"n": 3}) == call(tools, "acount", {"n": 3}) == [0, 1, 2]


@either_run
def test_run_answers_every_kind_of_tool_alone_and_together(app, run):
    tools, _ = app
    calls = [(name, {"a": 4}) for name in ("add", "double", "wrapped")]
    calls += [(name, {"n": 2}) for name in ("count", "acount")]
    expected = ["6", "8", "-4", "[0,1]", "[0,1]"]
    assert texts(run(tools, *calls)) == texts(run(tools, *calls, parallel=False)) == expected
    assert [run(tools, each)[0].text for each in calls] == expected


def test_sync_methods_work_inside_a_running_loop(app):
    tools, _ = app

    async def main():
        assert tools.call("double", {"a": 1}) == 2
        assert tools.call("wrapped", {"a": 1}) == -1
        return texts(tools.run(response(("double", {"a": 2}), ("double", {"a": 3}))))

    assert asyncio.run(main()) == ["4", "6"]


def test_sync_callers_keep_one_loop_for_async_clients(app):
    tools, module = app
    tools.call("double", {"a": 1})
    tools.run(response(("double", {"a": 1}), ("double", {"a": 1})))
    assert len(set(module.loops)) == 1
    assert not module.loops[0].is_closed()


@either_call
def test_call_raises_our_errors(app, call):
    tools, module = app
    for name in ("fail", "afail") * 2:
        with pytest.raises(ToolExecutionError, match=f"{name} failed: ValueError: no good") as info:
            call(tools, name, {"kind": "ValueError"})
        assert info.value.__cause__ is module.PROBLEMS["ValueError"]
    with pytest.raises(ToolValidationError, match="a: required"):
        call(tools, "add")
    with pytest.raises(ToolNotFoundError, match="did you mean 'double'"):
        call(tools, "duble")
    with pytest.raises(TypeError, match="name is a string"):
        call(tools, None)


@either_run
def test_whatever_a_tool_raises_is_one_failed_result(app, run):
    tools, module = app
    kinds = sorted(module.PROBLEMS.keys() - {"KeyboardInterrupt"})
    calls = [("fail", {"kind": kind}) for kind in kinds]
    calls += [("afail", {"kind": kind}) for kind in kinds if kind != "StopIteration"]
    *failures, last = run(tools, *calls, ("add", {"a": 1}))
    assert (last.ok, last.value, last.error, last.name) == (True, 3, None, "add")
    for each, together in zip(calls, failures, strict=True):
        for result in (together, *run(tools, each)):
            assert result.text.startswith(f"ERROR: {each[1]['kind']}: ")
            assert not result.ok
            assert isinstance(result.error, ToolExecutionError)


@either_run
@pytest.mark.parametrize("name", ["fail", "afail"])
def test_keyboard_interrupt_propagates(app, run, name):
    tools, _ = app
    interrupt = (name, {"kind": "KeyboardInterrupt"})
    for calls in ([interrupt], [("add", {"a": 1}), interrupt], [interrupt]):
        with pytest.raises(KeyboardInterrupt):
            run(tools, *calls)
    assert tools.call("double", {"a": 1}) == 2


def test_messages_answer_each_call_in_order(app):
    tools, _ = app
    results = tools.run(response(("add", {"a": 1}), "nope", ("add", "{")))
    assert [result.call_id for result in results] == ["c0", "c1", "c2"]
    messages = results.messages()
    assert messages[0] == {"role": "tool", "tool_call_id": "c0", "content": "3"}
    assert messages[1]["content"].startswith("ERROR: ToolNotFoundError: ")
    assert messages[2]["content"].startswith("ERROR: ToolValidationError: ")
    assert tools.run({"role": "assistant", "content": "Hello"}).messages() == []


@pytest.mark.parametrize("finish", ["length", "MAX_TOKENS"])
def test_a_cut_off_response_runs_nothing_even_when_warm(app, finish):
    tools, module = app
    tools.call("double", {"a": 1})
    (result,) = tools.run(response(("double", {"a": 1}), finish=finish))
    assert "cut off" in result.text
    assert len(module.loops) == 1


@either_run
def test_too_many_calls_are_all_answered_and_none_is_run(app, run):
    tools, module = app
    results = run(tools, *[("double", {"a": 1})] * 1001)
    assert len(results.messages()) == 1001
    assert all("over the limit of 1000" in result.text for result in results)
    assert module.loops == []
    assert all(result.ok for result in run(tools, *[("double", {"a": 1})] * 1000))


def test_only_the_first_wrong_names_get_a_hint(app):
    tools, _ = app
    *wrong, last = tools.run(response(*["duble"] * 7, ("add", {"a": 1})))
    assert ["did you mean" in result.text for result in wrong] == [True] * 5 + [False] * 2
    assert last.ok


def test_a_generator_without_an_end_is_stopped(app):
    tools, _ = app
    with pytest.raises(ToolExecutionError, match="more than the limit of 1,000,000 items"):
        tools.call("count", {"n": 10**15})


@pytest.mark.parametrize("option", ["max_workers", "max_result_length", "executor"])
def test_a_bad_option_is_refused_before_anything_runs(app, option):
    tools, module = app
    with pytest.raises((ValueError, TypeError), match=option):
        tools.run(response(("double", {"a": 1})), **{option: 0})
    assert module.loops == []


def test_the_log_has_tracebacks_and_no_arguments(app, caplog):
    tools, module = app
    tools.call("add", {"a": 1})
    with caplog.at_level(logging.DEBUG, "toolfreeze"):
        tools.call("add", {"a": 987654321})
        tools.run(response(("add", {"a": "hunter2"})))
    for _ in range(2):
        tools.run(response(("fail", {"kind": "ValueError"})))
    seen = [(record.levelname, record.tool, record.call_id) for record in caplog.records]
    assert seen == [("DEBUG", "add", None), ("INFO", "add", "c0"), *[("WARNING", "fail", "c0")] * 2]
    assert caplog.records[-1].exc_info[1] is module.PROBLEMS["ValueError"]
    assert "987654321" not in caplog.text
    assert "hunter2" not in caplog.text


def test_listing_and_plain_calls_import_nothing_slow(project):
    source = 'def add(a: int) -> int:\n    """Add."""\n    return a\n'
    project.write({"app.py": source}).configure(sources=["app.py"]).generate()
    listed, called = json.loads(
        project.python(f"""
            import json, sys
            before = set(sys.modules)
            from generated import tools
            tools.schemas("openai")
            tools.select("add").schemas("anthropic")
            listed = sorted(sys.modules.keys() - before)
            tools.call("add", '{{"a": 1}}')
            tools.run({response(("add", {"a": 1}))}).messages()
            print(json.dumps([listed, sorted(sys.modules.keys() - before)]))
        """)
    )
    slow = {"asyncio", "concurrent.futures", "dataclasses", "logging", "pydantic", "threading"}
    assert not slow & set(called)
    assert not {*slow, "app", "pathlib", "pydantic_core", "typing"} & set(listed)


@pytest.mark.parametrize("name", ["functions.ls", "default_api:ls", "mcp__files__ls", "LS"])
def test_a_name_behind_a_namespace_is_suggested_and_not_run(freeze, name):
    tools, _ = freeze('def ls() -> str:\n    """List."""\n    return "ran"')
    assert tools.answer(name).text.endswith("did you mean 'ls'?")
