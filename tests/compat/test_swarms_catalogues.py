"""swarms' ToolStorage, DynamicToolLoader, and its methods for definitions made elsewhere."""

import json

import pytest

from toolfreeze.compat.swarms import BaseTool, DynamicToolLoader, ToolStorage, tool_registry
from toolfreeze.runtime.providers import NAMES

SCHEMA = {
    "type": "object",
    "properties": {"day": {"type": ["string", "null"], "description": "Which day"}},
}
GENERIC = {"name": "tides", "description": "High water.", "parameters": SCHEMA}
OPENAI = {"type": "function", "function": GENERIC}


def send_email(recipient: str) -> str:
    """Deliver a message.

    It is sent at once.
    """


def readCsv(path: str) -> str:
    """Open a table."""


def test_storage(caplog):
    storage = ToolStorage(tools=[readCsv])
    wrapper = tool_registry(storage)(send_email)
    assert storage.get_tool("send_email") is send_email
    assert BaseTool().func_to_dict(wrapper) == BaseTool().func_to_dict(send_email)
    with pytest.raises(ValueError, match=r"^Tool with name send_email already exists\.$"):
        storage.add_tool(send_email)
    storage.add_many_tools([send_email, test_storage])
    assert "already exists" in caplog.text
    storage.add_multiple_tools_to_log(["ghost"], ["Listed only."])
    listing = json.loads(storage.list_tools())
    assert list(listing) == ["name", "description", "tools", "time_created"]
    assert [t["name"] for t in listing["tools"]] == [
        "readCsv",
        "send_email",
        "test_storage",
        "ghost",
    ]
    assert listing["tools"][0]["documentation"] == "Open a table."
    with pytest.raises(ValueError, match="No tool found with name: ghost"):
        storage.get_tool("ghost")
    storage.set_setting("mode", 1)
    assert storage.get_setting("mode") == 1
    with pytest.raises(KeyError):
        storage.get_setting("other")


def shown(loader):
    return [each["function"]["name"] for each in loader.schemas()]


def test_the_loader_shows_what_was_found():
    clock = {"type": "function", "function": {"name": "clock"}}
    ignored = [{"type": "function", "function": {}}, {"name": "tool_search"}]
    loader = DynamicToolLoader([send_email, readCsv], [OPENAI, *ignored], [clock])
    assert (len(loader), "tides" in loader, shown(loader)) == (3, True, ["clock", "tool_search"])
    assert [[t.name for t in loader.search(q)] for q in ("emails", "csv")] == [
        ["send_email"],
        ["readCsv"],
    ]
    assert (loader.loaded_names, loader.handlers()) == ([], {})
    text = loader.run_search("select:tides,nothing,send_email", max_results=1)
    assert text.startswith(
        "tides: High water.\nsend_email: Deliver a message.\n\nLoaded 2: tides, send_email."
    )
    assert shown(loader) == ["clock", "tool_search", "send_email", "tides"]
    assert (loader.deferred_names, loader.handlers()) == (["readCsv"], {"send_email": send_email})
    assert loader.run_search("emails", max_results="2").endswith("already loaded.")
    assert loader.run_search("emails", max_results=-1).startswith("send_email: ")
    assert [each.name for each in loader.load(["tides", "x", "readCsv"])] == ["readCsv"]
    assert loader.run_search("zebra").startswith(
        "No tools matched 'zebra'. Available tools: readCsv, send_email, tides"
    )
    assert loader.register(readCsv).deferred_names == ["readCsv"]
    assert loader.catalog_listing().splitlines()[0] == "readCsv: Open a table."
    assert len(loader.search("email table")) == 2
    assert [each.name for each in loader.search("email table", 5, 0.9)] == ["send_email"]
    assert "recipient" in loader.search("email")[0].terms


def test_the_loader_keeps_functions_and_names_loaded():
    loader = DynamicToolLoader([send_email], always_loaded=[readCsv, "send_email"])
    assert shown(loader) == ["readCsv", "send_email", "tool_search"]
    assert loader.handlers() == {"readCsv": readCsv, "send_email": send_email}
    with pytest.raises(ValueError, match="two tools"):
        DynamicToolLoader(schemas=[OPENAI, GENERIC])


@pytest.mark.parametrize("provider", [*NAMES, "generic"])
def test_conversion_there_and_back(provider):
    manager = BaseTool()
    converted = manager.convert_schema_between_providers(OPENAI, provider)
    assert manager.validate_function_schema([converted], provider)
    assert manager.validate_function_schema(converted)
    assert manager.get_schema_provider_format(converted) == provider.replace("ollama", "openai")
    if provider != "ollama":
        assert manager.convert_schema_between_providers(converted, "openai") == OPENAI


def test_conversion_adds_nothing():
    convert = BaseTool().convert_schema_between_providers
    assert convert({"name": "a", "description": ""}, "anthropic") == {"name": "a"}
    assert convert({"name": "a", "arguments": SCHEMA}, "anthropic")["input_schema"] == SCHEMA
    loose = {"properties": {"n": {"type": "int"}}, "required": ["m"]}
    bare = {"name": "a", "parameters": loose}
    assert convert(bare, "openai") == {"type": "function", "function": bare}
    assert convert({"name": "a", "input_schema": loose}, "generic") == bare
    formats = map(BaseTool().get_schema_provider_format, [{}, {"type": "function"}, []])
    assert list(formats) == ["generic", "generic", "unknown"]


@pytest.mark.parametrize(
    ("schema", "provider", "valid"),
    [
        (None, "auto", False),
        ([], "auto", False),
        ([OPENAI, 3], "auto", False),
        ({"name": " "}, "auto", False),
        ({"name": "a", "description": 3}, "auto", False),
        ({"name": "a", "description": None}, "auto", False),
        ({"name": "a", "parameters": {**SCHEMA, "required": ["night"]}}, "auto", False),
        ({"name": "a", "input_schema": {"properties": {"n": {"type": "int"}}}}, "auto", False),
        ({"type": "function", "function": 3}, "auto", False),
        (GENERIC, "openai", False),
        (OPENAI, "anthropic", False),
        (OPENAI, "generic", False),
        (GENERIC, "nobody", True),
        ({"name": "a"}, "anthropic", True),
        ({"type": "function", "function": {"name": "any text"}}, "openai", True),
    ],
)
def test_validation(schema, provider, valid):
    assert BaseTool().validate_function_schema(schema, provider) is valid


def test_definitions_as_text():
    block = "Function: tides\nDescription: High water.\nParameters:\n"
    block += "  day (string or null): Which day\n"
    assert BaseTool().dict_to_openai_schema_str(dict=OPENAI) == block
    assert BaseTool().multi_dict_to_openai_schema_str([OPENAI, GENERIC]) == f"{block}\n{block}\n"
