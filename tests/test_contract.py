"""What the contract diff says of each kind of change, on the schemas that pydantic writes."""

import datetime
from typing import Annotated, Any, Literal

import pytest
from pydantic import ConfigDict, Field, TypeAdapter, create_model

from toolfreeze.schema.diff.changes import compare
from toolfreeze.schema.diff.contract import Contract

RECORD = {
    "name": "t",
    "source": "app:t",
    "description": "Do it.",
    "input_schema": {"type": "object"},
    "output_schema": None,
    "options": {},
}


def changes(field, old, new):
    found = compare(Contract([RECORD | {field: old}]), Contract([RECORD | {field: new}]))
    return [f"{change.kind} {change.place}: {change.message}" for change in found]


def schema(annotation):
    def untitled(node):
        if isinstance(node, dict):
            return {key: untitled(each) for key, each in node.items() if key != "title"}
        return [untitled(each) for each in node] if isinstance(node, list) else node

    if isinstance(annotation, dict):
        return annotation
    return untitled(TypeAdapter(annotation).json_schema())


def model(name="Model", /, extra="ignore", **fields):
    return create_model(name, __config__=ConfigDict(extra=extra), **fields)


def closed(**fields):
    return model(extra="forbid", **fields)


def where(kind, **constraints):
    return Annotated[kind, Field(**constraints)]


def tree(leaf):
    return model("Node", value=leaf, children=(list["Node"], []))  # noqa: F821


Cat = model("Cat", kind=(Literal["cat"], "cat"), lives=int)
Dog = model("Dog", kind=(Literal["dog"], "dog"))
FussyCat = model("Cat", kind=(Literal["cat"], "cat"), lives=where(int, le=9))

# Narrow, wide, and how the step from wide to narrow is told.
NARROWINGS = [
    (int, int | None, ": no longer allows null"),
    (int, float, ": no longer allows number"),
    (str, Any, ": no longer allows null, false, true, number, array, object"),
    (Literal["a"], Literal["a", "b"], ': no longer allows "b"'),
    (Literal["a", "b"], str, ": no longer allows any string"),
    (Literal[1], Literal[1, True], ": no longer allows true"),
    (Literal[1, 2], where(int, ge=1), ": no longer allows any integer"),
    (where(int, le=5), where(int, le=9), ": maximum 9 became 5"),
    (where(float, gt=0), where(float, ge=0), ": minimum 0 became exclusiveMinimum 0"),
    (where(int, multiple_of=4), where(int, multiple_of=2), ": multipleOf 2 became 4"),
    (where(str, min_length=1), str, ": minLength 1 added"),
    (where(str, pattern="^a"), str, ': pattern "^a" added'),
    (where(str, pattern="^ab"), where(str, pattern="^a"), ': pattern "^a" became "^ab"'),
    (datetime.date, str, ': format "date" added'),
    (set[int], list[int], ": uniqueItems true added"),
    (list[int], list[int | str], "[]: no longer allows string"),
    (tuple[int, int], tuple[int, float], "[1]: no longer allows number"),
    (dict[str, int], dict[str, float], ".*: no longer allows number"),
    (dict[Literal["a"], int], dict[Literal["a", "b"], int], ': as a key: no longer allows "b"'),
    (closed(a=int), model(a=int), ": no longer allows other properties"),
    (model(a=int), model(a=(int, Field(default_factory=int))), ".a: is now required"),
    (model(a=int) | None, model(a=float) | None, ".a: no longer allows number"),
    (tree(int), tree(int | None), ".value: no longer allows null"),
    (Cat, Cat | Dog, ": no longer allows the object {kind}"),
    (
        Dog,
        where(Cat | Dog, discriminator="kind") | Dog,
        ": no longer allows the object {kind, lives}",
    ),
    (
        where(FussyCat | Dog, discriminator="kind"),
        where(Cat | Dog, discriminator="kind"),
        ".lives: maximum 9 added",
    ),
]


