"""The three steps of a call: prepare, execute and finalize.

They are written once, as coroutines, over a driver that does the waiting. A sync caller's driver
blocks instead of suspending, so the coroutines need no event loop.
"""

from __future__ import annotations

from collections.abc import Mapping
from time import perf_counter
from typing import TYPE_CHECKING, Any

from ..errors import ToolExecutionError
from ..hooks import ToolCall
from ..logs import debugging, log
from ..results import ToolResult
from ..results.serialize import truncate
from . import policies

if TYPE_CHECKING:
    from ..hooks import After, Before, Confirm
    from .batch import Job
    from .driver import Driver


async def answer(job: Job, driver: Driver) -> ToolResult:
    """Take one call through all three steps."""
    await prepare(job, driver)
    await execute(job, driver)
    return await finalize(job, driver)


async def prepare(job: Job, driver: Driver) -> None:
    """Load the tool, validate the arguments, and run the before hooks and `confirm`."""
    try:
        if job.call.refusal:
            raise ToolExecutionError(job.call.refusal)
        job.tool = job.batch.load(job.name)
        job.after = job.tool.part.after
        policies.check_enforced(job)
        await _validate(job, driver)
        if job.batch.resuming or job.tool.options.get("requires_confirmation"):
            await _confirm(job, driver)
    except (Exception, SystemExit) as problem:
        job.fail(problem)


async def _validate(job: Job, driver: Driver) -> None:
    job.validated = job.tool.validate(job.call.arguments)
    for hook in job.tool.part.before:
        if await _call_hook(hook, job, driver) is False:
            raise ToolExecutionError(f"the call to {job.name} is not allowed")


async def _call_hook(hook: Before | Confirm, job: Job, driver: Driver) -> Any:
    """Call a before hook or `confirm`, and return its verdict."""
    # An argument model gives its fields.
    arguments = dict(job.validated)
    call = ToolCall(job.call.id, job.name, dict(arguments), job.tool.options)
    verdict = await driver.resolve(hook(call))
    # A change would skip validation, and a retry or another process would start without it.
    is_edit = hook is job.batch.confirm and isinstance(verdict, Mapping)
    if not is_edit and call.arguments != arguments:
        raise TypeError(
            "`call.arguments` must not be changed: `confirm` can return new arguments instead"
        )
    return verdict


async def _confirm(job: Job, driver: Driver) -> None:
    confirm = job.batch.confirm
    decision = None if confirm is None else await _call_hook(confirm, job, driver)
    if decision is None:
        hint = ": pass `confirm=`" if job.batch.direct and confirm is None else ""
        error = ToolExecutionError(f"{job.name} needs confirmation, and has not run{hint}")
        job.fail(error, pending=True)
    elif decision is False or isinstance(decision, str):
        reason = f": {decision}" if decision else ""
        raise ToolExecutionError(f"the call to {job.name} was denied{reason}")
    elif isinstance(decision, Mapping):
        job.call.arguments = dict(decision)
        await _validate(job, driver)
    elif decision is not True:
        raise TypeError(
            "`confirm` must return True, False, None, a reason to deny, or new arguments, "
            f"not {type(decision).__name__}"
        )


async def execute(job: Job, driver: Driver) -> None:
    """Run a prepared call under its tool's policies."""
    if job.result is not None:
        return
    began = perf_counter()
    try:
        value = await policies.apply(job, driver)
    except (Exception, SystemExit) as problem:
        job.fail(problem)
    else:
        # The text is written now, since a later call may change an object that this one returned.
        job.succeed(value)
    job.seconds = perf_counter() - began


async def finalize(job: Job, driver: Driver) -> ToolResult:
    """Pass the result to the after hooks, log it and truncate its text."""
    assert job.result is not None
    for hook in _fallback_hooks(job) if job.after is None else job.after:
        try:
            replaced = await driver.resolve(hook(job.result))
        except (Exception, SystemExit) as problem:
            # The hook may have been there to redact the value, so that is withheld.
            if not job.result.pending:
                job.fail(problem)
        else:
            if isinstance(replaced, ToolResult) and not job.result.pending:
                job.result = replaced
    result = job.result
    # A direct call raises its error, so that needs no log of its own.
    if not job.batch.direct or debugging():
        log(job.name, job.call.id, result.error, job.seconds)
    if job.batch.max_result_length is not None:
        result.text = truncate(result.text, job.batch.max_result_length)
    return result


def _fallback_hooks(job: Job) -> list[After]:
    """The after hooks for a tool that did not load: its part's, or those common to all."""
    parts = job.batch.registry.parts
    first, *rest = [part for part in parts if part.fixed and part.offers(job.name)] or parts
    return [hook for hook in first.after if all(hook in part.after for part in rest)]
