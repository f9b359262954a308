"""The official client against `toolfreeze serve`, on both transports and in both eras."""

import asyncio
import base64
import contextlib
import functools
import json
import os
import re
import subprocess
import sys

import httpx2
import mcp
import pytest
from anyio.from_thread import start_blocking_portal
from mcp_types import INVALID_PARAMS, ElicitResult, InputRequiredResult

from mcp_tests import peers
from projects import COMMAND, Project
from toolfreeze import Image
from toolfreeze.mcp import Client, Server, ServerError, asgi_app

TOKEN = "TOOLFREEZE_MCP_TOKEN"
TOOLS = '''
    import atexit, datetime, os, subprocess, sys, time
    from pydantic import BaseModel
    from toolfreeze import Image, Injected, tool

    print("importing the tools")
    erased = []


    class Stamp(BaseModel):
        day: datetime.date
        note: str | None = None


    @tool(title="Add", read_only=True, open_world=False)
    def add(a: int, b: int | None = None) -> int:
        """Add."""
        return a + (b or 0)

    @tool
    async def stamps(days: list[datetime.date]) -> list[Stamp]:
        """Stamp several days."""
        return [Stamp(day=day) for day in days]

    @tool
    def stamp(day: datetime.date) -> Stamp:
        """Stamp a day."""
        return Stamp(day=day)

    @tool
    def find(key: str) -> str | None:
        """Find."""
        return {"odd": os.fsdecode(b"caf\\xe9"), "wrong": 7}.get(key)

    @tool
    def chart() -> list[str | Image]:
        """Draw."""
        return ["a chart", Image(b"png", "image/png")]

    @tool
    def fail(exit: bool = False) -> int:
        """Fail."""
        raise SystemExit(3) if exit else LookupError("no luck")

    @tool
    def noisy() -> str:
        """Print in every way, and read stdin."""
        atexit.register(print, "leaving")
        print("noise", end="")
        sys.__stdout__.write("noise")
        sys.__stdout__.flush()
        subprocess.run([sys.executable, "-S", "-c", "print('noise', end='')"])
        return sys.stdin.read()

    @tool(requires_confirmation=True, destructive=True)
    def erase(path: str) -> list[str]:
        """Erase."""
        erased.append(path)
        return erased

    @tool
    def spend(amount: int, account: Injected[dict]) -> int:
        """Spend, in a way that two threads would get wrong."""
        left = account["balance"] - amount
        time.sleep(0.02)
        account["balance"] = left
        return left
'''
BOUND = """
    from generated import tools

    print("importing the app")
    bound = tools.bind(account={"balance": 100})
"""


@pytest.fixture(scope="module")
def app(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("served"))
    project.write({"shop.py": TOOLS, "app.py": BOUND})
    project.configure(sources=["shop.py"], discover="marked").generate()
    return project


@contextlib.contextmanager
def serving_http(project, *words, **env):
    with subprocess.Popen(
        [COMMAND, "serve", "--http", "--port", "0", *words],
        cwd=project.folder,
        env={**os.environ, **env},
        stdin=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        text=True,
    ) as child:
        try:
            yield re.fullmatch(r"serving \d+ tools at (\S+)\n", child.stderr.readline())[1]
        finally:
            child.terminate()
            child.communicate()


class Official:
    """The SDK's client, made blocking so that one session can serve many tests."""

    def __init__(self, stack, target, mode):
        self.questions, self.action = [], "accept"
        self.portal = stack.enter_context(start_blocking_portal())
        client = mcp.Client(target, mode=mode, elicitation_callback=self._elicit)
        self.client = stack.enter_context(self.portal.wrap_async_context_manager(client))

    async def _elicit(self, context, params):
        self.questions.append(params.message)
        return ElicitResult(action=self.action)

    def call(self, name, **arguments):
        return self.portal.call(self.client.call_tool, name, arguments)


