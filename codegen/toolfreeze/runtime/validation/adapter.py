"""Have pydantic read types that hold the user's own classes or functions."""

import inspect
import types
import typing
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import lru_cache
from threading import RLock
from typing import Any, NotRequired

import typing_extensions
from pydantic import PydanticUndefinedAnnotation, PydanticUserError, TypeAdapter, create_model
from pydantic.json_schema import SkipJsonSchema

from .. import type_hints
from ..support import function_of
from .call_schemas import closed, for_a_call
from .core_schemas import Node

_BACKPORTING = RLock()


def adapter_for(hint: Any) -> TypeAdapter[Any]:
    """Build a complete TypeAdapter, which takes `typing.TypedDict` on Python 3.11 too."""
    try:
        return _complete_adapter(hint)
    except PydanticUserError as problem:
        if problem.code != "typed-dict-version":
            raise
    with _backporting_typed_dicts():
        return _complete_adapter(hint)


def _complete_adapter(hint: Any) -> TypeAdapter[Any]:
    adapter: TypeAdapter[Any] = TypeAdapter(hint)
    if not adapter.pydantic_complete:
        adapter.rebuild(_types_namespace={})
    return adapter


def hiding(model: Any, hidden: Iterable[str]) -> Any:
    """Derive an argument model in which the hidden fields are neither shown nor required."""
    skipped: Any = SkipJsonSchema
    unseen = (skipped[Any], None)
    fields: dict[str, Any] = {name: unseen for name in hidden if name in model.model_fields}
    if not fields:
        return model
    return create_model(model.__name__, __base__=model, __doc__=model.__doc__, **fields)


def core_schema_of(
    entry: Mapping[str, Any], dispatch: Mapping[str, Any], attached: Any, unvouched: Any
) -> Node:
    """Build the schema of a frozen tool's arguments from the hints in its dispatch module.

    The live function is read for a value that has no import path, such as a lambda. If checksums
    cannot vouch for the package, the function is `unvouched`, and its hints replace the others.
    """
    from pkgutil import resolve_name

    # Formats 1 and 2 call them `late`.
    type_hints.import_for_type_checkers(entry.get("imports") or entry.get("late", ()))
    if "model" in entry:
        hidden = [each["name"] for each in entry.get("hidden", ())]
        return closed(_schema(hiding(resolve_name(entry["model"]), hidden)))
    arguments = dispatch[entry["arguments"]]
    if "live" in entry or "merged" in entry or unvouched:
        annotated: Any = typing.Annotated
        hints = typing.get_type_hints(arguments, include_extras=True)
        optional = {key for key, hint in hints.items() if typing.get_origin(hint) is NotRequired}
        hints |= {key: typing.get_args(hints[key])[0] for key in optional}
        for name in entry.get("merged", ()):
            *own, field = typing.get_args(hints[name])
            hints[name] = type_hints.with_field(annotated[tuple(own)] if own[1:] else own[0], field)
        for name, parts in entry.get("live", {}).items():
            function = inspect.unwrap(function_of(attached or resolve_name(entry["source"])))
            hints[name] = _live_hint(function, name, parts, hints[name])
        compared = hints.keys() - entry.get("advertised", ())
        live = type_hints.parameter_hints(unvouched, compared) if unvouched else {}
        for name, hint in live.items():
            # A hint that pydantic cannot read is left as it was frozen.
            with suppress(Exception):
                adapter_for(type_hints.typed_dict({name: hint}))
                hints[name] = hint
        arguments = type_hints.typed_dict(hints, optional)
    schema = for_a_call(_schema(arguments), entry.get("own_defaults", ()))
    return closed(schema, classes="closed" in entry)


def _schema(hint: Any) -> Any:
    try:
        return adapter_for(hint).core_schema
    except PydanticUndefinedAnnotation:
        # The build lists no imports for a class that it knows only from a recorded fact.
        type_hints.import_field_types(hint)
        return adapter_for(hint).core_schema


def _live_hint(function: Any, name: str, parts: list[str], hint: Any) -> Any:
    """Complete a hint with the function's own annotation, or its `Field(...)` default."""
    from pydantic.fields import Field, FieldInfo

    declared = type_hints.signature_of(function).parameters[name]
    if "annotation" in parts:
        hint = type_hints.evaluate_in(function, declared.annotation)
    if "default" not in parts:
        return hint
    default = declared.default
    field = default if isinstance(default, FieldInfo) else Field(default)
    return type_hints.with_field(hint, field)


@contextmanager
def _backporting_typed_dicts() -> Iterator[None]:
    """Have pydantic read each `typing.TypedDict` as a `typing_extensions` one, inside the block.

    Its public hook for that would have to be set on the user's class.
    """
    from pydantic._internal._generate_schema import GenerateSchema

    def schema_of(self: Any, hint: Any, origin: Any) -> Any:
        if type(origin or hint).__module__ != "typing":
            return original(self, hint, origin)
        made = _backport(origin or hint)
        return original(self, made[typing.get_args(hint)] if origin else made, origin and made)

    generator: Any = GenerateSchema
    with _BACKPORTING:
        original, generator._typed_dict_schema = generator._typed_dict_schema, schema_of
        try:
            yield
        finally:
            generator._typed_dict_schema = original


@lru_cache(maxsize=4096)
def _backport(original: Any) -> Any:
    generic: Any = typing.Generic
    variables = getattr(original, "__parameters__", ())
    bases = (typing_extensions.TypedDict, *([generic[variables]] if variables else []))
    kept = ("__module__", "__doc__", "__annotations__", "__pydantic_config__")
    # Pydantic marks a validator or a serializer with `decorator_info`.
    namespace = {
        name: value
        for name, value in vars(original).items()
        if name in kept or hasattr(value, "decorator_info")
    }
    made: Any = types.new_class(original.__name__, bases, {}, lambda body: body.update(namespace))
    made.__required_keys__ = original.__required_keys__
    made.__optional_keys__ = original.__optional_keys__
    return made