@pytest.mark.parametrize(("narrow", "wide", "told"), NARROWINGS)
def test_input_may_widen_and_output_may_narrow(narrow, wide, told):
    narrow, wide = schema(narrow), schema(wide)
    assert changes("input_schema", wide, narrow) == [f"breaking input{told}"]
    assert changes("output_schema", wide, narrow) == [f"compatible output{told}"]
    assert [line.split()[0] for line in changes("input_schema", narrow, wide)] == ["compatible"]
    assert [line.split()[0] for line in changes("output_schema", narrow, wide)] == ["breaking"]


@pytest.mark.parametrize(
    ("old", "new", "as_input", "as_output"),
    [
        (closed(a=int), closed(), "breaking .a: removed", "breaking .a: removed"),
        (model(a=(int, 1)), model(), "breaking .a: removed", "breaking .a: removed"),
        (closed(), closed(a=(int, 1)), "compatible .a: added", "breaking .a: added"),
        (
            model(),
            model(a=int),
            "breaking .a: added, and required",
            "compatible .a: added, and required",
        ),
    ],
)
def test_properties_that_come_and_go(old, new, as_input, as_output):
    for side, expected in (("input", as_input), ("output", as_output)):
        found = changes(f"{side}_schema", schema(old), schema(new))
        assert found == [expected.replace(" ", f" {side}", 1)]


def test_a_new_field_narrows_an_open_object():
    assert changes("input_schema", schema(model()), schema(model(a=(int, 1)))) == [
        "breaking input.a: added to an open object, which allowed other values there"
    ]


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (model(a=model("Before", b=int)), model(a=model("After", b=int))),
        (where(int, gt=0), where(int, ge=1)),
        (Literal["a", "b"], Literal["b", "a"]),
        (bool, Literal[True, False]),
        (int | None, {"type": ["null", "integer"]}),
    ],
)
def test_another_spelling_of_the_same_values_is_wording(old, new):
    assert changes("input_schema", schema(old), schema(new)) == [
        "wording input: written differently, but allows the same values"
    ]


def test_wording_and_defaults_are_placed_and_not_taken_for_parameters():
    old = closed(description=(int, 1), page=model(size=where(int, description="A")) | None)
    new = closed(description=(int, 2), page=model(size=where(int, description="B")) | None)
    assert changes("input_schema", schema(old), schema(new)) == [
        "compatible input.description: default 1 became 2",
        "wording input.page.size: description changed",
    ]


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ({"not": {"type": "null"}}, {"not": {"type": "string"}}),
        ({"$ref": "other.json#/A"}, {"$ref": "other.json#/B"}),
        ({"type": "integer"}, {"oneOf": [{"type": "integer"}, {"type": "number"}]}),
        ({"items": [{"type": "null"}]}, {"items": [{"type": "string"}]}),
        ({"$ref": "#"}, {"anyOf": [{"$ref": "#"}]}),
        (
            {"not": {"$ref": "#/$defs/A"}, "$defs": {"A": {"const": 1}}},
            {"not": {"$ref": "#/$defs/A"}, "$defs": {"A": {"const": True}}},
        ),
    ],
)
def test_what_cannot_be_decided_is_breaking(old, new):
    first = changes("input_schema", old, new)[0]
    assert first.startswith("breaking") and "cannot be compared" in first


@pytest.mark.parametrize(
    ("beside", "kind"), [({}, "breaking"), ({"required": ["k"]}, "compatible")]
)
def test_a_tagged_union_may_grow_if_its_tag_is_required(beside, kind):
    members = [{"type": "object", "properties": {"k": {"const": tag}}} for tag in "abc"]
    old, new = {"oneOf": members[:2], **beside}, {"oneOf": members, **beside}
    assert changes("input_schema", old, new)[0].startswith(kind)


def test_a_fit_that_rested_on_a_false_assumption_is_not_remembered():
    def document(leaf, spare):
        a, b = ({"$ref": f"#/$defs/{name}"} for name in "AB")
        loose = [{"type": "object", "properties": {"b": {}, "leaf": {}}}] * spare
        return {
            "properties": {"first": {"anyOf": [a, *loose]}, "second": b},
            "$defs": {
                "A": {"type": "object", "properties": {"b": b, "leaf": {"type": leaf}}},
                "B": {"type": "object", "properties": {"a": a}},
            },
        }

    found = changes("input_schema", document("number", 0), document("integer", 1))
    assert "breaking input.second.a.leaf: no longer allows number" in found


