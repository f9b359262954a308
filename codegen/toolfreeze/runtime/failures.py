"""Build the errors and error messages for failed calls."""

from __future__ import annotations

from functools import cache
from sys import modules

from . import errors
from .errors import BaseToolError, ToolExecutionError, ToolNotFoundError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Collection
    from typing import Any

# How much of an unknown name is quoted.
MAX_NAME_SHOWN = 80
_MAX_LISTED = 20


def describe(problem: BaseException) -> str:
    """Format an error as `<type>: <message>`, using the tool's own exception if it wraps one."""
    if isinstance(problem, BaseToolError) and (reason := vars(problem).get("reason")):
        return str(reason)
    try:
        message = str(problem)
        if isinstance(problem, BaseExceptionGroup):
            causes = dict.fromkeys(map(describe, problem.exceptions))
            message = f"{problem.message} ({'; '.join(causes)})"
    except Exception:
        message = "its message cannot be shown"
    return f"{type(problem).__name__}: {message}"


def failure(name: str, problem: BaseException, reason: str | None = None) -> BaseToolError:
    """Wrap an exception from the tool `name`, or from one of its hooks."""
    if isinstance(problem, ToolExecutionError):
        return problem
    reason = reason or describe(problem)
    error = ToolExecutionError(f"{name} failed: {reason}")
    vars(error)["reason"] = reason
    error.__cause__ = problem
    return error


def unwrap(error: BaseException) -> BaseException:
    """Undo `failure`: return the exception that the app's code raised, or else `error` itself."""
    cause = error.__cause__
    return cause if cause is not None and is_ours(error) and "reason" in vars(error) else error


def timed_out(name: str, seconds: float) -> BaseToolError:
    """Build the error for an attempt that passed its timeout."""
    problem = TimeoutError(f"{name} timed out: it did not finish within {seconds:g} s")
    # On the cause, so that it comes back from a worker process too.
    vars(problem)["is_deadline"] = True
    return failure(name, problem)


def is_timeout(error: BaseException) -> bool:
    """Whether `error` came from `timed_out`, and not from a TimeoutError of the tool's own."""
    return "is_deadline" in vars(unwrap(error))


def is_ours(problem: BaseException | None, kind: str = "BaseToolError") -> bool:
    """Whether `problem` is of the error class `kind`, in any copy of the runtime."""
    return any(
        cls.__name__ == kind and cls.__module__.endswith("runtime.errors")
        for cls in type(problem).__mro__
    )


def not_found(name: str, offered: Collection[str]) -> ToolNotFoundError:
    """Build the error for an unknown tool name, with suggestions."""
    from difflib import get_close_matches

    shown = name[:MAX_NAME_SHOWN]
    if close := _meant_by(name, offered) or get_close_matches(shown, offered, n=3):
        hint = f"; did you mean {' or '.join(map(repr, close))}?"
    elif 0 < len(offered) <= _MAX_LISTED:
        hint = f"; the tools are {', '.join(offered)}"
    else:
        hint = ""
    return ToolNotFoundError(f"there is no tool named {shown!r}{hint}")


def _meant_by(name: str, offered: Collection[str]) -> list[str]:
    """Find the tools that `name` gives in another case, behind `functions.` or before `<|...|>`."""
    wanted = name.partition("<|")[0].strip().lower().replace("-", "_")
    found = []
    for each in offered:
        rest = wanted.removesuffix(each.lower().replace("-", "_"))
        if rest != wanted and not rest[-1:].isalnum():
            found.append(each)
    return sorted(found, key=len, reverse=True)[:3]


def catchable(error: Exception, foreign: tuple[str, ...]) -> Any:
    """Copy `error` into a subclass of its class in this runtime and in each of `foreign`."""
    if not is_ours(error):
        return error
    kind: Any = type(error)
    copy = Exception.__new__(_combined_class(kind, foreign), *error.args)
    vars(copy).update(vars(error))
    copy.__cause__ = error.__cause__
    return copy.with_traceback(error.__traceback__)


@cache
def _combined_class(cls: type[Exception], foreign: tuple[str, ...]) -> type[Exception]:
    kind = next(base.__name__ for base in cls.__mro__ if base.__name__ in vars(errors))
    copies = [getattr(module, kind) for module in (errors, *map(modules.__getitem__, foreign))]
    bases = [copy for copy in copies if not issubclass(cls, copy)]
    return type(cls.__name__, (cls, *bases), {"__module__": cls.__module__}) if bases else cls
