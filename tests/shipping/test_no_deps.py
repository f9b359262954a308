"""Installed with --no-deps beside pydantic, toolfreeze runs tools whose source has `@tool`."""

import ast
import re
import shutil
import sys

import pytest

import pages
from projects import CHECKOUT, Project
from shipping.installs import succeeded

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


@pytest.mark.skipif(not shutil.which("zip"), reason="the recipe needs zip")
def test_the_serverless_recipe(project, wheel, tmp_path_factory):
    page = "docs/shipping.md#Serverless"
    pages.follow(page, project)
    (recipe,) = (text for kind, text in pages.blocks(page) if kind == "sh")
    words = ["sh", "-ec", recipe.replace("path/to/toolfreeze", str(wheel))]
    status, printed = pages.run(project, words)
    assert status == 0, printed

    deployed = Project(tmp_path_factory.mktemp("deployed"))
    shutil.unpack_archive(project.folder / "bundle.zip", deployed.folder)
    python = [sys.executable, "-S", "-B"]
    done = deployed.run(*python, "-v", "-c", PRODUCTION)
    assert succeeded(done) == "8.00 euros for ada\n"
    # Python names the file that each module's code came from.
    loaded = re.findall(rf"code object from '?({re.escape(str(deployed.folder))}.*)", done.stderr)
    assert loaded
    assert [path for path in loaded if ".pyc" not in path] == []
    refused = deployed.run(*python, "-m", "toolfreeze", "list", "quotes.py", "--no-cache")
    assert refused.returncode == 2
    assert "install toolfreeze with its dependencies" in refused.stderr


def test_the_runtime_imports_only_what_comes_with_pydantic():
    """The recipe's one call cannot reach every import that is inside a function."""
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
