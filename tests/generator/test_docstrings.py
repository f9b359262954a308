"""Each layout of a docstring gives the same description, and the same words for each parameter."""

import pytest

LAYOUTS = {
    "google": "Find.\n\nArgs:\n    a: The first.\n    b: The second.\n\nReturns:\n    It.",
    "typed": """Find.

Args:
    a (int): The first.
    b (dict[str, int], optional): The second.""",
    "no-blank-line": """Find.
Args:
    a: The first.
    b: The second.
Raises:
    KeyError: No.""",
    "level": "Find.\n\nArgs:\na: The first.\nb: The second.\n\nReturns:\nIt.",
    "two-spaces": "Find.\n\nArguments:\n  a: The first.\n  b: The second.",
    "uneven": "Find.\n\nArgs:\n    a: The first.\n     b: The second.",
    "bullets": "Find.\n\nParameters:\n- a: The first.\n- `b`: The second.",
    "dashes": "Find.\n\nArgs:\n    a - The first.\n    b -- The second.",
    "next-line": "Find.\n\nArgs:\n    a:\n        The first.\n    b:\n        The second.",
    "spaced": "Find.\n\nArgs:\n\n    a: The first.\n\n    b: The second.\n",
    "keywords": "Find.\n\nArgs:\n    a: The first.\n\nKeyword Args:\n    b: The second.",
    "groups": "Find.\n\nArgs:\n    a: The first.\n\n    Other options:\n        b: The second.",
    "markdown": "Find.\n\n**Args:**\n    - **a**: The first.\n    - **b**: The second.",
    "headings": "Find.\n\n## Parameters\n- a: The first.\n- b: The second.\n\n## Returns\nIt.",
    "wide-colon": "Find.\n\nArgs:\n    a\uff1aThe first.\n    b\uff1a The second.",
    "chinese": "Find.\n\n参数\uff1a\n    a\uff1aThe first.\n"
    "    b\uff08int\uff09\uff1aThe second.\n\n"
    "返回\uff1a编号",
    "chinese-level": "Find.\n\n參數說明:\n- a: The first.\n- b: The second.\n返回值:\n编号",
    "chinese-headings": "Find.\n\n## 参数\n- a: The first.\n- b: The second.\n## 示例\nf()",
    "numpy": """Find.

Parameters
----------
a : int
    The first.
b
    The second.

Returns
-------
int
    It.""",
    "numpy-tight": """Find.

Parameters
---
a: int
    The first.
b: int, optional
    The second.""",
    "sphinx": """Find.

:param a: The first.
:type a: int
:param int b: The second.
:returns: It.
:rtype: int""",
    "epytext": "Find.\n@param a: The first.\n@param b: The second.\n@return: It.",
    "mixed": """Find.

Args:
    a: The first.

:param b: The second.

Examples
--------
>>> find(1, 2)""",
}


def frozen(project, docstring, parameters="a: int, b: int", head="", **settings):
    source = f"{head}\ndef find({parameters}) -> int:\n    {chr(10) + docstring!r}\n"
    project.write({"t.py": source.encode()}).configure(sources=["t.py"], **settings).generate()
    return project.records()["find"]


def described(schema):
    return {name: each.get("description") for name, each in schema["properties"].items()}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_layout(layout, project):
    record = frozen(project, LAYOUTS[layout])
    assert record["description"] == "Find."
    assert described(record["input_schema"]) == {"a": "The first.", "b": "The second."}


LONG = (
    "Find.\n\nIt is slow.\n\nArgs:\n    a: One.\n\nNote:\n    Ask first.\n\nExample:\n    find(1)"
)


@pytest.mark.parametrize(
    ("setting", "expected"),
    [
        ("summary", "Find."),
        ("prose", "Find.\n\nIt is slow.\n\nNote:\n    Ask first."),
        ("full", LONG),
    ],
)
def test_the_description_setting(setting, expected, project):
    assert frozen(project, LONG, "a: int", description=setting)["description"] == expected


@pytest.mark.parametrize(
    ("docstring", "kept"),
    [
        ("Find.\n\nReturns\n-------\nint\n    It.\n\nAlways ask the user.", "Always ask the user."),
        ("Find.\n\nArgs:\n    a, b: Both.\n    Note: Ask first.", "Note: Ask first."),
        ("Find.\n\nArgs:\n    pass them in order", "Args:\n    pass them in order"),
        ("Find.\n\nExceptions: archived ones.", "Exceptions: archived ones."),
        ("Find.\n\nArgs:\n    None\n\nIt is slow.", "It is slow."),
        ("Find.\n\n## Returns\nIt.\n\n## Caveats\nIt is slow.", "## Caveats\nIt is slow."),
    ],
)
def test_an_instruction_is_not_lost(docstring, kept, project):
    assert frozen(project, docstring)["description"] == f"Find.\n\n{kept}"


def test_a_heading_below_the_entries_starts_prose(project):
    aside = "    Type-specific options:\n    - audio: a format\n    - video: a style"
    record = frozen(project, f"Find.\n\nArgs:\n    a: One.\n    b: Two.\n\n{aside}\n\nReturns: It.")
    assert record["description"] == f"Find.\n\n{aside}"
    assert described(record["input_schema"]) == {"a": "One.", "b": "Two."}


def test_a_summary_may_look_like_a_section(project):
    assert frozen(project, "Returns: the sum.")["description"] == "Returns: the sum."


def test_an_entry_keeps_its_later_lines(project):
    record = frozen(project, "Find.\n\nArgs:\n    a: One of:\n        fast: quick\n    b: Two.")
    assert described(record["input_schema"]) == {"a": "One of:\nfast: quick", "b": "Two."}


def test_field_comes_before_annotated_and_that_before_the_docstring(project):
    parameters = (
        "a: Annotated[int, 'Bare.', Field(description='Field.')], b: Annotated[int, 'Bare.']"
    )
    head = "from typing import Annotated\nfrom pydantic import Field"
    record = frozen(project, LAYOUTS["google"], parameters, head)
    assert described(record["input_schema"]) == {"a": "Field.", "b": "Bare."}


@pytest.mark.parametrize("section", ["Args", "Attributes"])
def test_a_models_section_describes_its_fields(section, project):
    docstring = f"A page.\n\n{section}:\n    size: Rows in it."
    head = f"from pydantic import BaseModel\nclass Page(BaseModel):\n {docstring!r}\n size: int"
    page = frozen(project, "Find.", "a: Page", head)["input_schema"]["$defs"]["Page"]
    assert (page["description"], described(page)) == ("A page.", {"size": "Rows in it."})


@pytest.mark.parametrize(
    "expression",
    [
        "f'Find {N} {KINDS[0]}, {KINDS[1]}.'",
        "'Find ' + str(N) + ' ' + ', '.join(KINDS) + '.'",
        "'Find {n} {}, {}.'.format(*KINDS, n=N)",
        "'Find %d %s, %s.' % (N, *KINDS)",
        "dedent('''\n    Find 2 cats, dogs.\n''').strip()",
        "f'Find {len(KINDS)} ' f\"{', '.join(k.lower() for k in KINDS)}.\"",
    ],
)
def test_a_constant_description_is_evaluated(expression, project):
    constants = "from textwrap import dedent\nN = 2\nKINDS = ['cats', 'dogs']"
    head = f"{constants}\n@tool(description={expression})"
    assert frozen(project, "Unused.", "", head)["description"] == "Find 2 cats, dogs."
