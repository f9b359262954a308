"""The command line: diagnostics in each format, `list`, `call` and `verify`."""

import json
import os
import subprocess

import pytest

from projects import COMMAND

FAULTY = (
    'def find(é: int, title) -> str:\n    """Find.\n\n    Args:\n        é: A number.\n    """\n'
)
SHOP = '''
    from toolfreeze import Injected, tool

    @tool
    def add(a: int, b: int = 1) -> int:
        """Add."""
        return a + b

    @tool(requires_confirmation=True)
    def wipe() -> str:
        """Wipe."""
        return "wiped"

    @tool
    def whoami(user: Injected[str]) -> str:
        """Name the user."""
        return user

    def closures():
        @tool
        def inner(n: int) -> int:
            """Double."""
            return 2 * n
        return inner

    @tool
    def draft(): ...  # toolfreeze: skip
'''
BOUND = """
    from generated import tools
    import shop
    bound = tools.bind(user="u1").attach(shop.closures())
"""


@pytest.fixture
def faulty(project):
    return project.write({"t.py": FAULTY}).configure(sources=["t.py"], ignore=["TF103", "TF503"])


@pytest.fixture
def shop(project):
    project.write({"shop.py": SHOP, "wiring.py": BOUND})
    project.configure(sources=["shop.py"], discover="marked").generate()
    return project


def test_full_format_has_the_excerpt_and_the_remedy(faulty):
    assert faulty.cli("check").stdout.splitlines()[:4] == [
        "t.py:1:18: error TF201 the parameter title has no type hint",
        "  1 | def find(é: int, title) -> str:",
        "    |                  ^^^^^",
        "    = Add a type hint. If the app supplies the parameter, list it under `inject`.",
    ]


def test_json_format_is_all_of_stdout(faulty):
    assert json.loads(faulty.cli("check", "--format", "json").stdout) == [
        {
            "code": "TF201",
            "severity": "error",
            "message": "the parameter title has no type hint",
            "path": "t.py",
            "line": 1,
            "column": 18,
            "tool": "t:find",
        }
    ]


def test_github_format_keeps_text_as_text(project):
    source = "@tool(name='a%0A\\n::error::x')\ndef f() -> str:\n    'F.'\n"
    project.write({"t.py": source, "a,b:c.py": source}).configure(sources=["*.py"])
    path, name, _ = project.cli("check", "--format", "github").stdout.splitlines()
    assert path.startswith("::error file=a%2Cb%3Ac.py,line=1,col=1,title=TF003::")
    assert name.startswith("::error file=t.py,line=2,col=5,title=TF302::the name 'a%250A")


def test_a_path_needs_no_settings(project):
    project.write({"t.py": "def f() -> str:\n    'F.'"})
    assert "--public" in project.cli("generate", "t.py").stdout
    project.generate("t.py", "--public", "--out", "frozen")
    assert list(project.records("frozen")) == ["f"]


def test_naming_one_file_cannot_shrink_the_table(shop):
    done = shop.cli("generate", "shop.py")
    assert done.returncode == 2
    assert "--out" in done.stderr
    assert shop.cli("check", "shop.py").returncode == 0


def test_tracked_says_when_git_knows_no_source(shop):
    shop.run("git", "init")
    assert "`git add` them" in shop.cli("generate", "--tracked").stderr


def test_list_shows_costs_and_what_was_left_out(shop):
    listed = json.loads(shop.cli("list", "--format", "json").stdout)
    assert [each["name"] for each in listed["tools"]] == ["add", "inner", "whoami", "wipe"]
    assert listed["tools"][0]["tokens"] > listed["tools"][-1]["tokens"] > 0
    assert [each["source"] for each in listed["skipped"]] == ["shop:draft"]
    shop.write({"shop.py": SHOP.replace("a: int", "a")})
    assert "skipped shop:add: TF201" in shop.cli("list").stdout


@pytest.mark.parametrize(
    ("words", "status", "said"),
    [
        (["add", '{"a": 2}'], 0, "3"),
        (["add", '{"a": "x"}'], 1, "ToolValidationError"),
        (["ad"], 1, "ToolNotFoundError"),
        (["wipe"], 1, "pass --yes"),
        (["wipe", "--yes"], 0, "wiped"),
        (["whoami"], 1, "user"),
        (["whoami", "--toolset", "wiring:bound"], 0, "u1"),
        (["inner", '{"n": 4}', "--toolset", "wiring:bound"], 0, "8"),
        (["add", "--toolset", "wiring:shop"], 2, "not a Toolset"),
        (["add", "--toolset", "nowhere:tools"], 2, "cannot be imported"),
    ],
    ids=str,
)
def test_call(words, status, said, shop):
    done = shop.run(COMMAND, "call", *words)
    assert done.returncode == status, done.stderr
    assert said in (done.stderr if status else done.stdout)


def test_verify_reaches_nested_tools_through_a_toolset(shop):
    assert "3 tools the same, 0 different, 1 not fully" in shop.run(COMMAND, "verify").stdout
    done = shop.run(COMMAND, "verify", "--toolset", "wiring:bound")
    assert "4 tools the same, 0 different, 0 not fully" in done.stdout


def test_verify_shows_what_source_could_not(project):
    source = """
        def f(a: int) -> int:
            "F."
        exec("f.__annotations__['a'] = str")
    """
    project.write({"t.py": source}).configure(sources=["t.py"]).generate()
    done = project.run(COMMAND, "verify")
    assert done.returncode == 1
    assert 'f: input_schema.properties.a.type: frozen "integer", live "string"' in done.stdout


@pytest.mark.parametrize(
    ("statement", "said"), [("1 / 0", "ZeroDivisionError"), ("import os; os._exit(7)", "status 7")]
)
def test_verify_survives_an_import_that_fails(statement, said, project):
    project.write({"t.py": f"{statement}\ndef f() -> int:\n    'F.'"})
    project.configure(sources=["t.py"]).generate()
    done = project.run(COMMAND, "verify")
    assert done.returncode == 1
    assert said in done.stdout


@pytest.mark.skipif(not hasattr(os, "openpty"), reason="it needs a terminal")
def test_a_long_run_shows_progress_on_a_terminal(shop):
    script = (
        "from toolfreeze.cli import building, main\n"
        "building._QUIET_SECONDS = building._REFRESH_SECONDS = 0\n"
        "main(['check', 'shop.py', 'wiring.py', '--public', '--no-cache'])"
    )
    screen, terminal = os.openpty()
    command = [COMMAND.with_name("python"), "-c", script]
    subprocess.run(command, cwd=shop.folder, stderr=terminal, stdout=subprocess.PIPE, check=True)
    os.close(terminal)
    with open(screen, "rb", buffering=0) as stream:
        shown = stream.read(1000)
    assert b"reading shop" in shown
    assert b"freezing 1 of 2 modules" in shown
    assert shown.endswith(b"\r\x1b[K")
