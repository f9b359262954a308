"""Installed with --no-deps beside pydantic, toolfreeze runs tools whose source has `@tool`."""

import ast
import sys

import pages
from projects import CHECKOUT
from shipping.installs import succeeded, uv, venv

PRODUCTION = """
from importlib.util import find_spec

from generated import tools
from handler import handle
from toolfreeze.builtin import TaskList
from toolfreeze.search import Catalogue

build = "black docstring_parser jinja2 jsonschema libcst packaging yaml".split()
assert not any(map(find_spec, build))

calls = [{"type": "tool_use", "id": "1", "name": "quote", "input": {"kilos": 2}}]
[reply] = handle({"user": "ada", "response": calls}, None)
print(reply["content"][0]["content"])

everything = tools.bind(user="ada") + TaskList().tools
everything.check()
conversation = Catalogue(everything).conversation()
conversation.tools.call("tool_search", {"query": "parcel"})
assert list(conversation.loaded) == ["quote"]
"""


def test_the_serverless_guide(project, wheel, tmp_path_factory):
    pages.follow("docs/guides/serverless.md", project)
    python = venv(tmp_path_factory.mktemp("production"), "pydantic") / "python"
    uv("pip", "install", "--python", python, "--no-deps", wheel)
    assert succeeded(project.run(python, "-c", PRODUCTION)) == "8.00 euros for ada\n"
    refused = project.run(python, "-m", "toolfreeze", "list", "--no-cache")
    assert refused.returncode == 2
    assert "install toolfreeze with its dependencies" in refused.stderr


def test_the_runtime_imports_only_what_comes_with_pydantic():
    """The guide's one call cannot reach every import that is inside a function."""
    allowed = {"annotated_types", "pydantic", "pydantic_core", "toolfreeze", "typing_extensions"}
    imported = set()
    for package in ("runtime", "search", "builtin"):
        for path in (CHECKOUT / "codegen/toolfreeze" / package).rglob("*.py"):
            for node in ast.walk(ast.parse(path.read_bytes())):
                if isinstance(node, ast.Import):
                    imported.update(each.name.partition(".")[0] for each in node.names)
                elif isinstance(node, ast.ImportFrom) and not node.level:
                    imported.add(node.module.partition(".")[0])
    # `annotationlib` is in the standard library from 3.14, and is imported only there.
    assert imported - sys.stdlib_module_names - {"annotationlib"} <= allowed
