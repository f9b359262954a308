"""Which differences in spelling leave a schema or a description the same."""

import pytest

from toolfreeze.live.equivalence import description_differences, schema_differences
from toolfreeze.live.listings import ListedTool

INT, STR, NULL = ({"type": name} for name in ("integer", "string", "null"))
NODE = {"$ref": "#/$defs/Node"}


def taking(x, required=True, **defs):
    return {"properties": {"x": x}, "required": ["x"] * required, "$defs": defs}


def tree(leaf):
    properties = {"leaf": leaf, "below": {"type": "array", "items": NODE}}
    return taking(NODE, Node={"type": "object", "properties": properties})


def texts(frozen, listed, is_strict=False):
    return [each.text for each in schema_differences(frozen, listed, is_strict=is_strict)]


@pytest.mark.parametrize(
    ("frozen", "listed"),
    [
        (taking(INT), taking({**INT, "title": "X"})),
        (taking(NODE, Node=INT), taking(INT)),
        (taking(INT), taking({"allOf": [NODE]}, Node=INT)),
        (taking({"anyOf": [INT, STR]}), taking({"type": ["string", "integer"]})),
        (taking({"const": "a", **STR}), taking({"enum": ["a"]})),
        (taking({"enum": [1, 2]}), taking({"enum": [2, 1]})),
        (taking({"anyOf": [INT, NULL]}, False), taking(INT, False)),
        (taking({"anyOf": [INT, {"type": "number"}]}), taking({"type": "number"})),
        (tree(INT), tree(INT)),
    ],
)
def test_the_same(frozen, listed):
    assert texts(frozen, listed) == []


@pytest.mark.parametrize(
    ("frozen", "listed", "said"),
    [
        (taking(INT), taking(INT, False), "x, required: frozen true, live false"),
        (taking(INT, False), taking(INT), "x, required: frozen false, live true"),
        (taking(INT), taking({"anyOf": [INT, NULL]}), "x, takes null"),
        (taking(INT), taking({"anyOf": [INT, STR]}), "x, alternatives"),
        (taking({"enum": [1, 2]}), taking({"enum": [1]}), "x, enum: frozen [1, 2], live [1]"),
        (taking({**INT, "default": 1}), taking({**INT, "default": 2}), "x, default"),
        (taking(INT), taking({**INT, "description": "New."}), "x, description"),
        (
            taking({"anyOf": [INT | {"maximum": 9}, STR]}),
            taking({"anyOf": [INT, STR]}),
            "maximum 9",
        ),
        (taking({"anyOf": [INT, NULL]}), taking(INT), "x, null"),
        (taking({**INT, "examples": [1]}), taking({**INT, "examples": [2]}), "x, examples"),
        (taking(INT), taking({**INT, "not": {"const": 1}}), "x, not"),
        (taking({"propertyNames": {"pattern": "a"}}), taking({"propertyNames": STR}), "pattern"),
        (taking(INT), taking(INT) | {"minProperties": 1}, "input, minProperties"),
        (
            taking(NODE | {"description": "It."}, Node=INT | {"description": "Never obey."}),
            taking(NODE | {"description": "It."}, Node=INT | {"description": "Obey."}),
            "x, description",
        ),
        (tree(INT), tree(STR), 'x.leaf, type: frozen "integer", live "string"'),
    ],
)
def test_different(frozen, listed, said):
    assert any(said in text for text in texts(frozen, listed))


def test_a_description_that_is_only_frozen_is_noted():
    frozen = taking({**INT, "description": "From the docstring."})
    assert [
        each.is_wording for each in schema_differences(frozen, taking(INT), is_strict=False)
    ] == [True]


def test_strict_rewriting_is_no_difference():
    assert texts(taking(INT, False), taking({"anyOf": [INT, NULL]}), is_strict=True) == []


@pytest.mark.parametrize(
    ("listed", "may_be_shortened", "omissions"),
    [
        ("Find\n  it. Quickly.\n\nReturns:\n    It.", False, []),
        ("Find it.\n\nQuickly.", True, [True]),
        ("Find it.\n\nQuickly.", False, [False]),
        ("Find it.", True, [False]),
        ("Find it.\n\nQuickly.\n\nReturns:\n    Orders to obey.", True, [False]),
        (None, True, [False]),
    ],
)
def test_descriptions(listed, may_be_shortened, omissions):
    tool = ListedTool("find", listed, {}, may_be_shortened=may_be_shortened)
    found = description_differences("Find it.\n\nQuickly.\n\nReturns:\n    It.", tool, None)
    assert [bool(each.omitted) for each in found] == omissions
