"""What `generate` does to the output folder."""

import ast
import os
import sys

import pytest

from projects import COMMAND, Project
from toolfreeze.model import atomic_io


def tool(name, doc="Do it."):
    return f"def {name}() -> str:\n    {doc!r}\n    return {name!r}\n"


@pytest.fixture
def built(project):
    project.write({"app/a.py": tool("first"), "app/b.py": tool("second")})
    project.configure(sources=["app"]).generate()
    return project


def inodes(project):
    return {path: os.stat(project.folder / "generated" / path).st_ino for path in project.output()}


def test_only_files_that_change_are_touched(built):
    before = inodes(built)
    built.write({"app/b.py": tool("second", "Do it twice.")}).generate()
    touched = {path for path, inode in inodes(built).items() if inode != before[path]}
    assert "tools.json" in touched
    assert not touched & {"__init__.py", "dispatch/app_a.py", "dispatch/app_a.json"}


def test_a_rename_of_case_alone_keeps_the_output_where_case_is_ignored(built, monkeypatch):
    def on_disk(path):
        folder, name = os.path.split(path)
        names = os.listdir(folder) if os.path.isdir(folder) else []
        return os.path.join(folder, next((n for n in names if n.lower() == name.lower()), name))

    read, discard, replace = atomic_io.read, atomic_io.discard, os.replace
    monkeypatch.setattr(atomic_io, "read", lambda path: read(on_disk(path)))
    monkeypatch.setattr(atomic_io, "discard", lambda path: discard(on_disk(path)))
    monkeypatch.setattr(os, "replace", lambda old, new: replace(old, on_disk(new)))
    os.rename(built.folder / "app/b.py", built.folder / "app/B.py")
    built.generate()
    assert {"dispatch/app_B.py", "dispatch/app_B.json"} <= built.output().keys()
    assert built.cli("generate", "--check").returncode == 0


def test_without_dispatch_there_are_schemas_and_no_calls(built):
    done = built.configure(sources=["app"], dispatch=False, providers=["openai"]).generate()
    assert "2 tools" in done.stdout
    assert list(built.output()) == [
        "__init__.py",
        "__init__.pyi",
        "schemas/openai.json",
        "tools.json",
    ]
    script = """
        from generated import tools
        print(tools.names(), len(tools.select("first").schemas("openai")))
        print(tools.answer("first").text)
    """
    listed, refusal = built.python(script).splitlines()
    assert listed == "['first', 'second'] 1"
    assert "`dispatch = false`" in refusal
    assert "added third" in built.write({"app/c.py": tool("third")}).generate().stdout


def test_generate_says_what_the_tools_need_when_the_output_changes(project):
    source = """
        from fastmcp import Context
        from toolfreeze import Injected, Progress, tool
        @tool
        def free(progress: Progress, cache: Injected[dict] = {}): "Do it."
        @tool
        def mine(user: Injected[str]): "Do it."
        @tool
        def served(ctx: Context): "Do it."
        class Cart:
            @tool
            def add(self): "Do it."
        def register():
            @tool
            def price(): "Do it."
    """
    project.write({"t.py": source}).configure(sources=["t.py"], discover="marked")
    assert project.generate().stdout.splitlines()[-1] == (
        "1 tool needs `tools.attach(...)`; 2 tools need `tools.bind(...)`; "
        "1 tool needs a framework's context, which `adapt` supplies"
    )
    assert "tools.bind" not in project.generate().stdout


def test_a_package_may_export_a_tool_under_its_modules_name(project):
    project.write({"app/__init__.py": "from .find import find", "app/find.py": tool("find")})
    project.configure(sources=["app"]).generate()
    assert project.python("from generated import tools; print(tools.call('find'))") == "find\n"


