"""`record`: what it writes down, and how the build uses it."""

import json
import re
import shutil
import sys
import textwrap

import pytest

from projects import CHECKOUT
from toolfreeze.checks.rules import RULES
from toolfreeze.cli.isolated import Isolated
from toolfreeze.live.project import LiveProject
from toolfreeze.settings import load

each_format = pytest.mark.parametrize("shop", [1, 2], indirect=True)
SECRET = "hunter2"


@pytest.fixture
def shop(project, monkeypatch, request):
    """The sample project with its facts. `installed` stands for its site-packages."""
    sample = CHECKOUT / f"tests/formats/facts-{getattr(request, 'param', 1)}"
    shutil.copytree(sample, project.folder, dirs_exist_ok=True)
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
    """Records in this process, which has the frameworks imported already."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(sys, "path", list(sys.path))
        patch.setattr(sys, "dont_write_bytecode", True)
        live = LiveProject(load(str(project.folder / "pyproject.toml")))
        patch.setattr(Isolated, "call", lambda _, function, *args: function(live, *args))
        try:
            done = project.cli("record")
        finally:
            for name in ("app", "shop", "vendor"):
                sys.modules.pop(name, None)
    assert done.returncode == 0, done.stdout + done.stderr
    return done


@each_format
def test_stored_facts_build_with_nothing_installed(shop):
    shutil.rmtree(shop.folder / "installed")
    shop.write({"shop.py": b"raise SystemExit\n" + (shop.folder / "shop.py").read_bytes()})
    shop.generate()
    tools = shop.records()
    orders = tools["orders"]["input_schema"]
    assert tools["orders"]["description"] == "List the newest orders."
    assert orders["properties"]["limit"] == {"type": "integer", "default": 10, "maximum": 50}
    assert orders["required"] == ["price"]
    assert orders["$defs"]["Money"]["properties"]["currency"]["default"] == "EUR"
    assert list(tools["restock"]["input_schema"]["properties"]) == ["item"]


@pytest.mark.parametrize("shop", [2], indirect=True)
def test_a_stored_definition_builds_and_runs(shop):
    shop.generate()
    assert shop.records()["track"]["input_schema"]["properties"]["parcel"]["maxLength"] == 50
    code = "from generated import tools; print(tools.call('track', {'parcel': 'P1'}))"
    assert shop.python(code) == "P1 is on its way\n"


@each_format
def test_recording_again_writes_the_same_and_no_secret(shop):
    before = facts(shop)
    assert shop.cli("record", "--check").returncode == 0
    shutil.rmtree(shop.folder / "toolfreeze-facts")
    assert "TF202" in errors(shop)
    assert shop.cli("record").returncode == 0
    unchecked = re.compile(r'"(format|checksum)": .*')
    assert unchecked.sub("", facts(shop)["shop.json"]) == unchecked.sub("", before["shop.json"])
    shop.generate()
    assert SECRET not in json.dumps([facts(shop), shop.records()])
    assert shop.cli("verify").returncode == 0


@each_format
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
@each_format
def test_an_edit_to_the_text_of_a_fact_asks_to_record_again(old, new, shop):
    shop.generate()
    edit(shop, "shop.py", old, new)
    done = shop.cli("generate")
    assert done.returncode == 1
    assert "TF601" in done.stdout
    assert "toolfreeze record" in done.stdout


def test_recording_again_ends_the_error(shop):
    edit(shop, "shop.py", "le=settings.max_page", "le=settings.max_page * 2")
    assert errors(shop) == {"TF601"}
    record(shop)
    shop.generate()
    assert shop.records()["orders"]["input_schema"]["properties"]["limit"]["maximum"] == 100


@each_format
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


def test_a_formatter_or_a_new_use_of_a_value_outdates_no_fact(shop):
    record(shop)
    edit(shop, "shop.py", "le=settings.max_page", "le=(\nsettings.max_page\n)")
    edit(shop, "shop.py", '"orders.md"', '"orders" ".md"')
    edit(shop, "shop.py", "offered =", "print(settings)\noffered =")
    assert not errors(shop)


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
        ('"format": 1', '"format": 3', "needs a newer toolfreeze"),
        ('"facts": [', '<<<<<<< HEAD\n"facts": [', "cannot be read"),
        ('"kind": "option"', '"kind": "code"', "this is not a fact"),
        ('"maximum": 50', '"anyOf": 50', "parameter limit is malformed"),
        ('"optional": true', '"alias": 5', "is malformed"),
        ('"optional": true', '"fields": ["__base__"]', "is malformed"),
        ('"value": {}', '"value": {"hidden": [1]}', "tool restock is malformed"),
        ('"value": {}', '"value": {"options": {"requires_confirmation": false}}', "is malformed"),
        ('"value": {}', '"value": {"options": {"timeout": 5}}', "is malformed"),
    ],
)
def test_a_damaged_file_is_named(old, new, said, shop):
    edit(shop, "toolfreeze-facts/shop.json", old, new)
    done = shop.cli("generate")
    assert done.returncode == 2
    assert "shop.json" in done.stderr
    assert said in done.stderr


def test_a_file_may_have_a_bom_and_crlf(shop):
    shop.generate()
    before = shop.output()
    text = "\ufeff" + facts(shop)["shop.json"].replace("\n", "\r\n")
    shop.write({"toolfreeze-facts/shop.json": text.encode()}).generate()
    assert shop.output() == before


def test_a_renamed_module_does_not_lose_its_listed_tools(shop):
    (shop.folder / "shop.py").rename(shop.folder / "store.py")
    done = shop.configure(sources=["store.py"]).cli("generate")
    assert done.returncode == 2
    assert "the module shop, which is gone: run `toolfreeze record`" in done.stderr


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
from typing import Annotated, Literal, TypedDict, Unpack
from pydantic import BaseModel, Field, create_model
from toolfreeze import tool
def later(value):
    return json.loads(json.dumps(value))
TOP = later(7)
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
SETS_DOC = """
def documented(function):
    function.__doc__ = later("Seek.")
    return function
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
    "docstring-decorator": (
        "TF105",
        SETS_DOC + "@tool\n@documented\n" + FIND.format(""),
        "Seek.",
    ),
    "unpacked-key": (
        "TF202",
        "class Keys(TypedDict):\n    m: str\n    n: Annotated[int, Field(le=TOP)]\n"
        "@tool\n" + FIND.format("**keys: Unpack[Keys]"),
        '"n": {"type": "integer", "maximum": 7}',
    ),
    "dict-of-types": (
        "TF202",
        "from claude_agent_sdk import tool\n"
        "@tool('find', 'Find.', {'n': Annotated[int, Field(le=TOP)]})\n" + FIND.format("args"),
        '"n": {"type": "integer", "maximum": 7}',
    ),
    "computed-schema": (
        "TF202",
        "from claude_agent_sdk import tool\n"
        "@tool('find', 'Find.', later({'type': 'object', 'properties': {'isbn': {}}}))\n"
        + FIND.format("args"),
        "isbn",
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
    "output": (
        "TF106",
        "from fastmcp import FastMCP\nmcp = FastMCP()\n"
        + "@mcp.tool(output_schema=later({'type': 'object', 'maxProperties': 3}))\n"
        + FIND.format(""),
        '"maxProperties": 3',
    ),
    "low-level listing": (
        "TF407",
        "from mcp import types\nfrom mcp.server import Server\n"
        + "async def listed(context, params):\n"
        + "    tool = later({'name': 'seek', 'inputSchema': {'type': 'object'}})\n"
        + "    return types.ListToolsResult(tools=[types.Tool(**tool)])\n"
        + "def seek() -> str: ...\nlive = Server('library', on_list_tools=listed)\n",
        '"name": "seek"',
    ),
    "prompt": (
        "TF412",
        SERVER
        + "@live.prompt(description=later('Plan.'))\ndef plan(): ...\n@live.tool()\n"
        + FIND.format("n: int"),
        '"properties": {"n"',
    ),
    "edit": (
        "TF413",
        SERVER
        + "@live.tool()\n"
        + FIND.format("n: int")
        + "live._tool_manager.get_tool('find').description = 'Seek.'",
        '"description": "Seek."',
    ),
    "default": (
        "TF205",
        SERVER + "import yaml\n@live.tool()\n" + FIND.format("n: int = yaml.safe_load('1')"),
        '"properties": {"n"',
    ),
}


