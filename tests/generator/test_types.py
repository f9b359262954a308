"""Each way of writing a type gives the schema and the value that pydantic gives for it live."""

import json
import textwrap

import pytest
from pydantic_core import to_jsonable_python

from toolfreeze import ToolValidationError
from toolfreeze.live.verify import verify
from toolfreeze.settings import load

HEAD = """
import collections, dataclasses, datetime as dt, enum, re, typing
from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, InitVar, dataclass, field
from decimal import Decimal
from http import HTTPMethod
from ipaddress import IPv4Address
from pathlib import Path
from typing import *
from toolfreeze import tool
import annotated_types as at, pydantic
from pydantic import *
from pydantic.json_schema import SkipJsonSchema
from typing_extensions import Doc, TypeAliasType, TypedDict
"""
SAME = object()

# A name, definitions, the parameter, what is sent, what arrives (as JSON), and what is refused.
TYPES = [
    ("typing-aliases", "", "x: Dict[str, List[Optional[Tuple[int, ...]]]]", {"a": [[1], None]}, SAME, {"a": [1]}),
    ("abstract", "", "x: Mapping[str, Sequence[int]]", {"a": ["1"]}, {"a": [1]}, {"a": 1}),
    ("bare", "", "x: list", [1, "a"], SAME, 3),
    ("empty-tuple", "", "x: tuple[()]", [], SAME, [1]),
    ("deque", "", "x: collections.deque[int]", [1], SAME, ["a"]),
    ("literal-mix", "", "x: Literal[1, 'a', None, True, -2]", -2, SAME, "b"),
    ("literal-spread", "K = ('a', 'b')", "x: Literal[*K]", "b", SAME, "c"),
    ("literal-of-tuple", "K = {'a': 1, 'b': 2}", "x: Literal[tuple(K)]", "b", SAME, "c"),
    ("literal-nested", "A = Literal['a']", "x: Literal[A, 'b'] | Path", "a", SAME, 1),
    ("literal-enum", "class E(enum.IntEnum):\n A = 1\n B = 2", "x: Literal[E.A] = E.A", 1, SAME, 2),
    ("conint", "", "x: conint(ge=1)", "2", 2, 0),
    ("conlist", "class M(BaseModel):\n a: int", "x: conlist(M, max_length=1)", [{"a": 1}], SAME, [{"a": 1}] * 2),
    ("constraints", "", "x: Annotated[str, StringConstraints(to_upper=True), at.MinLen(2)]", "ab", "AB", "a"),
    ("interval", "", "x: Annotated[float, at.Interval(gt=0, le=1)]", 1, 1.0, 0),
    ("union-bound", "", "x: Annotated[int | float, Field(ge=1)]", 1.5, SAME, 0),
    ("date-bound", "", "x: Annotated[dt.date, Field(ge=dt.date(2030, 1, 1))]", "2031-01-01", SAME, "2029-01-01"),
    ("decimal-bound", "", "x: Annotated[Decimal, Field(gt=Decimal('0.5'))]", "0.6", SAME, "0.4"),
    ("compiled-pattern", "P = re.compile(r'^(?!a)')", "x: Annotated[str, Field(pattern=P)]", "b", SAME, "a"),
    ("strict", "", "x: StrictInt", 1, SAME, "1"),
    ("url", "", "x: HttpUrl", "https://example.com/", SAME, "nowhere"),
    ("email", "", "x: Annotated[EmailStr, Field(max_length=30)]", "a@example.com", SAME, "a"),
    ("secret", "", "x: SecretStr", "a", "**********", 1),
    ("ip", "", "x: IPv4Address", "127.0.0.1", SAME, "1"),
    ("json", "", "x: Json[list[int]]", "[1]", [1], "[a]"),
    ("json-value", "", "x: dict[str, JsonValue]", {"a": [1]}, SAME, 1),
    ("aware", "", "x: AwareDatetime", "2031-01-01T00:00:00Z", SAME, "2031-01-01T00:00:00"),
    ("stdlib-enum", "", "x: HTTPMethod = HTTPMethod.GET", "PUT", SAME, "FETCH"),
    ("skip-null", "", "x: int | SkipJsonSchema[None] = None", 1, SAME, "a"),
    ("doc", "", "x: Annotated[Path, Doc('Where.')]", "a", SAME, 1),
    ("marker-class", "class Unit:\n def __init__(self, name): ...", "x: Annotated[int, Unit('m')]", 1, SAME, "a"),
    ("named-validator", "def twice(v): return v * 2", "x: Annotated[int, AfterValidator(twice)]", 2, 4, "a"),
    ("builtin-validator", "", "x: Annotated[str, AfterValidator(str.strip)]", " a ", "a", 1),
    ("made-validator", "def by(n): return lambda v: v * n", "x: Annotated[int, AfterValidator(by(3))]", 2, 6, "a"),
    ("lambda-in-alias", "A = Annotated[int, BeforeValidator(lambda v: len(v))]", "x: list[A]", ["ab"], [2], [1]),
    ("wrap-validator", "", "x: Annotated[int, WrapValidator(lambda v, h: h(v) + 1)]", 1, 2, "a"),
    ("input-type", "", "x: Annotated[int, BeforeValidator(int, json_schema_input_type=str)]", "1", 1, "a"),
    ("field-helper", "def bounded(top): return Field(1, le=top)", "x: int = bounded(3)", 3, SAME, 4),
    ("field-constant", "F = Field(default=2, lt=3)", "x: int = F", None, 2, 3),
    ("field-unknown-default", "def now():\n for _ in 'a': return 7", "x: int = Field(now(), lt=9)", None, 7, 9),
    ("field-enum-default", "class E(enum.Enum):\n A = 'a'", "x: E = Field(E.A)", None, "a", "b"),
    ("field-in-annotated", "", "x: Annotated[list[int], Field(default_factory=list)]", None, [], 1),
    ("field-extra", "", "x: int = Field(1, examples=[2], json_schema_extra={'unit': 'm'})", 2, SAME, "a"),
    ("alias-helper", "def short(n): return Annotated[str, Field(max_length=n)]", "x: short(1) | Path", "a", SAME, 1),
    ("generic-alias", "T = TypeVar('T')\nMany = list[T] | None", "x: Many[Path]", ["a"], SAME, [1]),
    ("quoted-generic-alias", "T = TypeVar('T')\nMany = dict['str', T]", "x: Many[Path]", {"a": "b"}, SAME, {"a": 1}),
    ("bound-typevar", "T = TypeVar('T', bound=Path)", "x: T", "a", SAME, 1),
    ("newtype", "Id = NewType('Id', Path)", "x: Id", "a", SAME, 1),
    ("recursive-alias", "J = TypeAliasType('J', 'Union[int, list[J]]')", "x: J", [1, [2]], SAME, ["a"]),
    ("functional-enum", "E = enum.Enum('E', {'A': 'a'})", "x: E", "a", SAME, "b"),
    ("int-flag", "class E(enum.IntEnum):\n A = enum.auto()\n B = A + 4", "x: E", 5, SAME, 2),
    ("str-enum", "class E(str, enum.Enum):\n 'Doc.'\n A = 'a'\n B = A\n def f(self): ...", "x: E", "a", SAME, "b"),
    ("next-value", "class B(enum.Enum):\n def _generate_next_value_(name, *_): return name\nclass E(B):\n A = enum.auto()", "x: E", "A", SAME, 1),
    ("functional-dict", "D = TypedDict('D', {'from': int}, total=False)", "x: D", {"from": 1}, SAME, {"from": "a"}),
    ("partial-dict", "class B(TypedDict):\n a: int\nclass D(B, total=False):\n b: int\n c: Required[int]", "x: D", {"a": 1, "c": 2}, SAME, {"a": 1}),
    ("closed-dict", "@with_config(ConfigDict(extra='forbid'))\nclass D(TypedDict):\n a: int", "x: D", {"a": 1}, SAME, {"a": 1, "b": 2}),
    ("typing-dict-with-class", "class D(typing.TypedDict):\n a: Path\n b: NotRequired['D']", "x: D", {"a": "p", "b": {"a": "q"}}, SAME, {"a": 1}),
    ("generic-dict", "T = TypeVar('T')\nclass D(TypedDict, Generic[T]):\n a: T", "x: D[int]", {"a": "1"}, {"a": 1}, {"a": "b"}),
    ("namedtuple", "N = collections.namedtuple('N', 'a b')", "x: N", [1, 2], SAME, [1]),
    ("dataclass-extras", "@dataclass(frozen=True, slots=True)\nclass D:\n a: int\n _: KW_ONLY\n b: int = Field(1, gt=0)\n c: ClassVar[object] = object()", "x: D", {"a": 1}, {"a": 1, "b": 1}, {"a": 1, "b": 0}),
    ("dataclass-init-var", "@dataclass\nclass D:\n a: InitVar[int]\n b: int = 0\n def __post_init__(self, a): self.b = 1 // a", "x: D", {"a": 1}, {"b": 1}, {"a": 0}),
    ("dataclass-inherited", "@dataclass\nclass B:\n a: int\n@dataclass\nclass D(B):\n b: Optional['D'] = None", "x: D", {"a": 1, "b": None}, SAME, {}),
    ("pydantic-dataclass", "@pydantic.dataclasses.dataclass(config=ConfigDict(extra='forbid'))\nclass D:\n a: int", "x: D", {"a": 1}, SAME, {"a": 1, "b": 2}),
    ("root-model", "class R(RootModel[list[int]]):\n 'Doc.'", "x: R", ["1"], [1], ["a"]),
    ("class-config", "class M(BaseModel):\n a_b: int\n class Config:\n  extra = 'forbid'\n  alias_generator = str.upper", "x: M", {"A_B": 1}, SAME, {"a_b": 1}),
    ("class-keywords", "class M(BaseModel, extra='forbid', title='Named'):\n a: int", "x: M", {"a": 1}, SAME, {"a": 1, "b": 1}),
    ("own-generator", "def camel(name):\n first, *rest = name.split('_')\n return first + ''.join(w.title() for w in rest)\nclass B(BaseModel):\n model_config = {'alias_generator': camel}\nclass M(B):\n a_b: int", "x: M", {"aB": 1}, SAME, {"a_b": 1}),
    ("split-generator", "class M(BaseModel):\n model_config = ConfigDict(alias_generator=AliasGenerator(validation_alias=lambda n: n + '!'))\n a: int", "x: M", {"a!": 1}, {"a": 1}, {"a": 1}),
    ("alias-choices", "class M(BaseModel):\n a: int = Field(validation_alias=AliasChoices('b', 'c'))", "x: M", {"c": 1}, {"a": 1}, {"a": 1}),
    ("strict-model", "class M(BaseModel, strict=True):\n a: dt.date", "x: M", {"a": "2031-01-01"}, SAME, {"a": 1}),
    ("private", "class M(BaseModel):\n a: int\n _b: object = PrivateAttr(default_factory=object)\n _c: 're.Match' = None", "x: M", {"a": 1}, SAME, {}),
    ("mixin", "class Stamp:\n at: int = 0\nclass M(Stamp, BaseModel):\n a: int", "x: M", {"a": 1}, {"at": 0, "a": 1}, {"a": 1, "at": "b"}),
    ("instance-default", "class I(BaseModel):\n a: int = 1\nclass M(BaseModel):\n i: I = I()", "x: M = M()", {}, {"i": {"a": 1}}, {"i": 1}),
    ("inner-class", "class M(BaseModel):\n class E(enum.Enum):\n  A = 'a'\n e: E = E.A", "x: M | M.E", "a", SAME, "b"),
    ("field-named-like-type", "from datetime import date\nclass M(BaseModel):\n int: date\n list: List[date] = []", "x: M", {"int": "2031-01-01", "list": []}, SAME, {"int": "a"}),
    ("class-constant", "class Limits:\n TOP = 3\n NEXT = TOP + 1", "x: Annotated[Path | int, Field()] = Limits.NEXT", None, 4, []),
    ("frozen-constants", "@dataclass(frozen=True)\nclass Limits:\n low: int = 0\n top: int = 3\nL = Limits(low=1)", "x: Annotated[int, Field(ge=L.low, le=L.top)]", 3, SAME, 0),
    ("inherited-config-class", "class Closed:\n extra = 'forbid'\nclass M(BaseModel):\n a: int\n class Config(Closed):\n  frozen = True", "x: M", {"a": 1}, SAME, {"a": 1, "b": 1}),
    ("field-metadata", "@dataclass\nclass D:\n a: int = field(default=1, metadata={'ge': 1, 'description': 'A.', 'own': object()})", "x: D", {"a": 1}, SAME, {"a": 0}),
    ("ignored-members", "class E(enum.Enum):\n _ignore_ = ['B']\n B = 2\n A = B + 1", "x: E", 3, SAME, 2),
    ("max-size", "import sys", "x: Annotated[int, Field(le=sys.maxsize)]", 1, SAME, 2**63),
    ("assigned-constant", "class Limits:\n TOP = 1\nLimits.TOP = 5", "x: int = Field(Limits.TOP)", None, 5, "a"),
    ("deprecated", "from typing_extensions import deprecated", "x: Annotated[Path, deprecated('Use y.')]", "a", SAME, 1),
    ("core-url", "from pydantic_core import Url", "x: Url", "https://example.com/", SAME, "a"),
    ("late-alias", "if TYPE_CHECKING:\n Many = list[int]", "x: 'Many'", [1], SAME, 1),
    ("enum-class-method", "class E(enum.Enum):\n A = 'a'\n @classmethod\n def values(cls): return [e.value for e in cls]", "x: Literal[*E.values()]", "a", SAME, "b"),
    ("own-default", "Size = Annotated[int, Field(default=10, ge=1)]", "x: Size = 50", None, 50, 0),
    ("own-default-of-class", "", "x: Annotated[Path, Field(default_factory=Path.cwd)] = Path('a')", None, "a", 0),
    ("iterable", "", "x: Iterable[str]", '["a"]', ["a"], "abc"),
    ("iterable-of-class", "", "x: Optional[Iterable[Path]]", ["a"], SAME, [1]),
    ("literal-plain-enum", "class E(enum.Enum):\n A = 'a'\n B = 'b'", "x: list[Literal[E.A]]", ["a"], SAME, ["b"]),
    ("constant-changed-by-function", "class L:\n TOP = 1\ndef _raise(): L.TOP = 9\n_raise()", "x: int = Field(L.TOP)", None, 9, "a"),
    ("enum-reads-value", "class E(enum.Enum):\n A = 'a'\n def __init__(self, _): self.label = self._value_.title()", "x: E", "a", SAME, "b"),
    ("registered-model", "def _keep(cls):\n cls.model_rebuild()\n return cls\n@_keep\nclass M(BaseModel):\n a: int", "x: M", {"a": 1}, SAME, {}),
    ("attribute-docs", "class M(BaseModel):\n model_config = ConfigDict(use_attribute_docstrings=True)\n a: int\n 'The a.'", "x: M", {"a": 1}, SAME, {}),
    ("self", "class M(BaseModel):\n next: Optional[Self] = None", "x: M", {"next": {"next": None}}, SAME, {"next": 1}),
    ("child-in-base", "class B(BaseModel):\n c: Optional['C'] = None\nclass C(B):\n a: int", "x: B", {"c": {"c": None, "a": 1}}, SAME, {"c": {}}),
    ("alias-cycle", "U = Union['A', int]\nclass A(BaseModel):\n u: U", "x: U", {"u": {"u": 1}}, SAME, {"u": "a"}),
    ("generic-child", "T = TypeVar('T')\nclass B(BaseModel, Generic[T]):\n a: T\nclass M(B[int]):\n b: B[str]", "x: M", {"a": 1, "b": {"a": "s"}}, SAME, {"a": "s", "b": {"a": "s"}}),
    ("callable-tag", "class A(BaseModel):\n a: int", "x: Annotated[Annotated[A, Tag('dict')] | Annotated[int, Tag('int')], Discriminator(lambda v: type(v).__name__)]", 1, SAME, "a"),
    ("plain-validator", "class M(BaseModel):\n a: int\n @field_validator('a', mode='plain', json_schema_input_type=str)\n @classmethod\n def v(cls, a): return len(a)", "x: M", {"a": "bc"}, {"a": 2}, {"a": 1}),
    ("created-model", "M = create_model('M', a=(int, ...), b=(str, 'b'))", "x: M", {"a": 1}, {"a": 1, "b": "b"}, {}),
    ("fallback-import", "try:\n from enum import StrEnum\nexcept ImportError:\n class StrEnum(str, enum.Enum): ...\nclass E(StrEnum):\n A = 'a'", "x: E", "a", SAME, "b"),
    ("rebound", "K = int\nK = K | Path", "x: K", "a", SAME, []),
]  # fmt: skip


