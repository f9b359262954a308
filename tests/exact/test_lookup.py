"""Names and class attributes are looked up as Python looks them up."""

import random

import pytest

HEAD = "from typing import Annotated\nfrom pydantic import Field\n"


def tool(limit):
    return f"\ndef pay(n: Annotated[int, Field(le={limit})]) -> int:\n    'Pay.'\n"


def maximum(project, source, **files):
    project.write({"t.py": HEAD + source, **files}).configure(sources=["t.py"]).generate()
    return project.records()["pay"]["input_schema"]["properties"]["n"]["maximum"]


@pytest.mark.parametrize("seed", range(12))
def test_a_random_hierarchy(seed, project):
    chance, source, names = random.Random(seed), "class C0:\n    MAX = 0\n", {}
    for n in range(1, 7):
        bases = sorted(chance.sample(range(n), min(n, chance.randint(1, 3))), reverse=True)
        body = f"MAX = {n}" if n < 6 and chance.random() < 0.4 else "pass"
        while True:
            cls = f"class C{n}({', '.join(f'C{b}' for b in bases)}):\n    {body}\n"
            try:
                exec(source + cls, names)
                break
            except TypeError:
                bases.pop()
        source += cls
    assert maximum(project, source + tool("C6.MAX")) == names["C6"].MAX


def test_identifiers_are_normalized(project):
    assert maximum(project, "MAX = 1\n\uff2dAX = 2" + tool("MAX")) == 2


def test_private_names_are_mangled(project):
    source = "__max = 1\n_Shop__max = 2\nclass Shop:\n    MAX = __max"
    assert maximum(project, source + tool("Shop.MAX")) == 2


def test_layers_of_star_imports(project):
    files = {f"m{n}.py": "".join(f"from m{k} import *\n" for k in range(n)) for n in range(30)}
    files["m0.py"] = "from m29 import *\nMAX = 3"
    assert maximum(project, "from m29 import *" + tool("MAX"), **files) == 3


def test_a_sibling_package_is_read_once_it_is_a_root(project):
    project.write(
        {
            ".git/HEAD": "",
            "libs/core/src/core/__init__.py": "MAX = 4",
            "api/t.py": HEAD + "from core import MAX" + tool("MAX"),
        }
    )
    api = type(project)(project.folder / "api").configure(sources=["t.py"])
    assert 'add "../libs/core/src" to `roots`' in api.diagnostics()[0]["message"]
    api.configure(sources=["t.py"], roots=[".", "../libs/core/src"]).generate()
    assert api.records()["pay"]["input_schema"]["properties"]["n"]["maximum"] == 4
