"""Strict dialects: what they say, what they refuse, and that the dispatcher agrees with them."""

import json
import random
import re

import jsonschema
import pytest

from toolfreeze import ToolValidationError
from toolfreeze.compat.swarms.formats import parts
from toolfreeze.runtime.subschemas import walk

STRICT = ["openai", "openai-responses", "anthropic", "bedrock"]
HEAD = """
import dataclasses, datetime, decimal, enum, pydantic, uuid
from typing import Annotated, Any, Literal, NotRequired
from pydantic import BaseModel, ConfigDict, Field
from typing_extensions import TypedDict
from toolfreeze import tool

class Colour(enum.Enum):
    RED = "red"
    BLUE = "blue"

class Cat(BaseModel):
    kind: Literal["cat"] = "cat"
    lives: int = 9

class Dog(BaseModel):
    kind: Literal["dog", "puppy"] = "dog"
    name: str = "Rex"

Pet = Annotated[Cat | Dog, Field(discriminator="kind")]

class Trout(BaseModel):
    kind: Literal["fish"] = "fish"
    water: Literal["fresh"] = "fresh"

class Cod(BaseModel):
    kind: Literal["fish"] = "fish"
    water: Literal["salt", "brackish"] = "salt"

Fish = Annotated[Trout | Cod, Field(discriminator="water")]
Animal = Annotated[Cat | Fish, Field(discriminator="kind")]

class Node(BaseModel):
    label: str = "leaf"
    children: list["Node"] = []

class Open(BaseModel):
    model_config = ConfigDict(extra="allow")
    known: int

class Holder(BaseModel):
    counts: list[dict[str, int]]
"""


def one_tool(signature, decorator=""):
    return (
        f'{HEAD}\n{decorator}\ndef probe({signature}) -> Any:\n    "Probe."\n    return locals()\n'
    )


def parameters(tools, provider):
    [definition] = tools.schemas(provider)
    return parts(definition)[2]


def test_each_provider_gets_its_own_dialect(freeze):
    signature = (
        "code: Annotated[str, Field(min_length=2, description='A code.')], "
        "size: Annotated[int, Field(ge=1)] = 5, note: str | None = None"
    )
    tools, _ = freeze(one_tool(signature), providers=[*STRICT, "mcp"], strict=True)
    text, null = {"type": "string"}, {"type": "null"}
    closed = {"type": "object", "additionalProperties": False}
    assert parameters(tools, "openai") == parameters(tools, "openai-responses")
    assert parameters(tools, "openai") == {
        **closed,
        "properties": {
            "code": {**text, "minLength": 2, "description": "A code."},
            "size": {
                "anyOf": [{"type": "integer", "minimum": 1}, null],
                "description": "(default: 5)",
            },
            "note": {"anyOf": [text, null]},
        },
        "required": ["code", "size", "note"],
    }
    assert parameters(tools, "anthropic") == {
        **closed,
        "properties": {
            "code": {**text, "description": "A code. (minLength: 2)"},
            "size": {"type": "integer", "default": 5, "description": "(minimum: 1)"},
            "note": {"anyOf": [text, null], "default": None},
        },
        "required": ["code"],
    }
    assert parameters(tools, "bedrock")["properties"]["code"]["minLength"] == 2
    assert parameters(tools, "mcp") == tools.record("probe")["input_schema"]
    with pytest.raises(ToolValidationError, match="size"):
        tools.call("probe", {"code": "ab", "size": 0})


@pytest.mark.parametrize(
    ("pattern", "kept"),
    [
        (r"^(?:a|b)+\d$", "^(?:a|b)+[0-9]$"),
        (r"^[(?=]b$", "^[(?=]b$"),
        (r"\bword\b", None),
        (r"(?i)word", None),
        (r"^\p{L}+$", None),
        (r"^[\p{L} ]+$", None),
        (r"^[[:alpha:]]+$", None),
    ],
)
def test_a_pattern_stays_only_where_it_is_understood(freeze, pattern, kept):
    tools, _ = freeze(one_tool(f"x: Annotated[str, Field(pattern={pattern!r})]"), strict=True)
    said = {"pattern": kept} if kept else {"description": f"(pattern: {pattern})"}
    for provider in ("openai", "anthropic"):
        assert parameters(tools, provider)["properties"]["x"] == {"type": "string", **said}


