"""Conversations over a catalogue of generated tools."""

import asyncio
import json
import sys
from concurrent.futures import ProcessPoolExecutor

import pytest

from toolfreeze import ToolNotFoundError, Toolset
from toolfreeze.builtin import TaskList
from toolfreeze.runtime import providers
from toolfreeze.runtime.table import Table
from toolfreeze.search import Catalogue

SOURCE = '''
from toolfreeze import Injected

def send_email(to: str, user: Injected[str] = "nobody") -> str:
    """Send a message
    to someone.

    It cannot be recalled.
    """
    return f"{user} wrote to {to}"

async def read_csv(path: str) -> str:
    """Load a table."""
    return path

def add(a: int, b: int) -> int:
    """Sum two numbers."""
    return a + b

def clock() -> str:
    """Tell the time."""
    return "noon"
'''


@pytest.fixture
def tools(freeze):
    return freeze(SOURCE, providers=list(providers.NAMES))[0]


def response(*calls):
    blocks = [
        {"type": "tool_use", "id": f"c{number}", "name": name, "input": arguments}
        for number, (name, arguments) in enumerate(calls)
    ]
    return {"role": "assistant", "content": blocks, "stop_reason": "tool_use"}


def search(conversation, query, **arguments):
    (result,) = conversation.run(response(("tool_search", {"query": query, **arguments})))
    return result.text


def offered(conversation):
    return [each["name"] for each in conversation.schemas("anthropic")]


def test_a_search_loads_tools_for_its_own_conversation_only(tools):
    catalogue = Catalogue(tools, always=["clock"])
    mine, yours = catalogue.conversation(), catalogue.conversation()
    assert offered(mine) == ["clock", "tool_search"]
    assert search(mine, "emails").startswith(
        "send_email: Send a message to someone.\n\nLoaded 1: send_email."
    )
    assert "already loaded" in search(mine, "emails")
    assert "No tool is named sub." in search(mine, "select:add,sub,clock")
    assert offered(mine) == ["clock", "tool_search", "send_email", "add"]
    assert offered(yours) == ["clock", "tool_search"]


@pytest.mark.parametrize("provider", providers.NAMES)
def test_definitions_are_the_frozen_ones_and_the_callers_own(tools, provider):
    split = providers.provider(provider).split
    conversation = Catalogue(tools.prefixed("x_")).conversation(loaded=["x_read_csv"])
    before = conversation.schemas(provider)
    conversation.load("x_add")
    after = split(conversation.schemas(provider))
    assert after[:2] == split(before)
    assert after[2:] == split(tools.select("add").prefixed("x_").schemas(provider))
    after[1].clear()
    assert split(conversation.schemas(provider))[:2] == split(before)


def test_one_run_answers_searches_and_calls(tools):
    conversation = Catalogue(tools).conversation()
    calls = ("tool_search", {"query": "sum"}), ("read_csv", {"path": "p"}), ("nothing", {})
    results = asyncio.run(conversation.arun(response(*calls)))
    assert [result.ok for result in results] == [True, True, False]
    assert len(results.messages()[0]["content"]) == 3
    assert conversation.loaded == ["add", "read_csv"]


def test_a_search_stays_in_this_process(tools):
    conversation = Catalogue(tools).conversation()
    with ProcessPoolExecutor(1) as pool:
        conversation.run(response(("tool_search", {"query": "sum"})), executor=pool)
    assert conversation.loaded == ["add"]


def test_a_miss_lists_names_and_bad_arguments_load_nothing(tools):
    conversation = Catalogue(tools).conversation()
    assert search(conversation, "zebra").startswith(
        "No tools matched 'zebra'. Available tools: add, clock, read_csv, send_email."
    )
    assert search(conversation, "sum", max_results=0).startswith("ERROR: ToolValidationError")
    assert search(conversation, "sum " * 2000).startswith("ERROR: ToolValidationError")
    assert conversation.loaded == []
    assert "Loaded 2" in search(conversation, "sum table time", max_results="2")


def test_a_conversation_has_its_own_bindings_selection_and_extra_tools(tools):
    tasks = TaskList()
    own = tools.select("send_email").bind(user="ann") + tasks.tools.select("add_tasks")
    conversation = Catalogue(tools, always=["clock"]).conversation(own, loaded=["add", "gone"])
    assert offered(conversation) == ["add_tasks", "tool_search"]
    assert "Available tools: add_tasks, send_email." in search(conversation, "select:read_csv")
    sent, refused = conversation.run(response(("send_email", {"to": "bo"}), ("clock", {})))
    assert sent.text == "ann wrote to bo" and isinstance(refused.error, ToolNotFoundError)


def test_saved_names_take_a_conversation_up_again(tools):
    first = Catalogue(tools).conversation()
    search(first, "select:send_email,add")
    second = Catalogue(tools).conversation(loaded=json.loads(json.dumps(first.loaded)))
    assert second.schemas("openai") == first.schemas("openai")


def test_the_oldest_tools_make_room_but_not_those_just_found(tools):
    conversation = Catalogue(tools, max_loaded=2).conversation(loaded=["add", "clock"])
    search(conversation, "select:read_csv,add")
    assert conversation.loaded == ["add", "read_csv"]
    assert "add" not in search(conversation, "select:clock,send_email,add")
    assert conversation.loaded == ["clock", "send_email"]


def test_the_index_follows_a_listing_that_changes(tools):
    class Changing(Table):
        records = {"add": tools.record("add")}  # noqa: RUF012

        def names(self):
            return self.records.keys()

        def record(self, name):
            return self.records[name]

    conversation = Catalogue(Toolset(Changing())).conversation(loaded=["add"])
    assert offered(conversation) == ["tool_search", "add"]
    Changing.records = {"clock": tools.record("clock")}
    search(conversation, "time")
    assert offered(conversation) == ["tool_search", "clock"]
    Changing.records = {"clock": tools.record("clock") | {"description": "New."}}
    assert conversation.schemas("anthropic")[1]["description"] == "New."


def test_searching_imports_no_tool(freeze):
    tools, module = freeze(SOURCE)
    del sys.modules[module.__name__]
    conversation = Catalogue(tools).conversation()
    search(conversation, "sum")
    assert offered(conversation) == ["tool_search", "add"]
    assert module.__name__ not in sys.modules


def test_mistakes_are_refused_at_once(tools):
    with pytest.raises(ToolNotFoundError, match="clock"):
        Catalogue(tools, always=["clok"])
    with pytest.raises(ValueError, match="already named 'tool_search'"):
        Catalogue(Catalogue(tools).conversation().tools)
    with pytest.raises(ValueError, match="only openai-responses and anthropic"):
        Catalogue(tools).deferred_schemas("gemini")


@pytest.mark.parametrize(
    ("provider", "module", "union"),
    [
        ("anthropic", "anthropic.types", "ToolUnionParam"),
        ("openai-responses", "openai.types.responses", "ToolParam"),
    ],
)
def test_deferred_definitions_are_what_the_sdk_takes(tools, provider, module, union):
    from importlib import import_module

    from pydantic import TypeAdapter

    sent = Catalogue(tools, always=["clock"]).deferred_schemas(provider)
    assert sent[0] == tools.select("clock").schemas(provider)[0]
    assert sent[1]["type"].startswith("tool_search")
    assert [each["defer_loading"] for each in sent[2:]] == [True] * 3
    # The adapter drops any key that the SDK does not know.
    read = TypeAdapter(list[getattr(import_module(module), union)]).validate_python(sent)
    assert [each.keys() for each in read] == [each.keys() for each in sent]
