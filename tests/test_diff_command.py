"""`toolfreeze diff`, on real projects and real git repositories."""

import json
import shutil
import sys

import pytest

import pages
from projects import Project

BEFORE = '''
def find(query: str, limit: int = 10) -> list[str]:
    """Find titles."""

def forget(title: str) -> None:
    """Forget a title."""
'''
WIDER = BEFORE.replace("limit: int = 10", "limit: int = 10, exact: bool = False")
BROKEN = BEFORE.replace("limit: int = 10", "limit: int").replace("forget", "drop")


def git(project, *words):
    identity = ("-c", "user.name=test", "-c", "user.email=test@example.invalid")
    done = project.run("git", *identity, "-c", "commit.gpgsign=false", *words)
    assert done.returncode == 0, done.stderr


@pytest.fixture
def released(tmp_path):
    """A project below the top of its repository, with its tools committed and tagged."""
    project = Project(tmp_path / "repository" / "service")
    project.write({"app.py": BEFORE}).configure(sources=["app.py"]).generate()
    git(project, "init", "-q", "..")
    git(project, "commit", "-qm", "Start", "--allow-empty")
    git(project, "add", ".")
    git(project, "commit", "-qm", "Add tools")
    git(project, "tag", "v1")
    return project


def test_no_change(released):
    done = released.cli("diff", "--against", "v1")
    assert (done.returncode, done.stdout.split(";")[0]) == (0, "no changes")


def test_the_sources_are_compared_and_nothing_is_written(released):
    before = released.output()
    done = released.write({"app.py": WIDER}).cli("diff", "--against", "HEAD")
    assert done.returncode == 0
    assert done.stdout.startswith("passed: 1 compatible; about ")
    assert done.stdout.endswith("\ncompatible\n  find: input.exact: added\n")
    assert released.output() == before


def test_a_break_fails_until_each_broken_tool_is_allowed(released):
    released.write({"app.py": BROKEN})
    done = released.cli("diff", "--against", "v1")
    assert done.returncode == 1
    assert "input.limit: is now required" in done.stdout and "renamed to drop" in done.stdout
    assert released.cli("diff", "--against", "v1", "--allow", "find").returncode == 1
    done = released.cli("diff", "--against", "v1", "--allow=find", "--allow=forget", "--allow=typo")
    assert done.returncode == 0
    assert "allowed on the command line" in done.stdout and "--allow typo" in done.stderr


def test_json_against_a_file(released):
    shutil.copy(released.folder / "generated/tools.json", released.folder / "old.json")
    released.write({"app.py": BROKEN})
    done = released.cli("diff", "--against", "old.json", "--format", "json", "--allow", "forget")
    report = json.loads(done.stdout)
    assert done.returncode == 1
    assert [
        (each["tool"], each["place"], each["allowed"])
        for each in report["changes"]
        if each["kind"] == "breaking"
    ] == [("find", "input.limit", False), ("forget", "", True)]
    assert [each.get("renamed_to") for each in report["changes"] if not each["place"]] == ["drop"]
    cost = report["tokens"]
    assert cost["tools"]["forget"]["after"] == 0 < cost["tools"]["forget"]["before"]
    growth = sum(each["after"] - each["before"] for each in cost["tools"].values())
    assert growth == cost["after"] - cost["before"]


def test_in_a_git_hook(released, monkeypatch):
    monkeypatch.setenv("GIT_DIR", str(released.folder.parent / ".git"))
    assert released.cli("diff", "--against", "v1").returncode == 0


def test_output_that_has_moved(released):
    released.configure(sources=["app.py"], output="frozen")
    assert released.cli("diff", "--against", "v1").stdout.startswith("no changes")
    done = released.cli("diff", "--against", "v1:frozen/tools.json")
    assert done.returncode == 2 and "v1 has no frozen/tools.json" in done.stderr
    assert released.cli("diff", "--against", "v1:service/generated/tools.json").returncode == 0


def test_a_ref_that_a_shallow_clone_lacks_is_explained(released, tmp_path):
    git(released, "commit", "-qm", "Later", "--allow-empty")
    git(released, "clone", "-q", "--depth=1", released.folder.parent.as_uri(), tmp_path / "clone")
    clone = Project(tmp_path / "clone" / "service")
    done = clone.cli("diff", "--against", "v1")
    assert done.returncode == 2 and "shallow clone" in done.stderr
    clone.run("sh", "-c", done.stderr.split("`")[1])
    assert clone.cli("diff", "--against", "v1").returncode == 0