@pytest.fixture(scope="module", params=["stdio auto", "stdio legacy", "http auto", "http legacy"])
def official(request, app):
    transport, mode = request.param.split()
    words = ["--toolset", "app:bound"]
    with contextlib.ExitStack() as stack:
        if transport == "http":
            target = stack.enter_context(serving_http(app, *words))
        else:
            target = mcp.StdioServerParameters(
                command=str(COMMAND), args=["serve", *words], cwd=app.folder
            )
        made = Official(stack, target, mode)
        assert (made.client.protocol_version >= "2026") == (mode == "auto")
        yield made


def test_the_listing_is_the_frozen_one(official, app):
    tools = official.portal.call(official.client.list_tools).tools
    listed = [each.model_dump(by_alias=True, exclude_none=True) for each in tools]
    assert listed == json.loads(app.output()["schemas/mcp.json"])
    assert (tools[0].name, tools[0].title) == ("add", "Add")
    assert listed[0]["annotations"] == {"readOnlyHint": True, "openWorldHint": False}


def test_results_are_structured_as_their_schemas_say(official):
    # The client checks each against the listed output schema.
    result = official.call("add", a=1, b="2")
    assert (result.content[0].text, result.structured_content) == ("3", {"result": 3})
    stamp = {"day": "2030-01-02", "note": None}
    assert official.call("stamp", day="2030-01-02").structured_content == stamp
    assert official.call("stamps", days=["2030-01-02"]).structured_content == {"result": [stamp]}
    assert official.call("find", key="absent").structured_content == {"result": None}
    assert official.call("find", key="odd").structured_content == {"result": "caf\ufffd"}


def test_images(official):
    text, image = official.call("chart").content
    assert text.text == "a chart"
    assert (base64.b64decode(image.data), image.mime_type) == (b"png", "image/png")


def test_failures_are_error_results(official, request):
    # A client over HTTP reads no unexpected exception.
    is_remote = request.node.callspec.params["official"].startswith("http")
    for name, arguments, words in [
        ("add", {"a": "x", "c": 1}, "c: no such parameter"),
        ("spend", {"amount": 1, "account": {}}, "account: no such parameter"),
        ("fail", {}, "ERROR: fail failed" if is_remote else "LookupError: no luck"),
        ("fail", {"exit": True}, "ERROR: fail failed" if is_remote else "SystemExit"),
        ("find", {"key": "wrong"}, "find ran, but its result breaks its output schema"),
    ]:
        result = official.call(name, **arguments)
        assert (result.is_error, result.structured_content) == (True, None)
        assert words in result.content[0].text
    with pytest.raises(mcp.MCPError, match="no tool named 'subtract'") as caught:
        official.call("subtract")
    assert caught.value.code == INVALID_PARAMS


def test_calls_that_share_a_bound_object_take_turns(official):
    spend = functools.partial(official.client.call_tool, "spend", {"amount": 10})
    pending = [official.portal.start_task_soon(spend) for _ in range(4)]
    left = sorted(each.result().structured_content["result"] for each in pending)
    assert left == [60, 70, 80, 90]


def test_the_user_is_asked_to_confirm(official):
    assert official.call("erase", path=1).is_error
    assert official.questions == []
    for official.action in ("decline", "cancel"):
        assert "did not confirm" in official.call("erase", path="kept").content[0].text
    official.action = "accept"
    assert official.call("erase", path="gone").structured_content == {"result": ["gone"]}
    assert len(official.questions) == 3
    assert re.search('erase.*"path": "gone"', official.questions[-1], re.DOTALL)


def test_stdout_holds_only_the_protocol_and_listing_imports_no_tool(app, tmp_path):
    meta = {
        "io.modelcontextprotocol/protocolVersion": "2026-07-28",
        "io.modelcontextprotocol/clientCapabilities": {},
    }
    log = tmp_path / "stderr"
    with (
        log.open("w") as stderr,
        subprocess.Popen(
            [COMMAND, "serve", "--config", app.folder / "pyproject.toml"],
            cwd=tmp_path,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=stderr,
            text=True,
        ) as child,
    ):

        def ask(method, **params):
            request = {"jsonrpc": "2.0", "id": 1, "method": method}
            print(json.dumps({**request, "params": {**params, "_meta": meta}}), file=child.stdin)
            child.stdin.flush()
            return json.loads(child.stdout.readline())["result"]

        assert {each["name"] for each in ask("tools/list")["tools"]} == {*app.records()} - {"spend"}
        peers.until(lambda: "spend needs account from the app" in log.read_text())
        assert "importing" not in log.read_text()
        assert ask("tools/call", name="noisy")["structuredContent"] == {"result": ""}
        assert ask("tools/call", name="fail")["isError"]
        assert child.communicate() == ("", None)
    assert child.returncode == 0
    assert re.search("importing the tools\n(noise){3}.*Traceback.*leaving", log.read_text(), re.S)


