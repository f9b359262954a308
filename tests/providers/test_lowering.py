"""Schemas as MCP's clients and OpenAI need them, with examples and provider options."""

import json
import random
import re
import shutil
import subprocess

import jsonschema
import pytest

from toolfreeze import ToolValidationError
from toolfreeze.runtime import providers
from toolfreeze.runtime.providers.patterns import for_grammar, portable
from toolfreeze.runtime.subschemas import walk

SOURCE = r'''
import enum
from datetime import datetime, time
from typing import Annotated
from pydantic import AwareDatetime, BaseModel, Field, NaiveDatetime
from toolfreeze import tool

Letters = Annotated[str, Field(pattern=r"^\p{L}+$")]

class Roast(enum.Enum):
    """How long it was roasted."""
    LIGHT = "light"
    DARK = "dark"

class Blend(BaseModel):
    roast: Roast
    parts: list["Blend"] = []

class Receipt(BaseModel):
    at: datetime
    paid: AwareDatetime
    ready: time
    name: str = Field(pattern=r"^\w+$")
    code: str = Field(pattern=r"^(?P<row>[A-Z])\-[0-9]+$")

@tool(
    examples=[{"roast": "dark"}],
    read_only=True,
    provider_options={
        "anthropic": {"allowed_callers": ["direct"], "cache_control": {"type": "ephemeral"}},
        "gemini": {"behavior": "NON_BLOCKING"},
        "mcp": {"_meta": {"name": "x"}, "annotations": {"title": "Brew"}},
    },
)
def brew(
    roast: Roast,
    blend: Blend | None = None,
    name: Letters = "a",
    shots: dict[Letters, int] | None = None,
    at: NaiveDatetime | None = None,
    size: tuple[int, int] = (1, 1),
) -> list[Receipt]:
    """Brew a coffee.

    Args:
        roast: Which.
    """
    return []
'''


@pytest.fixture
def tools(freeze):
    return freeze(SOURCE, providers=list(providers.NAMES))[0]


def definition(tools, provider):
    return providers.provider(provider).split(tools.schemas(provider))[0]


def parameters(tools, provider):
    return providers.provider(provider).parts(definition(tools, provider))[2]


def mcp_schema(schema):
    return providers.provider("mcp").define({"name": "t"}, schema, False)["inputSchema"]


def test_mcp_keeps_a_reference_only_to_a_recursive_type(tools):
    schema = parameters(tools, "mcp")
    assert list(schema["$defs"]) == ["Blend"]
    assert {node["$ref"] for node in walk(schema) if "$ref" in node} == {"#/$defs/Blend"}
    assert schema["properties"]["roast"] == {
        "type": "string",
        "description": "Which.\nHow long it was roasted.",
        "enum": ["light", "dark"],
    }
    jsonschema.validate({"roast": "dark", "blend": {"roast": "dark", "parts": []}}, schema)
    assert "$defs" not in definition(tools, "mcp")["outputSchema"]


def test_inlining_keeps_both_sides_of_a_reference():
    schema = {
        "properties": {"a": {"$ref": "#/definitions/N", "minimum": 1}},
        "definitions": {"N": {"type": "integer", "minimum": 5}},
    }
    validator = jsonschema.Draft202012Validator(mcp_schema(schema))
    assert [validator.is_valid({"a": n}) for n in (0, 3, 5)] == [False, False, True]


def test_inlining_leaves_no_reference_dangling():
    types = {"$defs": {"N": {"$anchor": "n", "type": "integer"}}}
    encoded = {"properties": {"a": {"contentSchema": {"$ref": "#/$defs/N"}}}, **types}
    assert mcp_schema(encoded)["properties"]["a"]["contentSchema"]["type"] == "integer"
    anchored = {"properties": {"a": {"$ref": "#n"}}, **types}
    assert mcp_schema(anchored) == anchored


def test_inlining_for_mcp_does_not_double_with_each_level():
    def pair(level):
        return {"properties": {key: {"$ref": f"#/$defs/T{level}"} for key in "ab"}}

    types = {f"T{n}": pair(n + 1) for n in range(40)} | {"T40": {"type": "integer"}}
    schema = mcp_schema({**pair(0), "$defs": types})
    assert len(json.dumps(schema)) < 100_000
    references = {node["$ref"] for node in walk(schema) if "$ref" in node}
    assert references == {f"#/$defs/{name}" for name in schema["$defs"]}


@pytest.mark.parametrize("provider", ["openai", "mcp"])
def test_a_tuples_items_do_not_double_with_each_level(provider):
    schema = {"type": "integer"}
    for _ in range(30):
        schema = {"type": "array", "prefixItems": [schema], "maxItems": 1}
    made = providers.provider(provider).define({"name": "t"}, {"properties": {"a": schema}}, False)
    assert len(json.dumps(made)) < 100_000


