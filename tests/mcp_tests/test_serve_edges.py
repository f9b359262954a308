"""Serving where calls overlap, one is cancelled, or its value is not plain data."""

import asyncio
import json

import mcp

from mcp_tests import peers
from toolfreeze.mcp import asgi_app

SHARED = """
    import asyncio, dataclasses, threading
    from collections.abc import Iterable
    from typing import Annotated
    from pydantic import BaseModel, Field
    from typing_extensions import TypedDict
    from toolfreeze import Injected

    started, release, met = threading.Event(), threading.Event(), []

    def hold(events: Injected[list]) -> None:
        "Use the object until released."
        started.set()
        release.wait(30)
        events.append("held")

    def use(events: Injected[list]) -> None:
        "Use the object."
        events.append("used")

    async def unrelated(region: Injected[str]) -> None:
        "Use nothing mutable."
        release.set()

    async def meet() -> None:
        "Return only once another call has begun."
        met.append("here")
        while len(met) < 2:
            await asyncio.sleep(0.01)

    def digits() -> dict[str, Iterable[int]]:
        "Count."
        return {"digits": map(int, "12")}

    Id = Annotated[int, Field(serialization_alias="rowId")]

    class Row(TypedDict):
        row_id: Id

    @dataclasses.dataclass
    class Entry:
        row_id: Id

    class Model(BaseModel):
        row_id: Id

    def row() -> Row:
        "Give a dict."
        return {"row_id": 1}

    def entry() -> Entry:
        "Give a dataclass."
        return Entry(1)

    def model() -> Model:
        "Give a model."
        return Model(row_id=1)
"""


def test_a_cancelled_call_keeps_its_turn_until_its_thread_is_done(freeze):
    tools, module = freeze(SHARED)
    events = []

    async def main(url):
        async with mcp.Client(url) as client:
            holding = asyncio.create_task(client.call_tool("hold", {}))
            await asyncio.to_thread(module.started.wait, 30)
            holding.cancel()
            using = asyncio.create_task(client.call_tool("use", {}))
            await asyncio.wait([using], timeout=0.5)
            module.release.set()
            await using

    with peers.serving(asgi_app(tools.bind(events=events))) as origin:
        asyncio.run(main(f"{origin}/mcp"))
    assert events == ["held", "used"]


def test_calls_that_take_nothing_mutable_overlap_a_serial_one(freeze):
    tools, module = freeze(SHARED)
    events = []

    async def main(url):
        async with mcp.Client(url) as client, asyncio.timeout(20):
            holding = asyncio.create_task(client.call_tool("hold", {}))
            await asyncio.to_thread(module.started.wait, 30)
            await asyncio.gather(client.call_tool("meet", {}), client.call_tool("meet", {}))
            await asyncio.gather(client.call_tool("unrelated", {}), holding)

    with peers.serving(asgi_app(tools.bind(events=events, region="eu"))) as origin:
        asyncio.run(main(f"{origin}/mcp"))
    assert (module.met, events) == (["here", "here"], ["held"])


def test_structured_content_says_what_the_text_does(freeze):
    aliased = {name: {"rowId": 1} for name in ("row", "entry", "model")}

    async def main(url):
        async with mcp.Client(url) as client:
            for name, value in {"digits": {"digits": [1, 2]}, **aliased}.items():
                result = await client.call_tool(name, {})
                assert json.loads(result.content[0].text) == result.structured_content == value

    with peers.serving(asgi_app(freeze(SHARED)[0])) as origin:
        asyncio.run(main(f"{origin}/mcp"))
