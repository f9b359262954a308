"""swarms' MCPManager and the book's `load_mcp_tools`, against real servers."""

import asyncio
import gc
import itertools
import json
import stat
import sys
import threading
import webbrowser
from pathlib import Path

import httpx2
import pytest
from mcp.shared.auth import OAuthClientInformationFull, OAuthToken

from mcp_tests import peers
from mcp_tests.authority import SECRET, Authority
from toolfreeze import ToolExecutionError
from toolfreeze.compat import from_scratch
from toolfreeze.compat.swarms import (
    AgentMCPConnectionError,
    AgentMCPToolError,
    MCPConnection,
    MCPFileTokenStorage,
    MCPManager,
)

SCHEMA = {"type": "object", "properties": {"do": {"type": "string", "title": "Do"}}}


@pytest.fixture
def program(tmp_path):
    """`program(*names)` describes a stdio server whose tools echo their calls."""
    numbers = itertools.count()

    def program(*names, **fields):
        listing = tmp_path / f"listing{next(numbers)}.json"
        tools = [{"name": name, "inputSchema": SCHEMA} for name in names]
        listing.write_text(json.dumps({"first": {"tools": tools}}))
        script = Path(peers.__file__).with_name("scripted.py")
        return {"command": sys.executable, "args": ["-S", str(script), str(listing)], **fields}

    return program


@pytest.fixture(scope="module")
def web():
    """A server's URL, and the headers of each request to it."""
    seen = []
    app = peers.guarded(peers.app("sdk"), lambda scope, headers: seen.append(dict(headers)))
    with peers.serving(app) as origin:
        yield f"{origin}/mcp", seen


def is_collected(pid):
    gc.collect()
    return not peers.running(pid)


def returning(*content, **fields):
    blocks = [{"type": "text", "text": c} if isinstance(c, str) else c for c in content]
    return {"do": "return", "result": {"content": blocks, **fields}}


def block(name, arguments):
    return {"type": "tool_use", "id": "b", "name": name, "input": arguments}


def test_listing_and_routing(program, web):
    url, _ = web
    manager = MCPManager(url, [url, program("add", "files.read", name="local")])
    assert (len(manager), manager.enabled, bool(MCPManager())) == (2, True, False)
    assert manager.list_tool_names()[0::7] == ["add", "files.read"]
    function = {"name": "files.read", "description": "", "parameters": SCHEMA, "strict": False}
    assert manager.get_tools()[-1] == {"type": "function", "function": function}
    assert asyncio.run(manager.aget_tools("mcp"))[-1].name == "files.read"
    envelope = {"tool": "add", "server": url, "arguments": {"a": 1}, "is_error": False}
    assert manager.call_tool("add", {"a": 1}) == {**envelope, "result": "11"}
    assert asyncio.run(manager.acall_tool("files.read"))["server"] == "local"
    assert manager.call_tool("picture")["result"]["content"][0]["type"] == "image"
    with pytest.raises(AgentMCPToolError, match="exposes a tool named 'absent'"):
        manager.call_tool("absent")
    manager.add_server(program("later"))
    assert manager.list_tool_names()[-1] == "later"
    manager.close()


def test_a_response_gets_an_envelope_for_each_call(program):
    manager = MCPManager(mcp_config=program("echo", name="s"))
    calls = [
        {"function": {"name": "echo", "arguments": "{"}},
        {"name": "absent", "arguments": '{"a": 1}'},
        {"name": "echo", "parameters": returning("it", "broke", isError=True)},
        {"name": "echo", "arguments": {"do": "exit"}},
        {"name": "echo", "arguments": returning("fine")},
    ]
    malformed, absent, broke, dropped, fine = envelopes = manager.execute_tool_calls(
        {"toolCalls": calls}
    )
    assert [each["is_error"] for each in envelopes] == [True, True, True, True, False]
    assert "not valid JSON" in malformed["error"] and "may have run" in dropped["error"]
    assert (absent["server"], absent["arguments"], "echo" in absent["error"]) == (
        None,
        {"a": 1},
        True,
    )
    text = manager.format_results([broke, fine], "str")
    assert text == "echo @ s -> ERROR: it\nbroke\n\necho @ s -> fine"
    answer = asyncio.run(
        manager.aexecute_tool_calls({"content": [block("echo", {"n": 1})]}, "json")
    )
    assert json.loads(answer)[0]["result"]["arguments"] == {"n": 1}
    for bare in ('{"name": "echo"}', [{"name": "echo"}], {"tool_calls": [{"name": "echo"}]}):
        [envelope] = manager.execute_tool_calls(bare)
        assert (envelope["arguments"], envelope["is_error"]) == ({}, False)
    assert manager.execute_tool_calls("Hello", "json") == "[]"
    manager.close()


