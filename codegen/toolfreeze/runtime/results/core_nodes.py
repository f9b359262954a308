"""Walk and inspect pydantic-core schemas."""

from collections.abc import Callable
from typing import Any

Schema = dict[str, Any]

CLASSES = ("model", "dataclass", "typed-dict", "named-tuple")
# These describe a class's fields, and cannot be wrapped like the schema of a value.
_FIELD_LISTS = ("model-fields", "dataclass-args")
_CHILDREN = (
    *("schema", "items_schema", "keys_schema", "values_schema", "extras_schema", "return_schema"),
    *("json_schema", "python_schema", "lax_schema", "strict_schema"),
    *("choices", "steps", "fields", "computed_fields"),
)


def map_children(node: Schema, change: Callable[[Schema], Schema]) -> Schema:
    def mapped(child: Any, is_named: bool) -> Any:
        if isinstance(child, list | tuple):
            return type(child)(mapped(each, False) for each in child)
        if not isinstance(child, dict):
            return child
        return (
            {key: mapped(each, False) for key, each in child.items()} if is_named else change(child)
        )

    return node | {
        key: mapped(node[key], key in ("fields", "choices")) for key in _CHILDREN if key in node
    }


def all_nodes(node: Schema) -> list[Schema]:
    """List a schema and all the schemas in it."""
    found = [node]

    def collect(child: Schema) -> Schema:
        found.extend(all_nodes(child))
        return child

    map_children(node, collect)
    map_children(node.get("serialization", {}), collect)
    return found


def with_plain_tuples(node: Schema) -> Schema:
    """Rewrite NamedTuples, which older pydantic describes as calls, and serializes untyped."""
    if node["type"] == "call":
        items = [each["schema"] for each in node["arguments_schema"]["arguments_schema"]]
        node = without(node, "function", "arguments_schema")
        node |= {"type": "tuple", "items_schema": items}
    return map_children(node, with_plain_tuples)


def fields_of(class_node: Schema) -> dict[str, Schema]:
    """Return the nodes of a model's or a dataclass's fields, by name."""
    if class_node.get("root_model"):
        return {"root": class_node["schema"]}
    fields = next(each for each in all_nodes(class_node) if each["type"] in _FIELD_LISTS)["fields"]
    return fields if isinstance(fields, dict) else {each["name"]: each for each in fields}


def is_excluded(field: Schema) -> bool:
    """Whether a field is left out of the output, always or for some values."""
    return bool(field.get("serialization_exclude") or field.get("serialization_exclude_if"))


def has_own_serializer(node: Schema, secrets: bool = True) -> bool:
    """Whether a node has a serializer that may mask its value, unlike pydantic's for a URL."""
    function = node.get("serialization", {}).get("function")
    if function is None:
        return False
    if not str(getattr(function, "__module__", "")).startswith("pydantic."):
        return True
    return secrets and "secret" in getattr(function, "__name__", "")


def can_hide(node: Schema) -> bool:
    return any(
        each["type"] in (*CLASSES, "definition-ref") or has_own_serializer(each)
        for each in all_nodes(node)
    )


def is_structure(node: Schema) -> bool:
    """Whether a node describes a class's fields or a default, and not a value."""
    kind = node["type"]
    if kind.startswith("function-") and "schema" in node:
        return is_structure(node["schema"])
    return kind in _FIELD_LISTS or kind.endswith("-field") or kind == "default"


def without(node: Schema, *keys: str) -> Schema:
    return {key: value for key, value in node.items() if key not in keys}
