"""A checksum depends on the syntax tree alone, and is the same on every Python."""

import ast
import sys

import pytest

from toolfreeze.runtime.stale.checksums import ScopeIndex
from toolfreeze.source.python_tree import python_tree


def checksum(source, selectors):
    return ScopeIndex.of(*python_tree(source)).checksum(selectors.split())


# The oldest Python that parses each source, and what it and each later one give for `X:body`.
PINNED = [
    (
        11,
        "async def X(a, /, b: int = -1, *c, d=0x10, **e) -> 'é':\n  ''' One\n  two. '''\n  await a",
        "8eb9d694",
    ),
    (
        11,
        "X = f'a' 'b' f'{c!r:>{d}}{e:}{f = }{{' + u'\\N{SNOWMAN}', b'', 1e3, 2j, ..., {**g}",
        "c971f739",
    ),
    (
        11,
        "def X():\n  match a:\n    case {'k': [1, *b], **c} | D(e=None) if f: del (g, h)",
        "713ee969",
    ),
    (
        11,
        "def X():\n  try: import a.b as c\n  except* E as e: raise\n  finally: lambda *, k=1: k",
        "a6efaa63",
    ),
    (12, """X = f"{a["k"]!r:{b["w"]}} {c + "x" = } {f"{d}"}" """, "50ee3fb4"),
    (12, "type X[T: int, *Ts, **P] = list[T]", "9e68e60d"),
    (12, "@d\nclass X[T: (int, str)](B):\n  type Y = T\n  def f[U](self, u: U): ...", "23af54f7"),
    (13, "def X[T = int, *Ts = *tuple[int]](): ...", "595e01f9"),
    (14, "def X():\n  try: t'a{b!r:>{c}}{d=}'\n  except A, B: pass", "a7a0eb78"),
    (15, "lazy from a import X", "36a2c558"),
    (15, "lazy import a.b as X", "c02565d6"),
    (15, "X = [*a for a in b], {**a for a in b}", "f7c07c19"),
]


@pytest.mark.parametrize(("minor", "source", "expected"), PINNED)
def test_stored_checksums_hold_on_every_python(minor, source, expected):
    assert checksum(source, "X:body") == expected
    if sys.version_info >= (3, minor):
        assert ScopeIndex.of(ast.parse(source), source).checksum(["X:body"]) == expected


@pytest.mark.parametrize(
    ("before", "after", "counts"),
    [
        ("def X[T: int](): ...", "def X[T: str](): ...", True),
        ("type X = int", "type X = str", True),
        ("lazy from a import X", "lazy from b import X", True),
        ("lazy from a import X", "from a import X", False),
        ("X = 1", "X = True", True),
        ("def X(): 'Up to 1,5 (kilos).'", "def X(): 'Up to 15 (kilos).'", True),
        ("def X(): 'Up to 15 (kilos).'", "def X(): 'Up to 15 kilos.'", True),
        ('def X(): """>>> f((1),);"""', 'def X(): """>>> f(\n... 1)"""', False),
        ("X = 'a b'", "X = 'a  b'", True),
        ("X = f(a, b)", "X = f((a, b))", True),
        ("X = 1" + " + 1" * 400, "X = 2" + " + 1" * 400, True),
        ("def X(): ...", "def X(): ...  # toolfreeze: skip", True),
        ("@a\ndef X(): ...", "# toolfreeze: skip\n@a\ndef X(): ...", True),
        ("def X(\n):\n  pass", "def X(\n):  # toolfreeze: skip\n  pass", True),
        ("def X():\n  pass", "a = 1  # toolfreeze: skip\ndef X():\n  pass", False),
        ("def X():\n  pass", "def X():\n  pass  # toolfreeze: skip", False),
    ],
    ids=lambda value: str(value)[:40],
)
def test_a_difference(before, after, counts):
    assert (checksum(before, "X") != checksum(after, "X")) == counts


def test_imports_may_be_sorted_beside_a_name_that_is_bound_twice():
    one, other = (f"import {a}\nimport {b}\nX = 1\nX = 2" for a, b in ("ab", "ba"))
    assert checksum(one, "a b X") == checksum(other, "a b X")


@pytest.mark.parametrize(("head", "selector"), [("def X():", "X:body"), ("class X:", "X:fields")])
def test_imports_may_be_sorted_inside_a_definition(head, selector):
    mixed, tidy, other = (
        checksum(f"{head}\n  {imports}", selector)
        for imports in (
            "from c import e, d; import b, a",
            "import a; import b; from c import d; from c import e",
            "import a; import b; from c import d; from f import e",
        )
    )
    assert mixed == tidy != other


def test_parsing_repeats_no_warning(recwarn):
    checksum("X = '\\d'", "X")
    assert not recwarn


@pytest.mark.parametrize(
    ("added", "counts"),
    [
        *(
            (each, True)
            for each in ("MOST: int = 2", "a = MOST = 2", "[a, *MOST] = b", "MOST >>= 1")
        ),
        *((each, True) for each in ("del MOST", "for MOST in a: pass", "with a as MOST: pass")),
        *(
            (each, True)
            for each in ("print(MOST := 2)", "globals()['MOST'] = 2", "type MOST = int")
        ),
        *((each, True) for each in ("from a import *", "import a as MOST", "if a: MOST[0] = 2")),
        *((each, False) for each in ("a: MOST = 2", "a[MOST] = 2", "a(MOST=2)", "a = MOST == 2")),
        *((each, False) for each in ("a = lambda MOST=2: 0", "from a import MOST as b")),
    ],
)
def test_what_binds_a_name(added, counts):
    before, after = (checksum(f"MOST = 1\n{each}", "MOST") for each in ("", added))
    assert (before != after) == counts


def test_a_modules_docstring():
    assert checksum("'One.'", "__doc__") != checksum("'Two.'", "__doc__")
