"""No way of reaching a marker lets a file be skipped, and a file with no tool fails no build."""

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
