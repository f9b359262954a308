"""Syntax nodes hold every name and call, at the offsets that Python's own parser gives."""

import ast
import dataclasses
import inspect

import pytest

from toolfreeze.model import codec
from toolfreeze.source import nodes, statements
from toolfreeze.source.parse import parse_module
from toolfreeze.source.text import Text
from toolfreeze.source.walk import walk

# Names repeat letters of keywords and comments repeat code, so that a lost token would show.
EVERYTHING = """\
import a.s as s, i
from ... import (f as r,  # r)
    o)
@ d(e)  # def d(f):
async  def d(f, /, a: n = (-1), *y: i, c=lambda l=m(): a, **k) -> -n:
    '''Doc. # d'''
    global g, l
    async with (w(i) as t, h() as (a, s)):
        await (a).w(*i, t=t, **k)
    async for f, in i(n):
        x = y = yield f(r)
    else:
        x: i = yield from o(m)
    while w := h(i):  # h(i)
        x[l:u, ::s(), *t] **= i if f(e) else l
        continue
    try:
        assert a(s) is not s not in t, e(r)
    except (e, x()) as c:
        raise r(a) from f
    finally:
        del d[e()], l
    match m(a):
        case {"#": [a, *s], k.e: c(l=-1 | None) as s, **r} if i(f):
            pass
    return [l(i) for f in i if i(f)], {k: v() for k in n}, {*s}, {**d, 1.: 2j}, \\
        (g() for f in o), b"#" b"'", ..., not (n and a or o)
class c(l, *a, s=s()): p = a; s()
"""
SOURCES = {
    "everything": EVERYTHING,
    "dataclasses": inspect.getsource(dataclasses),
    "own": inspect.getsource(statements),
}
KINDS = ["Name", "Attribute", "Call", "Subscript", "Lambda", "BinOp", "Assign", "Return", "With"]


def parse(source):
    return parse_module(Text(source))


@pytest.mark.parametrize("name", SOURCES)
def test_offsets_agree_with_python(name):
    text = Text(SOURCES[name])
    ours = {
        (type(node).__name__, text.position_at(node.start)[:2], text.position_at(node.end)[:2])
        for node in walk(parse_module(text), into_definitions=True)
        if type(node).__name__ in KINDS
    }
    tree = ast.parse(text.text)
    theirs = {node: type(node).__name__.removeprefix("Async") for node in ast.walk(tree)}
    # Before Python 3.12, `ast` misplaces what is inside an f-string.
    inside = {n for each in theirs if isinstance(each, ast.JoinedStr) for n in ast.walk(each)}
    expected = {
        (kind, (node.lineno, node.col_offset + 1), (node.end_lineno, node.end_col_offset + 1))
        for node, kind in theirs.items()
        if kind in KINDS and node not in inside
    }
    assert expected - ours == set()
    assert len(ours) == len(expected) + sum(theirs[node] in KINDS for node in inside)


def test_the_fields_of_an_f_string_are_placed():
    source = 'x = f"#{a("#")!r:#>{b()}} {{c()}} {d()=}", t"#{e()}"'
    found = [node for node in walk(parse(source)) if isinstance(node, nodes.Call)]
    assert [source[each.start : each.end] for each in found] == ['a("#")', "b()", "d()", "e()"]


def test_the_parts_of_a_definition():
    source = "x = 1\n@mark  # f:\ndef f(é: int = {1: 2}):  # :\n    'Doc.'\n    return 1\n# end\n"
    _, function = parse(source).body
    assert source[function.start : function.header_end] == "@mark  # f:\ndef f(é: int = {1: 2}):"
    assert source[function.header_end : function.doc_end] == "  # :\n    'Doc.'"
    assert source[function.doc_end : function.end] == "\n    return 1"
    assert Text(source).position(function) == (3, 5, 1)
    assert Text(source).position(function.params[0]) == (3, 7, 1)


def test_a_tree_survives_the_cache():
    tree = parse(EVERYTHING + "x = 1, True, 1.0, 1e999, '\\ud800'  # toolfreeze: ignore[TF1, TF2]")
    restored = codec.decode(codec.encode(tree))
    assert repr(dataclasses.astuple(restored)) == repr(dataclasses.astuple(tree))
    assert repr(restored) == repr(tree)
