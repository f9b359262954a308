"""Which calls take turns, and which overlap."""

import asyncio
import dataclasses
import datetime
import enum
import queue
import random
import sqlite3
import threading
import uuid
from types import SimpleNamespace

import pytest
from sqlalchemy import orm, text
from sqlalchemy.ext.asyncio import AsyncSession, create_async_engine

from chat import either_run, response, texts

SOURCE = '''
import asyncio, time
from toolfreeze import Injected, tool

barrier = None
log = []

@tool(read_only=True)
def meet(a: Injected[object]) -> None:
    """Wait for the other calls."""
    barrier.wait(10)

async def ameet(a: Injected[object]) -> None:
    """Wait for the other calls."""
    await asyncio.to_thread(barrier.wait, 10)

@tool(thread_safe=True)
async def safe(a: Injected[object]) -> None:
    """Wait for the other calls."""
    await asyncio.to_thread(barrier.wait, 10)

def _step(n):
    log.append(("in", n))
    time.sleep(0.002)
    log.append(("out", n))

async def _astep(n):
    log.append(("in", n))
    await asyncio.sleep(0.002)
    log.append(("out", n))

def query(a: Injected[object]) -> int:
    """Use a connection."""
    return a.execute("select 1").fetchone()[0]

def query_too(b: Injected[object]) -> int:
    """Use a connection."""
    return query(b)

def _build(session):
    @tool
    async def first(n: int) -> None:
        """Use the session."""
        await _astep(n if session else n)

    @tool
    def second(n: int) -> None:
        """Use the session."""
        _step(n if session else n)

    return first, second
''' + "".join(
    f'''
def sync_{uses}(n: int, {hidden}) -> None:
    """Use them."""
    _step(n)

async def async_{uses}(n: int, {hidden}) -> None:
    """Use them."""
    await _astep(n)
'''
    for uses in ("a", "b", "ab")
    for hidden in [", ".join(f"{each}: Injected[object]" for each in uses)]
)


@dataclasses.dataclass(frozen=True)
class Frozen:
    held: object


class Repository:
    def __init__(self, session):
        self.session = session

    def find(self):
        return self.session


class Connected(Repository):
    def execute(self, sql):
        return self.session.execute(sql)


class Slotted:
    __slots__ = ("session",)
    __init__ = Repository.__init__


@pytest.fixture
def app(freeze):
    return freeze(SOURCE)


def in_turn(count):
    return [(step, n) for n in range(count) for step in ("in", "out")]


@either_run
def test_values_that_cannot_be_corrupted_force_no_turn(app, run):
    tools, module = app
    module.barrier = threading.Barrier(4)
    role = enum.Enum("Role", "admin").admin
    frozen = (uuid.uuid4(), datetime.date.today(), frozenset({role}))
    for value in ("ada", 1, None, frozen, queue.Queue(), in_turn):
        assert texts(run(tools.bind(a=value), *["meet", "ameet"] * 2)) == ["null"] * 4, value
    assert texts(run(tools.bind(a=[]), *["safe"] * 4)) == ["null"] * 4


@either_run
def test_undeclared_calls_run_one_at_a_time_in_order(app, run):
    tools, module = app
    run(
        tools.bind(a="ada", b=1),
        *[(name, {"n": n}) for n, name in enumerate(["sync_a", "sync_b"] * 2)],
    )
    assert module.log == in_turn(4)


def test_every_object_that_may_be_tied_to_the_calling_thread_stays_on_it(app):
    tools, _ = app
    a, b = sqlite3.connect(":memory:"), sqlite3.connect(":memory:")
    assert texts(tools.bind(a=a, b=b).run(response("query", "query_too"))) == ["1", "1"]
    assert texts(tools.bind(a=a, b=Connected(b)).run(response("query", "query_too"))) == ["1", "1"]
    a.close()
    b.close()


