"""A package that gathers its names with star imports may sort them, and export more."""

import importlib

import pytest

from stale.sample import SETTINGS, edited, importable

IMPORTS = "from .small import *\nfrom .large import *\nfrom pydantic import Field\n"
SORTED = "from pydantic import Field\nfrom .large import *\nfrom .small import *\n"
FILES = {
    "stale_shop/__init__.py": IMPORTS,
    "stale_shop/small.py": "from pydantic import Field\nFEW = 1\nBOTH = 2\n",
    "stale_shop/large.py": (
        "__all__ = ['MANY', 'BOTH', 'UNUSED']\nMANY = 30\nBOTH = 40\nFEW = 50\nUNUSED = 0\n"
    ),
    "stale_shop/tools.py": "from toolfreeze import tool\nfrom . import BOTH, FEW, MANY, Field\n"
    + "".join(
        f"@tool\ndef {name}(n: int = Field(1, le={name.upper()})) -> int:\n  'Do.'\n  return n\n"
        for name in ("few", "many", "both")
    ),
}


@pytest.mark.parametrize(
    ("module", "old", "new", "stale"),
    [
        ("__init__", IMPORTS, SORTED, "both"),
        ("large", "['MANY', 'BOTH', 'UNUSED']", "('BOTH', 'MANY')", ""),
        ("large", "UNUSED = 0", "UNUSED = 1", ""),
        ("large", "'UNUSED'", "'FEW'", "few"),
        ("large", "'BOTH', ", "", "both"),
        ("large", None, "__all__ += ['FEW']", "both few many"),
        ("large", "FEW = 50", "FEW = 50\nfrom .small import *", "both few many"),
        ("small", None, "MANY = 3", "many"),
    ],
)
def test_only_an_edit_that_could_change_a_name_stops_a_tool(project, module, old, new, stale):
    project.write(FILES).configure(**SETTINGS).generate()
    with importable(project.write(edited(FILES, module, old, new)).folder):
        tools = importlib.import_module("stale_frozen").tools
        refused = {name: result.text for name in tools if not (result := tools.answer(name)).ok}
    assert sorted(refused) == stale.split()
    assert all("is stale" in text for text in refused.values())
