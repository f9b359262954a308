"""Random return types: each result fits its output schema, and shows no hidden field."""

import json
import random

import pytest
from jsonschema import Draft202012Validator

from chat import run_sync
from toolfreeze.runtime.results.result import structured_content

HEADER = """
import datetime, decimal
from dataclasses import dataclass
from typing import Annotated, Literal, Sequence, Union
import pydantic
from pydantic import BaseModel, Field, PlainSerializer, SecretStr
from typing_extensions import TypedDict
from toolfreeze import tool
"""
# A type, a value of it, and the JSON that is expected.
LEAVES = [
    ("int", "3", 3),
    ("str", "'é'", "é"),
    ("float", "1.5", 1.5),
    ("bool", "True", True),
    ("bytes", r"b'\xfb\xff'", "+/8="),
    ("Literal['a', 'b']", "'b'", "b"),
    ("datetime.date", "datetime.date(2020, 1, 2)", "2020-01-02"),
    ("decimal.Decimal", "decimal.Decimal('1.10')", "1.10"),
    ("SecretStr", "SecretStr('HIDDEN')", "**********"),
]
MASKED = ("Annotated[str, PlainSerializer(lambda v: '*', return_type=str)]", "'HIDDEN'", "*")
CLASSES = {
    "model": "class {}(BaseModel):",
    "dataclass": "@dataclass\nclass {}:",
    "pydantic dataclass": "@pydantic.dataclasses.dataclass\nclass {}:",
    "typed dict": "class {}(TypedDict):",
}


class Program:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.blocks = [HEADER]

    def sample(self, depth):
        pick = self.random.random()
        if depth == 0 or pick < 0.1:
            return MASKED if pick > 0.97 else self.random.choice(LEAVES)
        if pick < 0.55:
            return self.of_class(depth)
        (hint, value, data), (other, second, more) = self.sample(depth - 1), self.sample(0)
        return self.random.choice(
            [
                (f"list[{hint}]", f"[{value}]", [data]),
                (f"Sequence[{hint}]", f"({value},)", [data]),
                (f"dict[str, {hint}]", f"{{'k': {value}}}", {"k": data}),
                (f"tuple[{hint}, {other}]", f"({value}, {second})", [data, more]),
                (f"Union[{hint}, None]", value, data),
                (f"Union[int, {hint}]", value, data),
            ]
        )

    def of_class(self, depth):
        fields = [self.sample(depth - 1) for _ in range(self.random.randint(1, 2))]
        kind, name = self.random.choice(list(CLASSES)), f"C{len(self.blocks)}"
        lines, given, data = [], [], {}
        for number, (hint, value, expected) in enumerate(fields):
            field = key = f"{name.lower()}_{number}"
            if self.random.random() < 0.3:
                key = field.upper()
                hint = f"Annotated[{hint}, Field(serialization_alias={key!r})]"
            lines.append(f"    {field}: {hint}")
            given.append(f"{field}={value}")
            data[key] = expected
        if self.random.random() < 0.4:
            lines.append("    token: Annotated[str, Field(exclude=True)]")
            given.append("token='HIDDEN'")
        self.blocks.append("\n".join([CLASSES[kind].format(name), *lines]))
        decorator = CLASSES[kind].partition("class {}")[0]
        self.blocks.append(f"{decorator}class Sub{name}({name}):\n    extra: str")
        made = self.random.choice([name, f"Sub{name}", f"Sub{name}", "dict"])
        if made != name:
            given.append("extra='HIDDEN'")
        return name, f"{made}({', '.join(given)})", data

    def tool(self, name):
        hint, value, data = self.sample(3)
        self.blocks.append(f"@tool\ndef {name}() -> {hint}:\n    'Give.'\n    return {value}")
        return hint, value, data


@pytest.mark.parametrize("seed", range(3))
def test_results_fit_their_schemas_and_hide_what_their_types_do(freeze, seed):
    program = Program(seed)
    cases = {f"t{n}": program.tool(f"t{n}") for n in range(40)}
    tools, _ = freeze("\n\n".join(program.blocks), discover="marked")
    results = run_sync(tools, *cases)
    described = 0
    for result, (hint, value, expected) in zip(results, cases.values(), strict=True):
        assert result.ok, (hint, value, result.text)
        schema = tools.record(result.name)["output_schema"]
        data = structured_content(result, schema)
        assert data == expected, (hint, value)
        assert result.text == data or json.loads(result.text) == data
        if schema is not None:
            described += 1
            Draft202012Validator(schema).validate(data)
    assert described > len(cases) / 2
    assert "HIDDEN" not in results.to_json()
