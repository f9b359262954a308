"""Walk, copy and compile pydantic-core schemas.

For a model or a pydantic dataclass, pydantic-core reuses the validator and serializer that the
class already has, and so ignores a change to its node. Since pydantic 2.13 a private argument turns
that off. On 2.12, each class's node must be disguised.
"""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeAlias

from pydantic_core import SchemaSerializer, SchemaValidator, __version__

Node: TypeAlias = dict[str, Any]

CLASSES = ("model", "dataclass", "typed-dict", "named-tuple")
UNIONS = ("union", "tagged-union")
ARRAYS = ("list", "set", "frozenset", "deque", "generator")
MAPPINGS = ("dict", "frozendict", "ordered-dict", "counter")
# These describe a class's fields, and cannot be wrapped like the schema of a value.
FIELD_LISTS = ("model-fields", "dataclass-args")

# The keys under which a node holds the nodes for its own value, and those for its value's parts.
SAME_VALUE = (
    *("schema", "choices", "steps", "arguments_schema"),
    *("lax_schema", "strict_schema", "json_schema", "python_schema"),
)
PARTS = (
    *("items_schema", "keys_schema", "values_schema", "fields"),
    *("extras_schema", "extras_keys_schema", "var_args_schema", "var_kwargs_schema"),
)
INPUTS = (*SAME_VALUE, *PARTS, "definitions")
CHILDREN = (*INPUTS, "computed_fields", "return_schema", "serialization")

_HAS_ARGUMENT = not __version__.startswith("2.41.")
_NO_REUSE: dict[str, Any] = {"_use_prebuilt": False} if _HAS_ARGUMENT else {}


def map_children(
    node: Node, change: Callable[[Node], Node], keys: tuple[str, ...] = CHILDREN
) -> Node:
    """Copy a node, with `change` applied to each node that it holds under `keys`."""

    def mapped(held: Any, is_by_name: bool = False) -> Any:
        if isinstance(held, list | tuple):
            return type(held)(map(mapped, held))
        if not isinstance(held, dict):
            # The label of a union's member, or the name of a dataclass's field.
            return held
        return {name: mapped(each) for name, each in held.items()} if is_by_name else change(held)

    return node | {
        key: mapped(node[key], key in ("fields", "choices")) for key in node if key in keys
    }


def children(node: Node, keys: tuple[str, ...] = CHILDREN) -> list[Node]:
    """List the nodes that a node holds under `keys`."""
    found = []

    def collect(child: Node) -> Node:
        found.append(child)
        return child

    map_children(node, collect, keys)
    return found


def walk(node: Node, keys: tuple[str, ...] = CHILDREN) -> Iterator[Node]:
    """Yield a node and all the nodes in it, parents first. References are not followed."""
    yield node
    for child in children(node, keys):
        yield from walk(child, keys)


def map_nodes(node: Node, change: Callable[[Node], Node], keys: tuple[str, ...] = CHILDREN) -> Node:
    """Copy a schema, with `change` applied to each of its nodes, children first."""
    return change(map_children(node, lambda child: map_nodes(child, change, keys), keys))


def without(node: Node, *keys: str) -> Node:
    return {key: value for key, value in node.items() if key not in keys}


def own_fields(node: Node) -> dict[str, Node]:
    """Return the fields that a node holds itself. A dataclass's node has only their names."""
    fields = {} if node.get("type") == "dataclass" else node.get("fields", {})
    return fields if isinstance(fields, dict) else {each["name"]: each for each in fields}


def field_list(class_node: Node) -> Node:
    """Return the node that holds a class's fields. Validators may stand between the two."""
    if class_node.get("root_model"):
        return {"fields": {"root": class_node["schema"]}}
    holders = (*FIELD_LISTS, "typed-dict", "named-tuple")
    return next((each for each in walk(class_node, SAME_VALUE) if each["type"] in holders), {})


def fields_of(class_node: Node) -> dict[str, Node]:
    return own_fields(field_list(class_node))


def required_keys(typed_dict: Node) -> set[str]:
    return {name for name, each in typed_dict["fields"].items() if each.get("required", True)}


def with_definitions(root: Node, definitions: Sequence[Node]) -> Node:
    return {"type": "definitions", "schema": root, "definitions": list(definitions)}


def input_keys(name: str, field: Node) -> set[str]:
    """Return the keys of an object that a field may be read from."""
    alias = field.get("validation_alias") or []
    # An alias is a key, a path of keys, or a list of such paths.
    choices = [name, *([alias] if isinstance(alias, str) else alias)]
    firsts = (each[0] if isinstance(each, list) else each for each in choices)
    return {key for key in firsts if isinstance(key, str)}


def validator_of(schema: Node) -> SchemaValidator:
    """Build a validator that obeys the nodes of classes too."""
    fresh: Any = schema if _HAS_ARGUMENT else map_nodes(schema, _disguised, INPUTS)
    return SchemaValidator(fresh, **_NO_REUSE)


def serializer_of(root: Node, definitions: Sequence[Node] = ()) -> SchemaSerializer:
    """Build a serializer that obeys the nodes of classes too."""
    schema = with_definitions(root, definitions)
    fresh: Any = schema if _HAS_ARGUMENT else map_nodes(schema, _under_serialization)
    return SchemaSerializer(fresh, **_NO_REUSE)


def _under_serialization(node: Node) -> Node:
    if node.get("type") not in ("model", "dataclass"):
        return node
    # A schema under `serialization` is always built.
    made = {"type": "any", "serialization": node.get("serialization", without(node, "ref"))}
    return made | {"ref": node["ref"]} if "ref" in node else made


def _disguised(node: Node) -> Node:
    if node.get("type") not in ("model", "dataclass") or node.get("custom_init"):
        return node
    cls = node["cls"]

    def new(_: type) -> object:
        return cls.__new__(cls)

    return node | {"cls": _StandIn(cls.__name__, (), {"real": cls, "__new__": new})}


class _StandIn(type):
    """A class with no validator of its own, which makes and accepts instances of `real`."""

    real: type

    def __instancecheck__(cls, instance: object) -> bool:
        return isinstance(instance, cls.real)
