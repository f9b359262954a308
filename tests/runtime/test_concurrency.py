import asyncio
import os
import sqlite3
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from chat import either_run, response, texts

SOURCE = '''
import asyncio, contextvars, threading, time
from toolfreeze import Injected, tool

request = contextvars.ContextVar("request")
barrier = None
release = threading.Event()
running, peaks, events = [], [], []

@tool(read_only=True)
def meet(n: int) -> int:
    """Wait for the other calls."""
    barrier.wait(10)
    return n

async def ameet(n: int) -> int:
    """Wait for the other calls."""
    await asyncio.to_thread(barrier.wait, 10)
    return n

@tool(thread_safe=True)
def shared(n: int, db: Injected[object]) -> int:
    """Wait for the other calls."""
    barrier.wait(10)
    return n

@tool(read_only=True)
def busy() -> None:
    """Take a while."""
    running.append(1)
    peaks.append(len(running))
    time.sleep(0.01)
    running.pop()

async def abusy() -> None:
    """Take a while."""
    running.append(1)
    peaks.append(len(running))
    await asyncio.sleep(0.01)
    running.pop()

def note(n: int, db: Injected[object]) -> list[int]:
    """Use a session."""
    busy()
    db.append(n)
    events.append(threading.get_ident())
    return db

def query(db: Injected[object]) -> int:
    """Use a connection."""
    return db.execute("select 1").fetchone()[0]

def whose() -> str:
    """Read a context variable."""
    found = request.get()
    request.set("changed")
    return found

async def awhose() -> str:
    """Read a context variable."""
    return whose()

@tool(read_only=True)
def hold(db: Injected[object] = None) -> bool:
    """Wait to be released."""
    events.append("held")
    return release.wait(10)

async def forever() -> None:
    """Wait to be cancelled."""
    events.append("started")
    try:
        await asyncio.Event().wait()
    finally:
        events.append("cancelled")

async def leave() -> None:
    """Raise what closes a coroutine."""
    raise GeneratorExit("now")

def echo(n: int) -> int:
    """Echo."""
    return n
'''


@pytest.fixture
def app(freeze):
    return freeze(SOURCE)


@either_run
def test_calls_overlap_and_results_keep_call_order(app, run):
    tools, module = app
    names = ["meet", "ameet", "shared"] * 3 + ["meet"] * 10
    module.barrier = threading.Barrier(len(names))
    results = run(tools.bind(db=1), *[(name, {"n": n}) for n, name in enumerate(names)])
    assert [result.value for result in results] == list(range(len(names)))


def test_a_burst_of_blocking_calls_gets_a_thread_for_each(app):
    tools, module = app
    module.barrier = threading.Barrier(100)

    async def main():
        return await asyncio.gather(*(tools.acall("meet", {"n": n}) for n in range(100)))

    assert asyncio.run(main()) == list(range(100))


@either_run
@pytest.mark.parametrize(("options", "most"), [({"parallel": False}, 1), ({"max_workers": 3}, 3)])
def test_overlap_is_limited(app, run, options, most):
    tools, module = app
    for calls in (["busy"] * 8, ["abusy"] * 8, ["busy", "abusy", ("note", {"n": 1})] * 4):
        assert all(result.ok for result in run(tools.bind(db=[]), *calls, **options))
    assert max(module.peaks) == most


@either_run
def test_bound_tools_take_turns_on_one_thread(app, run):
    tools, module = app
    results = run(tools.bind(db=[]), *[("note", {"n": n}) for n in range(3)], ("echo", {"n": 9}))
    assert texts(results) == ["[0]", "[0,1]", "[0,1,2]", "9"]
    assert max(module.peaks) == len(set(module.events)) == 1


def test_a_connection_stays_on_the_calling_thread(app):
    tools, _ = app
    db = sqlite3.connect(":memory:")
    calls = response("query", "busy", "abusy", "query")
    with ThreadPoolExecutor() as pool:
        for executor in (None, pool):
            results = tools.bind(db=db).run(calls, executor=executor)
            assert texts(results) == ["1", "null", "null", "1"]
    db.close()


