"""Definitions outside strict mode, and conversion between their formats."""

import copy
import json

import jsonschema
import pytest

from providers import turns
from toolfreeze import ToolValidationError
from toolfreeze.compat.swarms import BaseTool
from toolfreeze.compat.swarms.calls import _provider_of
from toolfreeze.compat.swarms.formats import parts
from toolfreeze.runtime import providers
from toolfreeze.runtime.subschemas import walk

convert = BaseTool().convert_schema_between_providers
is_valid = BaseTool().validate_function_schema

SOURCE = '''
import enum
from typing import Annotated, Literal
from pydantic import BaseModel, Field
from toolfreeze import tool

class Unit(enum.Enum):
    KM = "km"
    MILE = "mile"

class Stop(BaseModel):
    name: str
    ref: str = Field("", alias="$ref")
    then: "Stop | None" = None

def route(
    start: Stop,
    via: list[Stop],
    at: tuple[float, float],
    mode: Literal["car"],
    unit: Unit | None = None,
    tries: Annotated[int, Field(ge=1)] = 3,
) -> list[Stop]:
    """Plan a route.

    Args:
        start: Where from.
        tries: How often.
    """

class Total(BaseModel):
    amount: int

@tool(title="Sum", read_only=True, open_world=False)
def total() -> Total:
    """Add up."""
'''
SCHEMA = {"type": "object", "properties": {"a": {"type": "integer"}}, "required": ["a"]}
GENERIC = {"name": "add", "description": "Add.", "parameters": SCHEMA}
FORMATS = [*providers.NAMES, "generic"]


@pytest.fixture
def tools(freeze):
    return freeze(SOURCE, providers=list(providers.NAMES))[0]


def route(tools, provider):
    return parts(tools.select("route").schemas(provider)[0])[2]


def test_every_frozen_definition_is_sound_and_can_be_renamed(tools):
    for provider in providers.NAMES:
        definitions = providers.provider(provider).split(tools.prefixed("x_").schemas(provider))
        assert [parts(each)[0] for each in definitions] == ["x_route", "x_total"]
        for definition in definitions:
            assert is_valid(definition, provider)
            jsonschema.Draft202012Validator.check_schema(parts(definition)[2])


def test_only_responses_is_told_that_a_tool_is_not_strict(tools):
    told = [name for name in providers.NAMES if '"strict"' in json.dumps(tools.schemas(name))]
    assert told == ["openai-responses"]
    assert tools.schemas("openai-responses")[0]["strict"] is False


@pytest.mark.parametrize("provider", ["openai", "openai-responses", "anthropic", "mcp"])
def test_a_tuple_gets_items(tools, provider):
    assert route(tools, provider)["properties"]["at"] == {
        **tools.record("route")["input_schema"]["properties"]["at"],
        "items": {"type": "number"},
    }


def test_gemini_gets_bare_references_and_no_const(tools):
    schema = route(tools, "gemini")
    assert schema["properties"]["start"] == {
        "anyOf": [{"$ref": "#/$defs/Stop"}],
        "description": "Where from.",
    }
    assert schema["properties"]["mode"] == {"type": "string", "enum": ["car"]}
    assert schema["$defs"]["Stop"]["properties"]["$ref"] == {"type": "string", "default": ""}


def test_ollama_loses_nothing_on_the_way_through_its_client(tools):
    from ollama import Tool

    assert not any("$ref" in node or "$defs" in node for node in walk(route(tools, "ollama")))
    assert route(tools, "ollama")["properties"]["start"]["required"] == ["name"]
    sent = Tool.model_validate(tools.schemas("ollama")[0]).model_dump(exclude_none=True)
    start, via, at, mode, unit, tries = sent["function"]["parameters"]["properties"].values()
    assert start["type"] == "object"
    assert start["description"].startswith("Where from. (")
    assert '"name":{"type":"string"}' in start["description"]
    assert "same form as the Stop above" in start["description"]
    assert (via["items"]["title"], via["items"]["required"]) == ("Stop", ["name"])
    assert 'prefixItems: [{"type":"number"},{"type":"number"}]' in at["description"]
    assert mode == {"type": "string", "enum": ["car"]}
    assert unit == {"type": ["string", "null"], "enum": ["km", "mile", None]}
    assert tries["description"].startswith("How often. (")
    assert "minimum: 1" in tries["description"] and "default: 3" in tries["description"]


def test_inlining_does_not_double_with_each_level():
    def pair(level):
        reference = {"$ref": f"#/$defs/T{level}"}
        return {"type": "object", "properties": {"a": reference, "b": reference}}

    schema = {**pair(0), "$defs": {f"T{n}": pair(n + 1) for n in range(40)} | {"T40": SCHEMA}}
    text = json.dumps(convert({**GENERIC, "parameters": schema}, "ollama"))
    assert len(text) < 100_000
    assert "$ref" not in text and "integer" in text


