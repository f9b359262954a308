import multiprocessing
import os
import threading
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

import pytest

from chat import either_run, run_async, run_sync, texts

SOURCE = '''
import asyncio, os, threading, time, uuid
from pydantic import BaseModel
from toolfreeze import Injected, tool

class Point(BaseModel):
    x: int

class Awkward(Exception):
    def __init__(self, code, reason):
        super().__init__(f"{code} {reason}")

def mirror(point: Point) -> Point:
    """Mirror."""
    return Point(x=-point.x)

def where() -> list:
    """Say where."""
    return [os.getpid(), threading.current_thread().name, uuid.uuid4().hex]

async def awhere() -> int:
    """Say where."""
    return os.getpid()

def local(db: Injected[object]) -> int:
    """Say where."""
    return os.getpid()

def fail(awkward: bool = False) -> None:
    """Fail."""
    raise Awkward(500, "down") if awkward else KeyError("k")

def leave() -> None:
    """Exit."""
    raise SystemExit(2)

def lock():
    """Return what cannot be pickled."""
    return threading.Lock()

@tool(timeout=0.05)
def stuck() -> None:
    """Block."""
    time.sleep(5)

def crash() -> None:
    """Kill the worker."""
    os._exit(1)
'''


def check(tools, module, executor):
    bound = tools.bind(db=threading.Lock())
    for run in (run_sync, run_async):
        calls = ["fail", ("fail", {"awkward": True}), "leave", "lock", "stuck", "mirror"]
        failures = run(bound, *calls, executor=executor)
        assert texts(failures)[:3] == [
            "ERROR: KeyError: 'k'",
            "ERROR: Awkward: 500 down",
            "ERROR: SystemExit: 2",
        ]
        assert isinstance(failures[0].error.__cause__, KeyError)
        assert "cannot leave the worker" in failures[3].text
        assert failures[4].text.startswith("ERROR: TimeoutError: ")
        assert failures[5].text.startswith("ERROR: ToolValidationError: ")

        calls = [("mirror", {"point": {"x": 1}}), "where", "where", "awhere", "local"]
        point, first, second, awaited, local = (
            result.value for result in run(bound, *calls, executor=executor)
        )
        assert point == module.Point(x=-1)
        assert first[2] != second[2], "equal calls were run once"
        assert local == os.getpid()
        assert local not in (first[0], awaited, run(bound, "where", executor=executor)[0].value[0])


@pytest.mark.parametrize("standalone", [False, True])
def test_a_process_pool(freeze, standalone):
    tools, module = freeze(SOURCE, standalone=standalone)
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        check(tools, module, pool)
        for name in ("crash", "where"):
            (result,) = run_sync(tools, name, executor=pool)
            assert result.text == "ERROR: BrokenProcessPool"


def test_a_dask_cluster(freeze):
    from distributed import Client, LocalCluster

    tools, module = freeze(SOURCE)
    with (
        LocalCluster(
            n_workers=1, threads_per_worker=2, host="127.0.0.1", dashboard_address=None
        ) as cluster,
        Client(cluster, set_as_default=False) as client,
    ):
        check(tools, module, client.get_executor())


@either_run
def test_a_thread_pool(freeze, run):
    tools, _ = freeze(SOURCE)
    with ThreadPoolExecutor(1, "mine") as pool:
        assert run(tools, "where", executor=pool)[0].value[1] == "mine_0"
    assert "after shutdown" in str(run(tools, "where", executor=pool)[0].error)