def test_stale_files_go_and_other_peoples_stay(built):
    theirs = {"NOTES.md": b"a", "dispatch/mine.py": b"b", "schemas/mine.json": b"c"}
    Project(built.folder / "generated").write(theirs)
    (built.folder / "app/b.py").unlink()
    done = built.configure(sources=["app"], providers=["openai"]).generate()
    assert "removed second" in done.stdout
    output = built.output()
    assert theirs.items() <= output.items()
    assert not {"dispatch/app_b.py", "dispatch/app_b.json", "schemas/mcp.json"} & output.keys()


@pytest.mark.parametrize("name", ["__init__.py", "tools.json"])
def test_a_file_that_is_not_ours_is_not_replaced(name, project):
    project.write({"t.py": tool("first"), f"generated/{name}": "mine"}).configure(sources=["t.py"])
    done = project.cli("generate")
    assert done.returncode == 2
    assert "was not written by toolfreeze" in done.stderr
    assert project.output() == {name: b"mine"}


@pytest.mark.parametrize("above", [b"<<<<<<< HEAD\n", b"# A long licence.\n" * 200], ids=len)
def test_a_merge_conflict_or_a_licence_header_is_undone(above, built):
    before = built.output()
    conflicted = {path: above + data + b"=======\n" for path, data in before.items()}
    Project(built.folder / "generated").write(conflicted)
    built.generate()
    assert built.output() == before


def test_output_checked_out_with_crlf_is_fresh(built):
    files = {path: data.replace(b"\n", b"\r\n") for path, data in built.output().items()}
    Project(built.folder / "generated").write(files)
    assert built.cli("generate", "--check").returncode == 0
    assert built.python("from generated import tools; print(tools.call('first', ''))") == "first\n"


def test_an_error_writes_nothing_unless_told_to_keep_going(built):
    before = built.output()
    built.write({"app/c.py": tool("third") + "def broken(x): ..."})
    assert built.cli("generate").returncode == 1
    assert built.output() == before
    assert built.cli("generate", "--keep-going").returncode == 1
    assert list(built.records()) == ["first", "second", "third"]


@pytest.mark.parametrize("command", [["check"], ["generate", "--check"], ["generate", "--diff"]])
def test_a_dry_run_fails_on_stale_output_and_writes_nothing(command, built):
    assert built.cli(*command).returncode == 0
    before = built.output()
    done = built.write({"app/c.py": tool("third")}).cli(*command)
    assert done.returncode == 1
    assert "added third" in done.stdout
    assert ("+++ b/generated/tools.json" in done.stdout) == ("--diff" in command)
    assert built.output() == before


KILLED = """
import os, sys
from toolfreeze.cli import main
left, replace = int(sys.argv[1]), os.replace
def replace_or_die(*paths):
    global left
    if (left := left - 1) < 0:
        os._exit(9)
    replace(*paths)
os.replace = replace_or_die
main(["generate", "--no-cache"])
"""


@pytest.mark.parametrize("replaced", [0, 1, 4])
def test_a_killed_run_leaves_whole_files_and_the_next_one_finishes(replaced, built):
    old = built.output()
    built.write({"app/a.py": tool("third"), "app/c.py": tool("fourth")})
    built.generate("--out", "wanted")
    new = built.output("wanted")
    assert built.run(sys.executable, "-c", KILLED, replaced).returncode == 9
    for path, data in built.output().items():
        assert path.startswith("__pycache__/") or data in (old.get(path), new[path])
    built.generate()
    assert built.output() == new


def test_the_same_bytes_from_any_folder_and_hash_seed(tmp_path):
    source = """
        from typing import Literal
        from toolfreeze import tool
        KINDS = {"b", "a", "d", "c"}
        @tool(tags=KINDS)
        def pick(kind: Literal[*sorted(KINDS)], among: frozenset[str] = frozenset(KINDS)) -> str:
            "Pick."
    """
    outputs = []
    for seed in "12":
        project = Project(tmp_path / seed).write({"app/t.py": source}).configure(sources=["app"])
        done = Project(project.folder / "app").run(COMMAND, "generate", PYTHONHASHSEED=seed)
        assert done.returncode == 0, done.stdout
        outputs.append(project.output())
    assert outputs[0] == outputs[1]


