"""Read a result type's core schema: what it declares, what it hides, and what its subclasses do."""

from __future__ import annotations

import warnings
from collections.abc import Collection, Mapping, Sequence
from functools import partial
from json import loads
from typing import Any

from pydantic import Secret, SecretStr, TypeAdapter, with_config
from typing_extensions import TypedDict

from ..type_hints import parts
from ..validation import core_schemas
from ..validation.adapter import adapter_for
from ..validation.core_schemas import CLASSES, Node, fields_of, map_nodes, walk, without
from .shapes import LISTS, MisfitError, is_json_text, is_scalar, is_v1_model, rewritten


def _serializer_code(node: Node) -> object:
    return getattr(node.get("serialization", {}).get("function"), "__code__", None)


def _serializers_of(hint: Any) -> set[object]:
    """Find the code that pydantic serializes one of its types with, which has no public name."""
    schema: Any = TypeAdapter(hint).core_schema
    return set(filter(None, map(_serializer_code, walk(schema))))


_SEQUENCES, *_SECRETS = map(_serializers_of, (Sequence[int], SecretStr, Secret[int]))
if not all(_SECRETS):
    # No class can then be written, which is better than showing what it declares as secret.
    raise TypeError("toolfreeze cannot recognise the secret types of this version of pydantic")


class TypeSchema:
    """A type's core schema, and what is in it.

    Attributes:
        classes: The node of each of its models and dataclasses.
        field_names: The names of the fields of all its classes.
        masks: Whether it has a serializer that may mask a value.
        excludes: Whether it has a field that is excluded.
    """

    def __init__(self, hint: Any) -> None:
        # The holder's config reaches the classes in `hint` that have none of their own.
        holder: Any = TypedDict("holder", {"value": tuple[hint]})  # type: ignore[misc]
        # Pydantic warns of a `pydantic.v1` model, which `_simplified` takes over.
        with warnings.catch_warnings(action="ignore", category=UserWarning):
            schema: Any = adapter_for(with_config(arbitrary_types_allowed=True)(holder)).core_schema
        definitions = schema.get("definitions", [])
        field = (schema["schema"] if definitions else schema)["fields"]["value"]
        root = field["schema"]["items_schema"][0]
        self.root, *self.definitions = (
            as_configured(map_nodes(each, _simplified)) for each in (root, *definitions)
        )
        nodes = [node for each in (self.root, *self.definitions) for node in walk(each)]
        self.classes = {n["cls"]: n for n in nodes if n["type"] in ("model", "dataclass")}
        self.field_names = {name for node in nodes for name in core_schemas.own_fields(node)}
        self.masks = any(map(has_own_serializer, nodes))
        self.excludes = any(map(is_excluded, nodes))


def as_configured(schema: Any) -> Node:
    """Apply what a class's config says of its output, which pydantic's JSON Schema ignores."""

    def configured(node: Node) -> Node:
        if node.get("config", {}).get("ser_json_inf_nan") == "strings":
            for each in (each for each in walk(node) if each["type"] == "float"):
                updates = each.get("metadata", {}).get("pydantic_js_updates", {})
                updates = {**updates, "type": ["number", "string", "null"]}
                each["metadata"] = {**each.get("metadata", {}), "pydantic_js_updates": updates}
        if node.get("config", {}).get("serialize_by_alias") is False:
            for field in fields_of(node).values():
                field.pop("serialization_alias", None)
            for field in core_schemas.field_list(node).get("computed_fields", ()):
                field.pop("alias", None)
        return node

    return map_nodes(schema, configured)


def _simplified(node: Node) -> Node:
    """Replace a node that pydantic would serialize without its declared type."""
    kept = {"ref": node["ref"]} if "ref" in node else {}
    match node:
        case {"type": "call", "arguments_schema": {"arguments_schema": arguments}}:
            # A NamedTuple, in older pydantic.
            items = [each["schema"] for each in arguments]
            node = without(node, "function", "arguments_schema")
            return node | {"type": "tuple", "items_schema": items}
        case {"json_schema": as_list} if _serializer_code(node) in _SEQUENCES:
            return {**as_list, **kept}
        case {"type": "chain", "steps": [{"function": {"function": validate}}]} if is_v1_model(
            cls := getattr(validate, "__self__", None)
        ):
            serialization = {"type": "function-plain", "function": partial(_v1_data, cls)}
            return {"type": "any", "serialization": serialization, **kept}
    return node


def _v1_data(cls: Any, value: Any) -> Any:
    """Serialize a value as a model of `pydantic.v1`, which pydantic 2 cannot do."""
    if is_json_text(value):
        return rewritten(value, partial(_v1_data, cls), masks=False)
    if is_scalar(value):
        return value
    model = cls.parse_obj(value) if isinstance(value, Mapping) else value
    # A class whose fields all have defaults would be made from any dict.
    if not isinstance(model, cls) or (model is not value and value and not model.__fields_set__):
        raise MisfitError(value)
    return loads(model.json(by_alias=True, include=_v1_include(model, [cls])))


def _v1_include(value: Any, declared: Collection[Any]) -> Any:
    """Build the `include` that cuts each model in `value` down to its nearest declared class."""
    if isinstance(value, (dict, *LISTS)) and declared:
        items = value.items() if isinstance(value, dict) else enumerate(value)
        return {key: _v1_include(each, declared) for key, each in items} or True
    if not is_v1_model(type(value)):
        return True
    cls: Any = next((each for each in type(value).__mro__ if each in declared), type(value))
    extras = vars(value).keys() - value.__fields__ if cls.__config__.extra == "allow" else ()
    return dict.fromkeys(extras, True) | {
        name: _v1_include(vars(value).get(name), [*filter(is_v1_model, parts(field.outer_type_))])
        for name, field in cls.__fields__.items()
        if (cls.__exclude_fields__ or {}).get(name) not in (True, ...)
    }


def is_excluded(field: Node) -> bool:
    """Whether a field is left out of the output, always or for some values."""
    return bool(field.get("serialization_exclude") or field.get("serialization_exclude_if"))


def is_secret(node: Node) -> bool:
    return any(_serializer_code(node) in each for each in _SECRETS)


def has_own_serializer(node: Node) -> bool:
    """Whether a node has a serializer that may mask its value, unlike pydantic's for a URL."""
    function = node.get("serialization", {}).get("function")
    is_pydantics = str(getattr(function, "__module__", "")).startswith("pydantic.")
    return is_secret(node) or not (function is None or is_pydantics)


def can_hide(node: Node) -> bool:
    return any(
        each["type"] in (*CLASSES, "definition-ref") or has_own_serializer(each)
        for each in walk(node)
    )


def overridden_keys(declared: Node, subclass: Node) -> list[tuple[str, str]]:
    """List the key in each class of the fields that `subclass` may serialize more narrowly.

    Pydantic serializes an instance as the declared class alone. That would show a field that the
    subclass excludes or masks, and all of an `Any` field that it narrows, as `Page[User]` does.
    """
    overriding = fields_of(subclass)
    rewrites_all = has_own_serializer(subclass) and not has_own_serializer(declared)
    found = []
    for name, field in fields_of(declared).items():
        own = overriding.get(name, field)
        # Where the declared class hides part of a field itself, it has the last word.
        is_narrowed = (rewrites_all or can_hide(own)) and not can_hide(field)
        if is_narrowed or (is_excluded(own) and not field.get("serialization_exclude")):
            key, own_key = (each.get("serialization_alias") or name for each in (field, own))
            found.append((key, own_key))
    return found
