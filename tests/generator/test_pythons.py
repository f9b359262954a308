"""What depends on the version of Python is made the same on each, or refused."""

import subprocess
import sys

import pytest

from projects import COMMAND

HEAD = """\
import datetime, inspect, ipaddress, json, re, textwrap
from http import HTTPStatus
from typing import Literal
"""
since_3_15 = pytest.mark.skipif(sys.version_info < (3, 15), reason="it needs Python 3.15")


def write(project, source):
    return project.write({"app.py": (HEAD + source).encode()}).configure(sources=["app.py"])


def parameters(project, source):
    write(project, source).generate()
    return project.records()["f"]["input_schema"]["properties"]


@pytest.mark.parametrize(
    "value",
    [
        "sum([0.1] * 10)",
        "[each.name for each in HTTPStatus][0]",
        "HTTPStatus.CONTENT_TOO_LARGE",
        r"inspect.cleandoc('a\n\xa0 b')",
        r"textwrap.dedent(' a\n \f\n b')",
        r"re.compile('a\\z').pattern",
        "ipaddress.IPv6Address('::ffff:1.2.3.4')",
        "'aa'.replace('a', 'b', count=1)",
        "f'{0.123456:.6_f}'",
        "f'{datetime.date(99, 1, 1):%Y}'",
        r"'\u1c8a'.upper()",
        r"repr('\U0001fae8')",
        r"'{!r}'.format('\U0001fae8')",
    ],
)
def test_a_value_that_differs_is_refused(value, project):
    found = write(project, f"def f(a: Literal[{value}]): 'F.'").diagnostics()
    (error,) = [each for each in found if each["code"] == "TF202"]
    assert "depends on the version of Python" in error["message"]


def test_its_neighbours_are_evaluated(project):
    values = r"sum([1, 2]), int(HTTPStatus.OK), 'é🔍'.upper(), '{}'.format('\U0001fae8')"
    found = parameters(project, f"def f(a: Literal[{values}]): 'F.'")
    assert found["a"]["enum"] == [3, 200, "É🔍", "\U0001fae8"]


def test_a_status_has_neither_pythons_docstring_nor_its_aliases(project):
    write(project, "def f(a: HTTPStatus): 'F.'").generate()
    (status,) = project.records()["f"]["input_schema"]["$defs"].values()
    assert "description" not in status
    assert status["enum"].count(422) == 1


def test_any_white_space_in_a_docstrings_indent_is_removed(project):
    write(project, "def f():\n    '''F.\n\n\xa0\xa0\xa0\xa0One.\n    Two.'''").generate()
    assert project.records()["f"]["description"] == "F.\n\nOne.\nTwo."


def test_a_recent_character_is_escaped_in_generated_code(project):
    write(project, "def f(a: Literal['é\U0001fae8']): 'F.'").generate()
    assert r'"é\U0001fae8"' in project.output()["dispatch/app.py"].decode()


def test_adjacent_t_strings_are_no_text(project):
    source = "def f(a: str = t'a' t'b'):\n 'F.'\n return t'a' t'{a}'"
    assert parameters(project, source) == {"a": {"type": "string"}}


def test_a_frozendict_is_an_object(project):
    found = parameters(project, "def f(a: frozendict[str, int]): 'F.'")
    assert found["a"] == {"type": "object", "additionalProperties": {"type": "integer"}}


@since_3_15
@pytest.mark.parametrize("returns", ["frozendict[str, Public]", "Public | dict", "object"])
def test_a_frozendict_is_taken_and_sent_like_a_dict(returns, project):
    source = f"""
from dataclasses import dataclass
from pydantic import Field
@dataclass
class Public:
    kind: str
    secret: int = Field(default=7, exclude=True)
def f(a: frozendict[str, int]) -> {returns}:
    'F.'
    return frozendict(it=Public(type(a).__name__, 8))
"""
    write(project, source).generate()
    done = project.run(COMMAND, "call", "f", '{"a": {"b": 1}}')
    assert done.stdout == '{"it":{"kind":"frozendict"}}\n', done.stderr
    assert project.run(COMMAND, "verify").returncode == 0


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig"])
def test_json_on_stdin_is_utf_8_whatever_the_code_page(encoding, project, monkeypatch):
    write(project, "def f(a: str) -> int:\n 'F.'\n return len(a)").generate()
    monkeypatch.setenv("PYTHONIOENCODING", "cp1252")
    given = '{"a": "café"}'.encode(encoding)
    said = subprocess.check_output([COMMAND, "call", "f", "-"], cwd=project.folder, input=given)
    assert said.strip() == b"4"
