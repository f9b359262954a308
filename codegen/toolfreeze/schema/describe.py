"""Builds a tool's JSON schemas with pydantic, and its record for tools.json."""

import types
import typing
import warnings
from typing import Any, NamedTuple

from pydantic import JsonValue
from pydantic.fields import FieldInfo
from typing_extensions import Doc

from ..model.spec import Absent, Parameter, Style, ToolSpec
from ..runtime.results.objects import reader_of
from ..runtime.results.type_schema import as_configured
from ..runtime.subschemas import target
from ..runtime.type_hints import parts
from ..runtime.validation.adapter import adapter_for
from ..runtime.validation.call_schemas import closed
from ..runtime.validation.core_schemas import INPUTS, walk
from . import generation
from .descriptions import sent_entries
from .flattening import flatten
from .normalize import Generator, normalize

Schema = dict[str, Any]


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
    with warnings.catch_warnings(action="ignore"):
        core_schema, schema, is_builtin = _schemas(spec, omissible)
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
            _annotate(properties[name], parameter, fields[parameter.name], entry)
            if _is_clearable(parameter) and "default" not in properties[name]:
                clearable.append(parameter.name)
    flattened: dict[str, list[str]] = {}
    if spec.model is None:
        schema["properties"] = ordered = {name: properties[name] for name in (*shown, *properties)}
        schema["required"] = [name for name in ordered if name in schema["required"]]
        flattened = {} if is_builtin else flatten(schema, spec)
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
        if not (_is_described(each, schema) or _is_in_description(shown.get(name, name), spec))
    ]
    clearable += () if is_builtin else _clearable_keys(core_schema)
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
        return normalize(generation.json_schema(core_schema, "serialization", style)) or None


def own_defaults(spec: ToolSpec) -> list[str]:
    """List the parameters that have a Python default as well as one in their `Field`."""
    defaulted = (each for each in spec.parameters if each.default is not Absent.NONE)
    return [p.name for p in defaulted if (f := _field_info(p.annotation)) and not f.is_required()]


def _schemas(spec: ToolSpec, omissible: list[str]) -> generation.Schemas:
    if spec.model is not None:
        return generation.of_type(spec.model, style=spec.style)
    hints = {each.name: each.annotation for each in spec.parameters}
    with_no_default = (each.name for each in spec.parameters if each.default is Absent.NONE)
    required = [name for name in with_no_default if name not in omissible]
    return generation.of_parameters(hints, required, own_defaults(spec), spec.style)


def _field_info(annotation: Any) -> FieldInfo | None:
    is_annotated = typing.get_origin(annotation) is typing.Annotated
    return FieldInfo.from_annotation(annotation) if is_annotated else None


def members(hint: Any, depth: int = 0) -> list[Any]:
    """List a type and its union members, looking through `Annotated` and aliases."""
    origin = typing.get_origin(hint)
    below: tuple[Any, ...] = ()
    if origin is typing.Annotated:
        below = (hint.__origin__,)
    elif origin in (typing.Union, types.UnionType):
        below = typing.get_args(hint)
    elif type(origin or hint).__name__ == "TypeAliasType" and depth < 8:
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
    schema: Schema, parameter: Parameter, field: FieldInfo | None, documented: str | None
) -> None:
    """Add a parameter's description and Python default, which pydantic was not given."""
    branches = [each for each in schema.get("anyOf", ()) if each.get("type") != "null"]
    inner = branches[0].pop("description", None) if len(branches) == 1 else None
    bare = (
        item.documentation if isinstance(item, Doc) else item
        for hint in members(parameter.annotation)
        for item in getattr(hint, "__metadata__", ())[::-1]
        if isinstance(item, str | Doc)
    )
    explicit = (field and field.description) or schema.get("description") or inner
    if text := explicit or next(bare, None) or documented:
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
