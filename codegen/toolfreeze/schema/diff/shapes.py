"""Reads a JSON Schema as a union of flat shapes, each of one JSON type."""

import json
from collections.abc import Iterable
from itertools import chain, combinations, product
from types import NoneType
from typing import Any, NamedTuple, TypeAlias

from ...runtime import subschemas
from ...runtime.subschemas import BY_NAME, DEFINITIONS, IN_ORDER, SINGLE, resolve

Schema: TypeAlias = dict[str, Any] | bool

_MAX_MEMBERS = 1000
# The classes of each JSON type's values.
TYPES = {
    "null": (NoneType,),
    "boolean": (bool,),
    "integer": (int,),
    "number": (int, float),
    "string": (str,),
    "array": (list,),
    "object": (dict,),
}
_WORDING = {"description", "title", "example", "examples", "deprecated", "readOnly", "writeOnly"}
_INERT = {"default", *DEFINITIONS, "$schema"}
_COMPOSING = {"$ref", "allOf", "anyOf", "oneOf", "discriminator"}
# What these allow depends on more than the shape that holds them.
_CONTEXTUAL = {"unevaluatedItems", "unevaluatedProperties", "$dynamicRef", "$id"}
# The keywords of a group mean something only together.
_GROUPS = (
    {"properties", "patternProperties", "additionalProperties"},
    {"prefixItems", "items"},
    {"if", "then", "else"},
    {"contains", "minContains", "maxContains"},
)
_NUMBERS = (
    *("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf"),
    *("minLength", "maxLength", "minItems", "maxItems", "minProperties", "maxProperties"),
)
# A schema written by hand may be in an older draft, where these keywords take other forms.
_FORMS: dict[str, tuple[type, ...]] = {
    **dict.fromkeys(BY_NAME.difference(DEFINITIONS), (dict,)),
    **dict.fromkeys((*IN_ORDER, "required", "enum"), (list,)),
    **dict.fromkeys(SINGLE, (dict, bool)),
    **dict.fromkeys(_NUMBERS, (int, float)),
    "type": (str, list),
    **dict.fromkeys(("$ref", "pattern"), (str,)),
}


class Undecided(Exception):
    """The schema uses something that cannot be reasoned about. The message names it."""


class Shape(NamedTuple):
    """Values of one type that meet `rules` and, if there are `values`, are among them."""

    type: str
    rules: dict[str, Any]
    values: dict[str, Any] | None


def is_wording(keyword: str) -> bool:
    """Whether a keyword is only documentation, with no effect on validation."""
    return keyword in _WORDING or keyword.startswith("x-")


def _meaningful(schema: dict[str, Any]) -> dict[str, Any]:
    return {key: each for key, each in schema.items() if not (is_wording(key) or key in _INERT)}


def canonical(value: Any) -> str:
    """Serialize JSON for comparison. Python's `==` would take `true` for `1`."""
    return json.dumps(value, sort_keys=True, ensure_ascii=False)


def group_of(keyword: str) -> set[str]:
    """Return a keyword and those on which its meaning depends."""
    return next((group for group in _GROUPS if keyword in group), {keyword})


class Document:
    """A root schema, within which references are followed."""

    def __init__(self, root: Schema) -> None:
        self.root = root
        # By identity: the root keeps each of its nodes alive.
        self._flat: dict[tuple[int, bool], list[dict[str, Any]]] = {}

    def shapes(self, schema: Schema, exact: bool) -> list[Shape]:
        """List the shapes that `schema` allows. Unless `exact`, they may allow more."""
        return [shape for rules in self._flatten(schema, exact) for shape in _by_type(rules)]

    def fingerprint(self, schema: Schema) -> str:
        """Serialize a schema, ignoring documentation and the names of definitions."""
        references: list[str] = []

        def bare(node: dict[str, Any]) -> dict[str, Any]:
            kept = _meaningful(node)
            if resolve(self.root, reference := kept.get("$ref", "")) is not None:
                references.extend({reference} - set(references))
                kept["$ref"] = references.index(reference)
            if "$ref" in canonical([v for k, v in kept.items() if k not in _FORMS]):
                # Under a keyword that we do not know, it could depend on any definition.
                kept[""] = self.root
            return subschemas.rewrite(kept, bare)

        # `references` grows as this runs. Sorted keys make its order the same in both versions.
        nodes = chain([schema], (resolve(self.root, each) for each in references))
        copies = (json.loads(canonical(each)) for each in nodes)
        return canonical([bare(each) if isinstance(each, dict) else each for each in copies])

    def _flatten(self, schema: Schema, exact: bool) -> list[dict[str, Any]]:
        """List the alternatives, each a set of keywords with no top-level reference or union."""
        if isinstance(schema, bool):
            return [{}] if schema else []
        if (id(schema), exact) not in self._flat:
            _check_form(schema)
            found = [{k: v for k, v in _meaningful(schema).items() if k not in _COMPOSING}]
            for part in self._parts(schema, exact):
                if len(found) * len(part) > _MAX_MEMBERS:
                    raise Undecided(f"a union of over {_MAX_MEMBERS} members")
                found = [_merge(*pair) for pair in product(found, part)]
            self._flat[id(schema), exact] = found
        return self._flat[id(schema), exact]

    def _parts(self, schema: dict[str, Any], exact: bool) -> Iterable[list[dict[str, Any]]]:
        """List the unions that a value must all match."""
        if "$ref" in schema:
            if (target := resolve(self.root, schema["$ref"])) is None:
                raise Undecided(f"the reference {schema['$ref']}")
            yield self._flatten(target, exact)
        for each in schema.get("allOf", ()):
            yield self._flatten(each, exact)
        # A tag required beside a union discriminates its members, even if they default it.
        demand = {"required": list(schema.get("required", ()))}
        if "discriminator" in schema:
            demand["required"].append(schema["discriminator"]["propertyName"])
        for keyword in ("anyOf", "oneOf"):
            if keyword in schema:
                members = [
                    [_merge(rules, demand) for rules in self._flatten(each, exact)]
                    for each in schema[keyword]
                ]
                if keyword == "oneOf" and exact:
                    self._check_disjoint(members)
                yield [rules for member in members for rules in member]

    def _check_disjoint(self, members: list[list[dict[str, Any]]]) -> None:
        """`oneOf` refuses a value that fits twice, so it is a plain union only if none can."""
        shapes = [[shape for rules in member for shape in _by_type(rules)] for member in members]
        for first, second in combinations(shapes, 2):
            for one, other in product(first, second):
                if not (_apart(one, other) or telling_tag(self, one, self, other)):
                    raise Undecided("a oneOf whose members no required tag tells apart")


