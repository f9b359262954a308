"""One call at a time, as an adapter or a server answers them."""

import asyncio
import logging
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from chat import either_run, texts
from toolfreeze import ToolNotFoundError, ToolValidationError
from toolfreeze.runtime.providers import Call

SOURCE = '''
import asyncio, threading, time
from toolfreeze import Injected, ToolExecutionError, tool

events = []
release = threading.Event()

class Context:
    user = "ada"

class Pause(Exception):
    pass

@tool(strict=True)
def whoami(ctx: Injected[Context], suffix: str = "") -> str:
    """Name the user."""
    return ctx.user + suffix

@tool(requires_confirmation=True)
def pay(amount: int) -> int:
    """Pay."""
    return amount

@tool(retries=2, mask_errors=True)
def pause() -> None:
    """Hand control back."""
    events.append("pause")
    raise Pause("secret")

async def anote(notes: Injected[list], note: str) -> None:
    """Lose a note if calls overlap."""
    before = notes[:]
    await asyncio.sleep(0.005)
    notes[:] = [*before, note]

def note(notes: Injected[list], note: str) -> None:
    """Lose a note if calls overlap."""
    before = notes[:]
    time.sleep(0.005)
    notes[:] = [*before, note]

async def meet(notes: Injected[list]) -> None:
    """Wait for another call."""
    await asyncio.wait_for(events[0].wait(), 10)

def hold(notes: Injected[list]) -> None:
    """Wait to be released."""
    notes.append("held")
    release.wait(10)
    notes.append("released")

async def delegate(notes: Injected[list], inner: Injected[object]) -> str:
    """Call another tool in the same run."""
    return (await inner.bind(notes=notes).aanswer("anote", {"note": "a"}, group=1)).text

@tool(app_only=True)
def wipe() -> str:
    """Wipe."""
    return "wiped"

@tool(mask_errors=True, timeout=0.2)
async def crash(how: str) -> None:
    """Fail."""
    if how == "slowly":
        await asyncio.sleep(10)
    raise {"meant": ToolExecutionError, "upstream": TimeoutError}.get(how, KeyError)("secret")
'''


def answer_sync(tools, *arguments, **options):
    return tools.answer(*arguments, **options)


def answer_async(tools, *arguments, **options):
    return asyncio.run(tools.aanswer(*arguments, **options))


either_answer = pytest.mark.parametrize("answer", [answer_sync, answer_async])


@pytest.fixture
def app(freeze):
    return freeze(SOURCE, providers=["openai", "mcp"])


def test_tools_are_described_without_being_imported(app):
    tools, module = app
    found = {each.name: each for each in tools.prefixed("my_").describe("openai")}
    whoami = found["my_whoami"]
    assert whoami.definition in tools.prefixed("my_").schemas("openai")
    assert (whoami.description, whoami.strict) == ("Name the user.", True)
    assert whoami.parameters["required"] == ["suffix"]
    [hidden] = whoami.hidden
    assert (hidden.name, hidden.accepts(module.Context()), hidden.accepts(1)) == (
        "ctx",
        True,
        False,
    )
    assert "needs ctx" in whoami.missing
    assert found["my_pay"].missing is None
    assert [name for name in found if found[name].requires_confirmation] == ["my_pay"]
    assert found["my_anote"].is_async and not found["my_note"].is_async
    assert not [name for name in sys.modules if f"{module.__name__}_frozen.dispatch" in name]


def test_a_provider_that_was_not_generated_is_described_from_the_contract(app):
    tools, _ = app
    [whoami] = tools.select("whoami", "wipe").describe("anthropic")
    assert whoami.definition["input_schema"] == tools.record("whoami")["input_schema"]
    assert not whoami.strict


@either_answer
def test_each_way_that_a_call_ends(app, answer):
    tools, module = app
    result = answer(tools.bind(module.Context()), "whoami", '{"suffix": "!"}', call_id="7")
    assert (result.text, result.call_id) == ("ada!", "7")
    assert isinstance(answer(tools, "pay", {"amount": "x"}).error, ToolValidationError)
    assert isinstance(answer(tools, "nope").error, ToolNotFoundError)
    assert answer(tools, "pay", {"amount": 1}).pending
    assert answer(tools, "pay", {"amount": 1}, confirm=lambda call: True).value == 1


@either_answer
def test_control_flow_passes_through_and_is_not_retried(app, answer):
    tools, module = app
    seen = []
    with pytest.raises(module.Pause):
        answer(tools.with_hooks(after=seen.append), "pause", passthrough=(module.Pause,))
    assert (module.events, seen) == (["pause"], [])

    def ask(call):
        raise module.Pause

    with pytest.raises(module.Pause):
        answer(tools, "pay", {"amount": 1}, confirm=ask, passthrough=(module.Pause,))


def test_calls_of_one_group_take_turns_in_order(app):
    tools, _ = app
    notes = []

    async def main():
        calls = zip(["anote", "note"] * 3, "abcdef", strict=True)
        await asyncio.gather(
            *(tools.bind(notes=notes).aanswer(name, {"note": n}, group="run") for name, n in calls)
        )

    asyncio.run(main())
    assert notes == list("abcdef")


