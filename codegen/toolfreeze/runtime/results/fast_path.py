"""Write a value that is plainly of its type in one call of pydantic.

Pydantic alone would show what a subclass hides, or a dict in place of a class. So the classes of
all the values at one position of the type are compared with it first, a column at a time, which
runs in C. Scalars are not read, since pydantic checks those itself. The text is that of the
rewritten schema, and any doubt leaves the value to that.
"""

from __future__ import annotations

from collections.abc import Iterable
from contextlib import suppress
from datetime import date, datetime, time
from decimal import Decimal
from enum import Enum
from functools import cache, lru_cache, partial
from itertools import chain
from operator import attrgetter, methodcaller
from typing import Any
from uuid import UUID

from ..validation import core_schemas
from ..validation.core_schemas import UNIONS, Node, children, walk
from .objects import reader_of
from .shapes import JSON_SCALARS, app_only_key, has_fields

_MAX_DEPTH = 64
_ANY: Node = {"type": "any"}
_SCALARS = {*JSON_SCALARS, date, datetime, time, Decimal, UUID}
# The nodes that pydantic checks a value against. It would write anything in place of a literal.
_CHECKED = {
    *("none", "bool", "int", "float", "decimal", "str", "enum", "uuid"),
    *("date", "time", "datetime", "timedelta", "list", "set", "frozenset", "tuple", "dict"),
}
_WRAPPERS = {
    *("nullable", "default", "function-before", "function-after", "function-wrap"),
    *("model-field", "dataclass-field", "typed-dict-field", *UNIONS),
}


class FastPath:
    """Writes the plain values of one type."""

    def __init__(self, root: Node, definitions: list[Node]) -> None:
        self._root = root
        self._definitions = {each["ref"]: each for each in definitions}
        self._serializer = cache(lambda: core_schemas.serializer_of(root, definitions))
        # For each node: whether pydantic checks it, and its union, unless we cannot check that.
        self._positions: dict[int, tuple[bool, list[Node]]] = {}

    def text(self, value: object) -> str | None:
        """Return `value` as JSON text, or None if it is not plainly of the type."""
        with suppress(Exception):
            if self._fits(self._root, [value], 0, is_inferred=False):
                return self._serializer().to_json(value, by_alias=True, warnings="error").decode()
        return None

    def _fits(self, node: Node, given: Iterable[Any], depth: int, is_inferred: bool) -> bool:
        """Under `Any`, pydantic infers: it reads no annotation until it comes to a model."""
        if id(node) not in self._positions:
            members = self._members(node)
            is_supported = all(map(_is_supported, members))
            self._positions[id(node)] = _is_checked(node), members if is_supported else []
        is_checked, members = self._positions[id(node)]
        if is_checked and not is_inferred:
            return True
        if depth > _MAX_DEPTH or not members:
            return False
        values = given if isinstance(given, list) else list(given)
        kinds = set(map(type, values))
        for kind in kinds - _SCALARS:
            column = values if len(kinds) == 1 else [x for x in values if type(x) is kind]
            if [each["type"] for each in members] == ["any"]:
                fits = _fits_any(kind, column, depth + 1)
            elif issubclass(kind, Enum):
                fits = any(each["type"] in ("enum", "literal") for each in members)
                fits = fits and _fits_any(kind, column, depth + 1)
            else:
                matches = [each for each in members if _class_of(each) is kind]
                fits = len(matches) == 1 and self._holds(matches[0], column, depth + 1, is_inferred)
            if not fits:
                return False
        return True

    def _members(self, node: Node) -> list[Node]:
        # In `User | dict[str, Any]`, a User in the dict is cut down to its declared class.
        is_open_union = node["type"] in UNIONS and any(n["type"] == "any" for n in walk(node))
        if "serialization" in node or is_open_union:
            return [node]
        if node["type"] == "definition-ref":
            return self._members(self._definitions[node["schema_ref"]])
        if node["type"] not in _WRAPPERS:
            return [node]
        below = (member for child in children(node) for member in self._members(child))
        return list({id(each): each for each in below}.values())

    def _holds(self, node: Node, column: list[Any], depth: int, is_inferred: bool) -> bool:
        """Whether the parts of each value fit. The values are of the very class of `node`."""
        if node["type"] in ("list", "dict"):
            # Repeats would multiply at each level of a value that holds itself.
            column = list(dict(zip(map(id, column), column, strict=True)).values())
        if node["type"] == "list":
            items = column[0] if len(column) == 1 else chain.from_iterable(column)
            return self._fits(node.get("items_schema", _ANY), items, depth, is_inferred)
        if node["type"] == "dict":
            values = chain.from_iterable(map(dict.values, column))
            return set(map(type, chain.from_iterable(column))) <= {str, int} and self._fits(
                node.get("values_schema", _ANY), values, depth, is_inferred
            )
        holder = core_schemas.field_list(node)
        fields, computed = core_schemas.own_fields(holder), holder.get("computed_fields", ())
        if is_dict := node["type"] == "typed-dict":
            required, keys = core_schemas.required_keys(node), set(map(tuple, column))
            if not all(required <= set(each) <= fields.keys() for each in keys):
                return False
        is_inferred = is_inferred and "__pydantic_serializer__" not in vars(node["cls"])
        if is_inferred and (
            computed
            or hasattr(node["cls"], "__pydantic_serializer__")
            or any(key.startswith("serialization") for each in fields.values() for key in each)
        ):
            return False
        getter = partial(methodcaller, "get") if is_dict else attrgetter
        return all(_is_checked(each["return_schema"]) for each in computed) and all(
            self._fits(field, map(getter(name), column), depth, is_inferred)
            for name, field in fields.items()
            if not field.get("serialization_exclude")
        )