@pytest.mark.parametrize("ref", ["v2", "--all", ""])
def test_an_unknown_ref(released, ref):
    done = released.cli("diff", f"--against={ref}")
    assert done.returncode == 2
    assert "neither a file nor a commit" in done.stderr and "shallow" not in done.stderr


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ('{"format": 99, "tools": []}', "format 99"),
        ("<<<<<<< HEAD", "not valid JSON"),
        ("[]", "neither a tools.json nor"),
        ('{"format": 1}', "damaged at tools:"),
        ('{"format": 1, "tools": [{"name": "find"}]}', "damaged at tools.0.source"),
        ('{"tools": [{"name": "find"}]}', "damaged at tools.0.inputSchema"),
        ('{"tools": [], "nextCursor": "2"}', "only one page"),
    ],
)
def test_a_file_that_cannot_be_read_is_refused(project, text, complaint):
    project.write({"app.py": BEFORE, "old.json": text}).configure(sources=["app.py"])
    done = project.cli("diff", "--against", "old.json")
    assert done.returncode == 2 and complaint in done.stderr


def changes(project, *words):
    report = json.loads(project.cli("diff", *words, "--format", "json").stdout)
    found = report["changes"] + report["unreadable"]
    return [(each["kind"], each["tool"], each["place"]) for each in found]


def commit(project, tag):
    for words in (("init", "-q"), ("add", "-A"), ("commit", "-qm", tag), ("tag", tag)):
        git(project, *words)


@pytest.mark.parametrize(
    ("source", "names"),
    [
        (BEFORE.replace("query: str", "query"), ["find"]),
        (BEFORE + "def (", ["app.py", "find", "forget"]),
    ],
)
def test_a_tool_that_cannot_be_read_is_named_as_such(released, source, names):
    released.write({"app.py": source})
    shutil.rmtree(released.folder / "generated")
    expected = [("unreadable", name, "") for name in names]
    assert changes(released, "--against", "v1") == expected
    assert changes(released, "--against", ".", "--to", "v1") == expected
    done = released.cli("diff", "--against", "v1")
    assert "tokens, was" not in done.stdout
    assert done.returncode == 1 and "cannot be read in the new version (app.py:" in done.stdout


SERVER = """
import typing
from mcp.server.mcpserver import MCPServer

open("imported", "w")
server = MCPServer("pantry")

@server.tool()
def weigh(jar: str, unit: str = "g") -> float:
    "Weigh a jar, with its lid."
    return 1.0

@server.tool()
def count(shelf: int | None = None) -> typing.Dict:
    return {}
"""
STRICTER = SERVER.replace('unit: str = "g"', "unit: str")
WEIGH_BREAKS = [("breaking", "weigh", "input.unit"), ("compatible", "weigh", "input.unit")]


def test_two_refs_of_a_repository_with_no_settings(project):
    project.write({"server.py": SERVER, ".gitattributes": "server.py export-ignore"})
    commit(project, "v1")
    (project.folder / "server.py").unlink()
    commit(project.write({"src/pantry/server.py": STRICTER}), "v2")
    before = project.output(".")
    found = changes(project, "--against", "v1", "--to", "v2")
    assert [each for each in found if each[2]] == WEIGH_BREAKS
    assert found == changes(project, "--against", "v1")
    assert project.output(".") == before


def test_a_new_version_whose_output_lags_behind_its_source(released):
    released.write({"app.py": BROKEN})
    git(released, "commit", "-qam", "Break")
    for new in ("HEAD", "."):
        found = changes(released, "--against=v1", f"--to={new}")
        assert ("breaking", "find", "input.limit") in found


def test_a_tool_that_was_left_out_of_the_old_output_is_not_added(released):
    released.write({"app.py": BEFORE.replace("query: str", "query")}).cli(
        "generate", "--keep-going"
    )
    git(released, "commit", "-qam", "Keep going")
    released.write({"app.py": BEFORE})
    assert changes(released, "--against", "HEAD") == [("unreadable", "find", "")]


def test_a_ref_wins_over_a_folder_of_its_name(released):
    released.write({"app.py": BROKEN, "v1/app.py": BROKEN})
    assert released.cli("diff", "--against", "v1").returncode == 1
    assert changes(released, "--against", "./v1") == []


def test_a_member_of_a_monorepo_that_is_new_or_has_moved(project):
    other = SERVER.replace("weigh", "lift").replace("count", "tally")
    commit(project.write({"a/server.py": SERVER, "b/server.py": other}), "v1")
    member = Project(project.folder / "c").write({"server.py": STRICTER, "pyproject.toml": ""})
    assert {kind for kind, _, _ in changes(member, "--against", "v1")} == {"compatible"}
    shutil.rmtree(project.folder / "a")
    assert [e for e in changes(member, "--against", "v1") if e[0] == "breaking"] == WEIGH_BREAKS[:1]


