"""Ranking, on plain records."""

import pytest

from toolfreeze.search.index import SearchIndex
from toolfreeze.search.terms import terms


def record(name, description="", options=None, **properties):
    schema = {"type": "object", "properties": properties}
    return {"name": name, "description": description, "input_schema": schema, "options": options}


INDEX = SearchIndex(
    [
        record("send_email", "Send a message to someone.", recipient={}),
        record("list_inbox", "List the emails that were sent to you."),
        record("readCsv", "Load a table."),
        record("getUserIDs", "Who is there."),
        record("open_issue", "Report a bug on GitHub.", {"tags": ["tracker"]}),
        record("forecast", "Tomorrow's weather.", zipCode={"description": "A postal area."}),
        record("convert", "Change the configuration.", unit={"enum": ["celsius", "kelvin"]}),
        record("ship", "Post it.", to={"anyOf": [{"properties": {"street": {}}}]}),
        record("menu", "Le café du jour."),
        record("tianqi", "查询天气预报"),
        record("do", "Anything."),
    ]
)


def found(query, *rest):
    return [match.name for match in INDEX.search(query, *rest)]


@pytest.mark.parametrize(
    ("query", "best"),
    [
        ("emails", "send_email"),
        ("sendEmails", "send_email"),
        ("I am sending an email", "send_email"),
        ("recipients", "send_email"),
        ("csv", "readCsv"),
        ("READCSV", "readCsv"),
        ("id", "getUserIDs"),
        ("github", "open_issue"),
        ("tracker", "open_issue"),
        ("zip codes", "forecast"),
        ("postal", "forecast"),
        ("kelvin", "convert"),
        ("config", "convert"),
        ("street", "ship"),
        ("cafe", "menu"),
        ("天气", "tianqi"),
        ("do", "do"),
    ],
)
def test_the_best_match(query, best):
    assert found(query)[0] == best


@pytest.mark.parametrize(
    "forms",
    [
        "query queries queried querying",
        "address addresses",
        "status statuses",
        "alias aliases",
        "cookie cookies",
        "box boxes",
        "cache caches cached caching",
        "run runs running",
        "key keys",
        "api apis",
        "analysis analyses",
        "person people",
    ],
)
def test_the_forms_of_a_word_are_one_term(forms):
    assert terms(forms) == terms(forms.split()[0]) * len(forms.split()) != []


def test_a_name_outweighs_a_description():
    first, second = INDEX.search("email")
    assert (first.name, second.name) == ("send_email", "list_inbox")
    assert first.score > second.score > 0


def test_a_rare_word_outweighs_a_common_one_and_ties_go_by_name():
    index = SearchIndex([*(record(f"get_{each}") for each in "zyx"), record("refund_b")])
    assert [match.name for match in index.search("get refund", 3)] == ["refund_b", "get_x", "get_y"]


def test_select_keeps_its_order_and_ignores_the_limit():
    assert found(" Select: ship, nothing,menu,ship", 1) == ["ship", "menu"]
    assert found("select:send_emails")[0] == "send_email"


def test_among_applies_before_the_limit_and_to_select():
    assert found("email", 1, {"list_inbox"}) == ["list_inbox"]
    assert found("select:ship,menu", 5, {"menu"}) == ["menu"]


@pytest.mark.parametrize("query", ["", "  ", "select:", "the of", "zebra", "\x00(*", "a" * 100_000])
def test_no_match(query):
    assert found(query) == []


def test_an_empty_or_malformed_catalogue():
    assert SearchIndex([]).search("anything") == []
    odd = {"name": "odd", "description": None, "input_schema": {"properties": 3, "enum": "x"}}
    assert [match.name for match in SearchIndex([odd]).search("odd")] == ["odd"]