def test_mcp_claims_nothing_that_a_valid_value_breaks(tools):
    receipt = definition(tools, "mcp")["outputSchema"]["properties"]["result"]["items"]
    assert receipt["properties"] == {
        "at": {"type": "string", "description": "(format: ISO 8601 date and time)"},
        "paid": {"type": "string", "$comment": "with a time zone", "format": "date-time"},
        "ready": {"type": "string", "description": "(format: ISO 8601 time)"},
        "name": {"type": "string", "description": r"(pattern: ^\w+$)"},
        "code": {"type": "string", "description": r"(pattern: ^(?P<row>[A-Z])\-[0-9]+$)"},
    }
    assert "format" not in parameters(tools, "mcp")["properties"]["at"]["anyOf"][0]


@pytest.mark.parametrize("provider", ["openai", "openai-responses", "mcp"])
def test_a_refused_pattern_is_described_and_enforced(tools, provider):
    schema = parameters(tools, provider)
    assert schema["properties"]["name"]["description"] == r"(pattern: ^\p{L}+$)"
    assert r"keys: ^\p{L}+$" in schema["properties"]["shots"]["anyOf"][0]["description"]
    valid = {"roast": "dark", "name": "Åse", "shots": {"Åse": 1}}
    jsonschema.validate(valid, schema)
    assert tools.call("brew", valid) == []
    for change in ({"name": "x1"}, {"shots": {"x1": 1}}):
        with pytest.raises(ToolValidationError):
            tools.call("brew", valid | change)


@pytest.mark.parametrize(
    ("pattern", "expected"),
    [
        (r"^[\w.+\-]+@[a-z0-9-]{2,}(?:\.\d+?)*$", ...),
        (r"^(?=.*\d)(?<!x)[^\]\\]\b", ...),
        (r"\A(?P<a>x)\@[\_\-]}\z", r"^(x)@[_\-]\}$"),
        *((each, None) for each in (r"(?i)a", r"\p{L}", r"[\pL]", "[[:alpha:]]", "[a&&b]")),
        *((each, None) for each in (r"(a)\1", "a++", "(?>a)", "a{,3}", r"[\w-.]", r"\x{41}")),
    ],
)
def test_portable_patterns(pattern, expected):
    assert portable(pattern) == (pattern if expected is ... else expected)


@pytest.mark.parametrize(
    ("pattern", "expected"),
    [
        (r"^[A-Z]{3}-(?:a|b)+\.txt$", ...),
        (r"\A\d+?\/[\d.\-\+]\.?é*\z", r"^[0-9]+/[0-9.\x2d+][.]?[é]*$"),
        *((each, None) for each in ("^https://", "a$", r"^a\$", "^a$|^b$", "^(?=a)a$", '^"$')),
        *((each, None) for each in (r"^\w$", r"^[\s]$", r"^a\b$", r"^\\$", "^a{1,2000}$")),
    ],
)
def test_patterns_for_a_grammar(pattern, expected):
    assert for_grammar(pattern) == (pattern if expected is ... else expected)
    assert not isinstance(expected, str) or for_grammar(expected) == expected


LOCAL = """
from typing import Annotated, Any, Literal
from pydantic import BaseModel, Field, NaiveDatetime

class Cat(BaseModel):
    kind: Literal["cat"] = "cat"

class Dog(BaseModel):
    kind: Literal["dog"] = "dog"

def probe(
    pair: tuple[int, str],
    loose: list[Any],
    url: Annotated[str, Field(pattern="^https://", max_length=2000)],
    big: Annotated[int, Field(ge=0, le=2**64)],
    at: NaiveDatetime,
    pet: Annotated[Cat | Dog, Field(discriminator="kind")],
) -> None:
    'Probe.'
"""


@pytest.mark.parametrize("provider", ["openai", "openai-responses", "anthropic"])
def test_what_llama_cpp_cannot_compile_or_call_is_rewritten(freeze, provider):
    tools, _ = freeze(LOCAL, providers=[provider])
    schema = parameters(tools, provider)
    pair, loose, url, big, _, _ = schema["properties"].values()
    assert pair["items"] == {"anyOf": [{"type": "integer"}, {"type": "string"}]}
    assert loose["items"] == {"description": "Any JSON value."}
    assert url == {"type": "string", "description": "(pattern: ^https://) (maxLength: 2000)"}
    assert big == {"type": "integer", "minimum": 0, "description": f"(maximum: {2**64})"}
    assert [each["required"] for each in schema["$defs"].values()] == [["kind"], ["kind"]]


@pytest.mark.parametrize("provider", providers.NAMES)
def test_no_provider_is_offered_a_format_that_demands_a_refused_offset(tools, provider):
    text = json.dumps(parameters(tools, provider))
    assert "date-time" not in text
    assert "(format: ISO 8601 date and time with no time zone)" in text