def test_todays_source_is_read_as_a_ref_would_be(project):
    commit(project.write({"app.py": SHOP}).configure(sources=["app.py"]), "v1")
    assert changes(project, "--against", "v1") == []


def test_two_folders(project):
    project.write({"old/server.py": SERVER, "new/server.py": STRICTER})
    assert changes(project, "--against", "old", "--to", "new") == WEIGH_BREAKS
    assert len(project.output(".")) == 2


def test_a_file_that_does_not_parse_in_a_folder_with_no_settings(project):
    other = SERVER.replace("weigh", "lift").replace("count", "tally")
    project.write({"old/a.py": SERVER, "old/b.py": other})
    project.write({"new/a.py": SERVER, "new/b.py": other + "def ("})
    found = changes(project, "--against", "old", "--to", "new")
    assert found == [("unreadable", name, "") for name in ("b.py", "lift", "tally")]


def test_folders_with_no_tools_do_not_pass(project):
    done = project.write({"a/x.py": "", "b/x.py": ""}).cli("diff", "--against=a", "--to=b")
    assert done.returncode == 2 and "neither version has a tool" in done.stderr


def test_a_ref_with_no_settings_is_built_with_ours(project):
    commit(project.write({"app.py": BEFORE, "other.py": "def helper(): ..."}), "v1")
    project.write({"app.py": WIDER, "later.py": ""}).configure(sources=["app.py", "later.py"])
    assert changes(project, "--against", "v1") == [("compatible", "find", "input.exact")]


def test_a_version_that_asks_for_another_toolfreeze(project):
    old = Project(project.folder / "old").write({"app.py": BEFORE})
    old.configure(sources=["app.py"], **{"required-version": "<0.0.1"})
    project.write({"app.py": WIDER}).configure(sources=["app.py"])
    assert changes(project, "--against", "old") == [("compatible", "find", "input.exact")]


def test_tools_in_a_submodule(project):
    library = Project(project.folder / "library").write({"server.py": SERVER})
    commit(library, "one")
    commit(project, "v1")
    library.write({"server.py": STRICTER})
    assert changes(project, "--against", "v1") == WEIGH_BREAKS


def test_a_saved_listing(project):
    project.write({"server.py": SERVER}).configure(sources=["server.py"], discover="marked")
    listing = project.python("""
        import asyncio, json, server
        tools = asyncio.run(server.server.list_tools())
        tools = [each.model_dump(by_alias=True, exclude_none=True) for each in tools]
        print(json.dumps({"jsonrpc": "2.0", "id": 1, "result": {"tools": tools}}))
    """)
    project.write({"old.json": listing.encode("utf-16"), "new.json": listing.replace("lid", "cap")})
    assert changes(project, "--against", "old.json", "--to", ".") == []
    assert changes(project, "--against", ".", "--to", "old.json") == []
    assert changes(project, "--against=old.json", "--to=new.json") == [("wording", "weigh", "")]
    project.write({"server.py": STRICTER})
    assert changes(project, "--against", "old.json", "--to", ".") == WEIGH_BREAKS


GUARDED = """
import casbin, functools, security, slowapi, tenacity
from telemetry import tracer
from fastmcp import FastMCP
from security import Audit, Timing, is_staff, logged, require_admin, scopes, verifier
from fastmcp.server.middleware.rate_limiting import RateLimitingMiddleware
from security import by_day, log_access, paid, paid as charged, retrying, role, staff_only
from toolfreeze import Injected

limiter = slowapi.Limiter()
mcp = FastMCP(auth=verifier, middleware=[Timing(), Audit(0)])
mcp.add_middleware(Audit(1))
mcp.add_middleware(Audit(2))
if paid(): mcp.add_middleware(Timing())
pace = RateLimitingMiddleware()
mcp.add_middleware(pace)
AUDITOR = "audit"
CLERK = 'clerk'

@mcp.tool(auth=[is_staff, scopes("pay")])
@role(AUDITOR)
@retrying
@log_access
@logged
@limiter.limit("5/minute")
@casbin.enforce
@tenacity.retry
@tracer.start_as_current_span("refund")
@functools.singledispatch
@staff_only
@paid
@role("clerk")
@require_admin
def refund(amount: int, user: Injected[str] = "") -> str:
    "Refund an amount."

if is_staff():
    @mcp.tool
    def erase(session: Injected[str] = '') -> str:
        "Erase it all."
"""
SECURITY = """
import functools

def logged(function):
    @functools.wraps(function)
    def wrapper(*args, **kwargs):
        try:
            return function(*args, **kwargs)
        except KeyError as problem:
            raise ValueError from problem
    return wrapper

def require_admin(function):
    return function

def log_access(function):
    return function

def retrying(function):
    @functools.wraps(function)
    def wrapper(*args, **kwargs):
        for _ in range(3):
            with suppress(OSError):
                return function(*args, **kwargs)
        raise TimeoutError
    return wrapper

class Audit: ...
class Timing: ...

def insist():
    assert context.user

def staff_only(function):
    @functools.wraps(function)
    def wrapper(*args, **kwargs):
        insist()
        return function(*args, **kwargs)
    return wrapper

def paid(function):
    @functools.wraps(function)
    def wrapper(*args, **kwargs):
        if context.is_free:
            return "Pay first."
        return function(*args, **kwargs)
    return wrapper

def role(name):
    def decorate(function):
        @functools.wraps(function)
        def wrapper(*args, **kwargs):
            if name not in context.roles:
                raise PermissionError
            return function(*args, **kwargs)
        return wrapper
    return decorate
"""


