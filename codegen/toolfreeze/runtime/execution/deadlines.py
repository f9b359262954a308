"""Await a tool within its timeout, and tell its cancellations from its caller's."""

import asyncio
import time
from contextlib import suppress
from contextvars import copy_context
from typing import Any

from ..failures import failure
from .invocation import afinish
from .job import Job


class Interrupted(Exception):
    """Carries a KeyboardInterrupt to the caller. Raised in a task, it would stop the loop."""


async def finish_in_time(job: Job, value: Any, began: float) -> Any:
    """Await what a tool returned, and cancel it when the attempt times out.

    It has a task of its own. Before Python 3.13, a failure in a TaskGroup leaves the task that
    holds the group marked as cancelled, which could not be told from our caller's cancellation.
    """

    async def finish() -> Any:
        try:
            return await afinish(value)
        except GeneratorExit:
            raise
        except KeyboardInterrupt as interrupt:
            raise Interrupted(interrupt) from None
        except BaseException as problem:
            error = failure(job.name, problem)
        raise error

    timeout = job.options.get("timeout")
    limit = asyncio.timeout(None if timeout is None else began + timeout - time.monotonic())
    cancellations, context = cancel_requests(), copy_context()
    job.task = task = asyncio.create_task(finish(), context=context)
    # Its outcome is read below, once it is known whether the tool was cancelled.
    with suppress(Exception, asyncio.CancelledError):
        async with limit:
            await task
    # The tool shares its context variables with the call's hooks.
    for variable, latest in context.items():
        variable.set(latest)
    if task.cancelled() and asyncio.iscoroutine(value):
        value.close()
    problem = asyncio.CancelledError() if task.cancelled() else task.exception()
    if isinstance(problem, Interrupted):
        raise problem.args[0]
    if cancel_requests() > cancellations:
        raise asyncio.CancelledError
    if limit.expired():
        raise job.timeout_error()
    if problem is not None:
        raise failure(job.name, problem) if task.cancelled() else problem
    return task.result()


def cancel_requests() -> int:
    """Count the pending requests to cancel the current task."""
    task = asyncio.current_task()
    return task.cancelling() if task else 0