@pytest.mark.parametrize(
    "future", ["", "from __future__ import annotations"], ids=["eager", "postponed"]
)
@pytest.mark.filterwarnings("ignore:Support for class-based")
@pytest.mark.parametrize("row", TYPES, ids=lambda row: row[0])
def test_type(row, future, freeze, tmp_path):
    _, definitions, parameter, sent, arrives, refused = row
    source = (
        f'{future}{HEAD}{definitions}\n@tool\ndef take({parameter}):\n """Take it."""\n return x\n'
    )
    tools, _ = freeze(source, discover="marked", ignore=["TF103", "TF208"])
    (verdict,) = verify(load(str(tmp_path / "pyproject.toml")), tools)
    assert verdict.differences == []
    for arguments in ({"x": sent}, json.dumps({"x": sent})):
        value = to_jsonable_python(tools.call("take", arguments))
        assert value == (sent if arrives is SAME else arrives)
    with pytest.raises(ToolValidationError):
        tools.call("take", {"x": refused})


@pytest.mark.parametrize(
    "hint", ["Annotated[int, PlainSerializer(str, return_type=str)]", "numpy.ndarray", "Any"]
)
def test_a_result_that_cannot_be_described_has_no_output_schema(hint, project):
    project.write({"t.py": f"{HEAD}import numpy\n@tool\ndef f() -> {hint}:\n 'F.'"})
    project.configure(sources=["t.py"]).generate()
    assert project.records()["f"]["output_schema"] is None


