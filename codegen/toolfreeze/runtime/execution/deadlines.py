"""Await a tool within its timeout, and tell its cancellations from its caller's."""

import asyncio
import time
from contextlib import suppress
from contextvars import copy_context
from typing import Any

from ..failures import failure
from .invocation import afinish
from .job import Job
from .loops import take_variables


async def finish_in_time(job: Job, value: Any, began: float) -> Any:
    """Await what a tool returned, and cancel it when the attempt times out.

    It has a task of its own. Before Python 3.13, a failure in a TaskGroup leaves the task that
    holds the group marked as cancelled, which could not be told from our caller's cancellation.
    """
    problem: BaseException | None = None

    async def finish() -> Any:
        nonlocal problem
        try:
            return await afinish(value)
        except BaseException as raised:
            # Raised in a task, a KeyboardInterrupt or a SystemExit would stop the loop.
            problem, job.task = raised, None

    timeout = job.options.get("timeout")
    limit = asyncio.timeout(None if timeout is None else began + timeout - time.monotonic())
    cancellations, context = cancel_requests(), copy_context()
    job.task = task = asyncio.create_task(finish(), context=context)
    # Its outcome is read below, once it is known whether the tool was cancelled.
    with suppress(Exception, asyncio.CancelledError):
        async with limit:
            await task
    take_variables(context)
    if task.cancelled():
        problem = asyncio.CancelledError()
        if asyncio.iscoroutine(value):
            value.close()
    if isinstance(problem, KeyboardInterrupt):
        raise problem
    if cancel_requests() > cancellations:
        raise asyncio.CancelledError
    if limit.expired():
        raise job.timeout_error()
    if problem is not None:
        raise failure(job.name, problem)
    return task.result()


def cancel_requests() -> int:
    """Count the pending requests to cancel the current task."""
    task = asyncio.current_task()
    return task.cancelling() if task else 0
