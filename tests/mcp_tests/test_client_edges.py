"""Our client against a server that misbehaves to order."""

import asyncio
import base64
import contextlib
import gzip
import json
import os
import re
import signal
import sys
import time

import jsonschema
import pytest
from starlette.responses import Response

from mcp_tests import peers
from toolfreeze import File, Image, ToolExecutionError, ToolValidationError
from toolfreeze.mcp import Client, OAuth, Server, ServerError
from toolfreeze.runtime.providers import NAMES as PROVIDERS

OBJECT = {"type": "object"}


def page(name, **more):
    return {"tools": [{"name": name, "inputSchema": OBJECT}], **more}


@pytest.mark.parametrize("env", [{}, {"MODERN": "1"}])
def test_a_program_that_speaks_only_one_era(scripted, env):
    with Client(scripted("echo", env=env)) as client:
        assert len({client.tools.call("echo", {})["pid"] for _ in range(2)}) == 1


@pytest.mark.parametrize("last", ["", "2", "first"])
def test_an_empty_or_repeated_cursor_ends_the_listing(scripted, last):
    pages = {"first": page("a", nextCursor="2"), "2": page("b", nextCursor=last)}
    with Client(scripted(pages=pages)) as client:
        assert list(client.tools) == ["a", "b"]


def test_the_listing_is_kept_until_refreshed(scripted):
    changing, failing = scripted("old"), scripted("kept", name="failing")
    with Client(changing, failing) as client:
        tools = client.tools
        changing.args[-1].write_text(json.dumps({"first": page("new")}))
        failing.args[-1].write_text(json.dumps({"first": {"tools": 1}}))
        assert set(tools.names()) == {"old", "kept"}
        client.refresh()
        assert [each["name"] for each in tools.schemas("anthropic")] == ["new", "kept"]
        assert list(client.failures) == ["failing"]
        assert [tools.call(name, {})["name"] for name in ("new", "kept")] == ["new", "kept"]
        failing.args[-1].write_text(json.dumps({"first": page("back")}))
        asyncio.run(client.arefresh())
        assert (set(tools.names()), client.failures) == ({"new", "back"}, {})


def test_a_name_offered_twice_needs_a_prefix(scripted):
    with (
        pytest.raises(ValueError, match=r"one and two both have a tool named 'same'"),
        Client(scripted("same", name="one"), scripted("same", name="two")),
    ):
        pass
    one, two = scripted("same", env={"WHO": "1"}), scripted("same", env={"WHO": "2"}, prefix="two_")
    with Client(one, two) as client:
        assert client.tools.call("same", {})["env"]["WHO"] == "1"
        assert client.tools.call("two_same", {})["env"]["WHO"] == "2"


def test_names_are_made_portable_and_still_reach_their_tool(scripted):
    names = ["a.b", "a/b", "a_b", "files.read", "3d", "-", "", "天気", "時間", "x" * 99, "x" * 100]
    with Client(scripted(*names)) as client, Client(scripted(*names[::-1])) as backwards:
        offered = {client.tools.call(name, {})["name"]: name for name in client.tools.names()}
        assert set(backwards.tools.names()) == set(offered.values())
    assert set(offered) == set(names)
    assert all(re.fullmatch(r"[A-Za-z_][A-Za-z0-9_-]{0,63}", name) for name in offered.values())
    assert (offered["a_b"], offered["files.read"], offered["3d"]) == ("a_b", "files_read", "_3d")


