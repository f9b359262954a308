"""Make one attempt at a tool, and block until it ends or times out."""

import time
from typing import Any

from .invocation import is_unfinished, start
from .job import Job
from .overlap import abandon


def attempt(job: Job) -> Any:
    """Run the tool once. A sync tool runs on this thread, unless it has a timeout."""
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
    from .threads import submit

    job.thread = thread = submit(start, job.name, job.tool.invoke, job.validated)
    try:
        return thread.result(timeout)
    except TimeoutError:
        pass  # A tool's own TimeoutError has been wrapped by `start`, so this one is ours.
    finally:
        abandon(job, thread)
    raise job.timeout_error()
