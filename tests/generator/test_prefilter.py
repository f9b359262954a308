"""No way of reaching a marker lets a file be skipped, and a file with no tool fails no build."""

import re

import pytest

SERVER = """
from fastmcp import FastMCP
from langchain_core.tools import BaseTool
app = FastMCP()
mark = app.tool
class Base(BaseTool):
    def _run(self, n: int) -> int:
        return n
"""
FIND = 'def find(n: int) -> int:\n    """Find."""\n'
INDIRECT = {
    "alias": f"from .server import mark\n@mark\n{FIND}",
    "alias called": f"from .server import mark\n{FIND}mark(find)",
    "re-export": f"from .again import note\n@note\n{FIND}",
    "star": f"from .again import *\n@note\n{FIND}",
    "module": f"from . import server\n@server.mark\n{FIND}",
    "submodule": f"import shop\n@shop.server.mark\n{FIND}",
    "continuation": f"from .server \\\n    import mark\n@\\\nmark\n{FIND}",
    "brackets": f"from .server import mark\n@(mark)\n{FIND}",
    "subclass": (
        "from .server import Base\nclass Find(Base):\n"
        "    name: str = 'find'\n    description: str = 'Find.'"
    ),
    "loader": (
        f"from swarms import DynamicToolLoader as Loader\n{FIND}"
        "loader = Loader()\nloader.register(find)"
    ),
}


@pytest.fixture
def shop(project):
    def shop(source):
        again = "from .server import mark as note"
        files = {"__init__": "", "server": SERVER, "again": again, "t": source}
        project.write({f"shop/{name}.py": text for name, text in files.items()})
        project.configure(sources=["shop"], discover="marked", ignore=["TF004", "TF103"])
        return [each["code"] for each in project.diagnostics()]

    return shop


@pytest.mark.parametrize("form", INDIRECT)
def test_a_marker_that_is_reached_indirectly(form, shop, project):
    assert shop(INDIRECT[form]) == []
    assert list(project.records()) == ["find"]


@pytest.mark.parametrize(
    ("head", "codes"),
    [
        ("", []),
        ("# This tool(s) is old.\nfrom flask import route\n@route('/')", []),
        ("@app.tool", ["TF001"]),
        ("from .again import note\n@note", ["TF001"]),
    ],
)
def test_a_syntax_error_counts_only_where_there_are_tools(head, codes, shop):
    assert shop(f"{head}\ndef old():\n    print 'x'\n") == codes


def test_a_file_that_leads_to_no_marker_is_not_parsed(project, monkeypatch):
    monkeypatch.delattr("toolfreeze.source.parse.parse_module")
    source = "from functools import cache\nfrom .b import g\n@cache\ndef f():\n    'Not a tool.'"
    project.write({"shop/a.py": source, "shop/b.py": "def g(): ..."})
    project.configure(sources=["shop"], discover="marked")
    assert [each["code"] for each in project.diagnostics()] == ["TF004"]


@pytest.fixture
def parsed(monkeypatch):
    """All the text that libcst is given."""
    import libcst

    texts = []
    for name in ("parse_module", "parse_statement"):
        parse = getattr(libcst, name)
        monkeypatch.setattr(libcst, name, lambda text, p=parse: texts.append(text) or p(text))
    return texts


def test_only_what_tools_lead_to_is_parsed(project, parsed):
    head = "from .server import mark\nfrom .db import query\n"
    project.write({
        "shop/server.py": SERVER,
        "shop/t.py": f"{head}@mark\n{FIND}    return query(n)",
        "shop/db.py": "def query(n):\n    return 'in the database'",
        "shop/views.py": "from .db import query\nfrom langchain_core.messages import AIMessage",
    })  # fmt: skip
    project.configure(sources=["shop"], discover="marked").generate()
    assert list(project.records()) == ["find"]
    assert not re.search("return query|in the database|AIMessage", "".join(parsed))