def test_odd_schemas_are_made_usable(scripted):
    text, number = {"type": "string"}, {"type": "number"}
    schemas = {
        "empty": {},
        "null": None,
        "nulls": {"type": "object", "properties": None, "required": None},
        "draft3": {**OBJECT, "properties": {"a": {**text, "required": True}, "b": "string"}},
        "elsewhere": {**OBJECT, "properties": {"a": {"$ref": "other.json"}, "b": {"$ref": "#/x"}}},
        "arrays": {
            **OBJECT,
            "$schema": "http://json-schema.org/draft-07/schema#",
            "properties": {"a": {"type": "array"}, "b": {"type": "array", "items": [text]}},
        },
        "referred": {
            "$ref": "#/$defs/In",
            "$defs": {"In": {"properties": {"a": {"$ref": "#/$defs/In"}}, "required": ["a"]}},
        },
        "union": {
            **OBJECT,
            "oneOf": [
                {"properties": {"a": text}, "required": ["a"]},
                {"properties": {"a": number, "b": text, "c": False}},
            ],
        },
        "keywords": {**OBJECT, "properties": {"required": text, "type": text, "items": number}},
        "malformed": {
            **OBJECT,
            "properties": {
                "a": {"type": "any", "description": 3, "examples": "x", "minLength": -1},
                "b": {"minimum": 0, "exclusiveMinimum": True, "required": ["x", "x"]},
                "c": {"default": float("inf")},
            },
        },
    }
    listed = [{"name": name, "inputSchema": schema} for name, schema in schemas.items()]
    listed += [{"name": "bare", "annotations": 3}, {"description": "no name"}, 7]
    with Client(scripted(*listed)) as client:
        tools = client.tools
        assert set(tools.names()) == {*schemas, "bare"}
        for provider in PROVIDERS:
            assert json.dumps(tools.schemas(provider)).count('"keywords"') == 1
        found = {name: tools.record(name)["input_schema"] for name in tools}
        for name, schema in found.items():
            jsonschema.Draft202012Validator.check_schema(schema)
            arguments = {"a": {"z": [1]}, "b": ["x"], "c": 1}
            assert tools.call(name, arguments)["arguments"] == arguments
    assert found["empty"] == found["null"] == found["nulls"] == {**OBJECT, "properties": {}}
    assert found["elsewhere"]["properties"] == {"a": {}, "b": {}}
    assert found["arrays"]["properties"] == {
        "a": {"type": "array", "items": {}},
        "b": {"type": "array", "prefixItems": [text], "items": {}},
    }
    assert (found["referred"]["required"], "$ref" in found["referred"]) == (["a"], False)
    assert found["union"] == {**OBJECT, "properties": {"a": {"anyOf": [text, number]}, "b": text}}
    assert found["keywords"] == schemas["keywords"]
    assert found["malformed"]["properties"] == {"a": {}, "b": {"minimum": 0}, "c": {}}


def test_parameters_are_renamed_and_reach_the_server_under_their_own_names(scripted):
    own = ["$filter", "_filter", "page[size]", "a.b", "x" * 65]
    schema = {**OBJECT, "properties": {name: {"type": "string"} for name in own}, "required": own}
    with Client(scripted({"name": "find", "inputSchema": schema})) as client:
        offered = client.tools.schemas("anthropic")[0]["input_schema"]
        assert offered["required"] == list(offered["properties"])
        assert all(re.fullmatch(r"[\w.-]{1,64}", name) for name in offered["required"])
        arguments = dict(zip(offered["required"], own, strict=True))
        assert client.tools.call("find", arguments)["arguments"] == {name: name for name in own}


ROWS = {"names": ["heron", "1"]}
WRAPPED = {**OBJECT, "properties": {"result": {}}, "required": ["result"]}


