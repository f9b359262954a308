"""Serialize a value through a type, so that pydantic writes only what the type declares.

Given a value that does not match its type, pydantic serializes it by its own class or drops all its
fields. So the type's core schema is rewritten with a check at each class. A value that fails those
is tried again leniently: it may differ where the type hides nothing, as a float in an `int` field
does, and a dict or an ORM row that stands for a class is validated into it first.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import suppress
from contextvars import ContextVar, copy_context
from dataclasses import dataclass
from functools import cache, lru_cache, partial
from json import dumps
from math import isfinite
from typing import Any

from pydantic_core import SchemaSerializer, SchemaValidator

from ..iterators import drain
from ..type_hints import import_field_types
from ..validation import core_schemas
from ..validation.core_schemas import ARRAYS, CLASSES, MAPPINGS, UNIONS, Node, map_children, without
from . import shapes
from .shapes import BINARY, JSON_SCALARS, MADE, MisfitError, is_json_text, is_scalar, rewritten
from .type_schema import TypeSchema, can_hide, is_secret, overridden_keys

_Function = Callable[..., Any]
_OPEN = ("any", "is-instance", "function-plain")


@dataclass
class _Pass:
    """The state of one value's serialization."""

    # Serializes a value that has no declared type.
    jsonable: _Function
    # The error of a value with no JSON form. Pydantic would wrap or ignore it.
    fatal: Exception | None = None


_PASS: ContextVar[_Pass] = ContextVar("pass")


class Writer(TypeSchema):
    """Serializes values of one type."""

    def __init__(self, hint: Any) -> None:
        super().__init__(hint)
        self._serializer = cache(lambda is_lenient: _Rewriter(self, is_lenient).compile())

    def write(self, value: object, jsonable: _Function) -> Any:
        """Return the JSON form of `value`. Raises MisfitError if it does not fit the type."""
        return copy_context().run(self._write, value, _Pass(jsonable))

    def _write(self, value: object, state: _Pass) -> Any:
        _PASS.set(state)
        if MADE.get() is None:
            MADE.set({})
        for is_lenient in (False, True):
            try:
                return self._serializer(is_lenient).to_python(
                    value, mode="json", by_alias=True, warnings="error", fallback=state.jsonable
                )
            except Exception as problem:
                cause = problem
            if state.fatal:
                raise state.fatal
        # Pydantic's message quotes the value, so it is kept for the app alone.
        raise MisfitError(value) from cause


def writer_for(hint: Any) -> Writer | None:
    """Return the writer for a type, or None if pydantic cannot read the type."""
    try:
        return _build(hint)
    except TypeError:
        # Its metadata cannot be hashed.
        return _build.__wrapped__(hint)


@lru_cache(maxsize=1024)
def _build(hint: Any) -> Writer | None:
    with suppress(Exception):
        return Writer(hint)
    import_field_types(hint)
    with suppress(Exception):
        return Writer(hint)
    return None


