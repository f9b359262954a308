"""The guard splits source without a parser, and must agree with Python's own on any text."""

import ast
import inspect

import pytest

from toolfreeze.runtime.stale.checksums import Outline
from toolfreeze.runtime.stale.statements import statements_of


def found(statements):
    return [(s.name, bool(s.docstring), found(s.body)) for s in statements if s.name]


def parsed(node):
    for child in ast.iter_child_nodes(node):
        if isinstance(child, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
            yield child.name, ast.get_docstring(child) is not None, list(parsed(child))
        else:
            yield from parsed(child)


@pytest.mark.parametrize("name", ["argparse", "dataclasses", "tokenize", "typing", "asyncio.tasks"])
def test_it_finds_the_definitions_that_python_does(name):
    source = inspect.getsource(__import__(name, fromlist=["*"]))
    assert found(statements_of(source)) == list(parsed(ast.parse(source)))


@pytest.mark.parametrize(
    "body",
    [
        'return f"{d["#"]} {"(".join(x)}"',
        "return f'{x:'^{width}} {{' + rf'\\{x}' + f'{\n x\n}'",
        'return "\\\\", "\\"(", r"\\"[", \'"""\', "{"',
        "return 1 + \\\n2",
        "x = (\n1)\n# def after():\n\f\n    match = {'a': lambda: 0}",
    ],
)
def test_no_body_hides_what_follows_it(body):
    def checksum(body, most):
        source = f"def tool():\n    {body}\nMOST = {most}\n"
        return Outline.of(source).checksum(["tool", "MOST"])

    assert checksum("pass", 1) == checksum(body, 1) != checksum(body, 2)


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
        *((each, True) for each in ("from a import *", "import a as MOST", "try: MOST[0] = 2")),
        *((each, False) for each in ("a: MOST = 2", "a[MOST] = 2", "a(MOST=2)", "a = MOST == 2")),
        *((each, False) for each in ("a = lambda MOST=2: 0", "from a import MOST as b")),
    ],
)
def test_what_binds_a_name(added, counts):
    before, after = (Outline.of(f"MOST = 1\n{each}").checksum(["MOST"]) for each in ("", added))
    assert (before != after) == counts


def test_a_modules_docstring():
    assert Outline.of("'One.'").checksum(["__doc__"]) != Outline.of("'Two.'").checksum(["__doc__"])