@pytest.mark.parametrize(
    ("old", "new", "unsafe"),
    [
        ("auth=verifier, ", "", ["erase", "refund"]),
        ("mcp.add_middleware(Audit(1))", "", ["erase", "refund"]),
        ("Audit(1)", "Timing()", ["erase", "refund"]),
        (", Audit(0)]", "]", ["erase", "refund"]),
        (", Audit(0)])", "])\nmcp.add_middleware(Audit(0))", []),
        ("[is_staff, ", "[", ["refund"]),
        ("[is_staff, ", "[by_day, is_staff, ", []),
        ('"pay"', '"read"', ["refund"]),
        ('"clerk"', '"guest"', ["refund"]),
        ("@staff_only\n", "", ["refund"]),
        ("@paid\n", "", ["refund"]),
        ("@require_admin", "", ["refund"]),
        ("user: Injected[str]", "user: str", ["refund"]),
        ("if is_staff():\n    @mcp.tool\n    def", "@mcp.tool\ndef", ["erase"]),
        ("user: Injected[str]", "user_id: str", ["refund"]),
        ("user: Injected[str]", "account: str", ["refund"]),
        ("user: Injected[str]", "db: Injected[str], user_id: str", ["refund"]),
        ("user: Injected[str]", "note: str = '', account: Injected[str]", []),
        (', user: Injected[str] = ""', "", []),
        ('@limiter.limit("5/minute")\n', "", ["refund"]),
        ("@casbin.enforce\n", "", ["refund"]),
        ("@tenacity.retry\n", "", []),
        ('@tracer.start_as_current_span("refund")\n', "", []),
        ("@functools.singledispatch\n", "", []),
        ("@logged", "", []),
        ("@retrying\n", "", []),
        ("@log_access\n", "", []),
        ("@paid", "@security.paid", []),
        ("@paid", "@charged", []),
        ('@role("clerk")', "@role(CLERK)", []),
        ('"audit"', '"guest"', ["refund"]),
        (
            "mcp.add_middleware(Audit(1))",
            "if by_day(): mcp.add_middleware(Audit(1))",
            ["erase", "refund"],
        ),
        ("if paid(): mcp.add_middleware(Timing())", "mcp.add_middleware(Timing())", []),
        (
            '@mcp.tool(auth=[is_staff, scopes("pay")])\n@role(AUDITOR)',
            '@role(AUDITOR)\n@mcp.tool(auth=[is_staff, scopes("pay")])',
            ["refund"],
        ),
        ("mcp.add_middleware(pace)", "", ["erase", "refund"]),
        ("session: Injected[str] = ''", "note: str = ''", []),
        ("session: Injected[str] = ''", "session_id: str = ''", ["erase"]),
        ("mcp.add_", "app = mcp\napp.add_", []),
    ],
)
def test_a_guard_that_is_gone_is_unsafe(project, old, new, unsafe):
    project.write({"app.py": GUARDED, "security.py": SECURITY})
    project.configure(sources=["app.py"], discover="marked", dispatch=False, ignore=["TF311"])
    project.generate()
    project.write({"app.py": GUARDED.replace(old, new)})
    found = changes(project, "--against", "generated")
    assert [tool for kind, tool, _ in found if kind == "unsafe"] == unsafe
    assert project.cli("diff", "--against", "generated").returncode == bool(unsafe)