def telling_tag(first: Document, one: Shape, second: Document, other: Shape) -> str | None:
    """Find a property whose enumerated values prove that two shapes are disjoint."""
    if not one.type == other.type == "object":
        return None
    ours, theirs = one.rules.get("properties", {}), other.rules.get("properties", {})
    for name in (*one.rules.get("required", ()), *other.rules.get("required", ())):
        if name in ours and name in theirs:
            pairs = product(first.shapes(ours[name], False), second.shapes(theirs[name], False))
            if all(a.values and b.values and _apart(a, b) for a, b in pairs):
                return str(name)
    return None


def _apart(one: Shape, other: Shape) -> bool:
    if one.type != other.type and {one.type, other.type} != {"integer", "number"}:
        return True
    if one.values is None or other.values is None or one.type in ("array", "object"):
        return False
    return one.values.keys().isdisjoint(other.values)


def _check_form(schema: Any) -> None:
    if not isinstance(schema, dict):
        raise Undecided(f"{canonical(schema)} in place of a schema")
    for key, value in schema.items():
        if key in _CONTEXTUAL:
            raise Undecided(key)
        malformed = key in _FORMS and type(value) not in _FORMS[key]
        if key == "discriminator":
            malformed = not (isinstance(value, dict) and isinstance(value.get("propertyName"), str))
        if malformed or (key == "required" and not all(isinstance(name, str) for name in value)):
            raise Undecided(f"a {key} that is not in the form of JSON Schema 2020-12")


def _merge(one: dict[str, Any], other: dict[str, Any]) -> dict[str, Any]:
    """Merge two sets of keywords into one that allows their intersection."""
    merged = one | other
    for key in other:
        if key == "required":
            merged[key] = list(dict.fromkeys([*one.get(key, ()), *other[key]]))
        elif (group := group_of(key)) & one.keys() and any(
            (each in one, canonical(one.get(each))) != (each in other, canonical(other.get(each)))
            for each in group
        ):
            raise Undecided(f"{key} twice for one value")
    return merged


def _by_type(rules: dict[str, Any]) -> list[Shape]:
    types = subschemas.listed_types(rules) if "type" in rules else TYPES
    if any(str(each) not in TYPES for each in types):
        raise Undecided(f"the type {canonical(rules['type'])}")
    # OpenAPI's way to allow null, which Gemini reads.
    types = [*types, "null"] if rules.get("nullable") is True else types
    listed = _keyed(rules["enum"]) if "enum" in rules else None
    if "const" in rules:
        only = _keyed([rules["const"]])
        listed = only if listed is None or only.keys() <= listed.keys() else {}
    rest = {k: v for k, v in rules.items() if k not in ("type", "nullable", "enum", "const")}
    shapes = []
    for kind in types:
        if kind == "integer" and "number" in types:
            continue
        values = listed
        if values is None and kind in ("null", "boolean"):
            values = _keyed([None, False, True])
        if values is not None:
            values = {key: value for key, value in values.items() if type(value) in TYPES[kind]}
        if values is None or values:
            shapes.append(Shape(kind, rest, values))
    return shapes


def _keyed(values: Iterable[Any]) -> dict[str, Any]:
    whole = (int(v) if isinstance(v, float) and v.is_integer() else v for v in values)
    return {canonical(value): value for value in whole}
