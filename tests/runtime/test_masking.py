"""Which exceptions' messages the model reads."""

from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import pytest

from projects import COMMAND
from toolfreeze.runtime.providers import Call

SOURCE = '''
import asyncio, sqlite3
from datetime import date
from typing import Annotated

import httpx
import packaging.version
from pydantic import AfterValidator

from toolfreeze import ToolExecutionError, tool

URL = "https://weather.example/now?appid=SECRET"

def fetch():
    httpx.Response(404, request=httpx.Request("GET", URL)).raise_for_status()

def caught():
    try:
        fetch()
    except httpx.HTTPError as error:
        return error

def own():
    raise ValueError("no such city")

def library_class():
    raise httpx.HTTPError("no such city")

def reworded():
    raise ValueError("no such city") from caught()

def meant():
    raise ToolExecutionError("no such city") from caught()

def divided():
    1 / 0

def in_c():
    sqlite3.connect(":memory:").execute("select SECRET")

def in_a_raise():
    raise ValueError(sqlite3.connect(":memory:").execute("select SECRET"))

def builtin():
    int("SECRET")

def raised_again():
    raise caught()

def quoted():
    try:
        fetch()
    except httpx.HTTPError as error:
        raise RuntimeError(f"it failed: {error!r}") from None

def quoted_in_part():
    last = caught()
    raise RuntimeError(f"gave up on {last.request.url}")

async def grouped():
    async def step(work):
        work()
    async with asyncio.TaskGroup() as group:
        group.create_task(step(own))
        group.create_task(step(fetch))

def fail(how):
    value = globals()[how]()
    return value and asyncio.run(value)

def check(how):
    if how == "invalid_in_library":
        packaging.version.Version("SECRET")
    if how == "not_a_date":
        date.fromisoformat(how)
    fail(how)

@tool
def weather(how: str) -> None:
    """Fail."""
    fail(how)

@tool(mask_errors=False)
def unmasked(how: str) -> None:
    """Fail."""
    fail(how)

@tool
def checked(how: Annotated[str, AfterValidator(check)]) -> None:
    """Fail in a validator."""
'''
TEXTS = {
    "own": "ValueError: no such city",
    "library_class": "HTTPError: no such city",
    "reworded": "ValueError: no such city",
    "meant": "ToolExecutionError: no such city",
    "divided": "ZeroDivisionError: division by zero",
    "fetch": "HTTPStatusError",
    "in_c": "OperationalError",
    "in_a_raise": "OperationalError",
    "builtin": "ValueError",
    "raised_again": "HTTPStatusError",
    "quoted": "RuntimeError",
    "quoted_in_part": "RuntimeError",
    "grouped": "ExceptionGroup: ValueError: no such city; HTTPStatusError",
}


@pytest.fixture
def tools(freeze):
    return freeze(SOURCE, discover="marked")[0]


def test_the_model_reads_only_what_the_project_wrote(tools, caplog):
    texts = {how: tools.answer("weather", {"how": how}).text for how in TEXTS}
    assert texts == {how: f"ERROR: {text}" for how, text in TEXTS.items()}
    assert "appid=SECRET" in caplog.text
    assert "appid=SECRET" in tools.answer("unmasked", {"how": "fetch"}).text


def test_a_worker_process_makes_no_difference(tools):
    hows = ["own", "in_c", "quoted", "fetch"]
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        calls = [Call(how, "weather", {"how": how}) for how in hows]
        results = tools.run_calls(calls, executor=pool)
    assert [each.text for each in results] == [f"ERROR: {TEXTS[how]}" for how in hows]


def test_a_validators_errors_are_judged_alike(tools):
    ends = {
        "own": "how: no such city",
        "not_a_date": "how: Invalid isoformat string: 'not_a_date'",
        "invalid_in_library": "how: InvalidVersion",
        "fetch": "checked: HTTPStatusError",
    }
    for how, end in ends.items():
        assert tools.answer("checked", {"how": how}).text.endswith(end)


def test_the_call_command_tells_the_developer_the_rest(project):
    project.write({"app.py": SOURCE}).configure(sources=["app.py"], discover="marked").generate()
    told, rest = project.run(COMMAND, "call", "weather", '{"how": "in_c"}').stderr.splitlines()
    assert told == "ERROR: OperationalError"
    assert rest == "not shown to a model: OperationalError: no such column: SECRET"


FLAT = {
    "app.py": """
from helpers import check
from toolfreeze import tool

@tool
def order(count: int) -> None:
    "Order."
    check(count)
""",
    "helpers.py": "import limits\ndef check(count):\n    if not count: raise ValueError('none')\n"
    "    limits.check(count)\n",
    "limits.py": "def check(count):\n    raise ValueError('too many')\n",
    "unused.py": "",
}


def test_the_modules_that_tools_import_are_the_projects_own(project):
    project.write(FLAT).configure(sources=["app.py"], discover="marked").generate()
    told = [project.run(COMMAND, "call", "order", f'{{"count": {n}}}').stderr for n in (0, 9)]
    assert told == ["ERROR: ValueError: none\n", "ERROR: ValueError: too many\n"]
    before = project.output()
    project.write({"app.py": FLAT["app.py"] + "    import unused\n"}).generate()
    assert project.output() == before


def test_a_library_that_is_installed_beside_the_tools_is_not(project):
    project.write({**FLAT, "helpers-1.0.dist-info/RECORD": ""})
    project.configure(sources=["app.py"], discover="marked").generate()
    told = project.run(COMMAND, "call", "order", '{"count": 0}').stderr
    assert told.startswith("ERROR: ValueError\n")
