"""`record`: what it writes down, and how the build uses it."""

import json
import shutil
import sys
import textwrap

import pytest

from projects import CHECKOUT

SAMPLE = CHECKOUT / "tests/formats/facts-1"
SECRET = "hunter2"


@pytest.fixture
def shop(project, monkeypatch):
    """The sample project with its facts. `installed` stands for its site-packages."""
    shutil.copytree(SAMPLE, project.folder, dirs_exist_ok=True)
    monkeypatch.syspath_prepend(project.folder / "installed")
    monkeypatch.setenv("PYTHONPATH", str(project.folder / "installed"))
    monkeypatch.setenv("SHOP_TOKEN", SECRET)
    return project


def edit(project, path, old, new):
    text = (project.folder / path).read_text()
    assert old in text
    project.write({path: text.replace(old, new).encode()})


def facts(project):
    files = sorted((project.folder / "toolfreeze-facts").glob("*"))
    return {path.name: path.read_text() for path in files}


def errors(project):
    return {each["code"] for each in project.diagnostics() if each["severity"] == "error"}


def record(project):
    done = project.cli("record")
    assert done.returncode == 0, done.stdout + done.stderr
    return done


def test_facts_of_format_1_build_with_nothing_installed(shop):
    shutil.rmtree(shop.folder / "installed")
    shop.write({"shop.py": b"raise SystemExit\n" + (SAMPLE / "shop.py").read_bytes()})
    shop.generate()
    tools = shop.records()
    orders = tools["orders"]["input_schema"]
    assert tools["orders"]["description"] == "List the newest orders."
    assert orders["properties"]["limit"] == {"type": "integer", "default": 10, "maximum": 50}
    assert orders["required"] == ["price"]
    assert orders["$defs"]["Money"]["properties"]["currency"]["default"] == "EUR"
    assert list(tools["restock"]["input_schema"]["properties"]) == ["item"]


def test_recording_again_writes_the_same_and_no_secret(shop):
    before = facts(shop)
    shutil.rmtree(shop.folder / "toolfreeze-facts")
    assert "TF202" in errors(shop)
    record(shop)
    assert facts(shop) == before
    shop.generate()
    assert SECRET not in json.dumps([facts(shop), shop.records()])
    assert shop.cli("verify").returncode == 0


def test_the_real_class_validates_calls(shop):
    shop.generate()
    code = """
        from generated import tools
        print(tools.call("orders", {"price": {"cents": 5}}))
        for arguments in ({"price": {"cents": 13}}, {"price": {"cents": 5}, "limit": 51}):
            try:
                tools.call("orders", arguments)
            except Exception as error:
                print(error)
    """
    made, unlucky, too_many = shop.python(code).splitlines()
    assert made == "Money 10"
    assert "unlucky" in unlucky
    assert "50" in too_many


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("le=settings.max_page", "le=settings.max_page * 2"),
        ("load_settings()", "load_settings(strict=True)"),
        ("import Money", "import Yen as Money"),
        ('"orders.md"', '"other.md"'),
        ("[orders, restock]", "[orders]"),
        ("def restock", "def refill"),
    ],
)
def test_an_edit_to_the_text_of_a_fact_asks_to_record_again(old, new, shop):
    shop.generate()
    edit(shop, "shop.py", old, new)
    done = shop.cli("generate")
    assert done.returncode == 1
    assert "TF601" in done.stdout
    assert "toolfreeze record" in done.stdout


def test_other_edits_are_read_from_source(shop):
    edit(shop, "shop.py", "item: str", "item: str, crates: int = 1")
    edit(
        shop,
        "shop.py",
        "Field(10, le=settings.max_page)",
        "Field(\n10,  # few\nle=settings.max_page,\n)",
    )
    edit(shop, "shop.py", '"orders.md"', "'orders.md'")
    edit(shop, "shop.py", "return f", "limit += 1\n    return f")
    shop.write({"shop.py": (shop.folder / "shop.py").read_bytes().replace(b"\n", b"\r\n")})
    shop.generate()
    assert list(shop.records()["restock"]["input_schema"]["properties"]) == ["item", "crates"]