def with_source(project, source, **settings):
    if SERVER in source or "\nlive = " in source:
        settings["live"] = "app:live"
    project.write({"app.py": HEAD + textwrap.dedent(source)})
    return project.configure(sources=["app.py"], discover="marked", **settings)


@pytest.mark.parametrize("case", REMEDIED)
def test_the_printed_remedy_works(case, project):
    code, source, frozen = REMEDIED[case]
    shown = with_source(project, source, dispatch=code != "TF413").cli("check").stdout
    assert code in shown
    assert "toolfreeze record" in shown
    record(project)
    assert code not in project.generate().stdout
    assert frozen in json.dumps(project.records())


def test_every_remedy_that_names_record_is_applied():
    naming = {rule.code for rule in RULES if "toolfreeze record" in rule.remedy}
    assert naming == {"TF601", *(code for code, _, _ in REMEDIED.values())}


def test_a_property_is_recorded_and_read_from_its_instance(project):
    source = """
from pydantic import AfterValidator
class Limits:
    @property
    def top(self):
        return 7
    def doubled(self, n):
        return 2 * n
limits = Limits()
@tool
def find(n: Annotated[int, Field(le=limits.top), AfterValidator(limits.doubled)]) -> int:
    "Find."
    return n
"""
    record(with_source(project, source))
    project.generate()
    assert project.records()["find"]["input_schema"]["properties"]["n"]["maximum"] == 7
    assert (
        project.python("from generated import tools; print(tools.call('find', {'n': 7}))") == "14\n"
    )