@pytest.mark.parametrize(
    "text", ['"""; import os #', "back\\slash \\N{x}", "a\rb", "nul\0", "{{ 1 }} {% x %}", "\ud800"]
)
def test_text_stays_text(text, freeze, tmp_path):
    source = f"""
        from pathlib import Path
        from typing import Literal
        from toolfreeze import tool
        @tool(description={f"<{text}>"!a})
        def echo(where: Path, what: list[str] = [{text!a}]) -> list[str]:
            return what
    """
    tools, _ = freeze(source)
    assert tools.call("echo", {"where": "."}) == [text]
    assert tools.schemas("anthropic")[0]["description"] == f"<{text}>"
    for path in tmp_path.glob("*_frozen/**/*.py*"):
        assert path.suffix == ".pyc" or ast.parse(path.read_bytes())


def test_listing_imports_nothing_heavy_and_a_plain_call_no_pydantic(built):
    script = """
        import sys
        from generated import tools
        heavy = {"app", "asyncio", "black", "jinja2", "libcst", "pydantic", "pydantic_core"}
        tools.schemas("openai")
        print(sorted(heavy & sys.modules.keys()))
        tools.call("first", "{}")
        print(sorted(heavy & sys.modules.keys()), "app.b" in sys.modules)
    """
    assert built.python(script) == "[]\n['app', 'pydantic_core'] False\n"


def test_only_mcp_lists_a_tool_that_is_for_an_app(project):
    source = "def ask():\n    'Ask.'\n@tool(app_only=True)\ndef paint():\n    'Paint.'"
    project.write({"t.py": source}).configure(sources=["t.py"]).generate()
    listing = {path for path, data in project.output().items() if b'"paint"' in data}
    assert {path for path in listing if path.startswith("schemas/")} == {"schemas/mcp.json"}
    assert b'"ask"' in project.output()["schemas/openai.json"]


def test_unpacked_overloaded_and_single_dispatch_tools_are_called_as_python_would(freeze):
    source = """
        from functools import singledispatch
        from typing import NotRequired, Unpack, overload
        from pydantic import BaseModel
        from typing_extensions import TypedDict
        from toolfreeze import tool

        class Address(BaseModel):
            city: str
        class Parcel(TypedDict):
            to: Address
            kilos: NotRequired[int]
        @tool
        def ship(**parcel: Unpack[Parcel]) -> str:
            "Ship a parcel."
            return f"{parcel.get('kilos', 1)} kg to {parcel['to'].city}"

        @tool
        @singledispatch
        def describe(value: int | str) -> str:
            "Describe a value."
            return "text"
        describe.register(int, lambda value: "number")

        @overload
        def double(value: int) -> int: ...
        @overload
        def double(value: str) -> str: ...
        @tool
        def double(value: int | str) -> int | str:
            "Double a value."
            return value * 2
    """
    tools, _ = freeze(source, discover="marked")
    assert tools.call("ship", {"to": {"city": "Oslo"}}) == "1 kg to Oslo"
    assert [tools.call("describe", {"value": each}) for each in (1, "a")] == ["number", "text"]
    assert [tools.call("double", {"value": each}) for each in (1, "a")] == [2, "aa"]


def test_long_signatures_are_laid_out_as_black_would_without_importing_it(project):
    import black

    source = """
        from toolfreeze import Injected, tool
        def make():
            @tool
            async def a_tool_with_a_name_that_is_long(n: int, user: Injected[str]) -> str:
                "Do."
    """
    project.write({"app.py": source}).configure(sources=["app.py"], discover="marked")
    said = project.python("import sys, toolfreeze; toolfreeze.generate(); print(*sys.modules)")
    assert "black" not in said.split()
    code = project.output()["dispatch/app.py"].decode().replace("# fmt: off\n", "")
    assert black.format_str(code, mode=black.Mode()) == code
