import asyncio
import dataclasses
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from chat import either_call, either_run, response, texts
from toolfreeze import ToolExecutionError, ToolValidationError

TIMEOUTS = '''
import asyncio, functools, threading, time
from toolfreeze import Injected, tool

release = threading.Event()
events = []

def _later(function):
    @functools.wraps(function)
    def wrapper(*args, **kwargs):
        return hang()
    return wrapper

@tool(timeout=0.05)
def stuck(db: Injected[object] = None) -> None:
    """Block."""
    release.wait(30)

@tool(timeout=0.05)
async def hang(swallow: bool = False) -> None:
    """Wait."""
    try:
        await asyncio.sleep(30)
    except asyncio.CancelledError:
        events.append("cancelled")
        if not swallow:
            raise

@tool(timeout=0.05)
@_later
def wrapped() -> None:
    """Wait, through a decorator."""

@tool(timeout=0.05)
def lazy():
    """Block, once the value is read."""
    return map(release.wait, [30])

@tool(timeout=30)
def prompt(fail: bool = False) -> int:
    """Answer in time."""
    if fail:
        raise TimeoutError("upstream")
    return 1

@tool(timeout=0.5)
def quick() -> int:
    """Answer in time."""
    return 1

def slow() -> None:
    """Keep a worker busy."""
    time.sleep(0.6)

def use(db: Injected[object]) -> int:
    """Use the session."""
    return 1

def other(mailer: Injected[object]) -> int:
    """Use something else."""
    return 1
'''


@pytest.fixture
def timeouts(freeze):
    tools, module = freeze(TIMEOUTS)
    yield tools, module
    module.release.set()


@either_call
def test_a_timeout_holds_for_every_kind_of_tool(timeouts, call):
    tools, module = timeouts
    for name, arguments in [("stuck", {}), ("hang", {}), ("hang", {"swallow": 1}), ("wrapped", {})]:
        with pytest.raises(ToolExecutionError, match=r"within 0\.05 s") as info:
            call(tools, name, arguments)
        assert isinstance(info.value.__cause__, TimeoutError)
    assert module.events == ["cancelled"] * 3
    with pytest.raises(ToolExecutionError, match="lazy timed out"):
        call(tools, "lazy")
    assert call(tools, "prompt") == 1
    with pytest.raises(ToolExecutionError, match="upstream"):
        call(tools, "prompt", {"fail": True})


@either_run
def test_a_timeout_loses_no_other_result(timeouts, run):
    tools, _ = timeouts
    stuck, hang, prompt = texts(run(tools, "stuck", "hang", "prompt"))
    assert stuck.startswith("ERROR: TimeoutError: stuck timed out")
    assert hang.startswith("ERROR: TimeoutError: hang timed out")
    assert prompt == "1"


@either_run
def test_an_object_still_in_use_after_a_timeout_is_not_handed_on(timeouts, run):
    tools, _ = timeouts
    _, use, other = run(tools.bind(db=object(), mailer=object()), "stuck", "use", "other")
    assert "stuck timed out or was cancelled, and is still using" in use.text
    assert other.ok


def test_time_in_an_executors_queue_does_not_count(timeouts):
    tools, _ = timeouts
    with ThreadPoolExecutor(1) as pool:
        assert texts(tools.run(response("slow", "quick"), executor=pool)) == ["null", "1"]


def test_a_stuck_tool_does_not_keep_the_process_alive(project):
    project.write({"app.py": TIMEOUTS.replace("wait(30)", "wait()")})
    project.configure(sources=["app.py"]).generate()
    code = f"from generated import tools; print(tools.run({response('stuck')})[0].ok)"
    assert project.python(code) == "False\n"


RETRIES = '''
import time
from toolfreeze import ToolValidationError, tool

attempts = []

@tool(retries=2)
def flaky(failures: int, items: list[int] = []) -> list[int]:
    """Fail at first."""
    attempts.append(time.monotonic())
    items.append(0)
    if len(attempts) <= failures:
        raise ConnectionError(f"attempt {len(attempts)}")
    return items

@tool(retries=2)
def picky() -> None:
    """Refuse the arguments."""
    attempts.append(0)
    raise ToolValidationError("no such city")

@tool(retries=1, timeout=0.05)
async def sluggish() -> int:
    """Hang the first time."""
    import asyncio
    attempts.append(0)
    await asyncio.sleep(30 if len(attempts) == 1 else 0)
    return len(attempts)
'''


@either_call
def test_retries_back_off_and_start_from_fresh_arguments(freeze, call):
    tools, module = freeze(RETRIES)
    assert call(tools, "flaky", {"failures": 2, "items": [7]}) == [7, 0]
    first, second, third = module.attempts
    assert second - first >= 0.1
    assert third - second >= 0.2
    module.attempts.clear()
    with pytest.raises(ToolExecutionError, match="attempt 3"):
        call(tools, "flaky", {"failures": 9})
    module.attempts.clear()
    assert call(tools, "sluggish") == 2


@either_run
def test_bad_arguments_are_never_retried(freeze, run):
    tools, module = freeze(RETRIES)
    refused, picky = run(tools, ("flaky", {"failures": "x"}), "picky")
    assert isinstance(refused.error, ToolValidationError)
    assert picky.text == "ERROR: ToolValidationError: no such city"
    assert len(module.attempts) == 1