def test_types_is_not_suggested_for_a_value(project):
    assert "`types`" not in with_source(project, REMEDIED["bound"][1]).cli("check").stdout


def test_a_type_that_has_no_schema_is_not_recorded(project):
    source = "import threading\n@tool\n" + FIND.format("n: threading.Thread")
    done = with_source(project, source).cli("record")
    assert done.returncode == 1
    assert "app:find: parameter n cannot be recorded" in done.stdout
    assert "`types`" in project.cli("check").stdout


def test_a_policy_is_not_recorded(project):
    source = "@tool(timeout=later(5))\n" + FIND.format("") + "live = [find]"
    record(with_source(project, source, live="app:live"))
    assert errors(project) == {"TF304"}


def test_a_docstring_is_recorded_only_as_far_as_it_is_shown(project, monkeypatch):
    monkeypatch.setenv("SHOP_TOKEN", SECRET)
    text = "Seek.\n\nArgs:\n  n: A count.\n  key: Or {0}.\n\nExample:\n  find(1, {0})"
    below = f"find.__doc__ = {text!r}.format(os.environ['SHOP_TOKEN'])\nfind = tool(find)"
    record(with_source(project, FIND.format("n: int, key: str") + below, inject=["key"]))
    (fact,) = json.loads(facts(project)["app.json"])["facts"]
    assert fact["value"] == {"description": "Seek.", "parameters": {"n": "A count."}}


LEADS_FAR = """
class Limits:
    def __init__(self):
        self.low = later(1)
    def high(self):
        return 9
    def unused(self):
        return "unused"
limits = Limits()
limits.step = 2
class Author(BaseModel):
    id: int
    age: int = Field(ge=limits.low, le=Limits().high(), multiple_of=limits.step)
class Book(BaseModel):
    author: Author
    pages: int
"""


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("pages: int", "pages: int\n    id: int", {"TF601"}),
        ("author: Author\n    pages: int", "pages: int\n    author: Author", {"TF601"}),
        ("later(1)", "later(2)", {"TF601"}),
        ("return 9", "return 8", {"TF601"}),
        ("step = 2", "step = 3", {"TF601"}),
        ('later("Seek.")', 'later("Look.")', {"TF601"}),
        ('"unused"', '"still unused"', set()),
    ],
)
def test_a_fact_is_tied_to_all_that_its_text_leads_to(old, new, expected, project):
    source = LEADS_FAR + SETS_DOC + "@tool\n@documented\n" + FIND.format("book: Book")
    record(with_source(project, source))
    edit(project, "app.py", old, new)
    assert errors(project) == expected


