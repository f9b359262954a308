"""The three steps of a call: prepare, execute and finalize.

They are written once, as coroutines, over a driver that does the waiting. A sync caller's driver
blocks instead of suspending, so the coroutines need no event loop.
"""

from collections.abc import Callable, Mapping
from time import perf_counter
from typing import Any

from ..errors import ToolExecutionError
from ..failures import is_ours, is_timeout, unwrap
from ..hooks import ToolCall
from ..logs import debugging, log, only_watching
from ..results import ToolResult
from .arguments import snapshot
from .attempts import attempt, exception_of, retried
from .driver import Driver
from .job import Batch, Job
from .overlap import objects_of

# The keys of the pauses that this process has spent. `setdefault` lets only one thread win.
_claims: dict[str, object] = {}


async def answer(job: Job, driver: Driver) -> ToolResult:
    """Take one call through all three steps."""
    try:
        await prepare(job, driver)
        await execute(job, driver)
        return await finalize(job, driver)
    except GeneratorExit:
        raise
    except BaseException:
        await finalize_started(job, driver)
        raise


async def prepare(job: Job, driver: Driver) -> None:
    """Load the tool, validate the arguments, and run the before hooks and `confirm`."""
    job.load()
    if job.result is not None:
        return
    tool, pause = job.tool, job.pause
    try:
        job.validated = tool.validate(job.sent)
        if pause is not None and pause.defaults is not None:
            job.restore(pause.defaults, is_complete=True)
        if tool.view.before:
            await _run_before_hooks(job, driver)
        # A denial must hold even if the tool has stopped asking since the pause.
        was_asked = job.batch.was_asked if pause is None else pause.asks
        if was_asked or (tool.policies and job.needs_confirmation()):
            await _confirm(job, driver)
    except (Exception, SystemExit) as problem:
        job.fail(problem)


async def _run_before_hooks(job: Job, driver: Driver) -> None:
    for hook in job.tool.view.before:
        if await _call_hook(hook, job, driver) is False:
            raise ToolExecutionError(f"the call to {job.name} is not allowed")


async def _call_hook(
    hook: Callable[[ToolCall], object], job: Job, driver: Driver, *, may_edit: bool = False
) -> Any:
    """Call a before hook or `confirm`, and return its verdict. An edit is applied."""
    call = job.tool_call()
    shown = snapshot(call.arguments)
    verdict = await driver.resolve(hook(call))
    if may_edit and isinstance(verdict, Mapping):
        job.edit(verdict, shown)
    # A change would skip validation, and a retry or another process would start without it.
    elif snapshot(call.arguments) != shown:
        raise TypeError(
            "`call.arguments` must not be changed: `confirm` can return new arguments instead"
        )
    return verdict


async def _confirm(job: Job, driver: Driver) -> None:
    confirm = job.batch.confirm
    job.defaults = job.unsent()
    decision = None if confirm is None else await _call_hook(confirm, job, driver, may_edit=True)
    if decision is None:
        hint = ": pass `confirm=`" if job.batch.direct and confirm is None else ""
        job.leave_pending(f"needs confirmation, and has not run{hint}", asks=True)
    elif decision is False or isinstance(decision, str):
        await _claim(job, driver)
        reason = f": {decision}" if decision else ""
        raise ToolExecutionError(f"the call to {job.name} was denied{reason}")
    elif isinstance(decision, Mapping):
        await _run_before_hooks(job, driver)
    elif decision is not True:
        raise TypeError(
            "`confirm` must return True, False, None, a reason to deny, or new arguments, "
            f"not {type(decision).__name__}"
        )
    job.approved = decision is not None


async def _claim(job: Job, driver: Driver) -> None:
    """Spend a resumed call's pause. Raises if another resume has, here or in the app's store."""
    if job.pause is None:
        return
    key, claim, mine = job.pause.key, job.batch.claim, object()
    is_first = _claims.setdefault(key, mine) is mine
    try:
        is_first = is_first and (claim is None or await driver.resolve(claim(key)))
    except BaseException:
        del _claims[key]
        raise
    if not is_first:
        reason = f"this call to {job.name} was already decided by an earlier resume"
        raise ToolExecutionError(reason)
    job.pause = None


async def execute(job: Job, driver: Driver) -> None:
    """Run a prepared call under its tool's policies, unless it would overtake a pending one."""
    reserved = job.batch.reserved
    if job.result is None:
        began = perf_counter()
        try:
            if reserved and (taken := objects_of(job).keys() & reserved.keys()):
                reason = f"has not run: it waits for {reserved[min(taken)][0]}, which is pending"
                job.leave_pending(reason, asks=job.approved)
            else:
                if job.pause is not None:
                    await _claim(job, driver)
                retries = job.options.get("retries")
                await (retried(job, driver, retries) if retries else attempt(job, driver))
                job.seconds = perf_counter() - began
        except (Exception, SystemExit) as problem:
            job.fail(problem)
    if job.result is not None and job.result.pending:
        reserved |= {key: (job.name, each) for key, each in objects_of(job).items()}
    if job.batch.on_result is not None:
        from .turns import Turn

        # Now, and not once the whole response is done, but still one call at a time.
        with Turn(job.batch) as turn:
            await driver.wait(turn.ready)
            await finalize(job, driver)


async def finalize(job: Job, driver: Driver) -> ToolResult:
    """Pass the result to the after hooks, log it, cut its text and tell `on_result`, once."""
    assert job.result is not None
    if job.finished:
        return job.result
    # The around hooks that the call did not reach.
    for hook in job.around[job.hooks_entered :]:
        with only_watching(job.name, job.call.id, "refused"):
            if refused := getattr(hook, "refused", None):
                refused(job.result)
    # A hook that is cancelled stays among `job.after`, and so is called again.
    while job.after and job.passing is None:
        try:
            replaced = await driver.resolve(job.after[0](job.result))
        except (Exception, SystemExit) as problem:
            # The hook may have been there to redact the value, so that is withheld.
            if not job.result.pending:
                job.fail(problem)
        else:
            if isinstance(replaced, ToolResult) and not job.result.pending:
                job.result = replaced
        job.after = job.after[1:]
    if job.passing is not None:
        raise job.passing
    job.finished = True
    # A direct call raises its error, so that needs no log of its own.
    if not job.batch.direct or debugging():
        log(job.name, job.call.id, job.result.error, job.seconds)
    if job.raised is not None and job.batch.raises:
        # Unless a hook, a policy or a pause has made it our business.
        is_handled = job.result.pending or job.options.get("mask_errors") or is_timeout(job.raised)
        own = exception_of(job)
        if own is unwrap(job.raised) and own is not None and not (is_handled or is_ours(own)):
            raise own
    result = job.final_result()
    if job.batch.on_result is not None:
        await tell(job.batch, result, driver)
    return result


async def tell(batch: Batch, result: ToolResult, driver: Driver) -> None:
    with only_watching(result.name, result.call.id, "on_result"):
        await driver.resolve(batch.on_result and batch.on_result(result))


async def finalize_started(job: Job, driver: Driver) -> None:
    """Finalize a call whose run was cancelled or interrupted, if its tool had started."""
    if job.started and not job.finished and job.passing is None:
        if job.result is None:
            job.interrupt()
        await finalize(job, driver)
