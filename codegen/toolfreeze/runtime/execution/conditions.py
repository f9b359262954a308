"""Decide whether a call needs confirmation, where its tool gives a function for that."""

from __future__ import annotations

from contextlib import suppress
from pkgutil import resolve_name

from ..marker import MARK
from ..support import default_of, function_of
from ..wrappers import layers
from .arguments import ValidatedCall, with_own_defaults


def needs_confirmation(job: ValidatedCall) -> bool:
    """Apply the tool's `requires_confirmation` to a valid call. Where in doubt, it is needed."""
    tool = job.tool
    option = tool.options.get("requires_confirmation")
    if not isinstance(option, dict):
        return bool(option)
    # A lambda has no import path, so it is taken from where `@tool` left it.
    function = tool.view.functions.get(tool.own_name) or tool.output
    if isinstance(function, str) and "<locals>" in function:
        function = getattr(tool.bindings[""], function.rpartition(".")[2])
    function = function_of(resolve_name(function) if isinstance(function, str) else function)
    marks = [getattr(each, MARK) for each in layers(function) if hasattr(each, MARK)]
    if not (marks and callable(condition := marks[0].get("requires_confirmation"))):
        return True
    bound = {name or "self": each for name, each in tool.bindings.items()}
    # The validated arguments have a `Flatten` parameter, and the filled ones have its fields.
    values = bound | dict(job.validated) | with_own_defaults(job)
    given = {}
    for name in option["parameters"]:
        # A name that the tool lacks is left to the condition's own default.
        with suppress(KeyError):
            given[name] = values[name] if name in values else default_of(function, name)
    return bool(condition(**given))
