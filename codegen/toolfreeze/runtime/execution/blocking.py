"""Make one attempt at a tool, and block until it ends or times out."""

from __future__ import annotations

import time
from typing import TYPE_CHECKING, Any

from .invocation import is_unfinished, start

if TYPE_CHECKING:
    from .job import Job


def attempt(job: Job) -> Any:
    """Return the tool's value. A sync tool runs on this thread, unless it has a timeout."""
    tool = job.tool
    timeout = tool.options.get("timeout")
    began = time.monotonic()
    if timeout is None or tool.is_async:
        value = start(job.name, tool.invoke, job.validated)
    else:
        value = _start_on_thread(job, timeout)
    if not is_unfinished(value):
        return value
    from .deadlines import finish_in_time
    from .loops import wait

    return wait(finish_in_time(job, value, began))


def _start_on_thread(job: Job, timeout: float) -> Any:
    from . import abandoned, threads

    abandoned.check(job.name, job.tool)
    future = threads.submit(start, job.name, job.tool.invoke, job.validated)
    try:
        return future.result(timeout)
    except TimeoutError:
        # A tool's own TimeoutError has been wrapped by `start`, so this one is ours.
        job.abandon(future)
    raise job.timeout_error()
