"""Serving where a call is cancelled, or its value is not plain data."""

import asyncio
import json

import mcp
import pytest

from mcp_tests import peers
from toolfreeze.mcp import asgi_app

SHARED = """
    import dataclasses, threading
    from collections.abc import Iterable
    from typing import Annotated
    from pydantic import BaseModel, Field
    from typing_extensions import TypedDict
    from toolfreeze import Injected

    started, release = threading.Event(), threading.Event()

    def hold(events: Injected[list]) -> None:
        "Use the object until released."
        started.set()
        release.wait(30)
        events.append("held")

    def use(events: Injected[list]) -> None:
        "Use the object."
        events.append("used")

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


@pytest.mark.parametrize(
    ("name", "value", "structured"),
    [
        ("digits", {"digits": [1, 2]}, True),
        ("row", {"row_id": 1}, False),
        ("entry", {"row_id": 1}, False),
        ("model", {"rowId": 1}, True),
    ],
)
def test_structured_content_says_what_the_text_does(freeze, name, value, structured):
    async def main(url):
        async with mcp.Client(url) as client:
            return await client.call_tool(name, {})

    with peers.serving(asgi_app(freeze(SHARED)[0])) as origin:
        result = asyncio.run(main(f"{origin}/mcp"))
    assert json.loads(result.content[0].text) == value
    assert result.structured_content == (value if structured else None)
