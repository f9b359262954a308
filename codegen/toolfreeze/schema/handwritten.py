"""Fits a function's parameters to an input schema that its author wrote by hand."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, Literal

from ..model.spec import Absent, Parameter

_TYPES = {
    "string": str,
    "integer": int,
    "number": float,
    "boolean": bool,
    "array": list,
    "object": dict,
}


def fit(
    schema: Mapping[str, Any], parameters: Mapping[str, Parameter], takes_any_keyword: bool
) -> tuple[Parameter, ...]:
    """Match each of the schema's properties to a parameter. Raises ValueError on a mismatch.

    A parameter with no hint is validated only against its JSON type or its enum.
    """
    properties, required = schema.get("properties", {}), schema.get("required", ())
    if not isinstance(properties, Mapping):
        raise ValueError("the schema's properties are not an object")
    for name, parameter in parameters.items():
        if name not in properties and parameter.default is Absent.NONE:
            raise ValueError(f"the schema leaves out {name}, which the function needs")
    fitted = []
    for name, described in properties.items():
        if name not in parameters and not takes_any_keyword:
            raise ValueError(f"the schema has {name}, which the function does not take")
        parameter = parameters.get(name, Parameter(name, Any, Absent.UNKNOWN))
        if parameter.annotation is Any and isinstance(described, Mapping):
            parameter = replace(parameter, annotation=_hint(described))
        fitted.append(replace(parameter, default=Absent.NONE) if name in required else parameter)
    return tuple(fitted)


def _hint(schema: Mapping[str, Any]) -> Any:
    values = schema.get("enum")
    if values and all(isinstance(value, str | int) for value in values):
        literal: Any = Literal
        return literal[tuple(values)]
    return _TYPES.get(str(schema.get("type")), Any)