@pytest.mark.parametrize(
    ("annotation", "expected"),
    [
        (
            "Annotated[int | float, Field(ge=1, lt=9)]",
            {
                "anyOf": [{"type": "integer"}, {"type": "number"}],
                "description": "(minimum: 1, exclusiveMaximum: 9)",
            },
        ),
        (
            "Annotated[datetime.date, Field(ge=datetime.date(2030, 1, 1), description='When.')]",
            {"type": "string", "format": "date", "description": "When. (minimum: 2030-01-01)"},
        ),
        (
            "pydantic.NaiveDatetime",
            {"type": "string", "description": "(with no time zone) (format: date-time)"},
        ),
        (
            "Annotated[str, pydantic.AfterValidator(str.strip), Field(pattern='^a+$')]",
            {"type": "string", "description": "(pattern: ^a+$)"},
        ),
    ],
)
def test_a_constraint_with_no_keyword_is_described(freeze, annotation, expected):
    tools, _ = freeze(one_tool(f"x: {annotation}"), strict=True)
    for provider in ("openai", "anthropic"):
        assert parameters(tools, provider)["properties"]["x"] == expected
    assert '"ge"' not in json.dumps(tools.record("probe"))


def test_a_length_after_a_validator_counts_items(freeze):
    annotation = "Annotated[tuple[int, ...], pydantic.AfterValidator(sorted), Field(min_length=2)]"
    tools, _ = freeze(one_tool(f"x: {annotation}"), strict=True)
    array = {"type": "array", "items": {"type": "integer"}}
    assert parameters(tools, "openai")["properties"]["x"] == {**array, "minItems": 2}
    described = {**array, "description": "(minItems: 2)"}
    assert parameters(tools, "anthropic")["properties"]["x"] == described


def test_a_decimals_text_is_a_number(freeze):
    signature = "x: Annotated[decimal.Decimal, Field(gt=0, decimal_places=2)]"
    tools, _ = freeze(one_tool(signature), providers=STRICT, strict=True)
    for provider in STRICT:
        schema = parameters(tools, provider)
        admits = jsonschema.Draft202012Validator(schema).is_valid
        assert admits({"x": "12.50"}) and admits({"x": 3}) and not admits({"x": "abc"})
        assert schema["properties"]["x"]["anyOf"][1]["description"] == (
            "(a decimal number, exclusiveMinimum: 0, most decimal places: 2)"
        )


def test_nulls_restore_defaults_at_any_depth(freeze):
    signature = "trees: list[Node], pet: Pet | None = None, size: int = 3"
    tools, app = freeze(one_tool(signature), providers=["openai"], strict=True)
    leaf = {"label": None, "children": None}
    arguments = {
        "trees": [{"label": "top", "children": [{"label": None, "children": [leaf]}]}],
        "pet": {"kind": "cat", "lives": None},
        "size": None,
    }
    jsonschema.validate(arguments, parameters(tools, "openai"))
    assert tools.call("probe", json.dumps(arguments)) == {
        "trees": [app.Node(label="top", children=[app.Node(children=[app.Node()])])],
        "pet": app.Cat(),
        "size": 3,
    }


@pytest.mark.parametrize(
    ("annotation", "refused_by", "words"),
    [
        ("dict[str, int]", STRICT, "`bad` is an object with free keys"),
        ("Holder | None", STRICT, "`bad.counts[]` is an object with free keys"),
        ("Open", STRICT, "`bad` is an object with free keys"),
        ("Any", STRICT, "`bad` has no type"),
        ("list", STRICT, "`bad[]` has no type"),
        ("Node", ["anthropic", "bedrock"], "`bad.children[]` is recursive"),
    ],
)
def test_what_cannot_be_strict_is_an_error_naming_the_parameter(
    project, annotation, refused_by, words
):
    project.write({"app.py": one_tool(f"good: int, bad: {annotation}")})
    project.configure(sources=["app.py"], providers=[*STRICT, "gemini"], strict=True)
    errors = [each["message"] for each in project.diagnostics() if each["severity"] == "error"]
    assert errors and all(words in each and "strict=False" in each for each in errors)
    assert {p for p in STRICT if any(f"for {p}:" in each for each in errors)} == set(refused_by)
    assert not (project.folder / "generated").exists()


