"""Apply the policies that wrap a tool's attempts: caching and retries."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from ..errors import ToolExecutionError
from ..failures import is_ours
from ..logs import log_retry

if TYPE_CHECKING:
    from collections.abc import Awaitable

    from .driver import Driver
    from .job import Job

_FIRST_DELAY = 0.1
_MAX_DELAY = 10.0


def apply(job: Job, driver: Driver) -> Awaitable[Any]:
    """Run the tool under its policies. Awaiting this gives its value."""
    options = job.tool.options
    if options.get("cacheable", "cache_ttl" in options):
        from . import result_cache

        return result_cache.through(job, driver, _attempts)
    return _attempts(job, driver)


def _attempts(job: Job, driver: Driver) -> Awaitable[Any]:
    if blocker := job.batch.blocker(job.name, job.tool):
        raise ToolExecutionError(
            f"{job.name} did not run: {blocker} timed out, and is still using an object that both "
            "are bound to"
        )
    retries = job.tool.options.get("retries")
    return _retried(job, driver, retries) if retries else driver.attempt(job)


async def _retried(job: Job, driver: Driver, retries: int) -> Any:
    delay = _FIRST_DELAY
    for _ in range(retries):
        try:
            return await driver.attempt(job)
        except Exception as error:
            if _is_final(job, error) or job.batch.blocker(job.name, job.tool):
                raise
            from random import uniform

            # The jitter keeps calls that failed together from trying again together.
            pause = delay * uniform(1, 1.25)
            log_retry(job.name, job.call.id, error, pause)
        await driver.sleep(pause)
        delay = min(delay * 2, _MAX_DELAY)
        # The attempt that failed may have changed its arguments.
        job.validated = job.tool.validate(job.call.arguments)
    return await driver.attempt(job)


def _is_final(job: Job, error: Exception) -> bool:
    """Whether the tool refused its arguments, or raised to steer its caller and not to fail."""
    causes = (error, error.__cause__)
    return job.is_signal(error) or any(is_ours(each, "ToolValidationError") for each in causes)
