"""Adjust the pydantic-core schema of a tool's arguments. Each function returns a copy."""

from collections.abc import Callable, Collection
from enum import Enum
from functools import partial
from math import isfinite
from sys import float_info
from typing import Any, Final

from pydantic_core import InitErrorDetails, PydanticCustomError, ValidationError

from .core_schemas import (
    CLASSES,
    INPUTS,
    UNIONS,
    Node,
    children,
    field_list,
    fields_of,
    input_keys,
    map_children,
    map_nodes,
    walk,
    without,
)

ROUNDED: Final = "it has too many digits for a JSON number: send it as a string"
_UNKNOWN = ("extra_forbidden", "unexpected_keyword_argument")
# In strict mode, these take their JSON form only straight from JSON, and not from a validator.
_NOT_IN_JSON = (
    *("bytes", "dataclass", "date", "datetime", "decimal", "enum", "frozenset", "lax-or-strict"),
    *("set", "time", "timedelta", "tuple", "uuid"),
)


def for_a_call(schema: Any, own_defaults: Collection[str] = ()) -> Node:
    """Adapt a schema to a function call. Parameters in `own_defaults` use their own default."""
    made = _as_parameter(schema)
    for name in own_defaults:
        field = _root(made)["fields"][name]
        field["schema"] = field["schema"]["schema"]
    return made


def _root(schema: Node) -> Node:
    root: Node = schema["schema"] if schema["type"] == "definitions" else schema
    return root


def _as_parameter(node: Node) -> Node:
    kind = node.get("type")
    # A class's fields mean what they do anywhere else. Tagged unions hold classes.
    if kind in ("model", "dataclass", "tagged-union"):
        return node
    made = map_children(node, _as_parameter, INPUTS)
    if kind == "generator":
        # Pydantic takes any text for an Iterable, and checks its items only as the tool reads them.
        made["type"] = "list"
    elif kind == "literal" and (members := list(filter(_is_opaque, node["expected"]))):
        return _before(made, lambda value: next((m for m in members if m.value == value), value))
    return made


def _is_opaque(value: object) -> bool:
    """Whether `value` is an enum member that does not equal its own value."""
    return isinstance(value, Enum) and value != value.value


def closed(schema: Any, *, classes: bool = False) -> Node:
    """Refuse an unknown parameter, and whatever `SkipJsonSchema` hides at any depth.

    With `classes`, also refuse an unknown key for each class that does not set `extra` itself.
    """
    made = map_children(schema, dict, ("schema",))
    if _root(made)["type"] == "typed-dict":
        _root(made)["extra_behavior"] = "forbid"
    return map_nodes(made, partial(_closed, classes=classes), INPUTS)


def _closed(node: Node, classes: bool) -> Node:
    if node.get("type") in UNIONS:
        return _without_hidden_members(node)
    if node.get("type") not in ("model", "dataclass", "typed-dict") or node.get("root_model"):
        return node
    shown: set[str] = set()
    hidden: set[str] = set()
    for name, field in (fields := fields_of(node)).items():
        (hidden if _is_hidden(field) else shown).update(input_keys(name, field))
        if isinstance(alias := field.get("validation_alias"), list):
            paths = alias if isinstance(alias[0], list) else [alias]
            # A field that has only longer paths is shown under its name.
            field["validation_alias"] = [*paths, [name]] if all(p[1:] for p in paths) else paths
    is_closed = classes and "extra_fields_behavior" not in node.get("config", ())
    # Pydantic shows a field that `__init__` does not take, but would count it as unknown.
    has_ignored = any(field.get("init") is False for field in fields.values())
    if is_closed and not has_ignored:
        field_list(node)["extra_behavior"] = "forbid"
    # A class's own `__init__` goes to its own validator, and not to this one.
    if is_closed and (has_ignored or node.get("custom_init")):
        made = _refusing(node, lambda key: key not in shown)
    else:
        # The keys are checked first, so that the class's own validators may still set these fields.
        made = _refusing(node, (hidden - shown).__contains__) if hidden else node
    has_own_init = classes and node.get("custom_init")
    return _with_nested_keys_checked(made, field_list(node)) if has_own_init else made