def test_a_bound_thread_local_is_read_on_the_calling_thread(app):
    state = threading.local()
    state.execute = lambda sql: SimpleNamespace(fetchone=lambda: [1])
    assert texts(app[0].bind(a=state).run(response(*["query"] * 8))) == ["1"] * 8


@either_run
def test_an_object_is_shared_through_whatever_holds_it(app, run):
    tools, module = app
    session = Repository(None)
    holders = [Repository, Slotted, Frozen, lambda s: {"db": s}, lambda s: s.find, lambda s: (s,)]
    calls = [(name, {"n": n}) for n, name in enumerate(["async_a", "async_b", "sync_a", "sync_b"])]
    for hold in holders:
        module.log.clear()
        run(tools.bind(a=hold(session), b=hold(session)), *calls)
        assert module.log == in_turn(4)
    module.log.clear()
    calls = [(name, {"n": n}) for n, name in enumerate(["first", "second"] * 2)]
    run(tools.attach(module._build(session)), *calls)
    assert module.log == in_turn(4)


@either_run
def test_a_row_takes_turns_with_the_session_that_loads_it(app, run):
    tools, module = app

    class Base(orm.DeclarativeBase):
        pass

    class User(Base):
        __tablename__ = "users"
        id: orm.Mapped[int] = orm.mapped_column(primary_key=True)

    session, user = AsyncSession(), User()
    session.add(user)
    run(tools.bind(a=session, b=user), ("async_a", {"n": 0}), ("async_b", {"n": 1}))
    assert module.log == in_turn(2)


def test_looking_at_a_bound_object_runs_none_of_its_code(app):
    tools, module = app

    def refuse(self, name):
        raise RuntimeError("working outside of a request")

    meta = type("Meta", (type,), {"__getattr__": refuse})
    proxy = meta("Proxy", (), {"__getattr__": refuse, "__module__": None})()
    tools.bind(a=proxy).run(response(("async_a", {"n": 0}), ("async_a", {"n": 1})))
    assert module.log == in_turn(2)


@either_run
def test_random_calls_use_each_object_one_at_a_time_in_call_order(app, run):
    tools, module = app
    names = [f"{kind}_{uses}" for kind in ("sync", "async") for uses in ("a", "b", "ab")]
    generator = random.Random(12)
    for _ in range(15):
        module.log.clear()
        chosen = generator.choices(names, k=8)
        calls = [(name, {"n": n}) for n, name in enumerate(chosen)]
        bound = tools.bind(a=[], b=generator.choice([{}, object()]))
        results = run(bound, *calls, max_workers=generator.choice([None, 2]))
        assert all(result.ok for result in results)
        assert module.log == in_turn(8), chosen


def test_an_async_session_keeps_every_row_and_recovers_from_a_failure(freeze):
    tools, module = freeze(
        '''
        from sqlalchemy.ext.asyncio import AsyncSession
        from sqlalchemy.orm import DeclarativeBase, Mapped, mapped_column
        from toolfreeze import Injected, tool

        class Base(DeclarativeBase):
            pass

        class Note(Base):
            __tablename__ = "notes"
            text: Mapped[str] = mapped_column(primary_key=True)

        @tool
        async def save(db: Injected[AsyncSession], text: str) -> str:
            """Save a note."""
            db.add(Note(text=text))
            await db.flush()
            return "saved"
        ''',
        discover="marked",
    )

    async def main():
        engine = create_async_engine("sqlite+aiosqlite://")
        async with engine.begin() as connection:
            await connection.run_sync(module.Base.metadata.create_all)
        async with AsyncSession(engine) as db:
            bound = tools.bind(db).with_hooks(around=lambda call: db.begin())
            results = await bound.arun(response(*[("save", {"text": each}) for each in "abac"]))
            rows = list(await db.scalars(text("select text from notes order by text")))
        await engine.dispose()
        return [result.ok for result in results], rows

    assert asyncio.run(main()) == ([True, True, False, True], list("abc"))
