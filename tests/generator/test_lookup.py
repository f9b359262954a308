"""A fresh package has written down what a call needs, and lives well in a repository."""

import os
import sys

import pytest

from chat import response

MODELS = """
    from __future__ import annotations
    from dataclasses import dataclass
    from typing import TYPE_CHECKING, TypedDict

    if TYPE_CHECKING:
        from rooms import Room

    class Slot(TypedDict):
        hour: int

    @dataclass
    class Booking:
        room: Room
        slot: Slot
"""
APP = """
    from __future__ import annotations
    from typing import TYPE_CHECKING

    if TYPE_CHECKING:
        from models import Booking, Slot

    def book(slot: Slot) -> list[Booking]:
        "Book."
        import models
        return [models.Booking({"name": "A", "code": "SECRET"}, slot)]

    def hours() -> list[int]:
        "List."
        return [9]
"""
ROOMS = "from typing import TypedDict\nclass Room(TypedDict):\n    name: str"
WATCH = """
import sys
BANNED = {"signature", "get_annotations", "get_type_hints", "get_source", "getsource"}
seen = set()
def watch(frame, event, value):
    if event == "call" and frame.f_code.co_name in BANNED:
        seen.add(frame.f_back.f_globals["__name__"])
    elif event == "c_call" and value in (exec, eval):
        seen.add(frame.f_globals["__name__"])
"""


def test_a_call_reads_no_annotation_and_changes_no_class(project):
    project.write({"app.py": APP, "models.py": MODELS, "rooms.py": ROOMS})
    project.configure(sources=["app.py"]).generate()
    calls = response(("book", {"slot": {"hour": 9}}), "hours")
    printed = project.python(f"""{WATCH}
import rooms
rooms.Room.__annotations__  # Since Python 3.14, reading these stores them on the class.
before = set(vars(rooms.Room))
sys.setprofile(watch)
from generated import tools
texts = [each.text for each in tools.run({calls!r})]
sys.setprofile(None)
print(*texts, [name for name in seen if name.startswith(("toolfreeze", "generated"))])
assert set(vars(rooms.Room)) == before
""")
    assert printed == '[{"room":{"name":"A"},"slot":{"hour":9}}] [9] []\n'


def test_a_default_that_is_passed_by_position_is_written_down(project):
    source = """
        import os
        from datetime import date
        def plan(day: date = date(2031, 1, 2), zone: str = os.getenv("NO_ZONE", "UTC"), /) -> str:
            "Plan."
            return f"{day} {zone}"
    """
    project.write({"app.py": source}).configure(sources=["app.py"]).generate()
    printed = project.python(f"""{WATCH}
from generated import tools
sys.setprofile(watch)
print(tools.call("plan", {{"zone": "CET"}}), [name for name in seen if "toolfreeze" in name])
print(tools.call("plan"))
""")
    assert printed == "2031-01-02 CET []\n2031-01-02 UTC\n"


SCRIPT = """
    print("imported")
    NOTES = []

    def note(text: str) -> int:
        "Keep a note."
        NOTES.append(text)
        return len(NOTES)

    if __name__ == "__main__":
        from generated import tools
        NOTES.append("tea")
        print(tools.call("note", {"text": "milk"}), *NOTES)
"""


@pytest.mark.parametrize(
    ("path", "command"),
    [("app.py", "app.py"), ("app.py", "-m app"), ("shop/app.py", "-m shop.app")],
)
def test_a_scripts_tools_use_its_state(project, path, command):
    project.write({path: SCRIPT, "shop/__init__.py": ""}).configure(sources=[path]).generate()
    done = project.run(sys.executable, *command.split())
    assert done.stdout == "imported\n2 tea milk\n", done.stderr


WORKER = """
    import multiprocessing
    from generated import tools
    from toolfreeze import tool

    class Pad:
        @tool
        def write(self) -> str:
            "Write."
            raise ValueError("the pad is full")

    def work():
        @tool
        def read() -> str:
            "Read."
            return "tea"

        mine = tools.bind(Pad()).attach(read)
        print(mine.answer("write").text, mine.call("read"))

    if __name__ == "__main__":
        multiprocessing.get_context("spawn").Process(target=work).start()
"""


def test_a_scripts_tools_are_known_in_its_spawned_worker(project):
    project.write({"app.py": WORKER}).configure(sources=["app.py"], discover="marked").generate()
    done = project.run(sys.executable, "app.py")
    assert done.stdout == "ERROR: ValueError: the pad is full tea\n", done.stderr


def test_a_server_that_watches_python_files_sees_a_change_to_the_json(project):
    project.write({"app.py": SCRIPT}).configure(sources=["app.py"]).generate()
    package = project.folder / "generated/__init__.py"
    os.utime(package, (0, 0))
    project.generate()
    assert package.stat().st_mtime == 0
    project.write({"app.py": SCRIPT.replace("Keep a", "Take a")}).generate()
    assert package.stat().st_mtime > 0


TOOLS = "import datetime, decimal, pathlib, typing\nfrom toolfreeze import Injected\n" + "".join(
    f'def {name}(n: int) -> list[int]:\n    "Do {name}."\n    return [n]\n\n\n' for name in "ab"
)


@pytest.mark.parametrize(
    ("old", "edits"),
    [
        ("Do {}.", ["Do a now.", "Do b now."]),
        ("{}(n: int", ["a(n: float, more: str", "b(n: float, more: str"]),
        ("{}(n: int", ["a(n: typing.Literal[1]", "b(n: typing.Optional[int] = 1"]),
        ("{}(n: int", ["a(n: datetime.date", "b(n: decimal.Decimal"]),
        ("{}(n: int", ["a(n: pathlib.Path", "b(n: pathlib.PurePath, user: Injected[str]"]),
        ("{}(n: int", ["a(n: int, db: Injected[dict]", "b(n: int, user: Injected[str]"]),
        ("{}(n: int", ["a(n: int, user: Injected[str]", "b(n: int, user: Injected[str]"]),
        ("{}(n: int) -> list[int]", ["a(n: int) -> str", "b(n: int) -> datetime.date"]),
        ("{}(n: int) -> list[int]", ["a(n: int) -> pathlib.Path", "b(n: int) -> decimal.Decimal"]),
    ],
)
def test_branches_that_edit_neighbouring_tools_merge(project, old, edits):
    def git(*words):
        done = project.run("git", "-c", "user.name=a", "-c", "user.email=a@example.com", *words)
        assert done.returncode == 0, done.stdout + done.stderr

    def commit(source):
        project.write({"app.py": source}).generate()
        git("add", "-A")
        git("commit", "-m", "Edit")

    project.configure(sources=["app.py"], discover="public")
    git("init", "-b", "main")
    commit(TOOLS)
    for name, new in zip("ab", edits, strict=True):
        git("checkout", "-b", name, "main")
        commit(TOOLS.replace(old.format(name), new))
    git("merge", "a", "-m", "Both")
    project.generate("--check")
