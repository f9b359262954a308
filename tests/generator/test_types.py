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


def case(name, parameter, definitions="", *, sent, arrives=SAME, refused):
    """A parameter, a value that reaches it (`arrives` is as JSON), and one that is refused."""
    return pytest.param(textwrap.dedent(definitions), parameter, sent, arrives, refused, id=name)


TYPES = [
    case(
        "typing-aliases",
        "x: Dict[str, List[Optional[Tuple[int, ...]]]]",
        sent={"a": [[1], None]},
        refused={"a": [1]},
    ),
    case(
        "abstract",
        "x: Mapping[str, Sequence[int]]",
        sent={"a": ["1"]},
        arrives={"a": [1]},
        refused={"a": 1},
    ),
    case("bare", "x: list", sent=[1, "a"], refused=3),
    case("empty-tuple", "x: tuple[()]", sent=[], refused=[1]),
    case("deque", "x: collections.deque[int]", sent=[1], refused=["a"]),
    case("literal-mix", "x: Literal[1, 'a', None, True, -2]", sent=-2, refused="b"),
    case("literal-spread", "x: Literal[*K]", 'K = ("a", "b")', sent="b", refused="c"),
    case("literal-of-tuple", "x: Literal[tuple(K)]", 'K = {"a": 1, "b": 2}', sent="b", refused="c"),
    case("literal-nested", "x: Literal[A, 'b'] | Path", 'A = Literal["a"]', sent="a", refused=1),
    case(
        "literal-enum",
        "x: Literal[E.A] = E.A",
        """
        class E(enum.IntEnum):
            A = 1
            B = 2
        """,
        sent=1,
        refused=2,
    ),
    case("conint", "x: conint(ge=1)", sent="2", arrives=2, refused=0),
    case(
        "conlist",
        "x: conlist(M, max_length=1)",
        """
        class M(BaseModel):
            a: int
        """,
        sent=[{"a": 1}],
        refused=[{"a": 1}] * 2,
    ),
    case(
        "constraints",
        "x: Annotated[str, StringConstraints(to_upper=True), at.MinLen(2)]",
        sent="ab",
        arrives="AB",
        refused="a",
    ),
    case(
        "interval", "x: Annotated[float, at.Interval(gt=0, le=1)]", sent=1, arrives=1.0, refused=0
    ),
    case("union-bound", "x: Annotated[int | float, Field(ge=1)]", sent=1.5, refused=0),
    case(
        "date-bound",
        "x: Annotated[dt.date, Field(ge=dt.date(2030, 1, 1))]",
        sent="2031-01-01",
        refused="2029-01-01",
    ),
    case(
        "decimal-bound",
        "x: Annotated[Decimal, Field(gt=Decimal('0.5'))]",
        sent="0.6",
        refused="0.4",
    ),
    case(
        "compiled-pattern",
        "x: Annotated[str, Field(pattern=P)]",
        'P = re.compile(r"^(?!a)")',
        sent="b",
        refused="a",
    ),
    case("strict", "x: StrictInt", sent=1, refused="1"),
    case("url", "x: HttpUrl", sent="https://example.com/", refused="nowhere"),
    case(
        "email", "x: Annotated[EmailStr, Field(max_length=30)]", sent="a@example.com", refused="a"
    ),
    case("secret", "x: SecretStr", sent="a", arrives="**********", refused=1),
    case("ip", "x: IPv4Address", sent="127.0.0.1", refused="1"),
    case("json", "x: Json[list[int]]", sent="[1]", arrives=[1], refused="[a]"),
    case("json-value", "x: dict[str, JsonValue]", sent={"a": [1]}, refused=1),
    case("aware", "x: AwareDatetime", sent="2031-01-01T00:00:00Z", refused="2031-01-01T00:00:00"),
    case("stdlib-enum", "x: HTTPMethod = HTTPMethod.GET", sent="PUT", refused="FETCH"),
    case("skip-null", "x: int | SkipJsonSchema[None] = None", sent=1, refused="a"),
    case("doc", "x: Annotated[Path, Doc('Where.')]", sent="a", refused=1),
    case(
        "marker-class",
        "x: Annotated[int, Unit('m')]",
        """
        class Unit:
            def __init__(self, name): ...
        """,
        sent=1,
        refused="a",
    ),
    case(
        "named-validator",
        "x: Annotated[int, AfterValidator(twice)]",
        """
        def twice(v):
            return v * 2
        """,
        sent=2,
        arrives=4,
        refused="a",
    ),
    case(
        "builtin-validator",
        "x: Annotated[str, AfterValidator(str.strip)]",
        sent=" a ",
        arrives="a",
        refused=1,
    ),
    case(
        "made-validator",
        "x: Annotated[int, AfterValidator(by(3))]",
        """
        def by(n):
            return lambda v: v * n
        """,
        sent=2,
        arrives=6,
        refused="a",
    ),
    case(
        "lambda-in-alias",
        "x: list[A]",
        "A = Annotated[int, BeforeValidator(lambda v: len(v))]",
        sent=["ab"],
        arrives=[2],
        refused=[1],
    ),
    case(
        "wrap-validator",
        "x: Annotated[int, WrapValidator(lambda v, h: h(v) + 1)]",
        sent=1,
        arrives=2,
        refused="a",
    ),
    case(
        "input-type",
        "x: Annotated[int, BeforeValidator(int, json_schema_input_type=str)]",
        sent="1",
        arrives=1,
        refused="a",
    ),
    case(
        "field-helper",
        "x: int = bounded(3)",
        """
        def bounded(top):
            return Field(1, le=top)
        """,
        sent=3,
        refused=4,
    ),
    case(
        "field-constant",
        "x: int = F",
        "F = Field(default=2, lt=3)",
        sent=None,
        arrives=2,
        refused=3,
    ),
    case(
        "field-unknown-default",
        "x: int = Field(now(), lt=9)",
        """
        def now():
            for _ in "a":
                return 7
        """,
        sent=None,
        arrives=7,
        refused=9,
    ),
    case(
        "field-enum-default",
        "x: E = Field(E.A)",
        """
        class E(enum.Enum):
            A = "a"
        """,
        sent=None,
        arrives="a",
        refused="b",
    ),
    case(
        "field-in-annotated",
        "x: Annotated[list[int], Field(default_factory=list)]",
        sent=None,
        arrives=[],
        refused=1,
    ),
    case(
        "field-extra",
        "x: int = Field(1, examples=[2], json_schema_extra={'unit': 'm'})",
        sent=2,
        refused="a",
    ),
    case(
        "alias-helper",
        "x: short(1) | Path",
        """
        def short(n):
            return Annotated[str, Field(max_length=n)]
        """,
        sent="a",
        refused=1,
    ),
    case(
        "generic-alias",
        "x: Many[Path]",
        """
        T = TypeVar("T")
        Many = list[T] | None
        """,
        sent=["a"],
        refused=[1],
    ),
    case(
        "quoted-generic-alias",
        "x: Many[Path]",
        """
        T = TypeVar("T")
        Many = dict["str", T]
        """,
        sent={"a": "b"},
        refused={"a": 1},
    ),
    case("bound-typevar", "x: T", 'T = TypeVar("T", bound=Path)', sent="a", refused=1),
    case("newtype", "x: Id", 'Id = NewType("Id", Path)', sent="a", refused=1),
    case(
        "recursive-alias",
        "x: J",
        'J = TypeAliasType("J", "Union[int, list[J]]")',
        sent=[1, [2]],
        refused=["a"],
    ),
    case("functional-enum", "x: E", 'E = enum.Enum("E", {"A": "a"})', sent="a", refused="b"),
    case(
        "int-flag",
        "x: E",
        """
        class E(enum.IntEnum):
            A = enum.auto()
            B = A + 4
        """,
        sent=5,
        refused=2,
    ),
    case(
        "str-enum",
        "x: E",
        """
        class E(str, enum.Enum):
            "Doc."
            A = "a"
            B = A
            def f(self): ...
        """,
        sent="a",
        refused="b",
    ),
    case(
        "next-value",
        "x: E",
        """
        class B(enum.Enum):
            def _generate_next_value_(name, *_):
                return name
        class E(B):
            A = enum.auto()
        """,
        sent="A",
        refused=1,
    ),
    case(
        "functional-dict",
        "x: D",
        'D = TypedDict("D", {"from": int}, total=False)',
        sent={"from": 1},
        refused={"from": "a"},
    ),
    case(
        "partial-dict",
        "x: D",
        """
        class B(TypedDict):
            a: int
        class D(B, total=False):
            b: int
            c: Required[int]
        """,
        sent={"a": 1, "c": 2},
        refused={"a": 1},
    ),
    case(
        "closed-dict",
        "x: D",
        """
        @with_config(ConfigDict(extra="forbid"))
        class D(TypedDict):
            a: int
        """,
        sent={"a": 1},
        refused={"a": 1, "b": 2},
    ),
    case(
        "typing-dict-with-class",
        "x: D",
        """
        class D(typing.TypedDict):
            a: Path
            b: NotRequired["D"]
        """,
        sent={"a": "p", "b": {"a": "q"}},
        refused={"a": 1},
    ),
    case(
        "generic-dict",
        "x: D[int]",
        """
        T = TypeVar("T")
        class D(TypedDict, Generic[T]):
            a: T
        """,
        sent={"a": "1"},
        arrives={"a": 1},
        refused={"a": "b"},
    ),
    case("namedtuple", "x: N", 'N = collections.namedtuple("N", "a b")', sent=[1, 2], refused=[1]),
    case(
        "dataclass-extras",
        "x: D",
        """
        @dataclass(frozen=True, slots=True)
        class D:
            a: int
            _: KW_ONLY
            b: int = Field(1, gt=0)
            c: ClassVar[object] = object()
        """,
        sent={"a": 1},
        arrives={"a": 1, "b": 1},
        refused={"a": 1, "b": 0},
    ),
    case(
        "dataclass-init-var",
        "x: D",
        """
        @dataclass
        class D:
            a: InitVar[int]
            b: int = 0
            def __post_init__(self, a):
                self.b = 1 // a
        """,
        sent={"a": 1},
        arrives={"b": 1},
        refused={"a": 0},
    ),
    case(
        "dataclass-inherited",
        "x: D",
        """
        @dataclass
        class B:
            a: int
        @dataclass
        class D(B):
            b: Optional["D"] = None
        """,
        sent={"a": 1, "b": None},
        refused={},
    ),
    case(
        "pydantic-dataclass",
        "x: D",
        """
        @pydantic.dataclasses.dataclass(config=ConfigDict(extra="forbid"))
        class D:
            a: int
        """,
        sent={"a": 1},
        refused={"a": 1, "b": 2},
    ),
    case(
        "root-model",
        "x: R",
        """
        class R(RootModel[list[int]]):
            "Doc."
        """,
        sent=["1"],
        arrives=[1],
        refused=["a"],
    ),
    case(
        "class-config",
        "x: M",
        """
        class M(BaseModel):
            a_b: int
            class Config:
                extra = "forbid"
                alias_generator = str.upper
        """,
        sent={"A_B": 1},
        refused={"a_b": 1},
    ),
    case(
        "class-keywords",
        "x: M",
        """
        class M(BaseModel, extra="forbid", title="Named"):
            a: int
        """,
        sent={"a": 1},
        refused={"a": 1, "b": 1},
    ),
    case(
        "own-generator",
        "x: M",
        """
        def camel(name):
            first, *rest = name.split("_")
            return first + "".join(w.title() for w in rest)
        class B(BaseModel):
            model_config = {"alias_generator": camel}
        class M(B):
            a_b: int
        """,
        sent={"aB": 1},
        refused={"a_b": 1},
    ),
    case(
        "split-generator",
        "x: M",
        """
        class M(BaseModel):
            model_config = ConfigDict(
                alias_generator=AliasGenerator(validation_alias=lambda n: n + "!")
            )
            a: int
        """,
        sent={"a!": 1},
        arrives={"a": 1},
        refused={"a": 1},
    ),
    case(
        "alias-choices",
        "x: M",
        """
        class M(BaseModel):
            a: int = Field(validation_alias=AliasChoices("b", "c"))
        """,
        sent={"c": 1},
        arrives={"a": 1},
        refused={"a": 1},
    ),
    case(
        "strict-model",
        "x: M",
        """
        class M(BaseModel, strict=True):
            a: dt.date
        """,
        sent={"a": "2031-01-01"},
        refused={"a": 1},
    ),
    case(
        "private",
        "x: M",
        """
        class M(BaseModel):
            a: int
            _b: object = PrivateAttr(default_factory=object)
            _c: "re.Match" = None
        """,
        sent={"a": 1},
        refused={},
    ),
    case(
        "mixin",
        "x: M",
        """
        class Stamp:
            at: int = 0
        class M(Stamp, BaseModel):
            a: int
        """,
        sent={"a": 1},
        arrives={"at": 0, "a": 1},
        refused={"a": 1, "at": "b"},
    ),
    case(
        "instance-default",
        "x: M = M()",
        """
        class I(BaseModel):
            a: int = 1
        class M(BaseModel):
            i: I = I()
        """,
        sent={},
        arrives={"i": {"a": 1}},
        refused={"i": 1},
    ),
    case(
        "inner-class",
        "x: M | M.E",
        """
        class M(BaseModel):
            class E(enum.Enum):
                A = "a"
            e: E = E.A
        """,
        sent="a",
        refused="b",
    ),
    case(
        "field-named-like-type",
        "x: M",
        """
        from datetime import date
        class M(BaseModel):
            int: date
            list: List[date] = []
        """,
        sent={"int": "2031-01-01", "list": []},
        refused={"int": "a"},
    ),
    case(
        "class-constant",
        "x: Annotated[Path | int, Field()] = Limits.NEXT",
        """
        class Limits:
            TOP = 3
            NEXT = TOP + 1
        """,
        sent=None,
        arrives=4,
        refused=[],
    ),
    case(
        "frozen-constants",
        "x: Annotated[int, Field(ge=L.low, le=L.top)]",
        """
        @dataclass(frozen=True)
        class Limits:
            low: int = 0
            top: int = 3
        L = Limits(low=1)
        """,
        sent=3,
        refused=0,
    ),
    case(
        "inherited-config-class",
        "x: M",
        """
        class Closed:
            extra = "forbid"
        class M(BaseModel):
            a: int
            class Config(Closed):
                frozen = True
        """,
        sent={"a": 1},
        refused={"a": 1, "b": 1},
    ),
    case(
        "field-metadata",
        "x: D",
        """
        @dataclass
        class D:
            a: int = field(
                default=1, metadata={"ge": 1, "description": "A.", "own": object()}
            )
        """,
        sent={"a": 1},
        refused={"a": 0},
    ),
    case(
        "ignored-members",
        "x: E",
        """
        class E(enum.Enum):
            _ignore_ = ["B"]
            B = 2
            A = B + 1
        """,
        sent=3,
        refused=2,
    ),
    case(
        "max-size", "x: Annotated[int, Field(le=sys.maxsize)]", "import sys", sent=1, refused=2**63
    ),
    case(
        "assigned-constant",
        "x: int = Field(Limits.TOP)",
        """
        class Limits:
            TOP = 1
        Limits.TOP = 5
        """,
        sent=None,
        arrives=5,
        refused="a",
    ),
    case(
        "deprecated",
        "x: Annotated[Path, deprecated('Use y.')]",
        "from typing_extensions import deprecated",
        sent="a",
        refused=1,
    ),
    case(
        "core-url",
        "x: Url",
        "from pydantic_core import Url",
        sent="https://example.com/",
        refused="a",
    ),
    case(
        "late-alias",
        "x: 'Many'",
        """
        if TYPE_CHECKING:
            Many = list[int]
        """,
        sent=[1],
        refused=1,
    ),
    case(
        "enum-class-method",
        "x: Literal[*E.values()]",
        """
        class E(enum.Enum):
            A = "a"
            @classmethod
            def values(cls):
                return [e.value for e in cls]
        """,
        sent="a",
        refused="b",
    ),
    case(
        "own-default",
        "x: Size = 50",
        "Size = Annotated[int, Field(default=10, ge=1)]",
        sent=None,
        arrives=50,
        refused=0,
    ),
    case(
        "own-default-of-class",
        "x: Annotated[Path, Field(default_factory=Path.cwd)] = Path('a')",
        sent=None,
        arrives="a",
        refused=0,
    ),
    case("iterable", "x: Iterable[str]", sent='["a"]', arrives=["a"], refused="abc"),
    case("iterable-of-class", "x: Optional[Iterable[Path]]", sent=["a"], refused=[1]),
    case(
        "literal-plain-enum",
        "x: list[Literal[E.A]]",
        """
        class E(enum.Enum):
            A = "a"
            B = "b"
        """,
        sent=["a"],
        refused=["b"],
    ),
    case(
        "constant-changed-by-function",
        "x: int = Field(L.TOP)",
        """
        class L:
            TOP = 1
        def _raise():
            L.TOP = 9
        _raise()
        """,
        sent=None,
        arrives=9,
        refused="a",
    ),
    case(
        "enum-reads-value",
        "x: E",
        """
        class E(enum.Enum):
            A = "a"
            def __init__(self, _):
                self.label = self._value_.title()
        """,
        sent="a",
        refused="b",
    ),
    case(
        "registered-model",
        "x: M",
        """
        def _keep(cls):
            cls.model_rebuild()
            return cls
        @_keep
        class M(BaseModel):
            a: int
        """,
        sent={"a": 1},
        refused={},
    ),
    case(
        "attribute-docs",
        "x: M",
        """
        class M(BaseModel):
            model_config = ConfigDict(use_attribute_docstrings=True)
            a: int
            "The a."
        """,
        sent={"a": 1},
        refused={},
    ),
    case(
        "self",
        "x: M",
        """
        class M(BaseModel):
            next: Optional[Self] = None
        """,
        sent={"next": {"next": None}},
        refused={"next": 1},
    ),
    case(
        "child-in-base",
        "x: B",
        """
        class B(BaseModel):
            c: Optional["C"] = None
        class C(B):
            a: int
        """,
        sent={"c": {"c": None, "a": 1}},
        refused={"c": {}},
    ),
    case(
        "alias-cycle",
        "x: U",
        """
        U = Union["A", int]
        class A(BaseModel):
            u: U
        """,
        sent={"u": {"u": 1}},
        refused={"u": "a"},
    ),
    case(
        "generic-child",
        "x: M",
        """
        T = TypeVar("T")
        class B(BaseModel, Generic[T]):
            a: T
        class M(B[int]):
            b: B[str]
        """,
        sent={"a": 1, "b": {"a": "s"}},
        refused={"a": "s", "b": {"a": "s"}},
    ),
    case(
        "callable-tag",
        "x: Annotated[Annotated[A, Tag('dict')] | Annotated[int, Tag('int')], "
        "Discriminator(lambda v: type(v).__name__)]",
        """
        class A(BaseModel):
            a: int
        """,
        sent=1,
        refused="a",
    ),
    case(
        "plain-validator",
        "x: M",
        """
        class M(BaseModel):
            a: int
            @field_validator("a", mode="plain", json_schema_input_type=str)
            @classmethod
            def v(cls, a):
                return len(a)
        """,
        sent={"a": "bc"},
        arrives={"a": 2},
        refused={"a": 1},
    ),
    case(
        "created-model",
        "x: M",
        'M = create_model("M", a=(int, ...), b=(str, "b"))',
        sent={"a": 1},
        arrives={"a": 1, "b": "b"},
        refused={},
    ),
    case(
        "fallback-import",
        "x: E",
        """
        try:
            from enum import StrEnum
        except ImportError:
            class StrEnum(str, enum.Enum): ...
        class E(StrEnum):
            A = "a"
        """,
        sent="a",
        refused="b",
    ),
    case(
        "rebound",
        "x: K",
        """
        K = int
        K = K | Path
        """,
        sent="a",
        refused=[],
    ),
]