def test_a_context_that_goes_is_not_taken_for_a_new_parameter(project):
    old = SERVER.replace("import MCP", "import Context, MCP").replace("(jar", "(ctx: Context, jar")
    new = SERVER.replace('"g"', '"g", tare: float = 0, note: str = ""')
    project.write(
        {"old/app.py": old, "new/app.py": new.replace("jar: str", "jar: str | None = ''")}
    )
    done = project.cli("diff", "--against", "old", "--to", "new")
    assert done.stdout.splitlines()[2:] == [
        "compatible",
        '  weigh: input.jar: is no longer required; now allows null; default "" added',
        "  weigh: input.tare, input.note: added",
    ]


DESK = """
from agents import Agent, RunContextWrapper, function_tool, input_guardrail

@input_guardrail
def on_topic(context, agent, text): ...
@input_guardrail
def polite(context, agent, text): ...
async def is_large(context, arguments, call): ...

@function_tool(needs_approval=is_large)
def refund(wrapper: RunContextWrapper, amount: int) -> str:
    "Refund an amount."

@function_tool
def track(context: RunContextWrapper) -> str:
    "Say where it is."

desk = Agent(name="Desk", tools=[refund, track], input_guardrails=[on_topic])
"""


@pytest.mark.parametrize(
    ("old", "new", "failing"),
    [
        (", input_guardrails=[on_topic]", "", {"unsafe"}),
        ("[on_topic]", "[polite]", {"unsafe"}),
        ("[on_topic]", "[on_topic, polite]", set()),
        ("=is_large", "=lambda *given: False", {"unsafe"}),
        ("=is_large", "=True", {"breaking"}),
        ("@function_tool\n", "@function_tool(is_enabled=False)\n", {"breaking"}),
        ("[refund, track]", "[refund]", {"breaking"}),
        ("wrapper: RunContextWrapper, amount: int", "amount: int, why: str = ''", set()),
        ("context: RunContextWrapper", "ctx: RunContextWrapper, context: str = ''", set()),
    ],
)
def test_the_guards_of_an_agent(project, old, new, failing):
    project.write({"old/app.py": DESK, "new/app.py": DESK.replace(old, new)})
    found = changes(project, "--against", "old", "--to", "new")
    assert found and {kind for kind, _, _ in found} - {"compatible"} == failing


def test_a_schema_that_clients_refuse_is_told(project):
    new = SERVER.replace('"g"', '"g", size: tuple[int, int] = (1, 1)')
    project.write({"old/app.py": SERVER, "new/app.py": new})
    assert "TF510 size" in project.cli("diff", "--against", "old", "--to", "new").stderr


PROMPTED = """
import geo, os
from fastmcp import FastMCP

mcp = FastMCP(instructions="Be kind.")

@mcp.prompt(name="greet")
def greet() -> str: ...

@mcp.resource("shop://{id}")
def page(id: str) -> str: ...

@mcp.tool(annotations={"readOnlyHint": True})
def track(order: str) -> str:
    "Say where an order is now."
"""


@pytest.mark.parametrize(
    ("old", "new", "told"),
    [
        ('"greet"', "os.getenv('A')", "unreadable\n  app:mcp: prompts.greet: cannot be read in"),
        ('"Be kind."', "os.getenv('A')", "wording\n  app:mcp: instructions cannot be read in"),
        ('id}")\ndef page(id', 'key}")\ndef page(key', "no changes"),
        ("tool(", "tool(description=os.getenv('A'), ", "new version is not read in full"),
        ("tool(", "tool(description=os.getenv('A'), ", "no changes in what can be read"),
        (
            "order: str) -> str",
            "order: str) -> geo.Place",
            "output: schema cannot be read in the new",
        ),
        (
            'annotations={"readOnlyHint": True}',
            "annotations=geo.hints()",
            "read_only true cannot be",
        ),
        ('now."', "now.\"\nmcp.disable(names={'track'})", "breaking\n  track: now taken away"),
        (
            'ck(order: str) -> str:\n    "Say',
            'ce(order: str) -> str:\n    "Tell',
            "renamed to trace",
        ),
        (
            'ck(order: str) -> str:\n    "Say where',
            'sh(order: str) -> str:\n    "Bin it if',
            "removed",
        ),
    ],
)
def test_what_became_of_it_is_told_truly(project, old, new, told):
    project.write({"old/app.py": PROMPTED, "new/app.py": PROMPTED.replace(old, new)})
    done = project.cli("diff", "--against", "old", "--to", "new")
    assert told in done.stdout + done.stderr


