"""`toolfreeze front` as a real process, with a real server behind it."""

import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="uses POSIX signals")

SERVER = [sys.executable, "-S", str(Path(__file__).with_name("scripted_server.py"))]
HELLO = {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": {"name": "test"}}
# Copied once, since pytest changes a variable between a fixture and its test.
ENVIRONMENT = dict(os.environ)


class Client:
    def __init__(self, folder, words, python_flags, env):
        self.process = subprocess.Popen(
            [sys.executable, *python_flags, "-m", "toolfreeze", "front", *words],
            cwd=folder,
            env={**ENVIRONMENT, **env, "XDG_CACHE_HOME": str(folder / "cache")},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
        )
        self.sent = 0

    def write(self, data):
        self.process.stdin.write(data)
        self.process.stdin.flush()

    def send(self, **message):
        self.write(json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n")

    def request(self, method, **params):
        self.sent += 1
        self.send(id=self.sent, method=method, params=params)

    def read(self):
        return json.loads(self.process.stdout.readline())

    def ask(self, method, **params):
        self.request(method, **params)
        return self.read()

    def call(self, name, **arguments):
        return self.ask("tools/call", name=name, arguments=arguments)

    def greet(self):
        assert "result" in self.ask("initialize", **HELLO)
        self.send(method="notifications/initialized")
        return self

    def tools(self):
        return [tool["name"] for tool in self.ask("tools/list")["result"]["tools"]]

    def close(self):
        self.rest, self.stderr = self.process.communicate(timeout=60)
        return self.process.returncode


@pytest.fixture
def front(tmp_path):
    clients = []

    def front(*flags, command=SERVER, python_flags=(), env=None, **script):
        (tmp_path / "script.json").write_text(json.dumps({"tools": ["a"], **script}))
        clients.append(Client(tmp_path, [*flags, "--", *command], python_flags, env or {}))
        return clients[-1]

    yield front
    for client in clients:
        client.process.kill()
        client.process.wait()


@pytest.fixture
def recorded(front, tmp_path):
    client = front().greet()
    assert client.tools() == ["a"]
    assert client.close() == 0
    (tmp_path / "started").unlink()
    (tmp_path / "received").unlink()


def is_running(pid):
    try:
        os.kill(pid, 0)
    except ProcessLookupError:
        return False
    return True


def test_lists_before_the_server_is_up_and_reports_a_change(front, recorded, tmp_path):
    (tmp_path / "hold").touch()
    client = front(tools=["a", "b"]).greet()
    assert client.tools() == ["a"]
    assert client.ask("ping")["result"] == {}
    (tmp_path / "hold").unlink()
    assert client.read()["method"] == "notifications/tools/list_changed"
    assert client.tools() == ["a", "b"]
    assert (client.close(), client.rest) == (0, b"")
    received = [json.loads(line) for line in (tmp_path / "received").read_text().splitlines()]
    methods = ["initialize", "notifications/initialized", "tools/list", "tools/list"]
    assert [each["method"] for each in received] == methods
    assert received[0]["params"] == HELLO


def test_a_client_that_lists_and_leaves_still_refreshes_the_recording(front, recorded):
    client = front(tools=["b"]).greet()
    client.tools()
    assert client.close() == 0
    assert front("--lazy").greet().tools() == ["b"]


def test_an_unused_lazy_server_never_starts_and_little_is_imported(front, recorded, tmp_path):
    client = front("--lazy", python_flags=["-X", "importtime"]).greet()
    assert client.tools() == ["a"]
    assert client.close() == 0
    assert not (tmp_path / "started").exists()
    log = client.stderr.decode().partition("| site\n")[2]
    imported = {line.rpartition("|")[2].strip() for line in log.splitlines()}
    assert "toolfreeze.mcp.front.relay" in imported
    heavy = {"mcp", "pydantic", "asyncio", "typing", "dataclasses", "subprocess", "hashlib"}
    assert not imported & heavy


def test_a_lazy_server_starts_to_check_a_guess(front):
    first = front("--lazy", env={"LAUNCH_ID": "1"}).greet()
    assert (first.tools(), first.close()) == (["a"], 0)
    second = front("--lazy", env={"LAUNCH_ID": "2"}, tools=["b"]).greet()
    assert second.tools() == ["a"]
    assert second.read()["method"] == "notifications/tools/list_changed"
    assert second.tools() == ["b"]


def test_a_lazy_server_starts_for_a_call_and_gets_its_words_intact(front):
    words = ["--", "--lazy", "-h", "", "a b", "--"]
    for _ in range(2):
        client = front("--lazy", command=SERVER + words).greet()
        assert client.call("echo")["result"]["argv"] == words
        assert client.close() == 0


def test_the_servers_own_request_noise_and_huge_lines_pass_through(front, recorded):
    client = front().greet()
    assert client.call("ask") == {"jsonrpc": "2.0", "id": 1, "method": "roots/list"}
    client.send(id=1, result={"roots": []})
    assert client.read()["result"]["result"] == {"roots": []}
    client.write(b"not json\n")
    client.request("tools/call", name="noise", arguments={})
    noise = [client.process.stdout.readline() for _ in range(4)]
    assert noise == [b"starting \xff\r\n", b"\n", b"[1]\n", b"[" * 100_000 + b"\n"]
    assert client.read()["id"] == client.sent
    # All are written before any is read, which would deadlock a relay that blocked on a pipe.
    text = "é" * 500_000
    for _ in range(3):
        client.request("tools/call", name="echo", arguments={"text": text})
    assert [client.read()["result"]["arguments"]["text"] == text for _ in range(3)] == [True] * 3


def test_a_servers_line_that_is_too_long_fails_only_its_request_unless_it_has_no_end(front):
    client = front().greet()
    refused = client.call("long")
    assert (refused["id"], refused["error"]["message"]) == (2, "the message is over 64 MiB")
    assert client.tools() == ["a"]
    assert "over 64 MiB" in client.call("endless")["error"]["message"]
    assert (client.read()["id"], client.close()) == (4, 1)


def test_short_and_long_lines_keep_their_order_while_nobody_reads(front):
    client = front().greet()
    sizes = [1, 3000, 100_000, 1, 1, 3000] * 20
    for size in sizes:
        client.request("tools/call", name="echo", arguments={"text": "x" * size})
    answers = [client.read() for _ in sizes]
    assert [each["id"] for each in answers] == list(range(2, len(sizes) + 2))
    assert [len(each["result"]["arguments"]["text"]) for each in answers] == sizes


def test_a_death_answers_each_waiting_request_and_gives_its_status(front):
    client = front().greet()
    client.request("tools/call", name="hang")
    client.request("tools/call", name="hang")
    client.send(method="notifications/cancelled", params={"requestId": 2})
    errors = [client.call("exit", status=7), client.read()]
    assert [each["id"] for each in errors] == [3, 4]
    for each in errors:
        assert "status 7" in each["error"]["message"]
        assert "out of disk" in each["error"]["message"]
    assert client.process.wait(60) == 7
    client.close()
    assert (client.rest, client.stderr) == (b"", b"out of disk\n")


def test_a_death_by_signal(front):
    client = front().greet()
    assert "killed by signal 9" in client.call("kill")["error"]["message"]
    assert client.close() == 137


@pytest.mark.parametrize(
    ("options", "cause", "status"),
    [
        ({"command": ["./absent"]}, "cannot start './absent': No such file", 127),
        ({"command": ["./script.json"]}, "Permission denied", 126),
        ({"crash": "API_KEY is not set"}, "API_KEY is not set", 1),
    ],
)
def test_a_failure_to_start(front, options, cause, status):
    client = front(**options)
    assert cause in client.ask("initialize", **HELLO)["error"]["message"]
    assert client.close() == status


def test_the_status_is_passed_on_to_a_client_that_says_nothing(front):
    assert front(command=[sys.executable, "-S", "-c", "raise SystemExit(3)"]).close() == 3


@pytest.mark.parametrize("ending", ["eof", "crash", "SIGTERM", "SIGKILL"])
def test_no_process_outlives_the_front(front, ending):
    client = front().greet()
    pids = client.call("spawn", **({"stubborn": True} if ending == "SIGKILL" else {}))
    pids = pids["result"]["pids"]
    assert all(map(is_running, pids))
    if ending == "crash":
        client.call("exit", status=3)
    elif ending != "eof":
        client.process.send_signal(getattr(signal, ending))
        client.process.wait(60)
    assert client.close() == {"eof": 0, "crash": 3, "SIGTERM": 143, "SIGKILL": -9}[ending]
    # Only a front that was killed cannot wait for the clean-up itself.
    deadline = time.monotonic() + (30 if ending == "SIGKILL" else 0)
    while any(map(is_running, pids)) and time.monotonic() < deadline:
        time.sleep(0.05)
    assert not any(map(is_running, pids))


@pytest.mark.parametrize("words", [[], ["--"], ["--lazy"], ["python", "server.py"]])
def test_the_command_is_required(project, words):
    done = project.cli("front", *words)
    assert done.returncode == 2
    assert " -- " in done.stderr
