"""Serving where calls overlap, one is cancelled, or its value is not plain data."""

import asyncio
import json

import mcp
import pytest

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


def test_a_burst_of_calls_takes_a_limited_number_of_threads(freeze):
    source = """
        import threading
        from toolfreeze import tool

        inside, release = [], threading.Event()

        @tool(read_only=True)
        def hold() -> None:
            "Wait to be released."
            inside.append(1)
            release.wait(30)
    """
    tools, module = freeze(source)

    async def main():
        calls = asyncio.gather(*(tools.aanswer("hold", {}) for _ in range(300)))
        await asyncio.to_thread(peers.until, lambda: len(module.inside) >= 256)
        await asyncio.sleep(0.1)
        at_once = len(module.inside)
        module.release.set()
        return at_once, sum(result.ok for result in await calls)

    assert asyncio.run(main()) == (256, 300)


def test_a_result_that_fits_its_type_fits_its_listed_schema(freeze):
    source = r"""
        import enum
        from pydantic import AnyUrl, BaseModel, Field, SecretStr
        from toolfreeze import tool

        class Size(enum.IntEnum):
            small = 1

        class Quote(BaseModel):
            price: float = Field(19.99, multiple_of=0.01)
            count: int = Field(0, gt=0)
            stock: int = Field(ge=1)
            note: str = None
            pin: SecretStr = Field(max_length=4)
            keys: set[SecretStr]
            sizes: dict[Size, int] = {Size.small: 2}
            digits: str = Field(pattern=r"^\d+$")
            page: AnyUrl

        @tool
        def quote() -> Quote:
            "Quote."
            return Quote(stock=1, pin="1", keys={"a", "b"}, digits="٣", page="https://a.test/a|b")
    """

    async def main(url):
        # This client checks the result against the listed schema.
        async with mcp.Client(url) as client:
            return (await client.list_tools()).tools[0], await client.call_tool("quote", {})

    with peers.serving(asgi_app(freeze(source)[0])) as origin:
        listed, result = asyncio.run(main(f"{origin}/mcp"))
    assert result.structured_content["price"] == 19.99
    fields = listed.output_schema["properties"]
    # A validator may take a field past its bounds.
    assert fields["stock"] == {"type": "integer", "description": "(minimum: 1)"}
    # JavaScript would refuse these two values.
    assert fields["digits"] == {"type": "string", "description": r"(pattern: ^\d+$)"}
    assert "format" not in fields["page"]


@pytest.mark.parametrize("mode", ["auto", "legacy"])
def test_only_a_call_that_meets_its_condition_is_asked_about(freeze, mode):
    source = """
        from toolfreeze import tool

        @tool(requires_confirmation=lambda amount: 10 / amount < 1)
        def tip(amount: int = 50) -> str:
            "Leave a tip."
            return "tipped"
    """
    asked = []

    async def decline(context, params):
        asked.append(params.message)
        return mcp.types.ElicitResult(action="decline")

    async def main(url):
        async with mcp.Client(url, mode=mode, elicitation_callback=decline) as client:
            calls = {"amount": 1}, {}, {"amount": 0}
            return [(await client.call_tool("tip", each)).is_error for each in calls]

    with peers.serving(asgi_app(freeze(source)[0])) as origin:
        assert asyncio.run(main(f"{origin}/mcp")) == [False, True, True]
    assert ['"amount": 50' in each for each in asked] == [True]