UNDECLARED = FastPath(_ANY, [])


def fast_path_of(hint: Any) -> FastPath | None:
    """Return the fast path for a type, unless the type may mask a value."""
    # This imports pydantic, which a value without classes does not need.
    from .writer import writer_for

    return _of_schema(writer) if (writer := writer_for(hint)) and not writer.masks else None


_of_schema = lru_cache(maxsize=1024)(lambda schema: FastPath(schema.root, schema.definitions))


def _fits_any(kind: type, column: list[Any], depth: int) -> bool:
    """Whether pydantic would infer for these values of one class what `jsonable` gives."""
    if kind in (list, tuple, dict):
        return UNDECLARED._holds({"type": "dict" if kind is dict else "list"}, column, depth, True)
    if issubclass(kind, Enum):
        return UNDECLARED._fits(_ANY, map(attrgetter("value"), set(column)), depth, True)
    own = fast_path_of(kind) if has_fields(kind) else None
    return own is not None and own._fits(own._root, column, depth, is_inferred=True)


def _class_of(member: Node) -> object:
    return {"list": list, "dict": dict, "typed-dict": dict}.get(member["type"], member.get("cls"))


def _is_checked(node: Node) -> bool:
    """Whether pydantic refuses any value that does not fit `node`, and writes the rest as we do."""
    if "serialization" in node:
        # One of pydantic's own, as for a URL or a path.
        return node["serialization"]["type"] in ("function-plain", "to-string")
    return node["type"] in _CHECKED | _WRAPPERS and all(map(_is_checked, children(node)))


def _is_supported(member: Node) -> bool:
    if "serialization" in member:
        return False
    if member["type"] not in ("model", "dataclass", "typed-dict"):
        return member["type"] in (*_CHECKED, "any", "literal")
    config = member.get("config", {})
    return not (
        reader_of(member["cls"])
        or app_only_key(member["cls"])
        or config.get("extra_fields_behavior") == "allow"
        or member.get("extra_behavior") == "allow"
        or config.get("serialize_by_alias") is False
        or any(key.startswith("ser_json") for key in config)
    )
