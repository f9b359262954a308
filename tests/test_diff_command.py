"""`toolfreeze diff`, on real projects and real git repositories."""

import json
import shutil

import pytest

from projects import Project

BEFORE = '''
def find(query: str, limit: int = 10) -> list[str]:
    """Find titles."""

def forget(title: str) -> None:
    """Forget a title."""
'''
WIDER = BEFORE.replace("limit: int = 10", "limit: int = 10, exact: bool = False")
BROKEN = BEFORE.replace("limit: int = 10", "limit: int").replace("forget", "drop")


def git(project, *words):
    identity = ("-c", "user.name=test", "-c", "user.email=test@example.invalid")
    done = project.run("git", *identity, "-c", "commit.gpgsign=false", *words)
    assert done.returncode == 0, done.stderr


@pytest.fixture
def released(tmp_path):
    """A project below the top of its repository, with its tools committed and tagged."""
    project = Project(tmp_path / "repository" / "service")
    project.write({"app.py": BEFORE}).configure(sources=["app.py"]).generate()
    git(project, "init", "-q", "..")
    git(project, "commit", "-qm", "Start", "--allow-empty")
    git(project, "add", ".")
    git(project, "commit", "-qm", "Add tools")
    git(project, "tag", "v1")
    return project


def test_no_change(released):
    done = released.cli("diff", "--against", "v1")
    assert (done.returncode, done.stdout.split(";")[0]) == (0, "no changes")


def test_the_sources_are_compared_and_nothing_is_written(released):
    before = released.output()
    done = released.write({"app.py": WIDER}).cli("diff", "--against", "HEAD")
    assert done.returncode == 0
    assert done.stdout.startswith("find (+")
    assert "  compatible  input.exact: added\n" in done.stdout
    assert released.output() == before


def test_a_break_fails_until_each_broken_tool_is_allowed(released):
    released.write({"app.py": BROKEN})
    done = released.cli("diff", "--against", "v1")
    assert done.returncode == 1
    assert "input.limit: is now required" in done.stdout and "tool removed" in done.stdout
    assert released.cli("diff", "--against", "v1", "--allow", "find").returncode == 1
    done = released.cli("diff", "--against", "v1", "--allow=find", "--allow=forget", "--allow=typo")
    assert done.returncode == 0
    assert "allowed to break" in done.stdout and "--allow typo" in done.stderr


def test_json_against_a_file(released):
    shutil.copy(released.folder / "generated/tools.json", released.folder / "old.json")
    released.write({"app.py": BROKEN})
    done = released.cli("diff", "--against", "old.json", "--format", "json", "--allow", "forget")
    report = json.loads(done.stdout)
    assert done.returncode == 1
    assert [
        (each["tool"], each["place"], each["allowed"])
        for each in report["changes"]
        if each["kind"] == "breaking"
    ] == [("find", "input.limit", False), ("forget", "", True)]
    cost = report["tokens"]
    assert cost["tools"]["forget"]["after"] == 0 < cost["tools"]["forget"]["before"]
    growth = sum(each["after"] - each["before"] for each in cost["tools"].values())
    assert growth == cost["after"] - cost["before"]


def test_in_a_git_hook(released, monkeypatch):
    monkeypatch.setenv("GIT_DIR", str(released.folder.parent / ".git"))
    assert released.cli("diff", "--against", "v1").returncode == 0


def test_output_that_has_moved(released):
    released.configure(sources=["app.py"], output="frozen")
    done = released.cli("diff", "--against", "v1")
    assert done.returncode == 2 and "v1 has no frozen/tools.json" in done.stderr
    assert released.cli("diff", "--against", "v1:service/generated/tools.json").returncode == 0


def test_a_ref_that_a_shallow_clone_lacks_is_explained(released, tmp_path):
    git(released, "commit", "-qm", "Later", "--allow-empty")
    git(released, "clone", "-q", "--depth=1", released.folder.parent.as_uri(), tmp_path / "clone")
    clone = Project(tmp_path / "clone" / "service")
    done = clone.cli("diff", "--against", "v1")
    assert done.returncode == 2 and "shallow clone" in done.stderr
    clone.run("sh", "-c", done.stderr.split("`")[1])
    assert clone.cli("diff", "--against", "v1").returncode == 0


