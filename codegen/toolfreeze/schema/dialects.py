"""Builds a tool's definition for one provider, and finds what that provider would refuse.

A strict schema may admit less than the tool accepts, and admits more only in two ways: by
constraints that moved into a description, which the dispatcher still enforces, and by nulls for
what is optional, which it turns back into defaults.
"""

from collections.abc import Iterator, Mapping
from copy import deepcopy
from itertools import chain
from typing import Any, NamedTuple

from ..model.diagnostics import Problem
from ..runtime import providers, subschemas
from ..runtime.providers.base import ProviderOptionError, option
from ..runtime.providers.lowering import NAIVE, described, item_schemas, union
from ..runtime.providers.patterns import for_grammar
from ..runtime.subschemas import alternatives, listed_types, listed_values, union_members, walk
from . import limits
from .describe import Description, Schema
from .examples import mismatches
from .normalize import COMMENT, DECIMAL

_FORMATS = frozenset(
    {"date", "date-time", "duration", "email", "hostname", "ipv4", "ipv6", "time", "uuid"}
)
_BOUNDS = ("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf")
_LENGTHS = ("minLength", "maxLength")
# The types to which a keyword applies. Pydantic puts `minLength` on a set that has a validator.
_APPLIES = {
    **dict.fromkeys(_BOUNDS, ("integer", "number")),
    **dict.fromkeys((*_LENGTHS, "format", "pattern"), ("string",)),
    **dict.fromkeys(("minItems", "maxItems"), ("array",)),
}
_DECIMAL_TEXT = r"^-?[0-9]+(\.[0-9]+)?$"
_JSON_TYPES = {str: "string", bool: "boolean", int: "integer", float: "number", type(None): "null"}
_NULL = {"type": "null"}
# These tell the model nothing that the rest of a strict schema does not.
_DROPPED = ("$defs", "$id", "$schema", "description", "discriminator", "title")


class Dialect(NamedTuple):
    """What one provider's strict mode can express."""

    keywords: tuple[str, ...]
    formats: frozenset[str]
    optional: bool = False
    recursion: bool = False
    description_beside_ref: bool = False

    def keeps(self, keyword: str, value: Any) -> bool:
        """Whether a constraint may stay in the schema."""
        if keyword == "format":
            return value in self.formats
        if keyword == "pattern":
            return for_grammar(value) is not None
        return keyword in self.keywords or (keyword == "minItems" and value <= 1)


_OPENAI = Dialect((*_BOUNDS, *_LENGTHS, "minItems", "maxItems"), _FORMATS, recursion=True)
_ANTHROPIC = Dialect(("default",), _FORMATS | {"uri"}, optional=True, description_beside_ref=True)
DIALECTS: Mapping[str, Dialect] = {
    "openai": _OPENAI,
    "openai-responses": _OPENAI,
    "anthropic": _ANTHROPIC,
    "bedrock": _ANTHROPIC._replace(keywords=("default", *_LENGTHS)),
}


def definition(
    tool: Description, provider: str, strict: bool
) -> tuple[Schema | None, list[Problem]]:
    """Return the definition (None if there can be none) and the problems found.

    `strict` means nothing to a provider that has no such mode.
    """
    record = tool.record
    schema = record["input_schema"]
    strict = strict and provider in DIALECTS
    problems = []
    if strict:
        dialect = DIALECTS[provider]
        for name, own in schema.get("properties", {}).items():
            if reason := next(_obstacles(own, name, schema, dialect, (), set()), None):
                message = (
                    f"parameter `{name}` cannot be strict for {provider}: {reason}; "
                    "change its type, or opt the tool out with `@tool(strict=False)`"
                )
                problems.append(Problem("not-strict", message, name))
        if problems:
            return None, problems
        for name in () if dialect.optional else tool.clearable:
            message = f"strict mode for {provider} cannot leave `{name}` out, and a null is None"
            problems.append(Problem("cannot-leave-out", message, name))
        schema = _StrictWriter(_with_required_tags(schema, every_union=True), dialect).whole()
    elif provider != "mcp":
        schema = _with_required_tags(schema)
    module = providers.provider(provider)
    try:
        made = module.define(record, schema, strict)
    except ProviderOptionError as error:
        return None, [Problem("reserved-provider-option", str(error))]
    if strict and "input_examples" in made:
        problems += _strict_examples(record, schema, provider)
    # The description may have gained the examples.
    _, description, schema = module.parts(made)
    return made, [*problems, *limits.breaches(description or "", schema, provider, strict)]


