"""The diff's verdicts on random edits of random schemas, judged by the jsonschema package."""

import copy
import itertools
import random
import re
from collections import Counter

import pytest
from jsonschema import Draft202012Validator

from toolfreeze.schema.diff.changes import compare
from toolfreeze.schema.diff.contract import Contract

NAMES = ("a", "b", "c")
SCALARS = (None, True, False, 0, 1, 2, 3, -1, 1.0, 1.5, 4, "", "a", "b", "ab", "bca")
TYPES = ("null", "boolean", "integer", "number", "string", "array", "object")
RULES = {
    "number": ("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf"),
    "string": ("minLength", "maxLength", "pattern"),
    "array": ("items", "items", "prefixItems", "minItems", "maxItems", "uniqueItems", "contains"),
    "object": (
        *("properties", "properties", "properties", "required", "required"),
        *("additionalProperties", "patternProperties", "propertyNames", "maxProperties"),
    ),
    None: ("type", "enum", "const", "anyOf", "anyOf", "oneOf", "allOf", "not", "description"),
}


def setting(rng, keyword, depth, refs):
    """A value for a keyword. A reference is made only below a container, so that none loops."""

    def below():
        return schema(rng, depth - 1, True)

    match keyword:
        case "type":
            return rng.choice([rng.choice(TYPES), rng.sample(TYPES, 2)])
        case "enum":
            return rng.sample([*SCALARS, [1], {"a": 1}], rng.randint(1, 4))
        case "const":
            return rng.choice(SCALARS)
        case "anyOf" | "oneOf" | "allOf":
            return [schema(rng, depth - 1, refs) for _ in range(rng.randint(1, 3))]
        case "not":
            return schema(rng, depth - 1, refs)
        case "items" | "contains":
            return below()
        case "prefixItems":
            return [below() for _ in range(rng.randint(1, 2))]
        case "additionalProperties":
            return rng.choice([False, False, True, below()])
        case "properties":
            return {name: below() for name in rng.sample(NAMES, rng.randint(1, 2))}
        case "patternProperties":
            return {rng.choice(["^a", "^b"]): below()}
        case "propertyNames":
            return {"enum": rng.sample(NAMES, rng.randint(1, 2))}
        case "required":
            return rng.sample(NAMES, rng.randint(0, 1))
        case "pattern" | "description":
            return rng.choice(["^a", "b", "^ab", "^[ab]+$", "a|b"])
        case "uniqueItems":
            return rng.random() < 0.7
        case "multipleOf":
            return rng.choice([0.5, 1, 2, 4])
        case "minimum" | "maximum" | "exclusiveMinimum" | "exclusiveMaximum":
            return rng.choice([0, 1, 1.5, 2, 3])
    return rng.randint(0, 2)


def keywords(node):
    kind = node.get("type")
    return RULES.get("number" if kind == "integer" else str(kind), RULES[None])


def schema(rng, depth, refs):
    if refs and rng.random() < 0.25:
        return {"$ref": rng.choice(["#/$defs/X", "#/$defs/Y"])}
    if depth <= 0:
        return {"type": rng.choice(TYPES)}
    node = {"type": rng.choice([*TYPES[1:], "object"])} if rng.random() < 0.7 else {}
    for _ in range(rng.randint(1, 2)):
        keyword = rng.choice(keywords(node))
        node[keyword] = setting(rng, keyword, depth, refs)
    return node


def nodes(node):
    if isinstance(node, dict):
        yield node
        for keyword, value in node.items():
            if keyword in ("properties", "patternProperties", "$defs"):
                value = list(value.values())
            if keyword not in ("enum", "const"):
                for each in value if isinstance(value, list) else [value]:
                    yield from nodes(each)


def edit(rng, root):
    node = rng.choice(list(nodes(root))[1:])
    action = rng.random()
    if action < 0.15:
        inner = dict(node)
        node.clear()
        node[rng.choice(["anyOf", "anyOf", "oneOf"])] = [inner, schema(rng, 1, False)]
    elif action < 0.4 and node:
        del node[rng.choice(list(node))]
    elif "$ref" in node and action < 0.7:
        node["$ref"] = rng.choice(["#/$defs/X", "#/$defs/Y"])
    else:
        keyword = rng.choice([key for key in (*node, *node, *keywords(node)) if key != "$ref"])
        node[keyword] = setting(rng, keyword, 1, False)


