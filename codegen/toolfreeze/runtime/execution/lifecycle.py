"""The three steps of a call: prepare, execute and finalize.

They are written once, as coroutines, over a driver that does the waiting. A sync caller's driver
blocks instead of suspending, so the coroutines need no event loop.
"""

from __future__ import annotations

from collections.abc import Mapping
from functools import partial
from time import perf_counter
from typing import TYPE_CHECKING, Any

from ..errors import ToolExecutionError
from ..logs import debugging, log, log_callback_failure
from ..progress import Progress
from ..results import ToolResult
from . import policies

if TYPE_CHECKING:
    from ..hooks import Before, Confirm, OnProgress
    from .driver import Driver
    from .job import Job


async def answer(job: Job, driver: Driver) -> ToolResult:
    """Take one call through all three steps."""
    await prepare(job, driver)
    await execute(job, driver)
    return await finalize(job, driver)


async def answer_in_turn(job: Job, driver: Driver) -> ToolResult:
    """`answer`, once the earlier calls of the job's group are done with the objects it needs.

    The turn covers the hooks too, since they may use those objects.
    """
    job.load()
    if job.result is not None or not job.shared:
        return await answer(job, driver)
    from .turns import holding

    turn = job.batch.turns.take(job.shared)
    try:
        await driver.wait(turn.ready)
        with holding(turn):
            return await answer(job, driver)
    finally:
        job.end_turn(turn)


async def prepare(job: Job, driver: Driver) -> None:
    """Load the tool, validate the arguments, and run the before hooks and `confirm`."""
    job.load()
    if job.result is not None:
        return
    try:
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
    call = job.tool_call()
    arguments = dict(call.arguments)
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
    job.approved = decision is not None


async def execute(job: Job, driver: Driver) -> None:
    """Run a prepared call inside its around hooks, under its tool's policies."""
    if job.result is not None:
        return
    began = perf_counter()
    listener = job.batch.on_progress
    run = (
        partial(_run_with_progress, listener)
        if listener is not None and job.tool.progress_parameters
        else _run
    )
    supply = job.batch.supply
    if job.around or supply:
        from .around import enclose, supplying

        innermost = (partial(supplying, supply, job),) if supply else ()
        await enclose((*job.around, *innermost), run, job, driver)
    else:
        await run(job, driver)
    job.seconds = perf_counter() - began


async def _run(job: Job, driver: Driver) -> None:
    job.started = True
    try:
        value = await policies.apply(job, driver)
    except (Exception, SystemExit) as problem:
        job.fail(problem)
    else:
        # The text is written now, since a later call may change an object that this one returned.
        job.succeed(value)


async def _run_with_progress(listener: OnProgress, job: Job, driver: Driver) -> None:
    from .delivery import BlockingDelivery, LoopDelivery

    delivery = (LoopDelivery if driver.has_loop else BlockingDelivery)(listener)
    job.tool = job.tool.with_progress(Progress(delivery.send, job.call.id, job.name))
    try:
        await _run(job, driver)
        await delivery.flush()
    finally:
        delivery.close()


async def finalize(job: Job, driver: Driver) -> ToolResult:
    """Pass the result to the after hooks, log it and truncate its text."""
    assert job.result is not None
    if job.around:
        _report_refusal(job, job.result)
    for hook in job.after if job.passing is None else ():
        try:
            replaced = await driver.resolve(hook(job.result))
        except (Exception, SystemExit) as problem:
            # The hook may have been there to redact the value, so that is withheld.
            if not job.result.pending:
                job.fail(problem)
        else:
            if isinstance(replaced, ToolResult) and not job.result.pending:
                job.result = replaced
    if job.passing is not None:
        raise job.passing
    job.finished = True
    # A direct call raises its error, so that needs no log of its own.
    if not job.batch.direct or debugging():
        log(job.name, job.call.id, job.result.error, job.seconds)
    return job.final_result()


def _report_refusal(job: Job, result: ToolResult) -> None:
    """Tell the around hooks that the call did not reach, if they have a `refused` method."""
    for hook in job.around[job.hooks_entered :]:
        if refused := getattr(hook, "refused", None):
            try:
                refused(result)
            except Exception as problem:
                log_callback_failure(job.name, job.call.id, "refused", problem)
