"""Explains why a type could not be read, or why pydantic could not build a tool's schema."""

import json
import re
from collections.abc import Iterator
from dataclasses import replace

from ..evaluate.errors import NotStaticError
from ..evaluate.hints import clear_typing_caches
from ..model.diagnostics import Problem
from ..model.spec import ToolSpec
from ..schema.describe import describe

_UNKNOWN_TYPE_CODES = ("schema-for-unknown-type", "invalid-for-json-schema")
# What follows these in pydantic's messages is advice that does not apply here.
_ADVICE = re.compile(r"\n\n|\. Set `|For further information")
_RULES = {"unknown": "unknown-type", "ambiguous": "ambiguous-name", "own-schema": "own-schema"}


def unreadable_type(error: NotStaticError, start: str, parameter: str | None = None) -> Problem:
    """Report a type that cannot be read, with the route to it."""
    route = " > ".join([start, *error.route])
    remedy = ". Say what to advertise under `types`" if error.is_about_a_type else ""
    return Problem(_RULES.get(error.cause, "bad-schema"), f"{route}: {error}{remedy}", parameter)


def explain_failure(spec: ToolSpec, error: Exception) -> Iterator[Problem]:
    """Yield a problem for each cause of `error`.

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
            yield unreadable_type(problem, subject, name)
        elif getattr(problem, "code", None) in _UNKNOWN_TYPE_CODES:
            yield unreadable_type(NotStaticError(reason), subject, name)
        else:
            yield Problem("bad-schema", f"{subject}: {reason}", name)