@pytest.mark.skipif(not shutil.which("node"), reason="needs Node.js")
def test_javascript_reads_a_portable_pattern_as_python_reads_the_original():
    plain = r"a b 1 - . ^ $ | * + ? {2} {1,} { } ( ) (?: (?= (?<! (?P<n> (?i) [ [^ ] & ,"
    escaped = r"\d \w \s \b \A \Z \- \@ \. \] \\ \/ \1 \0 \x61 \u0062 \n \e"
    pieces = f"{plain} {escaped}".split()
    rng = random.Random(0)
    drawn = ("".join(rng.choices(pieces, k=rng.randint(1, 6))) for _ in range(20_000))
    written = {each: made for each in drawn if (made := portable(each)) is not None}
    texts = ["a", "ab", "aa", "b1", "-", "a@]", "}", ".", "\\", " ,&"]
    script = """
        const [patterns, texts] = JSON.parse(require("fs").readFileSync(0, "utf8"));
        console.log(JSON.stringify(patterns.map(p => texts.map(t => RegExp(p, "u").test(t)))));
    """
    given = json.dumps([list(written.values()), texts])
    done = subprocess.run(["node", "-e", script], input=given, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert len(written) > 2000
    for pattern, matches in zip(written, json.loads(done.stdout), strict=True):
        assert [bool(re.search(pattern, text)) for text in texts] == matches, pattern
        assert portable(written[pattern]) == written[pattern]


def test_run_time_definitions_equal_the_frozen_ones(tools):
    record = tools.record("brew")
    untouched = json.dumps(record)
    for name in providers.NAMES:
        module, frozen = providers.provider(name), definition(tools, name)
        assert definition(tools.select("brew"), name) == frozen
        for schema in (record["input_schema"], module.parts(frozen)[2]):
            assert module.define(record, schema, False) == frozen, name
    assert json.dumps(record) == untouched


def test_examples_are_described_where_there_is_no_field_for_them(tools):
    assert definition(tools, "anthropic")["input_examples"] == [{"roast": "dark"}]
    for name in providers.NAMES:
        described = '\n\nExample arguments:\n{"roast": "dark"}' * (name != "anthropic")
        description = providers.provider(name).parts(definition(tools, name))[1]
        assert description == f"Brew a coffee.{described}"


def test_provider_options_reach_their_own_provider(tools):
    assert definition(tools, "anthropic")["allowed_callers"] == ["direct"]
    assert definition(tools, "gemini")["behavior"] == "NON_BLOCKING"
    assert definition(tools, "mcp")["_meta"] == {"name": "x"}
    assert definition(tools, "mcp")["annotations"] == {"readOnlyHint": True, "title": "Brew"}
    assert definition(tools, "openai").keys() == {"type", "function"}
    [deferred] = providers.provider("anthropic").defer(tools.schemas("anthropic"))
    assert "cache_control" not in deferred


def test_an_app_only_tool_says_so_beside_its_other_meta():
    options = {"app_only": True, "provider_options": {"mcp": {"_meta": {"ui": {"a": 1}}}}}
    made = providers.provider("mcp").define({"name": "t", "options": options}, {}, False)
    assert made["_meta"] == {"ui": {"a": 1, "visibility": ["app"]}}


@pytest.mark.parametrize(
    ("provider", "given"),
    [
        ("anthropic", {"name": "other"}),
        ("anthropic", {"input_schema": {"required": ["a"]}}),
        ("anthropic", {"strict": True}),
        ("openai", {"function": {"parameters": {"required": ["a"]}}}),
        ("openai", {"function": None}),
        ("ollama", {"function": {"name": "other"}}),
        ("openai-responses", {"type": "custom"}),
        ("gemini", {"parameters": {}}),
        ("bedrock", {"inputSchema": {"json": {}}}),
        ("mcp", {"annotations": {"readOnlyHint": False}}),
    ],
)
def test_provider_options_replace_nothing(provider, given):
    record = {"name": "t", "options": {"read_only": True, "provider_options": {provider: given}}}
    with pytest.raises(ValueError, match=f"cannot set `{provider}."):
        providers.provider(provider).define(record, {"type": "object"}, False)


@pytest.mark.parametrize(
    ("field", "value"),
    [
        ({"type": "string", "not": {"pattern": "^x"}}, "a"),
        ({"if": {"minimum": 10}, "then": {"const": 10}}, 1),
        ({"oneOf": [{"type": "integer", "maximum": 0}, {"type": "integer", "minimum": 1}]}, 1),
        ({"type": "string", "nullable": True}, None),
    ],
)
def test_an_output_schema_only_ever_comes_to_admit_more(field, value):
    record = {"name": "a", "output_schema": {"type": "object", "properties": {"field": field}}}
    listed = providers.provider("mcp").define(record, {"type": "object"}, False)
    jsonschema.validate({"field": value}, listed["outputSchema"])