def test_the_guard_refuses_a_call_after_an_edit_to_the_text_of_a_fact(shop):
    shop.generate()
    edit(shop, "shop.py", "load_settings()", "load_settings(strict=True)")
    done = shop.run(sys.executable, "-m", "toolfreeze", "call", "orders", '{"price": {"cents": 5}}')
    assert done.returncode == 1
    assert "toolfreeze generate" in done.stderr


def test_drift_is_found_and_a_new_fact_is_built(shop):
    shop.generate()
    before = facts(shop)
    edit(shop, "installed/vendor.py", "max_page=50", "max_page=75")
    for command in (["record", "--check"], ["verify"]):
        done = shop.cli(*command)
        assert done.returncode == 1
        assert "parameter limit: value.schema.maximum: recorded 50, live 75" in done.stdout
    assert facts(shop) == before
    record(shop)
    shop.generate()
    assert shop.records()["orders"]["input_schema"]["properties"]["limit"]["maximum"] == 75


def test_a_failed_import_loses_no_fact(shop):
    before = facts(shop)
    shop.write({"installed/vendor.py": "1 / 0"})
    done = shop.cli("record")
    assert done.returncode == 1
    assert "ZeroDivisionError" in done.stdout
    assert facts(shop) == before


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        ('"format": 1', '"format": 2', "needs a newer toolfreeze"),
        ('"facts": [', '<<<<<<< HEAD\n"facts": [', "cannot be read"),
        ('"kind": "option"', '"kind": "code"', "this is not a fact"),
    ],
)
def test_a_damaged_file_is_named(old, new, said, shop):
    edit(shop, "toolfreeze-facts/shop.json", old, new)
    done = shop.cli("generate")
    assert done.returncode == 2
    assert "shop.json" in done.stderr
    assert said in done.stderr


def test_a_fact_is_never_evaluated(shop):
    edit(shop, "toolfreeze-facts/shop.json", "List the newest orders.", "__import__('os')._exit(1)")
    shop.generate()
    assert shop.records()["orders"]["description"] == "__import__('os')._exit(1)"


def test_the_hook_reads_facts_that_git_knows(shop):
    shop.run("git", "init", "-q")
    shop.run("git", "add", "shop.py")
    assert "git add toolfreeze-facts" in shop.cli("generate", "--tracked").stderr
    shop.run("git", "add", "toolfreeze-facts")
    shop.generate("--tracked")


HEAD = """
import functools, json, os
from typing import Annotated, Literal
from pydantic import BaseModel, Field, create_model
from toolfreeze import tool
def later(value):
    return json.loads(json.dumps(value))
"""
SERVER = "from mcp.server.mcpserver import MCPServer\nlive = MCPServer('s')\n"
FIND = 'def find({}) -> str:\n    """Find a book."""\n'
WITH_DB = """
import inspect
def with_db(function):
    @functools.wraps(function)
    def wrapper(**keywords):
        return function(db=1, **keywords)
    signature = inspect.signature(function)
    wrapper.__signature__ = signature.replace(parameters=list(signature.parameters.values())[1:])
    return wrapper
"""
OWN_SCHEMA = """
class Isbn(str):
    @classmethod
    def __get_pydantic_core_schema__(cls, source, handler):
        return handler(Annotated[str, Field(min_length=13)])
"""
# Each case is a rule, a source that breaks it, and some text that is frozen once it is recorded.
REMEDIED = {
    "bound": ("TF202", "@tool\n" + FIND.format("n: Annotated[int, Field(le=later(7))]"), '": 7'),
    "choices": ("TF202", "@tool\n" + FIND.format("n: Literal[*later(['a', 'zz'])] | None"), "zz"),
    "alias": ("TF202", "@tool\n" + FIND.format("n: int = Field(alias=later('count'))"), "count"),
    "own-schema": ("TF203", OWN_SCHEMA + "@tool\n" + FIND.format("n: Isbn"), '"minLength": 13'),
    "branches": (
        "TF204",
        "if later(0):\n    Key = str\nelse:\n    Key = float\n@tool\n" + FIND.format("n: Key"),
        "number",
    ),
    "recursive": (
        "TF202",
        "class Tree(BaseModel):\n    below: list['Tree'] = Field(max_length=later(2))\n@tool\n"
        + FIND.format("a: Tree, b: Tree"),
        '"b": {"$ref": "#/$defs/Tree"}',
    ),
    "model": (
        "TF202",
        "from langchain_core.tools import tool\n"
        "class Query(BaseModel):\n    n: int = Field(le=later(7))\n"
        "@tool(args_schema=Query)\n" + FIND.format("n"),
        '"maximum": 7',
    ),
    "name": ("TF304", "@tool(name=later('seek'))\n" + FIND.format(""), '"name": "seek"'),
    "description": ("TF105", "@tool(description=later('Seek.'))\n" + FIND.format(""), "Seek."),
    "parameter-description": (
        "TF105",
        "@tool\n" + FIND.format("n: int = Field(description=later('How many.'))"),
        "How many.",
    ),
    "docstring": (
        "TF105",
        FIND.format("") + "find.__doc__ = later('Seek.')\nfind = tool(find)",
        "Seek.",
    ),
    "registration": (
        "TF405",
        SERVER + FIND.format("n: int") + "live.add_tool(globals()[later('find')], later('seek'))",
        '"name": "seek"',
    ),
    "registrar": (
        "TF403",
        SERVER
        + "def reader(function):\n"
        + "    live.add_tool(function, annotations=later({'readOnlyHint': True}))\n"
        + "    return function\n@reader\n"
        + FIND.format(""),
        '"read_only": true',
    ),
    "signature": (
        "TF401",
        SERVER + WITH_DB + "@live.tool()\n@with_db\n" + FIND.format("db, n: int"),
        '"properties": {"n"',
    ),
    "default": (
        "TF205",
        SERVER + "import yaml\n@live.tool()\n" + FIND.format("n: int = yaml.safe_load('1')"),
        '"properties": {"n"',
    ),
}


