"""No state of the cache changes what a build gives."""

import os
import random
import subprocess
import sys

import pytest

from projects import COMMAND

NAMES = ["a", "b", "c", "d", "e"]


def module(name, chance):
    other = chance.choice(NAMES)
    base = chance.choice(
        [
            "Base = int",
            "Base = str",
            f"from app.{other} import Key as Base",
            f"Base = float\nfrom .{other} import *",
            f"from . import {other}\nBase = {other}.Model",
            "from app import Base",
        ]
    )
    marker = chance.choice(["@tool", "@tool", "", f"@tool(name='{other}')", "@mark"])
    return f"""
from pydantic import BaseModel
from app import mark
{base}
Key = list[Base]
class Model(BaseModel):
    size: int = {chance.randrange(3)}
{marker}
def {name}(key: Key, model: Model) -> {chance.choice(["str", "Model"])}:
    "Version {chance.randrange(3)}."
{chance.choice([""] * 9 + ["def broken(:"])}
"""


def change(project, chance):
    name = chance.choice(NAMES)
    files = sorted(path for path in project.folder.glob("app/**/*.py") if path.parent.name != "app")
    files += sorted(project.folder.glob("app/?.py"))
    match chance.choice(["edit"] * 4 + ["rename", "delete", "package", "init", "settings"]):
        case "rename" if files:
            chance.choice(files).replace(project.folder / f"app/{name}.py")
        case "delete" if files:
            chance.choice(files).unlink()
        case "package":
            project.write({f"app/{name}/__init__.py": module(name, chance)})
        case "init":
            mark = chance.choice(["from toolfreeze import tool as mark", "def mark(f): return f"])
            project.write({"app/__init__.py": f"Base = {chance.choice(['bool', 'bytes'])}\n{mark}"})
        case "settings":
            project.configure(
                sources=["app"],
                discover=chance.choice(["marked", "public"]),
                strict=chance.random() < 0.5,
                prefixes=chance.choice([{}, {f"app.{name}": "x_"}]),
            )
        case _:
            project.write({f"app/{name}.py": module(name, chance)})


@pytest.fixture
def cache(tmp_path_factory, monkeypatch):
    """The folder of every project's cache, which is empty so far."""
    home = tmp_path_factory.mktemp("home")
    monkeypatch.setenv("XDG_CACHE_HOME", str(home))
    return home / "toolfreeze/build"


@pytest.fixture
def app(project, cache):
    chance = random.Random(3)
    project.write({f"app/{name}.py": module(name, chance) for name in NAMES})
    project.write({"app/__init__.py": "Base = bool\nfrom toolfreeze import tool as mark"})
    return project.configure(sources=["app"], discover="marked")


def assert_as_without_a_cache(project):
    cached = project.diagnostics("--keep-going")
    assert cached == project.diagnostics("--keep-going", "--no-cache", "--out", "fresh")
    assert project.output() == project.output("fresh")


@pytest.mark.parametrize("seed", range(4))
def test_random_edits_renames_and_deletions(seed, app):
    chance = random.Random(seed)
    tables = set()
    for _ in range(25):
        change(app, chance)
        assert_as_without_a_cache(app)
        tables.add(app.output()["tools.json"])
    assert len(tables) > 5


@pytest.mark.parametrize(
    "damage",
    [lambda data: b"", lambda data: data[:-9], lambda data: data.replace(b"Version", b"Forgery")],
    ids=["empty", "cut", "edited"],
)
def test_a_damaged_cache(damage, app, cache):
    app.cli("generate", "--keep-going")
    for path in cache.glob("*/*"):
        path.write_bytes(damage(path.read_bytes()))
    (app.folder / "generated/tools.json").unlink()
    assert_as_without_a_cache(app)


def test_a_cache_that_cannot_be_written(app, cache):
    cache.parent.write_text("a file in the folder's place")
    assert_as_without_a_cache(app)


