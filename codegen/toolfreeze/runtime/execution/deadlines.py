"""Await a tool within its timeout, and tell its cancellations from its caller's."""

import asyncio
import time
from typing import Any

from ..failures import failure
from .invocation import afinish
from .job import Job


async def finish_in_time(job: Job, value: object, began: float) -> Any:
    """Await what a tool returned, and cancel it when the attempt times out."""
    timeout = job.tool.options.get("timeout")
    limit = asyncio.timeout(None if timeout is None else began + timeout - time.monotonic())
    cancellations = cancel_requests()
    problem = None
    try:
        async with limit:
            value = await afinish(value)
    except (KeyboardInterrupt, GeneratorExit):
        raise
    except BaseException as raised:
        problem = raised
    # A tool may swallow a cancellation, or raise a CancelledError that its caller did not cause.
    if cancel_requests() > cancellations:
        raise problem if isinstance(problem, asyncio.CancelledError) else asyncio.CancelledError
    if limit.expired():
        raise job.timeout_error()
    if problem is not None:
        raise failure(job.name, problem)
    return value


def cancel_requests() -> int:
    """Count the pending requests to cancel the current task."""
    task = asyncio.current_task()
    return task.cancelling() if task else 0
