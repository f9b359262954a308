"""Rewrite a type's core schema, so that pydantic serializes only what the type declares.

Given a value that does not match its type, pydantic serializes it by its own class or drops all its
fields. So the type's core schema is rewritten with a check at each class, and tried in three modes:

- EXACT: the value matches.
- LENIENT: it differs only where the type hides nothing, such as a float in an `int` field.
- CONVERT: a dict or an ORM row stands for a class, and is validated into it first.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import suppress
from contextvars import ContextVar
from dataclasses import dataclass
from enum import IntEnum
from functools import cache, lru_cache, partial
from math import isfinite
from typing import Any

from pydantic_core import SchemaValidator, core_schema

from ..iterators import drain_once
from ..validation.core_schemas import (
    ARRAYS,
    CLASSES,
    MAPPINGS,
    UNIONS,
    Node,
    map_children,
    walk,
    without,
)
from .frames import is_keyed, rows_of
from .shapes import BINARY, MisfitError, check_shape, without_app_data
from .type_schema import (
    TypeSchema,
    apply_overrides,
    can_hide,
    is_secret,
    is_structure,
    overridden_keys,
)

_OPEN = ("any", "is-instance", "function-plain")
_SCALARS = (str, int, float, bool, type(None))


@dataclass
class Pass:
    """The state of one value's serialization.

    Attributes:
        by_value: Serializes a value that has no declared type.
        narrow: Serializes each model and dataclass in a value as its nearest declared class.
        fatal: The error of a value with no JSON form. Pydantic would wrap or ignore it.
    """

    by_value: Callable[[Any], Any]
    narrow: Callable[[Any, Callable[[type], bool]], Any]
    fatal: Exception | None = None


PASS: ContextVar[Pass] = ContextVar("pass")


class Mode(IntEnum):
    EXACT = 0
    LENIENT = 1
    CONVERT = 2


class Rewriter:
    """Rewrites a type's core schemas for one mode. `node_of` gives any class's own schema."""

    def __init__(
        self, declared: TypeSchema, mode: Mode, node_of: Callable[[type], Node | None]
    ) -> None:
        self._declared = declared
        self._node_of = node_of
        self._mode = mode
        # A bare scalar, such as "not found", has no fields to hide, but it may be one to mask.
        self._exempt = (type(None),) if declared.masks else _SCALARS if mode else ()

    def rewrite(self, node: Node, config: Mapping[str, Any], in_union: bool = False) -> Node:
        kind = node["type"]
        if self._mode and not can_hide(node) and not is_structure(node):
            rewriter = Rewriter(self._declared, Mode.EXACT, self._node_of)
            exact = rewriter.rewrite(node, config, in_union)
            return _wrapped(exact, _scalar_or_exact if in_union else _exact_or_by_value(node))
        if serialization := node.get("serialization"):
            made = self._with_serializer(node, serialization, config, in_union)
            return self._checked_class(node, made, in_union) if kind in CLASSES else made
        if leaf := self._leaf(node, config, in_union):
            return _plain(leaf)
        if kind in CLASSES:
            made = map_children(node, lambda child: self.rewrite(child, node.get("config", config)))
            return self._checked_class(node, made, in_union)
        made = map_children(
            node, lambda child: self.rewrite(child, config, in_union or kind in UNIONS)
        )
        if kind in ARRAYS:
            items = {"type": "list", "items_schema": made.get("items_schema", _plain(_by_value))}
            return self._checked(items, _as_list)
        if kind in MAPPINGS:
            return self._checked({**made, "type": "dict"}, _as_dict)
        if kind == "tuple" and self._mode:
            return self._checked(made, lambda value: tuple(_as_list(value)))
        if kind in UNIONS and self._mode is Mode.CONVERT:
            return self._converting_union(node, made)
        return made

    def _with_serializer(
        self, node: Node, serialization: Node, config: Mapping[str, Any], in_union: bool
    ) -> Node:
        if serialization["type"] == "any":
            return _plain(_by_value)
        if is_secret(node):
            # Pydantic would show a plain string that is declared as a secret.
            return _plain(_secret)
        changes = {}
        if serialization["type"] == "function-wrap":
            inner = serialization.get("schema") or without(node, "serialization", "ref")
            changes["schema"] = self.rewrite(inner, config, in_union)
        if (returned := serialization.get("return_schema")) and can_hide(returned):
            changes["return_schema"] = self.rewrite(returned, config)
        return {**node, "serialization": serialization | changes}

    def _leaf(
        self, node: Node, config: Mapping[str, Any], in_union: bool
    ) -> Callable[[Any], Any] | None:
        """Return our own serializer for a value that pydantic would write wrongly or not at all."""
        kind = node["type"]
        if kind == "bytes" and "ser_json_bytes" not in config:
            return _instance_of(BINARY)
        if kind == "float" and config.get("ser_json_inf_nan") == "strings":
            return _float_or_name
        if kind == "literal" and not in_union:
            return partial(_shaped, containers=())
        if kind == "is-instance" and in_union:
            return _instance_of(node["cls"])
        if kind in _OPEN:
            return self._undeclared if in_union else _by_value
        return None

    def _undeclared(self, value: object) -> Any:
        """Serialize the `Any` of `User | Any`, whose other branch gets the first try at a User."""
        classes = self._declared.classes
        if not isinstance(value, tuple(classes)):
            return _by_value(value)
        if self._mode is not Mode.CONVERT:
            raise MisfitError(value)
        return PASS.get().narrow(value, classes.__contains__)

    def _checked(self, schema: Node, fitted: Callable[[Any], Any]) -> Node:
        """Pass each value through `fitted`, which raises for one that does not fit."""

        def serialize(value: Any, handler: Callable[[Any], Any]) -> Any:
            return value if type(value) in self._exempt else handler(fitted(value))

        return _wrapped(schema, serialize)

    def _checked_class(self, node: Node, made: Node, in_union: bool) -> Node:
        convert = self._converter(without(node, "serialization"))
        overrides = lru_cache(maxsize=256)(partial(overridden_keys, node, self._node_of))
        # A scalar in place of a class is none of its fields, so their serializers do not matter.
        is_whole = not (in_union or node.get("root_model"))
        exempt = _SCALARS if self._mode and is_whole else self._exempt
        if node["type"] == "typed-dict":
            names = node["fields"].keys()
            required = {name for name in names if node["fields"][name].get("required", True)}
            is_open = node.get("extra_behavior") == "allow"

            def fits(value: Any) -> bool:
                # With keys both missing and unknown, it is some other dict, such as an error.
                if not isinstance(value, dict) or (
                    value and names.isdisjoint(value) and not is_open
                ):
                    return False
                return required <= value.keys() or (self._mode > 0 and value.keys() <= names)
        else:

            def fits(value: Any) -> bool:
                return isinstance(value, node["cls"])

        def serialize(value: Any, handler: Callable[[Any], Any]) -> Any:
            if type(value) in exempt:
                return value
            if not fits(value):
                value = convert(value)
            data = without_app_data(handler(value), type(value))
            if node["type"] not in ("model", "dataclass") or type(value) is node["cls"]:
                return data
            if not (keys := overrides(value.__class__)):
                return data
            own = _by_value(value)
            return own if node.get("root_model") else apply_overrides(data, own, keys, value)

        return _wrapped(made, serialize)

    def _converting_union(self, node: Node, made: Node) -> Node:
        """Let pydantic choose the best class for a dict, since a serializer takes the first."""
        convert = self._converter(node)

        def serialize(value: Any, handler: Callable[[Any], Any]) -> Any:
            with suppress(ValueError):
                value = convert(value) if isinstance(value, Mapping) else value
            return handler(value)

        return _wrapped(made, serialize)

    def _converter(self, node: Any) -> Callable[[Any], Any]:
        definitions: Any = self._declared.definitions

        @cache
        def validator() -> SchemaValidator:
            inner: Any = without(node, "ref")
            return SchemaValidator(core_schema.definitions_schema(inner, definitions))

        def convert(value: Any) -> Any:
            # One declared class is never turned into another.
            if self._mode is not Mode.CONVERT or isinstance(value, tuple(self._declared.classes)):
                raise MisfitError(value)
            if is_keyed(value):
                value = dict(value)
            if node["type"] in ("dataclass", "typed-dict") and not isinstance(value, Mapping):
                # Pydantic reads attributes only for models.
                names = node.get("fields", ())
                value = {name: getattr(value, name) for name in names if hasattr(value, name)}
            made = validator().validate_python(
                value, strict=False, from_attributes=True, by_alias=True, by_name=True
            )
            # A class whose fields all have defaults would be made from anything.
            if value and (made == {} or getattr(made, "__pydantic_fields_set__", True) == set()):
                raise MisfitError(value)
            return made

        return convert


def _plain(function: Callable[[Any], Any]) -> Node:
    return {"type": "any", "serialization": {"type": "function-plain", "function": function}}


def _wrapped(schema: Node, function: Callable[[Any, Any], Any]) -> Node:
    serialization = {"type": "function-wrap", "function": function, "schema": schema}
    return {"type": "any", "serialization": serialization}


def _fatal_on_error(function: Callable[[Any], Any], value: object) -> Any:
    state = PASS.get()
    if state.fatal:
        raise state.fatal
    try:
        return function(value)
    except Exception as problem:
        state.fatal = problem
        raise


def _by_value(value: object) -> Any:
    """Serialize a value that has no declared type."""
    return _fatal_on_error(PASS.get().by_value, value)


def _instance_of(kind: Any) -> Callable[[Any], Any]:
    def serialize(value: object) -> Any:
        if not isinstance(value, kind):
            raise MisfitError(value)
        return _by_value(value)

    return serialize


def _shaped(value: object, containers: Collection[type] | None) -> Any:
    """Serialize a value that differs from its type, unless it holds a record that is undeclared."""
    data = _by_value(value)
    if containers is not None:
        check_shape([value, data], containers)
    return data


def _exact_or_by_value(node: Node) -> Callable[[Any, Any], Any]:
    kinds = {each["type"] for each in walk(node)}
    holders = {dict: MAPPINGS, list: (*ARRAYS, "tuple")}
    containers = [cls for cls, names in holders.items() if kinds.intersection(names)]

    def serialize(value: object, handler: Callable[[Any], Any]) -> Any:
        try:
            return handler(value)
        except Exception:
            return _shaped(value, containers if kinds.isdisjoint(_OPEN) else None)

    return serialize


def _scalar_or_exact(value: object, handler: Callable[[Any], Any]) -> Any:
    """In a union, a branch that hides nothing must not take a value meant for one that does."""
    return value if type(value) in _SCALARS else handler(value)


def _secret(value: object) -> str | None:
    if value is None:
        return None
    return str(value) if hasattr(value, "get_secret_value") else "**********"


def _float_or_name(value: Any) -> Any:
    return (
        value
        if isfinite(value)
        else {"inf": "Infinity", "-inf": "-Infinity"}.get(str(value), "NaN")
    )


def _as_list(value: Any) -> list[Any]:
    if type(value) is list:
        return value
    if isinstance(value, Iterator):
        return list(_fatal_on_error(drain_once, value))
    if (rows := rows_of(value)) is not None:
        return rows
    if not isinstance(value, Collection) or isinstance(value, (str, Mapping, *BINARY)):
        raise MisfitError(value)
    return list(value)


def _as_dict(value: Any) -> dict[Any, Any]:
    if not isinstance(value, Mapping):
        raise MisfitError(value)
    return value if type(value) is dict else dict(value)
