"""Wraps a function without losing its name, docstring, signature or being async."""

import functools
import inspect
from collections.abc import Callable
from typing import Any

from .handles import Function


def wrapper_of(function: Function, call: Callable[..., Any] | None = None) -> Function:
    """Build a function that looks like `function` and runs `call`, by default `function`."""
    target = call or function

    def wrapper(*args: Any, **kwargs: Any) -> Any:
        return target(*args, **kwargs)

    async def async_wrapper(*args: Any, **kwargs: Any) -> Any:
        return await target(*args, **kwargs)

    is_async = inspect.iscoroutinefunction(function)
    return functools.wraps(function)(async_wrapper if is_async else wrapper)
