"""Our client against servers written with the official SDK and with FastMCP."""

import asyncio
import contextlib
import gc
import os
import signal
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from starlette.responses import PlainTextResponse

from mcp_tests import peers
from toolfreeze import Image, ToolExecutionError, ToolNotFoundError, ToolValidationError
from toolfreeze.mcp import Client, Server, ServerError

NAMES = {"add", "count", "fail", "mirror", "picture", "pid", "wait"}
QUIET = {"FASTMCP_CHECK_FOR_UPDATES": "off", "OTEL_SDK_DISABLED": "true"}


def stdio(kind):
    return Server(command=sys.executable, args=[peers.__file__, kind, "stdio"], env=QUIET)


def response(*calls):
    blocks = [
        {"type": "tool_use", "id": f"call{number}", "name": name, "input": arguments}
        for number, (name, arguments) in enumerate(calls)
    ]
    return {"role": "assistant", "content": blocks}


@pytest.fixture(
    scope="module",
    params=[f"{k} {t}" for k in ("sdk", "fastmcp") for t in ("stdio", "http", "handshake", "sse")],
)
def tools(request):
    kind, transport = request.param.split()
    with contextlib.ExitStack() as stack:
        if transport == "stdio":
            server = stdio(kind)
        elif transport == "sse":
            server = stack.enter_context(peers.serving(peers.app(kind, "sse"))) + "/sse"
        else:
            app = peers.app(kind)
            app = peers.handshake_only(app) if transport == "handshake" else app
            server = stack.enter_context(peers.serving(app)) + "/mcp"
        yield stack.enter_context(Client(server)).tools


def test_lists_every_page(tools):
    assert set(tools.names()) == NAMES
    add = next(each for each in tools.schemas("mcp") if each["name"] == "add")
    assert add["description"] == "Add two numbers."
    assert add["inputSchema"]["required"] == ["a"]
    assert add["annotations"] == {"readOnlyHint": True}


def test_a_call_gives_the_value(tools):
    assert tools.call("add", '{"a": 1, "b": 2}') == 3
    assert tools.call("mirror", {"point": peers.Point(x=1, y=2)}) == {"x": 2, "y": 1}
    assert tools.call("picture", {}) == Image(peers.PICTURE, "image/png")


def test_a_models_slips_are_mended_as_for_a_local_tool(tools):
    assert tools.call("add", {"a": 1, "b": None}) == 11
    assert tools.call("mirror", {"point": '{"x": 1, "y": 2}'}) == {"x": 2, "y": 1}


def test_failures_are_results(tools):
    results = tools.run(
        response(("fail", {"message": "no luck"}), ("add", {"a": "x"}), ("add", {"a": 1}))
    )
    assert [each.ok for each in results] == [False, False, True]
    assert isinstance(results[0].error, ToolExecutionError)
    assert "no luck" in results[0].text
    assert results[2].text == "11"
    with pytest.raises(ToolNotFoundError):
        tools.call("subtract", {})
    with pytest.raises(ToolValidationError):
        tools.call("add", "{not json")


def test_one_connection_serves_threads_and_event_loops(tools):
    async def several():
        return await asyncio.gather(*(tools.acall("count", {}) for _ in range(4)))

    first = tools.call("count", {})
    with ThreadPoolExecutor(4) as pool:
        counts = list(pool.map(lambda _: tools.call("count", {}), range(4)))
    counts += asyncio.run(several()) + asyncio.run(several())
    assert sorted(counts) == list(range(first + 1, first + 13))


def test_a_timeout_leaves_the_connection_usable(tmp_path):
    log = tmp_path / "log"
    with (
        peers.serving(peers.app("sdk")) as origin,
        Client(Server(f"{origin}/mcp", timeout=1)) as client,
    ):
        with pytest.raises(ServerError, match=r"no answer within 1 s\. The call may have run"):
            client.tools.call("wait", {"log": str(log), "seconds": 60})
        assert client.tools.call("add", {"a": 1}) == 11
    assert log.read_text() == "ran\n"


