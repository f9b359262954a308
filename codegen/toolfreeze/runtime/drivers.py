"""How a sync caller waits for a hook, a pause and one attempt at a tool."""

from __future__ import annotations

import time
from typing import TYPE_CHECKING, Any, Protocol, TypeVar

from .dispatch import is_unfinished, start
from .failures import failure

if TYPE_CHECKING:
    from collections.abc import Coroutine

    from .errors import BaseToolError
    from .steps import Job

_T = TypeVar("_T")


class Driver(Protocol):
    """Does the waiting for the steps of a call."""

    async def resolve(self, value: object) -> Any:
        """What a hook returned, awaited if need be."""

    async def sleep(self, seconds: float) -> None:
        """Pauses between attempts."""

    async def attempt(self, job: Job) -> Any:
        """Runs the tool once, within its timeout."""


class Blocking:
    """The driver for sync callers. Its coroutines never suspend."""

    async def resolve(self, value: Any) -> Any:
        if not hasattr(type(value), "__await__"):
            return value
        from .loops import wait

        return wait(value)

    async def sleep(self, seconds: float) -> None:
        time.sleep(seconds)

    async def attempt(self, job: Job) -> Any:
        plan = job.plan
        timeout = plan.options.get("timeout")
        began = time.monotonic()
        if timeout is None or plan.is_async:
            value = start(job.name, plan.invoke, job.validated)
        else:
            value = self._start_elsewhere(job, timeout)
        if not is_unfinished(value):
            return value
        from .async_driver import finish_in_time
        from .loops import wait

        return wait(finish_in_time(job, value, began))

    def _start_elsewhere(self, job: Job, timeout: float) -> Any:
        from .threads import submit

        future = submit(start, job.name, job.plan.invoke, job.validated)
        try:
            return future.result(timeout)
        except TimeoutError:
            # A tool's own TimeoutError has been wrapped by `start`, so this one is ours.
            job.batch.overran(job, future)
        raise timed_out(job)


BLOCKING = Blocking()


def complete(steps: Coroutine[Any, Any, _T]) -> _T:
    """Runs steps that were given the blocking driver."""
    try:
        steps.send(None)
    except StopIteration as stop:
        value: _T = stop.value
        return value
    raise AssertionError("a blocking step was suspended")


def timed_out(job: Job) -> BaseToolError:
    """The error for an attempt that passed its timeout."""
    seconds = job.plan.options["timeout"]
    problem = TimeoutError(f"{job.name} timed out: it did not finish within {seconds:g} s")
    return failure(job.name, problem)
