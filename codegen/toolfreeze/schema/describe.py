"""Builds a tool's JSON schemas with pydantic, and its record for tools.json."""

import dataclasses
import types
import typing
import warnings
from collections.abc import Collection
from copy import deepcopy
from functools import lru_cache
from typing import Any, NamedTuple, get_args, get_origin

from pydantic import JsonValue
from pydantic.fields import FieldInfo
from pydantic_core.core_schema import typed_dict_field
from typing_extensions import TypedDict

from ..model.spec import Absent, OwnStyle, Parameter, Style, ToolSpec
from ..runtime.marker import Flattening
from ..runtime.results.objects import reader_of
from ..runtime.results.type_schema import as_configured
from ..runtime.subschemas import target
from ..runtime.type_hints import is_alias, parts
from ..runtime.validation.adapter import adapter_for
from ..runtime.validation.call_schemas import closed, for_a_call
from ..runtime.validation.core_schemas import CLASSES, INPUTS, fields_of, walk
from .annotated import parameter_text
from .docstrings import sent_entries
from .normalize import Generator, normalize

Schema = dict[str, Any]
# What validates a value, and the JSON Schema that describes it to a model.
_Schemas = tuple[Any, Schema]

# LangChain's name for the string that a tool with no schema takes. It cannot be described.
SINGLE_INPUT = "__arg1"
NO_FIELDS = "is not an object with named fields: make it a field of another model"

_SCALARS = (str, int, float, bool, types.NoneType)
_UNIONS = (typing.Union, types.UnionType)


class Description(NamedTuple):
    """A tool's schemas.

    Attributes:
        omissible: The parameters that have no default, and are None when left out.
        clearable: The parameters and TypedDict keys for which a null differs from leaving them
            out, and no value that the schema shows can stand for that.
        flattened: The arguments that each `Flatten` parameter became.
    """

    record: dict[str, Any]
    core_schema: Any
    omissible: list[str]
    undocumented: list[str]
    clearable: list[str]
    flattened: dict[str, list[str]]


def describe(spec: ToolSpec, output_schema: Schema | None) -> Description:
    """Build a tool's schemas. Raises pydantic's error for a type that it cannot describe."""
    fields = {each.name: _field_info(each.annotation) for each in spec.parameters}
    omissible = [
        each.name
        for each in spec.parameters
        if each.default is Absent.NONE
        and ((field := fields[each.name]) is None or field.is_required())
        and admits_none(each.annotation)
        and each.annotation is not JsonValue
    ]
    others = {p.name: p.annotation for p in spec.parameters if not _is_builtin(p.annotation)}
    with warnings.catch_warnings(action="ignore"):
        if spec.model is not None:
            core_schema, schema = _of_type(spec.model, style=spec.style)
            if "properties" not in schema and not spec.explicit_schema:
                raise ValueError(f"{spec.model.__name__} {NO_FIELDS}")
        else:
            bare = (each.name for each in spec.parameters if each.default is Absent.NONE)
            required = [name for name in bare if name not in omissible]
            core_schema, schema = _of_parameters(spec, others, required)
    schema.pop("description", None)
    properties = schema.setdefault("properties", {})
    kept = spec.description if spec.is_from_docstring else ""
    documented = sent_entries(spec.documented, kept, spec.style)
    shown: dict[str, str] = {}
    clearable = []
    for parameter in spec.parameters:
        name = _public_name(parameter.name, fields[parameter.name], properties)
        if name in shown:
            raise ValueError(f"{shown[name]} and {parameter.name} are both exposed as {name!r}")
        if name is not None:
            shown[name] = parameter.name
            entry = documented.get(parameter.name)
            _annotate(properties[name], parameter, fields[parameter.name], entry, spec.style)
            if _is_clearable(parameter) and "default" not in properties[name]:
                clearable.append(parameter.name)
    flattened: dict[str, list[str]] = {}
    if spec.model is None:
        schema["properties"] = ordered = {name: properties[name] for name in (*shown, *properties)}
        schema["required"] = [name for name in ordered if name in schema["required"]]
        flattened = _flatten(schema, spec) if others else {}
    # A docstring may describe a model's fields as if they were parameters.
    for name in documented.keys() & schema["properties"].keys():
        if documented[name] and (spec.model or any(name in each for each in flattened.values())):
            schema["properties"][name].setdefault("description", documented[name])
    closing = {} if spec.is_handwritten else {"additionalProperties": False}
    schema = normalize({**(spec.explicit_schema or schema), "type": "object", **closing})
    record = {
        "name": spec.name,
        "source": spec.source,
        "description": spec.description,
        "input_schema": schema,
        "output_schema": output_schema,
        "options": dict(sorted(spec.options.items())),
    }
    undocumented = [
        shown.get(name, name)
        for name, each in schema.get("properties", {}).items()
        if name != SINGLE_INPUT
        if not (_is_described(each, schema) or _is_in_description(shown.get(name, name), spec))
    ]
    clearable += _clearable_keys(core_schema) if others or spec.model else ()
    core_schema = closed(core_schema, classes=spec.closes_classes)
    return Description(record, core_schema, omissible, undocumented, clearable, flattened)