def _strict_examples(record: dict[str, Any], schema: Schema, provider: str) -> list[Problem]:
    """Find the examples that only the strict schema refuses, such as one without a union's tag."""
    examples = option(record, "examples") or ()
    reported = mismatches(examples, record["input_schema"])
    message = "example {} does not fit the strict schema for {}: {}"
    return [
        Problem("bad-example", message.format(number, provider, reason))
        for number, reason in mismatches(examples, schema).items()
        if number not in reported
    ]


def _obstacles(
    schema: Any, route: str, root: Schema, dialect: Dialect, within: tuple[str, ...], seen: set[str]
) -> Iterator[str]:
    """Say what the dialect cannot express of a schema. `within` has the references around it."""

    def below(child: Any, step: str = "") -> Iterator[str]:
        return _obstacles(child, route + step, root, dialect, within, seen)

    if not isinstance(schema, dict):
        yield f"`{route}` has no type"
    elif reference := schema.get("$ref"):
        if (found := subschemas.target(root, reference)) is None:
            yield f"`{route}` refers to a schema that is not there ({reference})"
        elif reference in within and not dialect.recursion:
            yield f"`{route}` is recursive ({reference.rpartition('/')[2]} contains itself)"
        elif reference not in seen:
            seen.add(reference)
            yield from _obstacles(found, route, root, dialect, (*within, reference), seen)
    elif members := union_members(schema):
        for member in members:
            yield from below(member)
    elif (values := listed_values(schema)) is not None:
        if not values:
            yield f"`{route}` is a choice among no values"
        elif any(type(value) not in _JSON_TYPES for value in values):
            yield f"`{route}` is a choice among lists or objects"
    elif "type" not in schema:
        yield f"`{route}` has no type"
    elif "object" in listed_types(schema):
        if schema.get("additionalProperties", "properties" not in schema) is not False or (
            "patternProperties" in schema
        ):
            yield f"`{route}` is an object with free keys, such as a dict"
        for name, child in schema.get("properties", {}).items():
            yield from below(child, f".{name}")
    elif "array" in listed_types(schema):
        for item in item_schemas(schema) or [True]:
            yield from below(item, "[]")