CACHES = '''
import datetime
from typing import Any
from pydantic import BaseModel
from toolfreeze import Injected, tool

runs = []

class Query(BaseModel):
    since: datetime.datetime

@tool(cacheable=True)
def find(value: Any = None, n: int = 0, user: Injected[object] = None) -> list[int]:
    """Find."""
    runs.append(value)
    if value == "fail":
        raise ValueError
    return [len(runs)]

@tool(cacheable=True)
def report(query: Query) -> str:
    """Report."""
    runs.append(query)
    return query.since.isoformat()

@tool(cacheable=True, cache_ttl=0.05)
async def brief() -> int:
    """Find, for a short while."""
    runs.append(None)
    return len(runs)

class Account:
    def __init__(self, owner):
        self.owner = owner

    def __eq__(self, other):
        return True

    @tool(cacheable=True)
    def whose(self) -> str:
        """Name the owner."""
        runs.append(None)
        return self.owner
'''


@pytest.fixture
def caches(freeze):
    return freeze(CACHES)


@either_call
def test_the_cache_is_keyed_on_validated_arguments(caches, call):
    tools, module = caches
    call(tools, "find", '{"n": 1, "value": 1}').append("changed by the caller")
    assert call(tools.select("find"), "find", {"value": 1, "n": "1"}) == [1]
    others = [True, 1.0, "1", [1], {"a": 1}]
    for _ in range(2):
        found = [call(tools, "find", {"n": 1, "value": value})[0] for value in others]
        assert found == [2, 3, 4, 5, 6]
    moments = ["2020-01-01T01:00:00+01:00", "2020-01-01T00:00:00+00:00"] * 2
    assert [call(tools, "report", {"query": {"since": each}}) for each in moments] == moments
    assert len(module.runs) == 8


def test_one_user_never_gets_anothers_result(caches):
    tools, module = caches

    @dataclasses.dataclass
    class User:
        name: str

    assert [tools.bind(user=name).call("find")[0] for name in "abab"] == [1, 2, 1, 2]
    user, session = User("ada"), {"name": "ada"}
    assert [tools.bind(user=each).call("find")[0] for each in (user, session) * 2] == [3, 4, 3, 4]
    user.name = session["name"] = "bob"
    assert [tools.bind(user=each).call("find")[0] for each in (user, session)] == [5, 6]
    # Each Account is dropped at once, so that the next could be given its address.
    owners = [str(number) for number in range(20)]
    assert [tools.bind(module.Account(each)).call("whose") for each in owners] == owners


@pytest.mark.parametrize("base", [dict, dataclasses.make_dataclass("Base", [])])
def test_users_who_differ_only_in_a_slot_are_told_apart(caches, base):
    tools, _ = caches

    class User(base):
        __slots__ = ("name",)

        def __init__(self, name):
            self.name = name

    assert [tools.bind(user=User(name)).call("find")[0] for name in "abab"] == [1, 2, 1, 2]


def test_errors_expired_and_old_results_are_not_kept(caches):
    tools, module = caches
    tools.run(response(*[("find", {"value": "fail"})] * 2), parallel=False)
    assert len(module.runs) == 2
    first = tools.call("brief")
    time.sleep(0.06)
    assert tools.call("brief") == first + 1
    found = [tools.call("find", {"n": n}) for n in range(1025)]
    assert tools.call("find", {"n": 1}) == found[1]
    assert tools.call("find", {"n": 0}) != found[0]


@either_run
def test_hooks_stand_outside_the_cache(caches, run):
    tools, _ = caches
    assert run(tools, "find")[0].ok
    assert "not allowed" in run(tools.with_hooks(before=lambda call: False), "find")[0].text


HOOKED = '''
import contextvars
from toolfreeze import tool

span = contextvars.ContextVar("span", default=None)
runs = []

@tool(category="maths")
def square(n: int) -> int:
    """Square."""
    runs.append(span.get())
    return n * n
'''


@either_run
def test_hooks_nest_and_share_the_calls_context(freeze, run):
    tools, module = freeze(HOOKED)
    events = []
    caller = threading.get_ident()

    def opening(call):
        assert threading.get_ident() == caller
        module.span.set(call.id)
        events.append((call.name, call.arguments, call.options["category"]))

    async def outer(_):
        await asyncio.sleep(0)
        events.append("outer")

    hooked = tools.with_hooks(before=opening, after=lambda _: events.append(module.span.get()))
    hooked = hooked.with_hooks(before=outer, after=outer)
    assert texts(run(hooked, ("square", {"n": "2"}), ("square", {"n": 3}))) == ["4", "9"]
    assert sorted(module.runs) == ["c0", "c1"]
    assert events == [
        *("outer", ("square", {"n": 2}, "maths"), "outer", ("square", {"n": 3}, "maths")),
        *("c0", "outer", "c1", "outer"),
    ]


@either_run
def test_a_before_hook_refuses_and_after_hooks_see_every_result(freeze, run):
    tools, module = freeze(HOOKED)
    seen = []

    def guard(call):
        raise PermissionError("admins only")

    results = run(
        tools.with_hooks(before=guard, after=seen.append), ("square", {"n": 1}), "square", "nope"
    )
    assert results[0].text == "ERROR: PermissionError: admins only"
    assert seen == results
    assert module.runs == []


@either_call
def test_an_after_hook_replaces_or_withholds_the_value(freeze, call):
    tools, _ = freeze(HOOKED)
    assert call(tools, "square", {"n": 2}) == 4
    hooked = tools.with_hooks(after=lambda result: result.with_value(-result.value))
    assert call(hooked, "square", {"n": 2}) == -4
    with pytest.raises(ToolExecutionError, match="ZeroDivisionError"):
        call(tools.with_hooks(after=lambda result: 1 / 0), "square", {"n": 2})
