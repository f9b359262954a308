"""What the cache and timeouts may hold on to."""

import asyncio
import gc
import os
import threading
import time
import weakref

import flask
import pytest
from werkzeug.local import LocalProxy

from chat import either_run, response, texts
from toolfreeze.runtime.execution import overlap, result_cache

SOURCE = '''
import asyncio, threading, time
from toolfreeze import Injected, tool

runs = []
release = threading.Event()

class Page:
    live = 0

    def __new__(cls):
        Page.live += 1
        return super().__new__(cls)

    def __del__(self):
        Page.live -= 1

@tool(cacheable=True)
def whose(user: Injected[object]) -> str:
    """Name the user."""
    runs.append(1)
    return user.name

@tool(cacheable=True)
def page(user: Injected[object] = None):
    """Make a page."""
    return Page()

@tool(cache_ttl=0.01)
def brief_page():
    """Make a page."""
    return Page()

@tool(cacheable=True)
def text(size: int) -> list[str]:
    """Make text."""
    runs.append(size)
    return ["x" * size]

@tool(cacheable=True, read_only=True)
def slow(fail: bool = False) -> list[int]:
    """Take a while."""
    runs.append(1)
    time.sleep(0.15)
    return [1 // (not fail)]

@tool(cacheable=True)
async def aslow() -> list[int]:
    """Take a while."""
    runs.append(1)
    await asyncio.sleep(0.05)
    return [1]

@tool(cacheable=True)
def refuse():
    """Fail by returning."""
    from mcp.types import CallToolResult

    runs.append(1)
    return CallToolResult(content=[], is_error=True)

@tool(timeout=0.005)
def hang() -> None:
    """Block."""
    runs.append(1)
    release.wait(30)

@tool(timeout=30)
def quick() -> None:
    """Return."""
'''


class User:
    def __init__(self, name):
        self.name = name


@pytest.fixture
def app(freeze):
    tools, module = freeze(SOURCE)
    yield tools, module
    module.release.set()


def test_the_cache_is_bounded_in_bytes(app, monkeypatch):
    tools, module = app
    monkeypatch.setattr(result_cache, "MAX_BYTES", 100_000)
    for size in (40_000, 40_001, 40_000, 40_002, 40_001, 200_000, 200_000, 40_001):
        tools.call("text", {"size": size})
    assert module.runs == [40_000, 40_001, 40_002, 40_001, 200_000, 200_000]


def test_the_cache_lets_go_of_bound_objects_and_of_what_has_expired(app):
    tools, module = app
    user = User("ada")
    gone = weakref.ref(user)
    tools.bind(user=user).call("page")
    tools.call("brief_page")
    del user
    gc.collect()
    assert gone() is None
    time.sleep(0.02)
    tools.call("text", {"size": 1})
    assert module.Page.live == 0


def test_a_proxy_is_never_keyed_by_its_identity(app):
    tools, module = app
    local = threading.local()

    class Forwarding:
        def __getattr__(self, name):
            return getattr(flask.g.user, name)

    server, users = flask.Flask("shop"), [User("ada"), User("bob")]
    for proxy in [LocalProxy(lambda: flask.g.user), Forwarding(), local]:
        module.runs.clear()
        bound = tools.bind(user=proxy)
        for user in users * 2:
            with server.app_context():
                flask.g.user, local.name = user, user.name
                assert bound.call("whose") == user.name
        assert len(module.runs) == 4


def test_each_cache_scope_has_its_own_results(app):
    tools, module = app
    for scope in "abab":
        tools.answer("text", {"size": 1}, cache_scope=scope)
    assert len(module.runs) == 2


@either_run
def test_identical_calls_in_progress_run_once(app, run):
    tools, module = app
    results = run(tools, *["slow", "aslow", ("slow", {"fail": True})] * 3)
    assert [result.ok for result in results] == [True, True, False] * 3
    assert len(module.runs) == 3
    assert results[0].value is not results[3].value


def test_a_call_runs_itself_if_the_one_it_waits_for_is_cancelled(app):
    tools, module = app

    async def main():
        first, second = (asyncio.create_task(tools.acall("aslow")) for _ in range(2))
        while not module.runs:
            await asyncio.sleep(0)
        first.cancel()
        return await second

    assert (asyncio.run(main()), len(module.runs)) == ([1], 2)


def test_a_sync_caller_does_not_wait_for_a_call_on_the_loop_that_it_blocks(app):
    tools, _ = app

    async def main():
        first = asyncio.create_task(tools.acall("slow"))
        await asyncio.sleep(0)
        return texts(tools.run(response("slow", "slow", "aslow"))), await first

    assert asyncio.run(main()) == (["[1]"] * 3, [1])


def test_a_returned_failure_is_not_kept(app):
    tools, module = app
    assert not any(tools.answer("refuse").ok for _ in range(2))
    assert len(module.runs) == 2


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_forked_child_does_not_wait_for_its_parents_call(project):
    project.write({"app.py": SOURCE}).configure(sources=["app.py"]).generate()
    printed = project.python("""
        import os, signal, threading, time, app
        from generated import tools

        threading.Thread(target=tools.call, args=["slow"]).start()
        while not app.runs:
            time.sleep(0.001)
        if child := os.fork():
            print(os.waitpid(child, 0)[1])
        else:
            signal.alarm(20)
            os._exit(tools.call("slow") != [1])
    """)
    assert printed == "0\n"


@either_run
def test_the_threads_that_timeouts_leave_are_bounded(app, run, monkeypatch):
    tools, module = app
    monkeypatch.setattr(overlap, "MAX_PER_TOOL", 3)
    *_, last = [run(tools, "hang")[0] for _ in range(8)]
    assert "3 earlier calls to it timed out" in last.text
    assert len(module.runs) <= 3
    assert texts(run(tools, "quick")) == ["null"]
    module.release.set()
    while "earlier calls" in tools.run(response("hang"))[0].text:
        time.sleep(0.001)
