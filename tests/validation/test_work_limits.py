"""The limits on the work and the errors of one validation."""

import json
import tracemalloc

import pytest

from toolfreeze import ToolValidationError

SOURCE = '''
from collections import deque
from dataclasses import dataclass
from typing import Annotated, Literal
from pydantic import BaseModel, Field, Json, field_validator
from typing_extensions import TypeAliasType, TypedDict

SEEN = []

class All(BaseModel):
    of: list["Filter"]

class AnyOf(BaseModel):
    members: list["Filter"] = Field(alias="of")
    least: int = 1

class Leaf(BaseModel):
    field: str

    @field_validator("field", mode="before")
    @classmethod
    def count(cls, value):
        SEEN.append(value)
        return value

Filter = All | AnyOf | Leaf

class And(BaseModel):
    op: Literal["and"]
    of: list["Tagged"]

class Or(BaseModel):
    op: Literal["or"]
    of: list["Tagged"]

Tagged = Annotated[And | Or, Field(discriminator="op")]

class Left(TypedDict):
    of: list["Left | Right"]

class Right(TypedDict):
    of: list["Left | Right"]
    side: int

class Not(BaseModel):
    negated: "Not | Each | int"

class Each(BaseModel):
    of: list["Not | Each | int"]

Nested = TypeAliasType("Nested", "list[Nested] | tuple[Nested, ...] | int")
Loose = TypeAliasType("Loose", "dict[str, list[Loose]] | Holder")

class Holder(BaseModel):
    of: list[Loose]

class Built(BaseModel):
    of: list["Built | Other"]

    def __init__(self, **data):
        super().__init__(**data)

class Other(Built):
    pass

@dataclass
class Both:
    of: list["Both | Either"]

@dataclass
class Either:
    of: list["Both | Either"]

class Batch(BaseModel):
    rows: list[Leaf] = []
    by_name: dict[str, Leaf] = {}
    queue: deque[Leaf] = deque()

def find(f: Filter) -> str:
    """Find."""
    return type(f).__name__

def records(f: Both | Either) -> bool:
    """Dataclasses."""
    return type(f.of[0]) is Both

def built(f: Built): """An __init__."""
def encoded(f: Json[Filter]): """JSON in a string."""
def plain(f: Left | Right): """Typed dicts."""
def loose(f: Loose): """A dict beside a model."""
def nested(f: Nested): """Arrays."""
def tagged(f: Tagged): """A discriminator."""
def apart(f: Not | Each): """No key in common."""
def store(batch: Batch): """Collections."""

def total(v: list[int]) -> int:
    """Sum."""
    return sum(v)
'''


@pytest.fixture
def app(freeze):
    tools, module = freeze(SOURCE)
    module.call = tools.call
    return module


def nest(value, depth, **more):
    for _ in range(depth):
        value = {"of": [value], **more}
    return value


def refusal(app, name, arguments):
    with pytest.raises(ToolValidationError) as caught:
        app.call(name, arguments)
    return str(caught.value)


def test_exponential_work_is_refused_before_it_starts(app):
    deep = nest({"field": 1}, 24)
    text = json.dumps({"f": deep})
    disguised = text.replace("of", r"\u006ff")
    for arguments in ({"f": deep}, text, text.encode(), disguised, {"f": json.dumps(deep)}):
        for name in ("find", "plain", "loose", "records"):
            assert "limit of 500,000 steps" in refusal(app, name, arguments)
    assert "500,000 steps" in refusal(app, "encoded", json.dumps({"f": json.dumps(deep)}))
    assert "limit of 20,000 steps" in refusal(app, "built", {"f": nest({}, 15)})
    assert app.SEEN == []
    assert "500,000 steps" in refusal(app, "nested", '{"f": ' + "[" * 30 + '"x"' + "]" * 30 + "}")


def test_work_within_the_limit_is_done(app):
    wide = {"of": [nest({"field": "a"}, 2)] * 2000, "least": 2}
    for value, kind in ((nest({"field": "a"}, 10), "All"), (wide, "AnyOf")):
        assert app.call("find", {"f": value}) == app.call("find", json.dumps({"f": value})) == kind
    assert "field: required" in refusal(app, "find", {"f": nest({"feld": "a"}, 3)})
    assert refusal(app, "find", {"f": nest({"feld": "a"}, 12)}).count(";") < 4


def test_a_recursive_union_of_dataclasses_is_validated(app):
    assert app.call("records", {"f": nest({"of": []}, 3)}) is True


def test_a_message_does_not_quote_a_long_input_whole(app):
    message = refusal(app, "tagged", {"f": {"op": "x" * 100_000}})
    assert len(message) < 5000 and message.endswith("'and', 'or'")


def test_a_long_list_inside_a_string_is_decoded(app):
    assert app.call("total", {"v": json.dumps([1] * 100_000)}) == 100_000


def test_unions_that_repeat_no_work_have_no_such_limit(app):
    app.call("tagged", {"f": nest({"op": "or", "of": []}, 60, op="and")})
    app.call("apart", {"f": nest({"negated": 1}, 60)})
    assert "op" in refusal(app, "tagged", {"f": nest({"op": "xor"}, 60, op="and")})
    assert "required" in refusal(app, "apart", {"f": nest({}, 60)})


@pytest.mark.parametrize("field", ["rows", "by_name", "queue"])
def test_a_long_collection_stops_at_its_first_bad_item(app, field):
    items = [{"field": 1}] * 5000
    value = {str(n): item for n, item in enumerate(items)} if field == "by_name" else items
    message = refusal(app, "store", json.dumps({"batch": {field: value}}))
    assert f"batch.{field}" in message and ";" not in message
    assert len(app.SEEN) <= 3


def test_a_short_list_reports_each_bad_item(app):
    message = refusal(app, "total", {"v": ["x", 1, "y"]})
    assert "v[0]" in message and "v[2]" in message


def test_a_long_list_is_validated_and_repaired_as_a_short_one_is(app):
    numbers = ["1"] * 10_000
    for arguments in ({"v": numbers}, json.dumps({"v": numbers}), {"v": json.dumps(numbers)}):
        assert app.call("total", arguments) == 10_000


def test_errors_take_little_memory(app):
    text = json.dumps({"v": [None] * 100_000})
    app.call("total", {"v": []})
    tracemalloc.start()
    try:
        assert "v[0]" in refusal(app, "total", text)
        assert tracemalloc.get_traced_memory()[1] < 20 * len(text)
    finally:
        tracemalloc.stop()
    unknown = {f"k{n}": 0 for n in range(30_000)}
    assert "30,001 problems" in refusal(app, "total", unknown)