def test_one_process_serves_until_the_manager_is_gone(program, monkeypatch, caplog):
    monkeypatch.setenv("HERE", "found")
    monkeypatch.delenv("ABSENT", raising=False)
    manager = MCPManager(mcp_config=program("echo", env={"A": "${HERE}", "B": "env:ABSENT"}))
    first, second = (manager.call_tool("echo")["result"] for _ in range(2))
    assert first["pid"] == second["pid"]
    assert (first["env"]["A"], "B" in first["env"], "ABSENT" in caplog.text) == (
        "found",
        False,
        True,
    )
    del manager
    peers.until(lambda: is_collected(first["pid"]))


def test_servers_that_cannot_be_reached(program, tmp_path):
    missing = {"command": str(tmp_path / "no-such-program")}
    manager = MCPManager(mcp_configs=[missing, "python server.py"], retry_attempts=2)
    with pytest.raises(AgentMCPConnectionError, match="no-such-program") as caught:
        manager.get_tools()
    assert "localhost" not in f"{caught.value}{manager.to_dict()}"
    assert "http://" in str(caught.value)
    manager.add_server(program("echo"))
    assert manager.list_tool_names() == ["echo"]
    manager.close()
    assert MCPManager().get_tools() == []
    with pytest.raises(AgentMCPConnectionError):
        MCPManager().execute_tool_calls(block("echo", {}))


@pytest.mark.parametrize(
    ("own", "shared", "kind", "sent"),
    [
        ({}, {"api_key": "env:THE_KEY"}, "api_key", {"authorization": "Bearer hush"}),
        (
            {"api_key": "hush", "api_key_header": "X-Key", "api_key_prefix": ""},
            {"api_key": "other", "authorization_token": "${THE_KEY}"},
            "api_key",
            {"x-key": "hush", "authorization": "Bearer hush"},
        ),
        ({"headers": {"X-Key": "hush"}}, {"headers": {"X-Key": "b"}}, "custom", {"x-key": "hush"}),
        ({}, {"oauth": {"access_token": "hush"}}, "oauth", {"authorization": "Bearer hush"}),
        ({"auth_type": "none"}, {"api_key": "hush"}, "none", {}),
        ({}, {"api_key": "env:"}, "api_key", {}),
    ],
)
def test_credentials(web, monkeypatch, own, shared, kind, sent):
    monkeypatch.setenv("THE_KEY", "hush")
    url, seen = web
    manager = MCPManager(mcp_config=MCPConnection(url=url, **own), timeout=20, **shared)
    server = {"name": url, "url": url, "transport": "streamable_http", "auth_type": kind}
    assert manager.to_dict() == {"enabled": True, "servers": [{**server, "timeout": 20}]}
    assert "hush" not in repr(manager.connections)
    manager.call_tool("count")
    assert {k: v for k, v in seen[-1].items() if k in ("authorization", "x-key")} == sent
    manager.close()


def test_oauth(tmp_path, monkeypatch):
    def browser(url):
        options = {"follow_redirects": True, "trust_env": False}
        threading.Thread(target=httpx2.get, args=[url], kwargs=options).start()
        return True

    monkeypatch.setattr(webbrowser, "open", browser)
    sock, path = peers.listener(), tmp_path / "tokens.json"
    authority = Authority(peers.origin(sock))
    service = {"grant_type": "client_credentials", "client_id": "a", "client_secret": SECRET}
    service["issuer"] = authority.origin
    person = {"token_storage_path": str(path), "redirect_uri": "http://127.0.0.1:0/callback"}
    person["client_uri"] = "env:APP_URL"
    monkeypatch.setenv("APP_URL", "https://app.example/")
    guarded = peers.guarded(peers.app("sdk"), authority.check)
    with peers.serving(authority.app, sock), peers.serving(guarded) as origin:
        for oauth in (service, person):
            manager = MCPManager(f"{origin}/mcp", oauth=oauth)
            for _ in range(2):
                assert manager.call_tool("add", {"a": 1})["result"] == "11"
                manager.clear_auth_cache()
        assert authority.grants == [*["client_credentials"] * 2, "authorization_code"]
        assert authority.registered["client_uri"] == "https://app.example/"
        assert stat.S_IMODE(path.stat().st_mode) == 0o600
        assert asyncio.run(MCPFileTokenStorage("", path).get_client_info()).client_id == "new"

        # Tokens that are set are used, and renewed with no sign-in once they are refused.
        storage = MCPFileTokenStorage(f"{origin}/mcp", path)
        refresh_token = asyncio.run(storage.get_tokens()).refresh_token
        authority.valid = {"given": f"{origin}/mcp"}
        info = OAuthClientInformationFull(client_id="me", redirect_uris=["http://127.0.0.1/back"])
        asyncio.run(storage.set_client_info(info))
        for token, grants in (("given", []), ("expired", ["refresh_token"])):
            tokens = OAuthToken(access_token=token, refresh_token=refresh_token, scope="read")
            asyncio.run(storage.set_tokens(tokens))
            assert manager.call_tool("add", {"a": 1})["result"] == "11"
            assert authority.grants[3:] == grants
            manager.close()
        renewed = asyncio.run(storage.get_tokens())
        assert (renewed.access_token in authority.valid, renewed.scope) == (True, "read")

        # Another authorization server's refresh token is not sent to this one.
        asyncio.run(storage.set_tokens(tokens.model_copy(update={"bound_issuer": origin})))
        assert manager.call_tool("add", {"a": 1})["result"] == "11"
        assert authority.grants[4:] == ["authorization_code"]
        manager.close()

        storage.clear()
        monkeypatch.setattr(webbrowser, "open", lambda url: True)
        unattended = {**person, "callback_timeout": 0.1}
        with pytest.raises(AgentMCPConnectionError, match="OAuth"):
            MCPManager(f"{origin}/mcp", oauth=unattended, retry_attempts=1).get_tools()