def with_source(project, source, **settings):
    live = {"live": "app:live"} if SERVER in source else {}
    project.write({"app.py": HEAD + textwrap.dedent(source)})
    return project.configure(sources=["app.py"], discover="marked", **live, **settings)


@pytest.mark.parametrize("case", REMEDIED)
def test_the_printed_remedy_works(case, project):
    code, source, frozen = REMEDIED[case]
    shown = with_source(project, source).cli("check").stdout
    assert code in shown
    assert "toolfreeze record" in shown
    record(project)
    assert code not in project.generate().stdout
    assert frozen in json.dumps(project.records())


def test_types_is_not_suggested_for_a_value(project):
    assert "`types`" not in with_source(project, REMEDIED["bound"][1]).cli("check").stdout


def test_a_type_that_has_no_schema_is_not_recorded(project):
    source = "import threading\n@tool\n" + FIND.format("n: threading.Thread")
    done = with_source(project, source).cli("record")
    assert done.returncode == 1
    assert "app:find: parameter n cannot be recorded" in done.stdout
    assert "`types`" in project.cli("check").stdout


def test_a_policy_is_not_recorded(project):
    record(with_source(project, "@tool(timeout=later(5))\n" + FIND.format("")))
    assert errors(project) == {"TF304"}


def test_a_wrapper_that_only_the_listing_shows_is_reported(project):
    wrapped = """
def checked(function):
    @functools.wraps(function)
    def wrapper(**keywords):
        raise PermissionError
    return wrapper
live.add_tool(eval("checked(find)"))
"""
    source = SERVER + FIND.format("") + wrapped
    record(with_source(project, source))
    assert "frozen calls would skip app:checked.<locals>.wrapper" in project.cli("check").stdout
    with_source(project, source, dispatch=False).generate()
    assert list(project.records()) == ["find"]


def test_the_listing_hides_a_parameter_and_leaves_a_tool_out(project):
    below = """
@live.tool()
def wipe() -> str:
    "Wipe."
exec('''
live.remove_tool("wipe")
del live._tool_manager.get_tool("find").parameters["properties"]["user"]
''')
"""
    source = SERVER + "@live.tool()\n" + FIND.format("n: int, user: str = ''") + below
    assert "tool wipe: the listing does not offer it" in record(with_source(project, source)).stdout
    project.generate()
    assert list(project.records()) == ["find"]
    assert list(project.records()["find"]["input_schema"]["properties"]) == ["n"]


def test_a_fact_that_source_can_tell_is_unused_and_removed(project):
    source = REMEDIED["bound"][1]
    record(with_source(project, source))
    with_source(project, source.replace("later(7)", "8")).generate()
    assert project.records()["find"]["input_schema"]["properties"]["n"]["maximum"] == 8
    record(project)
    assert facts(project) == {}