@pytest.mark.parametrize(
    "source",
    [
        "@tool(description=later('Seek.'))\n" + FIND.format(""),
        FIND.format("") + "find.__doc__ = later('Seek.')\nfind = tool(find)",
        SETS_DOC + "@tool\n@documented\n" + FIND.format(""),
    ],
)
def test_a_description_under_options_ends_the_warning(source, project):
    assert with_source(project, source, options={"find": {"description": "D."}}).diagnostics() == []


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
    edit(project, "app.py", "n: int", "count: int")
    assert not errors(project)
    edit(project, "app.py", "user: str", "account: str")
    assert errors(project) == {"TF601"}


def test_a_fact_that_source_can_tell_is_unused_and_removed(project):
    source = REMEDIED["bound"][1]
    record(with_source(project, source))
    with_source(project, source.replace("later(7)", "8")).generate()
    assert project.records()["find"]["input_schema"]["properties"]["n"]["maximum"] == 8
    record(project)
    assert facts(project) == {}


@pytest.mark.parametrize(
    ("value", "where"),
    [
        ("os.environ['SHOP_URL']", "variable SHOP_URL"),
        ("os.environ['SHOP_' + 'URL'].split(':')[2][:7]", "variable SHOP_URL"),
        ("os.environ['TENANT']", "variable TENANT"),
        ("os.environ['TENANT'].upper()", "variable TENANT"),
        ("os.environ['SHOP_URL'][-15:-11]", "variable SHOP_URL"),
        ("__import__('base64').b64encode(os.environb[b'SHOP_URL']).decode()", "variable SHOP_URL"),
        ("__import__('hashlib').sha256(os.environb[b'TENANT']).hexdigest()[:8]", "variable TENANT"),
        ("str(len(os.environ['TENANT']) > 0)", None),
        ("__import__('local_keys').KEY", "local_keys.py, which git ignores"),
        ("open('.env').read().split('=')[1]", ".env, which git ignores"),
        ("open('notes.txt').read()", None),
    ],
)
def test_a_private_value_is_not_recorded(project, monkeypatch, value, where):
    monkeypatch.setenv("SHOP_URL", f"postgresql://shop:{SECRET}@db.example")
    monkeypatch.setenv("TENANT", "acme")
    source = f"""
        import os
        from toolfreeze import tool

        @tool(description="Query " + {value})
        def query() -> str: ...
    """
    files = {"local_keys.py": "KEY = 'k-123456'", ".env": "KEY=e-123456", "notes.txt": "n-123456"}
    project.write({"app.py": source, ".gitignore": "local_keys.py\n.env", **files})
    project.configure(sources=["app.py"]).run("git", "init")
    done = project.cli("record")
    assert (done.returncode, bool(facts(project))) == ((1, False) if where else (0, True))
    assert (where or "1 fact") in done.stdout


@pytest.mark.parametrize("kind", ["int", "float"])
def test_a_number_from_the_environment_is_not_recorded(project, monkeypatch, kind):
    monkeypatch.setenv("CREDIT", "350")
    source = "@tool\n" + FIND.format(f"n: float = Field(le={kind}(os.environ['CREDIT']))")
    done = with_source(project, source).cli("record")
    assert (done.returncode, facts(project)) == (1, {})
    assert "parameter n holds a value from the environment variable CREDIT" in done.stdout


def test_ignored_output_that_the_project_reads_is_not_private(project):
    source = "@tool\n" + FIND.format("n: int = Field(le=later(6) * 7)")
    record(with_source(project, source))
    project.generate()
    with_source(project, source + "open('generated/tools.json').close()")
    project.write({".gitignore": "generated"}).run("git", "init")
    assert project.cli("record").returncode == 0
