"""An edit reruns only what it bears on, and the result is always that of a clean build."""

import os
import random
import re
import time

import pytest

from toolfreeze.build import workers
from toolfreeze.discover.flow import schedule

NOISE = "«|# A note, with a é.\n|\n\n»"
# Each «a|b» is a choice, and an edit makes one choice anew.
FILES = {
    "app/__init__.py": f"{NOISE}«|from .server import mcp»",
    "app/names.py": f"""{NOISE}
PREFIX = «'a'|'b'»
HIDDEN = «['wipe']|['ping']|[]»
SUMMARY = «'Count things.'|'Count them all.'»
def unrelated(text):
    «pass|text = 1|text = 'two words'»
    return text
def title(name):
    return «name|name + '_x'|f'{{PREFIX}}_{{name}}'»
""",
    "app/texts.py": f"""{NOISE}
def unrelated(text):
    «pass|text = 2|global UNIT; UNIT = 'm'|def inner(): pass»
    return text
UNIT = «'cm'|'mm'»
def suffix():
    return «' Slowly.'|' Quickly.'»
def describe():
    return «'Measure in ' + UNIT|'Weigh in ' + UNIT|'Measure.' + suffix()»
""",
    "app/measures.py": """
from toolfreeze import tool
from .texts import describe
@tool(description=describe())
def measure() -> int:
    return «1|2»
""",
    "app/server.py": f"""{NOISE}
from fastmcp import FastMCP
from .names import SUMMARY
mcp = FastMCP('app', «'Be brief.'|'Be very brief.'|SUMMARY»«|, mask_error_details=True»)
«|FastMCP().mount(mcp, 'inner')»
def lock(server):
    «pass|server.disable(names={{'ping'}})|print('not locked')»
""",
    "app/tools.py": f"""{NOISE}
from . import names
from .server import mcp

@mcp.tool(«|description='Wipe it.'|description='Wipe all of it.'|description=names.SUMMARY»)
def wipe(«|disk: str|disk: int = 1») -> str:
    "«Wipe.|Wipe the disk.|Wipe the whole disk, é.»"
    «pass|count = 1|mcp.remove_tool('ping')»
    return 'wiped'

@mcp.tool()
def status() -> dict:
    "Report."
    from app.server import lock
    «pass|count = 3|import app.wiring»
    «mcp = 'up'|pass»
    return dict(mcp=«mcp|1», kind='mcp')

def ping() -> str:
    "«Answer.|Answer at once.»"
    return «'pong'|'pong, ' + 'pong'»

def register(label):
    «pass|count = 2»
    mcp.add_tool(ping) if «True|False|names.unrelated(1)» else None
    @mcp.tool(name=names.title('count'), description=«label|label + ' Twice.'|label.upper()»)
    def count() -> int:
        return «1|100»

register(«'Count it.'|'Count all of it.'»)
""",
    "app/prompts.py": f"""{NOISE}
from .server import mcp
@mcp.«prompt()|prompt(description='Plan it.')|prompt(description='Plan all.')|resource('a://b')»
def plan(«|day: str») -> str:
    "«Plan.|Plan the day.»"
    return «'rest'|'work hard'»
""",
    "app/registry.py": f"""{NOISE}
FUNCTIONS = []
def keep(function):
    «FUNCTIONS.append(function)|pass»
    return function
""",
    "app/plugin.py": f"""{NOISE}
from .registry import keep
«@keep|»
def extra() -> int:
    "«Do more.|Do much more.»"
""",
    "app/wiring.py": f"""{NOISE}
from .registry import FUNCTIONS
from .server import mcp
for each in FUNCTIONS:
    mcp.add_tool(each)
""",
    "app/plain.py": f"""{NOISE}
def helper(value):
    «pass|value += 1|value.add_middleware(object())»
""",
    "main.py": f"""{NOISE}
import os
«|from app.server import lock, mcp|from app.server import lock, mcp  # toolfreeze: ignore[TF305]»
from app.names import HIDDEN
from app.plain import helper
def main():
    «pass|lock(mcp)|helper(mcp)|mcp.disable(names=HIDDEN)|if os.getenv('A'): import app.wiring»
""",
}
CHOICE = re.compile("«(.*?)»", re.DOTALL)


