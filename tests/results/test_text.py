import base64
import collections
import dataclasses
import datetime
import decimal
import enum
import itertools
import math
import pathlib
import uuid
from typing import Any

import pytest
from pydantic import Base64Bytes, BaseModel, Field, RootModel, SecretStr, field_serializer

from chat import either_run, response, texts
from toolfreeze import Image, ToolExecutionError

SOURCE = '''
values = []

def give(n: int = 0):
    """Give a value."""
    return values[n]
'''
# Its standard base64 is "+/8=", and its URL-safe one "-_8=".
BYTES = b"\xfb\xff"


class Colour(enum.Enum):
    RED = "red"


class Size(enum.StrEnum):
    BIG = "big"


class Reading(BaseModel):
    level: float = math.nan
    anything: Any = math.inf
    secret: SecretStr = SecretStr("hunter2")


class File(BaseModel):
    data: bytes = Field(BYTES, serialization_alias="Data")
    encoded: Base64Bytes = BYTES
    owner: str = "ada"

    @field_serializer("owner", when_used="json")
    def _initial(self, owner):
        return owner[0]


class Folder(BaseModel):
    files: list[File]
    anything: Any = b"ab"


@dataclasses.dataclass
class Point:
    x: float
    raw: bytes


class Key:
    def __str__(self):
        return "key-1"


@pytest.fixture
def answer(freeze):
    tools, module = freeze(SOURCE)

    def answer(value):
        module.values[:] = [value]
        return tools.run(response("give"))[0]

    return answer


def test_values_are_written_as_compact_json(answer):
    file = '{"Data":"+/8=","encoded":"+/8=","owner":"a"}'
    for value, text in [
        ('a "b"\n', 'a "b"\n'),
        ("", ""),
        (None, "null"),
        ({"é": ["日本", 1.5, True]}, '{"é":["日本",1.5,true]}'),
        (BYTES, '"+/8="'),
        ([bytearray(BYTES), {BYTES: (BYTES,)}], '["+/8=",{"+/8=":["+/8="]}]'),
        ([math.nan, -math.inf, "NaN"], '[null,null,"NaN"]'),
        (Reading(), '{"level":null,"anything":null,"secret":"**********"}'),
        (Folder(files=[File()]), f'{{"files":[{file}],"anything":"YWI="}}'),
        (RootModel[list[bytes]]([BYTES]), '["+/8="]'),
        (Point(math.nan, BYTES), '{"x":null,"raw":"+/8="}'),
        ({Colour.RED: {1}, 2: Colour.RED, None: Size.BIG}, '{"red":[1],"2":"red","null":"big"}'),
        (Size.BIG, "big"),
        ([datetime.date(2020, 1, 2), decimal.Decimal("1.10")], '["2020-01-02","1.10"]'),
        ([uuid.UUID(int=0), Key()], f'["{uuid.UUID(int=0)}","key-1"]'),
        (pathlib.Path("a"), '"a"'),
        ([collections.deque([BYTES]), range(2), {"k": 1}.keys()], '[["+/8="],[0,1],["k"]]'),
    ]:
        result = answer(value)
        assert (result.ok, result.text) == (True, text)
        assert result.value is value


def test_arrays_keep_their_meaning(answer):
    import numpy
    import pandas

    class Series:
        """As in Polars, whose text leaves out the middle of a long series."""

        def to_list(self):
            return [1, 2]

        def __str__(self):
            return "[1, ...]"

    class Lazy(Key):
        columns = collect = None

    assert answer(Series()).text == "[1,2]"
    assert "no rows yet" in answer(Lazy()).text
    assert answer(numpy.datetime64("2020-01-02", "ns")).text == '"2020-01-02T00:00:00"'
    repeated = pandas.Series([1, 2], index=["a", "a"], name="n")
    assert answer(repeated).text == '[{"index":"a","n":1},{"index":"a","n":2}]'


