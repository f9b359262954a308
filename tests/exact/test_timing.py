"""A name has the value that it has when Python reads it, or else it is no constant."""

import pytest

HEAD = "from typing import Annotated, ClassVar\nfrom pydantic import BaseModel, Field\n"
POSTPONED = "from __future__ import annotations\n"
TOOL = "\ndef pay(n: int | None = N) -> int:\n    'Pay.'\n"
PAGE = "LIMIT = 10\ndef _page():\n    return LIMIT\n"
TRIED = "try:\n    from shop.fast import N\nexcept ImportError:\n    N = 10"


def parameter(project, source, head="", **files):
    files = {f"shop/{name}.py": text for name, text in files.items()}
    project.write({"shop/__init__.py": "", "shop/t.py": head + HEAD + source, **files})
    project.configure(sources=["shop/t.py"]).generate()
    return project.records()["pay"]["input_schema"]["properties"]["n"]


@pytest.mark.parametrize(
    "source",
    [
        PAGE + "N = _page()\nLIMIT = 50",
        PAGE + "def _twice():\n    return 2 * _page()\nN = _twice()\nLIMIT += 1",
        PAGE + "class C:\n    N = _page()\nLIMIT = 50\nN = C.N",
        "LIMIT = 10\n_page = lambda: LIMIT\nLIMIT = 50\nN = _page()\nLIMIT = 70",
    ],
)
def test_a_global_that_is_assigned_again_after_a_call(source, project):
    assert "default" not in parameter(project, source + TOOL)


@pytest.mark.parametrize(
    "source", [PAGE + "LIMIT = 50\nN = _page()", "def _page():\n    return A\nA = 50\nN = _page()"]
)
def test_a_global_that_is_settled_before_the_call(source, project):
    assert parameter(project, source + TOOL)["default"] == 50


@pytest.mark.parametrize(
    "fast",
    [
        "import numpy",
        "from . import deeper",
        "import shop.absent",
        "from shop.t import pay",
        "import fcntl",
        "try:\n    import numpy\nexcept ImportError:\n    raise ImportError('Install it.')",
    ],
)
@pytest.mark.parametrize("tried", [TRIED, TRIED.replace("10", "None")])
def test_an_import_that_may_fail(tried, fast, project):
    files = {"fast": f"{fast}\nN = 1000", "deeper": "import numpy"}
    assert "default" not in parameter(project, tried + TOOL, **files)


@pytest.mark.parametrize(
    ("source", "fast"),
    [
        (TRIED, "import os, pydantic\nfrom .deeper import A"),
        (TRIED, "try:\n    import numpy\nexcept ImportError:\n    pass"),
        (TRIED, "from typing import TYPE_CHECKING\nif TYPE_CHECKING:\n    import numpy"),
        ("import numpy.linalg\n" + TRIED, "import numpy"),
        (TRIED.replace("N = 10", "from fast import N"), "import numpy"),
    ],
)
def test_an_import_whose_failure_changes_nothing(source, fast, project):
    found = parameter(project, source + TOOL, fast=f"{fast}\nN = 1000", deeper="A = 1")
    assert found["default"] == 1000


@pytest.mark.parametrize("head", ["", POSTPONED])
@pytest.mark.parametrize("own", ["MAX: ClassVar[int] = 5", "MAX: int = 5"])
@pytest.mark.parametrize(
    "field",
    [
        "n: int = Field(1, le=MAX)",
        "n: Annotated[int, Field(le=MAX)]",
        "n: int = Field(1, le=[MAX for _ in 'a'][0])",
        "class In(BaseModel):\n        n: int = Field(1, le=MAX)\n    n: In",
    ],
)
def test_a_model_s_own_name(head, own, field, project):
    model = f"MAX = 100\nclass Q(BaseModel):\n    {own}\n    {field}\n"
    found = parameter(project, model + "def pay(n: Q) -> int:\n    'Pay.'", head)
    real = project.python("from shop.t import Q\nprint(Q.model_json_schema())")
    assert ("'maximum': 5" in str(project.records()["pay"])) == ("'maximum': 5" in real), found


@pytest.mark.parametrize(("head", "most"), [("", 5), (POSTPONED, 100)])
@pytest.mark.parametrize("own", ["MAX = 5", "MAX: int = 5"])
def test_a_class_s_name_in_the_hint_of_a_method(head, most, own, project):
    method = "@tool\n    def pay(self, n: Annotated[int, Field(le=MAX)]) -> int:\n        'Pay.'"
    source = f"from toolfreeze import tool\nMAX = 100\nclass Till:\n    {own}\n    {method}"
    assert parameter(project, source, head)["maximum"] == most


def test_an_assignment_in_another_encoding(project):
    boot = "# coding: latin-1\nfrom shop import conf\nconf.GRÖSSE = 2".encode("latin-1")
    source = "from shop.conf import GRÖSSE as N" + TOOL
    assert parameter(project, source, conf="GRÖSSE = 1")["default"] == 1
    assert "default" not in parameter(project, source, conf="GRÖSSE = 1", boot=boot)


def test_an_import_that_a_package_tries(project):
    files = {"__init__": TRIED, "fast": "N = 1000"}
    assert parameter(project, "from shop import N" + TOOL, **files)["default"] == 1000
