"""Have pydantic read types that hold the user's own classes or functions."""

from __future__ import annotations

import types
import typing
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import lru_cache
from threading import RLock
from typing import Any

import typing_extensions
from pydantic import PydanticUserError, TypeAdapter, create_model
from pydantic.json_schema import SkipJsonSchema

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
    return (
        create_model(model.__name__, __base__=model, __doc__=model.__doc__, **fields)
        if fields
        else model
    )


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
    namespace = {name: vars(original)[name] for name in kept if name in vars(original)}
    made: Any = types.new_class(original.__name__, bases, {}, lambda body: body.update(namespace))
    made.__required_keys__ = original.__required_keys__
    made.__optional_keys__ = original.__optional_keys__
    return made