def test_a_definition_that_a_billion_paths_reach_is_not_told_for_each():
    def document(leaf):
        below = [{"$ref": f"#/$defs/{level + 1}"} for level in range(30)]
        levels = {
            str(level): {"type": "object", "properties": {"a": dict(ref), "b": dict(ref)}}
            for level, ref in enumerate(below)
        }
        return {"$ref": "#/$defs/0", "$defs": levels | {"30": {"type": leaf}}}

    assert len(changes("input_schema", document("number"), document("integer"))) == 2


@pytest.mark.parametrize(
    ("old", "new", "forwards", "backwards"),
    [
        ({}, {"requires_confirmation": True}, "breaking", "unsafe"),
        ({"app_only": False}, {"app_only": True}, "breaking", "unsafe"),
        ({}, {"mask_errors": True}, "compatible", "unsafe"),
        ({"mask_errors": False}, {}, "compatible", "unsafe"),
        ({}, {"timeout": 5}, "breaking", "compatible"),
        ({"timeout": 9}, {"timeout": 5}, "breaking", "compatible"),
        ({"tags": ["a", "b"]}, {"tags": ["a"]}, "breaking", "compatible"),
        ({"category": "a"}, {}, "breaking", "compatible"),
        ({"read_only": True}, {}, "breaking", "compatible"),
        ({"destructive": False}, {"destructive": True}, "breaking", "compatible"),
        ({}, {"retries": 2}, "compatible", "compatible"),
        ({}, {"title": "T"}, "wording", "wording"),
        ({}, {"not_yet_invented": 1}, "breaking", "breaking"),
    ],
)
def test_options(old, new, forwards, backwards):
    assert [line.split()[0] for line in changes("options", old, new)] == [forwards]
    assert [line.split()[0] for line in changes("options", new, old)] == [backwards]


def test_an_output_schema_may_come_but_not_go():
    assert changes("output_schema", None, {"type": "string"})[0].startswith("compatible")
    assert changes("output_schema", {"type": "string"}, None)[0].startswith("breaking")


@pytest.mark.parametrize(
    ("old", "new", "kind"),
    [
        (r"^[A-Z][A-Z0-9]+-\d+$", r"^[A-Z][A-Z0-9_]+-\d+(?:-\d+)*$", "compatible"),
        (r"^[a-z]{1,255}$", r"^\w{1,300}$", "compatible"),
        (r"^a$", r"^$|^a$", "compatible"),
        (r"^(?P<x>a+?)$", r"\Aa+\z", "wording"),
        (r"a", r"^.*a", "breaking"),
        (r"^\$", r"^[$]", "wording"),
        # Pydantic takes the digits of every script.
        (r"^\d$", r"^[0-9]$", "breaking"),
        (r"^[^a]$", r"^[\x00-\x7f]$", "breaking"),
        (r"^[^\s\S]$", r"^a$", "compatible"),
    ],
)
def test_patterns_are_compared_by_what_they_match(old, new, kind):
    old, new = ({"type": "string", "pattern": each} for each in (old, new))
    (found,) = changes("input_schema", old, new)
    assert found.startswith(kind) and "cannot" not in found


@pytest.mark.parametrize("old", [r"(?i)a", r"(?=a)a", r"(^a)b", r"\ba", "é", r"(a)\1", "a.{40}b"])
def test_a_pattern_that_cannot_be_decided_is_said_to_be(old, monkeypatch):
    monkeypatch.setattr("toolfreeze.schema.diff.patterns._MAX_SECONDS", 0.1)
    old, new = ({"type": "string", "pattern": each} for each in (old, "."))
    (found,) = changes("input_schema", old, new)
    assert found.startswith("breaking") and found.endswith("cannot be compared")


def test_a_renamed_parameter_is_one_change():
    old, new = closed(a=int, size=where(int, le=9)), closed(a=int, limit=where(int, le=9))
    assert changes("input_schema", schema(old), schema(new)) == [
        "breaking input.size: renamed to limit"
    ]