@pytest.mark.parametrize(
    "future", ["", "from __future__ import annotations"], ids=["eager", "postponed"]
)
@pytest.mark.filterwarnings("ignore:Support for class-based")
@pytest.mark.parametrize(("definitions", "parameter", "sent", "arrives", "refused"), TYPES)
def test_type(definitions, parameter, sent, arrives, refused, future, freeze, tmp_path):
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


def test_a_type_that_several_tools_take_is_described_for_each_alone(project):
    source = """
        from typing import Annotated, Literal
        from pydantic import Field

        def a(x: int | str, y: Literal[1, "b"] = 1, z: Literal[1] = 1):
            '''A.

            Args:
                x: Only in a.
            '''

        def b(y: Literal["b", 1], w: Annotated[int, Field(alias="v")], z: Literal[True],
              x: str | int = 2):
            'B.'

        def c(x: int | str = 3):
            'C.'
    """
    project.write({"app/t.py": source}).configure(sources=["app"], discover="public").generate()
    a, b, c = (project.records()[name]["input_schema"] for name in "abc")
    number, text = {"type": "integer"}, {"type": "string"}
    assert a["properties"]["x"] == {"description": "Only in a.", "anyOf": [number, text]}
    assert b["properties"]["x"] == {"anyOf": [text, number], "default": 2}
    assert c["properties"]["x"] == {"anyOf": [number, text], "default": 3}
    assert [each["properties"]["y"]["enum"] for each in (a, b)] == [[1, "b"], ["b", 1]]
    assert [each["properties"]["z"]["type"] for each in (a, b)] == ["integer", "boolean"]
    assert list(b["properties"]) == ["y", "v", "z", "x"]
    assert [each.get("required") for each in (a, b, c)] == [["x"], ["y", "v", "z"], None]


def test_parameters_of_one_tool_keep_their_own_order_of_members(project):
    source = """
        from typing import Literal
        def a(x: int | str, y: str | int, z: Literal[1, 2] = 1, w: Literal[2, 1] = 1):
            'A.'
    """
    project.write({"app.py": source}).configure(sources=["app.py"]).generate()
    shown = project.records()["a"]["input_schema"]["properties"]
    assert [shown[name]["anyOf"][0]["type"] for name in "xy"] == ["integer", "string"]
    assert [shown[name]["enum"] for name in "zw"] == [[1, 2], [2, 1]]


def test_an_alias_inside_a_qualifier_is_shown(project):
    source = """
        from typing import Annotated, Required
        from pydantic import Field
        def a(x: Required[Annotated[int, Field(alias="y")]]):
            'A.'
    """
    project.write({"app.py": source}).configure(sources=["app.py"]).generate()
    schema = project.records()["a"]["input_schema"]
    assert list(schema["properties"]) == schema["required"] == ["y"]
