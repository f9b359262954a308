"""Has pydantic write the core schema and the JSON Schema of a type, or of a tool's parameters."""

import types
from collections.abc import Collection, Mapping
from functools import lru_cache
from typing import Any, Literal, NamedTuple, Union, get_args, get_origin

from pydantic_core.core_schema import typed_dict_field
from typing_extensions import TypedDict

from ..model.spec import OwnStyle, Style
from ..runtime.subschemas import target
from ..runtime.validation.adapter import adapter_for
from ..runtime.validation.call_schemas import for_a_call
from .normalize import Generator, Schema

_SCALARS = (str, int, float, bool, types.NoneType)
_CONTAINERS = (list, dict, Union, types.UnionType)


class Schemas(NamedTuple):
    """What validates a tool's arguments, and what describes them to a model."""

    core: Any
    json: Schema
    # Whether every parameter is known to be of a built-in type.
    is_builtin: bool = False


def json_schema(core_schema: Any, mode: Any, style: Style = "prose") -> Schema:
    generator = Generator()
    generator.parses_docstrings = style in get_args(OwnStyle)
    schema = generator.generate(core_schema, mode)
    if "enum" in schema:
        schema.pop("title", None)
    if mode == "validation" and "$ref" in schema:
        # A recursive argument model: the root has to be an object all the same.
        schema |= target(schema, schema.pop("$ref")) or {}
    return schema


def of_type(hint: Any, own_defaults: Collection[str] = (), style: Style = "prose") -> Schemas:
    core = for_a_call(adapter_for(hint).core_schema, own_defaults)
    if core["type"] == "typed-dict":
        # With a `ref`, a TypedDict would be named and made a definition, only to be inlined.
        core.pop("ref", None)
    return Schemas(core, json_schema(core, "validation", style))


def of_parameters(
    hints: Mapping[str, Any], required: Collection[str], own_defaults: Collection[str], style: Style
) -> Schemas:
    """Describe parameters as the keys of one object. The JSON's properties are in no fixed order.

    Most parameters have a type such as `str`, which means the same in every tool, and is cached.
    The others go to pydantic together, since they may share definitions.
    """
    others = {name: hint for name, hint in hints.items() if not _is_builtin(hint)}
    core, json, _ = _together(others, required, own_defaults, style) if others else _NO_PARAMETERS
    root = core.get("schema", core)
    fields, properties = dict(root["fields"]), dict(json["properties"])
    for name, hint in hints.items():
        if name not in others:
            cached = _cached(hint, repr(hint))
            fields[name] = typed_dict_field(cached.core, required=name in required)
            properties[name] = dict(cached.json)
    needed = [*json.get("required", ()), *(name for name in required if name not in others)]
    root = root | {"fields": {name: fields[name] for name in hints}}
    return Schemas(
        core | {"schema": root} if "schema" in core else root,
        json | {"properties": properties, "required": needed},
        is_builtin=not others,
    )


def _together(
    hints: Mapping[str, Any], required: Collection[str], own_defaults: Collection[str], style: Style
) -> Schemas:
    typed_dict: Any = TypedDict
    arguments = typed_dict("Arguments", hints)
    # This has the effect of `NotRequired` on the other keys, and spares pydantic unwrapping it.
    arguments.__required_keys__ = frozenset(required)
    # None is what pydantic takes a missing config for, after a slow search of the bases.
    arguments.__pydantic_config__ = None
    return of_type(arguments, own_defaults, style)


_NO_PARAMETERS = _together({}, (), (), "prose")


@lru_cache(maxsize=1024)
def _cached(hint: Any, written: str) -> Schemas:
    """`written` is part of the key, since equal types may list their members in other orders."""
    return of_type(hint)


def _is_builtin(hint: Any) -> bool:
    """Whether a type is made only of JSON's scalars, literals, lists, dicts and unions."""
    origin = get_origin(hint)
    if origin is Literal:
        return all(type(each) in _SCALARS for each in get_args(hint))
    return all(map(_is_builtin, get_args(hint))) if origin in _CONTAINERS else hint in _SCALARS
