"""`check` and `preload`."""

import os

import pytest

from toolfreeze import BaseToolError

SOURCE = '''
from toolfreeze import Injected, tool

def count(db: Injected[dict]) -> int:
    """Count."""
    return len(db)

class Cart:
    @tool
    def total(self, user: Injected[str]) -> int:
        """Add up."""
        return 0

def _build():
    @tool
    def greet() -> str:
        """Greet."""
        return "hello"

    return greet
'''
SLOW = '''
import sys, time
sys.started = True
time.sleep(0.3)
print("imported", flush=True)

def slow() -> int:
    """Answer."""
    return 1
'''
PRELOADING = """
    import os, sys, time
    from generated import tools

    thread = tools.preload()
    while not hasattr(sys, "started"):
        time.sleep(0.001)
"""


def test_check_lists_all_that_is_missing(freeze):
    tools, module = freeze(SOURCE)
    with pytest.raises(BaseToolError, match="3 of 3 tools") as info:
        tools.check()
    for words in ("count needs db", "no instance is bound", "total needs user", "attach"):
        assert words in str(info.value)
    tools.bind(module.Cart(), db={}, user="ada").attach(module._build()).check()


@pytest.fixture
def slow(project):
    other = 'def {}() -> int:\n    """Answer."""\n    return 2\n'
    files = {"a.py": other.format("broken") + "1 / 0", "b.py": SLOW, "c.py": other.format("later")}
    project.write(files).configure(sources=list(files)).generate()
    return project


def test_preload_imports_in_the_background_and_a_call_waits_for_the_import_in_progress(slow):
    code = """
    print(tools.call("later"), tools.call("slow"), tools.answer("broken").ok)
    thread.join()
    """
    assert slow.python(PRELOADING + code) == "imported\n2 1 False\n"


def test_exit_waits_for_the_import_in_progress(slow):
    assert slow.python(PRELOADING) == "imported\n"


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_child_forked_during_preload_can_call_every_tool(slow):
    code = """
    if child := os.fork():
        print(os.waitpid(child, 0)[1])
    else:
        tools.preload().join()
        raise SystemExit(tools.call("slow") + tools.call("later") != 3)
    """
    assert slow.python(PRELOADING + code) == "imported\n0\n"


def test_check_names_a_stale_tool_and_what_it_lacks(project):
    project.write({"shop.py": SOURCE}).configure(sources=["shop.py"]).generate()
    project.write({"shop.py": SOURCE.replace("[dict])", "[dict], since: int)")})
    printed = project.python("""
        from generated import BaseToolError, tools

        try:
            tools.select("count").check()
        except BaseToolError as error:
            print(error)
    """)
    assert "count is stale" in printed and "count needs db" in printed


def test_preload_waits_until_the_process_is_idle(project):
    project.write({"a.py": "import sys\nsys.started = True\ndef f() -> int:\n    'F.'"})
    project.configure(sources=["a.py"]).generate()
    printed = project.python("""
        import itertools, sys, threading, time
        from generated import tools

        # This clock stands in for a busy process, which a loaded machine would not let us be.
        real, readings, sampled = time.process_time, itertools.count(), threading.Semaphore(0)
        busy = True

        def process_time():
            sampled.release()
            return next(readings) if busy else real()

        time.process_time = process_time
        thread = tools.preload()
        assert all(sampled.acquire(timeout=5) for _ in range(6))
        print(hasattr(sys, "started"))
        busy = False
        thread.join()
        print(sys.started)
    """)
    assert printed == "False\nTrue\n"
