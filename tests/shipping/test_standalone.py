"""With `standalone`, production holds pydantic and the user's code, and nothing of ours."""

import shutil
import sys

import pytest

from projects import Project
from shipping.installs import succeeded, venv
from toolfreeze.builtin import Workspace, Workspaces, generated

SHOP = '''
    import asyncio
    from datetime import date

    from pydantic import BaseModel, field_validator

    class Order(BaseModel):
        item: str
        day: date

        @field_validator("item")
        @classmethod
        def _shout(cls, item):
            return item.upper()

    def add(a: int, b: int = 1) -> int:
        """Add."""
        return a + b

    def place(order: Order, user: str) -> str:
        """Place an order."""
        return f"{user} {order.item} {order.day:%Y}"

    async def hang() -> None:
        """Never answer."""
        await asyncio.Event().wait()

    def wipe() -> str:
        """Delete everything."""
        return "wiped"
'''
OPTIONS = {
    "add": {"name": "plus", "description": "Sum two numbers.", "tags": ["maths"]},
    "hang": {"timeout": 0.01},
    "wipe": {"requires_confirmation": True},
}
PRODUCTION = """
import asyncio, importlib.util, sys
assert importlib.util.find_spec("toolfreeze") is None

from shop.generated import ToolValidationError, tools

(offered,) = tools.select(tag="maths").schemas("anthropic")
print(offered["name"], offered["description"], "pydantic" in sys.modules)
print(tools.call("plus", '{"a": 2}'), asyncio.run(tools.acall("plus", {"a": "3"})))
try:
    tools.call("plus", {"a": "x"})
except ToolValidationError:
    print("refused")

calls = {"place": {"order": {"item": "tea", "day": "2031-01-01"}}, "hang": {}, "wipe": {}}
content = [{"type": "tool_use", "id": n, "name": n, "input": a} for n, a in calls.items()]
results = tools.bind(user="ada").run({"role": "assistant", "content": content})
print(results[0].text, "timed out" in results[1].text, results[2].pending)
results = tools.resume(results.to_json(), confirm=lambda call: True)
print(results.messages()[0]["content"][2]["content"])
"""
ANSWERS = "plus Sum two numbers. False\n3 4\nrefused\nada TEA 2031 True True\nwiped\n"


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("shop"))
    project.write({"shop/__init__.py": "", "shop/tools.py": SHOP}).configure(
        sources=["shop/tools.py"],
        output="shop/generated",
        standalone=True,
        inject=["user"],
        options=OPTIONS,
    ).generate()
    return project


@pytest.fixture(scope="module")
def python(tmp_path_factory):
    return venv(tmp_path_factory.mktemp("production"), "pydantic") / "python"


def test_from_a_zip(shop, python, project):
    archive = shutil.make_archive(project.folder / "app", "zip", shop.folder, "shop")
    assert succeeded(project.run(python, "-c", PRODUCTION, PYTHONPATH=archive)) == ANSWERS


def test_from_a_read_only_folder(shop, python, project):
    copy = shutil.copytree(shop.folder / "shop", project.folder / "shop")
    paths = [project.folder, copy, *copy.rglob("*")]
    for path in paths:
        path.chmod(path.stat().st_mode & 0o555)
    # Modes do not bind root, so the times show that nothing was written.
    before = [path.stat().st_mtime_ns for path in paths]
    try:
        assert succeeded(project.run(python, "-B", "-c", PRODUCTION)) == ANSWERS
        assert [path.stat().st_mtime_ns for path in paths] == before
    finally:
        for path in paths:
            path.chmod(0o700)


def test_it_passes_a_strict_type_check_with_no_toolfreeze(shop, python, tmp_path):
    flags = ["--strict", "--follow-imports=silent", f"--cache-dir={tmp_path}"]
    flags.append(f"--python-executable={python}")
    succeeded(shop.run(sys.executable, "-m", "mypy", *flags, "shop/generated"))


def test_turning_it_off_removes_the_runtime(project):
    project.write({"shop.py": SHOP}).configure(sources=["shop.py"]).generate()
    ordinary = project.output()
    project.configure(sources=["shop.py"], standalone=True).generate()
    assert "_runtime/toolset.py" in project.output()
    project.configure(sources=["shop.py"]).generate()
    assert project.output() == ordinary


@pytest.mark.parametrize("standalone_first", [True, False])
@pytest.mark.parametrize("kind", ["standalone", "ordinary", "built-in"])
def test_plus_joins_it_with_any_other(kind, standalone_first, freeze, tmp_path):
    ours, module = freeze(SHOP, standalone=True, inject=["user"], options=OPTIONS)
    packages = [sys.modules[f"{module.__name__}_frozen"]]
    if kind == "built-in":
        theirs = Workspaces(Workspace(tmp_path)).tools
        name = "list_directory"
        packages.append(generated)
    else:
        source = 'def other() -> str:\n "Other."\n return "other"'
        (theirs, module), name = freeze(source, standalone=kind == "standalone"), "other"
        packages.append(sys.modules[f"{module.__name__}_frozen"])
    left, right = (ours, theirs) if standalone_first else (theirs, ours)
    joined = (left + right).bind(user="ada")

    assert joined.schemas("openai") == left.schemas("openai") + right.schemas("openai")
    calls = {"place": {"order": {"item": "tea", "day": "2031-01-01"}}, name: {}, "wipe": {}}
    content = [{"type": "tool_use", "id": n, "name": n, "input": a} for n, a in calls.items()]
    placed, other, wipe = joined.run({"role": "assistant", "content": content})
    assert (placed.text, other.value, wipe.pending) == ("ada TEA 2031", theirs.call(name), True)
    for package in packages:
        for tool in ("plus", name):
            with pytest.raises(package.ToolValidationError):
                joined.call(tool, {"unknown": 1})
        with pytest.raises(package.ToolExecutionError, match="timed out"):
            joined.call("hang")
        with pytest.raises(package.ToolNotFoundError):
            joined.call("missing")