def _is_clearable(parameter: Parameter) -> bool:
    has_default = parameter.default is not Absent.NONE and parameter.default is not None
    return has_default and admits_none(parameter.annotation)


def _clearable_keys(core_schema: Any) -> list[str]:
    root = core_schema.get("schema", core_schema)
    return [
        f"{node['cls'].__name__}.{name}"
        for node in walk(core_schema, INPUTS)
        if node is not root and node.get("type") == "typed-dict" and "cls" in node
        for name, field in node["fields"].items()
        if not field.get("required", True) and field["schema"]["type"] == "nullable"
    ]


def describe_output(returns: Any, style: Style = "prose") -> Schema | None:
    """Build the schema of a return type, or return None if it has none."""
    if isinstance(returns, Absent) or returns in (None, types.NoneType):
        return None
    # A result object or an attachment is unpacked, so its own fields are never sent.
    if any(isinstance(part, type) and reader_of(part) for part in parts(returns)):
        return None
    try:
        return output_schema_of(returns, style)
    except Exception:
        return None


def output_schema_of(returns: Any, style: Style) -> Schema | None:
    """Build the schema of any type. Raises pydantic's error for one that it cannot describe."""
    with warnings.catch_warnings(action="ignore"):
        core_schema = as_configured(adapter_for(returns).core_schema)
        return normalize(_json_schema(core_schema, "serialization", style)) or None


def input_schema_of(hint: Any, style: Style) -> Schema:
    """Build the schema of what a model may send for a type. Raises as `output_schema_of` does."""
    with warnings.catch_warnings(action="ignore"):
        return _of_type(hint, style=style)[1]


def has_default_alias(returns: Any) -> bool:
    """Whether a type has a field with an alias, in a class that does not say whether to use it."""
    return any(
        field.get("serialization_alias", name) != name
        for node in walk(dict(adapter_for(returns).core_schema))
        if node.get("type") in CLASSES and "serialize_by_alias" not in node.get("config", {})
        for name, field in fields_of(node).items()
    )


def own_defaults(spec: ToolSpec) -> list[str]:
    """List the parameters that have a Python default as well as one in their `Field`."""
    defaulted = (each for each in spec.parameters if each.default is not Absent.NONE)
    return [p.name for p in defaulted if (f := _field_info(p.annotation)) and not f.is_required()]


def _json_schema(core_schema: Any, mode: Any, style: Style) -> Schema:
    generator = Generator()
    generator.parses_docstrings = style in get_args(OwnStyle)
    generator.reads_attribute_docs = style == "pydantic-ai"
    schema = generator.generate(core_schema, mode)
    if "enum" in schema:
        schema.pop("title", None)
    if mode == "validation" and "$ref" in schema:
        # A recursive argument model: the root has to be an object all the same.
        schema |= target(schema, schema.pop("$ref")) or {}
    return schema


def _of_type(hint: Any, own_defaults: Collection[str] = (), style: Style = "prose") -> _Schemas:
    core = for_a_call(adapter_for(hint).core_schema, own_defaults)
    if core["type"] == "typed-dict":
        # With a `ref`, a TypedDict would be named and made a definition, only to be inlined.
        core.pop("ref", None)
    return core, _json_schema(core, "validation", style)


def _of_parameters(spec: ToolSpec, others: dict[str, Any], required: list[str]) -> _Schemas:
    """Describe parameters as the keys of one object. The JSON's properties are in no fixed order.

    Most parameters have a type such as `str`, which means the same in every tool, and is cached.
    The `others` go to pydantic together, since they may share definitions.
    """
    core, json = _NO_PARAMETERS
    if others:
        core, json = _of_type(_arguments(others, required), own_defaults(spec), spec.style)
    root = core.get("schema", core)
    nodes, properties = {}, dict(json["properties"])
    for each in spec.parameters:
        if (name := each.name) in others:
            nodes[name] = root["fields"][name]
        else:
            own_core, own_json = _cached(each.annotation, repr(each.annotation))
            nodes[name] = typed_dict_field(own_core, required=name in required)
            properties[name] = dict(own_json)
    needed = [*json.get("required", ()), *(name for name in required if name not in others)]
    root = root | {"fields": nodes}
    core = core | {"schema": root} if "schema" in core else root
    return core, json | {"properties": properties, "required": needed}


def _arguments(hints: dict[str, Any], required: Collection[str]) -> Any:
    typed_dict: Any = TypedDict
    arguments = typed_dict("Arguments", hints)
    # This has the effect of `NotRequired` on the other keys, and spares pydantic unwrapping it.
    arguments.__required_keys__ = frozenset(required)
    # None is what pydantic takes a missing config for, after a slow search of the bases.
    arguments.__pydantic_config__ = None
    return arguments


_NO_PARAMETERS = _of_type(_arguments({}, ()))


@lru_cache(maxsize=1024)
def _cached(hint: Any, written: str) -> _Schemas:
    """`written` is part of the key, since equal types may list their members in other orders."""
    return _of_type(hint)