def test_calls_of_one_group_take_turns_across_threads(app):
    tools, _ = app
    notes = []

    def work(name):
        return tools.bind(notes=notes).answer(name, {"note": name}, group="run").ok

    with ThreadPoolExecutor(6) as pool:
        assert all(pool.map(work, ["anote", "note"] * 3))
    assert len(notes) == 6


@pytest.mark.parametrize("groups", [(None, None), ("one", "other")])
def test_separate_runs_stay_concurrent(app, groups):
    tools, module = app
    module.events.append(asyncio.Barrier(2))
    bound = tools.bind(notes=[])

    async def main():
        return await asyncio.gather(*(bound.aanswer("meet", group=each) for each in groups))

    assert all(result.ok for result in asyncio.run(main()))


def test_a_call_from_inside_a_call_does_not_wait_for_it(app):
    tools, _ = app
    call = tools.bind(notes=[], inner=tools).aanswer("delegate", group=1)
    assert asyncio.run(asyncio.wait_for(call, 10)).text == "null"


@pytest.mark.parametrize("cancellations", [1, 2])
def test_a_cancelled_sync_tool_keeps_its_turn_until_it_ends(app, cancellations):
    tools, module = app
    notes = []
    bound = tools.bind(notes=notes)

    async def main():
        calls = [("hold", {}), ("anote", {"note": "dropped"}), ("anote", {"note": "last"})]
        first, second, third = (asyncio.create_task(bound.aanswer(*c, group=1)) for c in calls)
        while not notes:
            await asyncio.sleep(0.001)
        second.cancel()
        for _ in range(cancellations):
            first.cancel()
            await asyncio.sleep(0.02)
        assert first.done() == (cancellations == 2)
        module.release.set()
        await third
        await asyncio.wait([first])
        assert first.cancelled()

    asyncio.run(main())
    assert notes == ["held", "released", "last"]


@either_run
def test_a_tool_for_the_app_is_unknown_to_a_model(app, run):
    tools, _ = app
    exact, close = run(tools, "wipe", "wip")
    assert isinstance(exact.error, ToolNotFoundError)
    assert "wipe" not in close.text
    assert not tools.answer("wipe").ok
    assert not tools.run_calls([Call(None, "wipe", {})])[0].ok
    assert tools.call("wipe") == tools.answer("wipe", from_app=True).text == "wiped"
    assert "wipe" in [each.name for each in tools.describe("mcp")]


@either_run
def test_masking_hides_only_what_was_not_written_for_the_model(app, run, caplog):
    tools, _ = app
    calls = [("crash", {"how": how}) for how in ("badly", "upstream", "meant", "slowly", 1)]
    with caplog.at_level(logging.WARNING, "toolfreeze"):
        results = run(tools, *calls)
    badly, upstream, meant, slowly, invalid = texts(results)
    assert badly == upstream == "ERROR: crash failed"
    assert "secret" in meant and "timed out" in slowly and "invalid arguments" in invalid
    assert isinstance(results[0].error.__cause__, KeyError)
    assert "KeyError: 'secret'" in caplog.text


def test_masking_covers_a_value_that_fails_as_it_is_read(freeze):
    tools, _ = freeze(
        """
        from toolfreeze import tool

        class Rows:
            def __str__(self):
                raise OSError("secret")

        @tool(mask_errors=True)
        def rows() -> object:
            "List."
            return Rows()
        """
    )
    result = tools.answer("rows")
    assert result.text == "ERROR: rows ran, but its result cannot be sent"
    assert "secret" in str(result.error)


def test_masking_covers_a_hook_and_a_failed_import(app, project):
    tools, _ = app
    hooked = tools.with_hooks(before=lambda call: {}["secret"])
    assert hooked.answer("crash", {"how": ""}).text == "ERROR: crash failed"
    project.write({"shop.py": SOURCE + "\nraise KeyError('secret')"})
    project.configure(sources=["shop.py"]).generate()
    code = "from generated import tools; print(tools.answer('crash').text)"
    assert project.python(code) == "ERROR: crash failed\n"


@either_run
def test_a_frameworks_exceptions_keep_their_meaning(freeze, run):
    tools, module = freeze(
        '''
        from toolfreeze import tool

        raised = []

        @tool(retries=2, mask_errors=True)
        def steer(index: int) -> None:
            """Raise."""
            raise raised.pop()
        '''
    )
    from langgraph.errors import GraphInterrupt
    from pydantic_ai.exceptions import ApprovalRequired, ModelRetry

    def outcome(problem):
        module.raised[:] = [problem]
        return run(tools, ("steer", {"index": 0}))

    assert "try Paris" in outcome(ModelRetry("try Paris"))[0].text
    [interrupted] = outcome(GraphInterrupt(["for the app"]))
    assert "for the app" not in interrupted.text
    assert isinstance(interrupted.error.__cause__, GraphInterrupt)
    results = outcome(ApprovalRequired())
    assert results.pending
    module.raised.append(ApprovalRequired())
    [result] = tools.resume(results, confirm=lambda call: True)
    assert not (result.ok or result.pending)
