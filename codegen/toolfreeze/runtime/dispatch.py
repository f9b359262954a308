"""What a direct call to a tool with no policy and no hook needs, and no more."""

from __future__ import annotations

from types import AsyncGeneratorType

from .failures import debugging, failure
from .plan import Plan
from .toolset import Toolset

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    from .table import Arguments
    from .toolset import Confirm

__all__ = ["call", "debugging", "drained", "failure", "finish", "is_unfinished", "plan_of", "start"]


def plan_of(toolset: Toolset, name: str) -> Plan:
    """The plan for a call to `name`. The first one for a tool imports its module."""
    plan = toolset._plans.get(name)
    if plan is None:
        plan = Plan(toolset._owner(name), name)
        if plan.part.fixed:
            if plan.plain and not toolset._foreign:
                toolset._plain[name] = plan
            toolset._plans[name] = plan
    return plan


def call(toolset: Toolset, name: str, arguments: Arguments, confirm: Confirm | None) -> Any:
    """`Toolset.call`, for a tool that it does not know to be plain."""
    observed = toolset._foreign or debugging()
    simple = not observed and all(part.fixed and not part.after for part in toolset._parts)
    if simple and plan_of(toolset, name).plain:
        return Toolset.call(toolset, name, arguments)
    from . import schedule

    return schedule.call(toolset, name, arguments, confirm)


def start(name: str, invoke: Callable[[Any], Any], validated: Any) -> Any:
    """Runs all of a tool that is synchronous. Raises only our errors and KeyboardInterrupt."""
    try:
        return drained(invoke(validated))
    except KeyboardInterrupt:
        raise
    except BaseException as problem:
        error = failure(name, problem)
    raise error


def is_unfinished(value: object) -> bool:
    """Whether an event loop is needed to get at a tool's value."""
    return hasattr(type(value), "__await__") or type(value) is AsyncGeneratorType


def finish(value: Any) -> Any:
    """A tool's value, once it has been awaited or run to its end."""
    if not is_unfinished(value):
        return drained(value)
    from . import loops

    return loops.wait(loops.finish(value))


def drained(value: Any) -> Any:
    """A list in place of a generator, a `map` or the like.

    Their items are the tool's work, which must be done within its policies and on its thread.
    """
    if not (type(value).__module__ in ("builtins", "itertools") and hasattr(value, "__next__")):
        return value
    from .text import drain

    return drain(value)