def test_a_tool_can_opt_out(freeze):
    source = one_tool("counts: dict[str, int]", "@tool(strict=False)")
    tools, _ = freeze(source, providers=STRICT, strict=True)
    for provider in STRICT:
        assert parameters(tools, provider) == tools.record("probe")["input_schema"]
        flags = re.findall(r'"strict": (\w+)', json.dumps(tools.schemas(provider)))
        assert flags == ["false"] * (provider == "openai-responses")


def test_a_tool_can_opt_in(freeze):
    tools, _ = freeze(one_tool("size: int = 1", "@tool(strict=True)"))
    assert tools.schemas("anthropic")[0]["strict"] is True


# (annotation, a default). Each constraint is one that `sample` can keep to.
LEAVES = [
    ("int", "7"),
    ("float", "0.5"),
    ("bool", "True"),
    ("str", "'text'"),
    ("Annotated[int, Field(ge=2, le=9)]", "3"),
    ("Annotated[str, Field(min_length=2, max_length=4)]", "'abc'"),
    ("Annotated[str, Field(pattern='^a+$')]", "'a'"),
    ("Literal['a', 'b']", "'a'"),
    ("Literal['only']", "'only'"),
    ("Literal[1, 'one', None]", "1"),
    ("Colour", "Colour.RED"),
    ("datetime.date", "datetime.date(2020, 1, 2)"),
    ("uuid.UUID", None),
    ("set[int]", None),
    ("Pet", None),
    ("Animal", None),
    ("Cat | Dog", None),
]
TEXTS = {"date": "2024-02-29", "uuid": "00000000-0000-4000-8000-000000000000"}


class Program:
    """Random tools over random models, dataclasses and TypedDicts."""

    def __init__(self, rng, recursion):
        self.rng = rng
        self.leaves = LEAVES + [("Node", None)] * recursion
        self.classes = []

    def annotation(self, depth):
        kind = self.rng.randrange(9) if depth else 0
        if kind < 3:
            return self.rng.choice(self.leaves)
        if kind > 6:
            return self.new_class(depth - 1), None
        first = self.annotation(depth - 1)[0]
        if kind == 3:
            return f"Annotated[list[{first}], Field(max_length=2)]", None
        if kind == 4:
            return f"{first} | None", "None"
        second = self.annotation(depth - 1)[0]
        return f"tuple[{first}, {second}]" if kind == 5 else f"{first} | {second}", None

    def fields(self, depth):
        """Names repeat from class to class, which makes the members of a union hard to tell."""
        for name in self.rng.sample("abcd", self.rng.randint(1, 3)):
            annotation, default = self.annotation(depth)
            yield name, annotation, default if self.rng.random() < 0.7 else None

    def new_class(self, depth):
        fields = list(self.fields(depth))
        name = f"Class{len(self.classes)}"
        head = self.rng.choice(
            [
                f"class {name}(BaseModel):",
                f"class {name}(TypedDict):",
                f"@dataclasses.dataclass(kw_only=True)\nclass {name}:",
            ]
        )
        if "TypedDict" in head:
            lines = [f"{n}: NotRequired[{a}]" if d else f"{n}: {a}" for n, a, d in fields]
        else:
            lines = [f"{n}: {a} = {d}" if d else f"{n}: {a}" for n, a, d in fields]
        self.classes.append("\n    ".join([head, *lines]))
        return name

    def source(self, count):
        tools = []
        for number in range(count):
            listed = (f"{n}: {a} = {d}" if d else f"{n}: {a}" for n, a, d in self.fields(3))
            tools.append(f'def tool_{number}(*, {", ".join(listed)}) -> None:\n    "A tool."')
        return "\n".join([HEAD, *self.classes, *tools])


