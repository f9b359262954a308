"""Rewrite a schema for consumers that take less than all of JSON Schema.

A constraint that is removed is stated in the description. The tool's validator still enforces it.
Each function gives the same result when it is applied a second time.
"""

from __future__ import annotations

import json
from collections.abc import Callable
from functools import cache

from ..subschemas import DEFINITIONS, definitions_used, listed_types, reach, rewrite, target, walk
from .patterns import MAX_REPEATS, differs_in_javascript, for_grammar, portable
from .wire import Items, Json

# What a schema's `$comment` says of a time that must, or must not, have an offset.
AWARE = "with a time zone"
NAIVE = "with no time zone"
_ANNOTATIONS = {"$comment", "default", "deprecated", "description", "examples", "title"}
# Inlining can double a schema at each level, so a type with more subschemas than this is not
# written out twice.
_MAX_INLINED = 500
# These formats demand an offset, which a naive value lacks. `duration` allows no fraction or sign.
_TIME_FORMATS = {"date-time": "date and time", "time": "time", "duration": "duration"}
# Pydantic takes values of these that the TypeScript client does not, such as a URL with a `|`.
_DISPUTED_FORMATS = ("email", "hostname", "ipv6", "regex", "uri", "uri-reference", "url")
_LENGTHS = ("minLength", "maxLength", "minItems", "maxItems")
_BOUNDS = ("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum")
# llama.cpp compiles neither a large count nor a bound that takes more than 64 bits.
_TOO_LARGE = dict.fromkeys(_LENGTHS, MAX_REPEATS) | dict.fromkeys(_BOUNDS, 2**63 - 1)


def compilable(schema: Json) -> Json:
    """Give every array `items`, and keep only patterns that JavaScript and Python compile."""
    schema = rewrite(schema, compilable)
    if "array" in listed_types(schema) and "items" not in schema:
        schema["items"] = _any_item(schema)
    _lower_pattern(schema, portable)
    if isinstance(by_pattern := schema.get("patternProperties"), dict):
        schema["patternProperties"] = {portable(key): each for key, each in by_pattern.items()}
        if None in schema["patternProperties"]:
            _describe_keys(schema, by_pattern)
    return schema


def decodable(schema: Json) -> Json:
    """Rewrite parameters so that a server which decodes under a grammar can call the tool.

    llama.cpp serves OpenAI's and Anthropic's APIs, and fails a whole request for one schema that
    it cannot compile.
    """
    return _for_grammar(compilable(true_of_arguments(schema)))


def _for_grammar(schema: Json) -> Json:
    # llama.cpp takes `{}` to mean an object, and refuses `true`.
    schema = dict(schema, items={}) if schema.get("items") is True else schema
    schema = rewrite(schema, lambda each: _for_grammar(each or {"description": "Any JSON value."}))
    if leading := schema.get("prefixItems"):
        # Where there is `items`, it reads nothing else.
        closed = {"maxItems": len(leading)} if schema.get("items") is False else {}
        schema = {**schema, **closed, "items": _any_item(schema)}
    _lower_pattern(schema, for_grammar)
    for key, limit in _TOO_LARGE.items():
        if isinstance(value := schema.get(key), int | float) and abs(value) >= limit:
            _describe(schema, {key: schema.pop(key)})
    return schema


def _any_item(schema: Json) -> Json:
    """Build a schema that each item of an array fits, wherever it stands."""
    items = [_unordered(each) if isinstance(each, dict) else {} for each in item_schemas(schema)]
    return union(items or [{}])


def _unordered(schema: Json) -> Json:
    """Drop `prefixItems`, or a tuple of tuples would double in size at each level."""
    return rewrite({k: v for k, v in schema.items() if k != "prefixItems"}, _unordered)


def union(members: list[Json]) -> Json:
    """Build the flat union of schemas, without repeats."""
    distinct: dict[str, Json] = {}
    for member in members:
        for each in member["anyOf"] if member.keys() == {"anyOf"} else [member]:
            # By text, since 1, 1.0 and True are equal.
            distinct.setdefault(repr(each), each)
    first, *others = distinct.values()
    return {"anyOf": [first, *others]} if others else first


def item_schemas(schema: Json) -> Items:
    """List the schemas of an array's items, with a tuple's extra items if it allows any."""
    leading = schema.get("prefixItems") or []
    rest = schema.get("items", True)
    closed = rest is False or (leading and schema.get("maxItems") == len(leading))
    return [*leading] if closed else [*leading, rest]


def _lower_pattern(schema: Json, lower: Callable[[str], str | None]) -> None:
    if isinstance(pattern := schema.get("pattern"), str):
        schema["pattern"] = lower(pattern)
        if schema["pattern"] is None:
            del schema["pattern"]
            _describe(schema, {"pattern": pattern})


def _describe_keys(schema: Json, by_pattern: Json) -> None:
    """Replace `patternProperties` by what its values may be, and describe the keys."""
    del schema["patternProperties"]
    values = list(by_pattern.values())
    if others := schema.get("additionalProperties"):
        values.append(others)
    schema["additionalProperties"] = values[0] if len(values) == 1 else {"anyOf": values}
    _describe(schema, {"pattern of keys": " or ".join(by_pattern)})


def true_of_arguments(schema: Json) -> Json:
    """Remove the formats that demand an offset from parameters that refuse one."""
    schema = rewrite(schema, true_of_arguments)
    if NAIVE in str(schema.get("$comment")):
        _describe_time(schema, f" {NAIVE}")
    return schema