GUARDS = {
    "handed the server": "def secure(server):\n    server.disable(names={'find'})",
    "in a class": "class secure:\n    def __init__(self, s):\n        s.disable(names={'find'})",
    "too new for Python 3.11": "def secure[T](server: T):\n    server.disable(names={'find'})",
    "no telling word": "def secure(server):\n    server.auth = object()",
}


@pytest.mark.parametrize("form", GUARDS)
def test_a_guard_in_a_file_that_names_no_framework(form, shop, project):
    project.write({"shop/safety.py": GUARDS[form]})
    source = f"from .server import app\nfrom .safety import secure\n@app.tool\n{FIND}secure(app)"
    assert shop(source) in (["TF305"], ["TF306"], ["TF307"])


@pytest.mark.parametrize(
    ("body", "guard"),
    [
        ("if name == 'app':\n        from .server import app\n        return app", "app.auth = 1"),
        ("return getattr(import_module(WHERE[name], __name__), name)", "app.add_middleware(1)"),
    ],
)
def test_a_guard_on_a_server_that_a_package_imports_late(body, guard, shop, project):
    assert shop(f"from .server import app\n@app.tool\n{FIND}") == []
    head = "from importlib import import_module\nWHERE = {'app': '.server'}"
    package = f"{head}\ndef __getattr__(name):\n    {body}"
    project.write({"shop/__init__.py": package, "shop/main.py": f"from shop import app\n{guard}"})
    assert [each["code"] for each in project.diagnostics()] == ["TF307"]


GIVERS = {
    "sys.modules": "import sys\napp = sys.modules['shop.server'].app",
    "sys.modules.get": "import sys\napp = sys.modules.get('shop.server').app",
    "__import__": "app = __import__('shop.server').server.app",
    "getattr": "import shop\napp = getattr(shop, 'server').app",
    "registry": "from .registry import SERVERS\napp = SERVERS['main']",
    "returned module": "from .registry import module\napp = module().app",
}
REGISTRY = """
from . import server
SERVERS = {}
def keep(app):
    SERVERS['main'] = app
def module():
    return server
keep(server.app)
"""


@pytest.mark.parametrize("giver", GIVERS)
@pytest.mark.parametrize(
    "guard", ["app.auth = 1", "app.middleware.append(1)", "add = app.add_middleware\nadd(1)"]
)
def test_a_guard_on_a_server_that_is_not_imported_by_name(giver, guard, shop, project):
    project.write({"shop/registry.py": REGISTRY, "shop/main.py": GIVERS[giver]})
    assert shop(f"from .server import app\n@app.tool\n{FIND}") == []
    project.write({"shop/main.py": f"{GIVERS[giver]}\n{guard}"})
    assert [each["code"] for each in project.diagnostics()] == ["TF307"]


def test_functions_that_another_module_lists(shop, project):
    project.write({"shop/plain.py": f"{FIND}def listed():\n    return [find]"})
    loop = "def main():\n    for each in listed():\n        app.add_tool(each)"
    assert shop(f"from .server import app\nfrom .plain import listed\n{loop}") == []
    assert list(project.records()) == ["find"]


def test_past_the_budget_only_the_tools_concerned_are_refused(project, monkeypatch):
    monkeypatch.setattr("toolfreeze.discover.flow.tracer.MAX_STEPS", 200)
    head = "from fastmcp import FastMCP\napp = FastMCP()\n@app.tool\n"
    project.write({
        "shop/t.py": head + FIND,
        "shop/main.py": "from .t import app\n" + "size = 1\n" * 300 + "app.disable()",
        "shop/other.py": head + FIND.replace("find", "seek"),
    })  # fmt: skip
    project.configure(sources=["shop"], discover="marked", ignore=["TF103"])
    found = [(e["code"], e["path"], e["tool"]) for e in project.diagnostics("--keep-going")]
    assert found == [("TF312", "shop/main.py", "shop.t:find"), ("TF405", "shop/main.py", None)]
    assert list(project.records()) == ["seek"]


