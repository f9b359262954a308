"""Unwraps what is called, down to the `def` behind it."""

from collections.abc import Callable
from functools import partial
from types import FunctionType, MethodType
from typing import Any

# A mock has every attribute, and a wrapper may name itself.
_MAX_LAYERS = 100


def layers(called: object, fallback: Callable[[Any], object] | None = None) -> list[Any]:
    """List `called` and all that a call of it passes through, outermost first.

    That is the function of a method or a partial, what a wrapper wraps, the `__init__` of a class
    and the `__call__` of an object. `fallback` may find what a wrapper does not declare.
    """
    found: list[Any] = []
    while called is not None and len(found) < _MAX_LAYERS:
        found.append(called)
        called = _inside(called, fallback)
    return found


def _inside(called: Any, fallback: Callable[[Any], object] | None) -> object:
    if isinstance(called, MethodType):
        return called.__func__
    if isinstance(called, partial):
        return called.func
    inner = getattr(called, "__wrapped__", None) or (fallback and fallback(called))
    if inner or not callable(called):
        return inner or None
    owner, name = (called, "__init__") if isinstance(called, type) else (type(called), "__call__")
    method = getattr(owner, name)
    # One that is written in C leads no further.
    return method if isinstance(method, FunctionType) else None


def source_of(function: FunctionType) -> str:
    """Name a function by its code, which `functools.wraps` does not change."""
    return f"{function.__globals__.get('__name__')}:{function.__code__.co_qualname}"
