"""The relay and the recording, driven line by line against a server in this process."""

import json
import random
import shutil
import stat
import sys
from collections import Counter, deque
from itertools import count

import pytest

from projects import CHECKOUT
from toolfreeze.mcp.front.recording import Recording
from toolfreeze.mcp.front.relay import Relay

HELLO = {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": {"name": "test"}}
META = {"io.modelcontextprotocol/protocolVersion": "2026-07-28"}
SUBSCRIPTION = "io.modelcontextprotocol/subscriptionId"
CHANGED = {"jsonrpc": "2.0", "method": "notifications/tools/list_changed"}
_launches = count()


def line(**message):
    return json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n"


class Session:
    """One launch. The server lists two tools a page, and its cursors last for one launch."""

    def __init__(self, folder, tools="abc", env=None, command=("server",), cwd="/app", errors=None):
        self.tools, self.errors = list(tools), errors or {}
        self.greeting = {"instructions": "Be brief."}
        self.launch, self.ids = next(_launches), count(1)
        self.output, self.warnings, self.received, self.inbox = [], [], [], deque()
        recording = Recording(str(folder), list(command), cwd, env or {}, self.warnings.append)
        self.recording = recording
        self.relay = Relay(recording, self._on_output, self.inbox.append, self.warnings.append)

    def _on_output(self, data):
        value = json.loads(data)
        self.output += value if isinstance(value, list) else [value]

    def outcome(self, method, params):
        if method in self.errors:
            return {"error": {"code": self.errors[method], "message": "no"}}
        if method != "tools/list":
            return {"result": self.greeting if method in ("initialize", "server/discover") else {}}
        launch, start = map(int, params.get("cursor", f"{self.launch}:0").split(":"))
        if launch != self.launch:
            return {"error": {"code": -32602, "message": "unknown cursor"}}
        page = {"tools": [{"name": name} for name in self.tools[start : start + 2]], "ttlMs": 9}
        more = {"nextCursor": f"{launch}:{start + 2}"} if self.tools[start + 2 :] else {}
        return {"result": page | more}

    def step(self, index=0):
        """Have the server deal with one line."""
        message = json.loads(self.inbox[index])
        del self.inbox[index]
        self.received.append(message)
        if isinstance(message, list):
            replies = [{"id": each["id"], "result": {}} for each in message]
            self.relay.from_server(json.dumps(replies).encode() + b"\n")
        elif message.get("method") == "subscriptions/listen":
            params = {**message["params"], "_meta": {SUBSCRIPTION: message["id"]}}
            method = "notifications/subscriptions/acknowledged"
            self.relay.from_server(line(method=method, params=params))
        elif "id" in message and "method" in message:
            outcome = self.outcome(message["method"], message["params"])
            self.relay.from_server(line(id=message["id"], **outcome))

    def settle(self):
        while self.inbox:
            self.step()
        return self

    def send(self, method, **params):
        request_id = next(self.ids)
        self.relay.from_client(line(id=request_id, method=method, params=params))
        return request_id

    def ask(self, method, **params):
        """Run the server only if the front cannot answer."""
        request_id = self.send(method, **params)
        if self.relay.needs_server:
            self.settle()
        (response,) = [each for each in self.output if each.get("id") == request_id]
        return response.get("result", response.get("error"))

    def names(self, **params):
        page = self.ask("tools/list", **params)
        rest = self.names(**params | {"cursor": page["nextCursor"]}) if "nextCursor" in page else []
        return [tool["name"] for tool in page["tools"]] + rest

    def start(self, **hello):
        self.ask("initialize", **HELLO | hello)
        self.listed = self.names()
        self.was_early = not self.received
        return self.settle()

    def notifications(self):
        return [each for each in self.output if "method" in each]


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "recordings"


@pytest.fixture
def launch(folder):
    return lambda *args, **options: Session(folder, *args, **options)


def test_a_paged_listing_is_replayed_and_new_cursors_are_no_change(launch):
    assert not launch("abcde").start().was_early
    second = launch("abcde").start()
    assert (second.was_early, second.listed, second.notifications()) == (True, list("abcde"), [])


@pytest.mark.parametrize("tools", ["abcdX", "abcdef", "ab", ""])
def test_a_change_on_any_page_is_announced_once_and_recorded(launch, tools):
    launch("abcde").start()
    second = launch(tools).start()
    assert (second.notifications(), second.names()) == ([CHANGED], list(tools))
    third = launch(tools).start()
    assert (third.was_early, third.listed) == (True, list(tools))


def test_a_listing_begun_early_is_finished_after_the_server_is_up(launch):
    launch().start()
    session = launch()
    session.ask("initialize", **HELLO)
    first = session.ask("tools/list")
    assert first["ttlMs"] == 0
    assert session.settle().ask("tools/list", cursor=first["nextCursor"])["tools"] == [
        {"name": "c"}
    ]
    assert session.ask("tools/list")["ttlMs"] == 9


def test_the_server_gets_nothing_until_it_has_answered_the_greeting(launch):
    launch().start()
    session = launch()
    session.ask("initialize", **HELLO)
    call = session.send("tools/call", name="a")
    session.relay.from_client(line(method="notifications/cancelled", params={"requestId": call}))
    session.relay.from_client(line(id="the server's ping", result={}))
    assert [json.loads(each).get("method") for each in session.inbox] == ["initialize", None]
    methods = [each.get("method") for each in session.settle().received]
    assert methods[2:] == ["tools/call", "notifications/cancelled"]


def test_a_listing_after_a_call_is_not_recorded(launch):
    session = launch()
    session.ask("initialize", **HELLO)
    session.ask("tools/call", name="unlock")
    session.names()
    assert not launch().start().was_early


@pytest.mark.parametrize(("code", "is_early"), [(-32601, True), (-32603, False)])
def test_only_lasting_errors_are_recorded(launch, code, is_early):
    for _ in range(2):
        session = launch(errors={"prompts/list": code})
        session.ask("initialize", **HELLO)
        assert session.ask("prompts/list")["code"] == code
    assert (not session.received) == is_early


def test_a_refused_greeting_fails_the_session_and_drops_the_recording(launch):
    launch().start()
    session = launch(errors={"initialize": -32602})
    session.ask("initialize", **HELLO)
    assert session.ask("tools/call", name="a")["message"] == "the MCP server refused initialize: no"
    assert len(session.received) == 1
    assert not launch().start().was_early


def test_a_refused_probe_is_replayed_until_the_greeting_changes(launch):
    def connect(greeting):
        session = launch(errors={"server/discover": -32602})
        session.greeting = greeting
        assert session.ask("server/discover", _meta=META)["code"] == -32602
        return session.start()

    connect({"version": 1})
    second = connect({"version": 2})
    assert second.was_early
    assert second.received[0]["method"] == "initialize"
    assert "greeting has changed" in second.warnings[0]
    assert connect({"version": 2}).received[0]["method"] == "server/discover"


def test_a_stateless_client_hears_of_a_change_only_on_its_subscription(launch):
    launch().names(_meta=META | {"progressToken": 1})
    session = launch("x")
    assert session.names(_meta=META | {"progressToken": 2}) == list("abc")
    session.settle().send("subscriptions/listen", notifications={"promptsListChanged": True})
    assert len(session.settle().notifications()) == 1
    wanted = session.send("subscriptions/listen", notifications={"toolsListChanged": True})
    expected = CHANGED | {"params": {"_meta": {SUBSCRIPTION: wanted}}}
    assert session.settle().notifications()[2:] == [expected]


@pytest.mark.parametrize(
    ("wanted", "needs_server"),
    [({"toolsListChanged": True}, False), ({"resourceSubscriptions": ["a://b"]}, True)],
)
def test_a_subscription_is_acknowledged_once(launch, wanted, needs_server):
    first, second = launch(), launch()
    for session in (first, second):
        session.send("subscriptions/listen", notifications=wanted, _meta=META)
        needed = session.relay.needs_server
        assert len(session.settle().output) == 1
    assert (needed, second.output) == (needs_server, first.output)


@pytest.mark.parametrize(
    "other",
    [{"command": ["other"]}, {"cwd": "/other"}, {"env": {"MODE": "b"}}, {"env": {}}],
    ids=str,
)
def test_each_launch_has_its_own_recording(launch, other):
    usual = {"env": {"MODE": "a"}}
    for is_early in (False, True):
        for tools, options in (("a", usual), ("b", usual | other)):
            session = launch(tools, **options).start()
            assert (session.was_early, session.listed) == (is_early, [tools])


def test_each_client_has_its_own_recording(launch):
    launch().start()
    assert not launch().start(capabilities={"sampling": {}}).was_early
    assert not launch().start(protocolVersion="2025-06-18").was_early
    assert launch().start().was_early


def test_a_known_session_variable_is_ignored_at_once(launch):
    launch(env={"SHLVL": "1", "VSCODE_PID": "41"}).start()
    assert launch(env={"SHLVL": "2"}).start().was_early


def test_a_volatile_variable_is_learnt_and_the_others_still_count(launch):
    def start(tools, mode):
        return launch(tools, env={"TICK": str(next(_launches)), "MODE": mode}).start()

    assert [start("a", "safe").was_early for _ in range(4)] == [False, False, True, True]
    assert [start("ab", "admin").listed for _ in range(3)] == [["a", "b"]] * 3
    for tools, mode in (("a", "safe"), ("ab", "admin")):
        session = start(tools, mode)
        assert (session.was_early, session.listed) == (True, list(tools))


@pytest.mark.parametrize(
    ("name", "value", "is_guessed"),
    [
        ("EDITOR_SESSION_ID", "s", True),
        ("SSH_AUTH_SOCK", "/tmp/agent.", True),
        ("ANYTHING", "0b9f3c1e-77aa-4c1d-9f00-5d1c2e3f4a5", True),
        ("STARTED", "1790000000.", True),
        ("API_KEY", "0b9f3c1e77aa4c1d", False),
        ("TENANT_ID", "0b9f3c1e-77aa-4c1d-9f00-5d1c2e3f4a5", False),
        ("RUN_MODE", "mode", False),
        ("REGION", "north", False),
    ],
)
def test_a_variable_that_looks_volatile_is_guessed_to_be_at_once(launch, name, value, is_guessed):
    sessions = [launch(env={name: f"{value}{number}"}) for number in range(3)]
    assert [each.start().was_early for each in sessions] == [False, is_guessed, True]
    assert [each.recording.has_guessed for each in sessions] == [False, is_guessed, False]


def test_a_wrong_guess_is_corrected_and_not_made_again(launch):
    launch("a", env={"RUN": "1"}).start()
    second = launch("b", env={"RUN": "2"}).start()
    assert (second.listed, second.notifications(), second.names()) == (["a"], [CHANGED], ["b"])
    for tools, run, is_early in [("c", "3", False), ("a", "1", True), ("b", "2", True)]:
        session = launch(tools, env={"RUN": run}).start()
        assert (session.was_early, session.listed) == (is_early, [tools])


def test_a_guess_is_confirmed_though_the_probe_was_only_replayed(launch):
    for run in "123":
        session = launch(env={"RUN": run}, errors={"server/discover": -32602})
        session.ask("server/discover", _meta=META)
        session.start()
    assert (session.was_early, session.recording.has_guessed) == (True, False)


def test_a_variable_wrongly_taken_for_volatile_counts_again(launch):
    launch("a", env={"MODE": "1"}).start()
    launch("a", env={"MODE": "2"}).start()
    assert launch("b", env={"MODE": "3"}).start().notifications() == [CHANGED]
    assert launch("a", env={"MODE": "2"}).start().listed == ["a"]
    assert launch("b", env={"MODE": "3"}).start().listed == ["b"]
    assert launch("c", env={"MODE": "4"}).start().listed == ["c"]


def test_a_greeting_alone_makes_no_variable_volatile(launch):
    for mode in "12":
        launch(env={"MODE": mode}).ask("initialize", **HELLO)
    launch("a", env={"MODE": "2"}).start()
    assert launch("b", env={"MODE": "3"}).start().listed == ["b"]


def test_no_value_is_stored_even_if_the_server_quotes_it(launch, folder):
    env = {"TOKEN": "hunter2-unused", "URL": 'db://hunter2"é\\@host', "PART": "db://hunter2"}
    tools = [f"query {env['URL']} or {env['PART']}"]
    for _ in range(2):
        session = launch(tools, env=env, command=["server", "--key=hunter2"]).start()
    assert (session.was_early, session.listed) == (True, tools)
    (path,) = folder.iterdir()
    assert b"hunter2" not in path.read_bytes()


def test_a_session_variable_quoted_by_chance_is_not_swapped(launch):
    launch(["read /data"], env={"OLDPWD": "/data"}).start()
    assert launch(["read /data"], env={"OLDPWD": "/home"}).start().listed == ["read /data"]


@pytest.mark.parametrize(
    "damage",
    [
        lambda data: b"",
        lambda data: data[:-20],
        lambda data: b"\xff\x00" * 50,
        lambda data: data.replace(b"brief", b"grief"),
        lambda data: data.replace(b"recording 1", b"recording 2"),
    ],
)
def test_a_damaged_recording_is_a_first_run(launch, folder, damage):
    launch().start()
    (path,) = folder.iterdir()
    path.write_bytes(damage(path.read_bytes()))
    session = launch().start()
    assert (session.was_early, session.listed, session.warnings) == (False, list("abc"), [])
    assert launch().start().was_early


@pytest.mark.skipif(sys.platform == "win32", reason="POSIX modes")
def test_a_recording_is_private_or_is_not_used(launch, folder):
    launch().start()
    (path,) = folder.iterdir()
    path.chmod(0o666)
    assert not launch().start().was_early
    assert [stat.S_IMODE(each.stat().st_mode) for each in (folder, path)] == [0o700, 0o600]


def test_a_folder_that_cannot_be_written_costs_one_warning(launch, folder):
    folder.touch()
    session = launch().start()
    assert (session.listed, len(session.warnings)) == (list("abc"), 1)


def test_the_oldest_recordings_are_removed(launch, folder):
    folder.mkdir()
    for number in range(300):
        (folder / f"{number}.recording").touch()
    launch().start()
    assert len(list(folder.iterdir())) == 256


def test_a_recording_of_format_1_still_opens(launch, folder):
    shutil.copytree(CHECKOUT / "tests/formats/recording-1", folder)
    for path in folder.iterdir():
        path.chmod(0o600)
    session = launch(env={"REGION": "north", "RUN": "3"}).start()
    assert (session.was_early, session.listed) == (True, ["a", "b", "stock in north"])


@pytest.mark.parametrize("seed", range(150))
def test_each_request_is_answered_exactly_once(launch, seed):
    rng = random.Random(seed)
    meta = rng.choice([{}, {"_meta": META}])
    greeting, hello = ("server/discover", meta) if meta else ("initialize", HELLO)
    if rng.random() < 0.8:
        first = launch("abcde")
        first.ask(greeting, **hello)
        first.names(**meta)
    errors = {greeting: -32602} if rng.random() < 0.1 else {}
    session = launch(rng.choice(["abcde", "abX"]), errors=errors)
    relay = session.relay
    asked, cancelled = [session.send(greeting, **hello)], set()
    for _ in range(rng.randrange(60)):
        action = rng.choices(
            ["ask", "page", "batch", "cancel", "notify", "serve", "server asks", "die"],
            [8, 3, 1, 2, 2, rng.choice([0, 12]), 2, 0.3],
        )[0]
        if action == "ask":
            methods = ["tools/list", "prompts/list", "tools/call", "ping", "logging/setLevel"]
            asked.append(session.send(rng.choice(methods), **meta))
        elif action == "page":
            cursors = [each.get("result", {}).get("nextCursor") for each in session.output]
            cursor = rng.choice([*cursors, None]) or "0:0"
            asked.append(session.send("tools/list", cursor=cursor, **meta))
        elif action == "batch":
            asked += [next(session.ids), next(session.ids)]
            relay.from_client(
                json.dumps([{"id": n, "method": "ping"} for n in asked[-2:]]).encode()
            )
        elif action == "cancel":
            cancelled.add(target := rng.choice(asked))
            relay.from_client(line(method="notifications/cancelled", params={"requestId": target}))
        elif action == "notify":
            relay.from_client(line(method="notifications/roots/list_changed"))
            relay.from_server(line(method="notifications/message"))
        elif action == "serve" and session.inbox:
            session.step(rng.randrange(len(session.inbox)))
        elif action == "server asks":
            # The server's ids overlap with the client's.
            relay.from_server(line(id=(own := rng.choice(asked)), method="roots/list"))
            relay.from_client(line(id=own, result={}))
        elif action == "die":
            relay.fail("died")
    session.settle()
    answered = Counter(each["id"] for each in session.output if "method" not in each)
    assert set(answered.values()) <= {1}
    assert set(asked) - cancelled <= set(answered) <= set(asked)