def test_mcp_definitions(tools):
    route, total = tools.schemas("mcp")
    assert "annotations" not in route and "title" not in route
    jsonschema.validate({"result": [{"name": "a", "then": {"name": "b"}}]}, route["outputSchema"])
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate({"result": [{"name": 1}]}, route["outputSchema"])
    assert route["outputSchema"]["type"] == "object"
    assert total["title"] == "Sum"
    assert total["annotations"] == {"readOnlyHint": True, "openWorldHint": False}
    assert total["outputSchema"]["required"] == ["amount"]


def test_deferred_definitions_are_what_the_sdks_take(tools):
    from anthropic.types import ToolUnionParam
    from openai.types.responses import ToolParam
    from pydantic import TypeAdapter

    for provider, kind in (("anthropic", ToolUnionParam), ("openai-responses", ToolParam)):
        module = providers.provider(provider)
        deferred = module.defer(tools.schemas(provider))
        assert deferred == [{**each, "defer_loading": True} for each in tools.schemas(provider)]
        for each in [*deferred, module.SEARCH_TOOL]:
            assert TypeAdapter(kind).validate_python(each).keys() == each.keys()


def test_an_unknown_provider_is_told_the_choices(tools):
    with pytest.raises(ValueError, match=r"'claude'.*anthropic"):
        tools.schemas("claude")


@pytest.mark.parametrize("source", FORMATS)
def test_conversion_between_any_two_formats(source):
    definition = convert(GENERIC, source)
    found = BaseTool().get_schema_provider_format(definition)
    assert found == {"ollama": "openai"}.get(source, source)
    untouched = copy.deepcopy(definition)
    for target in FORMATS:
        converted = convert(definition, target)
        assert is_valid(converted, target)
        assert parts(converted) == ("add", "Add.", SCHEMA)
        parts(converted)[2]["properties"]["a"].clear()
    assert definition == untouched


def test_strict_does_not_cross_to_another_dialect():
    definition = {"type": "function", "function": {**GENERIC, "strict": True}}
    assert convert(definition, "openai") == definition
    assert "strict" not in convert(definition, "anthropic")


def test_a_gemini_tool_in_openapi_form_converts():
    schema = {"type": "OBJECT", "properties": {"a": {"type": "INTEGER", "nullable": True}}}
    tool = {"function_declarations": [{"name": "add", "parameters": schema}]}
    assert is_valid(tool)
    assert convert(tool, "anthropic") == {
        "name": "add",
        "input_schema": {"type": "object", "properties": {"a": {"type": ["integer", "null"]}}},
    }
    with pytest.raises(ToolValidationError, match="2 definitions"):
        convert({"functionDeclarations": [GENERIC, GENERIC]}, "openai")


def taking(schema):
    return {**GENERIC, "parameters": {"type": "object", "properties": {"a": schema}}}


@pytest.mark.parametrize(
    ("definition", "provider"),
    [
        (None, "auto"),
        ({}, "auto"),
        (GENERIC, "anthropic"),
        ({"type": "function", "function": None}, "auto"),
        ({"functionDeclarations": [{}]}, "auto"),
        ({"functionDeclarations": 1}, "auto"),
        ({"type": "function", "name": "a.b"}, "openai-responses"),
        ({"name": "1st"}, "gemini"),
        ({"name": "add", "inputSchema": None}, "auto"),
    ],
)
def test_a_definition_that_its_provider_would_refuse(definition, provider):
    assert not is_valid(definition, provider)


@pytest.mark.parametrize(
    ("definition", "words"),
    [
        ({"name": " "}, "blank"),
        ({**GENERIC, "description": 1}, "description"),
        ({**GENERIC, "parameters": {"type": "string"}}, "of an object"),
        ({**GENERIC, "parameters": {**SCHEMA, "required": ["b"]}}, "`b` is required"),
        (taking("integer"), "`properties`"),
        (taking({"type": "array", "items": {"type": "int"}}), "'int' is not a JSON type"),
        (taking({"anyOf": {}}), "`anyOf`"),
        (taking({"$ref": "#/$defs/Gone"}), "points to nothing"),
    ],
)
def test_problems(definition, words):
    assert not is_valid(definition)
    with pytest.raises(ToolValidationError, match=words):
        convert(definition, "mcp")


@pytest.mark.parametrize("provider", turns.WHOLE)
def test_naming_the_provider_of_a_response(provider):
    for calls in ([], [(None, "add", {})]):
        response = turns.WHOLE[provider](calls)
        assert _provider_of(response) == provider
        assert response == turns.WHOLE[provider](calls)
    assert _provider_of({"answer": 42}) is None
