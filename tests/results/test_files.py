"""Files, tables, and what is stored of a result."""

import json
from pathlib import Path

import pytest

from chat import run_sync
from toolfreeze import File, Image

SOURCE = '''
from toolfreeze import tool

values = []

def give(n: int):
    """Give a value."""
    return values[n]

@tool(requires_confirmation=True)
def pay() -> str:
    """Pay."""
    return "paid"
'''
PDF = File(b"%PDF", "application/pdf", "a.pdf")


@pytest.fixture
def answer(freeze):
    tools, module = freeze(SOURCE)

    def answer(value):
        module.values[:] = [value]
        return run_sync(tools, ("give", {"n": 0}))[0]

    return answer


def test_files_stand_beside_the_text(answer):
    result = answer(["Here.", PDF, File(b"png", "image/png")])
    assert (result.text, result.files) == ("Here.", (PDF,))
    assert result.images == (Image(b"png", "image/png"),)
    assert "a File must be returned by itself" in answer({"a": PDF}).text


def test_text_files_are_utf_8():
    latin = File("é".encode("latin-1"), "Text/CSV; charset=ISO-8859-1")
    assert latin == File("é", "text/csv")
    assert (latin.text(), File(b"\xef\xbb\xbf{}", "application/ld+json").text()) == ("é", "{}")
    assert PDF.text() is None
    with pytest.raises(ValueError, match="needs a media type"):
        File(b"", "pdf")
    with pytest.raises(TypeError, match="bytes or text"):
        File(Path("a.pdf"), "application/pdf")


def test_a_charset_does_not_change_a_file_that_is_not_text():
    data = b"%PDF-1.7\n%\xe2\xe3\xcf\xd3"
    assert File(data, "application/pdf;charset=ISO-8859-1") == File(data, "application/pdf")


def test_a_lone_surrogate_is_replaced(answer):
    from pydantic import RootModel

    assert answer("a\udcfa").text == "a\ufffd"
    assert answer({"\udcfa": ["😀"]}).text == '{"\ufffd":["😀"]}'
    assert answer(RootModel[list[str]].model_construct(["\udcfa"])).text == '["\ufffd"]'


def test_a_data_frame_becomes_its_rows(answer):
    pandas = pytest.importorskip("pandas")
    days = pandas.to_datetime(["2020-01-02", None])
    frame = pandas.DataFrame({"shop": ["a", "b"], "sold": [1, None], "day": days})
    assert json.loads(answer({"rows": frame}).text)["rows"] == [
        {"shop": "a", "sold": 1, "day": "2020-01-02T00:00:00"},
        {"shop": "b", "sold": None, "day": None},
    ]
    totals = frame.groupby("shop")[["sold"]].sum()
    assert answer(totals).text == '[{"shop":"a","sold":1.0},{"shop":"b","sold":0.0}]'
    assert answer(totals["sold"]).text == '{"a":1.0,"b":0.0}'
    assert answer(frame["shop"]).text == '["a","b"]'
    assert "two columns of one name" in answer(frame[["shop", "shop"]]).text


def test_files_and_metadata_are_stored_in_format_2(freeze):
    tools, module = freeze(SOURCE)
    module.values += [["Here.", PDF], 1]
    assert json.loads(run_sync(tools, ("give", {"n": 1}), "pay").to_json())["format"] == 3
    results = run_sync(tools, ("give", {"n": 0}), "pay")
    results[0].metadata = {"row": 7}
    sample = Path(__file__).with_name("stored-2.json").read_text()
    assert json.loads(results.to_json())["format"] == 3
    for stored in (results.to_json(), sample):
        given, paid = tools.resume(stored, confirm=lambda call: True)
        assert (given.text, given.files, given.metadata) == ("Here.", (PDF,), {"row": 7})
        assert paid.text == "paid"