def test_past_the_reserve_long_modules_are_named_and_short_ones_followed(project, monkeypatch):
    monkeypatch.setattr("toolfreeze.discover.flow.tracer.OWN_STEPS", 50)
    monkeypatch.setattr("toolfreeze.discover.flow.tracer.RESERVE_STEPS", 100)
    head = "from fastmcp import FastMCP\napp = FastMCP()\n"
    for name, lines in {"a": 120, "b": 120, "c": 0}.items():
        tool = FIND.replace("find", name) + f"app.tool({name})\n"
        project.write({f"shop/{name}.py": head + "size = 1\n" * lines + tool})
    project.write({"shop/notes.py": "size = 1\n"})
    project.configure(sources=["shop"], discover="marked", ignore=["TF103"], dispatch=False)
    warned = [(each["code"], each["path"]) for each in project.diagnostics()]
    assert (warned, list(project.records())) == ([("TF405", "shop/b.py")], ["a", "c"])

    with monkeypatch.context() as patch:
        patch.delattr("toolfreeze.discover.flow.schedule.Tracer")
        project.write({"shop/notes.py": "size = 2\n"})
        assert [(each["code"], each["path"]) for each in project.diagnostics()] == warned
    project.write({"shop/b.py": head + FIND.replace("find", "b") + "app.tool(b)\n"})
    assert (project.diagnostics(), list(project.records())) == ([], ["a", "b", "c"])


@pytest.mark.parametrize(
    "work",
    [
        # Each pass would triple the list.
        "def again(tools):\n    made = []\n    for each in tools:\n"
        + "".join(f"        if os.getenv('{e}'): made.append(each)\n" for e in "abc")
        + "    return made\n"
        + "tools = again(tools)\n" * 14,
        "rows = [*'x', " + "1, " * 60 + "]\ndef count(rows, tools):\n"
        "    return [a for a in rows for b in rows for c in rows for d in rows]\n"
        "count(rows, tools)\n",
    ],
    ids=["copies", "nested loops"],
)
def test_work_that_multiplies_is_followed_to_the_end(work, project):
    head = "import os\nfrom pydantic_ai import Agent, Tool\n" + FIND + "tools = [Tool(find)]\n"
    project.write({"shop/t.py": head + work + "agent = Agent(tools=tools)\n"})
    project.configure(sources=["shop"], discover="marked", ignore=["TF103"], dispatch=False)
    assert (project.diagnostics(), list(project.records())) == ([], ["find"])


@pytest.mark.parametrize(
    ("use", "is_changed"),
    [("c.LIMIT = 2", True), ("c.\uff2cIMIT = 2", True), ("print(LIMIT)", False)],
)
def test_a_file_that_imports_a_constant_may_assign_it_too(use, is_changed, shop, project):
    user = f"from . import c\nfrom .c import LIMIT\n{use}\n"
    project.write({"shop/c.py": "LIMIT = 1\n", "shop/user.py": user})
    mark = "from .server import mark\nfrom .c import LIMIT\n@mark(description=f'Up to {LIMIT}.')"
    assert bool(shop(f"{mark}\n{FIND}")) == is_changed


def test_a_result_that_may_be_itself_is_followed_to_the_end(project):
    store = "import os\nKEPT = {}\ndef opened():\n    return KEPT.get(os.name, os.other)\n"
    head = "from fastmcp import FastMCP\nfrom shop.store import KEPT, opened\n"
    work = (
        "def serve(server: FastMCP, key):\n    KEPT[key] = store = opened()\n    store.search([])\n"
    )
    tool = "app = FastMCP()\n@app.tool\n" + FIND
    project.write({"shop/t.py": head + tool + work, "shop/store.py": store})
    project.configure(sources=["shop"], discover="marked", ignore=["TF103"], dispatch=False)
    assert (project.diagnostics(), list(project.records())) == ([], ["find"])