def told(old, new):
    return [f"{each.kind} {each.tool} {each.place}: {each.message}" for each in compare(old, new)]


def test_tools_of_one_name_are_told_apart_by_source():
    east, west = (RECORD | {"source": f"{side}:t"} for side in ("east", "west"))
    assert told(Contract([east, west]), Contract([west, east])) == []
    assert told(Contract([east, west]), Contract([west])) == ["breaking t : tool removed"]


def test_definitions_that_share_a_source_are_not_taken_for_renamed():
    a, b, c = (RECORD | {"name": name, "description": name} for name in "abc")
    assert told(Contract([a, b]), Contract([a, c])) == [
        "breaking b : tool removed",
        "compatible c : tool added",
    ]


SERVER = {
    "source": "app:mcp",
    "kind": "server",
    "name": "pantry",
    "instructions": "Be brief.",
    "tools": {"t": "app:t"},
    "prompts": [{"name": "plan", "arguments": [{"name": "day"}]}],
    "resources": [{"uri": "pantry://shelves", "mime_type": "text/plain"}],
}


def with_arguments(*arguments):
    return {"prompts": [{"name": "plan", "arguments": list(arguments)}]}


@pytest.mark.parametrize(
    ("edit", "expected"),
    [
        ({"source": "main:server"}, None),
        ({"instructions": "Be long."}, "wording app:mcp : instructions changed"),
        ({"tools": {}}, "breaking t : no longer offered by app:mcp"),
        (
            {"tools": {}, "unread": ["tools"]},
            "unreadable t : cannot be read in the new version's listing of app:mcp",
        ),
        ({"tools": {"x_t": "app:t"}}, "breaking t : renamed to x_t in app:mcp"),
        ({"prompts": []}, "breaking app:mcp prompts.plan: removed"),
        (with_arguments(), "breaking app:mcp prompts.plan.arguments.day: removed"),
        (
            with_arguments({"name": "day", "required": True}),
            "breaking app:mcp prompts.plan.arguments.day: is now required",
        ),
        (
            with_arguments({"name": "day"}, {"name": "who"}),
            "compatible app:mcp prompts.plan.arguments.who: added",
        ),
        (
            with_arguments({"name": "day"}, {"name": "who", "required": True}),
            "breaking app:mcp prompts.plan.arguments.who: added, and required",
        ),
        ({"resources": []}, "breaking app:mcp resources.pantry://shelves: removed"),
        (
            {"resources": [{"uri": "pantry://shelves", "mime_type": "text/csv"}]},
            'breaking app:mcp resources.pantry://shelves: mime_type "text/plain" became "text/csv"',
        ),
        (
            {"resource_templates": [{"uri_template": "jar://{id}"}]},
            "compatible app:mcp resource_templates.jar://{id}: added",
        ),
    ],
)
def test_servers(edit, expected):
    found = told(Contract([RECORD], [SERVER]), Contract([RECORD], [SERVER | edit]))
    assert found == ([expected] if expected else [])


def test_what_became_of_a_tool_is_not_told_again_for_its_server():
    old = Contract([RECORD], [SERVER])
    assert told(old, Contract([], [SERVER | {"tools": {}}])) == ["breaking t : tool removed"]
    renamed = Contract([RECORD | {"name": "u"}], [SERVER | {"tools": {"u": "app:t"}}])
    assert told(old, renamed) == ["breaking t : renamed to u"]
    assert told(old, Contract([RECORD])) == ["breaking app:mcp : server removed"]


def test_what_an_earlier_format_could_not_hold_is_no_change():
    new = Contract([RECORD | {"guards": ["auth=..."], "hidden": ["user"]}], [SERVER])
    assert told(Contract([RECORD], format=2), new) == []


def test_a_server_that_is_split_up_lives_on_in_the_largest():
    old = {"source": "app:low", "kind": "server", "unread": ["tools"]}
    part = {"source": "part:mcp", "kind": "server"}
    whole = {"source": "main:mcp", "kind": "server", "tools": {"t": "app:t"}}
    found = told(Contract([RECORD], [old]), Contract([RECORD], [part, whole]))
    assert found == ["compatible part:mcp : server added"]