def test_a_table_keeps_each_columns_type(answer):
    import pandas

    times = pandas.to_datetime(["2020-01-02", None])
    columns = {"n": pandas.array([1, None]), "x": [0.1, math.nan], "at": times}
    table = pandas.DataFrame({**columns, "utc": times.tz_localize("UTC"), "raw": [BYTES, None]})
    first = '{"n":1,"x":0.1,"at":"2020-01-02T00:00:00","utc":"2020-01-02T00:00:00Z"'
    missing = '{"n":null,"x":null,"at":null,"utc":null'
    assert answer(table).text == f'[{first},"raw":"+/8="}},{missing},"raw":null}}]'
    assert answer(table.drop(columns="raw")).text == f"[{first}}},{missing}}}]"


def test_a_model_that_holds_itself_many_times_fails_quickly(answer):
    reading = RootModel[Any](None)
    reading.root = [reading] * 1000
    assert not answer(reading).ok


def test_an_image_is_sent_only_as_a_provider_takes_it(freeze):
    tools, module = freeze(SOURCE)
    module.values += [[Image(b"", "image/png"), Image(b"x", "image/png; charset=binary")]]
    said, attached = tools.run(response("give")).messages()
    assert said["content"] == "[an image is empty]"
    assert attached["content"][1:] == [
        {"type": "image_url", "image_url": {"url": "data:image/png;base64,eA=="}}
    ]


def test_a_value_without_a_text_fails_and_is_kept(answer):
    cycle = []
    cycle.append(cycle)
    for value, reason in [
        ({"a": object()}, "object has no JSON form"),
        (cycle, "holds itself"),
        ([itertools.count()], "more than the limit"),
        ({"a": Image(BYTES, "image/png")}, "an Image must be returned by itself"),
    ]:
        result = answer(value)
        assert reason in result.text
        assert isinstance(result.error, ToolExecutionError)
        assert result.value is value


@either_run
def test_such_a_value_loses_no_other_result(freeze, run):
    tools, module = freeze(SOURCE)
    module.values += [object(), 1]
    results = run(tools, ("give", {"n": 0}), ("give", {"n": 1}))
    assert [result.ok for result in results] == [False, True]
    assert len(results.messages()) == 2
    assert tools.call("give") is module.values[0]
    assert tools.with_hooks(after=lambda result: None).call("give") is module.values[0]


def test_images_stand_beside_the_text(answer):
    image = Image(b"\x89PNG", "image/png")
    alone, mixed = answer(image), answer(("A chart.", image, {"n": 1}, image))
    assert (alone.text, alone.images, alone.value) == ("", (image,), image)
    assert (mixed.text, mixed.images) == ('A chart.\n{"n":1}', (image, image))
    assert base64.b64encode(image.data).decode() not in mixed.text


@either_run
def test_long_text_is_cut_with_a_marker(freeze, run):
    tools, module = freeze(SOURCE)
    module.values += ["x" * 11, "y" * 10]
    results = run(tools, ("give", {"n": 0}), ("give", {"n": 1}), max_result_length=10)
    assert texts(results) == ["x" * 10 + "\n[truncated: 10 of 11 characters shown]", "y" * 10]
    assert results[0].value == "x" * 11
    assert run(tools, "give", max_result_length=10)[0].text == results[0].text


@pytest.mark.parametrize(
    ("value", "limit", "told"),
    [
        (["a,]", "é", "ccccccccc"], None, '["a,]","é"]\n[truncated: 2 of 3 items shown]'),
        (["a,]", "é", "ccccccccc"], 99, '["a,]","é"]\n[truncated: 2 of 3 items shown]'),
        ("[ 1e400 ,\n 2.50, 3]", None, "[ 1e400]\n[truncated: 1 of 3 items shown]"),
        (["a,]", "é", "ccccccccc"], 10, '["a,]"]\n[truncated: 1 of 3 items shown]'),
        (["x" * 9, 1], None, '["xxxxxxxxx\n[truncated: 11 of 15 characters shown]'),
        ("[not a list]", None, "[not a list\n[truncated: 11 of 12 characters shown]"),
        (["a,]", "é"], None, '["a,]","é"]'),
    ],
)
def test_a_tools_own_limit_cuts_a_list_between_its_items(freeze, value, limit, told):
    marked = "from toolfreeze import tool\n@tool(max_result_length=11)\ndef give"
    tools, module = freeze(SOURCE.replace("def give", marked))
    module.values.append(value)
    assert tools.answer("give", {}, max_result_length=limit).text == told
    assert tools.call("give", {}) == value