def _with_nested_keys_checked(node: Node, fields: Node) -> Node:
    """Try a class's `fields` before its `node`, only to refuse a key of a class among them."""

    def check(value: object, validate: Callable[[object], object]) -> object:
        try:
            validate(value)
        except ValidationError as error:
            _refuse([each["loc"] for each in error.errors() if each["type"] in _UNKNOWN])
        except Exception:
            pass  # A validator may rely on what `__init__` does first.
        return value

    if not any(each.get("type") in (*CLASSES, "definition-ref") for each in walk(fields, INPUTS)):
        return node
    call = {"type": "no-info", "function": check}
    steps = [{"type": "function-wrap", "function": call, "schema": fields}, without(node, "ref")]
    return {"type": "chain", "steps": steps} | {key: node[key] for key in {"ref"} & node.keys()}


def _without_hidden_members(union: Node) -> Node:
    def is_kept(choice: Any) -> bool:
        member = choice[0] if isinstance(choice, tuple) else choice
        # `SkipJsonSchema[None]` is the usual way to write an optional field with no null.
        return not isinstance(member, dict) or member["type"] == "none" or not _is_hidden(member)

    choices = union["choices"]
    kept = (
        {tag: each for tag, each in choices.items() if is_kept(each)}
        if isinstance(choices, dict)
        else list(filter(is_kept, choices))
    )
    return union | {"choices": kept or choices}


def _is_hidden(node: Node) -> bool:
    """Whether pydantic leaves a field, or a member of a union, out of the JSON Schema."""
    for hook in node.get("metadata", {}).get("pydantic_js_annotation_functions", ()):
        marker: Any = getattr(hook, "__self__", None)
        kinds = [each.__name__ for each in type(marker).__mro__]
        is_blank = "WithJsonSchema" in kinds and marker.json_schema is None
        if "SkipJsonSchema" in kinds or (is_blank and marker.mode != "serialization"):
            return True
    is_whole = node.get("type") not in (*UNIONS, *CLASSES)
    return is_whole and any(map(_is_hidden, children(node, INPUTS)))


def _refusing(class_node: Node, is_refused: Callable[[Any], bool]) -> Node:
    def check(value: object) -> object:
        if isinstance(value, dict):
            _refuse([(key,) for key in value if is_refused(key)])
        return value

    return _before(class_node, check)


def _refuse(paths: list[tuple[Any, ...]]) -> None:
    if paths:
        errors = [InitErrorDetails(type="extra_forbidden", loc=path, input=None) for path in paths]
        raise ValidationError.from_exception_data("arguments", errors)


def with_exact_decimals(schema: Node) -> Node:
    """Refuse for a Decimal a number that may have been rounded to a float on its way."""

    def exact(node: Node) -> Node:
        return _before(node, _unrounded) if node.get("type") == "decimal" else node

    return map_nodes(schema, exact, INPUTS)


def _unrounded(value: object) -> object:
    if type(value) is float and isfinite(value) and float(f"{value:.{float_info.dig}g}") != value:
        raise PydanticCustomError("decimal_rounded", ROUNDED)
    return value


def _before(node: Node, function: Callable[[Any], Any]) -> Node:
    """Pass a node's input through `function`. The new node takes over its `ref` and metadata."""
    moved: Node = {key: node[key] for key in ("ref", "metadata") if key in node}
    call = {"type": "no-info", "function": function}
    inner = map_nodes(without(node, *moved), _taking_json_forms, INPUTS)
    return {"type": "function-before", "function": call, "schema": inner, **moved}


def _taking_json_forms(node: Node) -> Node:
    return node | {"strict": False} if node.get("type") in _NOT_IN_JSON else node
