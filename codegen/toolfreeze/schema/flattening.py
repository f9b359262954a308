"""Puts the fields of each `Flatten` parameter in its place in a tool's input schema."""

from copy import deepcopy
from dataclasses import fields, is_dataclass
from typing import Any, get_origin

from ..model.spec import Absent, Parameter, ToolSpec
from ..runtime.marker import Flattening
from ..runtime.subschemas import target
from ..runtime.type_hints import parts
from .normalize import Schema


def is_flattened(hint: Any) -> bool:
    return any(each is Flattening for each in getattr(hint, "__metadata__", ()))


def field_names(parameter: Parameter) -> list[str]:
    """List the Python names of a `Flatten` parameter's fields. Any other parameter has none."""
    if not is_flattened(parameter.annotation):
        return []
    cls = get_origin(parameter.annotation.__origin__) or parameter.annotation.__origin__
    if is_dataclass(cls):
        return [each.name for each in fields(cls)]
    return list(getattr(cls, "model_fields", None) or getattr(cls, "__annotations__", ()))


def flatten(schema: Schema, spec: ToolSpec) -> dict[str, list[str]]:
    """Change `schema`, and return the names that each such parameter became. Raises ValueError."""
    chosen = [each for each in spec.parameters if any(map(is_flattened, parts(each.annotation)))]
    models = {each.name: _model_schema(each, schema) for each in chosen}
    # A name is taken whether the model or Python knows a value by it, since hooks see the latter.
    taken = (
        *schema["properties"],
        *(p.name for p in spec.parameters),
        *(h.name for h in spec.hidden),
    )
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
        raise ValueError("Flatten must be a whole hint, and hold a model, dataclass or TypedDict")
    if parameter.default is not Absent.NONE or parameter.name not in root["required"]:
        raise ValueError("a Flatten parameter takes no default: give its fields defaults")
    return model