OVERRIDING = """
from fastmcp import FastMCP
from security import allow

class Server(FastMCP):
    async def _mcp_list_tools(self): ...
    async def _mcp_call_tool(self, key, arguments): ...

mcp = Server()

@mcp.tool(tags={"shop", "read"})
@allow(lambda user: user.is_staff)
def track() -> str:
    "Say where it is."
"""


@pytest.mark.parametrize(
    ("old", "new", "told"),
    [
        ("_mcp_list_tools", "_list_tools_mcp", []),
        ("user", "who", []),
        (
            "_mcp_call_tool",
            "log",
            ["unsafe", "  track: guards: the override of call_tool() is gone"],
        ),
        ('"read"', '"read", "new"', ["compatible", '  track: options: tags gained "new"']),
        ('"read"', '"new"', ["breaking", '  track: options: tags lost "read" and gained "new"']),
    ],
)
def test_a_guard_is_known_by_what_it_does(project, old, new, told):
    project.write({"old/app.py": OVERRIDING, "new/app.py": OVERRIDING.replace(old, new)})
    assert project.cli("diff", "--against=old", "--to=new").stdout.splitlines()[2:] == told


SUPERVISED = """
from langchain.agents import create_agent
from langchain.agents.middleware import HumanInTheLoopMiddleware, PIIMiddleware
from toolfreeze import tool

@tool(requires_confirmation=lambda to: "@" in to)
def send(to: str) -> str:
    "Send a letter."

asks = HumanInTheLoopMiddleware(interrupt_on={"send": True})
middleware = [asks, PIIMiddleware("email"), PIIMiddleware("ip")]
agent = create_agent("model", tools=[send], middleware=middleware)
"""


@pytest.mark.parametrize(
    ("old", "new", "told"),
    [
        ("True", "False", "guards: HumanInTheLoopMiddleware is gone"),
        (', PIIMiddleware("ip")', "", "guards: PIIMiddleware(ip) is gone"),
        ('"@"', '"!"', "options: the condition of requires_confirmation changed"),
    ],
)
def test_a_check_that_is_set_up_to_do_less(project, old, new, told):
    project.write({"old/app.py": SUPERVISED, "new/app.py": SUPERVISED.replace(old, new)})
    done = project.cli("diff", "--against", "old", "--to", "new")
    assert done.stdout.splitlines()[2:] == ["unsafe", f"  send: {told}"]


def test_an_array_that_loses_its_items_in_a_listing(project):
    def listing(**items):
        schema = {"type": "object", "properties": {"users": {"type": "array", **items}}}
        return json.dumps({"tools": [{"name": "restrict", "inputSchema": schema}]})

    project.write({"good.json": listing(items={"type": "string"}), "bad.json": listing()})
    found = changes(project, "--against", "good.json", "--to", "bad.json")
    assert found[0] == ("breaking", "restrict", "input.users")
    assert changes(project, "--against", "bad.json", "--to", "bad.json") == []


@pytest.mark.parametrize(
    ("old", "new", "status"),
    [
        ({"additionalProperties": True}, {"additionalProperties": False}, 1),
        ({}, {"additionalProperties": False}, 0),
        (
            {"properties": {"a": {"type": "string", "nullable": True}}},
            {"properties": {"a": {"type": "string"}}},
            1,
        ),
        (
            {"properties": {"a": {"type": "string"}}},
            {"properties": {"a": {"type": "string", "nullable": True, "example": "x"}}},
            0,
        ),
    ],
)
def test_two_listings(project, old, new, status):
    for name, schema in (("old", old), ("new", new)):
        tool = {"name": "find", "inputSchema": {"type": "object", **schema}}
        project.write({name: json.dumps({"tools": [tool]})})
    assert project.cli("diff", "--against=old", "--to=new").returncode == status


LOW_LEVEL = """
from mcp.server import Server
from mcp.types import Tool

app = Server("shop")

@app.list_tools()
async def listed():
    schema = {"type": "object", "properties": {"startAt": {"type": "integer"}}}
    return [Tool(name="orders_find", description="Find orders.", inputSchema=schema)]
"""
MOUNTED = """
from fastmcp import FastMCP

main, orders = FastMCP("The shop"), FastMCP("Orders")
main.mount(orders, "orders")

@orders.tool
def find(start_at: int = 0):
    "Find orders."
"""


@pytest.mark.parametrize(
    ("new", "breaking"),
    [
        (LOW_LEVEL.replace('"startAt"', '"limit": {"type": "integer"}, "startAt"'), []),
        (MOUNTED, [("breaking", "orders_find", "input.startAt")]),
    ],
)
def test_a_server_that_was_written_by_hand(project, new, breaking):
    project.write({"old/app.py": LOW_LEVEL, "new/app.py": new})
    found = changes(project, "--against", "old", "--to", "new")
    assert found and [each for each in found if each[0] == "breaking"] == breaking
    assert "options" not in [place for _, _, place in found]