@dataclass
class _Rewriter:
    declared: TypeSchema
    is_lenient: bool

    def compile(self) -> SchemaSerializer:
        definitions = [
            {**self.rewrite(without(each, "ref"), {}), "ref": each["ref"]}
            for each in self.declared.definitions
        ]
        return core_schemas.serializer_of(self.rewrite(self.declared.root, {}), definitions)

    @property
    def _exempt(self) -> Collection[type]:
        """A bare scalar, such as "not found", has no fields to hide, but it may be one to mask."""
        return (type(None),) if self.declared.masks else JSON_SCALARS if self.is_lenient else ()

    def rewrite(self, node: Node, config: Node, in_union: bool = False) -> Node:
        kind = node["type"]
        if self.is_lenient and not can_hide(node) and not _is_structure(node):
            exact = _Rewriter(self.declared, False).rewrite(node, config, in_union)
            return _wrapped(exact, _scalar_or_exact if in_union else _exact_or_by_value(node))
        if node.get("serialization"):
            made = self._with_serializer(node, config, in_union)
        elif leaf := self._leaf(node, config, in_union):
            return _plain(leaf)
        elif kind in CLASSES:
            made = map_children(node, partial(self.rewrite, config=node.get("config", config)))
        else:
            return self._container(node, config, in_union or kind in UNIONS)
        return self._checked_class(node, made, in_union) if kind in CLASSES else made

    def _with_serializer(self, node: Node, config: Node, in_union: bool) -> Node:
        serialization = dict(node["serialization"])
        if serialization["type"] == "any":
            return _plain(_by_value)
        if is_secret(node):
            # Pydantic would show a plain string that is declared as a secret.
            return _plain(_secret)
        if serialization["type"] == "function-wrap":
            inner = serialization.get("schema") or without(node, "serialization", "ref")
            serialization["schema"] = self.rewrite(inner, config, in_union)
        if (returned := serialization.get("return_schema")) and can_hide(returned):
            serialization["return_schema"] = self.rewrite(returned, config)
        return {**node, "serialization": serialization}

    def _leaf(self, node: Node, config: Node, in_union: bool) -> _Function | None:
        """Return our own serializer for a value that pydantic would write wrongly or not at all."""
        kind = node["type"]
        if kind == "bytes" and "ser_json_bytes" not in config:
            return partial(_instance_of, BINARY)
        if kind == "float" and config.get("ser_json_inf_nan") == "strings":
            return lambda value: value if isfinite(value) else dumps(float(value))
        if kind == "literal" and not in_union:
            return partial(_shaped, containers=())
        if kind == "is-instance" and in_union:
            return partial(_instance_of, node["cls"])
        if kind in _OPEN:
            return self._undeclared if in_union else _by_value
        return None

    def _undeclared(self, value: object) -> Any:
        """Serialize the `Any` of `User | Any`, whose other branch gets the first try at a User."""
        if not isinstance(value, tuple(self.declared.classes)):
            return _by_value(value)
        if not self.is_lenient:
            raise MisfitError(value)
        return _PASS.get().jsonable(value, is_declared=self.declared.classes.__contains__)

    def _container(self, node: Node, config: Node, in_union: bool) -> Node:
        """Rewrite a node's children. Each value of a container is first made that container."""
        kind, exempt = node["type"], self._exempt
        made = map_children(node, partial(self.rewrite, config=config, in_union=in_union))
        fitted: _Function
        if kind in ARRAYS:
            items = made.get("items_schema", _plain(_by_value))
            made = {"type": "list", "items_schema": items}
            fitted = _as_records if self.is_lenient else _as_list
        elif kind in MAPPINGS:
            made = {**made, "type": "dict"}
            fitted = partial(_as_dict, self.declared.field_names if self.is_lenient else ())
        elif kind == "tuple" and self.is_lenient:
            fitted = partial(_as_tuple, _as_records if "variadic_item_index" in node else _as_list)
        elif kind in UNIONS and self.is_lenient:
            fitted, exempt = partial(_best_class, self._converter(node)), ()
        else:
            return made
        return self._checked(made, lambda value, handler: handler(fitted(value)), exempt)

    def _checked(self, made: Node, write: _Function, exempt: Collection[type]) -> Node:
        """Pass each value through `write`, except one of an `exempt` type that holds no data."""

        def serialize(value: Any, handler: _Function) -> Any:
            if type(value) not in exempt:
                return write(value, handler)
            if is_json_text(value):
                return rewritten(value, lambda data: write(data, handler), self.declared.masks)
            return value

        return _wrapped(made, serialize)

    def _checked_class(self, node: Node, made: Node, in_union: bool) -> Node:
        convert = self._converter(without(node, "serialization"))
        overrides = lru_cache(maxsize=256)(partial(_overrides, node))
        # A scalar in place of a class is none of its fields, so their serializers do not matter.
        is_whole = not (in_union or node.get("root_model"))
        exempt = JSON_SCALARS if self.is_lenient and is_whole else self._exempt
        is_dict = node["type"] == "typed-dict"

        def serialize(value: Any, handler: _Function) -> Any:
            if not (self._fits_dict(node, value) if is_dict else isinstance(value, node["cls"])):
                value = convert(value)
            data = shapes.without_app_data(handler(value), type(value))
            if is_dict or type(value) is node["cls"] or not (keys := overrides(value.__class__)):
                return data
            return _by_value(value) if node.get("root_model") else _amended(data, keys, value)

        return self._checked(made, serialize, exempt)

    def _fits_dict(self, node: Node, value: object) -> bool:
        """With keys both missing and unknown, a dict is not the TypedDict but, say, an error."""
        if not isinstance(value, dict):
            return False
        names = node["fields"].keys()
        if value and names.isdisjoint(value) and node.get("extra_behavior") != "allow":
            return False
        is_complete = core_schemas.required_keys(node) <= value.keys()
        return is_complete or (self.is_lenient and value.keys() <= names)

    def _converter(self, node: Node) -> _Function:
        schema: Any = core_schemas.with_definitions(without(node, "ref"), self.declared.definitions)
        validator = cache(lambda: SchemaValidator(schema))

        def convert(value: Any) -> Any:
            # One declared class is never turned into another.
            if not self.is_lenient or isinstance(value, tuple(self.declared.classes)):
                raise MisfitError(value)
            if shapes.is_keyed(value):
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


