"""Build the validator of a frozen tool that takes the user's own classes or functions."""

from __future__ import annotations

import inspect
import typing
from collections.abc import Callable, Mapping
from contextlib import suppress
from pkgutil import resolve_name
from typing import Annotated, Any, NotRequired

from pydantic import Field, PydanticUndefinedAnnotation
from pydantic.fields import FieldInfo

from .support import function_of
from .type_hints import (
    evaluate_in,
    import_field_types,
    import_for_type_checkers,
    parameter_hints,
    signature_of,
    typed_dict,
)
from .validation.adapter import adapter_for, hiding
from .validation.arguments import FlatValidator, ModelValidator, Validator
from .validation.call_schemas import closed, for_a_call

_InputSchema = Callable[[], dict[str, Any]]
# It is subscripted with values, which a type checker does not allow.
_ANNOTATED: Any = Annotated


def class_validator(
    name: str,
    entry: dict[str, Any],
    dispatch: dict[str, Any],
    input_schema: _InputSchema,
    attached: Callable[..., Any] | None,
    unvouched: Callable[..., Any] | None,
) -> Validator:
    """Build the validator from the dispatch module's hints. Those of `unvouched` replace them."""
    # Formats 1 and 2 call them `late`.
    import_for_type_checkers(entry.get("imports") or entry.get("late", ()))
    if "model" in entry:
        model = hiding(resolve_name(entry["model"]), [h["name"] for h in entry.get("hidden", ())])
        return ModelValidator(name, closed(_schema(model)), input_schema, True)
    arguments = dispatch[entry["arguments"]]
    if "live" in entry or unvouched:
        fields = typing.get_type_hints(arguments, include_extras=True)
        hints = {key: _less_qualifier(hint) for key, hint in fields.items()}
        if "live" in entry:
            function = function_of(attached or resolve_name(entry["source"]))
            hints |= _live_parts(inspect.unwrap(function), entry["live"], hints)
        if unvouched:
            for key, hint in parameter_hints(
                unvouched, hints.keys() - entry.get("advertised", ())
            ).items():
                # A hint that pydantic cannot read is left as it was frozen.
                with suppress(Exception):
                    adapter_for(typed_dict({key: hint}))
                    hints[key] = hint
        optional = {key for key in fields if typing.get_origin(fields[key]) is NotRequired}
        arguments = typed_dict(hints, optional)
    schema = for_a_call(_schema(arguments), entry.get("own_defaults", ()))
    schema = closed(schema, classes="closed" in entry)
    if "flattened" in entry:
        return FlatValidator(name, schema, input_schema, entry["flattened"])
    return Validator(name, schema, input_schema, True)


def _schema(hint: Any) -> Any:
    try:
        return adapter_for(hint).core_schema
    except PydanticUndefinedAnnotation:
        # The build lists no imports for a class that it knows only from a recorded fact.
        import_field_types(hint)
        return adapter_for(hint).core_schema


def _live_parts(
    function: Any, live: Mapping[str, list[str]], hints: Mapping[str, Any]
) -> dict[str, Any]:
    """Complete some hints with the function's own annotations, or its `Field(...)` defaults."""
    parameters, found = signature_of(function).parameters, {}
    for name, parts in live.items():
        declared = parameters[name]
        hint = evaluate_in(function, declared.annotation) if "annotation" in parts else hints[name]
        if "default" in parts:
            default = declared.default
            hint = _ANNOTATED[hint, default if isinstance(default, FieldInfo) else Field(default)]
        found[name] = hint
    return found


def _less_qualifier(hint: Any) -> Any:
    return typing.get_args(hint)[0] if typing.get_origin(hint) is NotRequired else hint
