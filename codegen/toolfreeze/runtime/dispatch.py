"""The short way through `call` and `run`: one call, to a tool with no policy and no hook.

Everything else goes to `schedule`, which is imported only then.
"""

from __future__ import annotations

from types import AsyncGeneratorType, GeneratorType

from .errors import BaseToolError
from .failures import debugging, failure, log
from .plan import Plan

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from concurrent.futures import Executor
    from typing import Any

    from .results import ToolResults
    from .table import Arguments
    from .toolset import Confirm, Toolset

__all__ = ["call", "debugging", "failed", "finish", "is_unfinished", "plan_of", "run", "start"]


def plan_of(toolset: Toolset, name: str) -> Plan:
    """The plan for a call to `name`. The first one for a tool imports its module."""
    plan = toolset._plain.get(name)
    if plan is None:
        plan = Plan(toolset._owner(name), name)
        if plan.plain and plan.part.fixed and not toolset._foreign:
            toolset._plain[name] = plan
    return plan


def call(toolset: Toolset, name: str, arguments: Arguments, confirm: Confirm | None) -> Any:
    """`Toolset.call`, for a tool that it does not yet know to be plain."""
    if not (toolset._foreign or debugging()):
        try:
            plan_of(toolset, name)
        except BaseToolError:
            pass  # The long way meets the same error, and shows it to hooks and the log.
        if name in toolset._plain:
            return toolset.call(name, arguments)
    from . import schedule

    return schedule.call(toolset, name, arguments, confirm)


def failed(name: str, problem: BaseException) -> BaseToolError:
    """The error for `Toolset.call` to raise."""
    error = failure(name, problem)
    log(name, None, error, None)
    return error


def start(name: str, invoke: Callable[[Any], Any], validated: Any) -> Any:
    """Runs all of a tool that is synchronous. Raises only our errors and KeyboardInterrupt."""
    try:
        return _drained(invoke(validated))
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
        return _drained(value)
    from . import loops

    return loops.wait(loops.finish(value))


def _drained(value: Any) -> Any:
    # A generator's body is the tool's work: it must run within the tool's policies and thread.
    if type(value) is not GeneratorType:
        return value
    from .text import drain

    return drain(value)


def run(
    toolset: Toolset,
    response: object,
    confirm: Confirm | None,
    parallel: bool,
    max_workers: int | None,
    executor: Executor | None,
    max_result_length: int | None,
) -> ToolResults:
    """`Toolset.run`."""
    from . import providers, schedule

    batch = schedule.Batch(toolset, confirm, parallel, max_workers, executor, max_result_length)
    return schedule.run(batch, *providers.read(response))