def _best_class(convert: _Function, value: object) -> object:
    """Let pydantic choose a union's class for a dict, since a serializer takes the first."""
    with suppress(ValueError):
        return convert(value) if isinstance(value, Mapping) else value
    return value


def _overrides(declared: Node, subclass: type) -> list[tuple[str, str]]:
    own = (writer := writer_for(subclass)) and writer.classes.get(subclass)
    return overridden_keys(declared, own) if own else []


def _amended(data: Any, keys: list[tuple[str, str]], value: object) -> Any:
    """Amend `data`, the JSON form of `value` as the declared class, from its own JSON form."""
    if not isinstance(data, dict):
        return data
    if not isinstance(own := _by_value(value), dict):
        raise MisfitError(value)
    for key, own_key in keys:
        if own_key not in own:
            data.pop(key, None)
        elif key in data:
            data[key] = own[own_key]
    return data


def _is_structure(node: Node) -> bool:
    """Whether a node describes a class's fields or a default, and not a value."""
    kind = node["type"]
    if kind.startswith("function-") and "schema" in node:
        return _is_structure(node["schema"])
    return kind in (*core_schemas.FIELD_LISTS, "default") or kind.endswith("-field")


def _plain(function: _Function) -> Node:
    return {"type": "any", "serialization": {"type": "function-plain", "function": function}}


def _wrapped(schema: Node, function: _Function) -> Node:
    serialization = {"type": "function-wrap", "function": function, "schema": schema}
    return {"type": "any", "serialization": serialization}


def _by_value(value: object, function: _Function | None = None) -> Any:
    """Serialize a value that has no declared type, or pass it to `function`. An error is fatal."""
    state = _PASS.get()
    if state.fatal:
        raise state.fatal
    try:
        return shapes.once(function or state.jsonable, value)
    except Exception as problem:
        state.fatal = problem
        raise


def _instance_of(kind: Any, value: object) -> Any:
    if not isinstance(value, kind):
        raise MisfitError(value)
    return _by_value(value)


def _shaped(value: object, containers: Collection[type] | None) -> Any:
    """Serialize a value that differs from its type, unless it holds a record that is undeclared."""
    shapes.check_shape([value, data := _by_value(value)], containers)
    return data


def _exact_or_by_value(node: Node) -> _Function:
    kinds = {each["type"] for each in core_schemas.walk(node)}
    holders = {dict: MAPPINGS, list: (*ARRAYS, "tuple")}
    containers = [cls for cls, names in holders.items() if kinds.intersection(names)]

    def serialize(value: object, handler: _Function) -> Any:
        with suppress(Exception):
            return handler(value)
        return _shaped(value, containers if kinds.isdisjoint(_OPEN) else None)

    return serialize


def _scalar_or_exact(value: object, handler: _Function) -> Any:
    """In a union, a branch that hides nothing must not take a value meant for one that does."""
    return value if type(value) in JSON_SCALARS and not is_json_text(value) else handler(value)


def _secret(value: object) -> str | None:
    is_safe = hasattr(value, "get_secret_value")
    return None if value is None else str(value) if is_safe else "**********"


def _as_list(value: Any) -> list[Any]:
    if isinstance(value, Iterator):
        return list(_by_value(value, drain))
    if not isinstance(value, list) and (rows := shapes.rows_of(value)) is not None:
        return rows
    if not isinstance(value, Collection) or isinstance(value, (str, Mapping, *BINARY)):
        raise MisfitError(value)
    return list(value)


def _as_records(value: Any) -> list[Any]:
    """Read a list of records. A database's one row is no such list: any column could be hidden."""
    items = _as_list(value)
    if not isinstance(value, list) and any(isinstance(x, str | int | float) for x in items):
        raise MisfitError(value)
    return items


def _as_tuple(as_list: _Function, value: Any) -> tuple[Any, ...]:
    return tuple(as_list(value))


def _as_dict(field_names: Collection[str], value: Any) -> dict[Any, Any]:
    """Read a dict of records. With a scalar under the name of a field, it is one record itself."""
    if not isinstance(value, Mapping) or any(is_scalar(value.get(key, ())) for key in field_names):
        raise MisfitError(value)
    return dict(value)
