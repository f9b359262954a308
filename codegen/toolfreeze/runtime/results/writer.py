"""Serialize a value through a type, with pydantic."""

from __future__ import annotations

import warnings
from collections.abc import Callable
from functools import cache, lru_cache
from typing import Any

from pydantic import with_config
from pydantic_core import SchemaSerializer
from typing_extensions import TypedDict

from ..iterators import DRAINED
from ..type_hints import import_field_types
from ..validation.adapter import adapter_for
from ..validation.core_schemas import Node, serializer_of, without
from .rewrite import PASS, Mode, Pass, Rewriter
from .shapes import MisfitError
from .type_schema import TypeSchema


def writer_for(hint: Any) -> Writer | None:
    """Return the writer for a type, or None if pydantic cannot read the type."""
    try:
        hash(hint)
    except TypeError:
        return _build(hint)
    return _cached(hint)


def _build(hint: Any) -> Writer | None:
    for is_last in (False, True):
        try:
            return Writer(hint)
        except Exception:
            if not is_last:
                import_field_types(hint)
    return None


_cached = lru_cache(maxsize=1024)(_build)


def _node_of(cls: type) -> Node | None:
    writer = writer_for(cls)
    return writer.declared.classes.get(cls) if writer else None


class Writer:
    """Serializes values of one type."""

    def __init__(self, hint: Any) -> None:
        # The holder's config reaches the classes in `hint` that have none of their own.
        holder: Any = TypedDict("holder", {"value": tuple[hint]})  # type: ignore[misc]
        # Pydantic warns of a `pydantic.v1` model, which TypeSchema takes over.
        with warnings.catch_warnings(action="ignore", category=UserWarning):
            schema: Any = adapter_for(with_config(arbitrary_types_allowed=True)(holder)).core_schema
        definitions = schema.get("definitions", [])
        field = (schema["schema"] if definitions else schema)["fields"]["value"]
        self.declared = TypeSchema(field["schema"]["items_schema"][0], definitions)
        self._serializer = cache(self._compile)

    def write(
        self,
        value: object,
        by_value: Callable[[Any], Any],
        narrow: Callable[[Any, Callable[[type], bool]], Any],
    ) -> Any:
        """Return the JSON form of `value`. Raises MisfitError if it does not fit the type.

        `by_value` and `narrow` serialize the parts that the type leaves open with `Any`.
        """
        outer = DRAINED.get()
        drained = DRAINED.set({} if outer is None else outer)
        state = PASS.set(Pass(by_value, narrow))
        try:
            return self._write(value)
        finally:
            DRAINED.reset(drained)
            PASS.reset(state)

    def _write(self, value: object) -> Any:
        state = PASS.get()
        for mode in Mode:
            try:
                return self._serializer(mode).to_python(
                    value, mode="json", by_alias=True, warnings="error", fallback=state.by_value
                )
            except Exception as problem:
                cause = problem
            if state.fatal:
                raise state.fatal
        # Pydantic's message quotes the value, so it is kept for the app alone.
        raise MisfitError(value) from cause

    def _compile(self, mode: Mode) -> SchemaSerializer:
        rewriter = Rewriter(self.declared, mode, _node_of)
        schema: Any = {
            "type": "definitions",
            "schema": rewriter.rewrite(self.declared.root, {}),
            "definitions": [
                {**rewriter.rewrite(without(each, "ref"), {}), "ref": each["ref"]}
                for each in self.declared.definitions
            ],
        }
        return serializer_of(schema)