class _StrictWriter:
    """Rewrites a schema in which there is no obstacle."""

    def __init__(self, root: Schema, dialect: Dialect) -> None:
        self._root = root
        self._dialect = dialect
        self._references: list[str] = []

    def whole(self) -> Schema:
        root = self._root
        return self.node(root) | subschemas.definitions_used(root, self._references, self.node)

    def node(self, schema: Schema, nullable: bool = False) -> Schema:
        rest = {key: value for key, value in schema.items() if key not in _DROPPED}
        node = self._structure(schema, rest)
        comment = str(rest.pop(COMMENT, ""))
        if comment.startswith(DECIMAL):
            rest.setdefault("pattern", _DECIMAL_TEXT)
        moved = {}
        for key, value in rest.items():
            # A constraint belongs to one type: a union or a reference can only state it.
            fits = any(kind in listed_types(node) for kind in _APPLIES.get(key, ())) or (
                key == "default" and "$ref" not in node
            )
            # The formats of times demand a zone, so the model could send nothing that is accepted.
            if key == "format" and NAIVE in comment:
                fits = False
            if fits and self._dialect.keeps(key, value):
                node[key] = for_grammar(value) if key == "pattern" else value
            elif (key, value) != ("default", None):
                moved[key] = value
        if nullable and not self._admits_null(schema):
            node = {"anyOf": [*node.get("anyOf", [node]), dict(_NULL)]}
        # A union of one member is that member, which may have a description already.
        texts = schema.get("description"), node.get("description"), comment and f"({comment})"
        description = " ".join(filter(None, texts))
        if description := described(description, moved) if moved else description:
            if "$ref" in node and not self._dialect.description_beside_ref:
                node = {"anyOf": [node]}
            node["description"] = description
        return node

    def _structure(self, schema: Schema, rest: Schema) -> Schema:
        """Build the part of a node that states its type, removing the keywords used from `rest`."""
        if "$ref" in schema:
            self._references.append(schema["$ref"])
            return {"$ref": rest.pop("$ref")}
        if members := union_members(schema):
            del rest["anyOf" if schema.get("anyOf") else "oneOf"]
            return union([self.node(member) for member in members])
        if (values := listed_values(schema)) is not None:
            for key in ("const", "enum", "type"):
                rest.pop(key, None)
            return _choice(values, "const" in schema)
        node = {"type": rest.pop("type")}
        if "object" in listed_types(schema):
            for key in ("properties", "required", "additionalProperties"):
                rest.pop(key, None)
            node |= self._object(schema)
        elif "array" in listed_types(schema):
            rest.pop("items", None)
            # A tuple becomes a list of any of its items' types, and its order is stated.
            items = [self.node(item) for item in item_schemas(schema)]
            node["items"] = union(items)
            leading = rest.pop("prefixItems", ())
            if any(item != items[0] for item in items):
                rest["prefixItems"] = items[: len(leading)]
        return node

    def _object(self, schema: Schema) -> Schema:
        needed = schema.get("required", ())
        optional = self._dialect.optional
        properties = {
            name: self.node(child, nullable=not optional and name not in needed)
            for name, child in schema.get("properties", {}).items()
        }
        node: Schema = {"properties": properties}
        required = [name for name in properties if name in needed or not optional]
        if required or not optional:
            node["required"] = required
        return {**node, "additionalProperties": False}

    def _admits_null(self, schema: Schema) -> bool:
        return any(
            None in values
            if (values := listed_values(each)) is not None
            else "null" in listed_types(each)
            for each in alternatives(schema, self._root)
        )


def _with_required_tags(root: Schema, *, every_union: bool = False) -> Schema:
    """Require the properties that discriminate the members of a `oneOf`, or of every union.

    A tag often has a default, but a member cannot be chosen without it: it has to be sent.
    """
    keys = ("oneOf", "anyOf") if every_union else ("oneOf",)
    if not any(key in node for node in walk(root) for key in keys):
        return root
    root = deepcopy(root)
    for choice in (node for node in walk(root) if not node.keys().isdisjoint(keys)):
        # A member may be a union itself, with a tag of its own.
        members = [
            objects
            for member in union_members(choice)
            if (objects := [each for each in alternatives(member, root) if "properties" in each])
        ]
        if len(members) < (1 if "oneOf" in choice else 2):
            continue
        for name in members[0][0]["properties"]:
            choices = [_tag_values(name, objects, root) for objects in members]
            if all(choices) and len(set().union(*choices)) == sum(map(len, choices)):
                for each in chain.from_iterable(members):
                    each["required"] = list(dict.fromkeys([*each.get("required", ()), name]))
    return root


def _tag_values(name: str, objects: list[Schema], root: Schema) -> set[str]:
    """Collect a property's values across `objects`, if every one of them enumerates it."""
    found: set[str] = set()
    for each in objects:
        for member in alternatives(each["properties"].get(name, {}), root):
            if not (values := listed_values(member)):
                return set()
            found.update(map(repr, values))
    return found


def _choice(values: list[Any], constant: bool) -> Schema:
    """Build a typed enum, or a union of them: strict modes need a type on every node."""
    members = []
    for cls in dict.fromkeys(map(type, values)):
        group = [each for each in values if type(each) is cls]
        listed = {"const": group[0]} if constant else {"enum": group}
        members.append(dict(_NULL) if group[0] is None else {"type": _JSON_TYPES[cls], **listed})
    return union(members)