def with_moved(schema):
    """A strict schema's node, with the constraints in its description put back."""
    text, moved = schema.get("description", ""), {}
    while match := re.search(r"(?:\(|, )(m(?:in|ax)\w+|prefixItems): ", text):
        moved[match[1]], end = json.JSONDecoder().raw_decode(text, match.end())
        text = text[end:]
    return {**schema, **moved}


def sample(schema, root, rng, depth=0):
    """Something that a strict schema admits, made from that schema alone."""
    schema = with_moved(schema)
    if "$ref" in schema:
        return sample(root["$defs"][schema["$ref"].rpartition("/")[2]], root, rng, depth)
    if "anyOf" in schema:
        member = rng.choice(schema["anyOf"])
        # The constraints of what was made nullable are stated beside the union.
        outer = {key: value for key, value in schema.items() if key not in ("anyOf", "description")}
        return sample({**outer, **member}, root, rng, depth)
    if "const" in schema or "enum" in schema:
        return rng.choice(schema.get("enum") or [schema.get("const")])
    if schema["type"] == "object":
        return {
            name: sample(child, root, rng, depth + 1)
            for name, child in schema["properties"].items()
            if name in schema.get("required", ()) or rng.random() < 0.5
        }
    if schema["type"] == "array":
        least = schema.get("minItems", 0)
        count = rng.randint(least, schema.get("maxItems", 2)) if depth < 6 else least
        items = schema.get("prefixItems") or [schema["items"]] * count
        return [sample(item, root, rng, depth + 1) for item in items]
    if schema["type"] == "string":
        length = rng.randint(schema.get("minLength", 1), schema.get("maxLength", 6))
        return TEXTS.get(schema.get("format"), "a" * length)
    number = rng.randint(schema.get("minimum", -9), schema.get("maximum", 99))
    return {"integer": number, "number": number / 4, "boolean": number % 2 == 0, "null": None}[
        schema["type"]
    ]


STRUCTURE = {"$defs", "$ref", "additionalProperties", "anyOf", "const", "description", "enum"}
STRUCTURE |= {"format", "items", "minItems", "pattern", "properties", "required", "type"}
LENGTHS = {"minLength", "maxLength"}
KEYWORDS = {
    "openai": STRUCTURE | LENGTHS | {"minimum", "maximum", "maxItems"},
    "anthropic": STRUCTURE | {"default"},
    "bedrock": STRUCTURE | LENGTHS | {"default"},
}


def check_dialect(schema, provider):
    for node in walk(schema):
        assert node.keys() <= KEYWORDS[provider]
        assert len(node.keys() & {"type", "anyOf", "$ref"}) == 1
        if node.get("type") == "object":
            assert node["additionalProperties"] is False
            assert provider != "openai" or node["required"] == list(node["properties"])
        if "$ref" in node:
            assert node.keys() <= ({"$ref"} if provider == "openai" else {"$ref", "description"})
        assert node.get("type") != "array" or "items" in node
        assert provider == "openai" or node.get("minItems", 0) <= 1


@pytest.mark.parametrize("provider", KEYWORDS)
@pytest.mark.parametrize("seed", range(2))
def test_the_dispatcher_accepts_whatever_a_strict_schema_admits(freeze, provider, seed):
    rng = random.Random(f"{provider} {seed}")
    source = Program(rng, recursion=provider == "openai").source(25)
    # Some of the TypedDicts have a key that is optional and takes None.
    tools, _ = freeze(source, providers=[provider], strict=True, ignore=["TF507"])
    for name, _, schema in map(parts, tools.schemas(provider)):
        check_dialect(schema, provider)
        validator = jsonschema.Draft202012Validator(schema)
        for _ in range(20):
            arguments = sample(schema, schema, rng)
            validator.validate(arguments)
            tools.call(name, rng.choice([arguments, json.dumps(arguments)]))