@pytest.mark.parametrize("ref", ["v2", "--all", ""])
def test_an_unknown_ref(released, ref):
    done = released.cli("diff", f"--against={ref}")
    assert done.returncode == 2
    assert "neither a file nor a commit" in done.stderr and "shallow" not in done.stderr


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ('{"format": 3, "tools": []}', "format 3"),
        ("<<<<<<< HEAD", "not valid JSON"),
        ("[]", "not a tools.json"),
        ('{"format": 1}', "no list of tools"),
        ('{"format": 1, "tools": [{"name": "find"}]}', "tool 1 has no valid source"),
    ],
)
def test_a_file_that_cannot_be_read_is_refused(project, text, complaint):
    project.write({"app.py": BEFORE, "old.json": text}).configure(sources=["app.py"])
    done = project.cli("diff", "--against", "old.json")
    assert done.returncode == 2 and complaint in done.stderr


def test_tools_with_errors_are_not_taken_for_removed(released):
    done = released.write({"app.py": "def find(query): ..."}).cli("diff", "--against", "v1")
    assert (done.returncode, done.stdout) == (1, "")
    assert "app.py:1:" in done.stderr and "nothing was compared" in done.stderr


PETS = '''
from __future__ import annotations
from typing import Annotated, Literal
from pydantic import BaseModel, Field

class Cat(BaseModel):
    kind: Literal["cat"]
    kittens: list[Cat] = []
    lives: Annotated[int, Field(le=9)] = 9

class Dog(BaseModel):
    kind: Literal["dog"]

class Fish(BaseModel):
    kind: Literal["fish"]

def adopt(pet: Annotated[Cat | Dog, Field(discriminator="kind")]) -> Cat | None:
    """Adopt a pet."""
'''


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("Cat | Dog", "Cat | Dog | Fish", [("compatible", "input.pet")]),
        ("le=9", "le=7", [("breaking", "input.pet.lives"), ("compatible", "output.lives")]),
        ("-> Cat | None", "-> Cat | Dog | None", [("breaking", "output")]),
        ("Cat", "Feline", [("wording", "input"), ("wording", "output")]),
    ],
)
def test_through_references_unions_and_recursion(project, old, new, expected):
    project.write({"app.py": PETS}).configure(sources=["app.py"]).generate()
    project.write({"app.py": PETS.replace(old, new)})
    done = project.cli("diff", "--against", "generated/tools.json", "--format", "json")
    found = [(each["kind"], each["place"]) for each in json.loads(done.stdout)["changes"]]
    assert list(dict.fromkeys(found)) == expected, done.stdout


@pytest.mark.parametrize(
    ("loose", "tight"),
    [
        ("date", "Annotated[date, Field(ge=date(2030, 1, 1))]"),
        ("datetime", "AwareDatetime"),
        ("float | str", "Decimal"),
        ("dict[str, str]", "dict[int, str]"),
        ("list[int] | set[str]", "Annotated[list[int] | set[str], Field(max_length=2)]"),
        ("Annotated[Decimal, Field(max_digits=9)]", "Annotated[Decimal, Field(max_digits=5)]"),
        ("int | float", "Annotated[int | float, Field(ge=1)]"),
    ],
)
def test_a_constraint_that_has_no_keyword_breaks_when_it_narrows(project, loose, tight):
    source = """
        from datetime import date, datetime
        from decimal import Decimal
        from typing import Annotated
        from pydantic import AwareDatetime, Field
        def take(x: {}) -> None:
            "Take it."
    """
    project.write({"app.py": source.format(loose)}).configure(sources=["app.py"]).generate()
    project.write({"app.py": source.format(tight)})
    done = project.cli("diff", "--against", "generated/tools.json")
    assert done.returncode == 1 and "breaking    input.x: " in done.stdout
