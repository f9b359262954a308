"""`verify` against a running server, and against stale output."""

import sys

import pytest

TOOLS = '''
    def add(a: int):
        """Add."""
    def drop():
        """Drop."""
'''
# It prints a banner, pings its client, and lists one tool a page.
SERVER = """
    import json, sys
    TOOLS = [
        {"name": "add", "description": "Add.", "inputSchema": {
            "type": "object", "properties": {"a": {"type": sys.argv[1]}}, "required": ["a"]}},
        {"name": "drop", "title": "Drop", "description": "Drop.", "inputSchema": {}},
    ]
    def send(**message):
        print(json.dumps(message), flush=True)
    print("starting")
    for message in map(json.loads, sys.stdin):
        if message.get("method") == "initialize":
            send(id=1, method="ping")
            send(id=message["id"], result={})
        elif message.get("method") == "tools/list":
            page = int(message["params"].get("cursor", 0))
            send(id=message["id"], result={"tools": [TOOLS[page]], "nextCursor": ["1", None][page]})
"""
ANSWER_ALL = """
import json, sys
for asked in map(json.loads, sys.stdin):
    print(json.dumps({"id": asked.get("id"), "result": json.loads(sys.argv[1])}), flush=True)
"""


@pytest.fixture
def frozen(project):
    project.write({"t.py": TOOLS, "server.py": SERVER}).configure(sources=["t.py"]).generate()
    return project


def test_a_command_is_asked_for_every_page(frozen):
    done = frozen.cli("verify", "--", sys.executable, "server.py", "integer")
    assert (done.returncode, done.stdout) == (
        0,
        "2 tools the same, 0 different, 0 not fully compared\n",
    )
    done = frozen.cli("verify", "--", sys.executable, "server.py", "string")
    assert done.returncode == 1
    assert 'add: parameter a, type: frozen "integer", live "string"' in done.stdout


@pytest.mark.parametrize("hint", ["Annotated[int, Field(le=9)]", "Literal[1, 2]"])
def test_a_constraint_that_a_server_lacks_fails(hint, frozen):
    head = "    from typing import Annotated, Literal\n    from pydantic import Field"
    frozen.write({"t.py": head + TOOLS.replace("a: int", f"a: {hint}")}).generate()
    done = frozen.cli("verify", "--", sys.executable, "server.py", "integer")
    assert done.returncode == 1
    assert "it is frozen, but absent live" in done.stdout


def test_a_server_may_leave_out_a_constraint_that_live_shows(frozen):
    source = "    from pydantic import PositiveInt" + TOOLS.replace("a: int", "a: PositiveInt")
    frozen.write({"t.py": source + "    offered = [add, drop]"})
    frozen.configure(sources=["t.py"], live="t:offered").generate()
    done = frozen.cli("verify", "--", sys.executable, "server.py", "integer")
    assert done.returncode == 0
    assert "add: note: the listing leaves out parameter a, exclusiveMinimum 0" in done.stdout


def test_a_server_that_refuses_the_handshake_is_listed_without_it(frozen):
    server = """
        import json, sys
        from mcp.server.mcpserver import MCPServer
        import t
        refusal = {"code": -32601, "message": "Method not found"}
        asked = json.loads(sys.stdin.buffer.raw.readline())
        print(json.dumps({"id": asked["id"], "error": refusal}), flush=True)
        server = MCPServer("s")
        server.add_tool(t.add)
        server.add_tool(t.drop)
        server.run()
    """
    frozen.write({"server.py": server}).generate()
    done = frozen.cli("verify", "--", sys.executable, "server.py")
    assert done.stdout == "2 tools the same, 0 different, 0 not fully compared\n"


@pytest.mark.parametrize(
    ("command", "said"),
    [
        (["./absent"], "cannot start './absent'"),
        ([sys.executable, "-c", ANSWER_ALL, "{}"], "its answer is malformed"),
        ([sys.executable, "-c", ANSWER_ALL, '{"tools": [1]}'], "listing is malformed"),
        ([sys.executable, "-c", "pass"], "the server ended before it answered initialize"),
        ([sys.executable, "-c", "import sys; sys.stdin.read()"], "did not answer initialize"),
    ],
)
def test_a_server_that_does_not_answer_fails(command, said, frozen):
    done = frozen.cli("verify", "--timeout", "0.3" if "did" in said else "60", "--", *command)
    assert done.returncode == 1
    assert said in done.stdout


def test_stale_output_fails_although_no_schema_changed(frozen):
    marked = "    from toolfreeze import tool\n    @tool(requires_confirmation=True)"
    frozen.write({"t.py": marked + TOOLS})
    done = frozen.cli("verify")
    assert done.returncode == 1
    assert "generated is stale: run `toolfreeze generate`" in done.stdout


def test_comparing_nothing_fails(project):
    source = '''
        from toolfreeze import tool
        def make():
            @tool
            def inner() -> int:
                """Inner."""
    '''
    project.write({"t.py": source}).configure(sources=["t.py"], discover="marked").generate()
    done = project.cli("verify")
    assert done.returncode == 1
    assert "nothing was compared" in done.stdout


@pytest.mark.parametrize("words", [["--live", "t"], ["--live", "t:x", "--", "server"]])
def test_bad_usage(words, frozen):
    assert frozen.cli("verify", *words).returncode == 2


def test_the_keys_of_unpacked_keywords_are_compared(project):
    source = '''
        from typing import NotRequired, TypedDict, Unpack
        class Parcel(TypedDict):
            weight: int
            note: NotRequired[str]
        def ship(**parcel: Unpack[Parcel]) -> int:
            """Ship."""
    '''
    project.write({"t.py": source}).configure(sources=["t.py"]).generate()
    assert project.cli("verify").stdout.startswith("1 tool the same")


def test_a_repeated_cursor_ends_the_listing(frozen):
    page = '{"tools": [], "nextCursor": "again"}'
    done = frozen.cli("verify", "--", sys.executable, "-c", ANSWER_ALL, page)
    assert "it is frozen, but not offered live" in done.stdout
