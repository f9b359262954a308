"""What users have written or stored against a release goes on working."""

import ast
import inspect
import json
import re
import shutil
import sys

import pytest

import pages
from projects import CHECKOUT, Project
from toolfreeze import Toolset
from toolfreeze.checks.rules import RULES

SAMPLES = sorted(path.parent for path in CHECKOUT.glob("tests/formats/*/*/calls.py"))
PAGES = ["README.md", *sorted(str(p.relative_to(CHECKOUT)) for p in CHECKOUT.glob("docs/**/*.md"))]
# It shows bad code on purpose.
PAGES.remove("docs/rules.md")


def copy_of(sample, tmp_path):
    shutil.copytree(sample, tmp_path, dirs_exist_ok=True)
    return Project(tmp_path)


@pytest.mark.parametrize("sample", SAMPLES, ids=lambda path: f"{path.parent.name}-{path.name}")
def test_stored_output_opens_and_runs(sample, tmp_path):
    project = copy_of(sample, tmp_path)
    project.python((sample / "calls.py").read_text(encoding="utf-8"))
    for path in sample.glob("generated/schemas/*.json"):
        listed = f"print(json.dumps(generated.tools.schemas({path.stem!r})))"
        printed = project.python(f"import generated, json; {listed}")
        assert json.loads(printed) == json.loads(path.read_bytes())


def test_a_stored_contract_can_be_compared(tmp_path):
    project = copy_of(CHECKOUT / "tests/formats/1/pending", tmp_path)
    project.configure(sources=["bank.py"])
    assert project.cli("diff", "--against", "generated/tools.json").returncode == 0
    project.write({"bank.py": (tmp_path / "bank.py").read_text().replace("def pay", "def send")})
    assert project.cli("diff", "--against", "generated/tools.json").returncode == 1


def test_a_stored_server_can_be_compared(tmp_path):
    project = copy_of(CHECKOUT / "tests/formats/3/shop", tmp_path)
    assert project.cli("diff", "--against", "generated/tools.json").returncode == 0
    server = (tmp_path / "shop/server.py").read_text()
    project.write({"shop/server.py": server.replace("@server.prompt()", "")})
    done = project.cli("diff", "--against", "generated/tools.json")
    assert done.returncode == 1
    assert "reorder" in done.stdout


def test_an_unknown_format_is_refused(tmp_path):
    project = copy_of(CHECKOUT / "tests/formats/1/pending", tmp_path)
    project.write({"generated/tools.json": '{"format": 1000, "tools": []}'})
    said = project.run(sys.executable, "-c", "import generated").stderr
    assert "format 1000" in said
    assert "upgrade toolfreeze, or regenerate" in said


def documented_nodes():
    """The syntax of every Python example, including those that need a service to run."""
    for page in PAGES:
        for language, text in pages.blocks(page):
            if language == "python":
                yield from ast.walk(ast.parse(text))


def test_the_names_that_the_manual_imports():
    imported = {
        (node.module, each.name)
        for node in documented_nodes()
        if isinstance(node, ast.ImportFrom) and node.module.partition(".")[0] == "toolfreeze"
        for each in node.names
    }
    assert ("toolfreeze", "tool") in imported
    for module, name in imported:
        exec(f"from {module} import {name}", {})


def test_the_calls_that_the_manual_makes_of_a_toolset():
    calls = [
        node
        for node in documented_nodes()
        if isinstance(node, ast.Call) and re.fullmatch(r"tools\.\w+", ast.unparse(node.func))
    ]
    assert calls
    for call in calls:
        keywords = {each.arg: None for each in call.keywords if each.arg}
        inspect.signature(getattr(Toolset, call.func.attr)).bind(None, *call.args, **keywords)


def test_the_rules_that_the_manual_names():
    texts = ((CHECKOUT / page).read_text(encoding="utf-8") for page in PAGES)
    prose = re.sub(r"```.*?```", "", " ".join(texts), flags=re.DOTALL)
    assert set(re.findall(r"\bTF\d{3}\b", prose)) <= {rule.code for rule in RULES}