def test_sync_tools_leave_the_loop_free(app):
    tools, module = app

    async def main():
        bound = tools.bind(db=1)
        work = asyncio.gather(tools.acall("hold"), bound.arun(response("hold")))
        while len(module.events) < 2:
            await asyncio.sleep(0.001)
        module.release.set()
        return await work

    value, results = asyncio.run(main())
    assert value is results[0].value is True


@either_run
def test_context_variables_reach_each_call_and_no_other(app, run):
    tools, module = app
    module.request.set("mine")
    with ThreadPoolExecutor(1) as pool:
        for options in ({}, {"parallel": False}, {"executor": pool}):
            assert texts(run(tools, *["whose", "awhose"] * 3, **options)) == ["mine"] * 6
    assert module.request.get() == "mine"


def run_inside_a_loop(tools, *calls):
    async def main():
        return tools.run(response(*calls))

    return asyncio.run(main())


@either_run
def test_async_hooks_share_context_variables_with_the_tool(app, run):
    tools, module = app

    async def before(call):
        module.request.set("from the hook")

    async def after(result):
        return result.with_value(f"{result.value}, {module.request.get()}")

    hooked = tools.with_hooks(before=before, after=after)
    for each in (run, run_inside_a_loop):
        assert texts(each(hooked, "whose", "awhose")) == ["from the hook, changed"] * 2


@either_run
def test_an_async_tool_that_raises_generator_exit_fails_alone(app, run):
    results = run(app[0], "leave", ("echo", {"n": 1}))
    assert texts(results) == ["ERROR: GeneratorExit: now", "1"]


def test_cancelling_arun_cancels_its_tools_and_starts_no_more(app):
    tools, module = app

    async def main():
        calls = response("forever", "hold", "forever", "hold")
        task = asyncio.create_task(tools.bind(db=[]).arun(calls))
        while len(module.events) < 3:
            await asyncio.sleep(0.001)
        task.cancel()
        with pytest.raises(asyncio.CancelledError):
            await task
        assert module.events.count("cancelled") == 2
        module.release.set()
        await asyncio.sleep(0.05)

    asyncio.run(main())
    assert module.events.count("held") == 1


def test_a_cancelled_task_can_still_call_tools_to_clean_up(app):
    tools, module = app

    async def main():
        asyncio.current_task().cancel()
        try:
            await asyncio.sleep(10)
        except asyncio.CancelledError:
            await tools.acall("abusy")
            return module.peaks

    assert asyncio.run(main()) == [1]


def test_threads_may_race_to_the_first_call(project):
    project.write({"app.py": SOURCE}).configure(sources=["app.py"]).generate()
    printed = project.python(f"""
        import sys, threading
        from concurrent.futures import ThreadPoolExecutor
        from generated import tools

        sys.setswitchinterval(1e-5)
        barrier = threading.Barrier(16)

        def work(n):
            barrier.wait()
            if n % 2:
                return tools.call("echo", {{"n": n}}) == n
            results = tools.run({response("busy", "abusy", ("echo", {"n": 1}))})
            return all(result.ok for result in results) and len(results.messages()) == 3

        print(all(ThreadPoolExecutor(16).map(work, range(16))))
    """)
    assert printed == "True\n"


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_forked_child_has_threads_and_a_loop_of_its_own(project):
    project.write({"app.py": SOURCE}).configure(sources=["app.py"]).generate()
    printed = project.python(f"""
        import os
        from generated import tools

        def works():
            return all(result.ok for result in tools.run({response("busy", "busy", "abusy")}))

        assert works()
        if child := os.fork():
            print(os.waitpid(child, 0)[1], works())
        else:
            raise SystemExit(not works())
    """)
    assert printed == "0 True\n"
