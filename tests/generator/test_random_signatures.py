"""Random signatures and models, written as source, mean to toolfreeze what they do to pydantic."""

import json
import random
from collections.abc import Callable
from typing import NamedTuple

import pytest
from pydantic import TypeAdapter, ValidationError, validate_call

from toolfreeze import ToolValidationError

HEAD = """
import datetime, enum, uuid
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal, Optional, Union
from pydantic import AfterValidator, BaseModel, ConfigDict, Field
from typing_extensions import NotRequired, TypedDict
"""
LEAVES = {
    "int": [0, -3, "7", 2.0],
    "float": [1.5, 2, "0.25"],
    "str": ["", "é"],
    "bool": [True, "no"],
    "Path": ["a/b"],
    "datetime.date": ["2031-02-03"],
    "datetime.timedelta": ["PT5M", 30],
    "uuid.UUID": ["12345678-1234-5678-1234-567812345678"],
    "Literal['a', 'b', 3]": ["a", 3],
    "Annotated[int, Field(ge=1, multiple_of=2)]": [2, 8],
    "Annotated[str, Field(pattern='^a', max_length=3)]": ["a", "abc"],
    "Annotated[float, AfterValidator(lambda v: v / 2)]": [3],
}
# No null and no JSON in a string: toolfreeze repairs those, on purpose.
STRAYS = ["stray", -1.5, 10**6 + 1, [], [[["x"]]], {}, {"stray": 1}]


class Type(NamedTuple):
    source: str
    sample: Callable[[], object]


class Writer:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.lines = [self.random.choice(["", "from __future__ import annotations"]), HEAD]

    def define(self, template):
        name = f"T{len(self.lines)}"
        self.lines.append(template.replace("NAME", name))
        return name

    def type(self, depth):
        pick = self.random.choice
        if depth == 0 or self.random.random() < 0.2:
            source = pick(list(LEAVES))
            return Type(source, lambda: pick(LEAVES[source]))
        return pick([self.container, self.union, self.named, self.record])(depth - 1)

    def container(self, depth):
        a, b = self.type(depth), self.type(0)
        return self.random.choice(
            [
                Type(f"list[{a.source}]", lambda: [a.sample(), a.sample()]),
                Type(f"tuple[{a.source}, ...]", lambda: [a.sample()]),
                Type(f"tuple[{a.source}, {b.source}]", lambda: [a.sample(), b.sample()]),
                Type(f"dict[str, {a.source}]", lambda: {"k": a.sample()}),
                Type(f"frozenset[{b.source}]", lambda: [b.sample()]),
                Type(f"list[Optional[{a.source}]]", lambda: [None, a.sample()]),
            ]
        )

    def union(self, depth):
        a, b = self.type(0), self.record(depth)
        source = self.random.choice(["Union[{}, {}]", "{} | {}"]).format(a.source, b.source)
        return Type(source, lambda: self.random.choice([a, b]).sample())

    def named(self, depth):
        if self.random.random() < 0.3:
            name = self.define("class NAME(enum.Enum):\n    A = 'a'\n    B = 2")
            return Type(name, lambda: "a")
        inner = self.type(depth)
        return inner._replace(source=self.define(f"NAME = {inner.source}"))

    def fields(self, depth):
        """Declarations, and a function that samples arguments for them."""
        types = {f"f_{n}": self.type(depth) for n in range(self.random.randint(1, 3))}
        lines = [f"{name}: {each.source}" for name, each in types.items()]
        optional = self.random.choice(["int = 4", "str | None = None", "float = Field(1.0, gt=0)"])
        return [*lines, f"last: {optional}"], lambda: {n: t.sample() for n, t in types.items()}

    def record(self, depth):
        lines, sample = self.fields(depth)
        head = self.random.choice(
            [
                "class NAME(BaseModel):",
                "class NAME(BaseModel):\n    model_config = ConfigDict(extra='forbid')",
                "class NAME(BaseModel):\n    again: Optional['NAME'] = None",
                "@dataclass\nclass NAME:\n    'A record.'",
                "class NAME(TypedDict):",
            ]
        )
        if "TypedDict" in head:
            lines[-1] = "last: NotRequired[int]"
        name = self.define("\n    ".join([head, *lines]))
        if "BaseModel" in head and self.random.random() < 0.3:
            name = self.define(f"class NAME({name}):\n    more: bool = False")
        return Type(name, sample)

    def tool(self):
        lines, sample = self.fields(3)
        name = self.define(f"def NAME({', '.join(lines)}):\n    'Echo.'\n    return locals()")
        return name, sample

    def spoil(self, value):
        """`value`, with one part of it replaced or dropped."""
        if not (value and isinstance(value, list | dict)) or self.random.random() < 0.3:
            return self.random.choice(STRAYS)
        key = self.random.choice(list(value) if isinstance(value, dict) else range(len(value)))
        spoiled = value.copy()
        spoiled[key] = self.spoil(value[key])
        if self.random.random() < 0.2:
            del spoiled[key]
        return spoiled


def meaning(schema):
    """A schema without its titles, or the order of a union, which typing's caches may change."""
    if isinstance(schema, list):
        return [meaning(each) for each in schema]
    if not isinstance(schema, dict):
        return schema
    kept = {key: meaning(value) for key, value in schema.items() if key != "title"}
    if "anyOf" in kept:
        kept["anyOf"].sort(key=lambda each: json.dumps(each, sort_keys=True))
    return kept


@pytest.mark.parametrize("seed", range(12))
def test_schema_and_validator_agree_with_pydantic(seed, freeze, project):
    writer = Writer(seed)
    samplers = dict(writer.tool() for _ in range(8))
    tools, module = freeze("\n".join(writer.lines))
    records = project.records(f"{module.__name__}_frozen")
    accepted = refused = 0
    for name, sample in samplers.items():
        function = getattr(module, name)
        assert meaning(records[name]["input_schema"]) == meaning(
            TypeAdapter(function).json_schema()
        )
        live = validate_call(function)
        for arguments in [sample(), sample(), *(writer.spoil(sample()) for _ in range(20))]:
            if not isinstance(arguments, dict):
                continue
            try:
                expected = live(**arguments)
            except ValidationError:
                refused += 1
                with pytest.raises(ToolValidationError):
                    tools.call(name, arguments)
            else:
                accepted += 1
                assert tools.call(name, arguments) == expected
    assert min(accepted, refused) >= 2 * len(samplers)
