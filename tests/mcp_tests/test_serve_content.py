"""What a client gets besides text: progress, log messages, audio and embedded resources."""

import asyncio
import base64

import mcp
import pytest

from mcp_tests import peers
from toolfreeze.mcp import asgi_app

TOOLS = '''
    from mcp import UrlElicitationRequiredError
    from mcp_types import CallToolResult, ElicitRequestURLParams, TextContent
    from toolfreeze import File, Progress, tool

    @tool
    def work(progress: Progress) -> str:
        """Report, at times in ways that MCP does not allow."""
        for step in (1, 2, 2, 1, float("nan"), 3):
            progress(step, total=3)
        progress.log("details", "debug")
        progress.log("caf\\udce9", "warning")
        return "done"

    @tool
    def files() -> list[str | File]:
        """Give files."""
        return ["two files", File(b"RIFF", "audio/wav"), File(b"hi", "text/plain", name="a.txt")]

    @tool
    def widget():
        """Give data that is for the app alone."""
        aside = TextContent(text="aside", annotations={"audience": ["user"]})
        return CallToolResult(content=[TextContent(text="shown"), aside], _meta={"rows": 3})

    @tool
    def projects():
        """Give data beside a summary."""
        return CallToolResult(content=[TextContent(text="Found 1.")], structured_content={"a": "b"})

    @tool(max_result_length=8)
    def rows() -> list[int]:
        """Give more than may be shown."""
        return list(range(9))

    @tool
    def sign_in() -> str:
        """Send the user to a page."""
        page = ElicitRequestURLParams(message="Sign in", url="https://a.test", elicitation_id="1")
        raise UrlElicitationRequiredError([page])

    @tool(requires_confirmation=True)
    def erase() -> None:
        """Make the server keep sessions."""
'''


def using(tools, use, **options):
    async def main(url):
        async with mcp.Client(url, **options) as client:
            return await use(client)

    with peers.serving(asgi_app(tools)) as origin:
        return asyncio.run(main(f"{origin}/mcp"))


@pytest.mark.filterwarnings("ignore:The logging capability is deprecated")
def test_progress_and_log_messages(freeze):
    tools = freeze(TOOLS)[0]
    everything = [("debug", "details"), ("warning", "caf\ufffd")]

    def reports(tools, set_level=None, **options):
        steps, logs = [], []

        async def on_progress(progress, total, message):
            steps.append((progress, total))

        async def on_log(params):
            logs.append((params.level, params.data))

        async def use(client):
            if set_level:
                await client.set_logging_level(set_level)
            await client.call_tool("work", {}, progress_callback=on_progress)

        using(tools, use, logging_callback=on_log, **options)
        assert steps == [(1, 3), (2, 3), (3, 3)]
        return logs

    assert reports(tools.select("work"), mode="legacy") == everything
    assert reports(tools, "info", mode="legacy") == everything[1:]
    assert reports(tools.select("work"), log_level="info") == everything[1:]
    assert reports(tools) == []


@pytest.mark.parametrize("mode", ["auto", "legacy"])
def test_files_and_the_sdks_own_results(freeze, mode):
    async def use(client):
        text, audio, embedded = (await client.call_tool("files", {})).content
        assert "two files" in text.text
        assert (base64.b64decode(audio.data), audio.mime_type) == (b"RIFF", "audio/wav")
        assert (embedded.resource.text, embedded.resource.mime_type) == ("hi", "text/plain")
        projects, rows = [await client.call_tool(name, {}) for name in ("projects", "rows")]
        assert projects.content[0].text == 'Found 1.\n{"a":"b"}'
        assert projects.structured_content == {"a": "b"}
        assert rows.content[0].text == "[0,1,2]\n[truncated: 3 of 9 items shown]"
        assert rows.structured_content is None
        widget = await client.call_tool("widget", {})
        assert (widget.content[0].text, widget.meta["rows"]) == ("shown", 3)
        assert (widget.content[1].text, widget.content[1].annotations.audience) == (
            "aside",
            ["user"],
        )
        if mode == "legacy":
            with pytest.raises(mcp.MCPError) as caught:
                await client.call_tool("sign_in", {})
            assert caught.value.data["elicitations"][0]["url"] == "https://a.test"

    using(freeze(TOOLS)[0], use, mode=mode)


def test_nan_is_a_valid_float_and_a_cut_result_has_no_whole_copy(freeze):
    source = """
        from mcp_types import CallToolResult
        from pydantic import BaseModel
        from toolfreeze import tool

        class Stats(BaseModel):
            mean: float
            tops: list[float | None]

        @tool
        def stats() -> Stats:
            "Give."
            return Stats(mean="nan", tops=[1, "inf"])

        class Named(BaseModel, ser_json_inf_nan="strings"):
            top: float

        @tool
        def named() -> Named:
            "Give."
            return Named(top="inf")

        @tool
        def ratio() -> float:
            "Give."
            return float("-inf")

        @tool(max_result_length=12)
        def own(size: int):
            "Give."
            return CallToolResult(content=[], structured_content={"a": "x" * size})
    """
    calls = [("stats", {}), ("ratio", {}), ("own", {"size": 1}), ("own", {"size": 99})]
    calls.append(("named", {}))

    async def use(client):
        return [await client.call_tool(*each) for each in calls]

    results = using(freeze(source, discover="marked")[0], use)
    assert not any(each.is_error for each in results)
    assert [each.structured_content for each in results] == [
        {"mean": None, "tops": [1, None]},
        {"result": None},
        {"a": "x"},
        None,
        {"top": "Infinity"},
    ]


def test_a_block_for_the_user_may_leave_out_its_type(freeze):
    source = """
        from claude_agent_sdk import tool
        @tool("aside", "Say something to the user alone.", {})
        async def aside(args):
            block = {"text": "aside", "annotations": {"audience": ["user"]}}
            return {"content": [{"type": "text", "text": "shown"}, block]}
    """
    tools, _ = freeze(source, discover="marked")
    result = using(tools, lambda client: client.call_tool("aside", {}))
    assert [each.text for each in result.content] == ["shown", "aside"]


def test_a_field_may_hold_what_its_default_or_validator_made(freeze):
    source = """
        from typing import Annotated
        from pydantic import BaseModel, Field, field_validator
        from toolfreeze import tool

        class Place(BaseModel):
            city: str | None = Field(None, json_schema_extra={"nullable": True, "id": "city"})

        class Person(BaseModel):
            phone: str = Field(pattern="^[0-9]+$", max_length=3)
            tags: list[str] = Field(default_factory=list, min_length=1)
            key: int | str = None
            home: Place = None

            @field_validator("phone")
            def international(cls, phone):
                return "+" + phone

        @tool
        def person() -> Person:
            "Give."
            return Person(phone="123")

        @tool
        def count() -> Annotated[int, Field(ge=0)]:
            "Give."
            return -1
    """

    async def use(client):
        return [await client.call_tool(name, {}) for name in ("person", "count")]

    tools, _ = freeze(source, discover="marked")
    person, count = using(tools, use)
    assert person.structured_content == {"phone": "+123", "tags": [], "key": None, "home": None}
    assert count.is_error
    # The TypeScript client's validator fails a whole listing for either.
    assert not any(word in str(tools.schemas("mcp")) for word in ("'nullable'", "'id'"))