def test_the_token_comes_from_the_environment(app):
    with serving_http(app, **{TOKEN: "open-sesame"}) as url:
        assert url.startswith("http://127.0.0.1:")
        for wrong in (None, "open-sesamE"):
            with pytest.raises(ServerError, match="HTTP 401"):
                Client(Server(url, bearer_token=wrong)).refresh()
        with Client(Server(url, bearer_token="open-sesame")) as client:
            assert client.tools.call("add", {"a": 1}) == 1
            assert client.tools.call("find", {"key": "absent"}) is None
            assert client.tools.call("chart", {}) == ["a chart", Image(b"png", "image/png")]


def test_bad_usage(app, monkeypatch):
    monkeypatch.delenv(TOKEN, raising=False)
    # The port is one that cannot be bound, so a guard that failed would still open nothing.
    for host in ("0.0.0.0", "::", ""):
        done = app.cli("serve", "--http", "--host", host, "--port", "-1")
        assert (done.returncode, f"set {TOKEN}" in done.stderr) == (2, True)
    assert "need --http" in app.cli("serve", "--port", "1").stderr
    with peers.listener() as taken:
        done = app.run(COMMAND, "serve", "--http", "--port", taken.getsockname()[1])
    assert (done.returncode, "cannot serve on 127.0.0.1" in done.stderr) == (2, True)
    monkeypatch.setitem(sys.modules, "mcp", None)
    done = app.cli("serve")
    assert (done.returncode, "`mcp` extra" in done.stderr) == (2, True)


@pytest.fixture
def tools(freeze, monkeypatch):
    monkeypatch.delenv(TOKEN, raising=False)
    return freeze(TOOLS, discover="marked", providers=["openai"])[0]


@pytest.mark.parametrize("mode", ["auto", "legacy"])
def test_a_client_that_cannot_be_asked_is_refused(tools, mode):
    async def main(url):
        async with mcp.Client(url, mode=mode) as client:
            return await client.call_tool("erase", {"path": "kept"})

    with peers.serving(asgi_app(tools)) as origin:
        result = asyncio.run(main(f"{origin}/mcp"))
    assert result.is_error
    assert "this client cannot be asked" in result.content[0].text
    assert tools.call("erase", {"path": "gone"}, confirm=lambda call: True) == ["gone"]


def test_a_confirmation_is_for_its_own_call_and_any_worker_takes_it(tools):
    async def erase(url, path, answers=None):
        async with mcp.Client(f"{url}/mcp", elicitation_callback=pytest.fail) as client:
            return await client.session.call_tool(
                "erase", {"path": path}, input_responses=answers, allow_input_required=True
            )

    with peers.serving(asgi_app(tools)) as one, peers.serving(asgi_app(tools)) as two:
        [key] = asyncio.run(erase(one, "asked")).input_requests
        answers = {key: ElicitResult(action="accept")}
        assert isinstance(asyncio.run(erase(two, "other", answers)), InputRequiredResult)
        assert asyncio.run(erase(two, "asked", answers)).structured_content == {"result": ["asked"]}


def test_a_handshake_client_needs_no_one_worker(tools):
    with peers.serving(asgi_app(tools.select("add"))) as origin:
        assert post(origin).json()["result"]["structuredContent"] == {"result": 1}


def post(origin, **headers):
    call = {"name": "add", "arguments": {"a": 1}}
    return httpx2.post(
        f"{origin}/mcp",
        json={"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": call},
        headers={"Accept": "application/json, text/event-stream", **headers},
        trust_env=False,
    )