class App:
    """A project that starts with the first of every choice."""

    def __init__(self, project):
        self.project = project.configure(sources=["app"], discover="marked")
        self.choices = {
            name: [each.split("|") for each in CHOICE.findall(text)] for name, text in FILES.items()
        }
        for name in FILES:
            self.write(name)

    def write(self, name):
        chosen = (each[0] for each in self.choices[name])
        self.project.write({name: CHOICE.sub(lambda _: next(chosen), FILES[name]).encode()})

    def choose(self, name, text):
        (options,) = (each for each in self.choices[name] if text in each)
        options.sort(key=lambda each: each != text)
        self.write(name)

    def edit(self, chance):
        name = chance.choice(sorted(FILES))
        options = chance.choice(self.choices[name])
        options.insert(0, options.pop(chance.randrange(1, len(options))))
        self.write(name)

    def build(self):
        return self.project.diagnostics("--keep-going"), self.project.output()

    def build_clean(self):
        found = self.project.diagnostics("--keep-going", "--no-cache", "--out", "fresh")
        return found, self.project.output("fresh")


@pytest.fixture
def app(project):
    app = App(project)
    # The second build finds the output of the first among the project's modules.
    app.build()
    app.build()
    return app


@pytest.fixture
def runs(monkeypatch):
    """What builds have done: `flow` for each analysis, and the name of each module frozen."""
    done, follow, freeze = [], schedule.follow, workers.freeze
    monkeypatch.setattr(schedule, "follow", lambda *a: done.append("flow") or follow(*a))
    monkeypatch.setattr(workers, "freeze", lambda *a: done.append(a[2].module) or freeze(*a))
    return done


@pytest.mark.parametrize("seed", range(4))
def test_random_edits_across_modules(seed, app, runs):
    app.project.configure(sources=["app"], discover="marked", dispatch=bool(seed % 2))
    chance, results, spared = random.Random(seed), set(), 0
    for _ in range(40):
        for _ in range(chance.choice([1, 1, 1, 3])):
            app.edit(chance)
        runs.clear()
        cached = app.build()
        spared += "flow" not in runs
        assert cached == app.build_clean()
        results.add(repr(cached))
    assert len(results) > 5
    assert 5 < spared < 40


@pytest.mark.parametrize(
    ("name", "text", "expected"),
    [
        ("app/plain.py", "value += 1", []),
        ("main.py", "# A note, with a é.\n", []),
        ("app/tools.py", "count = 1", ["app.tools"]),
        ("app/tools.py", "count = 3", ["app.tools"]),
        ("app/tools.py", "Wipe the disk.", ["app.tools"]),
        ("app/tools.py", "disk: str", ["app.tools"]),
        ("app/tools.py", "100", ["app.tools"]),
        ("app/tools.py", "'Count all of it.'", ["app.tools"]),
        ("app/tools.py", "mcp.remove_tool('ping')", ["flow", "app.tools"]),
        ("app/plain.py", "value.add_middleware(object())", ["flow"]),
    ],
)
def test_what_an_edit_reruns(name, text, expected, app, runs):
    app.choose(name, text)
    cached = app.build()
    assert runs == expected
    assert cached == app.build_clean()


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("text = 2", []),
        ("global UNIT; UNIT = 'm'", ["app.measures"]),
        ("'Weigh in ' + UNIT", ["app.measures"]),
        ("'mm'", ["app.measures"]),
    ],
)
def test_an_edit_to_a_module_that_a_declaration_uses(text, expected, app, runs):
    app.project.configure(sources=["app"], discover="marked", dispatch=False)
    app.build()
    runs.clear()
    app.choose("app/texts.py", text)
    cached = app.build()
    assert runs == expected
    assert cached == app.build_clean()


def test_a_body_that_was_too_deep_is_read_again(project):
    project.configure(sources=["app"], discover="marked", dispatch=False)
    tool = CHOICE.sub("1", FILES["app/measures.py"])
    for value, is_frozen in [("'a' + " * 600 + "'a'", False), ("'Measure.'", True)]:
        texts = f"def describe():\n    return {value}\ndef other():\n    pass\n"
        project.write({"app/measures.py": tool, "app/texts.py": texts})
        project.diagnostics("--keep-going")
        assert ("measure" in project.records()) is is_frozen


def test_a_registry_is_filled_before_it_is_read(app):
    assert sorted(app.project.records()) == ["count", "extra", "measure", "ping", "status", "wipe"]


def test_an_edit_that_keeps_a_file_s_size_and_time(app, monkeypatch):
    later = time.time_ns() + 10**10
    monkeypatch.setattr(time, "time_ns", lambda: later)
    app.build()
    path = app.project.folder / "app/tools.py"
    status = path.stat()
    path.write_bytes(path.read_bytes().replace(b"Wipe.", b"Swab."))
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))
    app.build()
    assert app.project.records()["wipe"]["description"] == "Swab."