def value(rng, node, root, depth=4):
    """A value that is steered by the schema, so that it has a fair chance to fit."""
    if not isinstance(node, dict) or rng.random() < 0.1:
        node = {"type": rng.choice(TYPES)}
    if depth == 0:
        return rng.choice(SCALARS)
    if "$ref" in node:
        return value(rng, root["$defs"][node["$ref"][-1]], root, depth)
    if "enum" in node or "const" in node:
        return rng.choice(node.get("enum") or [node["const"]])
    if members := node.get("anyOf") or node.get("oneOf") or node.get("allOf"):
        return value(rng, rng.choice(members), root, depth)
    kind = node.get("type", TYPES)
    kind = kind if isinstance(kind, str) else rng.choice(kind)
    if kind == "array":
        items = [*node.get("prefixItems", ()), *[node.get("items")] * 3][: rng.randint(0, 3)]
        return [value(rng, item, root, depth - 1) for item in items]
    if kind == "object":
        fields, rest = node.get("properties", {}), node.get("additionalProperties")
        names = [n for n in NAMES if rng.random() < (0.7 if n in fields else 0.25)]
        names += node.get("required", ())
        return {name: value(rng, fields.get(name, rest), root, depth - 1) for name in names}
    return rng.choice([v for v in SCALARS if Draft202012Validator.TYPE_CHECKER.is_type(v, kind)])


def kinds(field, old, new):
    record = {"name": "t", "source": "m:t", "description": "", "input_schema": {}}
    versions = (Contract([record | {field: each}]) for each in (old, new))
    return {change.kind for change in compare(*versions)}


def counterexample(rng, inner, outer):
    takes, must_take = Draft202012Validator(inner), Draft202012Validator(outer)
    for _ in range(60):
        each = {"a": value(rng, inner["properties"]["a"], inner)}
        if takes.is_valid(each) and not must_take.is_valid(each):
            return each
    return None


@pytest.mark.parametrize("seed", range(4))
def test_what_the_old_schema_accepted_a_compatible_new_one_accepts(seed):
    rng = random.Random(seed)
    seen = Counter()
    for _ in range(150):
        old = {
            "type": "object",
            "properties": {"a": schema(rng, 3, True)},
            "additionalProperties": False,
            "$defs": {"X": schema(rng, 2, False), "Y": schema(rng, 2, False)},
        }
        new = copy.deepcopy(old)
        for _ in range(rng.randint(1, 2)):
            edit(rng, new)
        as_input, as_output = kinds("input_schema", old, new), kinds("output_schema", old, new)
        if "breaking" not in as_input:
            assert counterexample(rng, old, new) is None, (old, new)
        if "breaking" not in as_output or as_input == {"wording"}:
            assert counterexample(rng, new, old) is None, (old, new)
        seen[min(as_input, default="same")] += 1
    # To call everything breaking would pass the above.
    assert min(seen["breaking"], seen["compatible"], seen["wording"]) >= 10, seen


@pytest.mark.parametrize("seed", range(2))
def test_rewording_any_schema_is_never_more_than_wording(seed):
    rng = random.Random(seed)
    for _ in range(300):
        old = {
            "properties": {"a": schema(rng, 3, True)},
            "$defs": {"X": schema(rng, 2, False), "Y": schema(rng, 2, False)},
        }
        new = copy.deepcopy(old)
        rng.choice(list(nodes(new)))["title"] = "New"
        assert kinds("input_schema", old, new) == {"wording"}, (old, new)


ATOMS = ("a", "b", "1", ".", "[ab]", "[^a]", "[0-9]", r"\d", r"\w", r"\S", r"[\W1]", "(a|b1)")
QUANTIFIERS = ("", "", "", "?", "*", "+", "{2}", "{1,2}", "+?")
TEXTS = ["".join(t) for n in range(5) for t in itertools.product("ab1 \né\u0663", repeat=n)]


def pattern_parts(rng):
    parts = [rng.choice(["^", "^", ""])]
    for _ in range(rng.randint(1, 3)):
        parts += rng.choice(ATOMS), rng.choice(QUANTIFIERS), rng.choice(["", "", "", "", "|"])
    return [*parts, rng.choice(["$", "$", ""])]


def test_a_compatible_pattern_matches_all_that_the_old_one_did():
    rng = random.Random(0)
    seen = Counter()
    for _ in range(120):
        parts = pattern_parts(rng)
        old = "".join(parts)
        while (new := "".join(parts)) == old:
            index = rng.randrange(len(parts) - 1)
            parts[index] = rng.choice([("", "|"), ATOMS, QUANTIFIERS][index % 3])
        found = kinds("input_schema", *({"type": "string", "pattern": p} for p in (old, new)))
        seen.update(found)
        for flags in (re.UNICODE, re.ASCII) if "breaking" not in found else ():
            before, after = re.compile(old, flags), re.compile(new, flags)
            assert not [t for t in TEXTS if before.search(t) and not after.search(t)], (old, new)
    assert min(seen["breaking"], seen["compatible"]) >= 15, seen