AGENTS = """
from pydantic_ai import Agent

def weigh(jar: str) -> float:
    "Weigh a jar."

def label(jar: str) -> str:
    "Write a label for a jar."

cook = Agent(tools=[weigh, label])
clerk = Agent(tools=[label])
"""


def test_a_tool_that_one_agent_loses(project):
    project.write({"old/app.py": AGENTS, "new/app.py": AGENTS.replace("weigh, label", "weigh")})
    done = project.cli("diff", "--against", "old", "--to", "new")
    assert done.returncode == 1
    assert done.stdout.splitlines()[2:] == ["breaking", "  label: no longer offered by app:cook"]


def test_max_tokens_bounds_each_agent(project):
    project.write({"app.py": AGENTS})
    project.configure(sources=["app.py"], discover="marked", **{"max-tokens": 70})
    (error,) = (each for each in project.diagnostics() if each["severity"] == "error")
    assert error["message"].startswith("the tools of app:cook cost about ")


@pytest.mark.parametrize("old", ["HEAD", "generated/tools.json"])
def test_an_accepted_break_covers_no_later_one(released, old):
    def accept(reason):
        released.configure(sources=["app.py"], **{"accepted-changes": {"find": reason}})
        return released.cli("diff", "--against", old)

    released.write({"app.py": BEFORE.replace("int = 10", "int")})
    done = accept("Ten was too few.")
    assert done.returncode == 0 and "breaking, but: Ten was too few." in done.stdout
    released.generate()
    git(released, "commit", "-qam", "Break")
    released.write({"app.py": BEFORE.replace("int = 10", "str")})
    assert accept("Ten was too few.").returncode == 1
    assert accept("Ten was  too few. ").returncode == accept(" ").returncode == 1
    assert accept("It takes units now.").returncode == 0


@pytest.fixture
def reviewed(project):
    """Eight tools with the same break, and one with hostile new wording."""

    def source(hint, doc):
        many = "".join(f'def t{n}(a: {hint}) -> None:\n    "Do {n}."\n' for n in range(8))
        return f"{many}def weigh() -> None:\n    {doc!r}\n"

    start = "One two three four five six weigh a jar"
    project.write({"app.py": source("float", f"{start} with its lid.")})
    project.configure(sources=["app.py"]).generate()
    project.write({"app.py": source("int", f"{start} `<img>`\n::stop\x1b\u200b its lid.")})
    return lambda *words: project.cli("diff", "--against", "generated", *words).stdout


SHOP = r"""
from typing import Annotated
from fastmcp import FastMCP
from pydantic import Field
from security import is_staff

mcp = FastMCP("shop")
OrderId = Annotated[str, Field(pattern=r"^A\d+$")]

@mcp.tool(auth=is_staff)
def refund(order: OrderId) -> str:
    "Refund an order in full."

@mcp.tool
def track(order: OrderId) -> str:
    "Say where an order is, as of last night."

@mcp.tool
def find(query: str) -> list[str]:
    "Find orders."
"""


def test_the_report_in_the_manual(project):
    commit(project.write({"server.py": SHOP}), "v1.0")
    edited = SHOP.replace("(auth=is_staff)", "").replace("^A", "^[AB]").replace("find", "search")
    project.write({"server.py": edited.replace("as of last night", "right now")})
    pages.follow("docs/contract.md", project)


def test_the_text_report(reviewed):
    verdict, *rest = reviewed().splitlines()
    assert verdict.startswith("failed: 1 breaking, 1 wording; about ")
    assert rest == [
        "",
        "breaking",
        "  8 tools: input.a: no longer allows number",
        "    t0, t1, t2, t3, t4, t5, t6, t7",
        "",
        "wording",
        "  weigh: description changed",
        r"    ... six weigh a jar [-with-] {+`<img>` ::stop\x1b\u200b+} its lid.",
    ]


@pytest.mark.skipif(sys.platform == "win32", reason="it needs a pseudo-terminal")
def test_colour_on_a_terminal(reviewed, project, monkeypatch):
    monkeypatch.delenv("NO_COLOR", raising=False)
    command = [sys.executable, "-m", "toolfreeze", "diff", "--against", "generated"]
    shown = project.python(f"import pty; pty.spawn({command})")
    assert "\x1b[9;31mwith\x1b[0m" in shown