@pytest.mark.parametrize("transport", ["stdio", "http", "sse"])
def test_a_server_killed_mid_call(transport, tmp_path, scripted):
    log = tmp_path / "log"
    with contextlib.ExitStack() as stack:
        sock = stack.enter_context(peers.listener())

        def start():
            if transport != "stdio":
                command = [sys.executable, peers.__file__, "sdk", transport, str(sock.fileno())]
                child = stack.enter_context(subprocess.Popen(command, pass_fds=[sock.fileno()]))
                stack.callback(child.kill)

        start()
        path = "/sse" if transport == "sse" else "/mcp"
        server = stdio("sdk") if transport == "stdio" else peers.origin(sock) + path
        tools = stack.enter_context(Client(server, scripted("echo"))).tools
        victim = tools.call("pid", {})
        with ThreadPoolExecutor(1) as pool:
            calls = response(("wait", {"log": str(log), "seconds": 60}), ("echo", {}))
            pending = pool.submit(tools.run, calls)
            peers.until(lambda: log.exists() and log.read_text())
            os.kill(victim, signal.SIGKILL)
            start()
            killed, other = pending.result()
        assert isinstance(killed.error, ServerError)
        assert "may have run" in killed.text
        assert other.ok
        assert tools.call("pid", {}) != victim
    assert log.read_text() == "ran\n"


@pytest.mark.parametrize("era", ["2026", "handshake", "sse"])
def test_a_restart_between_calls_costs_no_call(era):
    def app():
        made = peers.app("sdk", "sse" if era == "sse" else "http")
        return peers.handshake_only(made) if era == "handshake" else made

    path = "/sse" if era == "sse" else "/mcp"
    with peers.listener() as sock:
        client = Client(peers.origin(sock) + path)
        with peers.serving(app(), sock.dup()):
            assert [client.tools.call("count", {}) for _ in range(2)] == [1, 2]
        with peers.serving(app(), sock.dup()), contextlib.closing(client):
            assert client.tools.call("count", {}) == 1


@pytest.mark.parametrize(("transport", "path"), [("http", "/mcp"), ("sse", "/sse")])
def test_a_gateways_error_is_not_repeated(transport, path):
    faults = []
    app = peers.guarded(peers.app("sdk", transport), lambda *_: faults.pop() if faults else None)
    with peers.serving(app) as origin, Client(origin + path) as client:
        faults.append(PlainTextResponse("gateway timeout", 504))
        with pytest.raises(ServerError, match=r"HTTP 504\)\. The call may have run"):
            client.tools.call("count", {})
        assert client.tools.call("count", {}) == 1


def test_dead_servers_leave_the_rest(scripted, tmp_path):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        servers = [
            Server(f"{peers.origin(deaf)}/mcp", name="refuses"),
            Server(f"{peers.origin(deaf)}/sse", name="refuses sse"),
            Server(command=tmp_path / "absent"),
            Server(command=sys.executable, args=["-c", "pass"], name="exits"),
            Server(
                command=sys.executable,
                args=["-c", "import sys; sys.stdin.read()"],
                name="mute",
                connect_timeout=0.5,
            ),
        ]
        with Client(*servers, scripted("echo")) as client:
            assert client.tools.call("echo", {})["name"] == "echo"
            assert list(client.failures) == ["refuses", "refuses sse", "absent", "exits", "mute"]
            assert "No such file" in str(client.failures["absent"])
            assert "no answer within 0.5 s" in str(client.failures["mute"])
        with pytest.raises(ServerError, match=r"refuses could not be reached.*absent could not"):
            Client(*servers[:3]).__enter__()


def test_local_and_remote_tools_are_one_toolset(freeze, scripted):
    local, _ = freeze('''
        def echo(text: str) -> str:
            """Echo.

            Args:
                text: What to say.
            """
            return text
    ''')

    async def main():
        async with Client(scripted("echo", "other")) as client:
            with pytest.raises(ValueError, match="echo"):
                local + client.tools
            tools = local + client.tools.select("echo").prefixed("far_")
            calls = response(("echo", {"text": "hi"}), ("far_echo", {"n": 1}), ("far_other", {}))
            return await tools.arun(calls)

    near, far, unselected = asyncio.run(main())
    assert near.value == "hi"
    assert (far.value["name"], far.value["arguments"]) == ("echo", {"n": 1})
    assert isinstance(unselected.error, ToolNotFoundError)


def test_a_program_lasts_as_long_as_its_tools():
    tools = Client(stdio("sdk")).tools
    pid = tools.call("pid", {})
    gc.collect()
    assert tools.call("pid", {}) == pid
    del tools

    def has_ended():
        gc.collect()
        return not peers.running(pid)

    peers.until(has_ended)
