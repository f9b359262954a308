"""Walks a JSON Schema: its subschemas, its references and the alternatives of its unions.

Only keywords that hold schemas are entered: a property called `$ref`, or a default that looks like
a schema, is data.
"""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator, Mapping
    from typing import Any, TypeAlias

    Json: TypeAlias = dict[str, Any]

DEFINITIONS = ("$defs", "definitions")
BY_NAME = frozenset({*DEFINITIONS, "dependentSchemas", "patternProperties", "properties"})
IN_ORDER = frozenset({"allOf", "anyOf", "oneOf", "prefixItems"})
SINGLE = frozenset(
    {
        *("additionalItems", "additionalProperties", "contains", "contentSchema", "items"),
        *("propertyNames", "unevaluatedItems", "unevaluatedProperties"),
        *("if", "then", "else", "not"),
    }
)
_HOLDERS = BY_NAME | IN_ORDER | SINGLE


def rewrite(schema: Json, change: Callable[[Json], Json]) -> Json:
    """Copy `schema`, with `change` applied to each schema directly inside it."""
    copy = dict(schema)
    for key, value in schema.items():
        if key not in _HOLDERS:
            continue
        if isinstance(value, list):
            copy[key] = [change(each) if isinstance(each, dict) else each for each in value]
        elif isinstance(value, dict) and key in BY_NAME:
            copy[key] = {k: change(v) if isinstance(v, dict) else v for k, v in value.items()}
        elif isinstance(value, dict):
            copy[key] = change(value)
    return copy


def walk(schema: Json) -> Iterator[Json]:
    """Yield `schema` and every schema written inside it. References are not followed."""
    waiting: list[Any] = [schema]
    for each in waiting:
        if not isinstance(each, dict):
            continue
        yield each
        for key, value in each.items():
            if key not in _HOLDERS:
                continue
            if isinstance(value, dict) and key in BY_NAME:
                waiting += value.values()
            else:
                waiting += value if isinstance(value, list) else [value]


def reach(schema: Json, root: Json) -> Iterator[Json]:
    """Yield each schema that `schema` contains or refers to, once."""
    waiting, seen = [schema], {"#"}
    for each in waiting:
        for node in walk(each):
            yield node
            if (found := target(root, node.get("$ref"))) and node["$ref"] not in seen:
                seen.add(node["$ref"])
                waiting.append(found)


def steps_of(reference: str) -> list[str]:
    """Split a reference into its document, which is `#` for its own, and the keys after that."""
    if "%" in reference:
        from urllib.parse import unquote

        reference = unquote(reference)
    return [step.replace("~1", "/").replace("~0", "~") for step in reference.split("/")]


def resolve(root: Json | bool, reference: object) -> Json | bool | None:
    """Return the schema that a reference points to, if that is within `root`."""
    if not isinstance(reference, str) or (steps := steps_of(reference))[0] != "#":
        return None
    found: Any = root
    for step in steps[1:]:
        if isinstance(found, list):
            found = {str(index): each for index, each in enumerate(found)}
        found = found.get(step) if isinstance(found, dict) else None
    return found if isinstance(found, dict | bool) else None


def target(root: Json, reference: object) -> Json | None:
    """Like `resolve`, but return None for the schemas `true` and `false` too."""
    return found if isinstance(found := resolve(root, reference), dict) else None


def definitions_used(root: Json, references: list[str], write: Callable[[Json], Json]) -> Json:
    """Write the definitions that references point into. `write` may add to `references`."""
    kept: dict[str, Json] = {}
    for reference in references:
        match steps_of(reference):
            case [_, section, name, *_] if section in DEFINITIONS:
                if name not in kept.setdefault(section, {}):
                    kept[section][name] = write(root[section][name])
    return {section: dict(sorted(each.items())) for section, each in kept.items()}


def union_members(schema: Json) -> list[Any]:
    members = schema.get("anyOf") or schema.get("oneOf")
    return members if isinstance(members, list) else []


def alternatives(schema: object, root: Json) -> list[Json]:
    """List the schemas of which a value must match one, through references and unions.

    Each is the very node that `root` holds. What is unknown or malformed allows anything.
    """
    found: list[Json] = []
    waiting, seen = [schema], set()
    while waiting:
        each = waiting.pop()
        if each is False or id(each) in seen:
            continue
        seen.add(id(each))
        if not isinstance(each, dict):
            found.append({})
        elif "$ref" in each:
            waiting.append(resolve(root, each["$ref"]))
        elif members := union_members(each):
            waiting += reversed(members)
        else:
            found.append(each)
    return found


def listed_values(schema: Json) -> list[Any] | None:
    """Return the values of `const` or `enum`, or None if the schema has neither."""
    return [schema["const"]] if "const" in schema else schema.get("enum")


def listed_types(schema: Json) -> list[str]:
    types = schema.get("type", [])
    return types if isinstance(types, list) else [types]


def item_schema(schema: Json, index: int) -> Any:
    """Return the schema of an array's item."""
    leading = schema.get("prefixItems", ())
    return leading[index] if index < len(leading) else schema.get("items", True)


def container_parts(schema: Mapping[str, Any], values: str) -> dict[str, Json]:
    """Map a path's step, such as `[0]`, to the schema of those items. `values` is a dict's step."""
    parts = {"[]": schema.get("items"), values: schema.get("additionalProperties")}
    if isinstance(leading := schema.get("prefixItems"), list):
        parts |= {f"[{index}]": each for index, each in enumerate(leading)}
    return {step: each for step, each in parts.items() if isinstance(each, dict)}
