"""The same sources give the same bytes on each Python, and at both ends of the declared ranges."""

import shutil
import subprocess
from pathlib import Path

import pytest
from uv import find_uv_bin

from projects import CHECKOUT, Project
from shipping.installs import succeeded, uv, venv

# What has differed between versions of pydantic or Python, with lines long enough to need black.
TOUCHY = '''
    import collections, dataclasses, datetime, decimal, enum, fractions, pathlib, re, uuid
    from typing import Annotated, Literal, NamedTuple, Optional

    from pydantic import BaseModel, ConfigDict, Field
    from typing_extensions import deprecated

    class Point(NamedTuple):
        x: int

    class Level(enum.IntEnum):
        LOW = 1

    @dataclasses.dataclass
    class Seeded:
        seed: dataclasses.InitVar[int]
        value: int = 0

    @deprecated("Use Note.")
    class Memo(BaseModel):
        model_config = ConfigDict(str_max_length=9)
        text: str

    class Note(Memo):
        """A note.

            Python 3.13 strips this indent from a docstring.
        """

    def classes(
        point: Point, note: Note, path: Optional[pathlib.Path], level: Level = Level.LOW
    ) -> Seeded:
        """Take classes."""

    def library(queue: collections.deque[int], part: fractions.Fraction, like: re.Pattern) -> Point:
        """Take types from the standard library."""

    class Access(enum.Flag):
        READ = enum.auto()
        WRITE = enum.auto()

    @dataclasses.dataclass
    class Part:
        """A part."""
        label: str

    class On(BaseModel):
        on: Literal[True]

    class Off(BaseModel):
        on: Literal[False]

    class Configured(BaseModel, extra="forbid", str_min_length=1, ser_json_temporal="seconds"):
        part: Part
        at: datetime.datetime
        wait: datetime.timedelta
        switch: On | Off = Field(discriminator="on")

    class ByName(BaseModel, validate_by_alias=False, validate_by_name=True):
        size: int = Field(alias="Size")

    def configs(value: Configured, named: ByName, access: Access) -> Configured:
        """Take classes whose config shapes the schema."""

    def containers(
        order: Annotated[collections.OrderedDict[str, int], Field(min_length=1)],
        counts: collections.Counter[str],
        queue: Annotated[collections.deque[int], Field(max_length=3)],
        part: Annotated[fractions.Fraction, Field(description="A share.")],
        bounded: Annotated[fractions.Fraction, Field(ge=0, le=1)],
    ) -> collections.deque[fractions.Fraction]:
        """Take containers and fractions."""

    def plain_data_under_a_name_long_enough_to_be_wrapped(
        price: Annotated[decimal.Decimal, Field(max_digits=5, decimal_places=2, description="é")],
        table: dict[str, list[tuple[datetime.datetime, datetime.timedelta, uuid.UUID | None]]],
        tags: frozenset[Literal["the first of them", "the second of them", "the third of them"]],
        seen: set[str] = {"b", "a", "c"},
    ) -> dict[str, list[tuple[datetime.datetime, datetime.timedelta, uuid.UUID | None]]]:
        """Take plain data."""
'''
NEW_SYNTAX = '''
    lazy from decimal import Decimal
    from http import HTTPMethod, HTTPStatus

    type Pair[T = int] = tuple[T, T]

    def search(pair: Pair[str], price: Decimal, counts: frozendict[str, int], a: str = t"a" t"b"):
        """Take new types."""

    def sentinel(status: HTTPStatus, method: HTTPMethod, share: float = sum([0.1] * 10)):
        """Take what has changed.

        \u00a0 Pasted from a web page.
        """
'''


def inputs(folder):
    shutil.copytree(CHECKOUT / "tests/cases", folder, ignore=shutil.ignore_patterns("expected"))
    shutil.copytree(CHECKOUT / "examples", folder / "example/examples")
    shutil.copy(CHECKOUT / "pyproject.toml", folder / "example")
    touchy = Project(folder / "touchy").write({"touchy.py": TOUCHY})
    touchy.configure(sources=["touchy.py"], standalone=True)
    new = {"new.py": NEW_SYNTAX, "old.py": "def old(): 'Do.'"}
    Project(folder / "new").write(new).configure(sources=["*.py"])
    return [Project(path.parent) for path in sorted(folder.glob("*/pyproject.toml"))]


def outputs(bin, folder):
    projects = inputs(folder / "inputs")
    # One process for all of them, since its imports take longer than a build.
    code = """
import sys
from toolfreeze.cli import main
for folder in sys.argv[1:]:
    main(["generate", "--keep-going", "--config", f"{folder}/pyproject.toml"])
"""
    said = succeeded(Project(folder).run(bin / "python", "-c", code, *(p.folder for p in projects)))
    assert all("tools.json" in project.output() for project in projects), said
    return {f"{p.folder.name}/{path}": data for p in projects for path, data in p.output().items()}


@pytest.fixture(scope="module")
def newest(from_wheel, tmp_path_factory):
    found = outputs(from_wheel, tmp_path_factory.mktemp("newest"))
    assert found["touchy/tools.json"].count(b'"source"') == 5
    assert found["new/tools.json"].count(b'"source"') == 3
    return found


def assert_same(found, newest, but=()):
    found, newest = ({k: v for k, v in x.items() if not k.startswith(but)} for x in (found, newest))
    assert found.keys() == newest.keys()
    for path in found:
        assert found[path].decode() == newest[path].decode(), path


def test_the_oldest_of_each_dependency(newest, origin, wheel, tmp_path):
    declared = origin.folder / "pyproject.toml"
    bin = venv(tmp_path / "venv", "--resolution", "lowest-direct", "--requirements", declared)
    uv("pip", "install", "--python", bin / "python", "--no-deps", wheel)
    # An old libcst refuses the new syntax.
    assert_same(outputs(bin, tmp_path), newest, but="new/")
    project = Project(tmp_path / "fresh")
    # The service needs libraries that this environment lacks.
    ignore = shutil.ignore_patterns("service")
    shutil.copytree(CHECKOUT / "examples", project.folder / "rooms_app", ignore=ignore)
    for command in ("init", "generate", "verify"):
        succeeded(project.run(bin / "toolfreeze", command))


@pytest.mark.parametrize("version", ["3.11", "3.12", "3.13", "3.14", "3.15"])
def test_each_python(version, newest, from_wheel, wheel, tmp_path):
    if (from_wheel.parent / f"lib/python{version}").exists():
        pytest.skip("the others are compared with this one")
    assert_same(outputs(venv(tmp_path / "venv", wheel, python=find(version)), tmp_path), newest)


def find(version):
    # pyenv keeps all but the chosen version off PATH.
    for each in Path.home().glob(f".pyenv/versions/{version}.*/bin/python"):
        return each
    command = [find_uv_bin(), "python", "find", "--system", "--no-project", version]
    done = subprocess.run(command, capture_output=True, text=True)
    return done.stdout.strip() or pytest.skip(f"Python {version} is not installed")
