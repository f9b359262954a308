"""Arguments that would be dropped, rounded or set behind the schema's back are refused."""

import datetime
from decimal import Decimal

import pytest

from toolfreeze import ToolValidationError

CLASSES = """
import datetime, os
from dataclasses import dataclass
from decimal import Decimal
from typing import Annotated, Literal
from pydantic import BaseModel, Field, model_validator
from pydantic.json_schema import SkipJsonSchema
from typing_extensions import TypedDict
from toolfreeze import tool

class Model(BaseModel):
    n: int = 0

class Outer(BaseModel):
    inner: list[Model]

class Initialised(Model):
    def __init__(self, **data):
        super().__init__(**data)

class Holding(Initialised):
    inner: Model | None = None
    more: list["Holding"] = []

class Ignoring(Model, extra="ignore"): ...

class Allowing(Model, extra="allow"): ...

@dataclass
class Data:
    n: int = 0

class Keys(TypedDict, total=False):
    n: int

class Post(BaseModel, extra="ignore"):
    title: str
    slug: SkipJsonSchema[str] = Field("", alias="Slug")

    @model_validator(mode="before")
    @classmethod
    def _slug(cls, data):
        return {"Slug": data["title"].lower(), **data}
"""


@pytest.fixture
def echo(freeze):
    """`echo(parameters)` freezes a tool for each, which returns its `x`, and gives `tools.call`."""

    def echo(*parameters, marker="tool", header=""):
        source = "".join(
            f"\n@{marker}\ndef t{n}({each}):\n    'Echo.'\n    return x\n"
            for n, each in enumerate(parameters)
        )
        return freeze(CLASSES + header + source, discover="marked")[0].call

    return echo


def test_an_unknown_key_is_refused_unless_the_class_sets_extra(echo):
    closed = ["Model", "Initialised", "Data", "Keys", "Model | None"]
    call = echo(*(f"x: {each}" for each in ["Ignoring", "Allowing", "Outer", *closed]))
    assert dict(call("t0", {"x": {"m": 1}})) == {"n": 0}
    assert dict(call("t1", {"x": {"m": 1}})) == {"n": 0, "m": 1}
    with pytest.raises(ToolValidationError, match=r"x.inner\[0\].m: no such field"):
        call("t2", '{"x": {"inner": [{"m": 1}]}}')
    for n in range(3, 3 + len(closed)):
        made = call(f"t{n}", {"x": {"n": 1}})
        assert getattr(made, "__dict__", made) == {"n": 1}
        with pytest.raises(ToolValidationError, match=r"x\.m: no such field"):
            call(f"t{n}", {"x": {"m": 1}})


def test_so_is_one_in_a_class_that_another_with_its_own_init_holds(echo):
    call = echo("x: Holding")
    assert call("t0", {"x": {"more": [{"inner": {"n": 2}}]}}).more[0].inner.n == 2
    with pytest.raises(ToolValidationError, match=r"x\.more\[0\]\.inner\.m: no such field"):
        call("t0", {"x": {"more": [{"inner": {"m": 2}}]}})


def test_a_frameworks_tool_ignores_an_unknown_key_as_its_framework_does(echo):
    header = "from pydantic_ai import Agent\nagent = Agent()\n"
    call = echo("x: Model", marker="agent.tool_plain", header=header)
    assert call("t0", {"x": {"m": 1}}).n == 0


def test_what_the_schema_skips_cannot_be_set(echo):
    call = echo(
        "x: SkipJsonSchema[bool] = False",
        "x: SkipJsonSchema[int] | None = Field(3)",
        "x: Post",
        "x: Literal['user'] | SkipJsonSchema[Literal['admin']] = 'user'",
        "x: str | SkipJsonSchema[None] = None",
    )
    assert (call("t0"), call("t1"), call("t4", {"x": None})) == (False, 3, None)
    assert call("t2", {"x": {"title": "Hi"}}).slug == "hi"
    for name, value, message in [
        ("t0", True, "x: no such parameter"),
        ("t1", 4, "x: no such parameter"),
        ("t2", {"title": "Hi", "Slug": "other"}, "x.Slug: no such field"),
        ("t3", "admin", "should be 'user'"),
    ]:
        with pytest.raises(ToolValidationError, match=message):
            call(name, {"x": value})


def test_a_decimal_has_every_digit_or_is_refused(echo):
    call = echo("x: Decimal, ratio: float = 1", "x: Annotated[Decimal, Field(strict=True)]")
    long = "1.123456789012345678"
    for name in ("t0", "t1"):
        assert call(name, f'{{"x": "{long}"}}') == Decimal(long)
        assert call(name, '{"x": 1234567890.12345}') == Decimal("1234567890.12345")
        assert call(name, {"x": 10**30}) == 10**30
        for arguments in (f'{{"x": {long}}}', '{"x": 1.0000000000000000001}', {"x": float(long)}):
            with pytest.raises(ToolValidationError, match="send it as a string"):
                call(name, arguments)
    assert call("t0", {"x": 0.1, "ratio": 1 / 3}) == Decimal("0.1")


def test_a_default_that_asks_to_be_validated_is(echo):
    day = "x: Annotated[datetime.date, Field(validate_default=True)]"
    call = echo(
        f"{day} = '2020-01-02'",
        f"{day} = os.getenv('NO_SUCH_VARIABLE', '2020-01-02')",
        f"model: Model | None = None, {day} = '2020-01-02'",
    )
    assert [call(f"t{n}") for n in range(3)] == [datetime.date(2020, 1, 2)] * 3


@pytest.mark.parametrize(
    ("parameter", "provider", "is_refused"),
    [
        ("x: str | None = os.getenv('DUE')", "openai", True),
        ("x: Change", "openai", True),
        ("x: str | None = os.getenv('DUE')", "anthropic", False),
        ("x: str | None, y: int | None = 3, z: str | None = None", "openai", False),
    ],
)
def test_strict_mode_must_be_able_to_leave_a_value_alone(project, parameter, provider, is_refused):
    change = "class Change(TypedDict, total=False):\n    due: str | None\n"
    project.write({"app.py": f"{CLASSES}{change}@tool\ndef update({parameter}):\n    'Update.'"})
    project.configure(sources=["app.py"], providers=[provider], strict=True, discover="marked")
    errors = [each["code"] for each in project.diagnostics() if each["severity"] == "error"]
    assert errors == ["TF507"] * is_refused


def test_a_model_of_pydantic_1_is_refused_with_a_remedy_that_works(project):
    source = "from pydantic.v1 import BaseModel\nclass Query(BaseModel):\n    word: str\n"
    project.write({"app.py": f"{source}def look(query: Query):\n    'Look.'"})
    project.configure(sources=["app.py"])
    (error,) = [each for each in project.diagnostics() if each["severity"] == "error"]
    assert error["code"] == "TF207"
    assert "import it from pydantic itself" in error["message"]
