"""`toolfreeze serve` answers from the frozen files first, and says what the real server says."""

import asyncio
import json
import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import mcp
import pytest

from projects import CHECKOUT, COMMAND, Project
from toolfreeze.mcp.front.questions import Question
from toolfreeze.mcp.serve import ServerInfo, early
from toolfreeze.mcp.serve.endpoints import Streams

TOOLS = '''
    from pydantic import BaseModel
    from toolfreeze import Injected, Progress, tool

    class Tree(BaseModel):
        label: str | None = None
        children: list["Tree"] = []

    @tool(title="Größe", read_only=True)
    def size(progress: Progress, tree: Tree | None = None) -> int:
        """Count the nodes."""
        progress(1, total=2, message="counting")
        return 1

    @tool(app_only=True)
    def grow(user: Injected[str] = "anyone") -> Tree:
        """Make a tree."""
        return Tree(label=user)

    @tool
    def unbound(user: Injected[str]) -> str:
        """Needs a value."""

    class Forest:
        @tool
        def method(self) -> str:
            """Needs an instance."""

    def register():
        @tool
        def nested() -> str:
            """Needs to be attached."""
'''
CLIENT = {"name": "test", "version": "1"}
LISTINGS = ["tools/list", "prompts/list", "resources/list", "resources/templates/list"]


def hello(version, **changes):
    return {"protocolVersion": version, "capabilities": {}, "clientInfo": CLIENT, **changes}


def envelope(version):
    prefix = "io.modelcontextprotocol/"
    return {"_meta": {f"{prefix}protocolVersion": version, f"{prefix}clientCapabilities": {}}}


def session(version):
    if version in early.STATELESS_VERSIONS:
        return [(method, envelope(version)) for method in ["server/discover", *LISTINGS]]
    opening = [("initialize", hello(version)), ("logging/setLevel", {"level": "error"})]
    return opening + [(method, {}) for method in LISTINGS]


def early_answers(folder, info, requests):
    answers, handshake = early.FrozenAnswers(early.frozen_definitions(folder), info), None
    for method, params in requests:
        pages = answers.lookup(Question(method, params, handshake))
        handshake = params if method == "initialize" else handshake
        yield pages and json.loads(json.dumps(pages[0]))


def real_answers(tools, info, requests):
    (their_in, our_out), (our_in, their_out) = os.pipe(), os.pipe()
    with (
        open(their_in) as incoming,
        open(their_out, "w", buffering=1) as outgoing,
        open(our_in) as responses,
        ThreadPoolExecutor(1) as thread,
        open(our_out, "w", buffering=1) as sent,
    ):
        thread.submit(asyncio.run, Streams(incoming, outgoing).serve(tools, info, asyncio.Event()))
        for method, params in requests:
            request = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}
            print(json.dumps(request), file=sent)
            response = json.loads(responses.readline())
            yield {key: response[key] for key in ("result", "error") if key in response}


@pytest.mark.parametrize(
    ("settings", "info"),
    [
        ({}, ServerInfo("shop")),
        ({"providers": ["openai"]}, ServerInfo("shop", "2.1", "Be brief.")),
        ({"standalone": True}, ServerInfo("shop", instructions="")),
    ],
)
def test_early_answers_are_the_real_ones(freeze, tmp_path, settings, info):
    tools, module = freeze(TOOLS, discover="marked", **settings)
    folder = tmp_path / f"{module.__name__}_frozen"
    for version in (*early.HANDSHAKE_VERSIONS, *early.STATELESS_VERSIONS):
        real = list(real_answers(tools, info, session(version)))
        assert list(early_answers(folder, info, session(version))) == real
        assert [each["name"] for each in real[-4]["result"]["tools"]] == ["grow", "size"]


@pytest.mark.parametrize("fields", [{"unknown": 1}, {"annotations": {"a": 1}}, {"title": None}])
def test_a_definition_that_the_sdk_would_change_is_not_listed_early(freeze, tmp_path, fields):
    marker = f"@tool(provider_options={{'mcp': {fields}}})"
    source = f"from toolfreeze import tool\n{marker}\ndef ping() -> str: 'Ping.'"
    folder = tmp_path / f"{freeze(source)[1].__name__}_frozen"
    greeting, _, listing = early_answers(folder, ServerInfo("shop"), session("2025-11-25")[:3])
    assert (bool(greeting), listing) == (True, None)


