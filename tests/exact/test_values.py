"""A value is frozen as Python computes it, or else it is reported."""

import pytest

HEAD = """
import dataclasses, datetime as dt, enum, json, textwrap
from decimal import Decimal
from pathlib import Path
from types import MappingProxyType
from toolfreeze import tool

MODES = {"fast": 1, "slow": 2}
class Plain(enum.Enum):
    A = "a"
class Text(str, enum.Enum):
    A = "a"
class Own(enum.Enum):
    A = "a"
    def __str__(self): return "own"
class Shadowed(enum.Enum):
    A = "a"
    @property
    def value(self): return "other"
class Lenient(enum.Enum):
    A = "a"
    @classmethod
    def names(cls): return [each.name for each in cls]
@dataclasses.dataclass(frozen=True)
class Limits:
    size: int = 1
    depth: int = 2
LIMITS = Limits(size=3)
def same(value): return value
def pick(n, *rest, by=2, **more):
    first, *others = [n, *rest]
    if not others:
        return first * by
    elif more:
        return more
def later(n):
    add = lambda m: n + m
    n = 10
    return add(1)
async def soon(): return 1
"""
KNOWN = [
    "list(MODES)", "', '.join(MODES)", "list(MODES.keys())", "sorted(MODES.items())[::-1]",
    "[k for k, v in MODES.items() if v > 1]", "', '.join(k for k in MODES)", "len(MODES.values())",
    "dict(zip('ab', range(2)))", "list(enumerate(reversed('ab')))", "sum(MODES.values())",
    "'fast' in MODES.keys()", "[*MODES.values()]", "max(MODES, key=lambda k: MODES[k])",
    "'%s and %03d' % ('a', 7)", "'%(fast)s' % MODES", "'{fast:>3}'.format(**MODES)",
    "json.dumps(MODES, indent=1)", "textwrap.indent('a', '> ')", "'a b'.replace(' ', '_').title()",
    "1 < 2 < 2", "0 or 7 // 2", "-2 ** 3", "round(2.5)", "__name__", "same.__name__",
    "Plain.A", "Text.A", "Plain('a').name", "list(Plain.__members__)", "Lenient.names()",
    "LIMITS.size + LIMITS.depth", "dt.timedelta(days=2).total_seconds()", "Path('a') / 'b'",
    "pick(2)", "pick(2, by=3)", "pick(1, 2, a=3)", "pick(1, 2)", "later(1)",
    "MODES.keys()", "[MODES.items()]", "MODES.keys() == list(MODES)", "bool(k for k in [])",
    "str(Path('a'))", "sorted(MODES.keys() - {'slow'})", "dict(MODES.items())",
    "sorted({'b', 'a'} | {'c'})", "same({1}) == {1}", "sorted(MODES.get('x', {1}) | {2})",
    "'%r' % 'a'", "'%%r %s' % Path('a')",
]  # fmt: skip
DOUBTFUL = [
    "(k for k in MODES)", "reversed([1])", "zip('a', 'b')", "enumerate('a')", "range(2)",
    "same({'a'})", "MappingProxyType(MODES)", "Own.A", "Shadowed.A.value",
    "[Path('a')]", "repr(Path('a'))", "Decimal('1.0') / 3", "same", "LIMITS", "Plain", "soon()",
    "'%r' % Path('a')", "'{!a}'.format(Path('a'))",
]  # fmt: skip


@pytest.mark.filterwarnings("ignore:coroutine")
@pytest.mark.parametrize("expr", KNOWN + DOUBTFUL)
def test_the_text_of_a_value(expr, project):
    source = f"{HEAD}TEXT = '<{{}}>'.format({expr})\n"
    marked = "@tool(description=TEXT)\ndef f() -> int:\n    'Unknown.'"
    project.write({"t.py": source + marked}).configure(sources=["t.py"], discover="marked")
    codes = [each["code"] for each in project.diagnostics()]
    if expr in DOUBTFUL and codes == ["TF105"]:
        return
    names = {"__name__": "t"}
    exec(source, names)
    assert (project.records()["f"]["description"], codes) == (names["TEXT"], [])


HELPERS = """
import copy, os
def widen(schema):
    while True:
        schema["required"] = ["a"]
        break
def info(schema):
    schema["required"] = ["a"]
class Late:
    def __init__(self):
        self.text = "early"
        self.load()
    def load(self):
        while self.text == "early":
            self.text = "late"
class Early:
    def __init__(self):
        self.text = "early"
        if os.sep:
            return
        self.text = "late"
def make():
    text, schema = "plain", {"type": "object", "properties": {"a": {"type": "string"}}}
    %s
    return {"name": "f", "description": text, "input_schema": schema}
TOOL = make()
"""
FOLLOWED = [
    "info(schema)",
    "last = schema['properties'].popitem()",
    "copy.deepcopy((schema,))[0]['required'] = ['a']",
    "schema['required'] = list(schema['properties'].keys())",
]
GIVEN_UP = ["done = widen(schema)", "text = Late().text", "text = Early().text"]


@pytest.mark.parametrize("line", FOLLOWED + GIVEN_UP)
def test_a_definition_that_a_helper_changes(line, project):
    project.write({"t.py": HELPERS % line})
    project.configure(sources=["t.py"], discover="marked", dispatch=False)
    codes = [each["code"] for each in project.diagnostics()]
    if line in GIVEN_UP:
        assert "TF407" in codes
        return
    exec(HELPERS % line, names := {})
    assert names["TOOL"].items() <= project.records()["f"].items()


CLASSES = {
    "assigned apart": "class M(BaseModel):\n a: int\n a = Field(3, gt=2)",
    "augmented": "class M(BaseModel):\n a: int = 1\n a += 1",
    "from a mixin": "class B:\n a = 5\n@dataclass\nclass M(B):\n a: int",
    "a property": "@dataclass\nclass M:\n a: int\n @property\n def a(self): ...",
    "assigned docstring": "class M(BaseModel):\n __doc__ = f'Up to {9}.'\n a: int",
    "a function in an enum": "def _g(): ...\nclass M(Enum):\n A = 'a'\n B = 'b'\n f = _g",
}


@pytest.mark.filterwarnings("ignore::pydantic.json_schema.PydanticJsonSchemaWarning")
@pytest.mark.parametrize("how", CLASSES)
def test_a_class_has_what_its_body_leaves(how, project):
    head = "from dataclasses import dataclass\nfrom enum import Enum\nfrom pydantic import *\n"
    source = f"{head}{CLASSES[how]}\n"
    project.write({"t.py": f"{source}def f(x: list[M]): 'F.'"}).configure(
        sources=["t.py"]
    ).generate()
    exec(source, names := {})
    real = names["TypeAdapter"](names["M"]).json_schema()
    for each in (real, *real.get("properties", {}).values()):
        del each["title"]
    schema = project.records()["f"]["input_schema"]
    assert schema.get("$defs", {}).get("M", schema["properties"]["x"]["items"]) == real
