"""Examples are checked against the schema at build time."""

import pytest

SOURCE = r'''
from datetime import datetime
from typing import Annotated, Literal
from pydantic import BaseModel, Field
from toolfreeze import tool

Letters = Annotated[str, Field(pattern=r"^\p{L}+$")]

class Guest(BaseModel):
    name: Letters
    age: int = Field(0, ge=0)

class Booth(BaseModel):
    kind: Literal["booth"] = "booth"

class Bar(BaseModel):
    kind: Literal["bar"] = "bar"

@tool(examples=[{"seats": 1}, EXAMPLE])
def book(
    seats: int,
    guests: list[Guest] = [],
    at: datetime | None = None,
    place: Booth | Bar | None = None,
    ORDERS
) -> str:
    """Book a table."""
'''


def errors(project, example, orders="orders: dict[Letters, int] = {}", **settings):
    source = SOURCE.replace("EXAMPLE", repr(example)).replace("ORDERS", orders)
    project.write({"app.py": source}).configure(sources=["app.py"], **settings)
    found = project.diagnostics()
    return [each["message"] for each in found if each["code"] in ("TF503", "TF505")]


def test_an_example_that_fits(project):
    guests = [{"name": "Åse"}]
    example = {"seats": 2, "guests": guests, "at": "2030-01-02T19:00", "orders": {"Åse": 1}}
    assert errors(project, example) == []
    assert project.records()["book"]["options"]["examples"][1] == example


@pytest.mark.parametrize(
    ("example", "words"),
    [
        ({}, "'seats' is a required property"),
        ({"seats": 2, "chairs": 2}, "'chairs' was unexpected"),
        ({"seats": "2"}, "seats: '2' is not of type 'integer'"),
        ({"seats": 2, "guests": [{"name": "x1"}]}, "guests[0].name: 'x1' does not match"),
        ({"seats": 2, "guests": [{"name": "x", "age": -1}]}, "guests[0].age: -1 is less"),
        ({"seats": 2, "at": "tonight"}, "at: 'tonight'"),
    ],
)
def test_an_example_that_does_not_fit(project, example, words):
    [message] = errors(project, example)
    assert message.startswith("example 2 does not fit the schema") and words in message


def test_an_example_must_fit_the_strict_schema_that_it_is_sent_with(project):
    untagged = {"seats": 2, "place": {}}
    assert errors(project, untagged, "", providers=["openai"], strict=True) == []
    [message] = errors(project, untagged, "", providers=["anthropic"], strict=True)
    assert "example 2 does not fit the strict schema for anthropic" in message


def test_described_examples_count_towards_a_limit_on_the_description(project):
    example = {"seats": 2, "guests": [{"name": "a" * 1024}]}
    [message] = errors(project, example, providers=["openai", "anthropic"])
    assert "openai has been reported" in message
