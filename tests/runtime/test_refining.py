import json

import jsonschema
import pytest

from toolfreeze import ToolNotFoundError, ToolValidationError
from toolfreeze.runtime import providers
from toolfreeze.search import Catalogue

SOURCE = '''
import enum
from typing import Annotated
from pydantic import AliasChoices, Field
from toolfreeze import tool

class Level(enum.Enum):
    LOW = 1
    HIGH = 2

@tool(examples=[{"queue": "billing"}, {"queue": "secret"}], strict=True)
def route(
    queue: Annotated[str, Field(max_length=7)],
    level: Level = Level.LOW,
    labels: list[str] | None = None,
) -> str:
    """Route a ticket.

    Args:
        queue: Where to.
    """
    return f"{queue} {level.name} {labels}"

@tool
def send(to: Annotated[str, Field(validation_alias=AliasChoices("recipient", "rcpt"))] = "a"):
    """Send."""
    return to
'''


@pytest.fixture
def tools(freeze):
    return freeze(SOURCE, providers=list(providers.NAMES))[0]


def accepts(tools, name, arguments):
    try:
        tools.call(name, json.dumps(arguments))
    except ToolValidationError:
        return False
    return True


def test_what_is_advertised_is_what_is_enforced(tools):
    choices = {"queue": ["billing", "legal"], "level": [2], "labels": {"b", "a"}}
    mine = tools.refine("route", choices=choices)
    schema = jsonschema.Draft202012Validator(mine.record("route")["input_schema"])
    for arguments, allowed in [
        ({"queue": "legal", "level": 2}, False),
        ({"queue": "legal", "level": 2, "labels": None}, False),
        ({"queue": "legal", "level": 2, "labels": []}, False),
        ({"queue": "legal", "level": 2, "labels": ["a", "b"]}, True),
        ({"queue": "other", "level": 2, "labels": ["a"]}, False),
        ({"queue": "legal", "level": 1, "labels": ["a"]}, False),
        ({"queue": "legal", "labels": ["a"]}, False),
        ({"queue": "legal", "level": None, "labels": ["a"]}, False),
        ({"queue": "legal", "level": 2, "labels": ["a", "c"]}, False),
        ({"queue": ["legal"], "level": 2, "labels": ["a"]}, False),
    ]:
        assert accepts(mine, "route", arguments) == schema.is_valid(arguments) == allowed, arguments
    assert accepts(tools, "route", {"queue": "other"})


@pytest.mark.parametrize("provider", providers.NAMES)
def test_each_provider_gets_the_choices_and_the_wording(tools, provider):
    mine = tools.prefixed("my_").refine("my_route", choices={"queue": ["billing"]})
    before, other = tools.prefixed("my_").describe(provider)
    route, send = mine.refine("my_route", description="Ours.").describe(provider)
    assert (route.name, route.strict) == ("my_route", before.strict)
    assert route.description.startswith("Ours.")
    queue = route.parameters["properties"]["queue"]
    assert (queue["type"], queue["enum"]) == ("string", ["billing"])
    assert queue["description"].startswith("Where to.")
    assert "secret" not in json.dumps(route.definition)
    assert send.definition == other.definition


def test_null_stands_for_a_default_that_is_a_choice(freeze):
    tools, _ = freeze('def at(site: str | None = "north") -> str:\n "Say."\n return str(site)')
    mine = tools.refine("at", choices={"site": ["north"]})
    assert mine.call("at", {"site": None}) == mine.call("at") == "north"


def test_choices_only_narrow(tools):
    mine = tools.refine("route", choices={"queue": ["billing", "far too long"]})
    assert not accepts(mine, "route", {"queue": "far too long"})
    for choices, error in [
        ({"queue": ["legal"]}, ValueError),
        ({"level": [3]}, ValueError),
        ({"level": [True]}, ValueError),
        ({"labels": [1]}, ValueError),
        ({"labels": []}, ValueError),
        ({"qeue": ["billing"]}, ValueError),
        ({"queue": "billing"}, TypeError),
        ({"queue": [["billing"]]}, TypeError),
    ]:
        with pytest.raises(error):
            mine.refine("route", choices=choices)
    with pytest.raises(ToolNotFoundError):
        tools.refine("rout", description="")


def test_a_second_alias_does_not_escape_the_choices(tools):
    mine = tools.refine("send", choices={"recipient": ["a", "b"]})
    assert (mine.call("send"), mine.call("send", {"recipient": "b"})) == ("a", "b")
    assert not accepts(mine, "send", {"rcpt": "c"})


def test_a_conversation_never_offers_a_tool_for_the_app(freeze):
    tools, _ = freeze(SOURCE.replace("@tool\n", "@tool(app_only=True)\n"))
    conversation = Catalogue(tools).conversation(loaded=["send"])
    found = conversation.tools.call("tool_search", {"query": "select:send"})
    assert "Available tools: route." in found
    assert conversation.names() == ["tool_search"]
    assert len(conversation.schemas("anthropic")) == 1


def test_a_conversation_shows_its_own_tenants_choices(tools):
    mine = tools.refine("route", choices={"queue": ["billing"]})
    conversation = Catalogue(tools).conversation(mine, loaded=["route"])
    assert conversation.schemas("anthropic")[-1] == mine.schemas("anthropic")[0]