def true_of_results(schema: Json, in_field: bool = False) -> Json:
    """Remove the constraints by which a client would reject a result that fits its type."""
    given, holds_fields = schema, in_field or "properties" in schema
    schema = rewrite(given, lambda each: true_of_results(each, holds_fields))
    # What admits more under these keywords makes the whole admit less.
    schema |= {key: given[key] for key in ("if", "not") if key in given}
    if schema.get("oneOf") != given.get("oneOf") and not _has_tags(given["oneOf"]):
        schema.setdefault("anyOf", schema.pop("oneOf"))
    if AWARE not in str(schema.get("$comment")):
        _describe_time(schema)
    if any(map(differs_in_javascript, schema.get("patternProperties", ()))):
        _describe_keys(schema, schema["patternProperties"])
    # A key is written as a string, whatever its type. The others can fail a TypeScript listing.
    for key in ("propertyNames", "nullable", "id"):
        schema.pop(key, None)
    if unsure := [key for key in schema if _is_unsure(key, schema, in_field)]:
        _describe(schema, {key: schema.pop(key) for key in unsure})
    # NaN and infinity are written as null. A float with two bounds is neither.
    keys = {key.lower().removeprefix("exclusive") for key in schema}
    is_finite = {"minimum", "maximum"} <= keys or keys & {"const", "enum"}
    if schema.get("type") == "number" and not is_finite:
        schema["type"] = ["number", "null"]
    if given.get("nullable") is True and listed_types(schema) and not _lists_null(schema):
        schema["type"] = [*listed_types(schema), "null"]
    # Pydantic does not validate a default, as in `name: str = None`.
    is_constrained = not schema.keys() <= _ANNOTATIONS
    if schema.get("default", ...) is None and is_constrained and not _lists_null(schema):
        del schema["default"]
        return {"anyOf": [schema, {"type": "null"}], "default": None}
    return schema


def _lists_null(schema: Json) -> bool:
    members = (each for each in schema.get("anyOf", [schema]) if isinstance(each, dict))
    return any("null" in listed_types(each) for each in members)


def _has_tags(members: Items) -> bool:
    """Whether a union may be a discriminated one, whose members cannot come to overlap."""
    return any(node.keys() & {"const", "enum"} for node in walk({"oneOf": members}))


def _is_unsure(key: str, schema: Json, in_field: bool) -> bool:
    """Whether a valid result may break a keyword, once it is JSON that any language checks."""
    value = schema[key]
    # A field's constraints hold for what it was given, and not for its default or what a validator
    # made of it. A secret is written as asterisks.
    may_differ = (in_field and "prefixItems" not in schema) or "writeOnly" in schema
    if key == "format":
        return value in _DISPUTED_FORMATS
    if key == "pattern":
        return may_differ or differs_in_javascript(str(value))
    if key in (*_LENGTHS, *_BOUNDS) and isinstance(value, int | float):
        # JavaScript rounds a large integer.
        return may_differ or abs(value) >= 2**53
    # 19.99 is no multiple of 0.01 in floating point, and unequal items may be written alike.
    return key in ("multipleOf", "uniqueItems")


def _describe_time(schema: Json, zone: str = "") -> None:
    if name := _TIME_FORMATS.get(str(schema.get("format"))):
        del schema["format"]
        _describe(schema, {"format": f"ISO 8601 {name}{zone}"})


def _describe(schema: Json, keywords: Json) -> None:
    schema["description"] = described(schema.get("description"), keywords)


def described(description: str | None, keywords: Json) -> str:
    """Append the keywords that were removed from a schema to its description."""
    stated = ", ".join(map(statement, keywords.items()))
    return f"{description} ({stated})" if description else f"({stated})"


def statement(item: tuple[str, object]) -> str:
    """Write a keyword and its value for a description."""
    key, value = item
    # Quoting a pattern would double its backslashes.
    if not (isinstance(value, str) and key.startswith(("format", "pattern"))):
        value = json.dumps(value, ensure_ascii=False, separators=(",", ":"))
    return f"{key}: {value}"


def inlined(root: Json) -> Json:
    """Replace references by what they refer to. Only recursive and very large types keep theirs."""
    nodes = list(walk(root))
    uses = [node["$ref"] for node in nodes if "$ref" in node]
    # A remote tool's references may not all be plain pointers.
    is_plain = all(x.keys().isdisjoint((*DEFINITIONS, "$id", "$dynamicRef")) for x in nodes[1:])
    if not (uses and is_plain) or any(target(root, each) is None for each in uses):
        return root
    remaining: list[str] = []

    @cache
    def body_of(reference: str) -> Json | None:
        found = target(root, reference) or {}
        if any(node.get("$ref") == reference for node in reach(found, root)):
            return None
        body = inline(found)
        is_large = sum(1 for _ in walk(body)) > _MAX_INLINED
        return None if is_large and uses.count(reference) > 1 else body

    def inline(schema: Json) -> Json:
        # A discriminator's mapping would point into the definitions that are gone.
        dropped = (*DEFINITIONS, "discriminator")
        own = rewrite({k: v for k, v in schema.items() if k not in dropped}, inline)
        if "$ref" not in own:
            return own
        if (body := body_of(own["$ref"])) is None:
            remaining.append(own["$ref"])
            return own
        del own["$ref"]
        # Each use gets its own copy, since the caller may change the definition.
        return _merged(json.loads(json.dumps(body)), own)

    return inline(root) | definitions_used(root, remaining, inline)


def _merged(body: Json, beside: Json) -> Json:
    """Combine a reference's target with the keywords that stood beside the reference."""
    if any(body[key] != beside[key] for key in body.keys() & beside.keys() - _ANNOTATIONS):
        return {**beside, "allOf": [body, *beside.get("allOf", ())]}
    texts = dict.fromkeys(filter(None, (beside.get("description"), body.get("description"))))
    return body | beside | ({"description": "\n".join(map(str, texts))} if texts else {})