@pytest.mark.parametrize(
    ("schema", "texts", "data", "value", "told"),
    [
        (OBJECT, ["Found 2."], ROWS, ROWS, 'Found 2.\n{"names":["heron","1"]}'),
        (OBJECT, [json.dumps(ROWS, indent=2)], ROWS, ROWS, '{"names":["heron","1"]}'),
        (OBJECT, ["a file"], {"content": "a file"}, {"content": "a file"}, '{"content":"a file"}'),
        (WRAPPED, ["heron", "1"], {"result": ["heron", "1"]}, ["heron", "1"], '["heron","1"]'),
        (WRAPPED, ["Deleted."], {"result": 5}, [5, "Deleted."], '[5,"Deleted."]'),
        (None, ['{"n": 1}'], {"n": 1}, '{"n": 1}', '{"n": 1}'),
        (None, ["Found."], {"n": 1}, 'Found.\n{"n":1}', 'Found.\n{"n":1}'),
    ],
)
def test_text_and_structured_content_both_arrive_once(scripted, schema, texts, data, value, told):
    content = [{"type": "text", "text": each} for each in texts]
    arguments = {"do": "return", "result": {"content": content, "structuredContent": data}}
    listed = {"name": "tool", "inputSchema": OBJECT} | ({"outputSchema": schema} if schema else {})
    with Client(scripted(listed)) as client:
        result = client.tools.answer("tool", arguments)
    assert (result.value, result.text) == (value, told)


def test_every_kind_of_content_comes_through(scripted):
    def text(words):
        return {"type": "text", "text": words}

    data = base64.b64encode(b"png").decode()
    image = {"type": "image", "data": data, "mimeType": "image/png"}
    audio = {"type": "audio", "data": data, "mimeType": "audio/wav"}
    note = {"type": "resource", "resource": {"uri": "note:1", "text": "a note"}}
    scan = {
        "type": "resource",
        "resource": {"uri": "scan:1", "blob": data, "mimeType": "image/png"},
    }
    with Client(scripted("tool")) as client:

        def value(*content, **more):
            result = {"content": content, **more}
            return client.tools.call("tool", {"do": "return", "result": result})

        assert value() is None
        assert value(text("one"), text("two"), note) == "one\ntwo\na note"
        assert value(text("seen"), image, scan) == ["seen", *[Image(b"png", "image/png")] * 2]
        assert value(audio) == File(b"png", "audio/wav")
        with pytest.raises(ToolExecutionError, match=r"^it broke$"):
            value(text("it broke"), isError=True)
        with pytest.raises(ToolExecutionError, match='"code":7'):
            value(structuredContent={"code": 7}, isError=True)
        with pytest.raises(ServerError, match="content"):
            value({"type": "hologram"})


@pytest.mark.parametrize("arguments", [{"a": object()}, {"a": "\ud800"}, '{"a": NaN}', "[1]"])
def test_what_cannot_be_sent_is_refused_and_costs_no_connection(scripted, arguments):
    with Client(scripted("echo")) as client:
        pid = client.tools.call("echo", {})["pid"]
        with pytest.raises(ToolValidationError):
            client.tools.call("echo", arguments)
        assert client.tools.call("echo", {})["pid"] == pid


def test_a_line_past_the_limit_fails_its_call_and_the_next_connects_again(scripted):
    with Client(scripted("echo")) as client:
        for _ in range(2):
            assert client.tools.call("echo", {"do": "write", "bytes": 6 * 2**23}) == "é" * 2**23
        with pytest.raises(ServerError, match=r"is over 64 MiB\. The call may have run"):
            client.tools.call("echo", {"do": "flood"})
        assert client.tools.call("echo", {})["name"] == "echo"


@pytest.mark.parametrize("status", [200, 500])
def test_a_body_past_the_limit_fails_its_call_and_no_other(status):
    body = gzip.compress(b" " * 2**26, 1)

    def check(scope, headers):
        if headers.get("mcp-name") == "count":
            return Response(body, status, {"content-encoding": "gzip"}, "application/json")

    app = peers.guarded(peers.app("official"), check)
    with peers.serving(app) as origin, Client(f"{origin}/mcp") as client:
        with pytest.raises(ServerError, match=r"is over 64 MiB.*\. The call may have run"):
            client.tools.call("count", {})
        assert client.tools.call("add", {"a": 1}) == 11


