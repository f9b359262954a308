"""A frozen call takes and refuses what pydantic does."""

import json

import pytest

HEAD = """
import enum, typing
from typing import Annotated, Unpack
from pydantic import AfterValidator, Field, field_validator, model_validator
from typing_extensions import TypedDict
from toolfreeze import Flatten, tool
class Kind(enum.Enum):
    A = "a"
def double(n): return 2 * n
def small(value):
    if (value["n"] if isinstance(value, dict) else value) > 10:
        raise ValueError("too big")
    return value
Count = Annotated[int, Field(le=10)]
"""
OUTCOMES = """
import json, pydantic, t
from generated import tools
def outcomes(call):
    for n in (5, 50, 500):
        try:
            yield call({arguments})
        except Exception:
            yield None
frozen = list(outcomes(lambda given: tools.call("pay", given)))
"""


def freeze(project, source, **settings):
    project.write({"t.py": HEAD + source})
    return project.configure(sources=["t.py"], discover="marked", **settings)


@pytest.mark.parametrize("other", ["int = 0", "Kind = Kind.A"])
@pytest.mark.parametrize(
    "declared",
    [
        "Count = Field(3, le=100)",
        "Count = Field(description='How many.')",
        "Annotated[int, 'How many.'] = Field(3, le=10)",
        "Annotated[int, Field(le=100)] = Field(3, le=10)",
        "Annotated[int, AfterValidator(double)] = Field(3, le=60)",
        "Annotated[int, AfterValidator(lambda n: 2 * n)] = Field(3, le=60)",
        "Count = Field(default_factory=lambda: 3, le=100)",
    ],
)
def test_a_field_in_both_the_hint_and_the_default(declared, other, project):
    source = f"@tool\ndef pay(n: {declared}, other: {other}) -> int:\n    'Pay.'\n    return n"
    freeze(project, source).generate()
    real = """
real = list(outcomes(lambda given: pydantic.validate_call(t.pay)(**given)))
print(json.dumps([frozen, real, pydantic.TypeAdapter(t.pay).json_schema()]))
"""
    frozen, real, schema = json.loads(project.python(OUTCOMES.format(arguments="{'n': n}") + real))
    assert frozen == real
    shown = project.records()["pay"]["input_schema"]
    assert shown["properties"]["n"]["maximum"] == schema["properties"]["n"]["maximum"]


def test_a_bound_on_a_type_that_the_settings_replace(project):
    project.write({"installed/money.py": "class Cents(int): ..."})
    source = """
import sys; sys.path.append("installed")
from money import Cents
@tool
def pay(n: Cents = Field(3, le=10)) -> int:
    'Pay.'
    return n
"""
    freeze(project, source, types={"money.Cents": "int"}).generate()
    code = OUTCOMES.format(arguments="{'n': n}") + "print(frozen)"
    assert project.python(code) == "[5, None, None]\n"


VALIDATORS = [
    "@field_validator('n')\n    @classmethod\n    def check(cls, n): return small(n)",
    "@model_validator(mode='after')\n    def check(self): return small(self)",
    "check = field_validator('n')(small)",
]


@pytest.mark.parametrize("validator", VALIDATORS)
@pytest.mark.parametrize(
    ("base", "hint", "arguments"),
    [
        ("TypedDict", "Order", "{'order': {'n': n}}"),
        ("TypedDict", "Rush", "{'order': {'n': n}}"),
        ("TypedDict", "Flatten[Order]", "{'n': n}"),
        ("typing.TypedDict", "Order", "{'order': {'n': n}}"),
    ],
)
def test_a_validator_of_a_typed_dict(validator, base, hint, arguments, project):
    classes = f"class Order({base}):\n    n: int\n    {validator}\nclass Rush(Order): ...\n"
    source = f"@tool\ndef pay(order: {hint}) -> int:\n    'Pay.'\n    return order['n']"
    freeze(project, classes + source).generate()
    code = OUTCOMES.format(arguments=arguments) + "print(frozen)"
    assert project.python(code) == "[5, None, None]\n"


def test_unpacked_keys_whose_validator_would_not_run(project):
    order = f"class Order(TypedDict):\n    n: int\n    {VALIDATORS[0]}\n"
    freeze(project, order + "@tool\ndef pay(**order: Unpack[Order]) -> int:\n    'Pay.'")
    assert "Flatten[Order]" in project.diagnostics()[0]["message"]
