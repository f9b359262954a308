"""Words what went wrong in a call, and logs it."""

from __future__ import annotations

from functools import cache
from sys import modules

from . import errors
from .errors import BaseToolError, ToolExecutionError, ToolNotFoundError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Collection
    from logging import Logger
    from typing import Any

_DEBUG, _INFO, _WARNING = 10, 20, 30
_MAX_SHOWN = 80
_MAX_LISTED = 20


def describe(problem: BaseException) -> str:
    """`<type>: <message>`. For an error that wraps a tool's exception, those are the tool's."""
    if isinstance(problem, BaseToolError) and (reason := vars(problem).get("reason")):
        return str(reason)
    try:
        message = str(problem)
    except Exception:
        message = "its message cannot be shown"
    return f"{type(problem).__name__}: {message}"


def failure(name: str, problem: BaseException, reason: str | None = None) -> BaseToolError:
    """The error for an exception from the tool `name`, or from a hook around it."""
    if isinstance(problem, ToolExecutionError):
        return problem
    reason = reason or describe(problem)
    error = ToolExecutionError(f"{name} failed: {reason}")
    vars(error)["reason"] = reason
    error.__cause__ = problem
    return error


def is_ours(problem: BaseException | None, kind: str = "BaseToolError") -> bool:
    """Whether `problem` is of the error class `kind`, in any copy of the runtime."""
    return any(
        cls.__name__ == kind and cls.__module__.endswith("runtime.errors")
        for cls in type(problem).__mro__
    )


def not_found(name: str, offered: Collection[str]) -> ToolNotFoundError:
    """The error for a call to no tool, with what the model may have meant."""
    from difflib import get_close_matches

    shown = name[:_MAX_SHOWN]
    if close := get_close_matches(shown, offered, n=3):
        hint = f"; did you mean {' or '.join(map(repr, close))}?"
    elif 0 < len(offered) <= _MAX_LISTED:
        hint = f"; the tools are {', '.join(offered)}"
    else:
        hint = ""
    return ToolNotFoundError(f"there is no tool named {shown!r}{hint}")


def ambiguous(name: str) -> ToolExecutionError:
    """The error for a name that two changing tables have both come to offer."""
    return ToolExecutionError(
        f"two joined Toolsets now offer {name!r}: give one a prefix with `.prefixed(...)`"
    )


def shared(error: Exception, foreign: tuple[str, ...]) -> Exception:
    """`error` as an instance of its class in this runtime and in each module of `foreign`."""
    if not is_ours(error):
        return error
    kind: Any = type(error)
    twin = Exception.__new__(_shared_class(kind, foreign), *error.args)
    vars(twin).update(vars(error))
    twin.__cause__ = error.__cause__
    return twin.with_traceback(error.__traceback__)


@cache
def _shared_class(cls: type[Exception], foreign: tuple[str, ...]) -> type[Exception]:
    kind = next(base.__name__ for base in cls.__mro__ if base.__name__ in vars(errors))
    copies = [getattr(module, kind) for module in (errors, *map(modules.__getitem__, foreign))]
    bases = [copy for copy in copies if not issubclass(cls, copy)]
    return type(cls.__name__, (cls, *bases), {"__module__": cls.__module__}) if bases else cls


@cache
def _logger() -> Logger:
    import logging

    logger = logging.getLogger("toolfreeze")
    logger.addHandler(logging.NullHandler())
    return logger


def debugging() -> bool:
    """Whether each call is to be logged. An app that has not imported `logging` has no handler."""
    return "logging" in modules and _logger().isEnabledFor(_DEBUG)


def log(name: str, call_id: object, error: BaseException | None, seconds: float | None) -> None:
    """Logs how a call ended. Arguments and values may be secret, so neither is logged."""
    if "logging" not in modules:
        return
    extra = {"tool": name, "call_id": call_id, "seconds": seconds}
    if error is None:
        _logger().log(_DEBUG, "%r returned in %.6f s", name, seconds or 0, extra=extra)
        return
    cause = error.__cause__
    level = _WARNING if cause else _INFO
    _logger().log(level, "%r: %s", name[:_MAX_SHOWN], describe(error), exc_info=cause, extra=extra)


def log_retry(name: str, call_id: object, error: BaseException, delay: float) -> None:
    """Logs an attempt that failed, and is about to be repeated."""
    if "logging" in modules:
        message = "%r: %s; trying again in %.2f s"
        extra = {"tool": name, "call_id": call_id, "seconds": None}
        _logger().log(_INFO, message, name, describe(error), delay, extra=extra)