def test_a_silent_stream_is_given_up_after_sse_read_timeout(web, tmp_path):
    manager = MCPManager({"url": web[0], "sse_read_timeout": 1})
    with pytest.raises(AgentMCPConnectionError):
        manager.call_tool("wait", {"log": str(tmp_path / "log"), "seconds": 10})
    manager.close()


def test_fields_that_have_no_effect_are_warned_of():
    oauth = {"refresh_token": "hush", "token_url": "https://login.example/token"}
    server = {"url": "https://tools.example", "tool_configurations": {"a": 1}, "retries": 2}
    expected = "does not use retries, tool_configurations, refresh_token, token_url$"
    with pytest.warns(UserWarning, match=expected):
        MCPManager(server, oauth=oauth)


@pytest.mark.parametrize(
    ("server", "unused"),
    [
        ({"command": "x", "sse_read_timeout": 5}, "sse_read_timeout"),
        ({"oauth": {"grant_type": "client_credentials", "client_uri": "x"}}, "client_uri"),
        (
            {"oauth": {"client_secret": "x", "authorization_url": "x", "token_url": "x"}},
            "authorization_url, the path of token_url",
        ),
    ],
)
def test_a_field_of_another_transport_or_grant_is_warned_of(server, unused):
    with pytest.warns(UserWarning, match=f"does not use {unused}$"):
        MCPManager(server)


def test_the_default_sse_read_timeout_does_not_shorten_a_call(web, monkeypatch):
    made, timeout = [], httpx2.Timeout
    monkeypatch.setattr(httpx2, "Timeout", lambda *a, **k: made.append(k) or timeout(*a, **k))
    manager = MCPManager({"url": web[0], "tool_timeout": 900})
    manager.call_tool("count")
    assert made[0]["read"] > 900
    manager.close()


def test_token_files(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    storage = MCPFileTokenStorage("https://tools.example/a b/")
    path = tmp_path / ".swarms" / "mcp_auth" / "https_tools.example_a_b.json"
    tokens = OAuthToken(access_token="abc")
    info = OAuthClientInformationFull(client_id="me", redirect_uris=["http://127.0.0.1/back"])
    asyncio.run(storage.set_tokens(tokens))
    asyncio.run(storage.set_client_info(info))
    again = MCPFileTokenStorage("https://tools.example/a b/", path)
    assert (asyncio.run(again.get_tokens()), asyncio.run(again.get_client_info())) == (tokens, info)
    assert json.loads(path.read_text()).keys() == {"tokens", "client_info", "server_url"}
    assert [stat.S_IMODE(each.stat().st_mode) for each in (path, path.parent)] == [0o600, 0o700]
    path.write_text("[")
    assert asyncio.run(storage.get_tokens()) is None
    storage.clear()
    assert list(path.parent.iterdir()) == []


def test_the_books_adapter(program):
    async def main():
        [tool] = await from_scratch.load_mcp_tools(program("files.read", env=None))
        assert isinstance(tool, from_scratch.FunctionTool)
        function = {"name": "files.read", "description": "", "parameters": SCHEMA}
        assert tool.tool_definition == {"type": "function", "function": function}
        gc.collect()
        assert await tool(None, **returning("one", "two")) == "one\ntwo"
        with pytest.raises(ToolExecutionError, match="it broke"):
            await tool(None, **returning("it broke", isError=True))
        async with from_scratch.mcp_connection(program("files.read")) as session:
            listing = await session.list_tools()
        assert from_scratch.mcp_tools_to_openai_format(listing) == [tool.tool_definition]

    asyncio.run(main())


def test_the_books_tools_share_one_process():
    async def main():
        connection = {"command": sys.executable, "args": [peers.__file__, "sdk", "stdio"]}
        tools = {each.name: each for each in await from_scratch.load_mcp_tools(connection)}
        assert [await tools["count"](None) for _ in range(2)] == ["1", "2"]
        return int(await tools["pid"](None))

    pid = asyncio.run(main())
    peers.until(lambda: is_collected(pid))
