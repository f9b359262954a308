"""Explains why pydantic could not build a tool's schema."""

import json
import re
from collections.abc import Iterator
from dataclasses import replace

from ..evaluate.errors import NotStaticError
from ..evaluate.hints import clear_typing_caches
from ..model.spec import ToolSpec
from ..schema.describe import describe
from .rule import Rule
from .signatures import BAD_SCHEMA, unreadable_type

_UNKNOWN_TYPE_CODES = ("schema-for-unknown-type", "invalid-for-json-schema")
# What follows these in pydantic's messages is advice that does not apply here.
_ADVICE = re.compile(r"\n\n|\. Set `|For further information")


def explain_failure(spec: ToolSpec, error: Exception) -> Iterator[tuple[Rule, str, str | None]]:
    """Yield a rule, a message and a parameter for each cause of `error`.

    Pydantic does not say which parameter it refused, so each one is tried alone.
    """
    causes: dict[str | None, Exception] = {}
    for parameter in spec.parameters:
        try:
            clear_typing_caches()
            alone = describe(replace(spec, parameters=(parameter,)), None)
            json.dumps(alone.record, allow_nan=False)
        except Exception as cause:
            causes[parameter.name] = cause
    for name, problem in (causes or {None: error}).items():
        subject = f"parameter {name}" if name else "its arguments"
        reason = _ADVICE.split(str(problem))[0]
        if isinstance(problem, NotStaticError):
            yield *unreadable_type(problem, subject), name
        elif getattr(problem, "code", None) in _UNKNOWN_TYPE_CODES:
            yield *unreadable_type(NotStaticError(reason), subject), name
        else:
            yield BAD_SCHEMA, f"{subject}: {reason}", name