def test_a_refusal_shows_no_internal_name(freeze):
    body = "class E(enum.StrEnum):\n A = 'a'\n@tool\ndef f(e: Literal[E.A], p: Path) -> E:\n 'F.'"
    tools, _ = freeze(HEAD + body, discover="marked")
    with pytest.raises(ToolValidationError, match="e: Input should be 'a'; p: ") as refusal:
        tools.call("f", {"e": "b", "p": object()})
    assert "<" not in str(refusal.value)
    assert tools.record("f")["output_schema"] == {"type": "string", "enum": ["a"]}


def test_syntax_newer_than_the_running_python(project):
    source = """
        from pydantic import BaseModel
        type Tree[T] = T | list[Tree[T]]
        class Box[T: (int, str) = int](BaseModel):
            item: T
        def grow[N: int](tree: Tree[bool], box: Box[str], size: N) -> str:
            "Grow."
            return f"{"nested"} {tree!r:>{size}}"
    """
    project.write({"t.py": textwrap.dedent(source)}).configure(sources=["t.py"]).generate()
    schema = project.records()["grow"]["input_schema"]
    assert schema["properties"]["size"] == {"type": "integer"}
    assert schema["$defs"]["Box_str_"]["properties"]["item"] == {"type": "string"}
    reference = schema["properties"]["tree"]
    assert schema["$defs"][reference["$ref"].split("/")[-1]]["anyOf"] == [
        {"type": "boolean"},
        {"type": "array", "items": reference},
    ]