def test_the_markdown_report(reviewed):
    text = reviewed("--format", "markdown")
    assert text.startswith("**Tool contract: failed: 1 breaking")
    assert "- 8 tools: `input.a: no longer allows number`\n  <details>" in text
    assert r"<del>`with`</del> <ins>&#96;`<img>`&#96;` ::stop\x1b\u200b`</ins>" in text


def test_the_github_report(reviewed):
    _, broken, reworded = reviewed("--format", "github").splitlines()
    assert broken.startswith("::error file=app.py,line=1,col=1,title=breaking::t0, t1, ")
    assert reworded.startswith("::notice file=app.py,line=17,col=1,title=wording::weigh: ")


PETS = '''
from __future__ import annotations
from typing import Annotated, Literal
from pydantic import BaseModel, Field

class Cat(BaseModel):
    kind: Literal["cat"]
    kittens: list[Cat] = []
    lives: Annotated[int, Field(le=9)] = 9

class Dog(BaseModel):
    kind: Literal["dog"]

class Fish(BaseModel):
    kind: Literal["fish"]

def adopt(pet: Annotated[Cat | Dog, Field(discriminator="kind")]) -> Cat | None:
    """Adopt a pet."""
'''


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("Cat | Dog", "Cat | Dog | Fish", [("compatible", "input.pet")]),
        ("le=9", "le=7", [("breaking", "input.pet.lives"), ("compatible", "output.lives")]),
        ("-> Cat | None", "-> Cat | Dog | None", [("breaking", "output")]),
        ("Cat", "Feline", [("wording", "input"), ("wording", "output")]),
    ],
)
def test_through_references_unions_and_recursion(project, old, new, expected):
    project.write({"app.py": PETS}).configure(sources=["app.py"]).generate()
    project.write({"app.py": PETS.replace(old, new)})
    done = project.cli("diff", "--against", "generated/tools.json", "--format", "json")
    found = [(each["kind"], each["place"]) for each in json.loads(done.stdout)["changes"]]
    assert list(dict.fromkeys(found)) == expected, done.stdout


@pytest.mark.parametrize(
    ("loose", "tight"),
    [
        ("date", "Annotated[date, Field(ge=date(2030, 1, 1))]"),
        ("datetime", "AwareDatetime"),
        ("float | str", "Decimal"),
        ("dict[str, str]", "dict[int, str]"),
        ("list[int] | set[str]", "Annotated[list[int] | set[str], Field(max_length=2)]"),
        ("Annotated[Decimal, Field(max_digits=9)]", "Annotated[Decimal, Field(max_digits=5)]"),
        ("int | float", "Annotated[int | float, Field(ge=1)]"),
    ],
)
def test_a_constraint_that_has_no_keyword_breaks_when_it_narrows(project, loose, tight):
    source = """
        from datetime import date, datetime
        from decimal import Decimal
        from typing import Annotated
        from pydantic import AwareDatetime, Field
        def take(x: {}) -> None:
            "Take it."
    """
    project.write({"app.py": source.format(loose)}).configure(sources=["app.py"]).generate()
    project.write({"app.py": source.format(tight)})
    done = project.cli("diff", "--against", "generated/tools.json")
    assert done.returncode == 1 and "breaking\n  take: input.x: " in done.stdout


def listings(project, old, new):
    for name, tool in (("old", old), ("new", new)):
        listed = {"name": "find", "description": "Find it.", "inputSchema": {"type": "object"}}
        project.write({f"{name}.json": json.dumps([listed | tool])})
    return project.cli("diff", "--against", "old.json", "--to", "new.json").stdout.splitlines()


def test_a_tools_new_hints_are_one_entry(project):
    hints = {"annotations": {"readOnlyHint": True, "idempotentHint": True}}
    assert listings(project, {}, hints)[3:] == [
        "  find: options: idempotent true added; read_only true added"
    ]


def test_a_change_that_is_proved_harmless_is_not_called_incomparable(project):
    either = {"type": "object", "oneOf": [{"required": ["a"]}, {"required": ["b"]}]}
    assert listings(project, {"inputSchema": either}, {})[2:] == [
        "compatible",
        "  find: input: changed, in a way that breaks no caller",
    ]


def test_a_tool_with_an_unreadable_result_still_costs_tokens(project):
    source = """
        from fastmcp import FastMCP
        @FastMCP().tool({})
        def find() -> str:
            "Find it."
    """
    project.write({"a/app.py": source.format(""), "b/app.py": source.format("output_schema=f()")})
    report = json.loads(project.cli("diff", "--against", "a", "--to", "b", "--format=json").stdout)
    assert [each["place"] for each in report["unreadable"]] == ["output"]
    assert report["tokens"]["before"] == report["tokens"]["after"] > 0