def test_a_server_that_died_while_idle_is_started_again(scripted):
    with Client(scripted("echo")) as client:
        pid = client.tools.call("echo", {})["pid"]
        os.kill(pid, signal.SIGKILL)
        peers.until(lambda: not peers.running(pid))
        time.sleep(0.3)  # The end of its output has yet to cross the client's event loop.
        assert client.tools.call("echo", {})["pid"] != pid


def test_closing_ends_a_child_that_has_hung_and_fails_its_calls(scripted):
    async def main():
        async with Client(scripted("echo")) as client:
            pid = (await client.tools.acall("echo", {}))["pid"]
            pending = asyncio.ensure_future(client.tools.acall("echo", {"do": "hang"}))
            with pytest.raises(TimeoutError):
                await asyncio.wait_for(client.tools.acall("echo", {"do": "hang"}), 0.2)
        assert not peers.running(pid)
        with pytest.raises(ServerError, match="may have run"):
            await pending
        with pytest.raises(ServerError, match="has been closed"):
            await client.tools.acall("echo", {})

    asyncio.run(main())


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux lets a daemon be adopted")
@pytest.mark.parametrize("last_call", ["echo", "exit", "hang"])
def test_no_descendant_outlives_the_connection(scripted, last_call):
    with Client(scripted("echo", timeout=1)) as client:
        echo = client.tools.call("echo", {"do": "daemonize"})
        with contextlib.suppress(ServerError):
            client.tools.call("echo", {"do": last_call})
    assert not peers.running(echo["pid"])
    assert not peers.running(echo["arguments"]["daemon"])


def test_a_fork_has_its_own_child_and_exit_ends_one_left_open(project, scripted):
    server = scripted("echo")
    printed = project.python(f"""
        import os, sys
        from toolfreeze.mcp import Client, Server

        args = {[str(word) for word in server.args]}
        tools = Client(Server(command=sys.executable, args=args, timeout=1)).tools
        pid = tools.call("echo", {{}})["pid"]
        if not os.fork():
            sys.exit(tools.call("echo", {{}})["pid"] == pid)
        assert os.wait()[1] == 0
        assert tools.call("echo", {{}})["pid"] == pid
        try:
            tools.call("echo", {{"do": "hang"}})
        except Exception:
            print(pid)
    """)
    assert not peers.running(int(printed))


def test_without_the_sdk_it_says_what_to_install(project):
    printed = project.python("""
        import sys
        sys.modules["mcp"] = None
        from toolfreeze.mcp import Client, OAuth, Server

        server = Server("http://127.0.0.1/mcp", oauth=OAuth())
        try:
            Client(server)
        except ImportError as problem:
            print(problem)
    """)
    assert "`mcp` extra" in printed


def test_an_old_sdk_is_told_the_version_that_is_needed(project):
    project.write({"mcp/__init__.py": "", "mcp-2.3.0.dist-info/METADATA": ""})
    printed = project.python("""
        try:
            from toolfreeze.mcp import asgi_app
        except ImportError as problem:
            print(problem)
    """)
    assert "mcp>=2.4.1" in printed


@pytest.mark.parametrize(
    ("fields", "complaint"),
    [
        ({}, "either a url or a command"),
        ({"url": "python server.py"}, "a program goes in command="),
        ({"url": "http://me:hunter2@127.0.0.1/"}, "may not hold a user"),
        ({"url": "http://127.0.0.1/", "transport": "ws"}, "transport is"),
        ({"url": "http://127.0.0.1/", "env": {"A": "b"}}, "env is for a server with a command"),
        ({"url": "http://127.0.0.1/", "bearer_token": "x", "oauth": OAuth()}, "set twice"),
        ({"command": sys.executable, "api_key": "x"}, "api_key is for a server with a url"),
        ({"command": sys.executable, "timeout": 0}, "positive"),
        ({"command": sys.executable, "prefix": "a.b"}, "a prefix must be"),
    ],
)
def test_a_description_that_cannot_work_is_refused(fields, complaint):
    with pytest.raises(ValueError, match=complaint):
        Server(**fields)
