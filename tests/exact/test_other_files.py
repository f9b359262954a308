"""A file that holds no tool does not fail the build."""

import pytest

TOOL = b"from toolfreeze import tool\n@tool\ndef ping() -> str:\n    'Answer.'\n"
LATIN = b"x = 1\n\n# caf\xe9\n"


@pytest.mark.parametrize(
    "data",
    [LATIN, b"import fastmcp\n" + LATIN, b"x = '" + b"a" * 2**21 + b"'", b"x = 1" + b" + 1" * 1500],
    ids=["latin-1", "latin-1-with-a-framework", "large", "long-chain"],
)
def test_without_a_tool(data, project):
    project.write({"app/tools.py": TOOL, "app/other.py": data})
    project.configure(sources=["app"], discover="marked").generate()
    assert list(project.records()) == ["ping"]


@pytest.mark.parametrize("data", [TOOL + LATIN, TOOL.decode().encode("utf-16")])
def test_with_a_tool(data, project):
    project.write({"app/tools.py": data}).configure(sources=["app"], discover="marked")
    assert [each["code"] for each in project.diagnostics()] == ["TF001"]


def test_with_a_guard_of_another_files_server(project):
    server = "from fastmcp import FastMCP\nmcp = FastMCP()\n@mcp.tool\ndef f() -> str: 'Answer.'"
    guard = b"from .tools import mcp\nmcp.remove_tool('f')\nx = 1" + b" + 1" * 1500
    project.write({"app/tools.py": server, "app/main.py": guard})
    project.configure(sources=["app"], discover="marked")
    assert [each["code"] for each in project.diagnostics()] == ["TF002"]
