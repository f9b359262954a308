"""Checks a tool's examples against an input schema."""

import re
from collections.abc import Iterable, Iterator
from functools import cache
from typing import Any

from pydantic_core import SchemaError, SchemaValidator, core_schema

from ..runtime.providers.lowering import compilable
from .normalize import Schema
from .pydantic_versions import TIMES

# jsonschema checks most formats only if an optional package is installed.
_FORMATS: dict[str, Any] = {name: {"type": kind} for kind, name in TIMES.items()}
_FORMATS["uuid"] = {"type": "uuid"}


def mismatches(examples: Iterable[Schema], schema: Schema) -> dict[int, str]:
    """Say why each example that `schema` refuses is refused, by the example's number from 1."""
    found = {number: _mismatch(each, schema) for number, each in enumerate(examples, 1)}
    return {number: reason for number, reason in found.items() if reason}


def _mismatch(example: Schema, schema: Schema) -> str | None:
    # Slow to import, and few tools have examples.
    from jsonschema.exceptions import best_match
    from referencing import Registry
    from referencing.exceptions import Unresolvable

    def first_error(schema: Schema) -> Any:
        # An empty registry keeps it from fetching a reference.
        return best_match(_validator_class()(schema, registry=Registry()).iter_errors(example))

    try:
        try:
            error = first_error(schema)
        except re.error:
            # A pattern for keys, in a syntax that only pydantic reads.
            error = first_error(compilable(schema))
    except Unresolvable as problem:
        return f"the reference {problem.ref} cannot be followed"
    if error is None:
        return None
    path = error.json_path.removeprefix("$").removeprefix(".")
    return f"{path}: {error.message}" if path else str(error.message)


@cache
def _validator_class() -> Any:
    """Build a validator that reads patterns and formats as the tool's own validator does."""
    from jsonschema import Draft202012Validator, ValidationError, validators

    def pattern(_: object, expected: str, value: object, schema: object) -> Iterator[Exception]:
        if isinstance(value, str) and not _matches(expected, value):
            yield ValidationError(f"{value!r} does not match {expected}")

    def format(_: object, name: str, value: object, schema: object) -> Iterator[Exception]:
        is_checked = isinstance(value, str) and name in _FORMATS
        if is_checked and not SchemaValidator(_FORMATS[name]).isinstance_python(value):
            yield ValidationError(f"{value!r} is not a {name}")

    extend: Any = validators.extend
    return extend(Draft202012Validator, {"pattern": pattern, "format": format})


def _matches(pattern: str, text: str) -> bool:
    try:
        return SchemaValidator(core_schema.str_schema(pattern=pattern)).isinstance_python(text)
    except SchemaError:
        # Lookaround and backreferences, which a model may allow with `regex_engine`.
        return re.search(pattern, text) is not None