def test_origin_and_host_are_checked(tools):
    add, bearer = tools.select("add"), {"Authorization": "Bearer open-sesame"}
    with (
        peers.serving(asgi_app(add)) as local,
        peers.serving(asgi_app(add, token="open-sesame", origins=["https://ours.test"])) as public,
    ):
        assert post(local, Origin="http://localhost:5173").status_code == 200
        for origin in ("https://theirs.test", "http://localhost.theirs.test", "null"):
            assert post(local, Origin=origin).status_code == 403
            assert post(public, Origin=origin, **bearer).status_code == 403
        modern = {"MCP-Protocol-Version": "2026-07-28"}
        assert post(local, Origin="https://theirs.test", **modern).status_code == 403
        assert post(local, Host="theirs.test").status_code == 403
        for header in ("X-Forwarded-For", "X-Forwarded-Host", "Forwarded", "Via", "X-Real-IP"):
            assert post(local, **{header: "127.0.0.1"}).status_code == 403
            assert post(public, **{header: "127.0.0.1"}, **bearer).is_success
        assert post(public, Host="ours.test", Origin="https://ours.test", **bearer).is_success


def test_a_page_on_a_listed_origin_can_call(tools):
    origins = iter(["https://Ours.test", "http://dev.test:*", "moz-extension://*", "https://*"])
    asking = {
        "Access-Control-Request-Method": "POST",
        "Access-Control-Request-Headers": "authorization,mcp-protocol-version",
    }
    with peers.serving(asgi_app(tools.select("add"), token="open-sesame", origins=origins)) as url:

        def answers(page):
            replies = [
                httpx2.options(f"{url}/mcp", headers={"Origin": page, **asking}, trust_env=False),
                post(url, Origin=page, Authorization="Bearer open-sesame"),
                post(url, Origin=page),
            ]
            return [(r.status_code, r.headers.get("access-control-allow-origin")) for r in replies]

        for page in ("https://ours.test", "http://dev.test:5173", "moz-extension://abc"):
            assert answers(page) == [(200, page), (200, page), (401, page)]
        for page in ("https://theirs.test", "https://ours.test.theirs.test", "null"):
            assert answers(page) == [(400, None), (403, None), (401, None)]


@pytest.mark.parametrize("words", [[], ["--no-front"]])
def test_a_line_that_is_too_long_is_refused_and_the_session_goes_on(app, words):
    long = {"method": "tools/call", "params": {"name": "add", "arguments": {"id": "x" * 2**26}}}
    client = {"name": "test", "version": "1"}
    hello = {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": client}
    messages = [{"id": 1, **long}, {**long, "id": "2"}]
    messages.append({"id": 3, "method": "initialize", "params": hello})
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([COMMAND, "serve", *words], cwd=app.folder, **pipes) as server:
        answers = []
        for message in messages:
            print(json.dumps({"jsonrpc": "2.0", **message}), file=server.stdin, flush=True)
            answers.append(json.loads(server.stdout.readline()))
    codes = [(each["id"], each.get("error", {}).get("code")) for each in answers]
    assert codes == [(1, -32600), ("2", -32600), (3, None)]


def test_a_remote_tool_for_the_app_is_not_the_models(freeze):
    tools, _ = freeze("""
        from toolfreeze import tool

        @tool(app_only=True)
        def pay() -> str:
            "Pay."
            return "paid"
    """)
    with peers.serving(asgi_app(tools)) as origin, Client(f"{origin}/mcp") as client:
        assert client.tools.schemas("anthropic") == []
        assert "no tool named" in client.tools.answer("pay").text
        assert client.tools.call("pay") == "paid"


def test_remote_tools_can_be_served_again(tools):
    async def main(url):
        async with mcp.Client(url) as client:
            names = [each.name for each in (await client.list_tools()).tools]
            return names, await client.call_tool("far_add", {"a": 1})

    with peers.serving(peers.app("sdk")) as far, Client(f"{far}/mcp") as client:
        joined = tools.select("add") + client.tools.select("add").prefixed("far_")
        with peers.serving(asgi_app(joined)) as origin:
            names, result = asyncio.run(main(f"{origin}/mcp"))
    assert (names, result.structured_content) == (["add", "far_add"], {"result": 11})