def test_a_package_of_the_first_release_is_listed_early():
    folder = CHECKOUT / "tests/formats/1/providers/generated"
    assert early.frozen_definitions(folder) == json.loads(
        (folder / "schemas/mcp.json").read_bytes()
    )


def test_what_the_server_may_refuse_is_left_to_it():
    folder, listing = CHECKOUT / "generated", ("tools/list", {})
    for requests in [
        [listing],
        [("initialize", hello("2099-01-01")), listing],
        [("initialize", hello("2025-06-18", clientInfo=None)), listing],
        [("server/discover", envelope("2099-01-01")), ("initialize", hello("2025-06-18"))],
        [("server/discover", envelope([]))],
    ]:
        assert not any(early_answers(folder, ServerInfo("shop"), requests))
    for opening, other_era in [
        (("initialize", hello("2025-06-18")), ("tools/list", envelope("2026-07-28"))),
        (("server/discover", envelope("2026-07-28")), ("initialize", hello("2025-06-18"))),
    ]:
        greeting, refused = early_answers(folder, ServerInfo("shop"), [opening, other_era])
        assert (bool(greeting), refused) == (True, None)


@pytest.fixture(scope="module")
def app(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("early"))
    project.write({"shop/tools.py": TOOLS, "shop/__init__.py": "print('importing the package')"})
    project.configure(sources=["shop/tools.py"], discover="marked", output="shop/generated")
    project.generate()
    return project


@pytest.mark.parametrize("mode", ["auto", "legacy"])
def test_the_official_client_passes_through(app, mode):
    words = ["serve", "--name", "shop", "--server-version", "2.1", "--instructions=-- Be brief."]
    program = mcp.StdioServerParameters(command=str(COMMAND), args=words, cwd=app.folder)
    steps, notices = [], []

    async def on_progress(*step):
        steps.append(step)

    async def on_message(message):
        notices.append(message)

    async def main():
        async with mcp.Client(program, mode=mode, message_handler=on_message, cache=None) as client:
            assert (client.protocol_version >= "2026") == (mode == "auto")
            assert (client.server_info.name, client.server_info.version) == ("shop", "2.1")
            assert client.instructions == "-- Be brief."
            first = await client.list_tools()
            result = await client.call_tool("size", {}, progress_callback=on_progress)
            assert (result.structured_content, steps) == ({"result": 1}, [(1, 2, "counting")])
            assert "anyone" in (await client.call_tool("grow", {})).content[0].text
            with pytest.raises(mcp.MCPError, match="no tool named 'nested'"):
                await client.call_tool("nested", {})
            assert await client.list_tools() == first

    asyncio.run(main())
    assert "notifications/tools/list_changed" not in [each.method for each in notices]


def test_the_front_imports_nothing_slow_and_none_of_the_users_code(app):
    messages = [{"id": 1, "method": method, "params": p} for method, p in session("2025-11-25")]
    done = subprocess.run(
        [sys.executable, "-X", "importtime", COMMAND, "serve"],
        input="".join(json.dumps({"jsonrpc": "2.0", **each}) + "\n" for each in messages),
        cwd=app.folder,
        capture_output=True,
        text=True,
    )
    assert (done.returncode, len(done.stdout.splitlines())) == (0, len(messages))
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "toolfreeze.mcp.serve.early" in imported
    assert imported.isdisjoint({"mcp", "mcp_types", "pydantic", "asyncio", "logging", "shop"})
    assert "3 of 5 tools cannot be called" in done.stderr
    assert "has changed" not in done.stderr


def test_a_package_that_cannot_be_read_is_not_answered_for(app, tmp_path):
    assert early.frozen_definitions(tmp_path) is None
    shutil.copytree(app.folder / "shop/generated", tmp_path / "damaged")
    (tmp_path / "damaged/dispatch/__init__.json").write_text("<<<<<<< ours")
    assert early.frozen_definitions(tmp_path / "damaged") is None
    done = Project(tmp_path).configure(output="damaged").run(COMMAND, "serve", "--http", "--port=0")
    assert (done.returncode, "Traceback" in done.stderr) == (2, False)
    assert "run `toolfreeze generate`" in done.stderr
