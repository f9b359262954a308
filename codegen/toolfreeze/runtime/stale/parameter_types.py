"""Compare the types and bounds in a frozen validator with those of the imported function."""

from __future__ import annotations

import typing
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from typing import Any

from ..type_hints import parameter_hints, parts, typed_dict
from ..validation.core_schemas import INPUTS, walk

_BOUNDS = ("ge", "gt", "le", "lt", "multiple_of", "min_length", "max_length", "pattern")
# A class has the name of its kind of schema, but for case.
_KINDS = frozenset({
    *("bool", "int", "float", "decimal", "str", "bytes", "uuid"),
    *("date", "time", "datetime", "timedelta", "list", "set", "frozenset", "tuple", "dict"),
})  # fmt: skip


def differences(function: Any, entry: Mapping[str, Any]) -> Iterator[str]:
    """Name each parameter whose kinds of value, choices or bounds differ from the frozen ones."""
    root = entry["validator"]
    fields = root.get("schema", root)["fields"]
    for name, hint in parameter_hints(
        function, fields.keys() - entry.get("advertised", ())
    ).items():
        frozen = set(_of_schema(fields[name], root.get("definitions", ())))
        # The hint alone mostly shows that nothing has changed, which spares importing pydantic.
        with suppress(Exception):
            if frozen != set(_of_hint(hint, [])) and frozen != set(_as_pydantic_reads(hint)):
                yield f"the type of its parameter {name} has changed"


def _of_schema(schema: Any, definitions: Iterable[Any]) -> Iterator[object]:
    unvisited, reached = {each["ref"]: each for each in definitions}, [schema]
    for node in (node for each in reached for node in walk(each, INPUTS)):
        if node.get("schema_ref") in unvisited:
            reached.append(unvisited.pop(node["schema_ref"]))
        yield from _KINDS & {node["type"]}
        yield from map(repr, node.get("expected", ()))
        yield from ((key, node[key]) for key in _BOUNDS if key in node)


def _of_hint(hint: Any, seen: list[Any]) -> Iterator[object]:
    for part in parts(hint):
        if typing.get_origin(part) is typing.Literal:
            yield from map(repr, typing.get_args(part))
        elif not isinstance(part, type):
            # A `Field` keeps its bounds in `metadata`.
            for each in (part, *getattr(part, "metadata", ())):
                bounds = ((key, getattr(each, key, None)) for key in _BOUNDS)
                yield from (bound for bound in bounds if isinstance(bound[1], int | float | str))
        elif not hasattr(part, "__required_keys__"):
            yield from _KINDS & {part.__name__.lower()}
        elif part not in seen:
            seen.append(part)
            for each in typing.get_type_hints(part, include_extras=True).values():
                yield from _of_hint(each, seen)


def _as_pydantic_reads(hint: Any) -> Iterator[object]:
    from ..validation.adapter import adapter_for
    from ..validation.call_schemas import for_a_call

    schema = for_a_call(adapter_for(typed_dict({"value": hint})).core_schema, ())
    return _of_schema(schema.get("schema", schema), schema.get("definitions", ()))
