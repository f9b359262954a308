"""Make a Tool from a dispatch module and its entry in that module's JSON.

A fresh package has written down all that a call needs. The live function is read in two cases: for
a value that has no import path, such as a lambda, and where checksums cannot vouch for the package.
"""

from __future__ import annotations

import builtins
from functools import partial

from .table import Hidden, Tool
from .validation.arguments import Validator

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from types import FunctionType
    from typing import Any

    from .table import Record


def tool_of(
    name: str,
    entry: dict[str, Any],
    dispatch: dict[str, Any],
    record: Callable[[str], Record],
    attached: Callable[..., Any] | None,
    unvouched: FunctionType | None,
) -> Tool:
    """`unvouched` is the tool's function, if its live types are to replace the written ones."""

    def input_schema() -> Any:
        return record(name)["input_schema"]

    if "validator" in entry:
        validator = Validator(name, entry["validator"], input_schema, "nulls_first" in entry)
    else:
        from .class_validators import class_validator

        validator = class_validator(name, entry, dispatch, input_schema, attached, unvouched)
    is_unwritten = unvouched or "checksums" not in entry or "live_result" in entry
    return Tool(
        name,
        validator.validate,
        dispatch[entry["call"]],
        is_async=entry.get("async", False),
        # Formats 1 and 2 call it `twin`.
        ainvoke=dispatch.get(entry.get("async_call") or entry.get("twin", "")),
        options=entry.get("options"),
        hidden=[Hidden(**each) for each in entry.get("hidden", ())],
        owner=entry.get("owner"),
        nested=entry.get("nested", False),
        output=entry.get("source"),
        returns=None
        if is_unwritten
        else partial(_result_type, entry, dispatch.get(entry.get("returns", ""))),
    )


def _result_type(entry: dict[str, Any], written: Callable[[], Any] | None) -> Any:
    """Import a tool's result type. The entry names a function that gives it, or a builtin."""
    from typing import Any

    from .type_hints import import_for_type_checkers

    import_for_type_checkers(entry.get("result_imports", ()))
    hint = written() if written else getattr(builtins, entry.get("returns", ""), Any)
    return type(None) if hint is None else hint