def test_runs_at_once(app):
    command = [COMMAND, "generate", "--keep-going"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    runs = [subprocess.Popen(command, cwd=app.folder, **pipes) for _ in range(3)]
    assert [run.communicate()[1] for run in runs] == [b""] * 3
    together = app.output()
    assert_as_without_a_cache(app)
    assert app.output() == together


def test_the_cache_is_private_and_outside_the_project(app, cache):
    app.write({".toolfreeze_cache/SyntaxTree/0": "left by an earlier release"})
    app.cli("generate", "--keep-going")
    assert sorted(os.listdir(app.folder)) == ["app", "generated", "pyproject.toml"]
    (folder,) = cache.iterdir()
    assert folder.stat().st_mode & 0o777 == 0o700
    assert any(folder.iterdir())


def test_a_folder_that_others_can_reach_is_not_used(app, cache):
    app.cli("check")
    (folder,) = cache.iterdir()
    for path in folder.iterdir():
        path.unlink()
    folder.chmod(0o777)
    assert_as_without_a_cache(app)
    assert not any(folder.iterdir())


def test_the_cache_is_bounded(app, cache):
    app.cli("check")
    (folder,) = cache.iterdir()
    old = folder / "of-a-deleted-file"
    old.touch()
    os.utime(old, (0, 0))
    for number in range(70):
        (cache / str(number)).mkdir()
    app.write({"app/new.py": ""}).cli("check")
    assert len(list(cache.iterdir())) == 64
    assert folder.exists()
    assert not old.exists()


WATCHED = """
import sys
from toolfreeze.cli import main
main(["generate"])
heavy = ("black", "dataclasses", "jinja2", "libcst", "pydantic")
print([name for name in heavy if name in sys.modules])
"""


def test_pydantic_s_plugin_loader_is_left_out_only_for_the_build(project):
    project.write({"app/t.py": "def f(n: int) -> int:\n    'F.'"}).configure(sources=["app"])
    printed = project.python("""
        import sys, pydantic
        from toolfreeze.cli import main
        main(["generate"])
        print("importlib.metadata" in sys.modules)
        pydantic.TypeAdapter(int)
        print("importlib.metadata" in sys.modules)
    """)
    assert printed.endswith("False\nTrue\n")


def test_what_a_run_need_not_import(project):
    project.write({"app/t.py": "@tool\ndef f() -> int:\n    'F.'"})
    project.configure(sources=["app"], discover="marked")
    assert "pydantic" in project.python(WATCHED)
    assert project.python(WATCHED).endswith("up to date\n[]\n")
    project.write({"app/plain.py": "def helper(): ..."})
    assert "libcst" not in project.python(WATCHED)


def test_a_build_imports_no_pydantic_plugin(project):
    project.write(
        {
            "app/t.py": "@tool\ndef f(size: int) -> int:\n    'F.'",
            "site/spy-1.dist-info/METADATA": "Name: spy\nVersion: 1",
            "site/spy-1.dist-info/entry_points.txt": "[pydantic]\nspy = spy:plugin",
            "site/spy.py": "print('plugin imported')",
        }
    )
    project.configure(sources=["app"], discover="marked")
    printed = project.python("""
        import sys, warnings
        sys.path.append("site")
        warnings.simplefilter("ignore")
        import toolfreeze
        toolfreeze.generate()
        print("built")
        import pydantic
        pydantic.TypeAdapter(int)
    """)
    assert printed == "built\nplugin imported\n"


@pytest.mark.parametrize(
    "files",
    [
        {"app/plugin.py": "from .t import f\nf.__doc__ = 'G.'"},
        {"app/plugin.py": "from .t import f\nsetattr(f, input(), 'G.')"},
        {"app/plugin.py": "from .t import f\nvars(f).update(input())"},
        {
            "app/__init__.py": "from .t import f",
            "plugin.py": "from app import f\nf.__doc__ = 'G.'",
        },
    ],
)
def test_a_new_file_that_changes_a_docstring(files, project):
    project.write({"app/t.py": "@tool\ndef f() -> int:\n    'F.'"})
    project.configure(sources=["app"], discover="marked")
    assert not project.diagnostics()
    (found,) = project.write(files).diagnostics()
    assert "f.__doc__ is not constant" in found["message"]


SIZED = "from typing import Literal\nSIZES = [1]\n@tool\ndef f(size: Literal[*SIZES]):\n    'F.'\n"


def test_a_helper_that_is_written_after_its_call(project):
    project.write({"app/t.py": f"{SIZED}from helper import show\nshow(SIZES)"})
    project.configure(sources=["app"], discover="marked")
    assert "SIZES is not constant" in str(project.diagnostics())
    project.write({"helper.py": "def show(sizes):\n    print(sizes)"})
    assert "not constant" not in str(project.diagnostics())


@pytest.mark.parametrize(
    "files",
    [
        {"app/user.py": "from .t import SIZES\nSIZES.append(2)"},
        {"app/other.py": "from .t import SIZES\nSIZES.append(2)"},
        {"app/helper.py": "def show(sizes):\n    sizes.append(2)"},
        {"run-me.py": "from app.t import SIZES\nSIZES.append(2)"},
        {"pprint.py": "def pprint(sizes):\n    sizes.append(2)"},
    ],
)
def test_an_edit_to_what_a_search_for_changes_read(files, project):
    project.write({
        "app/t.py": SIZED,
        "app/helper.py": "from pprint import pprint\ndef show(sizes):\n    pprint(sizes)",
        "app/user.py": "from .t import SIZES\nfrom .helper import show\nshow(SIZES)",
        "run-me.py": "from app.t import SIZES\nlen(SIZES)",
    })  # fmt: skip
    project.configure(sources=["app"], discover="marked")
    before = project.diagnostics()
    assert "not constant" not in str(before)
    assert "SIZES is not constant" in str(project.write(files).diagnostics())


@pytest.mark.skipif(sys.platform != "linux", reason="it sets the cores that a process may use")
def test_many_cores_give_what_one_gives(project):
    padding = "# " + "x" * 40_000
    project.write({f"app/{n}.py": f"{padding}\ndef {n}() -> int:\n    'F.'" for n in NAMES})
    project.configure(sources=["app"])
    assert project.run(COMMAND, "generate").returncode == 0
    project.python("""
        import os
        from toolfreeze.cli import main
        os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
        main(["generate", "--no-cache", "--out", "alone"])
    """)
    assert project.output() == project.output("alone")
