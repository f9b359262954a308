"""Traces what a framework calls back to the `def` that it came from."""

import functools
import inspect
from contextlib import suppress
from pkgutil import resolve_name
from types import FunctionType
from typing import Any, NamedTuple

from .. import frameworks
from ..runtime.support import function_of
from ..runtime.type_hints import signature_of
from ..runtime.wrappers import layers, source_of


class Origin(NamedTuple):
    """Where a listed tool is defined.

    Attributes:
        source: The `module:qualname` of its `def`.
        wrappers: What was put around it when it was registered, apart from the framework's own.
        parameters: Those that it takes once its decorators are applied.
    """

    source: str
    wrappers: tuple[str, ...]
    parameters: tuple[str, ...]


def definition_of(called: object) -> FunctionType | None:
    """Return the innermost function."""
    return next((each for each in _layers(called)[-1:] if isinstance(each, FunctionType)), None)


def origin_of(called: object) -> Origin | None:
    definition = definition_of(called)
    if definition is None:
        return None
    source, decorated = source_of(definition), [definition]
    with suppress(Exception):
        # A nested function has no name to be found by.
        decorated += _layers(function_of(resolve_name(source)))
    users = [each for each in _layers(called) if not _is_frameworks(each)] or [definition]
    wrappers = tuple(
        source_of(each) if isinstance(each, FunctionType) else "functools.partial"
        for each in users
        if each not in decorated
    )
    return Origin(source, wrappers, tuple(signature_of(users[0]).parameters))


def _layers(called: Any) -> list[Any]:
    """List the functions and partials that a call passes through, outermost first."""
    found = layers(called, _forwarded_to)
    return [each for each in found if isinstance(each, FunctionType | functools.partial)]


def _is_frameworks(layer: object) -> bool:
    if not isinstance(layer, FunctionType):
        return False
    module = source_of(layer).partition(":")[0]
    return module.startswith("pydantic.") or frameworks.owner(f"{module}.x") is not None


def _forwarded_to(function: object) -> FunctionType | None:
    """Find the function in the closure of a wrapper that does not use `functools.wraps`."""
    if not isinstance(function, FunctionType):
        return None
    code = function.__code__
    names_nothing = code.co_argcount + code.co_kwonlyargcount == 0
    if not (_is_frameworks(function) or (names_nothing and code.co_flags & inspect.CO_VARKEYWORDS)):
        return None
    for cell in function.__closure__ or ():
        with suppress(ValueError):
            if isinstance(cell.cell_contents, FunctionType) and cell.cell_contents is not function:
                return cell.cell_contents
    return None
