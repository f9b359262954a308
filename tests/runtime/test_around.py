"""Around hooks, and the OpenTelemetry hook that is built on them."""

import asyncio
import contextvars
import threading
from contextlib import asynccontextmanager, contextmanager, suppress

import pytest
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter
from opentelemetry.trace import StatusCode, get_current_span

from chat import either_call, either_run, texts
from toolfreeze import ToolExecutionError
from toolfreeze.integrations.opentelemetry import Tracing

SOURCE = '''
from toolfreeze import Injected, tool

def divide(log: Injected[list], look: Injected[object], n: int) -> float:
    """Divide."""
    log.append(look())
    return 1 / n

async def adivide(log: Injected[list], look: Injected[object], n: int) -> float:
    """Divide."""
    return divide(log, look, n)

@tool(timeout=0.05, retries=1)
def slow(log: Injected[list], look: Injected[object]) -> None:
    """Write late."""
    log.append(look())

@tool(requires_confirmation=True)
def pay() -> None:
    """Pay."""
'''
CALL_ID = "gen_ai.tool.call.id"
current = contextvars.ContextVar("current")


@pytest.fixture
def app(freeze):
    log = []
    return freeze(SOURCE)[0].bind(log=log, look=lambda: current.get(None)), log


@either_run
@pytest.mark.parametrize("name", ["divide", "adivide"])
def test_hooks_enclose_each_call_alone_and_see_its_exception(app, run, name):
    tools, log = app

    @contextmanager
    def transaction(call):
        token = current.set(call.id)
        try:
            yield
            log.append("commit")
        except ZeroDivisionError:
            log.append("rollback")
            raise
        finally:
            current.reset(token)

    @asynccontextmanager
    async def atransaction(call):
        await asyncio.sleep(0)
        with transaction(call):
            yield

    for hook in (transaction, atransaction):
        log.clear()
        results = run(tools.with_hooks(around=hook), (name, {"n": 0}), name, (name, {"n": 1}))
        assert [result.ok for result in results] == [False, False, True]
        assert results[0].text.startswith("ERROR: ZeroDivisionError")
        assert log == ["c0", "rollback", "c2", "commit"]


@either_call
def test_a_hook_can_fail_a_call_but_cannot_make_it_succeed(app, call):
    tools, log = app

    @contextmanager
    def failing_commit(call):
        yield
        raise OSError("disk full")

    swallowing = {"around": lambda call: suppress(Exception)}
    for hooked, n, message in [
        (tools.with_hooks(**swallowing), 0, "ZeroDivisionError"),
        (tools.with_hooks(around=failing_commit).with_hooks(**swallowing), 1, "disk full"),
        (tools.with_hooks(around=lambda call: None), 1, "must return a context manager"),
    ]:
        with pytest.raises(ToolExecutionError, match=message):
            call(hooked, "divide", {"n": n})
    assert len(log) == 2


@either_run
def test_every_call_gets_one_span(app, run, monkeypatch):
    tools, log = app
    monkeypatch.delenv("OTEL_SDK_DISABLED")
    provider, exporter = TracerProvider(), InMemorySpanExporter()
    provider.add_span_processor(SimpleSpanProcessor(exporter))
    traced = tools.bind(look=lambda: get_current_span().name).with_hooks(around=Tracing(provider))
    calls = [("divide", {"n": 1}), ("adivide", {"n": 0}), "divide", "nope", "pay"]
    with provider.get_tracer("app").start_as_current_span("turn") as parent:
        assert texts(run(traced, *calls))[0] == "1.0"
    assert log == ["execute_tool divide", "execute_tool adivide"]
    spans = sorted(exporter.get_finished_spans()[:-1], key=lambda s: s.attributes[CALL_ID])
    assert {span.parent.span_id for span in spans} == {parent.context.span_id}
    assert dict(spans[0].attributes) == {
        "gen_ai.operation.name": "execute_tool",
        "gen_ai.tool.name": "divide",
        "gen_ai.tool.type": "function",
        CALL_ID: "c0",
    }
    assert [
        (s.attributes.get("error.type"), s.attributes.get("toolfreeze.outcome")) for s in spans
    ] == [
        (None, None),
        ("ZeroDivisionError", None),
        ("ToolValidationError", "refused"),
        ("ToolNotFoundError", "refused"),
        (None, "pending"),
    ]
    failed = [span.status.status_code is StatusCode.ERROR for span in spans]
    assert failed == [False, True, True, True, False]


@pytest.mark.parametrize("is_async", [False, True])
def test_hooks_stay_open_until_a_timed_out_thread_ends(app, is_async):
    tools, log = app
    go, closed = threading.Event(), threading.Event()

    @contextmanager
    def transaction(call):
        try:
            yield
            log.append("commit")
        except TimeoutError:
            log.append("rollback")
            raise
        finally:
            closed.set()

    hooked = tools.bind(look=lambda: go.wait(10) and "write").with_hooks(around=transaction)

    async def answer(name, arguments=None):
        return await hooked.aanswer(name, arguments) if is_async else hooked.answer(name, arguments)

    async def main():
        assert "timed out" in (await answer("slow")).text
        assert "still using an object" in (await answer("divide", {"n": 1})).text
        assert log == []
        go.set()
        await asyncio.to_thread(closed.wait, 10)
        while not (await answer("slow")).ok:
            await asyncio.sleep(0.001)

    asyncio.run(asyncio.wait_for(main(), 10))
    assert log[:2] + log[-2:] == ["write", "rollback", "write", "commit"]
