import asyncio
import threading

import pytest

from chat import either_run, response
from toolfreeze import Progress

SOURCE = '''
import asyncio, threading
from toolfreeze import Progress, tool

heard = threading.Event()
kept = []

@tool
def work(progress: Progress) -> bool:
    """Go on only once the first report has arrived."""
    progress(1, total=2, message="half")
    was_heard = heard.wait(10)
    helper = threading.Thread(target=progress.log, args=["from a thread", "warning"])
    helper.start()
    helper.join()
    kept.append(progress)
    return was_heard

@tool
async def awork(progress: Progress) -> bool:
    """Go on only once the first report has arrived."""
    progress(1, total=2, message="half")
    was_heard = await asyncio.to_thread(heard.wait, 10)
    progress.log("from a thread", "warning")
    kept.append(progress)
    return was_heard
'''


@pytest.fixture
def app(freeze):
    return freeze(SOURCE)


@either_run
@pytest.mark.parametrize("awaited", [False, True])
def test_progress_arrives_in_order_while_the_tool_runs(app, run, awaited):
    tools, module = app
    seen = []

    def listen(update):
        fields = update.name, update.progress, update.total, update.message, update.level
        seen.append((update.call_id, *fields))
        module.heard.set()

    async def alisten(update):
        await asyncio.sleep(0.005 if update.progress else 0)
        listen(update)

    for name in ("work", "awork"):
        seen.clear()
        module.heard.clear()
        assert run(tools, name, on_progress=alisten if awaited else listen)[0].value is True
        module.kept.pop()(2)
        assert seen == [
            ("c0", name, 1, 2, "half", None),
            ("c0", name, None, None, "from a thread", "warning"),
        ]


def test_an_async_caller_hears_each_call_on_its_own_loop(app):
    tools, module = app
    module.heard.set()
    seen = set()

    def listen(update):
        seen.add((update.call_id, threading.get_ident()))

    asyncio.run(tools.arun(response("work", "work"), on_progress=listen))
    assert seen == {(call_id, threading.get_ident()) for call_id in ("c0", "c1")}


@either_run
def test_a_tool_needs_no_listener_and_survives_a_broken_one(app, run, caplog):
    tools, module = app
    module.heard.set()
    tools.check()
    assert tools.call("work") is module.work(Progress()) is True
    assert run(tools, "work", on_progress=lambda update: 1 / 0)[0].ok
    assert "`on_progress` failed" in caplog.text
    assert [(each.hidden, each.reports_progress) for each in tools.describe("mcp")] == [
        ([], True)
    ] * 2