def _is_builtin(hint: Any) -> bool:
    """Whether a type is made only of JSON's scalars, literals, lists, dicts and unions."""
    origin = get_origin(hint)
    if origin is typing.Literal:
        return all(type(each) in _SCALARS for each in get_args(hint))
    is_container = origin in (list, dict, *_UNIONS)
    return all(map(_is_builtin, get_args(hint))) if is_container else hint in _SCALARS


def _field_info(annotation: Any) -> FieldInfo | None:
    is_annotated = get_origin(annotation) is typing.Annotated
    return FieldInfo.from_annotation(annotation) if is_annotated else None


def members(hint: Any, depth: int = 0) -> list[Any]:
    """List a type and its union members, looking through `Annotated` and aliases."""
    origin = get_origin(hint)
    below: tuple[Any, ...] = ()
    if origin is typing.Annotated:
        below = (hint.__origin__,)
    elif origin in _UNIONS:
        below = get_args(hint)
    elif is_alias(origin or hint) and depth < 8:
        below, depth = (hint.__value__,), depth + 1
    return [hint, *(member for each in below for member in members(each, depth))]


def admits_none(hint: Any) -> bool:
    return any(each is None or each is types.NoneType for each in members(hint))


def _public_name(name: str, field: FieldInfo | None, properties: Schema) -> str | None:
    alias = field and (field.validation_alias or field.alias)
    choices = [*getattr(alias, "choices", [alias]), name]
    flat = (getattr(each, "path", [each]) for each in choices)
    return next((path[0] for path in flat if len(path) == 1 and path[0] in properties), None)


def _annotate(
    schema: Schema, parameter: Parameter, field: FieldInfo | None, entry: str | None, style: Style
) -> None:
    """Add a parameter's description and Python default, which pydantic was not given."""
    branches = [each for each in schema.get("anyOf", ()) if each.get("type") != "null"]
    inner = branches[0].pop("description", None) if len(branches) == 1 else None
    explicit = (field and field.description) or schema.get("description") or inner
    if text := parameter_text(parameter, members(parameter.annotation), explicit, entry, style):
        schema["description"] = text
    default = parameter.default
    is_valid = default is not None or admits_none(parameter.annotation)
    if is_valid and not isinstance(default, Absent):
        schema.update(Generator.shown_default(default))


def _is_in_description(name: str, spec: ToolSpec) -> bool:
    entry = spec.documented.get(name, "").partition("\n")[0]
    return bool(entry) and entry in spec.description


def _is_described(schema: Any, root: Schema) -> bool:
    if not isinstance(schema, dict):
        return False
    below = [target(root, schema.get("$ref")) or {}, schema]
    return any(each.get("description") for each in below) or any(
        _is_described(member, root) for member in schema.get("anyOf", ())
    )


def is_flattened(hint: Any) -> bool:
    return any(each is Flattening for each in getattr(hint, "__metadata__", ()))


def field_names(parameter: Parameter) -> list[str]:
    """List the Python names of a `Flatten` parameter's fields. Any other parameter has none."""
    if not is_flattened(parameter.annotation):
        return []
    cls = get_origin(parameter.annotation.__origin__) or parameter.annotation.__origin__
    if dataclasses.is_dataclass(cls):
        return [each.name for each in dataclasses.fields(cls)]
    return list(getattr(cls, "model_fields", None) or getattr(cls, "__annotations__", ()))


def _flatten(schema: Schema, spec: ToolSpec) -> dict[str, list[str]]:
    """Put each `Flatten` parameter's fields in its place, and list them. Raises ValueError."""
    chosen = [each for each in spec.parameters if any(map(is_flattened, parts(each.annotation)))]
    models = {each.name: _model_schema(each, schema) for each in chosen}
    # A name is taken whether the model or Python knows a value by it, since hooks see the latter.
    taken = [*schema["properties"], *(each.name for each in spec.parameters)]
    taken += (each.name for each in spec.hidden)
    owners = {name: name for name in taken if name not in models}
    for parameter in chosen:
        for name in (*models[parameter.name]["properties"], *field_names(parameter)):
            if (owner := owners.setdefault(name, parameter.name)) != parameter.name:
                raise ValueError(
                    f"{parameter.name} has a field {name}, which clashes with the parameter "
                    f"{owner}: rename one of them"
                )
    properties: Schema = {}
    required: list[str] = []
    for name, own in schema["properties"].items():
        properties |= deepcopy(models[name]["properties"]) if name in models else {name: own}
    for name in schema["required"]:
        required += models[name].get("required", ()) if name in models else [name]
    schema.update(properties=properties, required=required)
    return {name: list(model["properties"]) for name, model in models.items()}


def _model_schema(parameter: Parameter, root: Schema) -> Schema:
    own = root["properties"].get(parameter.name, {})
    model = target(root, own.get("$ref")) or own
    if not (is_flattened(parameter.annotation) and "properties" in model):
        kinds = "a model, dataclass or TypedDict with named fields"
        raise ValueError(f"Flatten must be a whole hint, and hold {kinds}")
    if parameter.default is not Absent.NONE or parameter.name not in root["required"]:
        raise ValueError("a Flatten parameter takes no default: give its fields defaults")
    return model
